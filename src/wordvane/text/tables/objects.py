"""Tables whose rows are objects: JSON Lines, a JSON array, or Python dicts."""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from wordvane.errors import WordvaneError
from wordvane.text.lines import lines_of, whole_lines
from wordvane.text.tables.table import SAMPLE_ROWS, Cells, Table

_BARE = "value"  # the column of rows that are just a string or a list
_DEEPEST = 8
_decode = json.JSONDecoder(strict=False).decode


class Objects(Table):
    """A field inside another is the column `outer.inner`."""

    def __init__(self, batches: Iterable[list[Any]], label: str) -> None:
        self.label, rest = label, iter(batches)
        self._head: list[Any] = []
        for batch in itertools.islice(rest, 16):
            self._head += batch
            if len(self._head) >= SAMPLE_ROWS:
                break
        self._batches = itertools.chain([self._head], rest)
        paths = dict.fromkeys(path for row in self._head[:SAMPLE_ROWS] for path in _paths(row))
        self._paths = {".".join(map(str, path)): path for path in paths}
        if self._paths.pop("", None) == () and not self._paths:
            self._paths[_BARE] = ()
        self.names = list(self._paths)

    def absent(self, name: str) -> str:
        """A rare field may first appear late in the file, so `batches` decides."""
        return name

    def sample(self) -> list[list[Any]]:
        return [_field(self._head[:SAMPLE_ROWS], path) for path in self._paths.values()]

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
    blocks, done = whole_lines(data), 0
    head = list(itertools.islice(blocks, 2))
    if _is_one_array(b"".join(head)):
        rows = _parse(b"".join([*head, *blocks]).decode(), 1, label)
        yield from (rows[start : start + SAMPLE_ROWS] for start in range(0, len(rows), SAMPLE_ROWS))
        return
    for block in itertools.chain(head, blocks):
        rows, lines = [], block.count(b"\n")
        with suppress(ValueError, RecursionError):  # one call for many lines is much the faster
            rows = _decode(b"".join([b"[", memoryview(block.replace(b"\n", b","))[:-1], b"]"]).decode())
        if len(rows) != lines:
            rows = [
                _parse(line, number, label) for number, line in enumerate(lines_of(block), done + 1) if line.strip()
            ]
        done += lines
        yield rows


def _is_one_array(head: bytes) -> bool:
    first, _, rest = head.lstrip().partition(b"\n")
    return first.startswith(b"[") and not (first.rstrip().endswith(b"]") and rest.lstrip().startswith((b"[", b"null")))


def _parse(text: str, line: int, label: str) -> Any:
    try:
        return _decode(text.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        cause = str(error)
        if isinstance(error, json.JSONDecodeError):
            line, cause = line + error.lineno - 1, f"{error.msg.removesuffix(' at')} at character {error.colno:,}"
        raise WordvaneError(
            f"Line {line:,} of {label} is not valid JSON ({cause}). "
            "Each line must hold one whole record, or the file one array of records."
        ) from error
