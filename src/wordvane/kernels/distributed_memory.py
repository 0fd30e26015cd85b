"""Doc2vec's distributed memory (PV-DM): CBOW in which a document's vector is a part of every context.

With the mean of a context, each of its vectors takes the whole error. With the sum, they share the error.
"""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.kernels.random import happens, random_bits
from wordvane.kernels.registers import (
    ROWS,
    block_totals,
    factors,
    load_block,
    load_weights,
    magnitude,
    mix_block,
    multiply_block,
    multiply_blocks,
    row_offsets,
    store_block,
    store_weights,
    zero_block,
)
from wordvane.kernels.simd import Value, div, fetch_and_increment, load, maximum, mul, splat, store, sub
from wordvane.kernels.target import LANES
from wordvane.kernels.tile import CAP, Tile, cap_rows, loss, plan_steps, score, sigmoid, update
from wordvane.kernels.windows import Subsampling, TokenBuffer, column_sums, reaches, read_tokens, read_window
from wordvane.kernels.word2vec import Plan, Tables, Workspace, look_ahead, read_slice, words_and_noise

INFERENCE_SLICE = 512
INFERENCE_NOISE = 2 * ROWS  # noise words in a step of inference


class Context(NamedTuple):
    """One thread's buffers for a tile's context, which lists words and then documents."""

    rows: Longs
    receivers: Longs
    weights: Floats  # a table of pairs: the weight of each row for each position
    shares: Floats  # the same, adding up to 1 for each position
    documents: Longs  # by line of the slice


def new_context(window: int, slice_length: int) -> Context:
    size = 2 * window + 2 * ROWS
    rows, pairs = np.zeros((2, size), np.int64), np.zeros((2, size * ROWS), np.float32)
    return Context(rows[0], rows[1], pairs[0], pairs[1], np.zeros(slice_length + 1, np.int64))


@inline
def _fill_shares(context: Context, count: int) -> None:
    inverse = div(splat(1.0), maximum(column_sums(context.weights, count), splat(1.0)))
    for r in range(count):
        store_weights(context.shares, r * ROWS, mul(load_weights(context.weights, r * ROWS), inverse))


@inline
def _number_lines(ids: Ids, start: int, stop: int, document: int, documents: Longs) -> None:
    line, documents[0] = 0, document
    for at in range(np.uint64(start), np.uint64(stop)):
        line += ids[at] < 0
        document += ids[at] == DOCUMENT_END
        documents[np.uint64(line)] = document


@inline
def _list_context(work: Workspace, context: Context, rows: Longs, start: int, live: int, low: int, span: int) -> int:
    """List the words of a window, and each document of the tile once. Returns their number."""
    for r in range(span):
        context.rows[r], context.receivers[r] = work.inputs[low + r], work.receivers[low + r]
    count = span
    for j in range(live):
        row = rows[context.documents[work.buffer.lines[start + j]]]
        if count == span or context.rows[count - 1] != row:
            context.rows[count] = context.receivers[count] = row
            store_weights(context.weights, count * ROWS, splat(0.0))
            count += 1
        context.weights[(count - 1) * ROWS + j] = 1
    return count


@inline
def _partner(column: int, width: int) -> int:
    """Two columns at a time share the loads of their factors. An odd last one is paired with itself."""
    return min(column + LANES, width - LANES)


@inline
def _gather(weights: Floats, width: int, rows: Longs, shares: Floats, count: int, tile: Tile) -> None:
    """Set each input to a weighted sum of rows, and its receiver to zero."""
    inputs, receivers = row_offsets(tile.inputs), row_offsets(tile.receivers)
    for left in range(0, width, 2 * LANES):
        right = _partner(left, width)
        a = b = zero_block()
        for r in range(count):
            row, parts = rows[np.uint64(r)], factors(shares, r * ROWS)
            a = multiply_block(parts, load(weights, row + left), a)
            b = multiply_block(parts, load(weights, row + right), b)
        store_block(weights, inputs, left, a)
        store_block(weights, inputs, right, b)
        store_block(weights, receivers, left, zero_block())
        store_block(weights, receivers, right, zero_block())


