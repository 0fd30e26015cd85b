"""What a file holds, and its records: the lines or paragraphs of text, the rows of a table, or documents.

This is the one place where a format is recognised, by the file's name or else by its first bytes.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from wordvane.errors import WordvaneError
from wordvane.machine import cores
from wordvane.options import spelled
from wordvane.text import conllu, wikipedia
from wordvane.text.archives import archive_kind, members
from wordvane.text.files import (
    HTML_SUFFIXES,
    File,
    among,
    format_suffix,
    is_bzip2,
    label,
    lines_of,
    paragraphs,
    read_utf8,
    unwrapped,
    whole_lines,
)
from wordvane.text.items import baskets, cell_sequences, item_column, with_lists
from wordvane.text.markup import is_page, read_page, without_markup
from wordvane.text.options import FOR_CSV, FOR_TABLES, Reading
from wordvane.text.tables.columnar import is_parquet, parquet_table
from wordvane.text.tables.delimited import delimited_table, is_plainly_a_table
from wordvane.text.tables.grid import Grid
from wordvane.text.tables.objects import Documents, Objects, json_batches, looks_like_json_lines
from wordvane.text.tables.table import SAMPLE_ROWS, Cells, Table, as_list, as_texts, holds_text, is_sequence, row_texts
from wordvane.text.tables.workbook import workbook_table

TABLE_FORMATS = {
    ".csv": "csv",
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".jsonlines", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
}
_DOCUMENT_FORMATS = {**dict.fromkeys(HTML_SUFFIXES, "html"), ".conllu": "conllu"}
_DESCRIPTIONS = {
    "html": "web page",
    "conllu": "treebank",
    "mediawiki": "MediaWiki dump",
    "wikiextractor": "WikiExtractor file",
}
_SIGNATURES = {
    "mediawiki": wikipedia.is_dump,
    "wikiextractor": wikipedia.is_extracted,
    "html": is_page,
    "conllu": conllu.is_conllu,
    "jsonl": looks_like_json_lines,
}
_REMEDIES = {
    ".numbers": "a Numbers spreadsheet. Export it as CSV or Excel",
    **dict.fromkeys([".pdf", ".docx", ".odt", ".rtf", ".epub"], "a formatted document. Save it as plain text"),
    **dict.fromkeys([".7z", ".rar"], "an archive other than zip or tar. Unpack it"),
}

Remark = Callable[[str], object]


def _archive_kind(path: Path, reading: Reading) -> str | None:
    suffix = format_suffix(path)
    known = suffix in (".txt", ".npy", *TABLE_FORMATS, *_DOCUMENT_FORMATS, *_REMEDIES)
    return archive_kind(path, by_signature=not known and reading.input_format != "excel")


def unpacked(paths: Iterable[Path], reading: Reading) -> Iterator[File]:
    """The files, with the members of each archive in its place. Each must be read before the next is asked for."""
    for path in paths:
        if kind := _archive_kind(path, reading):
            yield from members(path, kind, reading.members)
        else:
            reading.refuse(f"{label(path)}, which is not an archive", "members")
            yield path


def open_plain_text(path: Path, reading: Reading) -> Iterator[bytes] | None:
    """A file's text in blocks of UTF-8, or None if it is an archive or has any other format."""
    content = None if _archive_kind(path, reading) else open_file(path, reading)
    return None if isinstance(content, Table) else content


def open_file(path: File, reading: Reading, threads: int = 1) -> Table | Iterator[bytes]:
    """The table or the documents in a file, or its plain text in blocks of UTF-8."""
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
        for_tables = () if reading.graph else (*FOR_TABLES, "header")  # a list of edges has columns in any case
        reading.refuse(f"{name}, which is plain text", *for_tables, "keep_markup", *FOR_CSV)
        return blocks
    if kind in _DESCRIPTIONS:
        unit = () if (kind, reading.unit) == ("html", "file") else ("unit",)
        reading.refuse(f"the {_DESCRIPTIONS[kind]} {name}", *unit, "header", "keep_markup", "group_by", *FOR_CSV)
        if kind == "mediawiki" and reading.encoding == "utf-8" and isinstance(path, Path) and is_bzip2(path):
            return _documents(kind, wikipedia.unpack_bzip2(path, threads), name, threads)
        return _documents(kind, blocks, name, threads)
    reading.refuse(f"{name}, where each row is a record", "unit")
    if kind == "jsonl":
        reading.refuse(f"the JSON file {name}", "header", *FOR_CSV)
        return _json_table(json_batches(blocks, name), name)
    return delimited_table(blocks, name, reading, tabs=kind == "tsv")


