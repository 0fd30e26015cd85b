"""Sequences of ready-made tokens or integer items, as ids."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from wordvane.arrays import Array, Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.kernels import pieces as kernels
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.options import spelled
from wordvane.text.encoder import Lexicon
from wordvane.text.tables.table import Ragged, as_list, is_missing
from wordvane.text.tokenizer import TOO_LARGE, plain_keys

BLOCK_ITEMS = 1 << 17
_INTEGERS = (int, np.integer)
SMALL_ITEMS = 1 << 24  # from 0 up to this they index an array, whose untouched pages cost nothing


def gather(rows: Iterable[Any]) -> Iterator[Ragged]:
    """Copy each row as it comes, since its maker may use it again."""
    words: list[object] = []
    integers, ends = array("q"), array("q")
    size = 0
    for number, row in enumerate(rows, 1):
        if type(row) is not list:
            row = _listed(row, number)
        if type(row) is not list:
            integers.frombytes(row.tobytes())
        elif row and type(row[0]) is not str and type(row[0]) is not bool and isinstance(row[0], _INTEGERS):
            try:
                integers.fromlist(row)
            except (TypeError, OverflowError):
                integers.fromlist(plain_keys(row))  # type: ignore[arg-type]
        else:
            words += row
        size += len(row)
        ends.append(size)
        if size >= BLOCK_ITEMS or not number % BLOCK_ITEMS:
            yield _ragged(words, integers, ends)
            words, integers, ends, size = [], array("q"), array("q"), 0
    yield _ragged(words, integers, ends)


def _listed(row: Any, number: int) -> list[Any] | Longs:
    if type(row) is tuple:
        return list(row)
    if hasattr(row, "__array__") and (values := np.asarray(row)).ndim == 1:
        values = row.compressed() if isinstance(row, np.ma.MaskedArray) else values
        return _as_longs(values) if values.dtype.kind in "iu" else list(values.tolist())
    if is_missing(row):
        return []
    if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable) or getattr(row, "ndim", 1) != 1:
        raise WordvaneError(
            f"Line {number:,} of the corpus should be a list of tokens, not {row!r:.40}. "
            'Pass texts, as in ["the cat"], or lists, as in [["the", "cat"]] and [[7, 3]].'
        )
    return list(row)


def _ragged(words: list[object], integers: "array[int]", ends: "array[int]") -> Ragged:
    if words and integers:
        plain_keys([words[0], integers[0]])
    return Ragged(words or np.array(integers, np.int64), np.array(ends, np.int64))


def _as_longs(values: Array) -> Longs:
    if values.dtype.kind == "u" and values.itemsize == 8 and values.max(initial=0) >= 2**63:
        raise WordvaneError(TOO_LARGE)
    return np.ascontiguousarray(values, np.int64)


def array_rows(walks: Array, pad: int | None) -> Iterator[Ragged]:
    """The rows of a 2-D integer array."""
    rows, length = walks.shape
    if pad is None and length > 1:
        _refuse_padding(walks[:: rows // 10_000 + 1])
    step = BLOCK_ITEMS // max(length, 1) + 1
    for start in range(0, rows, step):
        part = walks[start : start + step]
        yield Ragged(part.reshape(-1), length * np.arange(1, len(part) + 1, dtype=np.int64))


def _refuse_padding(walks: Array) -> None:
    for filler in (-1, 0):
        if (walks[:, -2:] == filler).all(axis=1).any():
            filled = walks == filler
            if (filled[:, 1:] >= filled[:, :-1]).all() and not filled.all():
                raise WordvaneError(
                    f"{filler} occurs only at the ends of rows, so it looks like padding. Pass pad={filler}, "
                    "or if it is an item, set pad to a number that is not."
                )


class IntegerNumbers:
    """Numbers integers in order of first appearance."""

    def __init__(self, pad: int | None = None) -> None:
        self._direct, self._slots = np.zeros(SMALL_ITEMS, np.int32), np.zeros((4, 2), np.int64)
        self._known = self._hashed = 0
        if pad is not None:
            self._known = kernels.PAD
            self(np.array([pad], np.int64))
            self._known = 0

    def __call__(self, items: Array) -> tuple[Ids, Longs]:
        """The items' numbers, and those items that are new."""
        ids, new, known = np.empty(len(items), np.int32), np.empty(len(items), np.int64), self._known
        for start in range(0, len(items), BLOCK_ITEMS):
            # A read-only array would have the kernel compiled again.
            part = np.require(_as_longs(items[start : start + BLOCK_ITEMS]), requirements=["W", "A"])
            if (room := 2 * self._hashed + len(part) + 1) > len(self._slots):
                old, self._slots = self._slots, np.zeros((1 << (3 * room // 2).bit_length(), 2), np.int64)
                kernels.rehash_integers(old, self._slots)
            rest = new[self._known - known :]
            found = kernels.number_integers(part, self._direct, self._slots, self._known, rest, ids[start:])
            self._hashed += int(np.count_nonzero(rest[:found].view(np.uint64) >= len(self._direct)))
            self._known += found
        return ids, new[: self._known - known]


class Numbering:
    """Turns sequences into ids and end marks."""

    def __init__(self, lexicon: Lexicon, pad: int | None = None) -> None:
        self._lexicon, self._pad = lexicon, pad

    @cached_property
    def _integers(self) -> IntegerNumbers:
        return IntegerNumbers(self._pad)

    def __call__(self, batch: Ragged, marks: Ids | None = None) -> Ids:
        items, ends = batch
        if not len(items):
            ids = np.empty(0, np.int32)
        elif isinstance(items, np.ndarray) and items.dtype.kind in "iu":
            ids, new = self._integers(items)
            self._lexicon.add_integers(new)
        elif self._pad is None:
            ids = self._lexicon.number(as_list(items))
        else:
            raise WordvaneError(f"{spelled('pad')} applies to integers, not to items such as {items[0]!r:.40}.")
        out = np.empty(len(ids) + len(ends), np.int32)
        marks = np.full(len(ends), DOCUMENT_END, np.int32) if marks is None else marks
        return out[: kernels.mark_ends(ids, ends, marks, out)]
