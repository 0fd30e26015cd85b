"""GloVe's AdaGrad on one block of cells, and the shuffling of cells into blocks.

Word i is in group i % groups, as member i // groups. A row of weights is the vector, zeros up to `width`, and then the
row's state.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.random import below, random_bits
from wordvane.kernels.simd import (
    LINE,
    VECTOR,
    VECTOR_IR,
    Value,
    div,
    fma,
    instruction,
    load,
    maximum,
    mul,
    prefetch,
    select,
    splat,
    store,
    total,
)
from wordvane.kernels.target import LANES

# A cell: the members of the word and of the context, the logarithm of their count, and its weight.
CELL = np.dtype([("word", np.uint16), ("context", np.uint16), ("target", np.float32), ("weight", np.float32)])

# A row's state. The two sums of squares are AdaGrad's, and start at 1.
BIAS, BIAS_SQUARES, VECTOR_SQUARES, FROZEN = range(4)

# Cells whose dot products are taken before any of their vectors move, so that square roots can be taken side by side
# and no cell waits for the one before it.
BATCH = 8

# Offsets in the scratch space, each with a float for every cell of a batch.
_DOT, _WEIGHT, _WORD_NORM, _CONTEXT_NORM, _WORD_STEP, _CONTEXT_STEP, _WORD_BIAS_STEP, _CONTEXT_BIAS_STEP = range(
    0, 8 * LINE, LINE
)
SCRATCH = 8 * LINE


class Plan(NamedTuple):
    """The layout of the weights, and the step sizes."""

    width: int  # the dimension, rounded up to whole vectors
    gap: int  # from the row of one member of a group to the next
    rate: float
    share: float  # of a squared gradient that AdaGrad adds to its sum
    most_gain: float  # a step may change its own cell's error by this many times the rate, and no more


@instruction(VECTOR, VECTOR)
def _square_root(builder: Value, a: Value) -> Value:
    return builder.call(
        builder.module.declare_intrinsic(f"llvm.sqrt.v{LANES}f32", (), ir.FunctionType(VECTOR_IR, [VECTOR_IR])), [a]
    )


@kernel
def deal(
    starts: Longs, columns: Ids, targets: Floats, weights: Floats, seed: int, edges: Longs, fill: Longs, out: Array
) -> None:
    """Sort a group's sparse rows into its blocks, each in random order. Block b is out[edges[b] : edges[b + 1]]."""
    groups = np.uint32(len(fill))
    for column in columns:
        fill[np.uint32(np.uint32(column) % groups)] += 1
    for group in range(len(fill)):
        edges[group + 1] = edges[group] + fill[group]
        fill[group] = edges[group]
    for member in range(len(starts) - 1):
        for at in range(np.uint64(starts[member]), np.uint64(starts[member + 1])):
            column = np.uint32(columns[at])
            group = np.uint32(column % groups)
            cell = out[np.uint64(fill[group])]
            fill[group] += 1
            cell.word, cell.context, cell.target, cell.weight = member, column // groups, targets[at], weights[at]
    for group in range(len(fill)):
        for at in range(edges[group] + 1, edges[group + 1]):
            other = edges[group] + below(random_bits(seed, at), at - edges[group] + 1)
            a, b = out[np.uint64(at)], out[np.uint64(other)]
            a.word, a.context, a.target, a.weight, b.word, b.context, b.target, b.weight = (
                b.word, b.context, b.target, b.weight, a.word, a.context, a.target, a.weight,
            )  # fmt: skip


@inline
def _rows(cells: Array, at: int, words: int, contexts: int, gap: int) -> tuple[int, int]:
    cell = cells[np.uint64(at)]
    return words + cell.word * gap, contexts + cell.context * gap


@inline
def _get(array: Floats, at: int) -> np.float32:
    return array[np.uint64(at)]


@inline
def _put(array: Floats, at: int, value: np.float32) -> None:
    array[np.uint64(at)] = value


