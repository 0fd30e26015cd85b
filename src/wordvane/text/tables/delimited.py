"""CSV and TSV files."""

import csv
import itertools
import operator
import re
import statistics
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from typing import Any, NamedTuple

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.files import BLOCK_BYTES
from wordvane.text.lines import lines_of, whole_lines
from wordvane.text.tables.table import SAMPLE_ROWS, Cells, Table, fold, holds_text

Row = list[str]

MOST_CELL_CHARACTERS = 1 << 27
_DELIMITERS = "\t;,|"
_NO_DELIMITER = "\0"  # no text holds it, so each row is one cell
_HEAD_ROWS = 100
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,:/ TZ+-]*")
_FIRST_LINE_CUT = re.compile(r"[^\n\r]{0,200}?(?:\t|[,;][^ ])")


class _Layout(NamedTuple):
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
        return sum(len(row) == self.width or _extent(row) == self.width for row in self.body)


def _rows(blocks: Iterable[str], delimiter: str) -> Iterator[Row]:
    if csv.field_size_limit() < MOST_CELL_CHARACTERS:
        csv.field_size_limit(MOST_CELL_CHARACTERS)
    if delimiter in ("\t", _NO_DELIMITER):
        return itertools.chain.from_iterable(_loosely_quoted_rows(iter(blocks), delimiter))
    lines = itertools.chain.from_iterable(map(lines_of, blocks))
    return _quoted_rows(lines, delimiter)


def _quoted_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    ended = map(operator.add, lines, itertools.repeat("\n"))
    return csv.reader(ended, delimiter=delimiter, strict=True, skipinitialspace=delimiter in ",;")


def _loosely_quoted_rows(blocks: Iterator[str], delimiter: str) -> Iterator[Iterable[Row]]:
    """Spreadsheets quote the cells of a TSV file, and most programs do not. A quote counts where it makes sense."""
    pending: deque[str] = deque()

    def following(taken: list[str]) -> Iterator[str]:
        while True:
            if not pending:
                pending.extend(lines_of(next(blocks, "")))
            if not pending:
                return
            taken.append(pending.popleft())
            yield taken[-1]

    for block in blocks:
        if '"' not in block:
            yield map(str.split, lines_of(block), itertools.repeat(delimiter))
            continue
        pending.extend(lines_of(block))
        while pending:
            line = pending.popleft()
            row = line.split(delimiter)
            if line.startswith('"') or delimiter + '"' in line:
                taken: list[str] = []
                with suppress(csv.Error):
                    quoted = next(_quoted_rows(itertools.chain([line], following(taken)), delimiter))
                    if not taken or len(row) == 1 or any(other.count(delimiter) + 1 != len(row) for other in taken):
                        row, taken = quoted, []
                pending.extendleft(reversed(taken))
            yield [row]


def _extent(row: Row) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)


def _named_top(rows: list[Row], names: Sequence[str]) -> int | None:
    wanted = set(map(fold, names))
    tops = [top for top, row in enumerate(rows) if wanted and wanted <= {fold(cell[:1000]) for cell in row}]
    # A title may be the name of a column too, as in "Reviews".
    return max(tops[:2], key=lambda top: _extent(rows[top]), default=None)


def _widest_top(rows: list[Row]) -> int:
    """The first row that reaches as far as the table does."""
    filled = [row for row in rows if _extent(row)]
    usual = statistics.mode(map(len, reversed(filled)))
    reach = max(statistics.median_low(map(_extent, filled)), min(2, max(_extent(r) for r in filled if len(r) == usual)))
    top = next(top for top, row in enumerate(rows) if _extent(row) >= reach)
    # With one column, a title shows only by the blank line between it and a one-word name.
    if reach == 1 and [len("".join(row).split()) for row in rows[top + 1 : top + 3]] == [0, 1]:
        return top + 2 * (len("".join(rows[top]).split()) > 1)
    return top


def _are_names(row: Row) -> bool:
    return all(len(cell.split()) <= 4 and len(cell) <= 40 and not _NUMBER.fullmatch(cell) for cell in row)


def _first_rows(blocks: Iterable[str], delimiter: str, most: int) -> list[Row]:
    """The rows before any error, which may only mean that the delimiter is wrong. Few, if they are long."""
    rows: list[Row] = []
    size = 0
    with suppress(csv.Error):
        for row in itertools.islice(_rows(blocks, delimiter), most):
            rows.append(row)
            size += sum(map(len, row))
            if size > BLOCK_BYTES and len(rows) > 10:
                break
    return rows


def _layout(blocks: Iterable[str], delimiter: str, names: Sequence[str]) -> _Layout | None:
    rows = _first_rows(blocks, delimiter, _HEAD_ROWS)
    first = next((place for place, row in enumerate(rows) if _extent(row)), None)
    if first is None:
        return None
    if (top := _named_top(rows, names)) is not None:
        return _Layout(delimiter, rows, top, named=True)
    widest = _Layout(delimiter, rows, _widest_top(rows))
    # Rows that all have too many cells must not turn the header into a title.
    overfull = _extent(rows[first]) > 1 and _are_names(rows[first]) and not _are_names(rows[widest.top])
    return widest._replace(top=first) if overfull or _starts_with_data(widest) else widest


def _merit(layout: _Layout, head: str) -> tuple[bool, bool, int, int]:
    first = layout.rows[layout.top]
    # Commas in a single column of prose do not make it a table, nor the rows above them a title.
    has_names = _are_names(first) and f"{layout.delimiter} ".join(first) not in head
    if any(map(any, layout.rows[: layout.top])):
        believable = (has_names or layout.delimiter != ",") and 2 * layout.regular_rows > len(layout.body)
        believable |= layout.regular_rows == len(layout.body) > 10
    else:
        believable = has_names or layout.regular_rows > 0
    return layout.named, layout.width > 1 and (layout.named or believable), layout.regular_rows, -layout.top


