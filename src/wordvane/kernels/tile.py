"""One gradient step of logistic regression between ROWS input rows and a list of output rows.

All rows live in one flat array and are named by their offsets in it. A table of pairs holds
the pair of output r and input j at r * ROWS + j.
"""

import math
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats, Longs
from wordvane.kernels.hashing import MIXER, following, home
from wordvane.kernels.jit import inline
from wordvane.kernels.registers import (
    QUAD,
    ROWS,
    add_block,
    block_totals,
    diagonal_factors,
    factors,
    load_block,
    load_quad,
    load_weights,
    magnitude,
    mix_block,
    multiply_block,
    multiply_blocks,
    quad_totals,
    row_offsets,
    store_quads,
    store_weights,
    swap_halves,
    zero_block,
)
from wordvane.kernels.simd import (
    LINE,
    Value,
    absolute,
    add,
    aligned_zeros,
    div,
    fma,
    load,
    maximum,
    minimum,
    mul,
    prefetch,
    round_up,
    splat,
    store,
    sub,
)
from wordvane.kernels.target import LANES

# A tile is a minibatch, so a row that occurs in it often takes many steps at once. Their sum,
# as rate x |error|, is held to this; without the cap, repetitive sequences diverge.
CAP = 0.5
_TALLY_BITS = 10


class Tile(NamedTuple):
    """One thread's working space."""

    inputs: Longs
    receivers: Longs  # the rows to which the inputs' changes are added
    outputs: Longs
    upcoming: Longs  # rows to prefetch for the next tile
    positive: Floats  # by pair: how often it is seen with label 1
    seen: Floats  # by pair: how often it is seen with either label
    steps: Floats  # by pair: its score, and later rate x error
    input_step_sum: Floats  # by input: the sum of the absolute values of its steps
    step_sum: Floats  # by listed row: the same
    shrink: Floats  # by listed row: the factor that brings it within CAP
    tally: Floats  # step sums by a hash of the row, which bounds each row's sum from above
    firsts: Longs  # an open-addressed table of rows: 1 + where each is first listed, or 0
    candidates: Longs  # the places in the list of rows that may be over the cap
    slots: Longs  # and their slots in that table
    quads: Floats  # the inputs, interleaved QUAD floats at a time
    dim: int


def new_tile(most_outputs: int, dim: int) -> Tile:
    rows = most_outputs + 2 * LANES
    pairs = (rows * ROWS,) * 3
    buffers = [
        *(np.zeros(size, np.int64) for size in (ROWS, ROWS, rows, rows)),
        *(aligned_zeros(size) for size in (*pairs, LANES, rows, rows, 1 << _TALLY_BITS)),
        *(np.zeros(size, np.int64) for size in (4 << rows.bit_length(), rows, rows)),
    ]
    return Tile._make([*buffers, aligned_zeros(round_up(dim, LANES) * ROWS), dim])


@inline
def sigmoid(x: Value) -> Value:
    """0.5 + tanh(x / 2) / 2, with tanh as a rational function. Within 5e-5 everywhere."""
    z = maximum(minimum(mul(x, splat(0.5)), splat(4.97)), splat(-4.97))
    square = mul(z, z)
    top = fma(fma(add(square, splat(378.0)), square, splat(17325.0)), square, splat(135135.0))
    bottom = fma(fma(fma(square, splat(28.0), splat(3150.0)), square, splat(62370.0)), square, splat(135135.0))
    return fma(div(mul(z, top), bottom), splat(0.5), splat(0.5))


@inline
def _multiply_quads(weights: Floats, first: int, second: int, column: int, quads: Floats, a: Value, b: Value) -> Value:
    """Add the products of QUAD columns of two outputs with all the inputs to the sums a and b."""
    low, high = load(quads, column * ROWS), load(quads, column * ROWS + LANES)
    x, y = load_quad(weights, first + column), load_quad(weights, second + column)
    return (fma(low, x, a[0]), fma(high, x, a[1])), (fma(low, y, b[0]), fma(high, y, b[1]))


