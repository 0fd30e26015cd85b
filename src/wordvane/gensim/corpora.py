"""Read gensim's kinds of corpus into ids, once, with the tokens exactly as they are."""

import itertools
import os
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wordvane.gensim.errors import BadTypeError
from wordvane.gensim.files import existing
from wordvane.gensim.sentences import LONGEST_SENTENCE, LineSentence
from wordvane.run import Run
from wordvane.text.corpus import Corpus, CorpusData
from wordvane.text.numbering import Numbered, read_ids
from wordvane.text.options import Reading
from wordvane.text.stream import PART_IDS, parts, renumber_all
from wordvane.text.tables.table import is_missing

_TOKENS = Reading(min_count=1, items=False)
_LINES = Reading(min_count=1, items=False, tokenizer="whitespace", input_format="text")


class Text(NamedTuple):
    """A corpus whose words are numbered in order of first appearance."""

    numbered: Numbered
    sentences: int  # as gensim counts them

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
    lines = sum(int(np.count_nonzero(part < 0)) for part in parts(found.ids))
    return Text(found, lines + len(found.empty_records) if lines else len(start))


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
    return Text(found, sum(_pieces(found)))


def _pieces(found: Numbered) -> Iterator[int]:
    """How many sentences `LineSentence` would make of the lines that end in each part of the stream."""
    last = -1
    for number, part in enumerate(parts(found.ids)):
        if len(ends := number * PART_IDS + np.flatnonzero(part < 0)):
            yield int(((np.diff(ends, prepend=last) - 2) // LONGEST_SENTENCE + 1).sum())
            last = int(ends[-1])
