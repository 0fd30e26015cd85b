# mypy: disable-error-code="untyped-decorator"
"""The kernel of skip-gram and CBOW. A task is three matrix products between POSITIONS inputs and OUTPUTS outputs.

The first BLOCK outputs are true words: for skip-gram a block of the window, and for CBOW the positions' own. The rest
are noise words, which the positions share. Pairs are weighted to match word2vec's expectation. A tile of positions has
several tasks if its window spans several blocks, or if it needs more noise words.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from wordvane.backends.gpu.rows import add_to_rows, load_rows
from wordvane.kernels import tile

POSITIONS = tl.constexpr(16)
BLOCK = tl.constexpr(32)
NOISE = tl.constexpr(32)
OUTPUTS = tl.constexpr(64)
_COLUMNS = tl.constexpr(64)  # of a row, held at once; more would not fit the registers
_CAP = tl.constexpr(tile.CAP)


class _Tile(NamedTuple):
    """Where a task is in the text."""

    words: tl.tensor
    lines: tl.tensor
    length: tl.tensor
    start: tl.tensor
    window: tl.tensor
    slope: tl.tensor


@triton.jit
def _read(array: tl.tensor, places: tl.tensor, length: tl.tensor, outside: tl.constexpr) -> tl.tensor:
    return tl.load(array + places, (places >= 0) & (places < length), outside)


@triton.jit
def _context(at: _Tile, block: tl.tensor, count: tl.constexpr) -> tl.tensor:
    """The words of a block of the window, and the weight of each for each position."""
    own = at.start + tl.arange(0, POSITIONS)
    places = at.start - at.window + block * BLOCK + tl.arange(0, count)
    distance = tl.abs(places[:, None] - own[None, :])
    together = _read(at.lines, places, at.length, -1)[:, None] == _read(at.lines, own, at.length, -2)[None, :]
    chance = tl.clamp((at.window + 1 - distance).to(tl.float32) * at.slope, 0.0, 1.0)
    return _read(at.words, places, at.length, 0), tl.where(together & (distance > 0), chance, 0.0)


@triton.jit
def _shrinkage(words: tl.tensor, strain: tl.tensor) -> tl.tensor:
    """The factor that holds the summed strain of each word's occurrences to the cap."""
    summed = tl.sum(tl.where(words[:, None] == words[None, :], strain[None, :], 0.0), 1)
    return 1 / tl.maximum(summed / _CAP, 1.0)


@triton.jit
def _damping(limits: tl.tensor, words: tl.tensor, rate: tl.tensor) -> tl.tensor:
    return tl.minimum(tl.load(limits + words) / rate, 1.0)


@triton.jit
def _mean_context(
    weights: tl.tensor, at: _Tile, blocks: tl.tensor, totals: tl.tensor, columns: tl.tensor, width: tl.tensor
) -> tl.tensor:
    mean = tl.zeros((POSITIONS, _COLUMNS), tl.float32)
    for block in range(blocks):
        words, pairs = _context(at, block, BLOCK)
        rows = load_rows(weights, words.to(tl.int64) * width, tl.sum(pairs, 1) > 0, columns, width)
        mean = tl.dot(tl.trans(pairs / tl.maximum(totals, 1e-20)[None, :]), rows, mean)
    return mean


