"""Doc2vec's distributed bag of words (DBOW): a document's vector predicts each of its words, against noise words."""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.kernels.random import draw, happens, prefetch_draw, random_bits
from wordvane.kernels.registers import (
    ROWS,
    block_totals,
    factors,
    load_block,
    load_weights,
    mix_block,
    multiply_block,
    row_offsets,
    store_weights,
    zero_block,
)
from wordvane.kernels.replicas import sync_due
from wordvane.kernels.simd import (
    LINE,
    absolute,
    add,
    fetch_and_increment,
    load,
    mul,
    prefetch_to_read,
    select,
    splat,
    store,
    sub,
    total,
)
from wordvane.kernels.target import LANES
from wordvane.kernels.tile import CAP, Tile, loss, new_tile, plan_steps, score, sigmoid, update
from wordvane.kernels.windows import survives
from wordvane.kernels.word2vec import Plan, Tables, Workspace, output_row, own_row

INFERENCE_ROWS = 4 * ROWS  # in a step of inference: ROWS words of the text, and then noise words


class Documents(NamedTuple):
    """Where the documents are, and the shape of their tiles.

    The stream is cut into ROWS equal parts, and a step takes one piece from each, so that a tile mixes documents.
    """

    rows: Longs  # the offset in the weights of each document of the stream
    firsts: Longs  # by piece: the document in which it starts
    words: int  # that each document predicts in one tile
    shared: int  # noise words that stand in for all the negatives of a tile; even, and new for each tile


class Examples(NamedTuple):
    """One thread's buffers. An example is a document with up to `Documents.words` of its words."""

    tile: Tile
    owners: Longs  # by example: its document
    sizes: Longs  # by example: how many words it has
    words: Longs
    targets: Longs  # the output rows of those words, tile by tile
    noise: Longs  # the output rows of a step's noise words


