"""The hierarchical softmax: the Huffman tree, and CBOW's step along a word's path in it.

A link is 2 x node + label: the inner node above, and 1 on the branch that sigmoid(score) stands for. Inner nodes are
numbered from the root, heaviest first.

CBOW's positions share few nodes, so a dense tile would be mostly empty. Here the tile's tables hold one entry for each
output, and the count is padded to a multiple of LANES with entries of no weight.
"""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats, Ids, Longs
from wordvane.kernels.cbow import CHANGES, OWN_CHANGE, Windows
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.registers import (
    ROWS,
    block_totals,
    factors,
    load_block,
    mix_block,
    multiply_block,
    row_offsets,
    store_block,
    zero_block,
)
from wordvane.kernels.simd import absolute, add, load, mul, prefetch, splat, store, sub, total
from wordvane.kernels.target import LANES
from wordvane.kernels.tile import CAP, Tile, sigmoid


class Tree(NamedTuple):
    """Word w's path is paths[starts[w] : starts[w + 1]], from its leaf up to the root."""

    starts: Longs
    paths: Ids


def huffman_links(counts: Longs) -> Ids:
    """The link above each word, and then above each inner node. The root's is -1."""
    order, links = np.argsort(counts, kind="stable"), np.full(2 * len(counts) - 1, -1, np.int32)
    _merge(np.maximum(counts, 1), order, np.zeros(len(counts), np.int64), links)
    return links


@kernel
def _merge(counts: Longs, order: Longs, sums: Longs, links: Ids) -> None:
    size = len(counts)
    leaf, inner = 0, size - 2
    for node in range(size - 2, -1, -1):
        for label in (1, 0):
            if leaf < size and (inner == node or counts[order[leaf]] <= sums[inner]):
                links[order[leaf]] = 2 * node + label
                sums[node] += counts[order[leaf]]
                leaf += 1
            else:
                links[size + inner] = 2 * node + label
                sums[node] += sums[inner]
                inner -= 1


@inline
def score_path(weights: Floats, width: int, tile: Tile, own: Windows, j: int, count: int) -> None:
    for r in range(0, count, LANES):
        first, second = row_offsets(tile.outputs[r:]), row_offsets(tile.outputs[r + ROWS :])
        a = b = zero_block()
        for column in range(0, width, LANES):
            value = load(own.hidden, column * ROWS + j * LANES)
            a = multiply_block(load_block(weights, first, column), value, a)
            b = multiply_block(load_block(weights, second, column), value, b)
        store(tile.steps, r, block_totals(a, b))


@inline
def update_path(weights: Floats, width: int, tile: Tile, own: Windows, j: int, count: int, rate: float) -> None:
    """Move the nodes along hidden vector j, and its change along the nodes. Prefetches two rows for each ROWS nodes."""
    sizes = splat(0.0)
    for r in range(0, count, LANES):
        error = sub(load(tile.positive, r), mul(load(tile.seen, r), sigmoid(load(tile.steps, r))))
        store(tile.steps, r, error)
        sizes = add(sizes, absolute(error))
    capped = min(rate, np.float32(CAP) / total(sizes))
    tile.input_step_sum[j] = capped * total(sizes)
    for r in range(0, count, LANES):
        store(tile.steps, r, mul(load(tile.steps, r), splat(capped)))
    for r in range(0, count, ROWS):
        nodes, steps = row_offsets(tile.outputs[r:]), factors(tile.steps, r)
        first, second = tile.upcoming[np.uint64(2 * r // ROWS)], tile.upcoming[np.uint64(2 * r // ROWS + 1)]
        for column in range(0, width, LANES):
            prefetch(weights, first + column)
            prefetch(weights, second + column)
            block, value = load_block(weights, nodes, column), load(own.hidden, column * ROWS + j * LANES)
            change = column * CHANGES + (OWN_CHANGE + j) * LANES
            store(own.changes, change, mix_block(steps, block, load(own.changes, change)))
            store_block(weights, nodes, column, multiply_block(steps, value, block))
