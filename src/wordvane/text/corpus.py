"""A corpus, read once into ids."""

import copy
import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from wordvane.arrays import Ids, Longs, sealed
from wordvane.errors import WordvaneError
from wordvane.kernels.jit import on_compile
from wordvane.machine import return_freed_memory
from wordvane.options import refuse_rest, spelled
from wordvane.progress import Event
from wordvane.run import Run, RunOptions
from wordvane.text.numbering import read_ids
from wordvane.text.options import Reading
from wordvane.text.phrases import Phrases
from wordvane.text.sources import Source
from wordvane.text.stream import parts, renumber_all
from wordvane.text.tokenizer import Key, Tokenizer

MIN_COUNT = 5  # for words; every item of a sequence is kept


@contextmanager
def compiling_run(options: RunOptions) -> Iterator[Run]:
    """Start a run that says so when it has to compile kernels."""
    with options.start() as run, on_compile(lambda: run.remark("Compiling for this processor (first run only)...")):
        yield run


def checksum_of(ids: Ids) -> int:
    return reduce(lambda so_far, part: zlib.crc32(part.data, so_far), parts(ids), 0)


class Corpus:
    """Text as word ids, to train on any number of times.

    `source` is a path, folder or glob; a table or a 2-D integer array; or an iterable of texts, of token
    lists or of Path objects.
    The options are those of `train` that concern reading: `min_count`, `tokenizer` and so on.

    Attributes:
        words: the vocabulary, commonest first.
        counts: how often each of them occurs.
        rare_words: the words that `min_count` or `max_words` left out, with `rare_counts`.
        ids: int32 positions in `words + rare_words`; -1 ends a line, and -2 a line and a document.
        tokens: the number of words in the text, rare ones included.
        lines: the number of lines that have a word.
        empty_records: the positions of the texts, lines or rows that have no word. They are not in `ids`.
    """

    words: list[Key]
    counts: Longs
    rare_words: list[Key]
    rare_counts: Longs
    ids: Ids
    tokens: int
    lines: int
    empty_records: Longs = sealed(np.zeros(0, np.int64))
    reading: Reading
    tokenizer: Tokenizer
    phrases: Phrases | None = None

    def __init__(self, source: Source, **options: Any) -> None:
        reading, run_options = Reading.take(options), RunOptions.take(options)
        refuse_rest(options, "Corpus", Reading.names() + RunOptions.names())
        with compiling_run(run_options) as run:
            self._read(source, reading, run)

    @classmethod
    def read(cls, source: Source, reading: Reading, run: Run) -> Self:
        """Read as a part of a run in progress."""
        corpus = cls.__new__(cls)
        corpus._read(source, reading, run)
        return corpus

    def _read(self, source: Source, reading: Reading, run: Run) -> None:
        found = read_ids(source, reading, run)
        self._take(reading, are_items=found.are_items)
        self.tokenizer, self.empty_records = found.tokenizer, sealed(found.empty_records)
        self.rank(found.ids, found.counts, found.words, run)
        del found
        return_freed_memory()
        self._report(len(self.rare_words), run)

    def _take(self, reading: Reading, *, are_items: bool) -> None:
        self.reading = replace(reading, min_count=reading.min_count or (1 if are_items else MIN_COUNT))

    def _vocabulary_size(self, counts: Longs) -> int:
        return min(int((counts >= (self.reading.min_count or MIN_COUNT)).sum()), self.reading.max_words or len(counts))

    def _report(self, rare: int, run: Run) -> None:
        left_out = f" ({rare:,} rarer left out)" if rare else ""
        run.report(Event("Reading", self.tokens, self.tokens, "words", f"vocabulary {len(self.words):,}{left_out}"))

    def rank(self, ids: Ids, counts: Longs, words: Sequence[Key], run: Run | None = None) -> None:
        """Choose the vocabulary and renumber `ids` in place. Ties go by first appearance."""
        order, size = np.argsort(-counts, kind="stable"), self._vocabulary_size(counts)
        new_ids = np.empty(len(words), np.int32)
        new_ids[order] = np.arange(len(words))
        self.lines, paired = renumber_all(ids, new_ids, size, run)
        ranked = np.array(words, object)[order]
        self.words, self.rare_words = ranked[:size].tolist(), ranked[size:].tolist()
        self.counts, self.rare_counts = sealed(counts[order[:size]]), sealed(counts[order[size:]])
        self.ids, self.tokens = sealed(ids), len(ids) - self.lines
        self._check(paired)

    def _check(self, paired: bool) -> None:
        lower = f"Use more text, or lower {spelled('min_count')}."
        if not self.tokens:
            raise WordvaneError(
                "The corpus has no words. It or its column is empty, or it is an iterator that was used up."
            )
        if self.tokens == self.lines:
            raise WordvaneError(
                f"No line of the corpus has two tokens, so no words occur together. The commonest line is "
                f"{(self.words or self.rare_words)[0]!r:.60}. Put a sentence on each line; "
                'in Python, pass texts ("the cat") or split tokens (["the", "cat"]).'
            )
        if len(self.words) + len(self.rare_words) == 1:
            raise WordvaneError("The corpus has only one distinct word, and training needs at least two.")
        if len(self.words) < 2:
            raise WordvaneError(
                f"{'Only one' if self.words else 'No'} word occurs {self.reading.min_count} times or more in the "
                f"{self.tokens:,} words of the corpus. {lower}"
            )
        if not paired:
            raise WordvaneError(f"No line has two words of the vocabulary, so none occur together. {lower}")

    @property
    def items(self) -> bool:
        """Whether the tokens are ids, such as products or nodes, and not the words of prose."""
        return self.tokenizer.items

    def draft(self) -> Self:
        """A copy that shares the arrays, for replacing some of them."""
        corpus = copy.copy(self)
        vars(corpus).pop("fingerprint", None)
        return corpus

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of the ids and the vocabulary, to tell whether two runs had the same corpus."""
        return self._fingerprint(len(self.ids), checksum_of(self.ids))

    def _fingerprint(self, ids: int, checksum: int) -> str:
        return f"{ids:x}-{checksum:08x}-{zlib.crc32(json.dumps(self.words).encode()):08x}"

    def __repr__(self) -> str:
        return f"<Corpus of {self.tokens:,} words in {self.lines:,} lines, vocabulary {len(self.words):,}>"