def new_examples(plan: Plan, documents: Documents) -> Examples:
    most, words = plan.slice_length + 3 * ROWS, documents.words
    sizes = (most, most, most * words, most * words, (most // ROWS + 1) * documents.shared)
    return Examples(
        new_tile((words + 1) * ROWS + documents.shared, plan.width), *(np.zeros(size, np.int64) for size in sizes)
    )


@inline
def _read_examples(
    ids: Ids, plan: Plan, tables: Tables, documents: Documents, seed: int, step: int, out: Examples
) -> int:
    """Group the tokens of a step's pieces that survive sub-sampling. Returns the number of examples."""
    length, count = plan.slice_length // ROWS, 0
    for piece in range(step, len(documents.firsts), len(documents.firsts) // ROWS):
        document, size = documents.firsts[piece], 0
        for at in range(piece * length, min((piece + 1) * length, len(ids))):
            word = ids[np.uint64(at)]
            out.words[np.uint64(count * documents.words + size)] = word
            size += survives(ids, at, tables.keep, seed)
            out.owners[np.uint64(count)], out.sizes[np.uint64(count)] = document, size
            closed = (size == documents.words) | ((word == DOCUMENT_END) & (size > 0))
            count, size = count + closed, select(closed, 0, size)
            document += word == DOCUMENT_END
        count += size > 0
    return count


@inline
def _list_targets(plan: Plan, work: Workspace, words: int, count: int, turns: int, examples: Examples) -> None:
    """Input j of tile t is example j * turns + t. Places without a word repeat another, and will get no weight."""
    for example in range(count, turns * ROWS + 1):
        examples.owners[example], examples.sizes[example] = examples.owners[0], 0
        examples.words[example * words] = examples.words[0]
    for j in range(ROWS):
        for turn in range(turns):
            example = j * turns + turn
            for k in range(words):
                word = examples.words[np.uint64(example * words + select(k < examples.sizes[example], k, 0))]
                examples.targets[np.uint64((turn * words + k) * ROWS + j)] = output_row(plan, work, word)


@inline
def _fill_tile(plan: Plan, documents: Documents, examples: Examples, turn: int, turns: int) -> int:
    """List a tile's rows and weights, and the rows to prefetch for the next. Returns the number of its words."""
    tile, matched, words = examples.tile, documents.words * ROWS, 0
    for j in range(ROWS):
        example = np.uint64(j * turns + turn)
        size = examples.sizes[example]
        tile.inputs[j] = tile.receivers[j] = documents.rows[np.uint64(examples.owners[example])]
        tile.upcoming[j] = documents.rows[np.uint64(examples.owners[example + np.uint64(1)])]
        for k in range(documents.words):
            pair = np.uint64((k * ROWS + j) * ROWS + j)
            tile.positive[pair] = tile.seen[pair] = np.float32(k < size)
        tile.seen[np.uint64(matched * ROWS + j)] = np.float32(size * plan.negative) / np.float32(documents.shared)
        words += size
    for r in range(matched):
        tile.outputs[np.uint64(r)] = examples.targets[np.uint64(turn * matched + r)]
        tile.upcoming[np.uint64(ROWS + r)] = examples.targets[np.uint64((turn + 1) * matched + r)]
    weights, noise = load_weights(tile.seen, matched * ROWS), turn * documents.shared
    for k in range(documents.shared):
        tile.outputs[np.uint64(matched + k)] = examples.noise[np.uint64(noise + k)]
        store_weights(tile.seen, (matched + k) * ROWS, weights)
        tile.upcoming[np.uint64(ROWS + matched + k)] = examples.noise[np.uint64(noise + documents.shared + k)]
    return words


@kernel
def train_documents(
    weights: Floats,
    ids: Ids,
    plan: Plan,
    tables: Tables,
    work: Workspace,
    documents: Documents,
    examples: Examples,
    noise: Array,
    seed: int,
    steps: Longs,
    rates: Floats,
    next_step: Longs,
    losses: Array,
) -> None:
    """Train until the threads have taken all the steps. losses[i] gets (sum, cases) of steps[i]."""
    tile, matched, length = examples.tile, documents.words * ROWS, plan.slice_length // ROWS
    outputs = matched + documents.shared
    following = fetch_and_increment(next_step)
    while following < len(steps):
        task, following = following, fetch_and_increment(next_step)
        work.due[0] = sync_due(weights, tables.schedule, own_row(plan, work, 0), plan.stride, work.due[0])
        count = _read_examples(ids, plan, tables, documents, seed, steps[task], examples)
        for piece in range(steps[min(following, len(steps) - 1)], len(documents.firsts), len(documents.firsts) // ROWS):
            for at in range(piece * length, (piece + 1) * length, LINE):
                prefetch_to_read(ids, at)
        turns, step_seed = (count + ROWS - 1) // ROWS, np.int64(random_bits(seed + 3, steps[task]))
        draws = (turns + 1) * documents.shared
        for k in range(draws):
            prefetch_draw(noise, random_bits(step_seed, k))
        _list_targets(plan, work, documents.words, count, turns, examples)
        for k in range(draws):
            examples.noise[k] = output_row(plan, work, draw(noise, random_bits(step_seed, k)))
        for turn in range(turns):
            words = _fill_tile(plan, documents, examples, turn, turns)
            score(weights, plan.width, tile, documents.words, outputs)
            if happens(random_bits(step_seed + 1, turn), plan.loss_chance):
                losses[task, 0] += loss(tile, outputs)
                losses[task, 1] += words
            plan_steps(tile, outputs, rates[task])
            update(weights, plan.width, tile, documents.words, outputs, ROWS + matched + documents.shared)


@inline
def _inference_step(
    outputs: Floats, rows: Longs, positive: Floats, seen: Floats, steps: Floats, vector: Floats
) -> None:
    """One capped step of the vector alone. The rate is a part of `positive` and `seen`."""
    size = splat(0.0)
    for first in range(0, INFERENCE_ROWS, LANES):
        upper, lower = row_offsets(rows[first:]), row_offsets(rows[first + ROWS :])
        a = b = zero_block()
        for column in range(0, len(vector), LANES):
            a = multiply_block(load_block(outputs, upper, column), load(vector, column), a)
            b = multiply_block(load_block(outputs, lower, column), load(vector, column), b)
        step = sub(load(positive, first), mul(load(seen, first), sigmoid(block_totals(a, b))))
        store(steps, first, step)
        size = add(size, absolute(step))
    shrink = splat(CAP / max(total(size), CAP))
    for first in range(0, INFERENCE_ROWS, ROWS):
        store_weights(steps, first, mul(load_weights(steps, first), shrink))
        block, parts = row_offsets(rows[first:]), factors(steps, first)
        for column in range(0, len(vector), LANES):
            store(vector, column, mix_block(parts, load_block(outputs, block, column), load(vector, column)))


@kernel
def infer_documents(
    outputs: Floats,
    kept: Floats,
    noise: Longs,
    negative: int,
    epochs: int,
    rate: float,
    ids: Ids,
    starts: Longs,
    rows: Longs,
    scratch: Floats,
    out: Floats,
) -> None:
    """Fit out[i], from zeros, to the words ids[starts[i] : starts[i + 1]], with the output vectors frozen.

    Nothing is drawn at random. A word is weighted by its chance `kept` of surviving sub-sampling, and every text meets
    the same cycle of `noise` rows. `rows` and the three rows of `scratch` have INFERENCE_ROWS places.
    """
    positive, seen, steps = scratch[0], scratch[1], scratch[2]
    width, drawn = out.shape[1], INFERENCE_ROWS - ROWS
    for text in range(len(out)):
        first, stop = starts[text], starts[text + 1]
        at, place, tokens = first, 0, epochs * (stop - first)
        for done in range(0, tokens, ROWS):
            now, weight = np.float32(rate * (1 - done / tokens)), np.float32(0)
            for j in range(ROWS):
                word = np.int64(ids[at])
                rows[j] = word * width
                positive[j] = seen[j] = now * kept[word] * np.float32(done + j < tokens)
                weight += seen[j]
                at = at + 1 if at + 1 < stop else first
            for k in range(drawn):
                rows[ROWS + k], positive[ROWS + k] = noise[place + k], 0
                seen[ROWS + k] = weight * np.float32(negative / drawn)
            place = place + drawn if place + 2 * drawn <= len(noise) else 0
            _inference_step(outputs, rows, positive, seen, steps, out[text])