def _documents(kind: str, blocks: Iterator[bytes], name: str, threads: int) -> Documents:
    if kind == "mediawiki":
        return Documents(wikipedia.dump_articles(blocks, name, threads), name)
    if kind == "html":
        return Documents([[read_page(blocks, name)]], name)
    read = conllu.sentences if kind == "conllu" else wikipedia.extracted_articles
    return Documents(read(map(lines_of, whole_lines(blocks)), name), name)


def _json_table(batches: Iterator[list[Any]], name: str) -> Objects:
    first = next(batches, [])
    batches = itertools.chain([first], batches)
    if first and wikipedia.is_extracted_record(first[0]):
        return Documents((list(map(wikipedia.with_plain_text, rows)) for rows in batches), name, may_hold_markup=True)
    return Objects(batches, name)


def _format_by_name(path: File) -> str | None:
    """Or, for a binary format, by its signature."""
    suffix = format_suffix(path)
    if suffix in _REMEDIES:
        raise WordvaneError(f"{label(path)} is not text but {_REMEDIES[suffix]} first, or leave it out.")
    kind = TABLE_FORMATS.get(suffix) or _DOCUMENT_FORMATS.get(suffix)
    return kind or ("parquet" if suffix != ".txt" and is_parquet(path) else None)


def _format_by_content(head: bytes, name: str, reading: Reading) -> str:
    for kind, has_signature in _SIGNATURES.items():
        if has_signature(head):
            return kind
    if reading.graph and not reading.delimiter:
        return "text"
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
        texts = texts if reading.items is False or len(names) > 1 else with_lists(table, names, texts)
        plain = table.may_hold_markup and reading.removes_markup
        yield from (list(map(plain_cells, columns)) for columns in texts) if plain else texts
        return
    while batch := list(itertools.islice(rows, SAMPLE_ROWS)):
        yield [batch]


def plain_cells(cells: Cells) -> Cells:
    """The cells without HTML tags and entities."""
    if not isinstance(cells, list):
        return cells
    return [without_markup(cell) if type(cell) is str and ("<" in cell or "&" in cell) else cell for cell in cells]


def plain_records(blocks: Iterator[bytes], unit: str) -> Iterator[str]:
    if unit == "line":
        return itertools.chain.from_iterable(map(lines_of, whole_lines(blocks)))
    return paragraphs(blocks) if unit == "paragraph" else iter([unwrapped(blocks)])


def read_records(
    files: list[Path], reading: Reading, *, lists: bool = False, remark: Remark | None = None
) -> Iterator[Any]:
    """Exactly one text for each record, empty ones included. A row's columns are joined by line feeds.

    With `lists`, a record that is a list of items stays one, since its items may hold spaces.
    """
    reading.refuse("reading one text for each record", "group_by", "pad", "graph")
    with among(files):
        for file in unpacked(files, reading):
            content = open_file(file, reading, cores())
            if not isinstance(content, Table):
                yield from plain_records(content, reading.unit)
                continue
            for columns in table_records(content, reading, remark):
                cells = as_list(columns[0])
                has_lists = lists and len(columns) == 1 and any(map(is_sequence, cells))
                yield from cells if has_lists else row_texts(columns, content.label)


def read_columns(file: Path, names: Sequence[str], encoding: str = "utf-8") -> Iterator[tuple[str, ...]]:
    """The named cells of each row of a table, as text. The rows are those of `read_records`.

    The first column, if it holds prose, loses its HTML. The others may be labels or ids, and stay as they are.
    """
    reading = Reading(column=tuple(names), encoding=encoding)
    for member in unpacked([file], reading):
        table = open_file(member, reading, cores())
        if not isinstance(table, Table):
            raise WordvaneError(f"{label(member)} is plain text. Give a table, and name its columns.")
        chosen = table.choose(names)
        sample = dict(zip(table.names, table.sample(), strict=True))
        is_prose = table.may_hold_markup and holds_text(sample.get(chosen[0], ()))
        for first, *others in table.batches(chosen):
            columns = [plain_cells(first) if is_prose else first, *others]
            yield from zip(*(as_texts(cells, table.label) for cells in columns), strict=True)
