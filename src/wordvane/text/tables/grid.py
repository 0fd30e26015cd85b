"""Tables that come as rows of text cells, from CSV or a spreadsheet, and where their header is."""

import itertools
import operator
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.options import Reading
from wordvane.text.tables.table import SAMPLE_ROWS, Cells, Table, fold, holds_text, is_text_name

Row = list[str]

LAYOUT_ROWS = 100
_HEAD_CHARACTERS = 1 << 18
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,:/ TZ+-]*")


class Layout(NamedTuple):
    rows: list[Row]  # the first ones
    top: int  # the row where the table starts, below any title
    named: bool = False  # that row has the names that the user gave

    @property
    def header(self) -> Row:
        return self.rows[self.top]

    @property
    def title(self) -> list[Row]:
        return [row for row in self.rows[: self.top] if any(row)]

    @property
    def body(self) -> list[Row]:
        return [row for row in self.rows[self.top + 1 :] if any(row)]

    @property
    def regular_rows(self) -> int:
        return sum(len(self.header) in (len(row), extent(row)) for row in self.body)

    @property
    def columns(self) -> list[tuple[str, list[str]]]:
        """Each filled cell of the first row, and the cells below it."""
        body = [row for row in self.body if row != self.header]
        cells = [[row[place] for row in body if place < len(row)] for place in range(len(self.header))]
        return [column for column in zip(self.header, cells, strict=True) if column[0].strip()]


def is_number(cell: str) -> bool:
    """A number, a date or a time."""
    return bool(_NUMBER.fullmatch(cell))


def are_names(row: Row) -> bool:
    return all(len(cell) <= 40 and len(cell.split()) <= 4 and not is_number(cell) for cell in row)


