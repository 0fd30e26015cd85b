"""CBOW for a tile: each position's mean over its window, its step, and the way back to the window's words.

A plain mean is the difference of two running sums, so a wider window costs hardly more. With position weights, each
word's vector is first multiplied, element by element, by a learnt vector for its offset (Mikolov et al. 2018).

Loads are scarcer than multiply-adds here, and a row's offset is one more load. So the tile's own vectors are packed,
a column of all ROWS at a time, and each column is finished while it is in registers.
"""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats, Ids, Longs
from wordvane.kernels.jit import inline
from wordvane.kernels.registers import (
    ROWS,
    add_block,
    block_totals,
    exchange_block,
    factors,
    load_block,
    load_packed,
    load_quads,
    load_weights,
    magnitude,
    mix_block,
    multiply_block,
    multiply_blocks,
    row_offsets,
    running_sums,
    store_packed,
    store_quads,
    store_weights,
    subtract_blocks,
    zero_block,
)
from wordvane.kernels.simd import (
    LINE,
    Value,
    add,
    aligned_zeros,
    div,
    fma,
    lane_numbers,
    load,
    load_integers,
    maximum,
    minimum,
    mul,
    prefetch,
    select,
    splat,
    store,
    store_integers,
    sub,
)
from wordvane.kernels.target import LANES
from wordvane.kernels.tile import CAP, Tile, over_cap, score_outputs, take_errors, tally_slot, update_output
from wordvane.kernels.windows import TokenBuffer

# A column of the changes is a vector of zeros, the running sums of the positions' changes, and those changes.
CHANGES = 2 * ROWS + 1
OWN_CHANGE = ROWS + 1
CHUNK = 112  # columns whose changes are found and spread at a time, so that they stay in the L1 cache


class Windows(NamedTuple):
    """One thread's buffers. A tile's span is its positions and their context."""

    hidden: Floats  # packed; only the hierarchical softmax needs them outside the tile's quads
    changes: Floats  # of the hidden vectors
    sums: Floats  # one column of the running sums over the span
    firsts: Ids  # by position: where in `sums` its window begins
    stops: Ids  # and ends
    scales: Floats  # by position: 1 / the size of its context, or 0 if it has none
    step_sums: Floats  # the running sum of the positions' step sums
    since: Ids  # by word of the span: the first position that sees it
    until: Ids  # and the one after the last


def new_windows(window: int, width: int) -> Windows:
    span = 2 * window + ROWS + LANES
    vectors = (aligned_zeros(size) for size in (width * ROWS, width * CHANGES, (span + ROWS) * LANES))
    return Windows(
        *vectors, *np.zeros((2, LANES), np.int32), *np.zeros((2, LANES), np.float32), *np.zeros((2, span), np.int32)
    )


class Positions(NamedTuple):
    """The weights of the offsets from -window to window, without 0."""

    shared: int  # the offset in the weights of the first row
    own: int  # and of this thread's copies, each followed by its first value. A row of zeros follows them
    stride: int
    window: int
    pairs: Longs  # a table of pairs: the row that weighs each word of the span for each position


def new_positions(window: int, shared: int, own: int, stride: int) -> Positions:
    return Positions(shared, own, stride, window, np.zeros((2 * window + ROWS) * ROWS, np.int64))


@inline
def _first_lanes(count: int) -> Value:
    """Ones in this many lanes, and zeros in the others."""
    return maximum(minimum(sub(splat(count), lane_numbers()), splat(1.0)), splat(0.0))


