"""Excel and OpenDocument workbooks."""

import io
import itertools
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from wordvane.errors import WordvaneError, import_extra
from wordvane.options import spelled
from wordvane.text import limits
from wordvane.text.files import label, open_bytes
from wordvane.text.options import Reading
from wordvane.text.tables.grid import Grid, Row
from wordvane.text.tables.table import SAMPLE_ROWS, fold, listed


@contextmanager
def _workbook_errors(name: str) -> Iterator[None]:
    calamine = import_extra("python_calamine", "excel")
    try:
        yield
    except BaseException as error:
        # A panic in the Rust library is not an Exception.
        damaged = (calamine.CalamineError, zipfile.BadZipFile, OSError, ValueError, NotImplementedError)
        if not isinstance(error, damaged) and type(error).__name__ != "PanicException":
            raise
        raise WordvaneError(
            f"{name} is damaged, has a password, is too large or is not a workbook ({error!s:.200}). "
            "Save it again, or as CSV."
        ) from error


def _checked_content(path: Path) -> io.BytesIO:
    """The library holds a whole sheet in memory."""
    with open_bytes(path) as file:
        content = io.BytesIO(file.read(limits.MOST_WORKBOOK_BYTES + 1))
    size = content.getbuffer().nbytes
    if zipfile.is_zipfile(content):
        with zipfile.ZipFile(content) as archive:
            size = max(size, sum(member.file_size for member in archive.infolist()))
    if size > limits.MOST_WORKBOOK_BYTES:
        raise WordvaneError(
            f"{label(path)} holds more than {limits.MOST_WORKBOOK_BYTES >> 20:,} MB when unpacked. Save it as CSV."
        )
    content.seek(0)
    return content


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:  # a sheet has no integers
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _rows(sheet: Any, name: str) -> Iterator[list[Row]]:
    with _workbook_errors(name):
        rows = iter(sheet.iter_rows() if sheet.height else ())
        while batch := list(itertools.islice(rows, SAMPLE_ROWS)):
            yield [[cell if type(cell) is str else _text(cell) for cell in row] for row in batch]


def workbook_table(path: Path, reading: Reading) -> Grid:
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
