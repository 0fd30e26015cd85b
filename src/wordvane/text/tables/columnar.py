"""Tables that are kept by column: Parquet files, Arrow tables, Hugging Face datasets and pandas data frames."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from wordvane.errors import WordvaneError, file_errors, import_extra
from wordvane.text.files import STANDARD_INPUT, File, Member, label, seekable_copy
from wordvane.text.tables.table import SAMPLE_ROWS, Cells, Ragged, Table

_BATCH_ROWS = 1 << 14
_BATCH_BYTES = 1 << 20

ArrowBatches = Callable[[list[str], int], Iterable[Any]]  # of these columns, with at most this many rows


@contextmanager
def _arrow_errors(name: str) -> Iterator[None]:
    arrow = import_extra("pyarrow", "parquet")
    try:
        yield
    except (arrow.ArrowException, OSError, ValueError, LookupError, OverflowError) as error:
        raise WordvaneError(f"{name} is damaged or cut short ({str(error).strip():.200}).") from error


class Arrow(Table):
    def __init__(self, names: list[str], read: ArrowBatches, label: str, row_bytes: float = 1000) -> None:
        self.names, self._read, self.label = names, read, label
        self._rows = int(np.clip(_BATCH_BYTES / max(row_bytes, 1), 1, _BATCH_ROWS))

    def sample(self) -> list[list[Any]]:
        with _arrow_errors(self.label):
            for batch in self._read(self.names, SAMPLE_ROWS):
                batch.validate(full=True)
                return [batch.column(name).to_pylist() for name in self.names]
        return [[] for _ in self.names]

    def batches(self, names: Sequence[str]) -> Iterator[list[Cells]]:
        with _arrow_errors(self.label):
            for batch in self._read(list(dict.fromkeys(names)), self._rows):
                batch.validate(full=True)
                yield [_arrow_cells(batch.column(name)) for name in names]


def _arrow_cells(column: Any) -> Cells:
    arrow, compute = import_extra("pyarrow", "parquet"), import_extra("pyarrow.compute", "parquet")
    if isinstance(column, arrow.ChunkedArray):
        column = column.combine_chunks()
    if arrow.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind, types = column.type, arrow.types
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        items = _arrow_cells(column.flatten())
        if isinstance(items, list | np.ndarray):
            return Ragged(items, np.cumsum(compute.list_value_length(column).fill_null(0).to_numpy(), dtype=np.int64))
    if types.is_binary(kind) or types.is_large_binary(kind):  # older writers do not mark their strings as such
        column = column.cast(arrow.large_string())
    is_numeric = not column.null_count and (types.is_integer(kind) or types.is_timestamp(kind))
    cells: Cells = column.to_numpy() if is_numeric else column.to_pylist()
    return cells


def is_parquet(path: File) -> bool:
    if isinstance(path, Member) or path == STANDARD_INPUT or not path.is_file():
        return False
    with file_errors("read", path), path.open("rb") as file:
        return file.read(5) == b"PAR1\x15"


def unpacked_bytes(metadata: Any) -> int:
    """Of whole row groups, since Arrow aborts the process if asked about a column whose metadata is damaged."""
    return sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))


def parquet_table(path: File) -> Arrow:
    parquet, name = import_extra("pyarrow.parquet", "parquet"), label(path)
    source = path if is_parquet(path) else seekable_copy(path)  # its index is at its end
    with _arrow_errors(name):
        file = parquet.ParquetFile(source, pre_buffer=False, buffer_size=_BATCH_BYTES)
        size = unpacked_bytes(file.metadata)
        table = Arrow(
            file.schema_arrow.names,
            lambda names, rows: file.iter_batches(rows, columns=names, use_threads=False),
            name,
            size / max(file.metadata.num_rows, 1),
        )
    if not isinstance(source, Path | Member):
        weakref.finalize(table, source.close)
    return table


def arrow_table(source: Any) -> Arrow:
    """Anything with Arrow's stream or array interface, such as a Polars frame or series."""
    arrow = import_extra("pyarrow", "parquet")
    with _arrow_errors("The table"):
        whole = arrow.chunked_array(source if hasattr(source, "__arrow_c_stream__") else [arrow.array(source)])
        table = arrow.table(whole) if arrow.types.is_struct(whole.type) else arrow.table({"value": whole})
    row_bytes = table.nbytes / max(len(table), 1)
    return Arrow(table.column_names, lambda names, rows: table.select(names).to_batches(rows), "The table", row_bytes)


def dataset_table(dataset: Any) -> Arrow:
    """A Hugging Face dataset, in its own order of rows."""
    batches = dataset.with_format("arrow")
    return Arrow(dataset.column_names, lambda names, rows: batches.select_columns(names).iter(rows), "The dataset")


class Frame(Table):
    label = "The data frame"

    def __init__(self, frame: Any) -> None:
        self._frame, self.names = frame, list(map(str, frame.columns))

    def sample(self) -> list[list[Any]]:
        return [self._frame.iloc[:SAMPLE_ROWS, place].tolist() for place in range(len(self.names))]

    def batches(self, names: Sequence[str]) -> Iterator[list[Cells]]:
        columns = [self._frame.iloc[:, self.names.index(name)] for name in names]
        for start in range(0, len(self._frame), _BATCH_ROWS):
            yield [_series_cells(column.iloc[start : start + _BATCH_ROWS]) for column in columns]


def _series_cells(series: Any) -> Cells:
    missing = series.isna()
    if series.dtype.kind in "iuM" and not missing.any():
        return np.asarray(series.dt.tz_convert(None) if getattr(series.dtype, "tz", None) else series)
    return list(series.astype(object).where(~missing, None).tolist())