@inline
def _choose_steps(scratch: Floats, most_gain: float) -> None:
    """Turn the sums of squares into step sizes."""
    for place in (_WORD_STEP, _CONTEXT_STEP, _WORD_BIAS_STEP, _CONTEXT_BIAS_STEP):
        store(scratch, place, div(splat(1), _square_root(load(scratch, place))))
    word, context = load(scratch, _WORD_STEP), load(scratch, _CONTEXT_STEP)
    gain = fma(word, load(scratch, _CONTEXT_NORM), mul(context, load(scratch, _WORD_NORM)))
    scale = div(splat(most_gain), maximum(mul(gain, load(scratch, _WEIGHT)), splat(most_gain)))
    # The biases' steps are limited alike. If they fitted other weights than the vectors do, the two would drift apart.
    for place in (_WORD_STEP, _CONTEXT_STEP, _WORD_BIAS_STEP, _CONTEXT_BIAS_STEP):
        store(scratch, place, mul(load(scratch, place), scale))


@kernel
def train_block(flat: Floats, cells: Array, words: int, contexts: int, plan: Plan, scratch: Floats) -> float:
    """Take a step for each cell, and return the sum of their losses.

    `words` and `contexts` are the offsets in `flat` of the first rows of the two groups.
    """
    width, gap, rate = plan.width, plan.gap, np.float32(plan.rate)
    share = np.float32(plan.share)
    loss = 0.0
    for first in range(0, len(cells), BATCH):
        size = min(BATCH, len(cells) - first)
        for k in range(size):
            p, q = _rows(cells, first + k, words, contexts, gap)
            uv = uu = vv = splat(0)
            for column in range(0, width, LANES):
                u, v = load(flat, p + column), load(flat, q + column)
                uv, uu, vv = fma(u, v, uv), fma(u, u, uu), fma(v, v, vv)
            _put(scratch, _DOT + k, total(uv))
            _put(scratch, _WORD_NORM + k, total(uu))
            _put(scratch, _CONTEXT_NORM + k, total(vv))
            _put(scratch, _WEIGHT + k, cells[np.uint64(first + k)].weight)
            _put(scratch, _WORD_STEP + k, _get(flat, p + width + VECTOR_SQUARES))
            _put(scratch, _CONTEXT_STEP + k, _get(flat, q + width + VECTOR_SQUARES))
            _put(scratch, _WORD_BIAS_STEP + k, _get(flat, p + width + BIAS_SQUARES))
            _put(scratch, _CONTEXT_BIAS_STEP + k, _get(flat, q + width + BIAS_SQUARES))
        _choose_steps(scratch, plan.most_gain)
        for k in range(size):
            cell = cells[np.uint64(first + k)]
            p, q = _rows(cells, first + k, words, contexts, gap)
            word, context = p + width, q + width
            word_bias, context_bias = _get(flat, word + BIAS), _get(flat, context + BIAS)
            error = _get(scratch, _DOT + k) + word_bias + context_bias - cell.target
            slope = error * cell.weight
            loss += slope * error
            _put(flat, word + BIAS, word_bias - slope * _get(scratch, _WORD_BIAS_STEP + k))
            _put(flat, context + BIAS, context_bias - slope * _get(scratch, _CONTEXT_BIAS_STEP + k))
            square = slope * slope
            flat[np.uint64(word + BIAS_SQUARES)] += square
            flat[np.uint64(context + BIAS_SQUARES)] += square
            flat[np.uint64(word + VECTOR_SQUARES)] += square * share * _get(scratch, _CONTEXT_NORM + k)
            flat[np.uint64(context + VECTOR_SQUARES)] += square * share * _get(scratch, _WORD_NORM + k)

            word_step = splat(-rate * slope * _get(scratch, _WORD_STEP + k))
            context_step = splat(-rate * slope * _get(scratch, _CONTEXT_STEP + k))
            # A frozen word's new vector goes where the context's then overwrites it.
            moved = select(_get(flat, word + FROZEN) != 0, q, p)
            next_p, next_q = _rows(cells, min(first + k + BATCH, len(cells) - 1), words, contexts, gap)
            for column in range(0, width + 1, LINE):
                prefetch(flat, next_p + column)
                prefetch(flat, next_q + column)
            for column in range(0, width, LANES):
                u, v = load(flat, p + column), load(flat, q + column)
                store(flat, moved + column, fma(word_step, v, u))
                store(flat, q + column, fma(context_step, u, v))
    return loss / 2
