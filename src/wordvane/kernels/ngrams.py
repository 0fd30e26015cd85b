"""Word vectors as means of n-gram rows.

A slice composes each of its distinct words once, trains on those copies as on ordinary rows, and
then hands each copy's change to the rows that it came from.

Other threads move those rows meanwhile. If their words are spelt alike, they all correct the same error, and the sum
overshoots. So a word's change is cut by what has already been done in its direction. On ordinary text that is next
to nothing, and n-grams learn at the same rate with any number of threads.
"""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats, Ids, Longs
from wordvane.kernels.jit import inline
from wordvane.kernels.simd import LINE, Value, fma, load, prefetch, splat, store, sub, total
from wordvane.kernels.target import LANES

# About this many uses take a row as far as its gradient leads, so that further steps from the same start overshoot.
USES_TO_CONVERGE = 8

_PREFETCH_LEAD = 8
_TINY = 1e-30


class Parts(NamedTuple):
    """Word w is a weighted mean of rows[starts[w] : starts[w + 1]]."""

    starts: Longs
    rows: Ids
    shares: Floats  # for each entry of `rows`, its weight in the word
    gains: Floats  # and how much of the word's change it takes
    check_overlap: bool  # whether more threads run than the gains allow for


class Composed(NamedTuple):
    """One thread's list of a slice's distinct words, and of all their rows in one run for prefetching."""

    words: Longs
    uses: Longs  # how often each of them occurs
    places: Ids  # by word: where it is in `words`, if it is there
    rows: Longs


@inline
def _prefetch_row(weights: Floats, stride: int, own: Composed, at: int) -> None:
    """Prefetch a row that is listed soon after place `at`."""
    coming = own.rows[np.uint64(at + _PREFETCH_LEAD)]
    for column in range(0, stride, LINE):
        prefetch(weights, coming + column)


@inline
def _add_row(weights: Floats, stride: int, target: int, source: int, factor: float) -> None:
    for column in range(0, stride, LANES):
        value = fma(load(weights, source + column), splat(factor), load(weights, target + column))
        store(weights, target + column, value)


@inline
def _products(weights: Floats, stride: int, first: int, second: int) -> Value:
    """A vector whose lanes add up to the dot product of two rows."""
    sums = splat(0.0)
    for column in range(0, stride, LANES):
        sums = fma(load(weights, first + column), load(weights, second + column), sums)
    return sums


@inline
def compose(
    weights: Floats, stride: int, parts: Parts, own: Composed, base: int, words: Longs, size: int, inputs: Longs
) -> int:
    """Point `inputs` at copies from `base` on, each followed by its first value. Returns how many there are."""
    distinct = listed = 0
    for at in range(size):
        word = words[at]
        if own.places[word] >= distinct or own.words[own.places[word]] != word:
            own.places[word], own.words[distinct], own.uses[distinct] = distinct, word, 0
            distinct += 1
            for part in range(parts.starts[word], parts.starts[word + 1]):
                own.rows[np.uint64(listed)] = parts.rows[np.uint64(part)] * stride
                listed += 1
        own.uses[own.places[word]] += 1
        inputs[at] = base + 2 * own.places[word] * stride
    at = 0
    for place in range(distinct):
        copy, word = base + 2 * place * stride, own.words[place]
        for column in range(0, stride, LANES):
            store(weights, copy + column, splat(0.0))
        for part in range(parts.starts[word], parts.starts[word + 1]):
            _prefetch_row(weights, stride, own, at)
            _add_row(weights, stride, copy, own.rows[np.uint64(at)], parts.shares[np.uint64(part)])
            at += 1
        for column in range(0, stride, LANES):
            store(weights, copy + stride + column, load(weights, copy + column))
    return distinct


@inline
def _overlap(weights: Floats, stride: int, parts: Parts, own: Composed, at: int, word: int, change: int) -> float:
    """How far a word has moved along its change since it was composed, in multiples of that change."""
    now = splat(0.0)
    for part in range(parts.starts[word], parts.starts[word + 1]):
        _prefetch_row(weights, stride, own, at)
        products = _products(weights, stride, own.rows[np.uint64(at)], change)
        now = fma(products, splat(parts.shares[np.uint64(part)]), now)
        at += 1
    moved = total(sub(now, _products(weights, stride, change + stride, change)))
    return moved / max(total(_products(weights, stride, change, change)), np.float32(_TINY))


@inline
def distribute(weights: Floats, stride: int, parts: Parts, own: Composed, base: int, distinct: int) -> None:
    """Give each row the whole change of its word, as fastText does, less its gain and the overlap."""
    at = 0
    for place in range(distinct):
        copy, word = base + 2 * place * stride, own.words[place]
        for column in range(0, stride, LANES):
            store(weights, copy + column, sub(load(weights, copy + column), load(weights, copy + stride + column)))
        left = np.float32(1)
        if parts.check_overlap:
            # A word with few uses has gone only a part of the way, which leaves room for the changes of others.
            converged = np.float32(min(own.uses[place] / USES_TO_CONVERGE, 1))
            done = converged * _overlap(weights, stride, parts, own, at, word, copy)
            left -= min(max(done, np.float32(0)), np.float32(1))
        for part in range(parts.starts[word], parts.starts[word + 1]):
            _prefetch_row(weights, stride, own, at)
            _add_row(weights, stride, own.rows[np.uint64(at)], copy, left * parts.gains[np.uint64(part)])
            at += 1


def new_composed(parts: Parts, tokens: int) -> Composed:
    """Room for this many tokens."""
    most_rows = int(np.sort(np.diff(parts.starts))[-tokens:].sum())
    places = np.zeros(len(parts.starts), np.int32)
    words, uses = np.zeros((2, tokens), np.int64)
    return Composed(words, uses, places, np.zeros(most_rows + _PREFETCH_LEAD, np.int64))
