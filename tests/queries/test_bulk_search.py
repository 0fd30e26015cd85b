"""Many queries in one blocked product."""

import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordvane import UnknownWordError, Vectors
from wordvane.vectors import search


def by_sorting(cosines, barred, topn, among):
    rows = [row for row in np.argsort(-cosines, kind="stable") if row != barred and row in among]
    return rows[:topn]


@given(
    seed=st.integers(0, 1000),
    size=st.integers(1, 90),
    topn=st.integers(1, 40),
    share=st.sampled_from([None, 0.1, 0.7]),
    block=st.sampled_from([1, 7, 64]),
)
def test_blocks_change_nothing_even_among_ties_and_zero_rows(seed, size, topn, share, block):
    rng = np.random.default_rng(seed)
    # Rows of length 0, 2 or 4 with these entries have exact cosines, and many equal ones.
    matrix = rng.choice([-1, 1], (size, 4)) * rng.choice([0, 1, 2], (size, 1))
    among = list(range(size)) if share is None else [0, *np.flatnonzero(rng.random(size) < share).tolist()]
    vectors, listed = Vectors(range(size), matrix), None if share is None else among
    with mock.patch.multiple(search, _CANDIDATES_A_BLOCK=block, _QUERIES_A_BLOCK=block + 2):
        table, rankings = (
            vectors.neighbours(topn=topn, among=listed),
            vectors.most_similar_each(vectors, topn=topn, among=listed),
        )
    for row, cosines in enumerate(np.sign(matrix) @ np.sign(matrix).T / 4):
        expected = by_sorting(cosines, row, topn, among) if matrix[row].any() else []
        assert table.rows[row].tolist() == expected + [-1] * (table.rows.shape[1] - len(expected))
        assert rankings[row] == [(near, cosines[near]) for near in expected]
        assert rankings[row] == vectors.most_similar(row, topn=topn, among=listed)
        assert [rankings[row]] == vectors.most_similar_each([row], topn=topn, among=listed)


def test_a_table_for_every_word_is_exact():
    rng = np.random.default_rng(1)
    matrix = rng.normal(size=(2500, 9)) * rng.uniform(0.1, 9, (2500, 1))
    rows, scores = Vectors(range(2500), matrix).neighbours(topn=5)
    directions = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    cosines = directions @ directions.T - 9 * np.eye(2500)
    np.testing.assert_allclose(scores, -np.sort(-cosines)[:, :5], atol=1e-6)
    np.testing.assert_allclose(scores, np.take_along_axis(cosines, rows, 1), atol=1e-6)


def test_queries_may_be_words_or_vectors():
    vectors = Vectors(["a", "b", "c"], [[1, 0], [3, 1], [0, 1]])
    firsts = [ranking[0][0] for ranking in vectors.most_similar_each(["a", vectors["a"], [0.1, 5.0]])]
    assert firsts == ["b", "a", "c"]
    assert vectors.neighbours(vectors.matrix, topn=1).rows.tolist() == [[0], [1], [2]]
    assert vectors.neighbours().rows.shape == (3, 2)
    assert vectors.most_similar_each([]) == []
    with pytest.raises(UnknownWordError):
        vectors.most_similar_each(["a", "z"])


def test_search_makes_no_second_copy_of_the_matrix():
    vectors = Vectors(range(40_000), np.random.default_rng(2).random((40_000, 100), np.float32))
    tracemalloc.start()
    vectors.most_similar(5)
    vectors.most_similar(5, among=range(20_000))
    vectors.analogy(1, 2, 3, rule="mul")
    vectors.most_similar_each(range(110))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < vectors.matrix.nbytes / 3


@pytest.mark.parametrize("cores", [1, 3])
def test_a_large_matrix_is_shared_between_threads(monkeypatch, cores):
    monkeypatch.setattr(search, "_BYTES_A_THREAD", 1000)
    monkeypatch.setattr(search.machine, "cores", lambda: cores)
    matrix = np.random.default_rng(3).standard_normal((101, 301), np.float32)
    np.testing.assert_allclose(search.dot_products(matrix, matrix[7:9]), matrix[7:9] @ matrix.T, atol=1e-3)
