"""Turn a table of events into one sequence for each group, in order of time."""

import itertools
import math
import operator
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from functools import lru_cache
from typing import Any

import numpy as np

from wordvane.arrays import Array, Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.items import key_reader, with_lists
from wordvane.text.options import Reading
from wordvane.text.sequences import BLOCK_ITEMS, IntegerNumbers
from wordvane.text.tables.table import Cells, Ragged, Table, as_list, is_sequence, listed
from wordvane.text.tokenizer import plain_keys

_ADVICE = (
    "Every event needs a number, or a time such as 2024-01-31 18:05:00, all with a time zone or all without. "
    f"For another spelling, give its {spelled('time_format')}, such as '%d/%m/%y %H:%M'."
)
_NUMBERS, _TIMES, _ZONED, _LOCAL = "numbers", "times", "times with a time zone", "times without one"
_EPOCH, _NO_DATE = datetime(1970, 1, 1), datetime(4, 1, 1)
_ORDERS = ("dmy", "mdy", "ymd")
_NUMERIC_DATE = re.compile(r"(?<![\d:])(\d\d?)([-/. ])(\d\d?)\2(\d{4}|\d\d)(?![\d:])")
_MINUTES = re.compile(r"(?<=\d):([0-5]\d)(?::([0-6]\d(?:\.\d+)?))?")
_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[-+])")  # dateutil would reverse the sign, as POSIX does

Readings = tuple[float, ...]  # seconds for each of the orders of day, month and year; NaN where that cannot be

_BYTES_AN_EVENT = 48  # its item, group and time, and what sorting takes


def _seconds(time: datetime) -> float:
    return (time - _EPOCH.replace(tzinfo=time.tzinfo and UTC)).total_seconds()


def _zone(name: str | None, offset: int | None) -> timezone | None:
    if offset is None and name:
        raise ValueError(name)  # an abbreviation such as CST stands for several zones
    return None if offset is None else timezone(timedelta(seconds=offset))


@lru_cache(1 << 16)
def _hour_readings(text: str) -> tuple[bool, Readings]:
    """Whether the time has a zone, and its readings."""
    from dateutil import parser

    text, times = _BEFORE_OFFSET.sub("", text), {}
    if found := _NUMERIC_DATE.search(text):
        # The parser swaps day and month without a word if it has to, so each order is checked.
        for order in _ORDERS[: 1 if found[2] == "." else 2 if len(found[4]) == 4 else 3]:
            with suppress(ValueError):
                time = parser.parse(text, dayfirst=order == "dmy", yearfirst=order == "ymd", tzinfos=_zone)
                fields = {"d": time.day, "m": time.month, "y": time.year % 100}
                if [fields[field] for field in order] == [int(part) % 100 for part in found.group(1, 3, 4)]:
                    times[order] = time
        if times and found[2] == ".":
            times = dict.fromkeys(_ORDERS, times["dmy"])
    elif (time := parser.parse(text, default=_NO_DATE, tzinfos=_zone)).year != _NO_DATE.year:
        times = dict.fromkeys(_ORDERS, time)
    if not times:
        raise ValueError(text)
    readings = tuple(_seconds(times[order]) if order in times else math.nan for order in _ORDERS)
    return any(time.tzinfo for time in times.values()), readings


def _spelt_times(texts: list[str]) -> tuple[set[bool], Array]:
    """The parser is slow, so it sees each hour once, and the minutes and seconds are added afterwards."""
    hours, seconds = [], []
    for text in texts:
        found = _MINUTES.search(text)
        hours.append(f"{text[: found.start()]}:00{text[found.end() :]}" if found else text)
        seconds.append(60 * int(found[1]) + float(found[2] or 0) if found else 0)
    zoned, readings = zip(*map(_hour_readings, hours), strict=True)
    return set(zoned), np.array(readings).T + seconds


