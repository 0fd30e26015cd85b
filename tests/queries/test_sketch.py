"""Repeated queries on a large matrix go through a rounded copy, which must change no answer."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordvane import Vectors
from wordvane.vectors import search, space
from wordvane.vectors.sketch import Sketch

SHAPES = {
    "plain": lambda matrix: matrix,
    "nearly parallel": lambda matrix: 1 + matrix / 1000,
    "spiky": lambda matrix: matrix**7,
    "ties and zero rows": lambda matrix: np.sign(matrix[:, :1]) * (abs(matrix[:, -1:]) > 1) * np.ones_like(matrix),
    "of all lengths": lambda matrix: matrix * np.logspace(-15, 12, len(matrix))[:, None],
}


def made(seed, dim, shape, size=800):
    return SHAPES[shape](np.random.default_rng(seed).standard_normal((size, dim))).astype(np.float32)


def sketching_after(queries):
    limits = {"_SKETCH_FROM_BYTES": 0, "_SKETCH_FROM_DIM": 0, "_NUMBA_AS_BYTES": 0, "_SKETCH_AS_READINGS": queries}
    return mock.patch.multiple(space, **limits)


@given(st.integers(0, 1000), st.sampled_from([1, 7, 64, 65, 300, 5000]), st.sampled_from(list(SHAPES)))
def test_no_cosine_is_above_its_ceiling(seed, dim, shape):
    matrix = made(seed, dim, shape, 40)
    scales = search.inverse(search.row_norms(matrix))
    for direction in (search.unit(matrix[0]), np.zeros(dim, np.float32)):
        gaps = Sketch(matrix, scales).ceilings(direction) - np.vecdot(matrix, direction) * scales
        assert 0 <= gaps.min() <= gaps.max() < 0.3


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dim", [7, 100])
def test_answers_are_those_of_a_full_search(shape, dim):
    matrix = made(0, dim, shape)
    directions = search.unit(matrix)
    with sketching_after(20):
        vectors = Vectors(range(len(matrix)), matrix)
        before, after = ([vectors.most_similar(row, topn=5) for row in range(20)] for _ in range(2))
    assert vectors._space._sketch
    assert before == after
    for row, ranking in enumerate(after):
        cosines = np.delete(directions @ directions[row], row)
        assert [score for _, score in ranking] == pytest.approx(-np.sort(-cosines)[:5], abs=1e-5)


def test_threads_make_one_sketch_and_no_copy_or_new_matrix_keeps_it():
    with sketching_after(9), mock.patch.object(space, "Sketch", wraps=Sketch) as making, ThreadPoolExecutor(8) as pool:
        vectors = Vectors(range(800), made(1, 50, "plain"))
        answers = list(pool.map(vectors.most_similar, [3] * 60))
        assert (making.call_count, answers) == (1, answers[:1] * 60)
        assert len(pickle.dumps(vectors)) < 1.15 * vectors.matrix.nbytes
        vectors.matrix = np.vstack([vectors.matrix[:-1], vectors[3]])
        assert vectors.most_similar(3)[0] == (799, pytest.approx(1))
