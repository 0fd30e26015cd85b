"""What a file holds, and its records: the lines or paragraphs of text, or the rows of a table."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.files import label, read_utf8
from wordvane.text.lines import lines_of, paragraphs, unwrapped, whole_lines
from wordvane.text.reading import FOR_CSV, FOR_TABLES, Reading
from wordvane.text.tables.columnar import is_parquet, parquet_table
from wordvane.text.tables.delimited import delimited_table, is_plainly_a_table
from wordvane.text.tables.objects import Objects, json_batches, looks_like_json_lines
from wordvane.text.tables.table import Table, as_texts, row_texts

TABLE_FORMATS = {
    ".csv": "csv",
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".jsonlines", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
}
_COMPRESSED = (".gz", ".gzip", ".bz2", ".xz", ".zst")
_REMEDIES = {
    **dict.fromkeys([".xlsx", ".xls", ".ods", ".numbers"], "a spreadsheet. Save it as CSV"),
    **dict.fromkeys([".pdf", ".docx", ".odt", ".rtf", ".epub"], "a formatted document. Save it as plain text"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z"], "an archive. Unpack it"),
}


def open_file(path: Path, reading: Reading) -> Table | Iterator[bytes]:
    """The table in a file, or its plain text in blocks of UTF-8."""
    name, plain = label(path), path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path
    suffix = plain.suffix.lower()
    if suffix in _REMEDIES and not reading.input_format:
        raise WordvaneError(f"{name} is not text but {_REMEDIES[suffix]} first, or leave it out.")
    kind = reading.input_format or TABLE_FORMATS.get(suffix)
    if kind == "parquet" or (kind is None and suffix != ".txt" and is_parquet(path)):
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


def read_records(files: list[Path], reading: Reading) -> Iterator[str]:
    """Exactly one text for each record, empty ones included. A row's columns are joined by line feeds."""
    reading.refuse("reading one text for each record", "group_by", "pad")
    for file in files:
        content = open_file(file, reading)
        if isinstance(content, Table):
            for columns in content.batches(content.choose(reading.column)) if content.names else ():
                yield from row_texts(columns, content.label)
        elif reading.unit == "line":
            yield from itertools.chain.from_iterable(map(lines_of, whole_lines(content)))
        elif reading.unit == "paragraph":
            yield from paragraphs(content)
        else:
            yield unwrapped(content)


def read_columns(file: Path, names: Sequence[str], encoding: str = "utf-8") -> Iterator[tuple[str, ...]]:
    """The named cells of each row of a table, as text. The rows are those of `read_records`."""
    table = open_file(file, Reading(column=tuple(names), encoding=encoding))
    if not isinstance(table, Table):
        raise WordvaneError(f"{label(file)} is plain text. Give a table, and name its columns.")
    for columns in table.batches(table.choose(names)):
        yield from zip(*(as_texts(cells, table.label) for cells in columns), strict=True)