@inline
def find_windows(
    buffer: TokenBuffer, start: int, live: int, left: int, right: int, own: Windows
) -> tuple[int, int, Value]:
    """Find the windows of `live` positions from `start`.

    Returns where their span begins in the buffer, its size, and weights of 1 for the positions that have a context.
    """
    last, zero, one = start + live - 1, splat(0.0), splat(1.0)
    low, high = max(start - left, buffer.begins[np.uint64(start)]), min(last + right + 1, buffer.ends[np.uint64(last)])
    at, alive = add(lane_numbers(), splat(start)), _first_lanes(live)
    first = mul(sub(maximum(sub(at, splat(left)), load_integers(buffer.begins, start)), splat(low)), alive)
    stop = mul(sub(minimum(add(at, splat(right + 1)), load_integers(buffer.ends, start)), splat(low)), alive)
    store_integers(own.firsts, 0, mul(first, splat(LANES)))
    store_integers(own.stops, 0, mul(stop, splat(LANES)))
    sizes = maximum(sub(sub(stop, first), one), zero)
    store(own.scales, 0, minimum(sizes, one))
    cases = load_weights(own.scales, 0)
    store(own.scales, 0, div(minimum(sizes, one), maximum(sizes, one)))
    for r in range(0, high - low, LANES):
        at = add(lane_numbers(), splat(low + r))
        since = maximum(sub(at, splat(right)), load_integers(buffer.begins, low + r))
        until = minimum(add(at, splat(left + 1)), load_integers(buffer.ends, low + r))
        store_integers(own.since, r, maximum(sub(since, splat(start)), zero))
        store_integers(own.until, r, minimum(sub(until, splat(start)), splat(live)))
    return low, high - low, cases


@inline
def list_positions(span: int, before: int, own: Windows, positions: Positions) -> None:
    """Fill the table of pairs. `before` words of the span precede the tile."""
    zeros = positions.own + 4 * positions.window * positions.stride
    for r in range(span):
        since, until = own.since[np.uint64(r)], own.until[np.uint64(r)]
        for j in range(ROWS):
            offset = r - before - j
            row = positions.own + 2 * (positions.window + offset - (offset > 0)) * positions.stride
            positions.pairs[np.uint64(r * ROWS + j)] = select((since <= j) & (j < until) & (offset != 0), row, zeros)


@inline
def _window_sums(weights: Floats, rows: Longs, span: int, before: int, whole: bool, column: int, own: Windows) -> Value:
    running, sums = splat(0.0), own.sums
    for r in range(span):
        running = add(running, load(weights, rows[np.uint64(r)] + column))
        store(sums, (r + 1) * LANES, running)
    if whole:  # no line ends in the span, so the windows are evenly spaced, and their places need no loads
        stops, firsts = load_packed(sums, (span + 1 - ROWS) * LANES), load_packed(sums, 0)
    else:
        stops, firsts = load_block(sums, row_offsets(own.stops), 0), load_block(sums, row_offsets(own.firsts), 0)
    centres = subtract_blocks(load_packed(sums, (before + 1) * LANES), load_packed(sums, before * LANES))
    return subtract_blocks(subtract_blocks(stops, firsts), centres)


@inline
def average(
    weights: Floats,
    width: int,
    rows: Longs,
    span: int,
    before: int,
    targets: Longs,
    upcoming: Longs,
    own: Windows,
    positions: Positions | None,
    tile: Tile,
) -> Value:
    """Put the hidden vectors in tile.quads. Returns each one's dot product with its row in `targets`."""
    outputs, products, whole = row_offsets(targets), zero_block(), True
    for j in range(ROWS):
        whole &= (own.firsts[j] == j * LANES) & (own.stops[j] == (span + 1 - ROWS + j) * LANES)
    for column in range(0, width, LANES):
        if column % LINE == 0:
            for row in upcoming:
                prefetch(weights, row + column)
        if positions is None:
            sums = _window_sums(weights, rows, span, before, whole, column, own)
        else:
            sums = zero_block()
            for r in range(span):
                block = load_block(weights, row_offsets(positions.pairs[r * ROWS :]), column)
                sums = multiply_block(block, load(weights, rows[np.uint64(r)] + column), sums)
        hidden = multiply_blocks(sums, factors(own.scales, 0), zero_block())
        store_quads(tile.quads, column * ROWS, hidden)
        products = multiply_blocks(hidden, load_block(weights, outputs, column), products)
    return block_totals(products, products)


