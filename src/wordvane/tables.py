"""Write results to a CSV, TSV or Parquet file, a batch of rows at a time."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from wordvane.arrays import Array
from wordvane.errors import WordvaneError, import_extra
from wordvane.storage import PathLike, atomic_write

Column = Sequence[Any] | Array
Batch = Mapping[str, Column]

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
# What a spreadsheet would run as a formula, also in full-width form. A signed number, such as the label -1, is not one.
_FORMULA = re.compile(r"(?![-+][0-9]+(?:\.[0-9]+)?\Z)(?:[\t\r\n]|\s*[-+=@\uff0b\uff0d\uff1d\uff20])")


def check_table_name(path: PathLike) -> None:
    """Refuse, before any work, a name whose format is unknown or needs a missing library."""
    suffix = Path(path).suffix.lower()
    if suffix == ".parquet":
        import_extra("pyarrow.parquet", "parquet")
    elif suffix not in _DELIMITERS:
        raise WordvaneError(f"The name {path} does not tell the format. End it in .csv, .tsv or .parquet.")


def write_table(path: PathLike, batches: Iterable[Batch]) -> int:
    """Write the batches in the format that the suffix names, and return the number of rows.

    Every batch maps the same names to columns of equal length, and None is an empty cell. Give at least one batch,
    with empty columns if there are no rows. `path` is replaced only when the last batch is written.
    In CSV and TSV, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    check_table_name(path)
    delimiter = _DELIMITERS.get(Path(path).suffix.lower())
    with atomic_write(path) as temporary:
        if delimiter:
            return _write_delimited(temporary, iter(batches), delimiter)
        return _write_parquet(temporary, iter(batches))


def _cells(column: Column) -> list[Any]:
    if isinstance(column, np.ndarray):
        if column.dtype == np.float32:  # as a Python float it would show digits that it does not have
            return list(map("{:.7g}".format, column.tolist()))
        column = column.tolist()
    formulas = set(filter(_FORMULA.match, {cell for cell in column if isinstance(cell, str)}))
    if not formulas:
        return list(column)
    return [f"'{cell}" if isinstance(cell, str) and cell in formulas else cell for cell in column]


def _write_delimited(path: Path, batches: Iterator[Batch], delimiter: str) -> int:
    first, rows = next(batches), 0
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(_cells(list(first)))
        for batch in itertools.chain([first], batches):
            columns = [_cells(batch[name]) for name in first]
            writer.writerows(zip(*columns, strict=True))
            rows += len(columns[0])
    return rows


def _write_parquet(path: Path, batches: Iterator[Batch]) -> int:
    import pyarrow as pa
    from pyarrow import parquet

    def array(column: Column) -> Any:
        try:
            return pa.array(column)
        except (pa.ArrowException, OverflowError, UnicodeError):  # such as ids that mix numbers and text
            texts = (None if cell is None else str(cell).encode(errors="backslashreplace") for cell in column)
            return pa.array(texts, pa.string())

    def fitted(column: Any, field: Any) -> Any:
        # A cast from text would turn 007 into 7.
        if field.type == pa.string() or column.type != pa.string():
            with suppress(pa.ArrowException):
                return column.cast(field.type)
        raise WordvaneError(
            f"The column {field.name!r} starts with values of type {field.type} and goes on with {column.type}, "
            "which Parquet cannot hold. Write a .csv file, or give the column one type."
        )

    tables, rows = (pa.table({name: array(column) for name, column in batch.items()}) for batch in batches), 0
    first = next(tables)
    if not len(first):  # empty lists do not show their types
        first = next(filter(len, tables), first)
    schema = pa.schema(field.with_type(pa.string()) if field.type == pa.null() else field for field in first.schema)
    with parquet.ParquetWriter(path, schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(pa.table([fitted(table[field.name], field) for field in schema], schema=schema))
            rows += len(table)
    return rows
