"""Repeated queries on a large matrix go through a rounded copy, which must change no answer."""

import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordvane import Vectors
from wordvane.vectors import search
from wordvane.vectors.search import Sketch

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
    return mock.patch.multiple(search, **limits)


def wait_for_sketches():
    for thread in threading.enumerate():
        if thread.name == "wordvane-sketch":
            thread.join()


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
        before = [vectors.most_similar(row, topn=5) for row in range(20)]
        for _ in range(20):  # zero rows are not searched for, so they do not count as queries
            vectors.most_similar(int(vectors.norms.argmax()), topn=5)
        wait_for_sketches()
        after = [vectors.most_similar(row, topn=5) for row in range(20)]
    assert vectors._space._sketch
    assert before == after
    for row, ranking in enumerate(after):
        cosines = np.delete(directions @ directions[row], row) if vectors.norms[row] else np.empty(0)
        assert [score for _, score in ranking] == pytest.approx(-np.sort(-cosines)[:5], abs=1e-5)


def test_threads_make_one_sketch_and_no_copy_or_new_matrix_keeps_it():
    with sketching_after(9), mock.patch.object(search, "Sketch", wraps=Sketch) as making, ThreadPoolExecutor(8) as pool:
        vectors = Vectors(range(800), made(1, 50, "plain"))
        answers = list(pool.map(vectors.most_similar, [3] * 60))
        wait_for_sketches()
        assert (making.call_count, answers) == (1, answers[:1] * 60)
        assert len(pickle.dumps(vectors)) < 1.15 * vectors.matrix.nbytes
        vectors.matrix = np.vstack([vectors.matrix[:-1], vectors[3]])
        assert vectors.most_similar(3)[0] == (799, pytest.approx(1))


def test_warming_up_makes_the_one_sketch_before_any_query():
    vectors = Vectors(range(800), made(1, 50, "plain"))
    vectors.warm_up()
    assert not vectors._space._sketch  # it is too small to gain
    with sketching_after(2), mock.patch.object(search, "Sketch", wraps=Sketch) as making:
        warmed = Vectors(range(800), vectors.matrix)
        warmed.warm_up()
        assert warmed._space._sketch
        warmed.warm_up()
        assert [warmed.rank(3, warmed.most_similar(3)[0][0]) for _ in range(5)] == [1] * 5
        wait_for_sketches()
    assert making.call_count == 1


def test_the_sketch_comes_sooner_if_numba_is_loaded():
    import numba  # noqa: F401

    with sketching_after(2), mock.patch.object(search, "_NUMBA_AS_BYTES", 8 << 30):
        vectors = Vectors(range(800), made(1, 50, "plain"))
        for row in range(3):
            vectors.most_similar(row)
        wait_for_sketches()
    assert vectors._space._sketch


def test_queries_are_answered_while_the_sketch_is_made():
    released = threading.Event()

    def slow_sketch(*arguments):
        released.wait(60)
        return Sketch(*arguments)

    with sketching_after(2), mock.patch.object(search, "Sketch", slow_sketch):
        vectors = Vectors(range(800), made(1, 50, "plain"))
        answers = [vectors.most_similar(3) for _ in range(9)]
        was_ready = bool(vectors._space._sketch)
        released.set()
        wait_for_sketches()
    assert (was_ready, bool(vectors._space._sketch)) == (False, True)
    assert answers == [vectors.most_similar(3)] * 9


@pytest.mark.parametrize(
    "fork", [False, pytest.param(True, marks=pytest.mark.skipif(os.name != "posix", reason="fork"))]
)
def test_a_program_can_end_or_fork_while_the_sketch_is_made(fork):
    code = f"""
import os, numpy, wordvane
from wordvane.vectors import search
search._SKETCH_FROM_BYTES = search._NUMBA_AS_BYTES = search._SKETCH_AS_READINGS = 0
vectors = wordvane.Vectors(range(9000), numpy.random.default_rng(0).normal(size=(9000, 50)))
first = vectors.most_similar(3)
if {fork}:
    if not os.fork():
        os._exit(vectors.most_similar(3) != first or not vectors._space._sketch)
    assert os.wait()[1] == 0
"""
    ended = subprocess.run([sys.executable, "-W", "ignore", "-c", code], capture_output=True, text=True, timeout=300)
    assert (ended.returncode, ended.stderr) == (0, "")