@triton.jit(do_not_specialize=["length", "tasks", "size", "quads", "window", "blocks", "repeats"])
def train_tiles(
    weights: tl.tensor,
    changed: tl.tensor,  # takes the changes; `weights` itself, except in checks
    limits: tl.tensor,  # the highest rate for each row
    words: tl.tensor,
    lines: tl.tensor,  # equal for the words of one line
    order: tl.tensor,  # of the tasks
    noise: tl.tensor,  # NOISE words for each turn
    losses: tl.tensor,
    length: tl.int32,
    tasks: tl.int32,
    size: tl.int32,
    quads: tl.int32,  # a row's floats over 4, which tells the compiler that it can move 4 at once
    window: tl.int32,
    slope: tl.float32,  # by which a pair's weight rises with each place from the window's edge, up to 1
    blocks: tl.int32,
    repeats: tl.int32,  # tasks that share the same pairs, each with other noise words
    negative: tl.float32,
    first_rate: tl.float32,
    last_rate: tl.float32,
    cbow: tl.constexpr,
) -> None:
    width, slots, positions = quads * 4, tl.arange(0, OUTPUTS), tl.arange(0, POSITIONS)
    is_noise = slots >= BLOCK
    loss, counted = tl.zeros((OUTPUTS,), tl.float32), tl.zeros((POSITIONS,), tl.float32)
    for turn in range(tl.program_id(0), tasks, tl.num_programs(0)):
        task = tl.load(order + turn)
        drawn = tl.load(noise + turn * NOISE + slots - BLOCK, is_noise, 0)
        rate = first_rate + (last_rate - first_rate) * (turn / tasks)
        if cbow:
            at = _Tile(words, lines, length, task // repeats * POSITIONS, window, slope)
            totals = tl.zeros((POSITIONS,), tl.float32)
            for block in range(blocks):
                totals += tl.sum(_context(at, block, BLOCK)[1], 0)
            targets = _read(words, at.start + slots, length, 0)
            positive = tl.where((slots[:, None] == positions[None, :]) & (totals > 0)[None, :], 1.0 / repeats, 0.0)
        else:
            at = _Tile(words, lines, length, task // (blocks * repeats) * POSITIONS, window, slope)
            targets, pairs = _context(at, task % blocks, OUTPUTS)
            positive = tl.where(is_noise[:, None], 0.0, pairs / repeats)
            inputs = _read(words, at.start + positions, length, 0)
            input_rows, input_damping = inputs.to(tl.int64) * width, _damping(limits, inputs, rate)
        cases = tl.sum(positive, 0)
        seen = tl.where(is_noise[:, None], cases[None, :] * (negative / NOISE), positive)
        outputs = size + tl.where(is_noise, drawn, targets)
        output_rows, output_damping = outputs.to(tl.int64) * width, _damping(limits, outputs, rate)
        live_inputs, live_outputs = cases > 0, tl.sum(seen, 1) > 0

        scores = tl.zeros((OUTPUTS, POSITIONS), tl.float32)
        for first in range(0, width, _COLUMNS):
            columns = first + tl.arange(0, _COLUMNS)[None, :]
            output = load_rows(weights, output_rows, live_outputs, columns, width)
            if cbow:
                hidden = _mean_context(weights, at, blocks, totals, columns, width)
            else:
                hidden = load_rows(weights, input_rows, live_inputs, columns, width)
            scores = tl.dot(output, tl.trans(hidden), scores)

        small = tl.exp(-tl.abs(scores))
        loss += tl.sum(seen * (tl.maximum(scores, 0.0) + tl.log(1 + small)) - positive * scores, 1)
        counted += cases
        steps = rate * (positive - seen * tl.where(scores > 0, 1.0, small) / (1 + small))
        strain = tl.sum(tl.abs(steps), 0)
        shrinkage = _shrinkage(positions if cbow else inputs, strain)
        steps *= shrinkage[None, :]
        steps *= _shrinkage(outputs, tl.sum(tl.abs(steps), 1))[:, None]

        for first in range(0, width, _COLUMNS):
            columns = first + tl.arange(0, _COLUMNS)[None, :]
            change = tl.dot(tl.trans(steps), load_rows(weights, output_rows, live_outputs, columns, width))
            if cbow:
                hidden = _mean_context(weights, at, blocks, totals, columns, width)
            else:
                hidden = load_rows(weights, input_rows, live_inputs, columns, width)
            tl.debug_barrier()  # every thread has read the rows before any changes them
            if cbow:
                for block in range(blocks):
                    near, pairs = _context(at, block, BLOCK)
                    scale = _shrinkage(near, tl.sum(pairs * (strain * shrinkage)[None, :], 1))
                    scale *= _damping(limits, near, rate)
                    moved = (tl.sum(pairs, 1) > 0) & (scale > 0)
                    shared_out = tl.dot(pairs * scale[:, None], change)
                    add_to_rows(changed, near.to(tl.int64) * width, moved, columns, width, shared_out)
            else:
                moved = live_inputs & (input_damping > 0)
                add_to_rows(changed, input_rows, moved, columns, width, change * input_damping[:, None])
            pulls = tl.dot(steps * output_damping[:, None], hidden)
            add_to_rows(changed, output_rows, live_outputs, columns, width, pulls)
        tl.debug_barrier()  # the next task sees these changes
    tl.store(losses + 2 * tl.program_id(0), tl.sum(loss))
    tl.store(losses + 2 * tl.program_id(0) + 1, tl.sum(counted))
