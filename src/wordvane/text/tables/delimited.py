"""CSV and TSV files as rows, by the csv module, and which delimiter a file has."""

import csv
import io
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from typing import NamedTuple

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text import limits
from wordvane.text.files import whole_lines
from wordvane.text.options import Reading
from wordvane.text.tables.grid import (
    LAYOUT_ROWS,
    Grid,
    Layout,
    Row,
    are_names,
    find_layout,
    first_batches,
    is_number,
)
from wordvane.text.tables.table import holds_text, is_text_name

_DELIMITERS = "\t;,|"
_ONE_COLUMN = "\0"  # no text holds it, so each row is one cell
_BATCH_ROWS = 1 << 10
_OPENING_FENCE = re.compile(rb"\s*```(?:csv|tsv|text|txt)? *\n", re.IGNORECASE)
_EXCEL_HINT = re.compile(rb'"?sep=([\t -~])"?\n')


class _QuoteError(WordvaneError):
    """While the delimiter is sought, it may only mean that this one is wrong."""


class _Dialect(NamedTuple):
    delimiter: str
    quotes: bool | None = None
    spaced: bool = False  # a space follows each delimiter

    def reader(self, lines: Iterable[str]) -> Iterator[Row]:
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.spaced, strict=True)

    def split(self, line: str) -> Row:
        return line[:-1].split(self.delimiter) if len(line) > 1 else []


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


def _split_rows(blocks: Iterable[bytes], dialect: _Dialect, label: str, most: int = _BATCH_ROWS) -> Iterator[list[Row]]:
    """Batches of at most `most` rows, or of about one block if the rows are long."""
    # The csv module has one limit for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.MOST_RECORD_BYTES))
    unquoted = dialect.quotes is False or len(dialect.delimiter) > 1
    loose = dialect.quotes is None and dialect.delimiter in ("\t", _ONE_COLUMN)
    batch: list[Row] = []
    done, room = 0, most

    def checked() -> Iterator[io.BytesIO]:
        nonlocal room
        rows, start, size, cells = -1, b"", 0, 0
        for block in blocks:
            room = 0 if batch else room
            if loose or rows != done + len(batch):
                rows, start, size, cells = done + len(batch), block, 0, 0
            elif size > limits.MOST_RECORD_BYTES:
                raise csv.Error
            size, cells = size + len(block), cells + block.count(dialect.delimiter.encode())
            limits.check_cells(start, cells)
            yield io.BytesIO(block)

    lines = map(bytes.decode, itertools.chain.from_iterable(checked()))
    rows = map(dialect.split, lines) if unquoted else _loose_rows(lines, dialect) if loose else dialect.reader(lines)
    try:
        for row in rows:
            batch.append(row)
            if len(batch) >= room:
                yield batch
                batch, done, room = [], done + len(batch), most
    except (csv.Error, _QuoteError) as error:
        yield batch
        cause = (
            'has a quote that is misplaced or never closed. Write a quote inside a quoted cell as "", and check '
            "that the file is not cut short. If its quotes are only text, pass --no-quotes (quotes=False)."
        )
        cause = str(error) if isinstance(error, _QuoteError) else cause
        raise _QuoteError(f"Row {done + len(batch) + 1:,} of {label} {cause}") from None
    yield batch


def _recorded(first: str, rest: Iterable[str], taken: list[str]) -> Iterator[str]:
    """The lines that one record may span, each added to `taken` when it is read."""
    size = cells = 0
    for line in itertools.chain([first], rest):
        taken.append(line)
        yield line
        size, cells = size + len(line), cells + 1 + line.count("\t")
        if size > limits.MOST_RECORD_BYTES or cells > limits.MOST_CELLS:
            return


