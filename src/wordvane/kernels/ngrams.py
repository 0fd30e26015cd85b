"""Word vectors as means of n-gram rows.

A slice composes each of its distinct words once, trains on those copies as on ordinary rows, and then hands each copy's
change to the rows that it came from. Common words keep their copies, which all threads train and refresh in turn.

Other threads move those rows meanwhile. If their words are spelt alike, they all correct the same error, and the sum
overshoots. So a word's change is cut by what has already been done in its direction. On ordinary text that is next
to nothing, and n-grams learn at the same rate with any number of threads.
"""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats, Ids, Longs
from wordvane.kernels.jit import inline
from wordvane.kernels.simd import LINE, Value, fma, load, prefetch, prefetch_to_read, splat, store, sub, total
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
    kept_uses: Floats  # for each of the first words, which keep their copies: its uses between two refreshes
    cycle: int  # slices between two refreshes of a word


class Composed(NamedTuple):
    """One thread's list of a slice's distinct words, and of all their rows in one run for prefetching."""

    base: int  # the offset in the weights of their copies. Each copy is followed by its first value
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
def _list_rows(stride: int, parts: Parts, own: Composed, count: int) -> None:
    """List the rows of the first `count` words."""
    listed, first = 0, 2 * len(parts.kept_uses)
    for place in range(np.uint64(count)):
        start = parts.starts[np.uint64(own.words[place])]
        for entries in (start, start + LINE):
            prefetch_to_read(parts.rows, entries)
            prefetch_to_read(parts.shares, entries)
            prefetch_to_read(parts.gains, entries)
    for place in range(np.uint64(count)):
        word = np.uint64(own.words[place])
        for part in range(np.uint64(parts.starts[word]), np.uint64(parts.starts[word + np.uint64(1)])):
            own.rows[np.uint64(listed)] = (first + parts.rows[part]) * stride
            listed += 1


@inline
def _compose_word(weights: Floats, stride: int, parts: Parts, own: Composed, at: int, word: int, copy: int) -> int:
    """Set a copy, and the row after it, to the mean of a word's rows, which are listed from `at`. Returns their end."""
    for column in range(0, stride, LANES):
        store(weights, copy + column, splat(0.0))
    for part in range(parts.starts[word], parts.starts[word + 1]):
        _prefetch_row(weights, stride, own, at)
        _add_row(weights, stride, copy, own.rows[np.uint64(at)], parts.shares[np.uint64(part)])
        at += 1
    for column in range(0, stride, LANES):
        store(weights, copy + stride + column, load(weights, copy + column))
    return at


@inline
def compose(
    weights: Floats, stride: int, parts: Parts, own: Composed, words: Longs, size: int, inputs: Longs, receivers: Longs
) -> int:
    """Give the words that keep no copy one for this slice, and point their tokens at it. Returns how many they are."""
    distinct = 0
    for at in range(np.uint64(size)):
        word = words[at]
        if word >= len(parts.kept_uses):
            if own.places[word] >= distinct or own.words[own.places[word]] != word:
                own.places[word], own.words[distinct], own.uses[distinct] = distinct, word, 0
                prefetch_to_read(parts.starts, word)
                distinct += 1
            own.uses[own.places[word]] += 1
            inputs[at] = receivers[at] = own.base + 2 * own.places[word] * stride
    _list_rows(stride, parts, own, distinct)
    listed = 0
    for place in range(distinct):
        listed = _compose_word(weights, stride, parts, own, listed, own.words[place], own.base + 2 * place * stride)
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
def _hand_back(
    weights: Floats, stride: int, parts: Parts, own: Composed, at: int, word: int, copy: int, uses: float
) -> int:
    """Give each row the whole change of its word, as fastText does, less its gain and, if `uses` is given, the overlap.

    The change takes the place of the copy. Returns the end of the word's rows, which are listed from `at`.
    """
    for column in range(0, stride, LANES):
        store(weights, copy + column, sub(load(weights, copy + column), load(weights, copy + stride + column)))
    left = np.float32(1)
    if uses:
        # A word with few uses has gone only a part of the way, which leaves room for the changes of others.
        done = np.float32(min(uses / USES_TO_CONVERGE, 1)) * _overlap(weights, stride, parts, own, at, word, copy)
        left -= min(max(done, np.float32(0)), np.float32(1))
    for part in range(parts.starts[word], parts.starts[word + 1]):
        _prefetch_row(weights, stride, own, at)
        _add_row(weights, stride, own.rows[np.uint64(at)], copy, left * parts.gains[np.uint64(part)])
        at += 1
    return at


@inline
def distribute(weights: Floats, stride: int, parts: Parts, own: Composed, distinct: int) -> None:
    """Hand back the changes of a slice's own copies."""
    at = 0
    for place in range(distinct):
        uses = np.float32(own.uses[place] * parts.check_overlap)
        at = _hand_back(weights, stride, parts, own, at, own.words[place], own.base + 2 * place * stride, uses)


@inline
def refresh_due(weights: Floats, stride: int, parts: Parts, own: Composed, step: int) -> None:
    """Hand back the changes of the kept copies whose turn it is, and compose them again."""
    count, at, spare = 0, 0, own.base
    for word in range(step % parts.cycle, len(parts.kept_uses), parts.cycle):
        own.words[count] = word
        count += 1
    _list_rows(stride, parts, own, count)
    for place in range(count):
        word = own.words[place]
        kept = 2 * word * stride
        for column in range(0, 2 * stride, LANES):
            store(weights, spare + column, load(weights, kept + column))
        _hand_back(weights, stride, parts, own, at, word, spare, parts.kept_uses[word])
        at = _compose_word(weights, stride, parts, own, at, word, spare)
        for column in range(0, 2 * stride, LANES):
            store(weights, kept + column, load(weights, spare + column))


def new_composed(parts: Parts, tokens: int, base: int) -> Composed:
    """Room for this many tokens, or as many words that are due."""
    most_rows = int(np.sort(np.diff(parts.starts))[-tokens:].sum())
    places = np.zeros(len(parts.starts), np.int32)
    words, uses = np.zeros((2, tokens), np.int64)
    return Composed(base, words, uses, places, np.zeros(most_rows + _PREFETCH_LEAD, np.int64))
