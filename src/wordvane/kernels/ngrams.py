"""Word vectors as means of n-gram rows.

A slice composes each of its distinct words once, trains on those copies as on ordinary rows, and
then hands each copy's change to the rows that it came from.
"""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats, Ids, Longs
from wordvane.kernels.jit import inline
from wordvane.kernels.simd import LINE, fma, load, prefetch, splat, store, sub
from wordvane.kernels.target import LANES

_PREFETCH_LEAD = 8


class Parts(NamedTuple):
    """Word w is a weighted mean of rows[starts[w] : starts[w + 1]]."""

    starts: Longs
    rows: Ids
    shares: Floats  # for each entry of `rows`, its weight in the word
    gains: Floats  # and how much of the word's change it takes


class Composed(NamedTuple):
    """One thread's list of a slice's distinct words, and of all their rows in one run for prefetching."""

    words: Longs
    places: Ids  # by word: where it is in `words`, if it is there
    rows: Longs


@inline
def _add_part(weights: Floats, stride: int, own: Composed, at: int, target: int, source: int, factor: float) -> None:
    """Add a multiple of one row to another, and prefetch a row that is listed soon after place `at`."""
    coming = own.rows[np.uint64(at + _PREFETCH_LEAD)]
    for column in range(0, stride, LINE):
        prefetch(weights, coming + column)
    for column in range(0, stride, LANES):
        value = fma(load(weights, source + column), splat(factor), load(weights, target + column))
        store(weights, target + column, value)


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
    at = 0
    for place in range(distinct):
        copy, word = base + 2 * place * stride, own.words[place]
        for column in range(0, stride, LANES):
            store(weights, copy + column, splat(0.0))
        for part in range(parts.starts[word], parts.starts[word + 1]):
            _add_part(weights, stride, own, at, copy, own.rows[np.uint64(at)], parts.shares[np.uint64(part)])
            at += 1
        for column in range(0, stride, LANES):
            store(weights, copy + stride + column, load(weights, copy + column))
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
            _add_part(weights, stride, own, at, own.rows[np.uint64(at)], copy, parts.gains[np.uint64(part)])
            at += 1


def new_composed(parts: Parts, tokens: int) -> Composed:
    """Room for a passage of this many tokens."""
    most_rows = int(np.sort(np.diff(parts.starts))[-tokens:].sum())
    places = np.zeros(len(parts.starts), np.int32)
    return Composed(np.zeros(tokens, np.int64), places, np.zeros(most_rows + _PREFETCH_LEAD, np.int64))
