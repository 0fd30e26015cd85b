"""The rows of delimited text, a block at a time."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Bytes, Longs
from wordvane.kernels.cells import copy_cells, split_cells
from wordvane.text import limits
from wordvane.text.tables.table import Packed

NO_DELIMITER = "\0"  # no text holds it, so each row is one cell


class QuoteError(Exception):
    """The next row has a quote that is misplaced or never closed."""


class Rows(NamedTuple):
    data: Bytes
    bounds: Longs  # of each cell, as `split_cells` gives them
    starts: Longs  # each row's first cell
    widths: Longs

    def select(self, rows: object) -> "Rows":
        return self._replace(starts=self.starts[rows], widths=self.widths[rows])  # type: ignore[call-overload]

    def column(self, place: int) -> Packed:
        """A row that is too short has an empty cell."""
        bounds = self.bounds.take(self.starts + place, axis=0, mode="clip")
        bounds[self.widths <= place] = 0
        return self._packed(bounds)

    def row(self, number: int) -> list[str]:
        return self._packed(self.bounds[self.starts[number] :][: self.widths[number]]).texts()

    def sizes(self, cells: Longs) -> Longs:
        """The bytes in each of these cells, with a doubled quote as two."""
        starts, stops = self.bounds.take(cells, axis=0).T
        return np.asarray(stops - np.maximum(starts, ~starts))

    def _packed(self, bounds: Longs) -> Packed:
        out = np.empty(len(self.data) + len(bounds), np.uint8)
        return Packed(out[: copy_cells(self.data, bounds, out)].tobytes())


def split_rows(blocks: Iterable[bytes], delimiter: str) -> Iterator[Rows]:
    """Spreadsheets quote the cells of TSV and most programs do not, so there a quote may be only text."""
    held, wanted, loose = bytearray(), 0, delimiter in ("\t", NO_DELIMITER)
    for block in itertools.chain(blocks, [b""]):
        held += block
        if block and len(held) < wanted:
            continue
        data = np.frombuffer(memoryview(held).toreadonly(), np.uint8)
        lines, cells = (np.count_nonzero(data == ord(end)) for end in ("\n", delimiter))
        limits.check_cells(held, int(cells))
        bounds, ends = np.empty((lines + cells, 2), np.int64), np.zeros(lines + 1, np.int64)
        endless = wanted > 0 and (len(held) > limits.MOST_RECORD_BYTES or int(lines) > limits.MOST_CELLS)
        done, rows, bad = split_cells(data, ord(delimiter), loose, endless or not block, bounds, ends[1:])
        if rows:
            yield Rows(data, bounds, ends[:rows], np.diff(ends[: rows + 1]))
        if bad:
            raise QuoteError
        held = held[done:]
        # Waiting for twice as much keeps the work on a very long cell linear.
        wanted = min(2 * len(held), limits.MOST_RECORD_BYTES)
