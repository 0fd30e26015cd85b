"""Products of tall matrices on a run's threads.

How the work is divided depends on the matrices alone, so no sum depends on the number of threads.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

from wordvane.arrays import Array, Floats
from wordvane.kernels.simd import LINE, aligned_zeros, round_up
from wordvane.kernels.sparse import add_gram_product, multiply
from wordvane.run import Run

Result = TypeVar("Result")

_BAND_ROWS = 4096
_CELLS_A_SLAB = 1 << 18
_MOST_SHARES = 64


def aligned_matrix(rows: int, columns: int) -> Floats:
    return aligned_zeros(rows * columns).reshape(rows, columns)


def by_bands(function: Callable[[slice], Result], rows: int, run: Run) -> list[Result]:
    """Call `function` on the threads for each band of a dense matrix's rows."""
    return run.map(function, [slice(row, row + _BAND_ROWS) for row in range(0, rows, _BAND_ROWS)])


def slabs(matrix: csr_array, count: int | None = None) -> list[tuple[int, int]]:
    """Ranges of rows that hold about equally many cells: `count` of them, or enough to make each small."""
    targets = np.linspace(0, matrix.nnz, (count or matrix.nnz // _CELLS_A_SLAB + 1) + 1)[1:-1]
    return list(pairwise(sorted({0, *np.searchsorted(matrix.indptr, targets).tolist(), matrix.shape[0]})))


def inner_products(tall: Floats) -> Array:
    """tall.T @ tall in float64."""
    exact = tall.astype(np.float64)
    return exact.T @ exact


def transform(tall: Floats, mixture: Array, run: Run) -> None:
    """Replace the first columns of `tall` by mixtures of its first columns, in place."""
    (used, made), factors = mixture.shape, mixture.astype(np.float32)

    def work(band: slice) -> None:
        tall[band, :made] = tall[band, :used] @ factors

    by_bands(work, len(tall), run)


def sparse_product(matrix: csr_array, dense: Floats, run: Run) -> Floats:
    """matrix @ dense, a few columns at a time so that they stay in the cache."""
    out, panel = np.empty((matrix.shape[0], dense.shape[1]), np.float32), aligned_matrix(len(dense), 2 * LINE)

    def work(slab: tuple[int, int]) -> None:
        first, last = slab
        for start in range(first, last, _BAND_ROWS):
            stop = min(start + _BAND_ROWS, last)
            product = np.empty((stop - start, panel.shape[1]), np.float32)
            multiply(matrix.indptr[start : stop + 1], matrix.indices, matrix.data, panel, product)
            target[start:stop] = product[:, : target.shape[1]]

    for column in range(0, dense.shape[1], panel.shape[1]):
        target = out[:, column : column + panel.shape[1]]
        panel[:, : target.shape[1]] = dense[:, column : column + panel.shape[1]]
        run.map(work, slabs(matrix))
    return out


def share_count(cells: int, columns: int) -> int:
    """A power of 2, small enough that adding up the shares costs little beside making them."""
    return min(1 << max((cells // (16 * columns)).bit_length() - 1, 0), _MOST_SHARES)


class GramProduct:
    """Multiplies blocks of vectors by matrix.T @ matrix. Each share of the rows has a sum of its own."""

    def __init__(self, matrix: csr_array, width: int, run: Run) -> None:
        assert width == round_up(width, LINE)
        self.matrix, self.run = matrix, run
        shares = slabs(matrix, share_count(matrix.nnz, matrix.shape[1]))
        self.shares = [(matrix.indptr[a : b + 1], aligned_matrix(matrix.shape[1], width)) for a, b in shares]

    def apply(self, block: Floats) -> None:
        """Replace a contiguous block by its product."""

        def work(share: tuple[Array, Floats]) -> None:
            starts, total = share
            total.fill(0)
            add_gram_product(starts, self.matrix.indices, self.matrix.data, block, total)

        def add_up(band: slice) -> None:
            block[band] = self.shares[0][1][band]
            for _, total in self.shares[1:]:
                block[band] += total[band]

        self.run.map(work, self.shares)
        by_bands(add_up, len(block), self.run)
