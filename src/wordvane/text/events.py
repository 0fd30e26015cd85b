"""A table of events as one sequence for each group."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from wordvane.arrays import Array, Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.items import key_reader, with_lists
from wordvane.text.keys import plain_keys
from wordvane.text.reading import Reading
from wordvane.text.sequences import BLOCK_ITEMS, IntegerNumbers
from wordvane.text.tables.table import Cells, Ragged, Table, as_list, is_sequence, listed
from wordvane.text.times import Times

_BYTES_AN_EVENT = 48  # its item, group and time, and what sorting takes


class _Codes:
    """The distinct values of a column, numbered from 1. 0 is an empty cell."""

    def __init__(self) -> None:
        self.values: defaultdict[object, int] = defaultdict(itertools.count(1).__next__, {None: 0})
        self._integers, self._integer_codes = IntegerNumbers(), array("i")

    def start(self, key: Callable[[object], object]) -> None:
        """Begin another table, whose cells have these keys."""
        self._key = key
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
            new = map(self._key, reversed(latest))
        codes.extend(map(self.values.__getitem__, new))
        return np.frombuffer(codes, np.int32)[numbers]


def _flattened(cells: Cells) -> tuple[Cells, Longs]:
    """The items of a column whose cells may be lists, and the row of each."""
    if isinstance(cells, Ragged):
        return cells.items, np.repeat(np.arange(len(cells.ends)), np.diff(cells.ends, prepend=0))
    if isinstance(cells, np.ndarray) or not any(
        issubclass(kind, list | tuple | np.ndarray) for kind in set(map(type, cells))
    ):
        return cells, np.arange(len(cells))
    rows = [as_list(cell) if isinstance(cell, np.ndarray) else cell if is_sequence(cell) else [cell] for cell in cells]
    return list(itertools.chain.from_iterable(rows)), np.repeat(np.arange(len(rows)), list(map(len, rows)))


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
        self.times = Times(reading.time_format)
        self.size = self.without_item = 0

    def read(self, table: Table) -> None:
        keys = [table.find(name) for name in (*self.reading.group_by, *filter(None, [self.reading.order_by]))]
        names = [_item_column(table, self.reading, keys), *keys]
        labels = [f"column {name!r} of {table.label}" for name in names]
        sample = dict(zip(table.names, table.sample(), strict=True))
        for codes, name, label in zip([self.item_codes, *self.group_codes], names, labels, strict=False):
            codes.start(key_reader(sample.get(name, ()), label, typed=table.typed))
        for columns in with_lists(table, names, table.batches(names)):
            cells, rows = _flattened(columns[0])
            items = self.item_codes(cells, labels[0])
            present = rows[items > 0]
            self.without_item += len(rows) - len(present)
            if not len(present):
                continue
            self.items.append(items[items > 0])
            for place, codes in enumerate(self.group_codes):
                self.groups[place].append(codes(columns[place + 1], labels[place + 1])[present])
                if not self.groups[place][-1].all():
                    raise WordvaneError(
                        f"An event has nothing in {labels[place + 1]}, or NULL. Fill in or remove such rows."
                    )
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


def event_sequences(
    tables: Iterable[Table], reading: Reading, memory: int, remark: Callable[[str], object] | None
) -> Iterator[Ragged]:
    """A group may have rows in several of the tables."""
    events = _Events(reading, memory)
    for table in tables:
        events.read(table)
    if remark and events.without_item:
        remark(f"Events that have no item were left out: {events.without_item:,}.")
    if not events.size:
        return
    (codes, ends), keys = events.sorted(), events.keys()
    del events
    for start in range(0, len(codes), BLOCK_ITEMS):
        first, last = np.searchsorted(ends, [start, start + BLOCK_ITEMS], "right")
        yield Ragged(keys[codes[start : start + BLOCK_ITEMS] - 1], ends[first:last] - start)