def _loose_rows(lines: Iterator[str], dialect: _Dialect) -> Iterator[Row]:
    """Spreadsheets quote the cells of TSV and most programs do not, so a quote that makes no sense as one is text."""
    again: deque[str] = deque()  # lines that an unclosed quote took
    quoted: bool | None = None  # what the file has shown so far
    width = 0
    while line := again.popleft() if again else next(lines, ""):
        row = dialect.split(line)
        if '"' in line:
            taken: list[str] = []
            parsed = None
            if any(cell.startswith('"') for cell in row):
                with suppress(csv.Error):
                    parsed = next(dialect.reader(_recorded(line, () if again else lines, taken)))
            plain = [dialect.split(one) for one in taken if one.strip()] if parsed and width > 1 else []
            if parsed and plain and all(len(cells) == width for cells in plain):
                if len(parsed) != width or (len(plain) > 1 and _are_rows(plain, quoted)):
                    parsed = None
                elif '""' in line:
                    quoted = True
            elif parsed:
                quoted = True
            if parsed:
                row = parsed
            else:
                quoted = False
                again.extend(taken[1:])
        width = max(width, len(row))
        yield row


def _are_rows(lines: list[Row], quoted: bool | None) -> bool:
    """Whether lines that make sense both as rows and as one quoted row are the former."""
    if quoted is not None:
        return not quoted
    if is_number(lines[0][0]) and not all(is_number(cells[0]) for cells in lines):
        return False
    raise _QuoteError(
        f"starts a quote that ends {len(lines) - 1:,} lines later, but each of those lines could be a row of its own. "
        "Pass --quotes (quotes=True) if they are one cell, or --no-quotes (quotes=False) if quotes are only text."
    )


def _is_spaced(row: Row) -> bool:
    return len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])


def _layout(blocks: Iterable[bytes], dialect: _Dialect, names: tuple[str, ...]) -> Layout | None:
    rows: list[Row] = []
    with suppress(_QuoteError):
        for batch in first_batches(_split_rows(blocks, dialect, "", LAYOUT_ROWS), LAYOUT_ROWS):
            rows += batch
    return find_layout(rows, names)


def _has_numbers(cells: list[str]) -> bool:
    return any(cells) and all(map(is_number, filter(None, cells)))


def _is_table(layout: Layout, delimiter: str, *, headed: bool) -> bool | None:
    """Whether the rows are a table with this delimiter, and not one column that holds it. None if they may be both."""
    header, columns = layout.header, layout.columns
    if len(header) < 2 or layout.named:
        return len(header) > 1
    regular, spaced = 2 * layout.regular_rows > len(layout.body), _is_spaced(header)
    numbered = [name for name, cells in columns if _has_numbers(cells)]
    if not layout.title:
        if headed:
            return (are_names(header) and not spaced) or layout.regular_rows > 0 or not layout.body
        if not regular and layout.body:
            return delimiter in ",\t" and not spaced and (bool(numbered) or None)
        return not spaced or bool(numbered) or None
    if not regular:
        return False
    one_word = [(name.strip(), cells) for name, cells in columns if len(name.split()) == 1]
    if (
        not layout.rows[layout.top - 1]  # a blank line, which no writer puts into a column
        or not all(map(is_number, numbered))
        or any(is_text_name(name) for name, _ in one_word)
    ):
        return True
    if spaced or (not are_names(header) and layout.regular_rows < len(layout.body)):
        return False
    # A writer would have quoted the commas of a single column.
    titled = len(" ".join(layout.title[0]).split()) > 1 and any(holds_text(cells) for _, cells in one_word)
    return (are_names(header) and (delimiter == "," or titled)) or None