def _parse(values: list[Any], time_format: str | None) -> tuple[str, list[Array]]:
    """What the values are, and numbers in their order: one array, or one for each order of day, month and year."""
    kinds = set(map(type, values))
    are_dates = all(issubclass(kind, date) for kind in kinds)
    if time_format and not are_dates:
        parsed = {value: datetime.strptime(str(value).strip(), time_format) for value in set(values)}
        return _TIMES, [np.array([_seconds(parsed[value]) for value in values])]
    if kinds <= {str, int}:
        with suppress(ValueError, OverflowError):
            return _NUMBERS, [np.array(values, np.int64)]
    with suppress(ValueError, TypeError, OverflowError):
        if np.isfinite(keys := np.fromiter(map(float, values), np.float64)).all():
            return _NUMBERS, [keys]
    texts = list(map(str if are_dates else str.strip, values))
    try:
        standard = map(str.replace, texts, itertools.repeat(" UTC"), itertools.repeat("Z"))
        times = list(map(datetime.fromisoformat, standard))
    except ValueError:
        zoned, readings = _spelt_times(texts)
        if len(zoned) > 1:
            raise
        return _ZONED if any(zoned) else _LOCAL, list(readings)
    epoch = _EPOCH.replace(tzinfo=UTC if times[0].tzinfo else None)
    keys = np.fromiter(map(timedelta.total_seconds, map(operator.sub, times, itertools.repeat(epoch))), np.float64)
    return _ZONED if epoch.tzinfo else _LOCAL, [keys]


def _parse_or_explain(values: list[Any], time_format: str | None, column: str) -> tuple[str, list[Array]]:
    faults = (ValueError, TypeError, ArithmeticError, re.error)
    with suppress(*faults):
        return _parse(values, time_format)
    for value in values:
        try:
            _parse([values[0], value], time_format)
        except faults:
            break
    advice = f"It does not match the {spelled('time_format')} {time_format!r}." if time_format else _ADVICE
    raise WordvaneError(f"Cannot order events by {value!r:.40} in {column}. {advice}")


class Times:
    """Whether 1/2/2024 is in January is settled by the rest of the column, and never guessed."""

    def __init__(self, time_format: str | None) -> None:
        self._format = time_format
        self._readings: dict[str, list[Array]] = {order: [] for order in _ORDERS}  # those that are still possible
        self._kinds: set[str] = set()
        self._unclear = ""

    def add(self, cells: Cells, rows: Longs, column: str) -> None:
        if isinstance(cells, np.ndarray) and cells.dtype.kind == "M":
            kind, readings = _TIMES, [(cells[rows] - np.datetime64(0, "s")) / np.timedelta64(1, "s")]
        elif isinstance(cells, np.ndarray) and not self._format:
            kind, readings = _NUMBERS, [cells[rows]]
        else:
            values = list(map(as_list(cells).__getitem__, rows.tolist()))
            kind, readings = _parse_or_explain(values, self._format, column)
            if not self._unclear and (differing := np.flatnonzero(np.ptp(readings, axis=0) != 0)).size:
                self._unclear = (
                    f"{values[differing[0]]!r:.40}: cannot tell whether the day or the month comes first in {column}"
                )
        for order, keys in zip(_ORDERS, itertools.cycle(readings)):
            if np.isnan(keys).any():
                self._readings.pop(order, None)
            elif order in self._readings:
                self._readings[order].append(keys)
        self._kinds.add(kind)
        if len(self._kinds - {_TIMES}) > 1 or {_NUMBERS, _TIMES} <= self._kinds:
            raise WordvaneError(
                f"Cannot order events by {column}: it has {' and '.join(sorted(self._kinds))}. {_ADVICE}"
            )

    def keys(self) -> Array:
        possible = list(self._readings.values())
        if not possible or not all(all(map(np.array_equal, possible[0], other)) for other in possible[1:]):
            raise WordvaneError(
                f"Cannot order events by {self._unclear or 'dates that no one order of day and month fits'}. "
                f"Give the {spelled('time_format')}, such as '%d/%m/%Y %H:%M' or '%m/%d/%y'."
            )
        return np.concatenate(possible[0])


class Codes:
    """The distinct values of a column, numbered from 1. 0 is an empty cell. `owner` is their use, for a message."""

    def __init__(self, owner: str) -> None:
        self._owner = owner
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
                raise WordvaneError(f"{self._owner}, {column} must have one value in a cell.") from error
            codes = self._spelling_codes
            latest = list(itertools.islice(reversed(self._spellings), len(self._spellings) - len(codes)))
            new = map(self._key, reversed(latest))
        codes.extend(map(self.values.__getitem__, new))
        return np.frombuffer(codes, np.int32)[numbers]


def flattened(cells: Cells) -> tuple[Cells, Longs]:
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


class Events:
    def __init__(self, reading: Reading, memory: int) -> None:
        self.reading, self.most = reading, memory // _BYTES_AN_EVENT
        owner = f"With {spelled('group_by')}"
        self.item_codes, self.group_codes = Codes(owner), [Codes(owner) for _ in reading.group_by]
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
            cells, rows = flattened(columns[0])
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
    events = Events(reading, memory)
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
