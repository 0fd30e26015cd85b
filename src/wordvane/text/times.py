"""The column that orders events, as numbers."""

import itertools
import math
import operator
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np

from wordvane.arrays import Array, Mask
from wordvane.errors import WordvaneError
from wordvane.text.tables.table import Cells, as_list

_ADVICE = "Every event needs a number, or a time such as 2024-01-31 18:05:00, all with a time zone or all without."
_NUMBERS, _TIMES, _ZONED, _LOCAL = "numbers", "times", "times with a time zone", "times without one"
_EPOCH = datetime(1970, 1, 1)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPREADSHEET_TIME = re.compile(
    r"(\d{1,4})([-/. ])(\d\d?|[a-z]{3,9})\2(\d{1,4})(?:,? +(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?)?"
)


def _spreadsheet_seconds(text: str) -> tuple[float, float]:
    """A time if its day comes first, and if its month does. NaN where that cannot be."""
    found = _SPREADSHEET_TIME.fullmatch(text.strip().lower())
    if not found or 4 not in (len(found[1]), len(found[4])):
        raise ValueError(text)
    first, separator, middle, last, hour, minute, second, half = found.groups("0")
    a, b, c = int(first), _MONTHS.index(middle[:3]) + 1 if middle.isalpha() else int(middle), int(last)
    day_first = (a, b, c) if len(first) == 4 else (c, b, a)
    month_first = day_first if len(first) == 4 or separator == "." or middle.isalpha() else (c, a, b)
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "pm")

    def seconds(day: tuple[int, int, int]) -> float:
        with suppress(ValueError):
            return (datetime(*day, hours, int(minute)) - _EPOCH).total_seconds() + float(second)
        return math.nan

    readings = seconds(day_first), seconds(month_first)
    if all(map(math.isnan, readings)):
        raise ValueError(text)
    return readings


def _parse(values: list[Any]) -> tuple[str, Array, Array]:
    """What the values are, and numbers in their order if days come first and if months do."""
    kinds = set(map(type, values))
    keys: Array
    if kinds <= {str, int}:
        with suppress(ValueError, OverflowError):
            return _NUMBERS, (keys := np.array(values, np.int64)), keys
    with suppress(ValueError, TypeError, OverflowError):
        if np.isfinite(keys := np.fromiter(map(float, values), np.float64)).all():
            return _NUMBERS, keys, keys
    texts = list(map(str if all(issubclass(kind, date) for kind in kinds) else str.strip, values))
    try:
        standard = map(str.replace, texts, itertools.repeat(" UTC"), itertools.repeat("Z"))
        times = list(map(datetime.fromisoformat, standard))
    except ValueError:
        readings = {text: _spreadsheet_seconds(text) for text in set(texts)}
        both = np.array(list(map(readings.__getitem__, texts)))
        return _LOCAL, both[:, 0], both[:, 1]
    epoch = _EPOCH.replace(tzinfo=UTC if times[0].tzinfo else None)
    keys = np.fromiter(map(timedelta.total_seconds, map(operator.sub, times, itertools.repeat(epoch))), np.float64)
    return _ZONED if epoch.tzinfo else _LOCAL, keys, keys


def _parse_or_explain(values: list[Any], column: str) -> tuple[str, Array, Array]:
    with suppress(ValueError, TypeError):
        return _parse(values)
    for value in values:
        try:
            _parse([values[0], value])
        except (ValueError, TypeError):
            break
    raise WordvaneError(f"Cannot order events by {value!r:.40} in {column}. {_ADVICE}")


class Times:
    """Whether 1/2/2024 is in January is settled by the rest of the column, and never guessed."""

    def __init__(self) -> None:
        self._day_first: list[Array] = []
        self._month_first: list[Array] = []
        self._kinds: set[str] = set()
        self._column = ""

    def add(self, cells: Cells, present: Mask, column: str) -> None:
        if not isinstance(cells, np.ndarray):
            values = list(itertools.compress(as_list(cells), present.tolist()))
            kind, day_first, month_first = _parse_or_explain(values, column)
        elif cells.dtype.kind == "M":
            kind, day_first = _TIMES, (cells[present] - np.datetime64(0, "s")) / np.timedelta64(1, "s")
            month_first = day_first
        else:
            kind, day_first = _NUMBERS, cells[present]
            month_first = day_first
        self._day_first.append(day_first)
        self._month_first.append(month_first)
        self._kinds.add(kind)
        self._column = column
        if len(self._kinds - {_TIMES}) > 1 or {_NUMBERS, _TIMES} <= self._kinds:
            raise WordvaneError(
                f"Cannot order events by {column}: it has {' and '.join(sorted(self._kinds))}. {_ADVICE}"
            )

    def keys(self) -> Array:
        possible = [
            parts for parts in (self._day_first, self._month_first) if not any(np.isnan(p).any() for p in parts)
        ]
        if not possible or not all(map(np.array_equal, possible[0], possible[-1])):
            raise WordvaneError(
                f"Cannot tell whether the day or the month comes first in {self._column}. Write dates as 2024-01-31."
            )
        return np.concatenate(possible[0])
