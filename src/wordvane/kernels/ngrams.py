"""Word vectors as means of n-gram rows.

A slice composes each of its distinct words once, trains on those copies as on ordinary rows, and
then hands each copy's change to the rows that it came from.
"""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats, Ids, Longs
from wordvane.kernels.jit import inline
from wordvane.kernels.simd import LINE, add, fma, load, mul, prefetch, splat, store, sub
from wordvane.kernels.target import LANES

_PREFETCH_LEAD = 8


class Parts(NamedTuple):
    """Word w is the mean of rows[starts[w] : starts[w + 1]]."""

    starts: Longs
    rows: Ids
    gains: Floats  # for each entry of `rows`, the share of a change that it takes


class Composed(NamedTuple):
    """One thread's list of a slice's distinct words, and of all their rows in one run for prefetching."""

    words: Longs
    places: Ids  # by word: where it is in `words`, if it is there
    rows: Longs


@inline
def _prefetch_row(weights: Floats, row: int, stride: int) -> None:
    for column in range(0, stride, LINE):
        prefetch(weights, row + column)


@inline
def compose(
    weights: Floats, stride: int, parts: Parts, own: Composed, base: int, words: Longs, size: int, inputs: Longs
) -> int:
    """Point `inputs` at copies from `base` on, each followed by its first value. Returns how many there are."""
    distinct = listed = 0
    for at in range(size):
        word = words[at]
        if own.places[word] >= distinct or own.words[own.places[word]] != word:
            own.places[word], own.words[distinct] = distinct, word
            distinct += 1
            for part in range(parts.starts[word], parts.starts[word + 1]):
                own.rows[np.uint64(listed)] = parts.rows[np.uint64(part)] * stride
                listed += 1
        inputs[at] = base + 2 * own.places[word] * stride
    first = 0
    for place in range(distinct):
        copy, count = base + 2 * place * stride, parts.starts[own.words[place] + 1] - parts.starts[own.words[place]]
        for column in range(0, stride, LANES):
            store(weights, copy + column, splat(0.0))
        for at in range(first, first + count):
            _prefetch_row(weights, own.rows[np.uint64(at + _PREFETCH_LEAD)], stride)
            row = own.rows[np.uint64(at)]
            for column in range(0, stride, LANES):
                store(weights, copy + column, add(load(weights, copy + column), load(weights, row + column)))
        for column in range(0, stride, LANES):
            mean = mul(load(weights, copy + column), splat(1 / count))
            store(weights, copy + column, mean)
            store(weights, copy + stride + column, mean)
        first += count
    return distinct


@inline
def distribute(weights: Floats, stride: int, parts: Parts, own: Composed, base: int, distinct: int) -> None:
    """Give each row the whole change of its word, as fastText does, but for its gain."""
    at = 0
    for place in range(distinct):
        copy, word = base + 2 * place * stride, own.words[place]
        for column in range(0, stride, LANES):
            store(weights, copy + column, sub(load(weights, copy + column), load(weights, copy + stride + column)))
        for part in range(parts.starts[word], parts.starts[word + 1]):
            _prefetch_row(weights, own.rows[np.uint64(at + _PREFETCH_LEAD)], stride)
            row, gain = own.rows[np.uint64(at)], splat(parts.gains[np.uint64(part)])
            for column in range(0, stride, LANES):
                store(weights, row + column, fma(load(weights, copy + column), gain, load(weights, row + column)))
            at += 1


def new_composed(parts: Parts, tokens: int) -> Composed:
    """Room for a passage of this many tokens."""
    most_rows = int(np.sort(np.diff(parts.starts))[-tokens:].sum())
    places = np.zeros(len(parts.starts), np.int32)
    return Composed(np.zeros(tokens, np.int64), places, np.zeros(most_rows + _PREFETCH_LEAD, np.int64))