def _find_dialect(blocks: Iterator[bytes], label: str, reading: Reading, *, tabs: bool) -> _Dialect:
    """`blocks` is a tee, whose copies start again from the top."""
    head, names = next(copy(blocks), b""), reading.header_names
    given = reading.delimiter or ("\t" if tabs and b"\t" in head else None)
    if not given and (hint := _EXCEL_HINT.match(head)):
        given = hint[1].decode()
    present = [given] if given else [one for one in _DELIMITERS if one.encode() in head]
    found = {one: layout for one in present if (layout := _layout(copy(blocks), _Dialect(one, reading.quotes), names))}
    if not given and reading.rows_are_items:
        given = _item_delimiter(found, label, "\t" if tabs else ",")
    if not given and not any(layout.named and len(layout.header) > 1 for layout in found.values()):
        whole = _layout(copy(blocks), _Dialect(_ONE_COLUMN, reading.quotes), names)
        given = _ONE_COLUMN if whole and whole.named else None
    delimiter = given or _table_delimiter(found, label, headed=reading.header is not False)
    spaced = delimiter in found and delimiter != " " and _is_spaced(found[delimiter].header)
    return _Dialect(delimiter, reading.quotes, spaced)


def _table_delimiter(found: dict[str, Layout], label: str, *, headed: bool) -> str:
    verdicts = {one: _is_table(layout, one, headed=headed) for one, layout in found.items()}
    merits = {
        one: (layout.named, layout.regular_rows, -layout.top, not _is_spaced(layout.header), one == "\t")
        for one, layout in found.items()
        if verdicts[one]
    }
    best = [one for one, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1:
        raise _unclear(label, best)
    for one, verdict in verdicts.items():
        if verdict is None and not best:
            other = "';'" if one == "," else "','"
            raise WordvaneError(
                f"{label} may be a table that is divided by {one!r}, or one column whose cells hold {one!r}. Set "
                f"{spelled('delimiter')} to {one!r} for the table, or to {other} for the single column."
            )
    return best[0] if best else _ONE_COLUMN


def _item_delimiter(found: dict[str, Layout], label: str, usual: str) -> str:
    """Baskets have no header and no fixed width. The delimiter is the one that divides the most rows."""
    divided = {one: sum(len(row) > 1 for row in layout.rows) for one, layout in found.items()}
    best = [one for one, rows in divided.items() if rows and rows == max(divided.values())]
    if len(best) > 1 or (best and best != [usual] and 2 * divided.get(usual, 0) > divided[best[0]]):
        raise _unclear(label, list(dict.fromkeys([*best, usual])))
    return best[0] if best else usual


def _unclear(label: str, delimiters: list[str]) -> WordvaneError:
    return WordvaneError(
        f"The cells of {label} may be divided by {' or by '.join(map(repr, delimiters))}. "
        f"Say which with {spelled('delimiter')}."
    )


def delimited_table(data: Iterable[bytes], label: str, reading: Reading, *, tabs: bool) -> Grid:
    (blocks,) = itertools.tee(filter(None, _unfenced(whole_lines(data))), 1)
    dialect = _find_dialect(blocks, label, reading, tabs=tabs)
    # Excel's line that names the delimiter becomes a blank one, so that rows keep their numbers.
    first = next(blocks, b"")
    first = b"\n" + first[hint.end() :] if (hint := _EXCEL_HINT.match(first)) else first
    return Grid(_split_rows(itertools.chain([first], blocks), dialect, label), label, reading)


def is_plainly_a_table(head: bytes) -> bool:
    """Whether the start of a file is regular rows with a column of text."""
    first = head[:200].partition(b"\n")[0].replace(b", ", b"").replace(b"; ", b"")
    for delimiter in [one for one in "\t;," if one.encode() in first]:
        lines = next(whole_lines([head[: 1 << 14]])).decode(errors="ignore").encode()
        layout = _layout([lines], _Dialect(delimiter), ())
        if not layout or layout.top or len(layout.header) < 2 or not 2 < len(layout.body) == layout.regular_rows:
            continue
        header, body = layout.header, layout.body
        headed = are_names(header) and header not in body and not any(cell.startswith(" ") for cell in header)
        tabbed = delimiter == "\t" and all(row[0] for row in body)
        if (headed or tabbed) and any(map(holds_text, zip(*body, strict=False))):
            return True
    return False