@inline
def score_outputs(weights: Floats, outputs: Longs, start: int, count: int, tile: Tile) -> None:
    """The dot products of outputs[start:count], an even number, with the inputs in tile.quads.

    With a few floats of every input in one vector, hardly any lanes are left to add up at the end.
    """
    for r in range(start, count, 4):
        first, second = outputs[np.uint64(r)], outputs[np.uint64(r + 1)]
        a = b = c = d = (splat(0.0), splat(0.0))
        if r + 2 < count:
            third, fourth = outputs[np.uint64(r + 2)], outputs[np.uint64(r + 3)]
            for column in range(0, tile.dim, QUAD):
                a, b = _multiply_quads(weights, first, second, column, tile.quads, a, b)
                c, d = _multiply_quads(weights, third, fourth, column, tile.quads, c, d)
            store(tile.steps, r * ROWS + LANES, quad_totals(c[0], c[1], d[0], d[1]))
        else:  # two sums for each of the last two outputs, so that as many multiply-adds are in flight
            for column in range(0, tile.dim, 2 * QUAD):
                a, b = _multiply_quads(weights, first, second, column, tile.quads, a, b)
                c, d = _multiply_quads(weights, first, second, column + QUAD, tile.quads, c, d)
            a, b = (add(a[0], c[0]), add(a[1], c[1])), (add(b[0], d[0]), add(b[1], d[1]))
        store(tile.steps, r * ROWS, quad_totals(a[0], a[1], b[0], b[1]))


@inline
def score(weights: Floats, width: int, tile: Tile, matched: int, count: int) -> None:
    """The dot product of every pair. `count` is even.

    In each of the first `matched` sets of ROWS outputs, an output is seen only with the input of its own number.
    """
    inputs = row_offsets(tile.inputs)
    for first in range(0, ROWS * matched, ROWS):
        own, sums = row_offsets(tile.outputs[first:]), zero_block()
        for column in range(0, width, LANES):
            sums = multiply_blocks(load_block(weights, inputs, column), load_block(weights, own, column), sums)
        for at in range(0, ROWS * ROWS, LANES):  # right on the diagonal, which alone has weight
            store(tile.steps, first * ROWS + at, block_totals(sums, sums))
    for column in range(0, width, LANES):
        store_quads(tile.quads, column * ROWS, load_block(weights, inputs, column))
    score_outputs(weights, tile.outputs, ROWS * matched, count, tile)


@inline
def loss(tile: Tile, count: int) -> float:
    """The cross-entropy of the scored pairs."""
    total = 0.0
    for at in range(count * ROWS):
        if tile.seen[at] > 0:
            value = tile.steps[at]
            softplus = max(value, 0.0) + math.log1p(math.exp(-abs(value)))
            total += tile.seen[at] * softplus - tile.positive[at] * value
    return total


@inline
def tally_slot(row: int) -> np.uint64:
    return (np.uint64(row) * np.uint64(MIXER)) >> np.uint64(64 - _TALLY_BITS)


@inline
def _fill_shrink(rows: Longs, step_sum: Floats, count: int, tile: Tile) -> None:
    """Add up each row's step sums exactly, at its first occurrence, and turn that into each occurrence's factor."""
    firsts, shrink, found = tile.firsts, tile.shrink, 0
    for r in range(np.uint64(count)):
        shrink[r], tile.candidates[np.uint64(found)] = 1, r
        found += tile.tally[tally_slot(rows[r])] > CAP
    for k in range(found):
        r = tile.candidates[k]
        slot = home(rows[r], len(firsts))
        while firsts[slot] != 0 and rows[firsts[slot] - 1] != rows[r]:
            slot = following(slot, len(firsts))
        if firsts[slot] == 0:
            firsts[slot] = r + 1
        tile.slots[k], shrink[r] = slot, 0
        shrink[firsts[slot] - 1] += step_sum[r]
    for k in range(found):
        r, first = tile.candidates[k], firsts[tile.slots[k]] - 1
        shrink[r] = CAP / max(shrink[r], CAP) if first == r else shrink[first]
    for k in range(found):
        firsts[tile.slots[k]] = 0


