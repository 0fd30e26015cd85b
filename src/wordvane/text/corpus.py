"""A corpus, read once into ids."""

import json
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from wordvane.arrays import Ids, Longs, WordList, sealed
from wordvane.errors import WordvaneError
from wordvane.kernels.jit import on_compile
from wordvane.kernels.stream import SPELLING_ROOM, spell_out
from wordvane.machine import return_freed_memory
from wordvane.options import refuse_rest, spelled, takes_options
from wordvane.progress import Event
from wordvane.run import Run, RunOptions
from wordvane.text.graphs import check_walks, read_walks
from wordvane.text.items import as_integers
from wordvane.text.numbering import Numbered, read_ids
from wordvane.text.options import Reading
from wordvane.text.phrases import Phrases
from wordvane.text.sources import Source
from wordvane.text.stream import parts, release, renumber_all, writable_copy
from wordvane.text.tokenizer import Key, Tokenizer

if TYPE_CHECKING:
    from wordvane.keywords import CorpusKeywords

MIN_COUNT = 5  # for words; every item of a sequence is kept

_BYTES_A_BLOCK = 1 << 20


@contextmanager
def compiling_run(options: RunOptions) -> Iterator[Run]:
    """Start a run that says so when it has to compile kernels."""
    with options.start() as run, on_compile(lambda: run.remark("Compiling for this CPU (first run only)...")):
        yield run


def checksum_of(ids: Ids) -> int:
    return reduce(lambda so_far, part: zlib.crc32(part.data, so_far), parts(ids), 0)


class RemoteIds(ABC):
    """The ids of a corpus that lie on other machines, such as a cluster's workers."""

    length: int
    checksum: int

    @abstractmethod
    def with_vocabulary(self, corpus: "Corpus", vocabulary: Sequence[Key]) -> "Corpus":
        """Do the work of `Corpus.with_vocabulary` where the ids are."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CorpusData:
    """Everything that a `Corpus` holds. Its attributes are described there."""

    words: list[Key]
    counts: Longs
    rare_words: list[Key]
    rare_counts: Longs
    stream: Ids | RemoteIds
    lines: int
    has_pairs: bool  # whether any line has two words of the vocabulary
    empty_records: Longs
    reading: Reading
    tokenizer: Tokenizer
    phrases: Phrases | None = None


class Corpus(CorpusData):
    """Text that has been read into word ids, to train on any number of times. It cannot be changed.

    Args:
        source: A path, folder or glob; a table or a 2-D integer array; or an iterable of texts, of token lists or
            of Path objects. With `graph`, the lines are random walks on the graph that the source holds.

    Attributes:
        words: The vocabulary, commonest first.
        counts: How often each of them occurs.
        rare_words: The words that `min_count` or `max_words` left out, with `rare_counts`.
        lines: The number of lines that have a word.
        empty_records: The positions of the texts, lines or rows that have no word. They are not in `ids`.
        phrases: The phrases that were joined, or None.

    Examples:
        >>> import wordvane
        >>> corpus = wordvane.Corpus(["The cat sat.", "The dog sat."], min_count=2, progress=False)
        >>> corpus.words, corpus.rare_words, corpus.tokens
        (['the', 'sat'], ['cat', 'dog'], 6)
    """

    @takes_options(Reading, RunOptions)
    def __init__(self, source: Source | CorpusData, **options: Unpack["CorpusKeywords"]) -> None:
        """Read the source."""
        given = dict(options)
        reading, run_options = Reading.own(given), RunOptions.take(given)
        refuse_rest(given, "Corpus", Reading.names() + RunOptions.names())
        if isinstance(source, CorpusData):
            _refuse_reading(reading)
        else:
            with compiling_run(run_options) as run:
                source = read_corpus(source, Reading(**reading), run)
        super().__init__(**{field.name: _read_only(getattr(source, field.name)) for field in fields(CorpusData)})

    def replace(self, **changes: Any) -> "Corpus":
        """A corpus that shares all else with this one."""
        return Corpus(CorpusData(**{field.name: getattr(self, field.name) for field in fields(CorpusData)} | changes))

    @property
    def ids(self) -> Ids:
        """int32 positions in `words + rare_words`. -1 ends a line, and -2 a line and a document."""
        if isinstance(self.stream, RemoteIds):
            raise WordvaneError("This corpus was read by a cluster, and its ids stay on the workers.")
        return self.stream

    @property
    def is_local(self) -> bool:
        """Whether this process has the ids. Those that a cluster has read stay on its workers."""
        return not isinstance(self.stream, RemoteIds)

    @property
    def tokens(self) -> int:
        """The number of words in the text, rare ones included."""
        return (self.stream.length if isinstance(self.stream, RemoteIds) else len(self.stream)) - self.lines

    @property
    def items(self) -> bool:
        """Whether the tokens are ids, such as products or nodes, and not the words of prose."""
        return self.tokenizer.items

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of the ids and the vocabulary, to tell whether two runs had the same corpus."""
        checksum = self.stream.checksum if isinstance(self.stream, RemoteIds) else checksum_of(self.stream)
        return f"{self.tokens + self.lines:x}-{checksum:08x}-{zlib.crc32(json.dumps(self.words).encode()):08x}"

    def with_vocabulary(self, vocabulary: Sequence[Key], run: Run) -> "Corpus":
        """The same text with exactly these words as its vocabulary, in this order, whether they occur or not.

        7 and "7" are one word.
        """
        if isinstance(self.stream, RemoteIds):
            return self.stream.with_vocabulary(self, vocabulary)
        present, size = self.words + self.rare_words, len(vocabulary)
        index = dict(zip(map(str, vocabulary), range(size), strict=True))
        new_ids = np.array([index.setdefault(word, len(index)) for word in map(str, present)], np.int32)
        counts = np.zeros(len(index), np.int64)
        counts[new_ids] = np.concatenate([self.counts, self.rare_counts])
        ids = writable_copy(self.stream, run)
        return self.replace(
            has_pairs=renumber_all(ids, new_ids, size, run)[1],
            stream=ids,
            words=list(vocabulary),
            counts=counts[:size],
            rare_words=[present[at] for at in np.flatnonzero(new_ids >= size).tolist()],
            rare_counts=counts[size:],
        )

    def __repr__(self) -> str:
        return f"<Corpus of {self.tokens:,} words in {self.lines:,} lines, vocabulary {len(self.words):,}>"


