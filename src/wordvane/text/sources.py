"""Everything that a corpus can be made from, as blocks of text or batches of sequences."""

import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from wordvane.arrays import Array
from wordvane.errors import WordvaneError, file_errors
from wordvane.kernels.pieces import LINE_END, SPACE
from wordvane.options import spelled
from wordvane.storage import PathLike
from wordvane.text.encoder import RECORD_END, Block
from wordvane.text.events import event_sequences
from wordvane.text.files import BLOCK_BYTES, File, among, find_files, label, paragraphs, seekable_copy, with_line_feeds
from wordvane.text.markup import without_markup
from wordvane.text.options import FOR_FILES, FOR_TABLES, Reading
from wordvane.text.records import Remark, open_file, table_records, unpacked
from wordvane.text.sequences import array_rows, gather
from wordvane.text.tables.columnar import Frame, arrow_table, dataset_table
from wordvane.text.tables.objects import Objects
from wordvane.text.tables.table import (
    SAMPLE_ROWS,
    Cells,
    Ragged,
    Table,
    as_list,
    is_missing,
    is_sequence,
    row_texts,
)

Source = PathLike | Iterable[Any]
Batch = Block | Ragged
Content = Table | Array | Iterator[bytes]


class Untyped(Ragged):
    """Sequences from a file that cannot say whether an item such as 17 is a number or a string."""


_NOT_FOR_MEMORY = (*FOR_FILES, "unit", "header")


def open_source(
    source: Source, reading: Reading, memory: int, remark: Remark | None = None, threads: int = 1
) -> tuple[Iterator[Batch], bool]:
    """A source's content, and whether it comes from files or a table, where a list is one of items and not of words."""
    if isinstance(source, str | os.PathLike):
        return _files([source], reading, memory, remark, threads), True
    table = as_table(source)
    if table is None:
        if not isinstance(source, Iterable) or isinstance(source, bytes | Mapping):
            advice = (
                ' Pass one split, such as dataset["train"].' if type(source).__name__.endswith("DatasetDict") else ""
            )
            raise WordvaneError(
                "A corpus is a path, a table, or an iterable of texts, token lists or Path objects, "
                f"not {type(source).__name__}.{advice}"
            )
        if getattr(source, "ndim", None) == 2 and not isinstance(source, np.ma.MaskedArray):
            walks = np.asarray(source)
            if walks.dtype.kind not in "OUT":
                return _walks(walks, reading), False
        first, items = _first_present(iter(source))
        if isinstance(first, os.PathLike):
            return _files(items, reading, memory, remark, threads), True
        if not isinstance(first, Mapping):
            if not (is_from(source, "pandas", "Series") or is_from(source, "datasets", "Column")):
                reading.refuse("texts or lists in memory", "keep_markup")
            elif isinstance(first, str) and reading.removes_markup:  # a column of a table
                items = (without_markup(text) if isinstance(text, str) else text for text in items)
            return _values(first, items, reading), False
        table = Objects(iter(lambda: list(itertools.islice(items, SAMPLE_ROWS)), []), "The corpus")
    reading.refuse("a table in memory", *_NOT_FOR_MEMORY)
    return _contents([table], reading, memory, remark), True


def _first_present(values: Iterator[Any]) -> tuple[object, Iterator[Any]]:
    """The first value that is not missing, and all the values again."""
    for missing, value in enumerate(values):
        if not is_missing(value):
            return value, itertools.chain(itertools.repeat(None, missing), [value], values)
    return None, values


def is_from(source: object, package: str, kind: str) -> bool:
    """Whoever made the object has imported its package."""
    return isinstance(source, getattr(sys.modules.get(package), kind, ()))


def as_table(source: object) -> Table | None:
    if is_from(source, "pandas", "DataFrame"):
        return Frame(source)
    if is_from(source, "datasets", "Dataset"):
        # A dataset with a transform makes its rows as they are asked for.
        return None if source.format["type"] == "custom" else dataset_table(source)  # type: ignore[attr-defined]
    is_arrow = hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__")
    return arrow_table(source) if is_arrow and not is_from(source, "pandas", "Series") else None


def _values(first: object, values: Iterable[object], reading: Reading) -> Iterator[Batch]:
    reading.refuse("texts or lists in memory", *_NOT_FOR_MEMORY, *FOR_TABLES)
    if not isinstance(first, str):
        return gather(values)
    if os.path.isfile(first) and (os.sep in first or "." in first):  # noqa: PTH113
        raise WordvaneError(
            f"The strings in a list are texts, but {first!r} is the name of a file. "
            "To read the files, pass Path objects, a folder or a glob."
        )
    return _text_blocks(values)


