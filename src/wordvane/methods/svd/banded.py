"""A sparse matrix that need not be in memory."""

import mmap
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from wordvane.arrays import Array, Floats, Longs
from wordvane.kernels.sparse import Band, Margins, add_margins
from wordvane.spilling import Shelf


class Shelved(NamedTuple):
    number: int
    lengths: Longs  # of the rows


def shelve(band: Band, shelf: Shelf) -> Shelved:
    # Pages of its own go back to the system when it is freed. malloc would keep them for the thread.
    size = band.columns.nbytes + band.values.nbytes
    packed = np.frombuffer(mmap.mmap(-1, size or 1, access=mmap.ACCESS_COPY), np.uint8, size)
    np.concatenate([band.columns.view(np.uint8), band.values.view(np.uint8)], out=packed)
    return Shelved(shelf.put(packed), np.diff(band.starts))


@dataclass(frozen=True)
class Banded:
    """Float32 cells in bands of rows, which are fetched when they are needed."""

    shape: tuple[int, int]
    starts: Longs  # of each row's cells, in the whole matrix
    edges: list[int]  # the first row of each band, and the number of rows
    fetch: Callable[[int], tuple[Array, Floats]]  # a band's columns and values
    held: int  # bytes of memory

    @classmethod
    def of(cls, matrix: csr_array, held: int) -> "Banded":
        edges = [0, matrix.shape[0]]
        return cls(matrix.shape, matrix.indptr.astype(np.int64), edges, lambda _: (matrix.indices, matrix.data), held)

    @classmethod
    def on_shelf(cls, shelf: Shelf, limit: int, bands: Sequence[Shelved], columns: int) -> "Banded":
        def fetch(at: int) -> tuple[Array, Floats]:
            indices, values = shelf.get(bands[at].number).reshape(2, -1)
            return indices.view(np.int32), values.view(np.float32)

        starts = np.concatenate([[0], *(band.lengths for band in bands)]).cumsum()
        edges = np.cumsum([0, *(len(band.lengths) for band in bands)]).tolist()
        return cls((edges[-1], columns), starts, edges, fetch, min(8 * int(starts[-1]), limit))

    @property
    def cells(self) -> int:
        return int(self.starts[-1])

    def bands(self, rows: slice = slice(None)) -> Iterator[Band]:
        """The bands, cut to the given rows."""
        first, last, _ = rows.indices(self.shape[0])
        for at in range(bisect_right(self.edges, first) - 1, bisect_left(self.edges, last)):
            start, stop = max(first, self.edges[at]), min(last, self.edges[at + 1])
            yield Band(start, self.starts[start : stop + 1] - self.starts[self.edges[at]], *self.fetch(at))

    def sparse(self, rows: slice = slice(None)) -> csr_array:
        return vstack([_as_sparse(band, self.shape[1]) for band in self.bands(rows)], "csr")

    def margins(self) -> Margins:
        margins = Margins(np.zeros(self.shape[0]), np.zeros(self.shape[1]), np.zeros(self.shape[0]))
        for band in self.bands():
            add_margins(band, margins)
        return margins


def _as_sparse(band: Band, columns: int) -> csr_array:
    cells = slice(band.starts[0], band.starts[-1])
    parts = band.values[cells], band.columns[cells], (band.starts - band.starts[0]).astype(np.int32)
    return csr_array(parts, shape=(len(band.starts) - 1, columns))
