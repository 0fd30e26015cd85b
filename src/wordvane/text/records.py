"""What a file holds, and its records: the lines or paragraphs of text, or the rows of a table.

`open_file` is the one place where a format is recognised, by the file's name or else by its first bytes.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.files import among, label, lines_of, paragraphs, read_utf8, unwrapped, whole_lines
from wordvane.text.items import baskets, cell_sequences, item_column, with_lists
from wordvane.text.options import FOR_CSV, FOR_TABLES, Reading
from wordvane.text.tables.columnar import is_parquet, parquet_table
from wordvane.text.tables.delimited import delimited_table, is_plainly_a_table
from wordvane.text.tables.grid import Grid
from wordvane.text.tables.objects import Objects, json_batches, looks_like_json_lines
from wordvane.text.tables.table import SAMPLE_ROWS, Cells, Table, as_list, as_texts, is_sequence, row_texts
from wordvane.text.tables.workbook import workbook_table

TABLE_FORMATS = {
    ".csv": "csv",
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".jsonlines", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
}
_COMPRESSED = (".gz", ".gzip", ".bz2", ".xz", ".zst")
_REMEDIES = {
    ".numbers": "a Numbers spreadsheet. Export it as CSV or Excel",
    **dict.fromkeys([".pdf", ".docx", ".odt", ".rtf", ".epub"], "a formatted document. Save it as plain text"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z"], "an archive. Unpack it"),
}

Remark = Callable[[str], object]


def open_file(path: Path, reading: Reading) -> Table | Iterator[bytes]:
    """The table in a file, or its plain text in blocks of UTF-8."""
    name, kind = label(path), reading.input_format or _format_by_name(path)
    if kind == "excel":
        reading.refuse(f"the workbook {name}", "encoding", "unit", *FOR_CSV)
        return workbook_table(path, reading)
    reading.refuse(f"{name}, which is not a workbook", "sheet")
    if kind == "parquet":
        reading.refuse(f"the Parquet file {name}", "encoding", "header", "unit", *FOR_CSV)
        return parquet_table(path)
    rest = read_utf8(path, reading.encoding)
    head = next(rest)
    blocks = itertools.chain([head], rest)
    kind = kind or _format_by_content(head, name, reading)
    if kind == "text":
        reading.refuse(f"{name}, which is plain text", *FOR_TABLES, "header", *FOR_CSV)
        return blocks
    reading.refuse(f"{name}, where each row is a record", "unit")
    if kind == "jsonl":
        reading.refuse(f"the JSON file {name}", "header", *FOR_CSV)
        return Objects(json_batches(blocks, name), name)
    return delimited_table(blocks, name, reading, tabs=kind == "tsv")


def _format_by_name(path: Path) -> str | None:
    """Or, for a binary format, by its signature."""
    suffix = (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).suffix.lower()
    if suffix in _REMEDIES:
        raise WordvaneError(f"{label(path)} is not text but {_REMEDIES[suffix]} first, or leave it out.")
    return TABLE_FORMATS.get(suffix) or ("parquet" if suffix != ".txt" and is_parquet(path) else None)


def _format_by_content(head: bytes, name: str, reading: Reading) -> str:
    if looks_like_json_lines(head):
        return "jsonl"
    if reading.column or reading.group_by or reading.header is False or reading.delimiter:
        return "csv"
    if reading.unit == "line" and is_plainly_a_table(head):
        start = head[:60].decode(errors="ignore")
        raise WordvaneError(
            f"{name} looks like a table, which starts {start!r}. Name a {spelled('column')}, or set "
            f"{spelled('input_format')} to csv, or to text to read its lines as they are."
        )
    return "text"


def table_records(table: Table, reading: Reading, remark: Remark | None = None) -> Iterator[list[Cells]]:
    """The chosen columns of a table, some rows at a time. Sequences of items come as one column of lists."""
    if not table.names:
        return
    chosen = list(reading.column) or item_column(table, reading)
    if reading.items and isinstance(table, Grid) and not chosen:
        rows = baskets(table, reading)
    elif reading.items and len(chosen) > 1:
        batches = (zip(*map(as_list, columns), strict=True) for columns in table.batches(table.choose(chosen)))
        rows = cell_sequences(batches, table.label, typed=table.typed)
    else:
        names = table.choose(chosen)
        texts = table.text_batches(names, remark)
        yield from texts if reading.items is False or len(names) > 1 else with_lists(table, names, texts)
        return
    while batch := list(itertools.islice(rows, SAMPLE_ROWS)):
        yield [batch]


def _plain_records(blocks: Iterator[bytes], unit: str) -> Iterator[str]:
    if unit == "line":
        return itertools.chain.from_iterable(map(lines_of, whole_lines(blocks)))
    return paragraphs(blocks) if unit == "paragraph" else iter([unwrapped(blocks)])


def read_records(
    files: list[Path], reading: Reading, *, lists: bool = False, remark: Remark | None = None
) -> Iterator[Any]:
    """Exactly one text for each record, empty ones included. A row's columns are joined by line feeds.

    With `lists`, a record that is a list of items stays one, since its items may hold spaces.
    """
    reading.refuse("reading one text for each record", "group_by", "pad")
    for file in files:
        with among(files):
            content = open_file(file, reading)
            if not isinstance(content, Table):
                yield from _plain_records(content, reading.unit)
                continue
            for columns in table_records(content, reading, remark):
                cells = as_list(columns[0])
                has_lists = lists and len(columns) == 1 and any(map(is_sequence, cells))
                yield from cells if has_lists else row_texts(columns, content.label)


def read_columns(file: Path, names: Sequence[str], encoding: str = "utf-8") -> Iterator[tuple[str, ...]]:
    """The named cells of each row of a table, as text. The rows are those of `read_records`."""
    table = open_file(file, Reading(column=tuple(names), encoding=encoding))
    if not isinstance(table, Table):
        raise WordvaneError(f"{label(file)} is plain text. Give a table, and name its columns.")
    for columns in table.batches(table.choose(names)):
        yield from zip(*(as_texts(cells, table.label) for cells in columns), strict=True)
