"""Skip-gram and CBOW over slices of the id stream, a tile of ROWS positions at a time."""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.blocks import ROWS, load_weights, magnitude, store_weights
from wordvane.kernels.chance import below, draw, happens, random_bits
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.replicas import Timetable, exchange_due
from wordvane.kernels.simd import (
    LINE,
    Value,
    add,
    aligned_zeros,
    div,
    maximum,
    minimum,
    mul,
    select,
    splat,
    take_ticket,
)
from wordvane.kernels.tile import Tile, cap_rows, gather, loss, new_tile, plan_steps, scatter, score, update
from wordvane.kernels.windows import Passage, Window, new_passage, new_window, read_passage, read_window

SCRATCH_ROWS = 2 * ROWS  # each thread's hidden vectors and their changes
_TINY = 1e-20


class Plan(NamedTuple):
    """What stays the same through a run."""

    cbow: bool
    width: int  # floats that the arithmetic covers in a row
    stride: int  # floats from one row to the next
    output_base: int  # the offset of the first output row; input rows start at 0
    hot: int  # each thread copies the input rows below this, and then as many output rows
    window: int
    fixed_window: bool
    negative: int
    shared: int  # noise words that stand in for all the negatives of a tile
    fresh: int  # how many of them the next tile replaces
    slice_length: int
    loss_chance: int  # of a tile to be counted in the loss


class Tables(NamedTuple):
    keep: Array  # each word's chance to survive sub-sampling, then 0
    band: Floats
    noise: Array
    timetable: Timetable


class Workspace(NamedTuple):
    """One thread's buffers."""

    scratch_base: int  # the offset of its SCRATCH_ROWS in the weights, which its copies of hot rows follow
    passage: Passage
    window: Window
    tile: Tile
    noise_rows: Longs
    shares: Floats
    due: Longs  # its place in the timetable


