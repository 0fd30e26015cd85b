"""The rows of delimited text, a block at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Bytes, Longs
from wordvane.kernels.cells import copy_cells, split_cells
from wordvane.text.tables.table import Packed

MOST_ROW_BYTES = 256 << 20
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
    held: list[bytes] = []
    size = wanted = 0
    rest, final = iter(blocks), False
    while not final:
        held.append(next(rest, b""))
        size, final = size + len(held[-1]), not held[-1]
        if size < wanted and not final:
            continue
        data = np.frombuffer(b"".join(held), np.uint8)
        lines = np.count_nonzero(data == ord("\n"))
        bounds = np.empty((lines + np.count_nonzero(data == ord(delimiter)), 2), np.int64)
        ends = np.zeros(lines + 1, np.int64)
        loose = delimiter in ("\t", NO_DELIMITER)
        done, rows, bad = split_cells(data, ord(delimiter), loose, final or size > MOST_ROW_BYTES, bounds, ends[1:])
        if rows:
            yield Rows(data, bounds, ends[:rows], np.diff(ends[: rows + 1]))
        if bad:
            raise QuoteError
        # Waiting for twice as much keeps the work on a very long cell linear.
        held, size = [data[done:].tobytes()], size - done
        wanted = 2 * size
