import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from wordvane import WordvaneError
from wordvane.kernels.sparse import Band, add_gram_product, multiply
from wordvane.methods.svd.solver import truncated_svd
from wordvane.run import RunOptions


def solve(matrix, rank, **options):
    with RunOptions(**{"threads": 2, "progress": False, **options}).start() as run:
        return truncated_svd(sparse.csr_array(matrix), rank, run)


def scattered(rows, columns, density=0.05):
    return sparse.random_array((rows, columns), density=density, format="csr", dtype=np.float32, rng=0)


def assert_is_the_svd(matrix, rank, rtol=2e-5):
    dense = sparse.csr_array(matrix).toarray().astype(np.float64)
    left, values, right = solve(matrix, rank)
    assert (left.shape, right.shape) == ((dense.shape[0], rank), (dense.shape[1], rank))
    assert left.dtype == values.dtype == right.dtype == np.float32
    exact = np.linalg.svd(dense, compute_uv=False)[:rank]
    np.testing.assert_allclose(values, exact, rtol=rtol, atol=1e-7 * exact[0])
    for vectors in (left, right):
        np.testing.assert_allclose(vectors.T @ vectors, np.diag(values > 0), atol=1e-4)
    assert (np.linalg.norm(dense @ right - left * values, axis=0) <= 2e-3 * values + 1e-6 * exact[0]).all()
    assert (np.linalg.norm(dense.T @ left - right * values, axis=0) <= 2e-3 * values + 1e-5 * exact[0]).all()
    return left, values, right


@pytest.mark.parametrize("width", [16, 48])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_the_kernels_match_scipy(width, index_type):
    matrix, dense = scattered(70, 30), np.random.default_rng(0).random((30, width), np.float32)
    band = Band(5, matrix.indptr[5:].astype(np.int64), matrix.indices.astype(index_type), matrix.data)
    product, total = np.ones((65, width), np.float32), np.ones_like(dense)
    multiply(band, dense, product)
    add_gram_product(band, dense, total)
    np.testing.assert_allclose(product, matrix[5:] @ dense, rtol=1e-5)
    np.testing.assert_allclose(total, 1 + matrix[5:].T @ product, rtol=1e-5)


@pytest.mark.parametrize(
    ("rows", "columns", "rank"),
    [(1, 1, 1), (12, 9, 9), (9, 12, 2), (5000, 30, 7), (600, 600, 1), (900, 500, 33), (500, 900, 100), (250, 210, 5)],
)
def test_matches_lapack(rows, columns, rank):
    assert_is_the_svd(scattered(rows, columns, 0.05 if rows > 20 else 1), rank)


@pytest.mark.parametrize("size", [30, 500])
@pytest.mark.parametrize("true_rank", [0, 1, 5, 19])
def test_past_the_true_rank_all_is_zero(size, true_rank):
    rng = np.random.default_rng(0)
    matrix = rng.integers(4, size=(size, true_rank)) @ rng.integers(4, size=(true_rank, size))
    left, values, right = assert_is_the_svd(matrix, 25)
    assert np.count_nonzero(values) == true_rank
    assert not left[:, true_rank:].any()
    assert not right[:, true_rank:].any()


def test_a_matrix_that_is_almost_all_empty():
    assert_is_the_svd(sparse.diags_array(np.r_[3.0, 2, 1, np.zeros(500)]), 8)


def test_values_far_below_the_largest_are_accurate():
    scales = sparse.diags_array(np.arange(1, 601.0) ** -1)
    assert_is_the_svd(1e9 * scales @ scattered(600, 600, 0.3) @ scales, 60, rtol=1e-3)


@pytest.mark.parametrize("copies", [20, 50, 300])
def test_every_copy_of_a_repeated_value_is_found(copies):
    assert_is_the_svd(sparse.diags_array(np.r_[np.full(copies, 3.0), np.linspace(2, 0, 900)]), 60)


@pytest.mark.parametrize("shape", [(700, 400), (400, 700), (40, 70)])
def test_empty_rows_get_zeros(shape):
    matrix = scattered(*shape, 0.2).toarray()
    matrix[7], matrix[:, 9] = 0, 0
    left, _, right = solve(matrix, 10)
    assert abs(left[7]).max() < 1e-12
    assert abs(right[9]).max() < 1e-12


def test_signs_are_fixed_whatever_the_seed():
    matrix = scattered(600, 500)
    (left, _, right), (other_left, _, other_right) = solve(matrix, 10, seed=1), solve(matrix, 10, seed=2)
    assert (left.max(0) > -left.min(0)).all()
    np.testing.assert_allclose(left, other_left, atol=5e-3)
    np.testing.assert_allclose(right, other_right, atol=5e-3)


def test_threads_change_no_bit():
    matrix = scattered(9000, 4500, 0.01)
    np.testing.assert_equal(solve(matrix, 3, threads=1), solve(matrix, 3, threads=5))


def test_a_rank_beyond_the_shape_is_refused():
    with pytest.raises(WordvaneError, match=r"at most 9 dimensions, not 10\. Lower dim"):
        solve(scattered(12, 9), 10)


def test_the_memory_that_a_refusal_names_is_enough():
    matrix = sparse.csr_array(scattered(30_000, 20_000, 0.0005) @ sparse.diags_array(1 / np.arange(1, 20_001.0)))
    solve(scattered(300, 300), 2)  # compiling takes memory too
    with pytest.raises(WordvaneError, match=r"needs \d+ MB, but memory \(--memory\) allows 5 MB") as refusal:
        solve(matrix, 20, memory="5MB")
    needed = int(str(refusal.value).split("needs ")[1].split()[0]) * 10**6
    tracemalloc.start()
    solve(matrix, 20, memory=needed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert needed / 2 < peak < needed * 1.05


def test_progress_is_reported_at_every_step_and_can_stop_the_run():
    events = []
    solve(scattered(600, 600), 30, progress=events.append)
    done = [event.done for event in events]
    assert len(done) > 10
    assert (done[0], done[-1], done.count(30)) == (0, 30, 1)

    def interrupt(event):
        if event.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solve(scattered(600, 600), 30, progress=interrupt)