def _starts_with_data(layout: _Layout) -> bool:
    """Whether the first row is more like the rows below it than like their names."""
    first, body = layout.rows[layout.top], [row for row in layout.body if row != layout.rows[layout.top]]
    columns = [[row[place] for row in body if place < len(row)] for place in range(len(first))]
    pairs = [(cell, cells) for cell, cells in zip(first, columns, strict=True) if cell.strip()]
    alike = [bool(_NUMBER.fullmatch(cell)) or cell in cells for cell, cells in pairs if not holds_text(cells)]
    prose = [len(cell.split()) > 4 and not cell.endswith(("?", ":")) for cell, cells in pairs if holds_text(cells)]
    return (bool(alike) and all(alike)) or (bool(prose) and all(prose) and (any(alike) or not alike))


def looks_delimited(head: str) -> bool:
    """Whether the start of a file is plainly a table with a column of text."""
    if not _FIRST_LINE_CUT.match(head):
        return False
    start = head[: head.rfind("\n", 0, 1 << 14) + 1].replace("\r", "")
    for layout in filter(None, (_layout([start], delimiter, ()) for delimiter in "\t;," if delimiter in start)):
        first, body = layout.rows[layout.top], layout.body
        regular = layout.top == 0 and layout.width > 1 and layout.regular_rows == len(body) > 2
        headed = _are_names(first) and first not in body and start.startswith((layout.delimiter.join(first), '"'))
        if regular and (headed or (layout.delimiter == "\t" and all(row[0] for row in body))):
            return any(map(holds_text, zip(*body, strict=False)))
    return False


class Delimited(Table):
    """`wanted` are the columns that the user named, which show where the header is."""

    _header: Row | None

    def __init__(self, texts: Iterable[str], label: str, wanted: Sequence[str], *, header: bool, tabs: bool) -> None:
        self.label, self._characters = label, 0
        # A copy of a tee starts again from the top of the file.
        (self._blocks,) = itertools.tee(whole_lines(texts), 1)
        head = next(copy(self._blocks), "")
        delimiters = "\t" if tabs and "\t" in head else _NO_DELIMITER + "".join(d for d in _DELIMITERS if d in head)
        layouts = (_layout(copy(self._blocks), delimiter, wanted if header else ()) for delimiter in delimiters)
        layout = max(filter(None, layouts), key=lambda layout: _merit(layout, head), default=None)
        if layout is None:
            self.names, self._delimiter, self._start, self._header = [], _NO_DELIMITER, 0, None
            return
        top = layout.top if header else next(top for top, row in enumerate(layout.rows) if _extent(row))
        self._header = layout.rows[top] if header else None
        if header and not layout.named and _starts_with_data(layout):
            raise WordvaneError(
                f"{label} seems to have no header: its first row is {layout.rows[top]!r:.100}. Pass --no-header "
                f"(header=False) to number the columns from 1, or if that is the header, name a {spelled('column')}."
            )
        width = layout.width if header else max(map(len, layout.rows))
        self.names = [cell.strip() for cell in self._header or map(str, range(1, width + 1))]
        self._start, self._delimiter = top + header, layout.delimiter

    def _counted(self, blocks: Iterable[str]) -> Iterator[str]:
        for block in blocks:
            self._characters += len(block)
            yield block

    def sample(self) -> list[list[Any]]:
        rows = _first_rows(copy(self._blocks), self._delimiter, SAMPLE_ROWS)[self._start :]
        if not rows:  # say why, if a quote is the reason
            self._take(_rows(copy(self._blocks), self._delimiter), self._start + 1, 0)
        return [[row[place] for row in rows if place < len(row)] for place in range(len(self.names))]

    def batches(self, names: Sequence[str]) -> Iterator[list[Cells]]:
        pickers = [operator.itemgetter(self.names.index(name)) for name in names]
        source = _rows(self._counted(self._blocks), self._delimiter)
        done, size = len(self._take(source, self._start, 0)), 1
        while True:
            before = self._characters
            if not (rows := self._take(source, size, done)):
                return
            done += len(rows)
            size = max(size // 2, 1) if self._characters - before > 2 * BLOCK_BYTES else min(2 * size, 512)
            if set(map(len, rows)) != {len(self.names)}:
                rows = list(self._evened(rows, done - len(rows)))
            if len(self.names) > 1 and self._header in rows:  # files that were joined end to end
                rows = [row for row in rows if row != self._header]
            yield [list(map(pick, rows)) for pick in pickers]

    def _take(self, source: Iterator[Row], count: int, done: int) -> list[Row]:
        rows: list[Row] = []
        try:
            rows.extend(itertools.islice(source, count))
        except csv.Error as error:
            raise WordvaneError(
                f"Row {done + len(rows) + 1:,} of {self.label} has a quote that is misplaced or never closed "
                f'({error}). Write a quote inside a quoted cell as "", and check that the file is not cut short.'
            ) from error
        return rows

    def _evened(self, rows: list[Row], done: int) -> Iterator[Row]:
        width = len(self.names)
        for number, row in enumerate(rows, done + 1):
            if len(row) > width and _extent(row) > width:
                raise WordvaneError(
                    f"Row {number:,} of {self.label} has {_extent(row)} cells, but the table has {width} columns: "
                    f"{row!r:.100}. Put quotes round a cell that holds {self._delimiter!r}."
                )
            if len(row) > 1 or _extent(row):  # a blank line is not a row
                yield row + [""] * (width - len(row))
