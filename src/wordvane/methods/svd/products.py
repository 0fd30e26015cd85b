"""Products of tall matrices on a run's threads.

How the work is divided depends on the matrices alone, so no sum depends on the number of threads.
"""

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.kernels.simd import LINE, aligned_zeros
from wordvane.kernels.sparse import add_gram_product, multiply
from wordvane.methods.svd.banded import Banded
from wordvane.run import Run
from wordvane.text.weighting import even_cuts

_STRIPE_ROWS = 4096
_MOST_SHARES = 64


def aligned_matrix(rows: int, columns: int) -> Floats:
    return aligned_zeros(rows * columns).reshape(rows, columns)


def stripes(rows: int) -> list[slice]:
    """A dense matrix's rows, in parts for the threads."""
    return [slice(row, row + _STRIPE_ROWS) for row in range(0, rows, _STRIPE_ROWS)]


def inner_products(tall: Floats) -> Array:
    """tall.T @ tall in float64."""
    exact = tall.astype(np.float64)
    return exact.T @ exact


def transform(tall: Floats, mixture: Array, run: Run) -> None:
    """Replace the first columns of `tall` by mixtures of its first columns, in place."""
    (used, made), factors = mixture.shape, mixture.astype(np.float32)

    def work(stripe: slice) -> None:
        tall[stripe, :made] = tall[stripe, :used] @ factors

    run.map(work, stripes(len(tall)))


def sparse_product(matrix: Banded, dense: Floats, run: Run) -> Floats:
    """matrix @ dense, a few columns at a time so that they stay in the cache."""
    out, panel = np.empty((matrix.shape[0], dense.shape[1]), np.float32), aligned_matrix(len(dense), LINE)

    def work(stripe: slice) -> None:
        for band in matrix.bands(stripe):
            product = np.empty((len(band.starts) - 1, panel.shape[1]), np.float32)
            multiply(band, panel, product)
            target[band.first : band.first + len(product)] = product[:, : target.shape[1]]

    for column in range(0, dense.shape[1], panel.shape[1]):
        target = out[:, column : column + panel.shape[1]]
        panel[:, : target.shape[1]] = dense[:, column : column + panel.shape[1]]
        run.map(work, stripes(len(out)))
    return out


def share_count(cells: int, columns: int) -> int:
    """A power of 2, small enough that adding up the shares costs little beside making them."""
    return min(1 << max((cells // (16 * columns)).bit_length() - 1, 0), _MOST_SHARES)


class GramProduct:
    """Multiplies blocks of vectors by matrix.T @ matrix. Each share of the rows is summed on its own."""

    def __init__(self, matrix: Banded, width: int, run: Run) -> None:
        self.matrix, self.run = matrix, run
        self.shares = [slice(*ends) for ends in even_cuts(matrix.starts, share_count(matrix.cells, matrix.shape[1]))]
        self.source = aligned_matrix(matrix.shape[1], width)
        self.sums = [aligned_matrix(matrix.shape[1], width) for _ in self.shares[: run.threads]]

    def apply(self, block: Floats) -> None:
        """Replace the block by its product."""

        def work(task: tuple[slice, Floats]) -> None:
            for band in self.matrix.bands(task[0]):
                add_gram_product(band, self.source, task[1])

        def collect(stripe: slice) -> None:
            for _, total in tasks:
                block[stripe] += total[stripe]
                total[stripe] = 0

        self.source[:], block[:] = block, 0
        for first in range(0, len(self.shares), len(self.sums)):
            tasks = list(zip(self.shares[first:], self.sums, strict=False))
            self.run.map(work, tasks)
            self.run.map(collect, stripes(len(block)))
