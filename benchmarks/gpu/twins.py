"""The GPU's kernels in NumPy, compiled by Numba. They take the kernels' arguments, and the number of programs.

Loops stand where array expressions would be slow to compile. The programs run in waves:
all of them read the same weights, and then all add their changes.
"""

import numpy as np
from numba import njit

from wordvane.backends.gpu import glove, word2vec
from wordvane.kernels.glove import BIAS, BIAS_SQUARES, FROZEN, VECTOR_SQUARES
from wordvane.kernels.tile import CAP

POSITIONS, BLOCK, NOISE, BATCH = word2vec.POSITIONS.value, word2vec.BLOCK.value, word2vec.NOISE.value, glove.BATCH.value
BIAS_GAIN, VECTOR_GAIN = glove.BIAS_GAIN.value, glove.VECTOR_GAIN.value
SAFE_RATE = word2vec.SAFE_RATE.value
compiled = njit(fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")


@compiled
def _window(words, lines, start, first, count, window, slope):
    """The words at `count` places from `first`, and their weights for the positions from `start`."""
    near, pairs = np.zeros(count, np.int32), np.zeros((count, POSITIONS), np.float32)
    for place in range(max(first, 0), min(first + count, len(words))):
        near[place - first] = words[place]
        for own in range(max(start, place - window), min(start + POSITIONS, place + window + 1, len(words))):
            if own != place and lines[own] == lines[place]:
                pairs[place - first, own - start] = min((window + 1 - abs(own - place)) * slope, 1)
    return near, pairs


@compiled
def _shrinkage(words, step_sum):
    factors = np.empty(len(words), np.float32)
    for r in range(len(words)):
        summed = np.float32(0)
        for other in range(len(words)):
            summed += step_sum[other] * np.float32(words[other] == words[r])
        factors[r] = CAP / max(summed, CAP)
    return factors


@compiled
def _rate_for_repeats(own, rate):
    equal = 0
    for word in own:
        for other in own:
            equal += word == other
    return max(rate / max(equal / POSITIONS - 1, 1), min(rate, SAFE_RATE))


@compiled
def _add(target, source, factor):
    for column in range(len(source)):
        target[column] += np.float32(factor) * source[column]


@compiled
def _gather(weights, rows):
    found = np.zeros((len(rows), weights.shape[1]), np.float32)
    for r in range(len(rows)):
        _add(found[r], weights[rows[r]], 1.0)
    return found


@compiled
def _task(weights, words, lines, task, drawn, losses, size, window, slope, blocks, repeats, negative, rate, cbow):
    """Returns the inputs' rows, changes and shrinkage, and the outputs' rows and changes."""
    start = task // (repeats if cbow else blocks * repeats) * POSITIONS
    own, _ = _window(words, lines, start, start, POSITIONS, 0, slope)
    first = start - window + (0 if cbow else task % blocks * BLOCK)
    near, pairs = _window(words, lines, start, first, blocks * BLOCK if cbow else BLOCK, window, slope)
    if cbow:
        totals = pairs.sum(0)
        hidden = (pairs / np.maximum(totals, np.float32(1e-20))).T @ _gather(weights, near)
        targets, positive = own, np.diag((totals > 0).astype(np.float32))
    else:
        hidden, targets, positive = _gather(weights, own), near, pairs
    outputs, cases = np.concatenate((targets, drawn)) + size, positive.sum(0) / repeats
    output = _gather(weights, outputs)
    steps, step_sum = output @ hidden.T, np.zeros(POSITIONS, np.float32)
    losses[1] += cases.sum()
    for r in range(len(outputs)):
        for j in range(POSITIONS):
            true = positive[r, j] / repeats if r < len(targets) else 0
            seen, score = true if r < len(targets) else cases[j] * negative / NOISE, steps[r, j]
            steps[r, j] = 0
            if seen:
                small = np.exp(-abs(score))
                losses[0] += seen * (max(score, 0) + np.log(np.float32(1) + small)) - true * score
                steps[r, j] = rate * (true - seen * (1 if score > 0 else small) / (1 + small))
                step_sum[j] += abs(steps[r, j])
    shrinkage = _shrinkage(np.arange(POSITIONS, dtype=np.int32) if cbow else own, step_sum)
    output_step_sum = np.zeros(len(outputs), np.float32)
    for r in range(len(outputs)):
        for j in range(POSITIONS):
            steps[r, j] *= shrinkage[j]
            output_step_sum[r] += abs(steps[r, j])
    for r, factor in enumerate(_shrinkage(outputs, output_step_sum)):
        for j in range(POSITIONS):
            steps[r, j] *= factor
    change, pulls = steps.T @ output, steps @ hidden
    if not cbow:
        return own, change, np.ones(POSITIONS, np.float32), outputs, pulls
    step_sum, scale = pairs @ (step_sum * shrinkage), np.zeros(len(near), np.float32)
    for block in range(0, len(near), BLOCK):
        _add(scale[block:], _shrinkage(near[block : block + BLOCK], step_sum[block : block + BLOCK]), 1.0)
    return near, pairs @ change, scale, outputs, pulls


@compiled
def train_tiles(
    programs, weights, changed, limits, words, lines, order, noise, losses,
    length, tasks, size, quads, window, slope, blocks, repeats, negative, first_rate, last_rate, cbow,
):  # fmt: skip
    assert length == len(words)
    assert 4 * quads == weights.shape[1]
    for first in range(0, tasks, programs):
        wave = []
        for turn in range(first, min(first + programs, tasks)):
            rate, drawn = first_rate + (last_rate - first_rate) * turn / tasks, noise[turn * NOISE :][:NOISE]
            start = order[turn] // (repeats if cbow else blocks * repeats) * POSITIONS
            rate = _rate_for_repeats(words[start : start + POSITIONS], rate)
            settings = size, window, slope, blocks, repeats, negative, rate, cbow
            wave.append((rate, _task(weights, words, lines, order[turn], drawn, losses, *settings)))
        for rate, (inputs, change, scale, outputs, pulls) in wave:
            for r, row in enumerate(inputs):
                _add(changed[row], change[r], scale[r] * min(limits[row] / rate, 1))
            for r, row in enumerate(outputs):
                _add(changed[row], pulls[r], min(limits[row] / rate, 1))


@compiled
def _dot(a, b):
    total = np.float32(0)
    for column in range(len(a)):
        total += a[column] * b[column]
    return total


@compiled
def train_cells(
    programs, weights, changed, contention, words, contexts, targets, cell_weights, losses,
    count, quads, stride_quads, rate, share, most_gain,
):  # fmt: skip
    assert 4 * stride_quads == weights.shape[1]
    width, wave = 4 * quads, programs * BATCH
    changes = np.zeros((min(2 * wave, len(weights)), weights.shape[1]), np.float32)
    touched, places = [], np.full(len(weights), -1)
    for first in range(0, count, wave):
        for cell in range(first, min(first + wave, count)):
            p, q = words[cell], contexts[cell]
            u, v, word, context = weights[p, :width], weights[q, :width], weights[p, width:], weights[q, width:]
            uu, vv, error = _dot(u, u), _dot(v, v), _dot(u, v) + word[BIAS] + context[BIAS] - targets[cell]
            slope = error * cell_weights[cell]
            losses[0] += slope * error / 2
            losses[1] += 1
            gain = vv / np.sqrt(word[VECTOR_SQUARES]) + uu / np.sqrt(context[VECTOR_SQUARES])
            pull = -slope * most_gain / max(gain * cell_weights[cell], most_gain)
            for row, state, other, norm in ((p, word, v, vv), (q, context, u, uu)):
                if places[row] < 0:
                    places[row] = len(touched)
                    touched.append(row)
                change = changes[places[row]]
                change[width + BIAS] += pull * min(1 / np.sqrt(state[BIAS_SQUARES]), BIAS_GAIN / contention[row])
                change[width + BIAS_SQUARES] += slope * slope
                change[width + VECTOR_SQUARES] += slope * slope * share * norm
                if not state[FROZEN]:
                    step = min(rate / np.sqrt(state[VECTOR_SQUARES]), VECTOR_GAIN / (contention[row] * norm))
                    _add(change, other, pull * step)
        for place, row in enumerate(touched):
            _add(changed[row], changes[place], 1.0)
            changes[place], places[row] = 0, -1
        touched.clear()
