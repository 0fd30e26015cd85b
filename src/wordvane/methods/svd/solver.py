"""The truncated singular value decomposition of a sparse matrix."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from wordvane.arrays import Array, Floats
from wordvane.errors import WordvaneError
from wordvane.kernels.simd import LINE
from wordvane.methods.svd.lanczos import TOLERANCE, Lanczos, capacity
from wordvane.methods.svd.products import by_bands, inner_products, share_count, sparse_product, transform
from wordvane.options import spelled
from wordvane.progress import Event
from wordvane.run import Run

_ROUNDING = 2e-6  # of the largest singular value: anything smaller is float32's noise
_ROWS_A_STEP = 1024


def truncated_svd(matrix: csr_array, rank: int, run: Run) -> tuple[Floats, Floats, Floats]:
    """U (rows x rank), S (largest first) and V (columns x rank), such that U S V.T is nearest to the matrix.

    The largest entry of each column of U is positive. Past the matrix's own rank, all three hold zeros.
    """
    if rank > min(matrix.shape):
        raise WordvaneError(
            f"A matrix of {matrix.shape[0]:,} by {matrix.shape[1]:,} has at most {min(matrix.shape):,} dimensions, "
            f"not {rank:,}. Lower {spelled('dim')}, or use more text."
        )

    def report(settled: int) -> None:
        run.report(Event("Factorising", settled, rank, "dimensions"))

    def reserve(width: int) -> None:
        require_memory(_memory_needed(matrix, rank, width), f"Factorising to {rank:,} dimensions", run)

    reserve(LINE)
    report(0)
    wide = matrix.shape[0] < matrix.shape[1]
    tall = (matrix.T if wide else matrix).tocsr().astype(np.float32, copy=False)
    # The run's threads each call BLAS. Threads of its own would only take their cores.
    with threadpool_limits(1, "blas"):
        right = _leading_space(tall, rank, run, report, reserve)
        left = sparse_product(tall, right, run)
        values = _diagonalise(left, right, run)
    if wide:
        left, right = right, left
    signs = _signs(left)
    left *= signs
    right *= signs
    report(rank)
    return left, values, right


def require_memory(needed: int, task: str, run: Run) -> None:
    if needed > run.memory:
        raise WordvaneError(
            f"{task} needs {-(-needed // 10**6):,} MB, but {spelled('memory')} allows {run.memory / 1e6:,.0f} MB. "
            f"Raise it, or shrink the task with {spelled('dim')}, {spelled('min_count')} or {spelled('max_words')}."
        )


def _is_small(columns: int, rank: int, width: int) -> bool:
    """Whether a Lanczos basis would span about the whole space."""
    return columns <= capacity(rank, width) + 2 * width


def _memory_needed(matrix: csr_array, rank: int, width: int) -> int:
    """Bytes at the peak, with the matrix and the result."""
    short, long = sorted(matrix.shape)
    copies = 1 + (matrix.shape[0] < matrix.shape[1] or matrix.dtype != np.float32)
    held = copies * (matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes)
    if _is_small(short, rank, width):
        searching = 40 * short**2
    else:
        vectors = capacity(rank, width) + rank + width * (1 + share_count(matrix.nnz, short))
        searching = 4 * short * vectors + 40 * capacity(rank, width) ** 2
    return int(held + max(searching, 4 * (short + long) * rank + 8 * LINE * short + 40 * rank**2))


def _leading_space(
    tall: csr_array, rank: int, run: Run, report: Callable[[int], None], reserve: Callable[[int], None]
) -> Floats:
    """Orthonormal columns that span the leading right singular vectors."""
    width = LINE
    while not _is_small(tall.shape[1], rank, width):
        values, vectors = Lanczos(tall, rank, width, run).solve(report)
        # A block finds no more copies of a repeated value than it has vectors, so such a tie may hide others.
        above = values[values > (1 + TOLERANCE) * values[-1] + _ROUNDING * values[0]]
        if len(above) < width or not (above[width - 1 :] > (1 - TOLERANCE) * above[: 1 - width]).any():
            return vectors
        del vectors
        width *= 2
        reserve(width)
    products = np.zeros((tall.shape[1],) * 2)
    for row in range(0, tall.shape[0], _ROWS_A_STEP):
        band = tall[row : row + _ROWS_A_STEP].astype(np.float64)
        products += band.T @ band.toarray()
    return np.ascontiguousarray(np.linalg.eigh(products)[1][:, ::-1][:, :rank], np.float32)


def _diagonalise(left: Floats, right: Floats, run: Run) -> Floats:
    """Turn `right` and `left` = A @ right into singular vectors in place, and return the singular values."""
    products = sum(by_bands(lambda band: inner_products(left[band]), len(left), run))
    squares, axes = np.linalg.eigh(products)
    values, axes = np.sqrt(np.maximum(squares[::-1], 0)), axes[:, ::-1]
    real = values > _ROUNDING * values[0]
    transform(left, axes * real / np.where(real, values, 1), run)
    transform(right, axes * real, run)
    return np.asarray(values * real, np.float32)


def _signs(vectors: Floats) -> Array:
    """The sign of each column's largest entry. Of two that rounding could swap, the first counts."""
    highest, lowest = vectors.max(0), vectors.min(0)
    positive = highest >= -lowest
    for column in np.flatnonzero(abs(highest + lowest) < TOLERANCE * highest):
        entries = vectors[:, column]
        positive[column] = entries[np.argmax(abs(entries) > (1 - 2 * TOLERANCE) * highest[column])] > 0
    return np.where(positive, 1, -1).astype(np.float32)
