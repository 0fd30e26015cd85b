"""Excel and OpenDocument workbooks."""

import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

from wordvane.errors import WordvaneError, import_extra
from wordvane.machine import memory_left
from wordvane.options import spelled
from wordvane.text import limits
from wordvane.text.files import File, label, open_bytes
from wordvane.text.options import Reading
from wordvane.text.tables.grid import Grid, Row
from wordvane.text.tables.table import SAMPLE_ROWS, fold, listed

_CELL_BYTES = 32  # that the library takes for each place in a sheet, filled or not
_LIBRARY_CELLS = 100_000_000  # it refuses more by itself
_CELL_PLACE = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})([0-9]{1,9})["']""")


@contextmanager
def _workbook_errors(name: str) -> Iterator[None]:
    calamine = import_extra("python_calamine", "excel")
    try:
        yield
    except BaseException as error:
        # A panic in the Rust library is not an Exception.
        damaged = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)
        if not isinstance(error, damaged) and type(error).__name__ != "PanicException":
            raise
        raise WordvaneError(
            f"{name} is damaged, has a password, is too large or is not a workbook ({error!s:.200}). "
            "Save it again, or as CSV."
        ) from error


def _checked_content(path: File) -> io.BytesIO:
    """The library holds a whole sheet in memory."""
    with open_bytes(path) as file:
        content = io.BytesIO(file.read(limits.MOST_WORKBOOK_BYTES + 1))
    size = content.getbuffer().nbytes
    if zipfile.is_zipfile(content):
        with zipfile.ZipFile(content) as archive:
            size = max(size, sum(member.file_size for member in archive.infolist()))
            if size <= limits.MOST_WORKBOOK_BYTES:
                _check_room(archive, label(path))
    if size > limits.MOST_WORKBOOK_BYTES:
        raise WordvaneError(
            f"{label(path)} holds more than {limits.MOST_WORKBOOK_BYTES >> 20:,} MB when unpacked. Save it as CSV."
        )
    content.seek(0)
    return content


def _check_room(archive: zipfile.ZipFile, name: str) -> None:
    """The library aborts the process if it cannot allocate the rectangle round a sheet's cells."""
    room = memory_left()
    if room is None or room > 2 * _CELL_BYTES * _LIBRARY_CELLS:
        return
    for sheet in (member for member in archive.namelist() if "worksheets/" in member and member.endswith(".xml")):
        column, row, tail = b"A", 0, b""
        with archive.open(sheet) as file:
            while block := file.read(1 << 20):
                if places := _CELL_PLACE.findall(tail + block):
                    columns, rows = map(set, zip(*places, strict=True))
                    column, row = max(column, *columns, key=lambda one: (len(one), one)), max(row, *map(int, rows))
                tail = block[-200:]
        width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(column)))
        if (needed := width * row * _CELL_BYTES) > 0.8 * room:
            raise WordvaneError(
                f"A sheet of {name} reaches to column {column.decode()} and row {row:,}, and would take "
                f"{needed / 1e6:,.0f} MB of the {room / 1e6:,.0f} MB of memory that is left. Delete any stray cells "
                "far from the table, or save it as CSV."
            )


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:  # a sheet has no integers
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _rows(sheet: Any, name: str) -> Iterator[list[Row]]:
    with _workbook_errors(name):
        rows = iter(sheet.iter_rows() if sheet.height else ())
        while batch := list(itertools.islice(rows, SAMPLE_ROWS)):
            yield [[cell if type(cell) is str else _text(cell) for cell in row] for row in batch]


def workbook_table(path: File, reading: Reading) -> Grid:
    """The sheet that the user named, or else the only visible one that has the wanted columns."""
    calamine, name = import_extra("python_calamine", "excel"), label(path)
    with _workbook_errors(name), calamine.CalamineWorkbook.from_filelike(_checked_content(path)) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        titles = {fold(sheet.name): sheet.name for sheet in sheets}
        if reading.sheet and fold(reading.sheet) not in titles:
            raise WordvaneError(f"{name} has no sheet {reading.sheet!r}. Its sheets are: {listed([*titles.values()])}.")
        visible = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
        tables = {
            title: Grid(
                _rows(book.get_sheet_by_name(title, load_merged_cells=False), name),
                f"{name} (sheet {title!r})",
                reading,
            )
            for title in ([titles[fold(reading.sheet)]] if reading.sheet else visible)
        }
    filled = [title for title, table in tables.items() if table.names]
    columns = set(map(fold, reading.header_names))
    filled = [title for title in filled if columns <= set(map(fold, tables[title].names))] or filled
    if len(filled) > 1:
        raise WordvaneError(f"{name} has several sheets: {listed(filled)}. Choose one with {spelled('sheet')}.")
    return tables[filled[0]] if filled else Grid(iter([]), name, reading)