@inline
def _scatter(weights: Floats, width: int, rows: Longs, shares: Floats, count: int, tile: Tile) -> None:
    """Add to each row a weighted sum of the receivers."""
    receivers = row_offsets(tile.receivers)
    for left in range(0, width, 2 * LANES):
        right = _partner(left, width)
        a, b = load_block(weights, receivers, left), load_block(weights, receivers, right)
        for r in range(count):
            row, parts = rows[np.uint64(r)], factors(shares, r * ROWS)
            first, second = load(weights, row + left), load(weights, row + right)
            store(weights, row + left, mix_block(parts, a, first))
            store(weights, row + right, mix_block(parts, b, second))


@kernel
def train_memory(
    weights: Floats,
    ids: Ids,
    plan: Plan,
    tables: Tables,
    work: Workspace,
    context: Context,
    rows: Longs,
    summed: bool,
    noise: Array,
    seed: int,
    starts: Longs,
    firsts: Longs,
    rates: Floats,
    next_slice: Longs,
    losses: Array,
) -> None:
    """Train until the threads have taken all the slices. losses[i] gets (sum, cases) of slice i.

    Slice i starts in the document firsts[i], and `rows` has each document's offset in the weights.
    """
    tile = work.tile
    forward, backward = (context.weights, context.shares) if summed else (context.shares, context.weights)
    for j in range(ROWS):
        tile.inputs[j], tile.receivers[j] = work.base + j * plan.stride, work.base + (ROWS + j) * plan.stride
    following = fetch_and_increment(next_slice)
    while following < len(starts):
        task, following = following, fetch_and_increment(next_slice)
        first, last, _, slice_seed, rate = read_slice(
            weights, ids, plan, tables, work, noise, seed, starts[task], rates[task]
        )
        _number_lines(
            ids, starts[task], min(starts[task] + plan.slice_length, len(ids)), firsts[task], context.documents
        )
        for turn, start in enumerate(range(first, last, ROWS)):
            bits, live = random_bits(slice_seed + 1, turn), min(ROWS, last - start)
            left, right = reaches(bits, plan.window, plan.fixed_window)
            low, span = read_window(work.buffer, start, live, left, right, tables.band, context.weights)
            span = _list_context(work, context, rows, start, live, low, span)
            _fill_shares(context, span)
            _gather(weights, plan.width, context.rows, forward, span, tile)
            for j in range(ROWS):
                work.centres[j * ROWS + j] = tile.step_sum[j] = np.float32(j < live)
            cases, matched = load_weights(tile.step_sum, 0), np.int64(live == ROWS)
            count = words_and_noise(plan, work, start, live, work.centres, cases, turn * plan.fresh)
            upcoming = look_ahead(plan, work, None, start + plan.window, start, turn * plan.fresh)
            score(weights, plan.width, tile, matched, count)
            if happens(bits, plan.loss_chance):
                losses[task, 0] += loss(tile, count)
                losses[task, 1] += live
            plan_steps(tile, count, rate)
            update(weights, plan.width, tile, matched, count, upcoming)
            cap_rows(context.rows, backward, load_weights(tile.input_step_sum, 0), span, tile)
            _scatter(weights, plan.width, context.receivers, backward, span, tile)


class Frozen(NamedTuple):
    """A trained model, as inference reads it."""

    inputs: Floats
    outputs: Floats
    noise: Longs  # a cycle of offsets in the outputs
    negative: int
    band: Floats
    window: int
    fixed_window: bool
    summed: bool


class Scratch(NamedTuple):
    """One thread's buffers for inference."""

    buffer: TokenBuffer
    context: Context
    hidden: Floats  # ROWS rows
    places: Longs  # their offsets
    rows: Longs  # the outputs of a step: ROWS words of the text, and then the noise words
    steps: Floats  # by output, with LANES places to spare


@inline
def _combine(inputs: Floats, words: Longs, pairs: Floats, vector: Floats, work: Scratch) -> None:
    """Make each hidden row a weighted sum of the words' vectors and then the document's."""
    places = row_offsets(work.places)
    for column in range(0, len(vector), LANES):
        block = multiply_block(factors(pairs, len(words) * ROWS), load(vector, column), zero_block())
        for r in range(len(words)):
            block = multiply_block(factors(pairs, r * ROWS), load(inputs, words[r] * len(vector) + column), block)
        store_block(work.hidden, places, column, block)


