"""Tables whose rows are objects: JSON Lines, a JSON array, or Python dicts."""

import codecs
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from wordvane.errors import WordvaneError
from wordvane.text import limits
from wordvane.text.lines import lines_of, whole_lines, with_line_feeds
from wordvane.text.tables.table import SAMPLE_ROWS, Cells, Table

_BARE = "value"  # the column of rows that are just a string or a list
_DEEPEST = 8
_HEAD_BLOCKS = 16
_SPACE, _COMMA = re.compile(r"\s*"), re.compile(r"\s*,")
_DECODER = json.JSONDecoder(strict=False)
_decode = _DECODER.decode


class Objects(Table):
    """A field inside another is the column `outer.inner`."""

    def __init__(self, batches: Iterable[list[Any]], label: str) -> None:
        self.label, rest = label, iter(batches)
        head: list[list[Any]] = []
        for batch in itertools.islice(rest, _HEAD_BLOCKS):
            head.append(batch)
            if sum(map(len, head)) >= SAMPLE_ROWS:
                break
        self._sample = list(itertools.islice(itertools.chain(*head), SAMPLE_ROWS))
        self._batches = itertools.chain(head, rest)
        paths = dict.fromkeys(path for row in self._sample for path in _paths(row))
        self._paths = {".".join(map(str, path)): path for path in paths}
        if self._paths.pop("", None) == () and not self._paths:
            self._paths[_BARE] = ()
        self.names = list(self._paths)

    def absent(self, name: str) -> str:
        """A rare field may first appear late in the file, so `batches` decides."""
        return name

    def sample(self) -> list[list[Any]]:
        return [_field(self._sample, path) for path in self._paths.values()]

    def batches(self, names: Sequence[str]) -> Iterator[list[Cells]]:
        paths = [self._paths.get(name, tuple(name.split("."))) for name in names]
        unseen = {name: place for place, name in enumerate(names) if name not in self._paths}
        for rows in self._batches:
            if all(paths) and not all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
                odd = [row for row in rows if row is not None and not isinstance(row, Mapping)]
                if odd:
                    raise WordvaneError(f"{self.label} has {odd[0]!r:.60} where a record with {names[0]!r} should be.")
            columns = [_field(rows, path) for path in paths]
            unseen = {name: at for name, at in unseen.items() if all(cell is None for cell in columns[at])}
            yield list(columns)
        for name in unseen:
            super().absent(name)


def _paths(row: object, above: tuple[Any, ...] = ()) -> Iterator[tuple[Any, ...]]:
    if type(row) is not str and isinstance(row, Mapping) and len(above) < _DEEPEST:
        for key, value in row.items():
            yield from _paths(value, (*above, key))
    elif above or row is not None:
        yield above


def _field(rows: list[Any], path: tuple[Any, ...]) -> list[Any]:
    for key in path:
        if set(map(type, rows)) == {dict}:
            rows = list(map(dict.get, rows, itertools.repeat(key)))
        else:
            rows = [row.get(key) if isinstance(row, Mapping) else None for row in rows]
    return rows


def looks_like_json_lines(head: bytes) -> bool:
    with suppress(ValueError, RecursionError):
        return head.startswith(b'{"') and (b"\n" not in head or bool(_decode(head.partition(b"\n")[0].decode())))
    return False


def json_batches(data: Iterable[bytes], label: str) -> Iterator[list[Any]]:
    """The records of JSON Lines, or of a file that is one array."""
    blocks = iter(data)
    head = list(itertools.islice(blocks, 1))
    if head[0].lstrip()[:1] in b"[":  # an array, or lines of lists, of which the first may be long
        head += itertools.islice(blocks, _HEAD_BLOCKS)
    is_array = _is_one_array(b"".join(head))
    return (_array_batches if is_array else _line_batches)(itertools.chain(head, blocks), label)


def _line_batches(data: Iterable[bytes], label: str) -> Iterator[list[Any]]:
    done = 0
    for block in whole_lines(data):
        if len(block) > limits.MOST_CELLS:
            limits.check_cells(block, block.count(b","))
        rows, lines = [], block.count(b"\n")
        with suppress(ValueError, RecursionError):  # one call for many lines is much the faster
            rows = _decode(b"".join([b"[", memoryview(block.replace(b"\n", b","))[:-1], b"]"]).decode())
        if len(rows) != lines:
            rows = [
                _parse(line, number, label) for number, line in enumerate(lines_of(block), done + 1) if line.strip()
            ]
        done += lines
        yield rows


def _array_batches(data: Iterable[bytes], label: str) -> Iterator[list[Any]]:
    """Records are taken off the front, which leaves a shorter array."""
    held: list[str] = []
    line, column, size, wanted = 1, 0, 0, 0
    for more in codecs.iterdecode(with_line_feeds(data), "utf-8"):
        held.append(more)
        if (size := size + len(more)) < wanted or "[" not in (text := "".join(held)):
            continue
        limits.check_cells(text, text.count(","))
        rows, done = _leading_records(text)
        if rows:
            yield rows
        line, line_start = line + text.count("\n", 0, done), text.rfind("\n", 0, done) + 1
        column = done - line_start + (0 if line_start else column)
        held, size = ["[" + text[done + 1 :]], len(text) - done
        limits.check_record(held[0])
        # Waiting for twice as much keeps the work on a very long record linear.
        wanted = min(2 * size, limits.MOST_RECORD_BYTES)
    yield _parse("".join(held), line, label, column)


def _leading_records(array: str) -> tuple[list[Any], int]:
    """Those that a comma follows, and the place of the last such comma, or else of the opening bracket."""
    rows, at = [], array.index("[")
    with suppress(ValueError, RecursionError):
        while True:
            row, end = _DECODER.raw_decode(array, _SPACE.match(array, at + 1).end())  # type: ignore[union-attr]
            if not (comma := _COMMA.match(array, end)):
                break
            rows.append(row)
            at = comma.end() - 1
    return rows, at


def _is_one_array(head: bytes) -> bool:
    first, _, rest = head.replace(b"\r", b"\n").lstrip().partition(b"\n")
    return first.startswith(b"[") and not (first.rstrip().endswith(b"]") and rest.lstrip().startswith((b"[", b"null")))


def _parse(text: str, line: int, label: str, column: int = 0) -> Any:
    """`line` and `column` say where the text starts in the file."""
    try:
        return _decode(text.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        cause = str(error)
        if isinstance(error, json.JSONDecodeError):
            line, column = line + error.lineno - 1, error.colno + (column if error.lineno == 1 else 0)
            cause = f"{error.msg.removesuffix(' at')} at character {column:,}"
        raise WordvaneError(
            f"Line {line:,} of {label} is not valid JSON ({cause}). "
            "Each line must hold one whole record, or the file one array of records."
        ) from error