@inline
def score_against_noise(
    weights: Floats, noise: Longs, count: int, negative: int, own: Value, cases: Value, tile: Tile
) -> None:
    """Fill the tile's tables: `count` noise words, which is even, then the `own` scores, then a row of no weight."""
    score_outputs(weights, noise, 0, count, tile)
    seen = mul(cases, splat(np.float32(negative) / np.float32(count)))
    for at in range(0, count * ROWS, LANES):
        store(tile.seen, at, seen)
    first_half = mul(cases, _first_lanes(ROWS))
    store(tile.steps, count * ROWS, own)
    store(tile.positive, count * ROWS, first_half)
    store(tile.seen, count * ROWS, first_half)


@inline
def plan_capped_steps(noise: Longs, count: int, targets: Longs, rate: float, tile: Tile) -> None:
    """As `plan_steps`, for the tables of `score_against_noise`."""
    steps, step_sum = tile.steps, take_errors(tile, count + 2, rate)
    if magnitude(step_sum) <= CAP:
        return
    shrink = div(splat(CAP), maximum(step_sum, splat(CAP)))
    store(tile.input_step_sum, 0, mul(step_sum, shrink))
    for r in range(count + 1):
        capped = mul(load_weights(steps, r * ROWS), shrink)
        store_weights(steps, r * ROWS, capped)
        tile.outputs[np.uint64(r)], tile.step_sum[np.uint64(r)] = noise[np.uint64(r)], magnitude(capped)
    for j in range(ROWS):
        tile.outputs[np.uint64(count + j)] = targets[j]
    store_weights(tile.step_sum, count, load_weights(steps, count * ROWS))
    if over_cap(tile.outputs, tile.step_sum, count + ROWS, tile):
        for r in range(count):
            store_weights(steps, r * ROWS, mul(load_weights(steps, r * ROWS), splat(tile.shrink[np.uint64(r)])))
        store_weights(steps, count * ROWS, mul(load_weights(steps, count * ROWS), load_weights(tile.shrink, count)))


@inline
def store_changes(own: Windows, column: int, changes: Value) -> None:
    store_packed(own.changes, column * CHANGES + LANES, running_sums(changes))
    store_packed(own.changes, column * CHANGES + OWN_CHANGE * LANES, changes)


@inline
def update_outputs(
    weights: Floats, first: int, stop: int, noise: Longs, count: int, targets: Longs, own: Windows, tile: Tile
) -> None:
    """Move some columns of the targets and the noise words along the hidden vectors, and find the changes of those."""
    outputs = row_offsets(targets)
    for column in range(first, stop, LANES):
        if column % LINE == 0:
            for j in range(ROWS):
                prefetch(weights, targets[ROWS + j] + column)
        hidden = load_quads(tile.quads, column * ROWS)
        changes = exchange_block(weights, outputs, column, tile.steps[count * ROWS :], hidden)
        for r in range(count):
            steps = factors(tile.steps, r * ROWS)
            changes = update_output(weights, noise[np.uint64(r)] + column, steps, hidden, changes)
        store_changes(own, column - first, changes)


@inline
def cap_words(rows: Longs, span: int, own: Windows, tile: Tile) -> None:
    """Set tile.shrink to factors that keep each word's step sum within CAP.

    Words that share a slot of the tally share the cap. That is rare, and cheaper than telling them apart.
    """
    running, tally = np.float32(0), tile.tally
    for j in range(ROWS):
        running += tile.input_step_sum[j]
        own.step_sums[j + 1] = running
    for r in range(np.uint64(span)):
        tile.slots[r] = slot = tally_slot(rows[r])
        tally[slot] += own.step_sums[np.uint32(own.until[r])] - own.step_sums[np.uint32(own.since[r])]
    for r in range(np.uint64(span)):
        tile.shrink[r] = np.float32(CAP) / max(tally[np.uint64(tile.slots[r])], np.float32(CAP))
    for r in range(np.uint64(span)):
        tally[np.uint64(tile.slots[r])] = 0