@inline
def over_cap(rows: Longs, step_sum: Floats, count: int, tile: Tile) -> bool:
    """Whether any row's step sum, over all of its occurrences, passes CAP. If so, fill tile.shrink."""
    tally, worst = tile.tally, np.float32(0)
    for r in range(np.uint64(count)):
        slot = tally_slot(rows[r])
        tally[slot] += step_sum[r]
        worst = max(worst, tally[slot])
    if worst > CAP:  # different rows can share a slot, so look closer
        _fill_shrink(rows, step_sum, count, tile)
    for r in range(np.uint64(count)):
        tally[tally_slot(rows[r])] = 0
    return worst > CAP


@inline
def cap_rows(rows: Longs, pairs: Floats, scale: Value, count: int, tile: Tile) -> None:
    """Shrink each row's entries in a table of pairs, whose steps are entry x scale, to fit CAP."""
    for r in range(count):
        tile.step_sum[np.uint64(r)] = magnitude(mul(load_weights(pairs, r * ROWS), scale))
    if over_cap(rows, tile.step_sum, count, tile):
        for r in range(count):
            store_weights(pairs, r * ROWS, mul(load_weights(pairs, r * ROWS), splat(tile.shrink[r])))


@inline
def take_errors(tile: Tile, count: int, rate: float) -> Value:
    """Turn the scores into steps. Returns each input's step sum."""
    steps, step_sum = tile.steps, splat(0.0)
    for at in range(0, count * ROWS, LANES):
        error = sub(load(tile.positive, at), mul(load(tile.seen, at), sigmoid(load(steps, at))))
        step = mul(error, splat(rate))
        store(steps, at, step)
        step_sum = add(step_sum, absolute(step))
    step_sum = add(step_sum, swap_halves(step_sum))
    store(tile.input_step_sum, 0, step_sum)
    return step_sum


@inline
def plan_steps(tile: Tile, count: int, rate: float) -> None:
    """Turn the scores into capped steps."""
    steps, step_sum = tile.steps, take_errors(tile, count, rate)
    if magnitude(step_sum) <= CAP:  # as in most tiles, once the rate has fallen: no row can have more than all do
        return
    if over_cap(tile.inputs, tile.input_step_sum, ROWS, tile):
        shrink = load_weights(tile.shrink, 0)
        store(tile.input_step_sum, 0, mul(step_sum, shrink))
        for at in range(0, count * ROWS, LANES):
            store(steps, at, mul(load(steps, at), shrink))
    cap_rows(tile.outputs, steps, splat(1.0), count, tile)


@inline
def update_output(weights: Floats, at: int, steps: Value, inputs: Value, changes: Value) -> Value:
    """Move one vector of an output along the inputs. Returns their changes, with this output's part added."""
    output = load(weights, at)
    store(weights, at, mix_block(steps, inputs, output))
    return multiply_block(steps, output, changes)


@inline
def update(weights: Floats, width: int, tile: Tile, matched: int, count: int, upcoming: int) -> None:
    """Move the outputs along the inputs, and the receivers along the outputs."""
    inputs, receivers = row_offsets(tile.inputs), row_offsets(tile.receivers)
    # Spread through the arithmetic, prefetches do not queue up behind each other. With wide vectors each output has
    # loads to spare for one.
    spread = (count - ROWS * matched) * (LANES == LINE)
    for column in range(0, width, LANES):
        if column % LINE == 0:
            for r in range(np.uint64(spread), np.uint64(upcoming)):
                prefetch(weights, tile.upcoming[r] + column)
        block, change = load_block(weights, inputs, column), zero_block()
        for first in range(0, ROWS * matched, ROWS):
            own, diagonal = row_offsets(tile.outputs[first:]), diagonal_factors(tile.steps[first * ROWS :])
            change = multiply_blocks(diagonal, load_block(weights, own, column), change)
            add_block(weights, own, column, multiply_blocks(diagonal, block, zero_block()))
        for r in range(ROWS * matched, count):
            if LANES == LINE:
                prefetch(weights, tile.upcoming[np.uint64(r - ROWS * matched)] + column)
            at = tile.outputs[np.uint64(r)] + column
            change = update_output(weights, at, factors(tile.steps, r * ROWS), block, change)
        add_block(weights, receivers, column, change)
