"""Linear classifiers on word n-grams: counting, tf-idf, a support vector machine's solver, and scoring."""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.hashing import following, home
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.kernels.random import below, random_bits
from wordvane.kernels.simd import (
    Value,
    absolute,
    add,
    div,
    fma,
    load,
    maximum,
    mul,
    prefetch_to_read,
    splat,
    store,
    sub,
    total,
)
from wordvane.kernels.target import LANES

_PREFETCH_LEAD = 12
_ROW = 2 * LANES  # a feature's weights, and then its prior variances


class Rows(NamedTuple):
    """A sparse matrix. Row i has values[starts[i] : starts[i + 1]], in those `columns`."""

    starts: Longs
    columns: Ids
    values: Floats


@inline
def _bigram_key(ids: Ids, at: int) -> int:
    """For the bigram that ends here. A line's start and end count as the word -1."""
    before = max(ids[np.uint64(at - 1)], -1) if at else -1
    return (np.int64(before) + 1) << 32 | (np.int64(max(ids[np.uint64(at)], -1)) + 1)


@kernel
def list_bigrams(ids: Ids, keys: Longs) -> None:
    """The key of the bigram that ends at each place. That of an empty line is 0."""
    for at in range(len(ids)):
        keys[at] = _bigram_key(ids, at)


@kernel
def index_bigrams(keys: Longs, first: int, slots: Longs) -> None:
    """Fill a hash table whose rows are a key and its column, counted from `first`. Unused rows have the key 0."""
    for place in range(len(keys)):
        slot = home(keys[place], len(slots))
        while slots[slot, 0] != 0:
            slot = following(slot, len(slots))
        slots[slot, 0], slots[slot, 1] = keys[place], first + place


@inline
def _count(column: int, first: int, size: int, places: Longs, out: Rows) -> int:
    """Count a column in the row that fills out[first:size], and return the new size."""
    place = places[np.uint64(column)] - 1
    if place >= first:
        out.values[np.uint64(place)] += 1
        return size
    places[np.uint64(column)] = size + 1
    out.columns[np.uint64(size)], out.values[np.uint64(size)] = column, 1
    return size + 1


@kernel
def count_ngrams(ids: Ids, slots: Longs, places: Longs, out: Rows) -> int:
    """Count each document's words and known bigrams, and return the number of entries. `places` starts as zeros."""
    size = first = row = 0
    for at in range(len(ids)):
        if at + _PREFETCH_LEAD < len(ids):
            prefetch_to_read(slots, home(_bigram_key(ids, at + _PREFETCH_LEAD), len(slots)) * np.uint64(2))
        if ids[at] >= 0:
            size = _count(ids[at], first, size, places, out)
        key = _bigram_key(ids, at)
        slot = home(key, len(slots))
        while slots[slot, 0] != 0:
            if slots[slot, 0] == key:
                size = _count(slots[slot, 1], first, size, places, out)
                break
            slot = following(slot, len(slots))
        if ids[at] == DOCUMENT_END:
            row += 1
            out.starts[row] = first = size
    return size


@kernel
def weigh_rows(rows: Rows, idf: Floats) -> None:
    """Turn counts into (1 + log count) * idf, in rows of unit length."""
    for row in range(len(rows.starts) - 1):
        start, stop, squares = np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1]), np.float32(0)
        for at in range(start, stop):
            value = idf[np.uint64(rows.columns[at])]
            if rows.values[at] > 1:
                value *= np.float32(1) + np.log(rows.values[at])
            rows.values[at] = value
            squares += value * value
        factor = np.float32(1) / np.sqrt(squares)
        for at in range(start, stop):
            rows.values[at] *= factor


@kernel
def add_scores(rows: Rows, weights: Rows, out: Floats) -> None:
    """Add the product of two sparse matrices to `out`. A full row of `weights` has its columns in order."""
    width = np.uint64(out.shape[1])
    for row in range(len(rows.starts) - 1):
        for at in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
            feature, value = np.uint64(rows.columns[at]), rows.values[at]
            start, stop = np.uint64(weights.starts[feature]), np.uint64(weights.starts[feature + np.uint64(1)])
            if stop - start == width:
                for column in range(width):
                    out[row, column] += value * weights.values[start + column]
            else:
                for place in range(start, stop):
                    out[row, np.uint64(weights.columns[place])] += value * weights.values[place]


