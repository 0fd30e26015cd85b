"""The truncated SVD of a sparse matrix, by block Lanczos with thick restarts and full orthogonalisation."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from wordvane.arrays import Array, Floats
from wordvane.errors import WordvaneError
from wordvane.kernels.simd import LINE, round_up
from wordvane.methods.svd.matrix import (
    BandedMatrix,
    GramProduct,
    aligned_matrix,
    inner_products,
    shard_count,
    sparse_product,
    stripes,
    transform,
)
from wordvane.options import spelled
from wordvane.progress import Event
from wordvane.run import Run

Factors = tuple[Floats, Floats, Floats]

_ROUNDING = 2e-6  # of the largest singular value: anything smaller is float32's noise
_TIE = 1e-4  # eigenvalues that are nearer than this may be copies of one
_ROWS_PER_STEP = 1024

TOLERANCE = 1e-3  # of each residual, as a share of its eigenvalue; the value's own error is about its square
_NEGLIGIBLE = 1e-11  # of the largest eigenvalue


def truncated_svd(matrix: csr_array, rank: int, run: Run) -> Factors:
    """The best approximation U S V.T of a given rank.

    Args:
        matrix: the sparse matrix to factorise.
        rank: the number of singular values to keep.
        run: the threads, memory budget and seed.

    Returns:
        U (rows x rank), S (largest first) and V (columns x rank). The largest entry of each column of U is positive.
        Past the matrix's own rank, all three hold zeros.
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
    tall = BandedMatrix.of((matrix.T if wide else matrix).astype(np.float32, copy=False).tocsr(), held)
    left, values, right = unsigned_svd(tall, rank, run)
    return with_fixed_signs(right, values, left) if wide else with_fixed_signs(left, values, right)


def unsigned_svd(matrix: BandedMatrix, rank: int, run: Run) -> Factors:
    """U, S and V as `truncated_svd` gives them, but with arbitrary signs."""

    def report(converged: int) -> None:
        run.report(Event("Factorising", converged, rank, "dimensions"))

    report(0)
    # The run's threads each call BLAS. Threads of its own would only take their cores.
    with threadpool_limits(1, "blas"):
        right = _leading_space(matrix, rank, run, report)
        left = sparse_product(matrix, right, run)
        values = _diagonalise(left, right, run)
    report(rank)
    return left, values, right


def with_fixed_signs(left: Floats, values: Floats, right: Floats) -> Factors:
    """Make each left column's largest entry positive, in place. A near tie goes to the first entry."""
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
    """The solver's peak memory in bytes, with its result and `held` for the matrix. Raises if over budget."""
    if _is_small(columns, rank, width):
        searching = 40 * columns**2
    else:
        blocks = 2 + min(shard_count(cells, columns), run.threads)
        searching = 4 * columns * (capacity(rank, width) + max(rank, blocks * width)) + 40 * capacity(rank, width) ** 2
    needed = held + max(searching, 4 * (rows + columns) * rank + 4 * LINE * columns + 40 * rank**2)
    require_memory(needed, f"Factorising to {rank:,} dimensions", run)
    return needed


def require_memory(needed: int, task: str, run: Run) -> None:
    """Refuse a task that needs more bytes than the run's budget."""
    if needed > run.memory:
        raise WordvaneError(
            f"{task} needs {-(-needed // 10**6):,} MB, but {spelled('memory')} allows {run.memory / 1e6:,.0f} MB. "
            f"Raise it, or shrink the task with {spelled('dim')}, {spelled('min_count')} or {spelled('max_words')}."
        )


def _is_small(columns: int, rank: int, width: int) -> bool:
    """Whether a Lanczos basis would span about the whole space."""
    return columns <= capacity(rank, width) + 2 * width


def _leading_space(tall: BandedMatrix, rank: int, run: Run, report: Callable[[int], None]) -> Floats:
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
    for row in range(0, tall.shape[0], _ROWS_PER_STEP):
        part = tall.sparse(slice(row, row + _ROWS_PER_STEP)).astype(np.float64)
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


def capacity(rank: int, width: int) -> int:
    """The number of vectors in a full Lanczos basis."""
    return round_up(rank, width) + max(round_up(rank, width), 10 * width)


