"""The column that orders events, as numbers."""

import itertools
import math
import operator
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from functools import lru_cache
from typing import Any

import numpy as np

from wordvane.arrays import Array, Longs
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.tables.table import Cells, as_list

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


def _seconds(time: datetime) -> float:
    return (time - _EPOCH.replace(tzinfo=time.tzinfo and UTC)).total_seconds()


def _zone(name: str | None, offset: int | None) -> timezone | None:
    if offset is None and name:
        raise ValueError(name)  # an abbreviation such as CST stands for several zones
    return None if offset is None else timezone(timedelta(seconds=offset))


@lru_cache(1 << 16)
def _hour_readings(text: str) -> tuple[bool, Readings]:
    """Whether the time has a zone, and its readings."""
    from dateutil import parser  # type: ignore[import-untyped,unused-ignore]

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
