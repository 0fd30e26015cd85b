"""A sparse matrix that may be on disk, and its products with dense matrices on a run's threads.

How the work is divided depends on the matrices alone, so no sum depends on the number of threads.
"""

import mmap
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from wordvane.arrays import Array, Floats, Longs
from wordvane.kernels.simd import LINE, aligned_zeros
from wordvane.kernels.sparse import Band, Margins, add_gram_product, add_margins, multiply
from wordvane.run import Run
from wordvane.spilling import SpillStore
from wordvane.text.documents import even_cuts

_STRIPE_ROWS = 4096
_MAX_SHARDS = 64


class StoredBand(NamedTuple):
    """A band's number in its store, and the lengths of its rows."""

    number: int
    lengths: Longs  # of the rows


def store_band(band: Band, shelf: SpillStore) -> StoredBand:
    """Pack a band into the store, which may write it to disk."""
    # Pages of its own go back to the system when it is freed. malloc would keep them for the thread.
    size = band.columns.nbytes + band.values.nbytes
    packed = np.frombuffer(mmap.mmap(-1, size or 1, access=mmap.ACCESS_COPY), np.uint8, size)
    np.concatenate([band.columns.view(np.uint8), band.values.view(np.uint8)], out=packed)
    return StoredBand(shelf.put(packed), np.diff(band.starts))


@dataclass(frozen=True)
class BandedMatrix:
    """A float32 CSR matrix in bands of consecutive rows, which are fetched when they are needed."""

    shape: tuple[int, int]
    starts: Longs  # of each row's cells, in the whole matrix
    edges: list[int]  # the first row of each band, and the number of rows
    fetch: Callable[[int], tuple[Array, Floats]]  # a band's columns and values
    held: int  # bytes of memory

    @classmethod
    def of(cls, matrix: csr_array, held: int) -> "BandedMatrix":
        """Wrap a matrix that takes `held` bytes of memory, as one band."""
        edges = [0, matrix.shape[0]]
        return cls(matrix.shape, matrix.indptr.astype(np.int64), edges, lambda _: (matrix.indices, matrix.data), held)

    @classmethod
    def from_stored(cls, shelf: SpillStore, limit: int, bands: Sequence[StoredBand], columns: int) -> "BandedMatrix":
        """Join stored bands, of which at most `limit` bytes are in memory."""

        def fetch(at: int) -> tuple[Array, Floats]:
            indices, values = shelf.get(bands[at].number).reshape(2, -1)
            return indices.view(np.int32), values.view(np.float32)

        starts = np.concatenate([[0], *(band.lengths for band in bands)]).cumsum()
        edges = np.cumsum([0, *(len(band.lengths) for band in bands)]).tolist()
        return cls((edges[-1], columns), starts, edges, fetch, min(8 * int(starts[-1]), limit))

    @property
    def cells(self) -> int:
        """The number of non-zero entries."""
        return int(self.starts[-1])

    def bands(self, rows: slice = slice(None)) -> Iterator[Band]:
        """The bands, cut to the given rows."""
        first, last, _ = rows.indices(self.shape[0])
        for at in range(bisect_right(self.edges, first) - 1, bisect_left(self.edges, last)):
            start, stop = max(first, self.edges[at]), min(last, self.edges[at + 1])
            yield Band(start, self.starts[start : stop + 1] - self.starts[self.edges[at]], *self.fetch(at))

    def sparse(self, rows: slice = slice(None)) -> csr_array:
        """A SciPy copy of the given rows."""
        return vstack([_as_sparse(band, self.shape[1]) for band in self.bands(rows)], "csr")

    def margins(self) -> Margins:
        """The sums of the rows and of the columns, and each row's sum of squares."""
        margins = Margins(np.zeros(self.shape[0]), np.zeros(self.shape[1]), np.zeros(self.shape[0]))
        for band in self.bands():
            add_margins(band, margins)
        return margins


def _as_sparse(band: Band, columns: int) -> csr_array:
    cells = slice(band.starts[0], band.starts[-1])
    parts = band.values[cells], band.columns[cells], (band.starts - band.starts[0]).astype(np.int32)
    return csr_array(parts, shape=(len(band.starts) - 1, columns))


def aligned_matrix(rows: int, columns: int) -> Floats:
    """A matrix of zeros that starts at a cache line."""
    return aligned_zeros(rows * columns).reshape(rows, columns)


def stripes(rows: int) -> list[slice]:
    """A dense matrix's rows, in parts for the threads."""
    return [slice(row, row + _STRIPE_ROWS) for row in range(0, rows, _STRIPE_ROWS)]


def inner_products(tall: Floats) -> Array:
    """tall.T @ tall in float64."""
    exact = tall.astype(np.float64)
    return exact.T @ exact


def transform(tall: Floats, coefficients: Array, run: Run) -> None:
    """Replace the first columns of `tall` by linear combinations of its first columns, in place."""
    (used, made), factors = coefficients.shape, coefficients.astype(np.float32)

    def work(stripe: slice) -> None:
        tall[stripe, :made] = tall[stripe, :used] @ factors

    run.map(work, stripes(len(tall)))


def sparse_product(matrix: BandedMatrix, dense: Floats, run: Run) -> Floats:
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


def shard_count(cells: int, columns: int) -> int:
    """The number of shards of rows: a power of 2, small enough that adding their products costs little."""
    return min(1 << max((cells // (16 * columns)).bit_length() - 1, 0), _MAX_SHARDS)


class GramProduct:
    """Multiplies blocks of vectors by matrix.T @ matrix. Each shard of the rows is summed on its own."""

    def __init__(self, matrix: BandedMatrix, width: int, run: Run) -> None:
        self.matrix, self.run = matrix, run
        self.shards = [slice(*ends) for ends in even_cuts(matrix.starts, shard_count(matrix.cells, matrix.shape[1]))]
        self.source = aligned_matrix(matrix.shape[1], width)
        self.sums = [aligned_matrix(matrix.shape[1], width) for _ in self.shards[: run.threads]]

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
        for first in range(0, len(self.shards), len(self.sums)):
            tasks = list(zip(self.shards[first:], self.sums, strict=False))
            self.run.map(work, tasks)
            self.run.map(collect, stripes(len(block)))
