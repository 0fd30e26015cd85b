"""The tile's arithmetic against its NumPy twin."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba import njit
from support import ROOT

from wordvane.kernels import tile as kernels
from wordvane.kernels.random import CERTAIN, alias_table
from wordvane.kernels.registers import ROWS
from wordvane.kernels.simd import LINE, round_up
from wordvane.kernels.target import LANES

DIMS = [1, 7, 17, 50, 100, 301]


@njit
def step(weights, width, tile, count, rate):
    kernels.score(weights, width, tile, 0, count)
    loss = kernels.loss(tile, count)
    kernels.plan_steps(tile, count, rate)
    kernels.update(weights, width, tile, 0, count, 0)
    return loss


def twin_loss(matrix, inputs, outputs, positive, seen):
    scores = matrix[outputs] @ matrix[inputs].T
    return (positive * np.logaddexp(0, -scores) + (seen - positive) * np.logaddexp(0, scores)).sum()


def twin_step(matrix, inputs, outputs, positive, seen, rate):
    x = matrix[inputs]
    steps = rate * (positive - seen / (1 + np.exp(-matrix[outputs] @ x.T)))
    for rows, axis in ((inputs, 0), (outputs, 1)):
        step_sum = np.bincount(rows, np.abs(steps).sum(axis=axis))[rows]
        steps *= np.expand_dims(kernels.CAP / np.maximum(step_sum, kernels.CAP), axis)
    result, change = matrix.copy(), np.zeros_like(x)
    for row, row_steps in zip(outputs, steps, strict=True):
        change += np.outer(row_steps, result[row])
        result[row] += row_steps @ x
    np.add.at(result, inputs, change)
    return result


def problem(dim, distinct, count=14):
    """Rows 1 to 2 x distinct are in use, between two guard rows."""
    rng = np.random.default_rng(dim)
    matrix = rng.normal(size=(2 * distinct + 2, dim)) / dim**0.25
    inputs = 1 + rng.choice(distinct, ROWS, replace=distinct < count)
    outputs = 1 + distinct + rng.choice(distinct, count, replace=distinct < count)
    positive = rng.random((count, ROWS)) * (rng.random((count, ROWS)) < 0.5)
    return matrix, inputs, outputs, positive, positive + rng.random((count, ROWS))


@pytest.mark.parametrize("dim", DIMS)
@pytest.mark.parametrize(("distinct", "rate"), [(40, 0.02), (2, 0.02), (40, 1.0), (2, 1.0)])
def test_step_matches_its_twin(dim, distinct, rate):
    matrix, inputs, outputs, positive, seen = problem(dim, distinct)
    padded = np.zeros((len(matrix), round_up(dim, LINE)), np.float32)
    padded[:, :dim] = matrix
    tile = kernels.new_tile(len(outputs), dim)
    tile.inputs[:] = tile.receivers[:] = inputs * padded.shape[1]
    tile.outputs[: len(outputs)] = outputs * padded.shape[1]
    tile.positive[: positive.size], tile.seen[: seen.size] = positive.ravel(), seen.ravel()
    loss = step(padded.ravel(), round_up(dim, LANES), tile, len(outputs), np.float32(rate))
    assert loss == pytest.approx(twin_loss(matrix, inputs, outputs, positive, seen), rel=1e-5)
    np.testing.assert_allclose(padded[:, :dim], twin_step(matrix, inputs, outputs, positive, seen, rate), atol=1e-4)
    assert not padded[:, dim:].any()
    assert not tile.tally.any()
    np.testing.assert_array_equal(padded[[0, -1], :dim], matrix[[0, -1]].astype(np.float32))


def test_the_twin_follows_the_gradient():
    matrix, *pairs = problem(3, 3)
    rate, gradient = 1e-7, np.zeros_like(matrix)
    for place in np.ndindex(matrix.shape):
        nudge = np.zeros_like(matrix)
        nudge[place] = 1e-6
        gradient[place] = (twin_loss(matrix + nudge, *pairs) - twin_loss(matrix - nudge, *pairs)) / 2e-6
    np.testing.assert_allclose((matrix - twin_step(matrix, *pairs, rate)) / rate, gradient, atol=1e-4)


@pytest.mark.parametrize("weights", [[1, 1, 1], [1000, 1, 0, 3, 0], np.arange(1, 500) ** -0.75])
def test_an_alias_table_draws_in_proportion(weights):
    weights = np.array(weights, float)
    table = alias_table(weights)
    kept = table[:, 0] / CERTAIN
    drawn = (kept + np.bincount(table[:, 1], 1 - kept, len(table))) / len(table)
    np.testing.assert_allclose(drawn, weights / weights.sum(), atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lanes", "processor"), [(16, {}), (8, {"NUMBA_CPU_NAME": "generic", "NUMBA_BOUNDSCHECK": "1"})]
)
def test_other_tile_shapes_and_processors(lanes, processor, tmp_path):
    """LLVM lowers any vector width for any processor, so every shape can be checked everywhere."""
    arguments = ["-q", "-x", "-m", "not slow", __file__, str(ROOT / "tests/word2vec/test_objectives.py")]
    environment = os.environ | processor | {"WORDVANE_LANES": str(lanes), "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:]


@pytest.mark.parametrize(("value", "printed"), [("8", "8\n"), ("16", "16\n"), ("4", "must be 8 or 16")])
def test_the_tile_shape_can_be_chosen(value, printed):
    command = [sys.executable, "-c", "from wordvane.kernels.target import LANES; print(LANES)"]
    result = subprocess.run(command, env=os.environ | {"WORDVANE_LANES": value}, capture_output=True, text=True)
    assert printed in result.stdout + result.stderr