class Machines(NamedTuple):
    """LANES binary support vector machines that share their examples. Each is one lane of every array's rows."""

    weights: Floats  # for each sparse and then each dense feature: a row of weights, and a row of prior variances
    targets: Floats  # for each example: 1, -1, or 0 where it is held out
    duals: Floats  # for each example: its dual variables, zeros at first
    scores: Floats  # for each example: its step sizes while solving, and its scores at the end
    order: Longs  # the examples to learn from; ~example while it sits out an epoch


@inline
def _scores(sparse: Rows, dense: Floats, weights: Floats, example: int) -> Value:
    even = odd = splat(0.0)  # two sums, so that neither waits for the other
    at, stop = sparse.starts[example], sparse.starts[example + 1]
    while at + 1 < stop:
        one, two = np.uint64(at), np.uint64(at + 1)
        even = fma(splat(sparse.values[one]), load(weights, sparse.columns[one] * _ROW), even)
        odd = fma(splat(sparse.values[two]), load(weights, sparse.columns[two] * _ROW), odd)
        at += 2
    if at < stop:
        even = fma(splat(sparse.values[at]), load(weights, sparse.columns[at] * _ROW), even)
    base = len(weights) - dense.shape[1] * _ROW
    for column in range(dense.shape[1]):
        even, odd = odd, fma(splat(dense[example, column]), load(weights, base + column * _ROW), even)
    return add(even, odd)


@inline
def _move(weights: Floats, offset: int, step: Value, value: float) -> None:
    store(weights, offset, fma(mul(step, splat(value)), load(weights, offset + LANES), load(weights, offset)))


@kernel
def solve_machines(sparse: Rows, dense: Floats, machines: Machines, seed: int, epochs: int, tolerance: float) -> None:
    """Minimise sum(weight^2 / variance) / 2 + sum(max(0, 1 - target * score)^2) by dual coordinate descent.

    It stops when an epoch changes the dual variables by less than `tolerance` of their sum.
    """
    weights, order = machines.weights, machines.order
    base, zero, half = len(weights) - dense.shape[1] * _ROW, splat(0.0), splat(0.5)
    for example in order:
        curvature = half
        for at in range(np.uint64(sparse.starts[example]), np.uint64(sparse.starts[example + 1])):
            curvature = fma(splat(sparse.values[at] ** 2), load(weights, sparse.columns[at] * _ROW + LANES), curvature)
        for column in range(dense.shape[1]):
            curvature = fma(splat(dense[example, column] ** 2), load(weights, base + column * _ROW + LANES), curvature)
        store(machines.scores, example * LANES, div(splat(1.0), curvature))
    mass = 0.0
    for epoch in range(epochs):
        for place in range(1, len(order)):
            other = below(random_bits(seed, epoch * len(order) + place), place + 1)
            order[place], order[other] = order[other], order[place]
        change = 0.0
        for place in range(len(order)):
            example = order[place]
            if example < 0:
                order[place] = ~example
                continue
            target, dual = load(machines.targets, example * LANES), load(machines.duals, example * LANES)
            slope = sub(sub(absolute(target), mul(target, _scores(sparse, dense, weights, example))), mul(half, dual))
            better = maximum(zero, fma(slope, load(machines.scores, example * LANES), dual))
            step = mul(sub(better, dual), target)
            moved = total(absolute(step))
            if moved == 0:  # it is beyond every margin, and likely to stay there
                order[place] = ~example
                continue
            store(machines.duals, example * LANES, better)
            change += moved
            mass += total(sub(better, dual))
            for at in range(np.uint64(sparse.starts[example]), np.uint64(sparse.starts[example + 1])):
                _move(weights, sparse.columns[at] * _ROW, step, sparse.values[at])
            for column in range(dense.shape[1]):
                _move(weights, base + column * _ROW, step, dense[example, column])
        if change <= tolerance * mass:
            break


@kernel
def score_machines(sparse: Rows, dense: Floats, machines: Machines, examples: Array) -> None:
    for example in examples:
        store(machines.scores, example * LANES, _scores(sparse, dense, machines.weights, example))