def new_workspace(plan: Plan, scratch_base: int, due: int) -> Workspace:
    span = 2 * plan.window + ROWS
    return Workspace(
        scratch_base,
        new_passage(plan.slice_length, plan.window),
        new_window(plan.window),
        new_tile(2 * span + plan.shared),
        np.zeros((plan.slice_length // ROWS + 3) * plan.fresh + plan.shared, np.int64),
        aligned_zeros(span * ROWS),
        np.full(LINE, due, np.int64),
    )


@inline
def _input_row(plan: Plan, work: Workspace, word: int) -> int:
    copy = work.scratch_base + (SCRATCH_ROWS + 2 * word) * plan.stride
    return select(word < plan.hot, copy, word * plan.stride)


@inline
def _output_row(plan: Plan, work: Workspace, word: int) -> int:
    copy = work.scratch_base + (SCRATCH_ROWS + 2 * (plan.hot + word)) * plan.stride
    return select(word < plan.hot, copy, plan.output_base + word * plan.stride)


@inline
def _column_sums(pairs: Floats, count: int) -> Value:
    sums = splat(0.0)
    for r in range(count):
        sums = add(sums, load_weights(pairs, r * ROWS))
    return sums


@inline
def _pose_skipgram(plan: Plan, work: Workspace, start: int, live: int, count: int) -> None:
    """Each position's own row predicts the words of the window."""
    tile = work.tile
    for j in range(ROWS):
        tile.inputs[j] = tile.receivers[j] = _input_row(
            plan, work, work.passage.words[np.uint64(start + min(j, live - 1))]
        )
    for r in range(count):
        tile.outputs[np.uint64(r)] = _output_row(plan, work, work.window.words[np.uint64(r)])
        weights = load_weights(work.window.weights, r * ROWS)
        store_weights(tile.positive, r * ROWS, weights)
        store_weights(tile.seen, r * ROWS, weights)


@inline
def _pose_cbow(weights: Floats, plan: Plan, work: Workspace, start: int, live: int, count: int, pairs: Value) -> Value:
    """The mean of each position's context predicts its word. Returns 1 for positions with a context."""
    tile, window = work.tile, work.window
    inverse = div(splat(1.0), maximum(pairs, splat(_TINY)))
    for r in range(count):
        window.words[np.uint64(r)] = _input_row(plan, work, window.words[np.uint64(r)])
        store_weights(work.shares, r * ROWS, mul(load_weights(window.weights, r * ROWS), inverse))
    cases = minimum(mul(pairs, splat(1 / _TINY)), splat(1.0))
    store_weights(tile.strain, 0, cases)
    for j in range(ROWS):
        tile.inputs[j] = work.scratch_base + j * plan.stride
        tile.receivers[j] = work.scratch_base + (ROWS + j) * plan.stride
        tile.outputs[j] = _output_row(plan, work, work.passage.words[np.uint64(start + min(j, live - 1))])
        store_weights(tile.positive, j * ROWS, splat(0.0))
        store_weights(tile.seen, j * ROWS, splat(0.0))
        tile.positive[j * ROWS + j] = tile.seen[j * ROWS + j] = tile.strain[j]
    gather(weights, plan.width, window.words, work.shares, count, tile)
    return cases


@inline
def _add_noise(plan: Plan, work: Workspace, first: int, count: int, cases: Value) -> int:
    """Append the shared noise words, weighted to make `negative` for each case. Returns the even count."""
    tile = work.tile
    shared = plan.shared + (count + plan.shared) % 2
    weights = mul(cases, splat(np.float32(plan.negative) / np.float32(shared)))
    for k in range(shared):
        tile.outputs[np.uint64(count + k)] = work.noise_rows[np.uint64(first + k)]
        store_weights(tile.positive, (count + k) * ROWS, splat(0.0))
        store_weights(tile.seen, (count + k) * ROWS, weights)
    return count + shared


@inline
def _look_ahead(plan: Plan, work: Workspace, start: int, noise: int) -> int:
    """List the rows that the next tile is the first to touch."""
    upcoming, words = work.tile.upcoming, work.passage.words
    input_lead, output_lead = (plan.window, 0) if plan.cbow else (0, plan.window)
    for j in range(ROWS):
        upcoming[j] = _input_row(plan, work, words[np.uint64(start + ROWS + input_lead + j)])
        upcoming[ROWS + j] = _output_row(plan, work, words[np.uint64(start + ROWS + output_lead + j)])
    for k in range(plan.fresh):
        upcoming[np.uint64(2 * ROWS + k)] = work.noise_rows[np.uint64(noise + plan.shared + 1 + k)]
    return 2 * ROWS + plan.fresh


@kernel
def train_slices(
    weights: Floats,
    ids: Ids,
    plan: Plan,
    tables: Tables,
    work: Workspace,
    seed: int,
    starts: Longs,
    rates: Floats,
    tickets: Longs,
    losses: Array,
) -> None:
    """Train on slices until the threads have taken them all. losses[i] gets (sum, cases) of slice i."""
    tile, window = work.tile, work.window
    copies = work.scratch_base + SCRATCH_ROWS * plan.stride
    while True:
        task = take_ticket(tickets)
        if task >= len(starts):
            break
        work.due[0] = exchange_due(weights, tables.timetable, copies, plan.stride, work.due[0])
        stop = min(starts[task] + plan.slice_length, len(ids))
        first, last, size = read_passage(ids, starts[task], stop, plan.window, tables.keep, seed, work.passage)
        slice_seed = np.int64(random_bits(seed + 1, starts[task]))
        for k in range(((last - first) // ROWS + 3) * plan.fresh + plan.shared):
            work.noise_rows[k] = _output_row(plan, work, draw(tables.noise, random_bits(slice_seed, k)))
        for turn, start in enumerate(range(first, last, ROWS)):
            bits, live = random_bits(slice_seed + 1, turn), min(ROWS, last - start)
            # Opposite draws for the two sides keep every tile the same size.
            left = plan.window if plan.fixed_window else 1 + below(bits, plan.window)
            right = plan.window if plan.fixed_window else plan.window + 1 - left
            span = read_window(work.passage, size, start, live, left, right, tables.band, window)
            cases = _column_sums(window.weights, span)
            if magnitude(cases) == 0:
                continue
            if plan.cbow:
                cases = _pose_cbow(weights, plan, work, start, live, span, cases)
            else:
                _pose_skipgram(plan, work, start, live, span)
            count = _add_noise(plan, work, turn * plan.fresh, ROWS if plan.cbow else span, cases)
            upcoming = _look_ahead(plan, work, start, turn * plan.fresh)
            score(weights, plan.width, tile, count)
            if happens(bits, plan.loss_chance):
                losses[task, 0] += loss(tile, count)
                losses[task, 1] += magnitude(cases)
            plan_steps(tile, count, rates[task])
            update(weights, plan.width, tile, count, upcoming)
            if plan.cbow:
                cap_rows(window.words, window.weights, load_weights(tile.input_strain, 0), span, tile)
                scatter(weights, plan.width, window.words, window.weights, span, tile)