class Lanczos:
    """An orthonormal basis Q, and the next block W, with (A.T @ A) Q = Q H + W R for a small H and R."""

    def __init__(self, matrix: BandedMatrix, rank: int, width: int, run: Run) -> None:
        self.rank, self.width, self.run, self.size = rank, width, run, 0
        self.rng = np.random.default_rng(run.seed)
        self.gram = GramProduct(matrix, width, run)
        self.basis = np.empty((matrix.shape[1], capacity(rank, width)), np.float32)
        self.projected = np.zeros((self.basis.shape[1],) * 2)  # the upper triangle of H
        self.block = aligned_matrix(len(self.basis), width)
        self.block[:] = self.rng.random(self.block.shape, np.float32) - 0.5
        self.gram.apply(self.block)  # so that empty columns of A get exact zeros
        self._orthonormalise(0)

    def solve(self, report: Callable[[int], None]) -> tuple[Array, Floats]:
        """The eigenvalues, largest first, and their vectors. `report` is told how many are converged."""
        rank, width, full = self.rank, self.width, self.basis.shape[1]
        keep = rank + (full - rank) // 3
        keep, coupled, converged, unchecked = full - round_up(full - keep, width), 0, 0, 0
        while True:
            start, self.size = self.size, self.size + width
            self.basis[:, start : self.size] = self.block
            self.gram.apply(self.block)
            self.projected[: self.size, start : self.size], remainder = self._orthonormalise(coupled)
            coupled = start
            report(converged)
            # A check costs about size ** 3 in these units, which holds checks to a tenth of the work.
            unchecked += self.gram.matrix.cells + len(self.basis) * self.size // 2
            if self.size < full and (self.size <= rank or unchecked < self.size**3):
                continue
            unchecked = 0
            values, coefficients = np.linalg.eigh(self.projected[: self.size, : self.size], "U")
            values, coefficients = values[::-1], coefficients[:, ::-1]
            residuals = np.linalg.norm(remainder @ coefficients[start:, :rank], axis=0)
            converged = int((residuals <= TOLERANCE * abs(values[:rank]) + _NEGLIGIBLE * abs(values[0])).sum())
            if converged == rank:
                transform(self.basis, coefficients[:, :rank], self.run)
                del self.gram, self.block  # room for the copy
                return values[:rank], self.basis[:, :rank].copy()
            if self.size == full:
                transform(self.basis, coefficients[:, :keep], self.run)
                self.projected[:keep, :keep] = np.diag(values[:keep])
                self.size, coupled = keep, 0

    def _orthonormalise(self, coupled: int) -> tuple[Array, Array]:
        """Make the block orthonormal and orthogonal to the basis. Returns its parts along each of the two.

        But for rounding, it has no part along the vectors before `coupled`, so the first pass skips them.
        """
        along_basis, along_block = np.zeros((self.size, self.width)), np.eye(self.width)
        first_pass = True
        while True:
            removed, products = self._project_out(self.basis[:, coupled : self.size])
            along_basis[coupled:] += removed @ along_block
            squares, axes = np.linalg.eigh(products)
            # What is left of a direction that lay in the basis is noise, and a random one takes its place.
            lost = squares <= (1e-14 * squares[-1] if first_pass else 1e-8)
            lengths = np.sqrt(np.where(lost, 1, squares))
            transform(self.block, axes / lengths, self.run)
            along_block = (axes * lengths * ~lost).T @ along_block
            if lost.any():
                self.block[:, lost] = self.rng.normal(0, len(self.block) ** -0.5, (len(self.block), lost.sum()))
            if not first_pass and squares[0] > 0.25:
                return along_basis, along_block
            first_pass, coupled = False, 0

    def _project_out(self, vectors: Floats) -> tuple[Floats, Array]:
        """Remove the block's parts along `vectors`. Returns them, and the inner products of what is left."""
        block = self.block
        parts: Floats = np.sum(
            self.run.map(lambda stripe: vectors[stripe].T @ block[stripe], stripes(len(block))), axis=0
        )

        def subtract(stripe: slice) -> Array:
            block[stripe] -= vectors[stripe] @ parts
            return inner_products(block[stripe])

        return parts, np.sum(self.run.map(subtract, stripes(len(block))), axis=0)
