"""Find the delimiter and the header of a CSV or TSV file."""

import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from typing import NamedTuple

from wordvane.text.tables.rows import NO_DELIMITER, QuoteError, split_rows
from wordvane.text.tables.table import fold, holds_text

Row = list[str]

_HEAD_ROWS = 100
_HEAD_CHARACTERS = 1 << 18
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,:/ TZ+-]*")


class Layout(NamedTuple):
    delimiter: str
    rows: list[Row]  # the first ones
    top: int  # the row where the table starts, below any title
    named: bool = False  # that row has the names that the user gave

    @property
    def width(self) -> int:
        return len(self.rows[self.top])

    @property
    def body(self) -> list[Row]:
        return [row for row in self.rows[self.top + 1 :] if any(row)]

    @property
    def regular_rows(self) -> int:
        return sum(len(row) == self.width or extent(row) == self.width for row in self.body)


def extent(row: Row) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)


def _named_top(rows: list[Row], names: Sequence[str], widest: int) -> int | None:
    wanted = set(map(fold, names))

    def is_header(top: int) -> bool:
        """A cell of data may match a name by chance, most of all a name like 2."""
        numbers = [bool(_NUMBER.fullmatch(cell)) for cell in rows[top] if cell.strip()]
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


def _are_names(row: Row) -> bool:
    return all(len(cell.split()) <= 4 and len(cell) <= 40 and not _NUMBER.fullmatch(cell) for cell in row)


def first_rows(blocks: Iterable[bytes], delimiter: str, most: int) -> list[Row]:
    """The rows before any bad quote, which may only mean that the delimiter is wrong. Few, if they are long."""
    found: list[Row] = []
    size = 0
    each = (rows.row(number) for rows in split_rows(blocks, delimiter) for number in range(len(rows.starts)))
    with suppress(QuoteError):
        for row in itertools.islice(each, most):
            found.append(row)
            size += sum(map(len, row))
            if size > _HEAD_CHARACTERS and len(found) > 10:
                break
    return found


def _layout(blocks: Iterable[bytes], delimiter: str, names: Sequence[str]) -> Layout | None:
    rows = first_rows(blocks, delimiter, _HEAD_ROWS)
    first = next((place for place, row in enumerate(rows) if extent(row)), None)
    if first is None:
        return None
    widest = Layout(delimiter, rows, _widest_top(rows))
    if (top := _named_top(rows, names, widest.top)) is not None:
        return Layout(delimiter, rows, top, named=True)
    # Rows that all have too many cells must not turn the header into a title.
    overfull = extent(rows[first]) > 1 and _are_names(rows[first]) and not _are_names(rows[widest.top])
    return widest._replace(top=first) if overfull or starts_with_data(widest) else widest


def _merit(layout: Layout) -> tuple[bool, bool, int, int]:
    first = layout.rows[layout.top]
    # Commas in a single column of prose do not make it a table, nor the rows above them a title.
    has_names = _are_names(first) and not any(cell.startswith(" ") for cell in first)
    if any(map(any, layout.rows[: layout.top])):
        believable = (has_names or layout.delimiter != ",") and 2 * layout.regular_rows > len(layout.body)
        believable |= layout.regular_rows == len(layout.body) > 10
    else:
        believable = has_names or layout.regular_rows > 0 or not layout.body
    return layout.named, layout.width > 1 and (layout.named or believable), layout.regular_rows, -layout.top


def starts_with_data(layout: Layout) -> bool:
    """Whether the first row is more like the rows below it than like their names."""
    first, body = layout.rows[layout.top], [row for row in layout.body if row != layout.rows[layout.top]]
    columns = [[row[place] for row in body if place < len(row)] for place in range(len(first))]
    pairs = [(cell, cells) for cell, cells in zip(first, columns, strict=True) if cell.strip()]
    alike = [bool(_NUMBER.fullmatch(cell)) or cell in cells for cell, cells in pairs if not holds_text(cells)]
    # Surveys name their columns by questions.
    words = [
        0 if "?" in cell or cell.endswith(":") else len(cell.split()) for cell, cells in pairs if holds_text(cells)
    ]
    return (bool(alike) and all(alike)) or min(words, default=0) > (4 if any(alike) or not alike else 12)


def find_layout(blocks: Iterator[bytes], names: Sequence[str], *, tabs: bool) -> Layout | None:
    """`blocks` is a tee, whose copies start again from the top. `names` are columns that the user asked for."""
    head = next(copy(blocks), b"").decode(errors="ignore")
    delimiters = "\t" if tabs and "\t" in head else NO_DELIMITER + "".join(one for one in "\t;,|" if one in head)
    layouts = (_layout(copy(blocks), delimiter, names) for delimiter in delimiters)
    return max(filter(None, layouts), key=_merit, default=None)


def is_plainly_a_table(lines: bytes, delimiter: str) -> bool:
    """Whether some lines are regular rows with a column of text."""
    layout = _layout([lines], delimiter, ())
    if layout is None or layout.top or layout.width < 2 or not 2 < len(layout.body) == layout.regular_rows:
        return False
    first, body = layout.rows[0], layout.body
    headed = _are_names(first) and first not in body and not any(cell.startswith(" ") for cell in first)
    tabbed = delimiter == "\t" and all(row[0] for row in body)
    return (headed or tabbed) and any(map(holds_text, zip(*body, strict=False)))
