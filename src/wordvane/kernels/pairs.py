"""Skip-gram on one block of counts: draw pairs from its cells, and train on them with noise from its own contexts.

A block lists each of its words as a head and then the word's cells. A cell holds how many pairs a visit should draw
from it. A head holds how many pairs' worth of noise the word should get here. That follows all of the word's pairs
and not those of this block, which keeps the objective word2vec's.
"""

import math
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs, Mask
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.random import below, draw, happens, random_bits
from wordvane.kernels.registers import ROWS, load_weights, store_weights
from wordvane.kernels.simd import select, splat
from wordvane.kernels.tile import Tile, loss, plan_steps, score, update

CELL = np.dtype([("word", np.uint16), ("context", np.uint16), ("pairs", np.float32)])
HEAD = 0xFFFF  # in place of a context

# Some pairs of one word, which take one step together, as the window of a position does.
BUNDLE = np.dtype([("word", np.uint16), ("length", np.uint16), ("start", np.uint32), ("noise", np.float32)])
LONGEST_BUNDLE = 8


class Plan(NamedTuple):
    width: int
    negative: int
    shared: Longs  # by the size of a tile's bundles: noise words that stand in for all its negatives; even
    fresh: Longs  # how many of them the next tile replaces
    loss_chance: int  # of a tile to be counted in the loss


class Rows(NamedTuple):
    """Offsets in the weights."""

    words: int
    contexts: int
    gap: int  # from one member of a group to the next
    sink: int  # takes the changes of frozen words


@kernel
def deal(
    starts: Longs, columns: Ids, sums: Longs, scale: float, noise: Array, edges: Longs, fill: Longs, out: Array
) -> None:
    """Sort a group's sparse rows into its blocks. `noise` is each group's share of the noise."""
    groups, members = np.uint32(len(fill)), len(starts) - 1
    for column in columns:
        fill[np.uint32(np.uint32(column) % groups)] += 1
    for group in range(len(fill)):
        edges[group + 1] = edges[group] + fill[group] + members
        fill[group] = edges[group]
    for member in range(members):
        first, last, pairs = np.uint64(starts[member]), np.uint64(starts[member + 1]), 0.0
        for at in range(first, last):
            pairs += sums[at] * scale
        for group in range(len(fill)):
            cell = out[np.uint64(fill[group])]
            fill[group] += 1
            cell.word, cell.context, cell.pairs = member, HEAD, pairs * noise[group]
        for at in range(first, last):
            column = np.uint32(columns[at])
            own = np.uint32(column % groups)
            cell = out[np.uint64(fill[own])]
            fill[own] += 1
            cell.word, cell.context, cell.pairs = member, column // groups, sums[at] * scale


@inline
def _uniform(bits: np.uint64) -> float:
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@kernel
def draw_bundles(cells: Array, seed: int, contexts: Array, bundles: Array) -> int:
    """Draw pairs into `contexts`, and list their bundles in random order. Returns the number of bundles."""
    at = size = count = 0
    while at < len(cells):
        noise, word, first = np.float64(cells[np.uint64(at)].pairs), cells[np.uint64(at)].word, size
        # One random start for all of a word's cells gives each its expected number of pairs, and their sum too.
        owed, at = _uniform(random_bits(seed, at)), at + 1
        while at < len(cells) and cells[np.uint64(at)].context != HEAD:
            cell, at = cells[np.uint64(at)], at + 1
            owed += cell.pairs
            reached = first + np.int64(owed)
            contexts[np.uint64(size)] = contexts[np.uint64(size + 1)] = cell.context
            if reached > size + 2:
                for place in range(size + 2, reached):
                    contexts[np.uint64(place)] = cell.context
            size = reached
        drawn = size - first
        if drawn == 0 and noise < 1:  # a whole share now and then is cheaper than a small one at every visit
            noise = np.float64(_uniform(random_bits(seed + 1, at)) < noise)
        parts = math.ceil(max(drawn, noise) / LONGEST_BUNDLE)
        if parts > 1:
            for place in range(first + 1, size):
                other = np.uint64(first + below(random_bits(seed + 2, place), place - first + 1))
                contexts[np.uint64(place)], contexts[other] = contexts[other], contexts[np.uint64(place)]
        for part in range(parts):
            start, stop = drawn * part // parts, drawn * (part + 1) // parts
            other = np.uint64(below(random_bits(seed + 3, count), count + 1))
            bundles[np.uint64(count)] = bundles[other]
            bundle = bundles[other]
            bundle.word, bundle.length, bundle.start = word, stop - start, first + start
            bundle.noise = noise / parts
            count += 1
    return count