@inline
def _inference_step(model: Frozen, work: Scratch, rates: Value, vector: Floats) -> None:
    """One capped step of the vector alone. `rates` has a rate for each position."""
    outputs, steps, spare = model.outputs, work.steps, ROWS + INFERENCE_NOISE
    places, own, sums = row_offsets(work.places), row_offsets(work.rows), zero_block()
    for column in range(0, len(vector), LANES):
        sums = multiply_blocks(load_block(work.hidden, places, column), load_block(outputs, own, column), sums)
    store_weights(steps, 0, mul(rates, sub(splat(1.0), sigmoid(block_totals(sums, sums)))))
    size, noise_rates = magnitude(load_weights(steps, 0)), mul(rates, splat(model.negative / INFERENCE_NOISE))
    for r in range(ROWS, spare, 2):
        a = b = zero_block()
        for column in range(0, len(vector), LANES):
            block = load_block(work.hidden, places, column)
            a = multiply_block(block, load(outputs, work.rows[r] + column), a)
            b = multiply_block(block, load(outputs, work.rows[r + 1] + column), b)
        store(steps, spare, mul(noise_rates, sigmoid(block_totals(a, b))))
        steps[r], steps[r + 1] = -magnitude(load_weights(steps, spare)), -magnitude(load_weights(steps, spare + ROWS))
        size -= steps[r] + steps[r + 1]
    shrink = splat(CAP / max(size, CAP))
    for first in range(0, spare, ROWS):
        store_weights(steps, first, mul(load_weights(steps, first), shrink))
        rows, parts = row_offsets(work.rows[first:]), factors(steps, first)
        for column in range(0, len(vector), LANES):
            store(vector, column, mix_block(parts, load_block(outputs, rows, column), load(vector, column)))


@inline
def _infer(model: Frozen, keep: Subsampling, epochs: int, rate: float, ids: Ids, work: Scratch, vector: Floats) -> int:
    """Returns the number of steps that it took."""
    context, words, turn = work.context, work.buffer.words, 0
    forward, backward = (context.weights, context.shares) if model.summed else (context.shares, context.weights)
    for epoch in range(epochs):
        seed = np.int64(random_bits(1, epoch))
        for begin in range(0, len(ids), INFERENCE_SLICE):
            stop = min(begin + INFERENCE_SLICE, len(ids))
            first, last, _ = read_tokens(ids, begin, stop, model.window, keep, seed, work.buffer)
            for start in range(first, last, ROWS):
                live, place = min(ROWS, last - start), turn % (len(model.noise) // INFERENCE_NOISE) * INFERENCE_NOISE
                left, right = reaches(random_bits(2, turn), model.window, model.fixed_window)
                low, span = read_window(work.buffer, start, live, left, right, model.band, context.weights)
                for j in range(ROWS):
                    context.weights[span * ROWS + j] = np.float32(j < live)
                    work.rows[j] = words[start + min(j, live - 1)] * len(vector)
                for k in range(INFERENCE_NOISE):
                    work.rows[ROWS + k] = model.noise[place + k]
                _fill_shares(context, span + 1)
                _combine(model.inputs, words[low : low + span], forward, vector, work)
                done = (epoch + (begin + (stop - begin) * (start - first) / (last - first)) / len(ids)) / epochs
                _inference_step(model, work, mul(load_weights(backward, span * ROWS), splat(rate * (1 - done))), vector)
                turn += 1
    return turn


@kernel
def infer_memory(
    model: Frozen,
    keep: Subsampling,
    keep_all: Subsampling,
    epochs: int,
    rate: float,
    ids: Ids,
    starts: Longs,
    work: Scratch,
    out: Floats,
) -> None:
    """Fit out[i], from zeros, to the words ids[starts[i] : starts[i + 1]], with the words' vectors frozen.

    Sub-sampling, windows and noise depend only on the epoch and the place in the text. A text of which no word ever
    survives sub-sampling is fitted again with all of them.
    """
    for text in range(len(out)):
        for sampling in (keep, keep_all):
            if _infer(model, sampling, epochs, rate, ids[starts[text] : starts[text + 1]], work, out[text]):
                break