def _walks(walks: Array, reading: Reading) -> Iterator[Ragged]:
    reading.refuse("an array", *_NOT_FOR_MEMORY, *FOR_TABLES)
    if walks.dtype.kind not in "iu" or walks.ndim != 2:
        raise WordvaneError(f"An array of sequences must hold integers in rows, not {walks.ndim}-D {walks.dtype}.")
    return array_rows(walks, reading.pad)


def mapped_array(file: File) -> Array:
    with file_errors("read", label(file)):
        try:
            if isinstance(file, Path):
                return np.asarray(np.lib.format.open_memmap(file, "r"))
            with seekable_copy(file) as copy:
                npy = np.lib.format
                read_header = npy.read_array_header_1_0 if npy.read_magic(copy) == (1, 0) else npy.read_array_header_2_0
                shape, by_column, dtype = read_header(copy)
                if dtype.hasobject:
                    raise ValueError("it holds Python objects")
                start, _ = copy.tell(), copy.fileno()  # which moves the copy from memory to a file
                copy.flush()
                return np.asarray(np.memmap(copy, dtype, "r", start, shape, "F" if by_column else "C"))
        except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
            raise WordvaneError(f"{label(file)} is damaged, or is not a NumPy array of integers ({error}).") from error


def _files(
    patterns: Iterable[Any], reading: Reading, memory: int, remark: Remark | None, threads: int
) -> Iterator[Batch]:
    def content(file: File) -> Content:
        is_array = (file if isinstance(file, Path) else file.path).suffix == ".npy" and not reading.group_by
        return mapped_array(file) if is_array else open_file(file, reading, threads)

    files = find_files(patterns)
    with among(files):
        yield from _contents(map(content, unpacked(files, reading)), reading, memory, remark)


def _contents(contents: Iterable[Content], reading: Reading, memory: int, remark: Remark | None) -> Iterator[Batch]:
    if reading.group_by:
        tables = (table for table in contents if isinstance(table, Table) and table.names)
        yield from event_sequences(tables, reading, memory, remark)
        return
    for content in contents:
        if isinstance(content, np.ndarray):
            yield from _walks(content, reading)
        elif not isinstance(content, Table):
            yield from _plain_blocks(content, reading.unit)
        else:
            yield from _table_batches(content, reading, remark)


def _plain_blocks(blocks: Iterable[bytes], unit: str) -> Iterator[Block]:
    if unit == "line":
        return map(Block, with_line_feeds(blocks))
    if unit == "file":
        return (Block(data, SPACE) for data in itertools.chain(with_line_feeds(blocks), [RECORD_END]))
    return _text_blocks(paragraphs(blocks))


def _records_block(texts: list[str]) -> Block:
    encoded = map(str.encode, texts, itertools.repeat("utf-8"), itertools.repeat("surrogatepass"))
    return Block(RECORD_END.join([*encoded, b""]), LINE_END)


def _holds_lists(cells: Cells) -> bool:
    if isinstance(cells, list):
        return is_sequence(next(itertools.dropwhile(is_missing, cells), None))
    return isinstance(cells, Ragged)


def _table_batches(table: Table, reading: Reading, remark: Remark | None) -> Iterator[Batch]:
    as_cells = reading.items and len(reading.column) > 1
    for columns in table_records(table, reading, remark):
        cells = columns[0]
        if not any(map(_holds_lists, columns)):
            texts = row_texts(columns, table.label)
            # Empty cells may be those of a column of lists.
            yield _records_block(texts) if any(texts) else Ragged.empty(len(texts))
        elif len(columns) == 1 and (as_cells or not table.typed):
            yield from itertools.starmap(Untyped, gather(row and list(map(str, row)) for row in as_list(cells)))
        elif len(columns) == 1:
            yield from [cells] if isinstance(cells, Ragged) else gather(as_list(cells))
        else:
            raise WordvaneError(
                f"A column of lists must be read alone. Choose one {spelled('column')} of {table.label}."
            )


def _text_blocks(texts: Iterable[object]) -> Iterator[Block]:
    held, size = [], 0
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            if not is_missing(text):
                raise WordvaneError(f"Item {number:,} of the corpus is {text!r:.40}, but the first was a text.")
            text = ""
        held.append(text)
        size += len(text) + 1
        if size >= BLOCK_BYTES:
            yield _records_block(held)
            held, size = [], 0
    yield _records_block(held)
