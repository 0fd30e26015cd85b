"""Read a file of histories, with a name for each."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wordvane import machine
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.columns import read_with_columns
from wordvane.text.events import Events
from wordvane.text.files import among, label
from wordvane.text.items import check_text
from wordvane.text.options import Reading
from wordvane.text.records import open_file, unpacked
from wordvane.text.tables.table import SAMPLE_ROWS, Table, is_missing
from wordvane.training.recommending import split_sequence
from wordvane.vectors.vocabulary import Vocabulary

Named = tuple[tuple[Any, ...], Sequence[Any]]  # a history's cells in the columns that name it, and its items


def read_histories(
    files: list[Path], vocabulary: Vocabulary, reading: Reading, id_column: str | None
) -> tuple[list[str], Iterator[Named]]:
    """The columns that name a history, and the histories. Without such a column they are numbered from 0."""
    reading = replace(reading, items=True)
    if reading.group_by and id_column:
        raise WordvaneError(f"With {spelled('group_by')}, that column names each history. Leave out {spelled('id')}.")
    if reading.group_by:
        return list(reading.group_by), _from_events(files, reading)
    return [id_column or "history"], _from_records(files, vocabulary, reading, id_column)


def _from_records(files: list[Path], vocabulary: Vocabulary, reading: Reading, name: str | None) -> Iterator[Named]:
    records = read_with_columns(files, reading, [name] if name else [], lists=True)
    head = list(itertools.islice(records, SAMPLE_ROWS))
    if vocabulary.tokenizer.kind == "tokens" and not reading.column:
        check_text("\n".join(record[0] for record in head if isinstance(record[0], str)), reading)
    for number, (items, *names) in enumerate(itertools.chain(head, records)):
        if isinstance(items, str):
            items = [items] if items in vocabulary else split_sequence(vocabulary, items)
        yield tuple(names or [number]), [] if is_missing(items) else list(items)


def _from_events(files: list[Path], reading: Reading) -> Iterator[Named]:
    """Group and order the rows as training does."""
    events = Events(reading, machine.free_memory() // 2)
    with among(files):
        for file in unpacked(files, reading):
            if not isinstance(table := open_file(file, reading), Table):
                raise WordvaneError(f"{label(file)} is not a table, so {spelled('group_by')} does not apply.")
            if table.names:
                events.read(table)
    if not events.size:
        return
    (codes, ends), keys = events.sorted(), events.keys()
    groups = np.unique(np.column_stack([np.concatenate(parts) for parts in events.groups]), axis=0)  # in that order
    columns = [_of_one_type(list(column.values)[1:]) for column in events.group_codes]
    for group, (start, stop) in zip(groups.tolist(), itertools.pairwise([0, *ends.tolist()]), strict=True):
        names = tuple(column[code - 1] for column, code in zip(columns, group, strict=True))
        yield names, keys[codes[start:stop] - 1].tolist()


def _of_one_type(values: list[Any]) -> list[Any]:
    """Ids such as 17 and 17b are all text, as a Parquet column must be."""
    return values if len(set(map(type, values))) == 1 else list(map(str, values))