@inline
def spread(
    weights: Floats, width: int, rows: Longs, span: int, before: int, upcoming: Longs, own: Windows, tile: Tile
) -> None:
    """Add to each row the changes of the positions that saw it. Prefetches ROWS `upcoming` rows."""
    changes = own.changes
    for r in range(span):
        at, j = np.uint64(r), r - before
        row, shrink, since, until = rows[at], splat(tile.shrink[at]), own.since[at] * LANES, own.until[at] * LANES
        if 0 <= j < own.until[at]:
            itself, coming = (OWN_CHANGE + j) * LANES, upcoming[np.uint64(j)]
            for column in range(0, width, LANES):
                if column % LINE == 0:
                    prefetch(weights, coming + column)
                without = add(load(changes, column * CHANGES + since), load(changes, column * CHANGES + itself))
                change = sub(load(changes, column * CHANGES + until), without)
                store(weights, row + column, fma(change, shrink, load(weights, row + column)))
        else:
            for column in range(0, width, LANES):
                change = sub(load(changes, column * CHANGES + until), load(changes, column * CHANGES + since))
                store(weights, row + column, fma(change, shrink, load(weights, row + column)))


@inline
def spread_weighted(
    weights: Floats, width: int, rows: Longs, span: int, upcoming: Longs, own: Windows, positions: Positions, tile: Tile
) -> None:
    """As `spread`, with position weights."""
    for r in range(span):
        row, shrink = rows[np.uint64(r)], splat(tile.shrink[np.uint64(r)])
        offsets, coming = row_offsets(positions.pairs[r * ROWS :]), upcoming[np.uint64(r % ROWS)]
        for column in range(0, width, LANES):
            prefetch(weights, coming + column)
            changes = load_packed(own.changes, column * CHANGES + OWN_CHANGE * LANES)
            change = mix_block(load_block(weights, offsets, column), changes, splat(0.0))
            store(weights, row + column, fma(change, shrink, load(weights, row + column)))


@inline
def learn_positions(
    weights: Floats, width: int, rows: Longs, span: int, share: float, own: Windows, positions: Positions, tile: Tile
) -> None:
    """Move the position weights along their gradient, at this share of the words' learning rate."""
    zeros = positions.own + 4 * positions.window * positions.stride
    for column in range(0, width, LANES):
        changes = load_packed(own.changes, column * CHANGES + OWN_CHANGE * LANES)
        for r in range(span):
            word = mul(load(weights, rows[np.uint64(r)] + column), splat(share * tile.shrink[np.uint64(r)]))
            offsets = row_offsets(positions.pairs[r * ROWS :])
            add_block(weights, offsets, column, multiply_block(changes, word, zero_block()))
        store(weights, zeros + column, splat(0.0))  # it stood in for the pairs outside a window


@inline
def copy_positions(weights: Floats, positions: Positions) -> None:
    stride = positions.stride
    for k in range(2 * positions.window):
        for column in range(0, stride, LANES):
            value = load(weights, positions.shared + k * stride + column)
            store(weights, positions.own + 2 * k * stride + column, value)
            store(weights, positions.own + (2 * k + 1) * stride + column, value)


@inline
def return_positions(weights: Floats, positions: Positions) -> None:
    """Add what the copies have learnt to the shared rows."""
    stride = positions.stride
    for k in range(2 * positions.window):
        shared, copy = positions.shared + k * stride, positions.own + 2 * k * stride
        for column in range(0, stride, LANES):
            change = sub(load(weights, copy + column), load(weights, copy + stride + column))
            store(weights, shared + column, add(load(weights, shared + column), change))