def _read_only(value: Any) -> Any:
    return sealed(value) if isinstance(value, np.ndarray) else WordList(value) if type(value) is list else value


def _refuse_reading(reading: Mapping[str, Any]) -> None:
    for name in reading:
        raise WordvaneError(f"This corpus is already read. Pass {spelled(name)} to the Corpus that reads the text.")


def with_min_count(reading: Reading, *, are_items: bool) -> Reading:
    """The options with the default `min_count` for words or for items."""
    return replace(reading, min_count=reading.min_count or (1 if are_items else MIN_COUNT))


def vocabulary_size(counts: Longs, reading: Reading) -> int:
    return min(int((counts >= (reading.min_count or MIN_COUNT)).sum()), reading.max_words or len(counts))


def ranked_corpus(text: Numbered, reading: Reading, run: Run, phrases: Phrases | None = None) -> Corpus:
    """Choose the vocabulary by count, and renumber the text's ids in place. Ties go by first appearance."""
    reading = with_min_count(reading, are_items=text.are_items)
    order, size = np.argsort(-text.counts, kind="stable"), vocabulary_size(text.counts, reading)
    new_ids = np.empty(len(text.words), np.int32)
    new_ids[order] = np.arange(len(text.words))
    lines, has_pairs = renumber_all(text.ids, new_ids, size, run)
    ranked = np.array(text.words, object)[order]
    data = CorpusData(
        words=ranked[:size].tolist(),
        counts=text.counts[order[:size]],
        rare_words=ranked[size:].tolist(),
        rare_counts=text.counts[order[size:]],
        stream=text.ids,
        lines=lines,
        has_pairs=has_pairs,
        empty_records=text.empty_records,
        reading=reading,
        tokenizer=text.tokenizer,
        phrases=phrases,
    )
    return Corpus(data)


