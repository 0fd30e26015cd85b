"""The records of a file, where a record may be a list of items."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wordvane.text.reading import Reading
from wordvane.text.records import open_file, read_records
from wordvane.text.tables.table import Table, as_list, is_sequence, row_texts


def texts_or_lists(file: Path, reading: Reading) -> Iterator[Any]:
    """As `read_records`, but a cell that is a list stays one, since its items may hold spaces."""
    table = open_file(file, reading) if file.is_file() else None  # a pipe can be opened only once
    if not isinstance(table, Table) or not table.names:
        yield from read_records([file], reading)
        return
    for columns in table.batches(table.choose(reading.column)):
        cells = as_list(columns[0])
        has_lists = len(columns) == 1 and any(map(is_sequence, cells))
        yield from cells if has_lists else row_texts(columns, table.label)
