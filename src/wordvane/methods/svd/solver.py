"""The truncated singular value decomposition of a sparse matrix."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from wordvane.arrays import Floats
from wordvane.errors import WordvaneError
from wordvane.kernels.simd import LINE
from wordvane.methods.svd.banded import Banded
from wordvane.methods.svd.lanczos import TOLERANCE, Lanczos, capacity
from wordvane.methods.svd.products import inner_products, share_count, sparse_product, stripes, transform
from wordvane.options import spelled
from wordvane.progress import Event
from wordvane.run import Run

Factors = tuple[Floats, Floats, Floats]

_ROUNDING = 2e-6  # of the largest singular value: anything smaller is float32's noise
_TIE = 1e-4  # eigenvalues that are nearer than this may be copies of one
_ROWS_A_STEP = 1024


def truncated_svd(matrix: csr_array, rank: int, run: Run) -> Factors:
    """U (rows x rank), S (largest first) and V (columns x rank), such that U S V.T is nearest to the matrix.

    The largest entry of each column of U is positive. Past the matrix's own rank, all three hold zeros.
    """
    if rank > min(matrix.shape):
        raise WordvaneError(
            f"A matrix of {matrix.shape[0]:,} by {matrix.shape[1]:,} has at most {min(matrix.shape):,} dimensions, "
            f"not {rank:,}. Lower {spelled('dim')}, or use more text."
        )
    wide = matrix.shape[0] < matrix.shape[1]  # the work is least with the shorter side as the columns
    size = matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes
    held = 2 * size if wide or matrix.dtype != np.float32 else size
    reserve(held, max(matrix.shape), min(matrix.shape), matrix.nnz, rank, run)
    tall = Banded.of((matrix.T if wide else matrix).astype(np.float32, copy=False).tocsr(), held)
    left, values, right = unsigned_svd(tall, rank, run)
    return with_fixed_signs(right, values, left) if wide else with_fixed_signs(left, values, right)


def unsigned_svd(matrix: Banded, rank: int, run: Run) -> Factors:
    """As `truncated_svd`, but for the signs."""

    def report(settled: int) -> None:
        run.report(Event("Factorising", settled, rank, "dimensions"))

    report(0)
    # The run's threads each call BLAS. Threads of its own would only take their cores.
    with threadpool_limits(1, "blas"):
        right = _leading_space(matrix, rank, run, report)
        left = sparse_product(matrix, right, run)
        values = _diagonalise(left, right, run)
    report(rank)
    return left, values, right


def with_fixed_signs(left: Floats, values: Floats, right: Floats) -> Factors:
    """Make each left column's largest entry positive, in place. Of two that rounding could swap, the first counts."""
    highest, lowest = left.max(0), left.min(0)
    positive = highest >= -lowest
    for column in np.flatnonzero(abs(highest + lowest) < TOLERANCE * highest):
        entries = left[:, column]
        positive[column] = entries[np.argmax(abs(entries) > (1 - 2 * TOLERANCE) * highest[column])] > 0
    signs = np.where(positive, 1, -1).astype(np.float32)
    left *= signs
    right *= signs
    return left, values, right


def reserve(held: int, rows: int, columns: int, cells: int, rank: int, run: Run, width: int = LINE) -> int:
    """The bytes at the solver's peak, with its result and `held` for the matrix; an error if they are too many."""
    if _is_small(columns, rank, width):
        searching = 40 * columns**2
    else:
        blocks = 2 + min(share_count(cells, columns), run.threads)
        searching = 4 * columns * (capacity(rank, width) + max(rank, blocks * width)) + 40 * capacity(rank, width) ** 2
    needed = held + max(searching, 4 * (rows + columns) * rank + 4 * LINE * columns + 40 * rank**2)
    require_memory(needed, f"Factorising to {rank:,} dimensions", run)
    return needed


def require_memory(needed: int, task: str, run: Run) -> None:
    if needed > run.memory:
        raise WordvaneError(
            f"{task} needs {-(-needed // 10**6):,} MB, but {spelled('memory')} allows {run.memory / 1e6:,.0f} MB. "
            f"Raise it, or shrink the task with {spelled('dim')}, {spelled('min_count')} or {spelled('max_words')}."
        )


def _is_small(columns: int, rank: int, width: int) -> bool:
    """Whether a Lanczos basis would span about the whole space."""
    return columns <= capacity(rank, width) + 2 * width


def _leading_space(tall: Banded, rank: int, run: Run, report: Callable[[int], None]) -> Floats:
    """Orthonormal columns that span the leading right singular vectors."""
    width = LINE
    while not _is_small(tall.shape[1], rank, width):
        values, vectors = Lanczos(tall, rank, width, run).solve(report)
        # A block finds no more copies of a repeated value than it has vectors, so such a tie may hide others.
        above = values[values > (1 + TOLERANCE) * values[-1] + _ROUNDING * values[0]]
        if len(above) < width or not (above[width - 1 :] > (1 - _TIE) * above[: 1 - width]).any():
            return vectors
        del vectors
        width *= 2
        reserve(tall.held, *tall.shape, tall.cells, rank, run, width)
    products = np.zeros((tall.shape[1],) * 2)
    for row in range(0, tall.shape[0], _ROWS_A_STEP):
        part = tall.sparse(slice(row, row + _ROWS_A_STEP)).astype(np.float64)
        products += part.T @ part.toarray()
    return np.ascontiguousarray(np.linalg.eigh(products)[1][:, ::-1][:, :rank], np.float32)


def _diagonalise(left: Floats, right: Floats, run: Run) -> Floats:
    """Turn `right` and `left` = A @ right into singular vectors in place, and return the singular values."""
    products = np.zeros((left.shape[1],) * 2)
    parts = [left[stripe] for stripe in stripes(len(left))]
    for first in range(0, len(parts), run.threads):  # few at a time, as each result is rank x rank
        for part in run.map(inner_products, parts[first : first + run.threads]):
            products += part
    squares, axes = np.linalg.eigh(products)
    values, axes = np.sqrt(np.maximum(squares[::-1], 0)), axes[:, ::-1]
    real = values > _ROUNDING * values[0]
    transform(left, axes * real / np.where(real, values, 1), run)
    transform(right, axes * real, run)
    return np.asarray(values * real, np.float32)