def check_trainable(corpus: Corpus) -> None:
    """Refuse a corpus in which no two words of the vocabulary occur together, and say why."""
    lower = f"Use more text, or lower {spelled('min_count')}."
    if corpus.reading.graph:
        check_walks(corpus.tokens, corpus.lines, len(corpus.words) + len(corpus.rare_words))
    if not corpus.tokens:
        raise WordvaneError(
            "The corpus has no words. It or its column is empty, or it is an iterator that was used up."
        )
    if corpus.tokens == corpus.lines:
        raise WordvaneError(
            f"No line of the corpus has two tokens, so no words occur together. The commonest line is "
            f"{(corpus.words or corpus.rare_words)[0]!r:.60}. Put a sentence on each line; "
            'in Python, pass texts ("the cat") or split tokens (["the", "cat"]).'
        )
    if len(corpus.words) + len(corpus.rare_words) == 1:
        raise WordvaneError("The corpus has only one distinct word, and training needs at least two.")
    if len(corpus.words) < 2:
        raise WordvaneError(
            f"{'Only one' if corpus.words else 'No'} word occurs {corpus.reading.min_count} times or more in the "
            f"{corpus.tokens:,} words of the corpus. {lower}"
        )
    if not corpus.has_pairs:
        raise WordvaneError(f"No line has two words of the vocabulary, so none occur together. {lower}")


def report_vocabulary(corpus: Corpus, rare_words: int, run: Run) -> None:
    left_out = f" ({rare_words:,} rarer left out)" if rare_words else ""
    run.report(Event("Reading", corpus.tokens, corpus.tokens, "words", f"vocabulary {len(corpus.words):,}{left_out}"))


def read_corpus(source: Source, reading: Reading, run: Run, *, check: bool = True) -> Corpus:
    """Read as a part of a run in progress. Without `check`, the text may be too small to train on."""
    corpus = ranked_corpus((read_walks if reading.graph else read_ids)(source, reading, run), reading, run)
    return_freed_memory()
    if check:
        check_trainable(corpus)
    report_vocabulary(corpus, len(corpus.rare_words), run)
    return corpus


def as_corpus(
    source: Source | Corpus,
    reading: Mapping[str, Any],
    run: Run,
    read: Callable[[Source, Reading, Run], Corpus] = read_corpus,
) -> Corpus:
    """The corpus itself, or the source read with the options that the user gave."""
    if not isinstance(source, Corpus):
        return read(source, Reading(**reading), run)
    _refuse_reading(reading)
    return source


def joined_vocabulary(first: Sequence[Key], second: Sequence[Key], like: Key, most: int | None = None) -> list[Key]:
    """The first words, and then up to `most` of the second that are not among them.

    7 and "7" are one word. All take the type of `like` if they can, and are strings otherwise.
    """
    known = dict.fromkeys(map(str, first))
    texts: list[Key] = [*known, *[text for text in map(str, second) if text not in known][:most]]
    return as_integers(texts) if isinstance(like, int) else texts


def as_utf8(corpus: Corpus) -> Iterator[bytes]:
    """The corpus's tokens in blocks, with spaces between them and a line feed after each line."""
    spellings = [str(word).encode(errors="replace") for word in corpus.words + corpus.rare_words]
    starts = np.cumsum([0, *map(len, spellings)], dtype=np.int64)
    text = np.frombuffer(b"".join([*spellings, bytes(SPELLING_ROOM)]), np.uint8)
    out, at = np.empty(_BYTES_A_BLOCK + np.diff(starts).max() + SPELLING_ROOM + 1, np.uint8), 0
    while at < len(corpus.ids):
        start, (size, at) = at, spell_out(corpus.ids, at, text, starts, _BYTES_A_BLOCK, out)
        release(corpus.ids[start:at])
        yield out[:size].tobytes()