def extent(row: Row) -> int:
    """The number of cells up to the last filled one."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)


def first_batches(batches: Iterator[list[Row]], rows: int) -> Iterator[list[Row]]:
    """Enough batches for this many rows, or fewer if the rows are long."""
    count = size = 0
    for batch in batches:
        yield batch
        count, size = count + len(batch), size + sum(map(len, itertools.chain.from_iterable(batch)))
        if count >= rows or (size > _HEAD_CHARACTERS and count > 10):
            return


def _named_top(rows: list[Row], names: Sequence[str], widest: int) -> int | None:
    wanted = set(map(fold, names))

    def is_header(top: int) -> bool:
        """A cell of data may match a name by chance, most of all a name like 2."""
        numbers = [is_number(cell) for cell in rows[top] if cell.strip()]
        return all(numbers) if any(map(str.isdecimal, wanted)) else top <= widest or not any(numbers)

    tops = [top for top, row in enumerate(rows[:30]) if wanted and wanted <= {fold(cell[:1000]) for cell in row}]
    # A title may be the name of a column too, as in "Reviews".
    return max(list(filter(is_header, tops))[:2], key=lambda top: extent(rows[top]), default=None)


def _widest_top(rows: list[Row]) -> int:
    """The first row that reaches as far as the table does."""
    filled = [row for row in rows if extent(row)]
    usual = statistics.mode(map(len, reversed(filled)))
    reach = max(statistics.median_low(map(extent, filled)), min(2, max(extent(r) for r in filled if len(r) == usual)))
    top = next(top for top, row in enumerate(rows) if extent(row) >= reach)
    # With one column, a title shows only by the blank line between it and a one-word name.
    if reach == 1 and [len("".join(row).split()) for row in rows[top + 1 : top + 3]] == [0, 1]:
        return top + 2 * (len("".join(rows[top]).split()) > 1)
    return top


def starts_with_data(layout: Layout) -> bool:
    """Whether the first row is more like the rows below it than like their names."""
    columns = layout.columns
    alike = [is_number(cell) or cell in cells for cell, cells in columns if not holds_text(cells)]
    # Surveys name their columns by questions.
    words = [
        0 if "?" in cell or cell.endswith(":") else len(cell.split()) for cell, cells in columns if holds_text(cells)
    ]
    # A number heads a column of row numbers or ids only if the header is missing.
    numbered = all(map(is_number, [layout.header[0], *columns[0][1]])) and bool(columns[0][1])
    if numbered and not any(is_text_name(name.strip()) for name, _ in columns):
        return True
    return (bool(alike) and all(alike)) or min(words, default=0) > (4 if any(alike) or not alike else 12)


def find_layout(rows: list[Row], names: Sequence[str]) -> Layout | None:
    """Where the table starts, or None if the rows are blank. `names` are columns that the user asked for."""
    first = next((place for place, row in enumerate(rows) if extent(row)), None)
    if first is None:
        return None
    rows = rows[: first + LAYOUT_ROWS]
    widest = Layout(rows, _widest_top(rows))
    if (top := _named_top(rows, names, widest.top)) is not None:
        return Layout(rows, top, named=True)
    # Rows that all have too many cells must not turn the header into a title.
    overfull = extent(rows[first]) > 1 and are_names(rows[first]) and not are_names(widest.header)
    return widest._replace(top=first) if overfull or starts_with_data(widest) else widest


class Grid(Table):
    """`head` has the first rows, and `start` is the first row of data, below the header and any title."""

    typed = False

    def __init__(self, batches: Iterator[list[Row]], label: str, reading: Reading) -> None:
        self.label, self.names = label, []
        self.head = list(itertools.chain.from_iterable(first_batches(batches, SAMPLE_ROWS)))
        while self.head and not any(map(extent, self.head)) and len(self.head) < 1000 * SAMPLE_ROWS:
            if not (more := next(batches, None)):
                break
            self.head += more
        self._rest, self.start = batches, 0
        self._layout = layout = find_layout(self.head, reading.header_names)
        if layout is None:
            return
        if reading.header is False:
            self.names = [str(place + 1) for place in range(max(map(len, layout.rows)))]
            return
        self.start, self.names = layout.top + 1, [cell.strip() for cell in layout.header]
        self._doubtful = not layout.named and not reading.header and starts_with_data(layout)

    def choose(self, names: Sequence[str]) -> list[str]:
        self._require_header()
        return super().choose(names)

    def absent(self, name: str) -> str:
        self._require_header(numbered=name.isdecimal())
        return super().absent(name)

    def _require_header(self, *, numbered: bool = False) -> None:
        if self._layout and self.start and (self._doubtful or numbered):
            raise WordvaneError(
                f"{self.label} seems to have no header: its first row is {self._layout.header!r:.100}. Pass "
                f"--no-header (header=False) to number the columns from 1, or if that is the header, name a "
                f"{spelled('column')}. If each row is a basket or a walk, pass {spelled('items')}."
            )

    def rows(self) -> Iterator[list[Row]]:
        """All the rows as they are, from the first line on. This can be done once, instead of `batches`."""
        return itertools.chain([self.head], self._rest)

    def sample(self) -> list[list[str]]:
        rows = self.head[self.start :][:SAMPLE_ROWS]
        return [[row[place] for row in rows if place < len(row)] for place in range(len(self.names))]

    def batches(self, names: Sequence[str]) -> Iterator[list[Cells]]:
        getters = [operator.itemgetter(self.names.index(name)) for name in names]
        for rows in self._records(itertools.chain([self.head[self.start :]], self._rest)):
            yield [list(map(getter, rows)) for getter in getters]

    def _records(self, batches: Iterable[list[Row]]) -> Iterator[list[Row]]:
        """Rows of the table's width, without blank lines and the headers of files that were joined end to end."""
        width, done, folded = len(self.names), self.start, list(map(fold, self.names))
        spellings = {
            mark + case(name)
            for name in (self._layout.header if self._layout else ())
            for case in (str, str.strip, str.lower, str.upper, str.title)
            for mark in ("", "\ufeff")
        }
        # Numbers as names, which pandas writes by default, cannot be told from data.
        if width == 1 or not self.start or all(is_number(name) for name in self.names if name):
            spellings.clear()
        order: list[int] | None = None  # of the columns, since a header that lists them differently
        for rows in batches:
            regular = order is None and set(map(len, rows)) == {width}
            if regular and (not spellings or spellings.isdisjoint(map(operator.itemgetter(0), rows))):
                yield rows
            else:
                kept = []
                for number, row in enumerate(rows, done + 1):
                    if len(row) < 2 <= width and not extent(row):
                        continue
                    row = row if len(row) == width else self._fitted(row, number)
                    again = [fold(cell.strip('\ufeff"')) for cell in row] if row[0] in spellings else []
                    if sorted(again) == sorted(folded):
                        order = None if again == folded else list(map(again.index, folded))
                    else:
                        kept.append([row[place] for place in order] if order else row)
                yield kept
            done += len(rows)

    def _fitted(self, row: Row, number: int) -> Row:
        width = len(self.names)
        if extent(row) > width:
            raise WordvaneError(
                f"Row {number:,} of {self.label} has {extent(row)} cells, but the table has {width} columns: "
                f"{row!r:.100}. Put quotes round a cell that holds the delimiter, or name the right "
                f"{spelled('delimiter')}. If each row is a basket or a walk, pass {spelled('items')}."
            )
        return row[:width] + [""] * (width - len(row))
