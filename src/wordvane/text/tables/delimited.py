"""CSV and TSV files."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.lines import whole_lines
from wordvane.text.tables.layout import Row, extent, find_layout, first_rows, starts_with_data
from wordvane.text.tables.rows import NO_DELIMITER, QuoteError, Rows, split_rows
from wordvane.text.tables.table import SAMPLE_ROWS, Cells, Table

_OPENING_FENCE = re.compile(rb"\s*```(?:csv|tsv|text|txt)? *\n", re.IGNORECASE)


def _unfenced(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Whole lines, without the code fence of a table that was copied from Markdown."""
    held = next(blocks, b"")
    if not (opening := _OPENING_FENCE.match(held)):
        yield from itertools.chain([held], blocks)
        return
    held = held[opening.end() :]
    for block in blocks:
        yield held
        held = block
    body, line_feed, last = held.rstrip().rpartition(b"\n")
    yield body + line_feed if last == b"```" else held


class Delimited(Table):
    """`wanted` are the columns that the user named, which show where the header is."""

    def __init__(self, data: Iterable[bytes], label: str, wanted: Sequence[str], *, header: bool, tabs: bool) -> None:
        (self._blocks,) = itertools.tee(filter(None, _unfenced(whole_lines(data))), 1)
        self.label, self.names, self._delimiter, self._start = label, [], NO_DELIMITER, 0
        self._header: Row = []
        layout = find_layout(self._blocks, wanted if header else (), tabs=tabs)
        if layout is None:
            return
        self._delimiter = layout.delimiter
        if not header:
            self.names = [str(place + 1) for place in range(max(map(len, layout.rows)))]
            return
        self._header, self._start = layout.rows[layout.top], layout.top + 1
        self.names = [cell.strip() for cell in self._header]
        if not layout.named and starts_with_data(layout):
            raise WordvaneError(
                f"{label} seems to have no header: its first row is {self._header!r:.100}. Pass --no-header "
                f"(header=False) to number the columns from 1, or if that is the header, name a {spelled('column')}."
            )

    def sample(self) -> list[list[Any]]:
        rows = first_rows(copy(self._blocks), self._delimiter, SAMPLE_ROWS)[self._start :]
        if not rows:  # raise, if a bad quote is the reason
            list(self._rows(copy(self._blocks)))
        return [[row[place] for row in rows if place < len(row)] for place in range(len(self.names))]

    def batches(self, names: Sequence[str]) -> Iterator[list[Cells]]:
        places = [self.names.index(name) for name in names]
        return ([rows.column(place) for place in places] for rows in self._rows(self._blocks))

    def _rows(self, blocks: Iterable[bytes]) -> Iterator[Rows]:
        done = 0
        try:
            for rows in split_rows(blocks, self._delimiter):
                above = max(self._start - done, 0)
                yield self._records(rows.select(slice(above, None)), done + above)
                done += len(rows.starts)
        except QuoteError:
            raise WordvaneError(
                f"Row {done + 1:,} of {self.label} has a quote that is misplaced or never closed. "
                'Write a quote inside a quoted cell as "", and check that the file is not cut short.'
            ) from None

    def _records(self, rows: Rows, above: int) -> Rows:
        """Without blank lines, and without the headers of files that were joined end to end."""
        width = len(self.names)
        if width == 1 and self._delimiter == NO_DELIMITER:
            return rows
        wide = np.flatnonzero(rows.widths > width)
        harmless = (rows.widths[wide] == width + 1) & (rows.sizes(rows.starts[wide] + width) == 0)
        for number in wide[~harmless].tolist():
            if extent(row := rows.row(number)) > width:
                raise WordvaneError(
                    f"Row {above + number + 1:,} of {self.label} has {extent(row)} cells, but the table has {width} "
                    f"columns: {row!r:.100}. Put quotes round a cell that holds {self._delimiter!r}."
                )
        if width == 1:
            return rows
        kept = rows.widths > 1
        kept[~kept] = [bool(text.strip()) for text in rows.select(~kept).column(0).texts()]
        suspects = np.flatnonzero(rows.widths == len(self._header))
        for place, name in enumerate(self._header):
            if len(suspects) and name:
                cells = rows.starts[suspects] + place
                starts = rows.bounds[cells, 0]
                same_start = rows.data[np.maximum(starts, ~starts)] == name.encode()[0]
                suspects = suspects[same_start & (rows.sizes(cells) == len(name.encode()))]
        kept[[number for number in suspects.tolist() if rows.row(number) == self._header]] = False
        return rows.select(kept)
