"""A table of events as one sequence for each group."""

import itertools
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from wordvane.arrays import Array, Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.keys import plain_keys
from wordvane.text.reading import Reading
from wordvane.text.sequences import BLOCK_ITEMS, IntegerNumbers
from wordvane.text.tables.table import Cells, Ragged, Table, as_list, is_missing, listed
from wordvane.text.times import Times

_BYTES_AN_EVENT = 48  # its item, group and time, and what sorting takes
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class _Codes:
    """The distinct values of a column, numbered from 1. 0 is an empty cell."""

    def __init__(self) -> None:
        self.values: defaultdict[object, int] = defaultdict(itertools.count(1).__next__, {None: 0})
        self._integers, self._integer_codes = IntegerNumbers(), array("i")
        self._spellings: defaultdict[object, int] = defaultdict(itertools.count().__next__)
        self._spelling_codes = array("i")

    def __call__(self, cells: Cells, column: str) -> Ids:
        new: Iterable[object]
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "iu":
            numbers, integers = self._integers(cells)
            codes, new = self._integer_codes, integers.tolist()
        else:
            try:
                numbers = np.fromiter(map(self._spellings.__getitem__, as_list(cells)), np.int32)
            except TypeError as error:
                raise WordvaneError(f"With {spelled('group_by')}, {column} must have one value in a cell.") from error
            codes = self._spelling_codes
            latest = list(itertools.islice(reversed(self._spellings), len(self._spellings) - len(codes)))
            new = map(_plain, reversed(latest))
        codes.extend(map(self.values.__getitem__, new))
        return np.frombuffer(codes, np.int32)[numbers]


def _plain(cell: object) -> object:
    """The same key whatever the file type: "7", 7 and the 7.0 of a pandas column with gaps are all 7."""
    if isinstance(cell, str):
        text = unicodedata.normalize("NFC", cell.strip().replace("\u00a0", " "))
        return int(text) if _INTEGER.fullmatch(text) else text or None
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return None if is_missing(cell) else cell


def _item_column(table: Table, reading: Reading, used: Sequence[str]) -> str:
    candidates = [table.find(name) for name in reading.column] or [
        name for name in table.names if name and name not in used
    ]
    if len(candidates) != 1:
        raise WordvaneError(
            f"Name the one {spelled('column')} of {table.label} that holds the items. It has: {listed(table.names)}."
        )
    return candidates[0]


class _Events:
    def __init__(self, reading: Reading, memory: int) -> None:
        self.reading, self.most = reading, memory // _BYTES_AN_EVENT
        self.item_codes, self.group_codes = _Codes(), [_Codes() for _ in reading.group_by]
        self.items: list[Ids] = []
        self.groups: list[list[Ids]] = [[] for _ in reading.group_by]
        self.times = Times()
        self.size = 0

    def read(self, table: Table) -> None:
        keys = [table.find(name) for name in (*self.reading.group_by, *filter(None, [self.reading.order_by]))]
        names = [_item_column(table, self.reading, keys), *keys]
        labels = [f"column {name!r} of {table.label}" for name in names]
        for columns in table.batches(names):
            items = self.item_codes(columns[0], labels[0])
            if not (present := items > 0).any():
                continue
            self.items.append(items[present])
            for place, codes in enumerate(self.group_codes):
                self.groups[place].append(codes(columns[place + 1], labels[place + 1])[present])
                if not self.groups[place][-1].all():
                    raise WordvaneError(f"An event has nothing in {labels[place + 1]}. Fill in or remove such rows.")
            if self.reading.order_by:
                self.times.add(columns[-1], present, labels[-1])
            self.size += len(self.items[-1])
            if self.size > self.most:
                raise WordvaneError(
                    f"Only {self.most:,} events can be sorted in the memory. Raise {spelled('memory')}, "
                    "or group them first and pass a column of lists."
                )

    def sorted(self) -> tuple[Ids, Longs]:
        """The items' codes, group by group, and where each group ends. Ties keep the order of the rows."""
        groups = [np.concatenate(parts) for parts in self.groups]
        rows = np.lexsort([*([self.times.keys()] if self.reading.order_by else []), *reversed(groups)])
        changes = np.logical_or.reduce([np.diff(group[rows], append=0) != 0 for group in groups])
        return np.concatenate(self.items)[rows], np.flatnonzero(changes) + 1

    def keys(self) -> Array:
        """The item of each code, less 1. They are integers if all of them can be."""
        values = list(self.item_codes.values)[1:]
        if any(isinstance(value, str) for value in values):
            return np.array(plain_keys(str(value) if type(value) is int else value for value in values), object)
        return np.array(plain_keys(values), np.int64)


def event_sequences(tables: Iterable[Table], reading: Reading, memory: int) -> Iterator[Ragged]:
    """A group may have rows in several of the tables."""
    events = _Events(reading, memory)
    for table in tables:
        events.read(table)
    if not events.size:
        return
    (codes, ends), keys = events.sorted(), events.keys()
    del events
    for start in range(0, len(codes), BLOCK_ITEMS):
        first, last = np.searchsorted(ends, [start, start + BLOCK_ITEMS], "right")
        yield Ragged(keys[codes[start : start + BLOCK_ITEMS] - 1], ends[first:last] - start)
