"""Read gensim's kinds of corpus into ids, once, with the tokens exactly as they are."""

import itertools
import os
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wordvane.arrays import Ids, Longs
from wordvane.gensim.errors import BadTypeError
from wordvane.gensim.files import existing
from wordvane.gensim.sentences import LONGEST_SENTENCE, LineSentence
from wordvane.run import Run
from wordvane.text.corpus import Corpus, CorpusData
from wordvane.text.numbering import Numbered, read_ids
from wordvane.text.options import Reading
from wordvane.text.stream import PART_IDS, id_spool, parts, renumber_all
from wordvane.text.tables.table import is_missing

_TOKENS = Reading(min_count=1, items=False)
_LINES = Reading(min_count=1, items=False, tokenizer="whitespace", input_format="text")


class Text(NamedTuple):
    """A corpus whose words are numbered in order of first appearance."""

    numbered: Numbered
    sentences: int  # as gensim counts them
    tags: list[Any] | None = None  # for documents, the tags of each

    @property
    def tokens(self) -> int:
        return int(self.numbered.counts.sum())

    def word_counts(self) -> dict[Any, int]:
        return dict(zip(self.numbered.words, self.numbered.counts.tolist(), strict=True))

    def as_corpus(self, words: list[Any], rows: dict[Any, int], run: Run) -> Corpus:
        """The text with a model's vocabulary. Its ids are renumbered in place, so this can be done once."""
        text, size = self.numbered, len(words)
        new_ids = np.fromiter(map(rows.get, text.words, itertools.repeat(-1)), np.int32, len(text.words))
        rare = np.flatnonzero(new_ids < 0)
        new_ids[rare] = size + np.arange(len(rare))
        counts = np.bincount(new_ids, text.counts, size).astype(np.int64)
        lines, has_pairs = renumber_all(text.ids, new_ids, size, run)
        data = CorpusData(
            words=words,
            counts=counts[:size],
            rare_words=[text.words[at] for at in rare.tolist()],
            rare_counts=counts[size:],
            stream=text.ids,
            lines=lines,
            has_pairs=has_pairs,
            empty_records=text.empty_records,
            reading=_TOKENS,
            tokenizer=text.tokenizer,
        )
        return Corpus(data)


def check_corpus(iterable: object, file: Any) -> None:
    if (iterable is None) == (file is None):
        raise BadTypeError("Pass the corpus either as an iterable or as corpus_file, and not as both.")
    if file is not None and not (isinstance(file, str | os.PathLike) and Path(file).expanduser().is_file()):
        raise BadTypeError(f"corpus_file must be the path of a file that exists, not {file!r:.80}.")
    if file is None and (isinstance(iterable, str | bytes) or not isinstance(iterable, Iterable)):
        raise BadTypeError(
            f"The corpus must be an iterable of token lists, not {iterable!r:.60}. Pass a path as corpus_file."
        )


def read_sentences(sentences: Any, run: Run) -> Text:
    plain = type(sentences) is LineSentence and not hasattr(sentences.source, "read")
    if plain and sentences.limit is None and sentences.max_sentence_length == LONGEST_SENTENCE:
        return read_file(sentences.source, run)
    rest, start = iter(sentences), list[Any]()
    for sentence in rest:
        start.append(as_tokens(sentence))
        if start[-1]:
            break
    rows = itertools.chain(start, rest)
    if not start or not start[-1] or isinstance(start[-1][0], str | int | np.integer):
        found = read_ids(rows, _TOKENS, run)
    else:  # floats, tuples and the like
        numbers: dict[Any, int] = {}
        found = read_ids(([numbers.setdefault(token, len(numbers)) for token in row] for row in rows), _TOKENS, run)
        found = found._replace(words=list(numbers))
    return Text(found, _records(found) or len(start))


def read_documents(documents: Iterable[Any], run: Run) -> Text:
    tags: list[Any] = []

    def sentences() -> Iterator[Any]:
        for document in documents:
            if not hasattr(document, "words") or not hasattr(document, "tags"):
                raise BadTypeError(f"A document must be a TaggedDocument(words, tags), not {document!r:.40}.")
            # A single tag is one tag, not its characters.
            tags.append([document.tags] if isinstance(document.tags, str | int | np.integer) else list(document.tags))
            yield document.words

    return read_sentences(sentences(), run)._replace(tags=tags)


def read_numbered_lines(name: object, run: Run) -> Text:
    """Each line is a document, and its number is its tag."""
    text = read_file(name, run)
    count = _records(text.numbered)
    return Text(text.numbered, count, [[number] for number in range(count)])


def one_tag_each(text: Text, run: Run) -> Text:
    """Documents whose tags are lists of rows, with each repeated for each of its rows. -1 stands for no row."""
    found, tags = text.numbered, [rows or [-1] for rows in text.tags or ()]
    flat = list(itertools.chain.from_iterable(tags))
    if len(flat) == len(tags):
        return text._replace(tags=flat)
    bounds = np.concatenate([[-1], *line_lengths(found.ids)]) + 1
    filled = np.delete(np.arange(len(tags)), found.empty_records).tolist()
    spool, counts = id_spool(run), np.zeros_like(found.counts)
    for record, (start, stop) in zip(filled, itertools.pairwise(bounds.cumsum().tolist()), strict=True):
        spool.append(np.tile(found.ids[start:stop], len(tags[record])))
    for part in parts(ids := spool.finish()):
        counts += np.bincount(part[part >= 0], minlength=len(counts))
    repeated = found._replace(ids=ids, counts=counts, empty_records=found.empty_records[:0])
    return Text(repeated, text.sentences, [row for record in filled for row in tags[record]])


def _records(found: Numbered) -> int:
    return sum(int(np.count_nonzero(part < 0)) for part in parts(found.ids)) + len(found.empty_records)


def as_tokens(sentence: Any) -> list[Any]:
    if is_missing(sentence):
        return []
    if isinstance(sentence, str | bytes) or not isinstance(sentence, Iterable):
        raise BadTypeError(
            f"A sentence must be a list of tokens, not {sentence!r:.40}. Split a text into words with text.split() "
            "or simple_preprocess(text), or into characters with list(text)."
        )
    tokens = list(sentence)
    if tokens and not isinstance(tokens[0], Hashable):
        raise BadTypeError(f"A token cannot be {tokens[0]!r:.40}. The corpus is nested one level too deep.")
    return tokens


def read_file(name: object, run: Run) -> Text:
    found = read_ids(existing(name).absolute(), _LINES, run)
    return Text(found, sum(int(((lengths - 1) // LONGEST_SENTENCE + 1).sum()) for lengths in line_lengths(found.ids)))


def line_lengths(ids: Ids) -> Iterator[Longs]:
    """The lengths of the lines, for a part of the stream at a time."""
    last = -1
    for number, part in enumerate(parts(ids)):
        if len(ends := number * PART_IDS + np.flatnonzero(part < 0)):
            yield np.diff(ends, prepend=last) - 1
            last = int(ends[-1])