@inline
def _size(bundles: Array, at: int) -> int:
    bundle = bundles[np.uint64(at)]
    return min(max(np.int64(bundle.length), np.int64(bundle.noise + np.float32(0.5))), LONGEST_BUNDLE)


@kernel
def gather_tiles(bundles: Array, waiting: Array, fill: Longs) -> None:
    """Reorder the bundles so that each ROWS of them have one size, since a tile costs as much as its largest."""
    done = 0
    for at in range(len(bundles)):
        size = _size(bundles, at)
        waiting[size, fill[size]] = bundles[at]
        fill[size] += 1
        if fill[size] == ROWS:
            for j in range(ROWS):
                bundles[np.uint64(done + j)] = waiting[size, j]
            done, fill[size] = done + ROWS, 0
    for size in range(len(fill)):
        for j in range(fill[size]):
            bundles[done] = waiting[size, j]
            done += 1


@kernel
def train_bundles(
    weights: Floats,
    bundles: Array,
    contexts: Array,
    rows: Rows,
    plan: Plan,
    noise: Array,
    frozen: Mask,
    seed: int,
    rate: float,
    tile: Tile,
    drawn: Longs,
) -> tuple[float, float]:
    """Take a step for every ROWS bundles. Returns the loss of some of them, and their pairs.

    `drawn` is a ring for the noise words, whose length is a power of 2.
    """
    summed = cases = 0.0
    spent = ready = 0  # of the noise words drawn
    for turn, first in enumerate(range(0, len(bundles), ROWS)):
        live, depth, size, pairs = min(ROWS, len(bundles) - first), 0, 0, 0
        for j in range(live):
            depth = max(depth, np.int64(bundles[np.uint64(first + j)].length))
            size = max(size, _size(bundles, first + j))
        count, shared = depth * ROWS, plan.shared[size]
        for r in range(count):
            store_weights(tile.positive, r * ROWS, splat(0.0))
            store_weights(tile.seen, r * ROWS, splat(0.0))
        for j in range(ROWS):
            bundle = bundles[np.uint64(first + min(j, live - 1))]
            length = np.int64(bundle.length) * (j < live)
            tile.inputs[j] = rows.words + bundle.word * rows.gap
            tile.receivers[j] = select(frozen[bundle.word], rows.sink, tile.inputs[j])
            tile.step_sum[j] = bundle.noise * (j < live) * plan.negative / shared
            pairs += length
            # Output i * ROWS + j is pair i of bundle j. A bundle that has run out is given a row with no weight.
            for i in range(depth):
                r = np.uint64(i * ROWS + j)
                context = rows.contexts + contexts[np.uint64(bundle.start + i)] * rows.gap
                tile.outputs[r] = select(i < length, context, rows.contexts)
                tile.positive[r * np.uint64(ROWS) + np.uint64(j)] = np.float32(i < length)
                tile.seen[r * np.uint64(ROWS) + np.uint64(j)] = np.float32(i < length)
        while ready < spent + plan.shared[LONGEST_BUNDLE]:
            drawn[ready & (len(drawn) - 1)] = rows.contexts + draw(noise, random_bits(seed, ready)) * rows.gap
            ready += 1
        for k in range(shared):
            tile.outputs[np.uint64(count + k)] = drawn[np.uint64((spent + k) & (len(drawn) - 1))]
            store_weights(tile.positive, (count + k) * ROWS, splat(0.0))
            store_weights(tile.seen, (count + k) * ROWS, load_weights(tile.step_sum, 0))
        count, spent = count + shared, spent + plan.fresh[size]
        for j in range(ROWS):
            tile.upcoming[j] = rows.words + bundles[np.uint64(min(first + ROWS + j, len(bundles) - 1))].word * rows.gap
        score(weights, plan.width, tile, depth, count)
        if happens(random_bits(seed + 1, turn), plan.loss_chance):
            summed, cases = summed + loss(tile, count), cases + pairs
        plan_steps(tile, count, rate)
        update(weights, plan.width, tile, depth, count, ROWS)
    return summed, cases
