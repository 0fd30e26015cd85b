"""Tables whose rows are objects: JSON Lines, a JSON array, or Python dicts."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text import limits
from wordvane.text.files import lines_of, whole_lines
from wordvane.text.tables.table import SAMPLE_ROWS, Cells, Table, fold, holds_text, is_missing, is_text_name, listed

_BARE = "value"  # the column of rows that are just a string or a list
_DEEPEST = 8
_HEAD_BLOCKS = 16
_MOST_FIELDS = 200  # that are searched for a record's text
_DEPTH_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_decode = json.JSONDecoder(strict=False).decode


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

    def choose(self, names: Sequence[str]) -> list[str]:
        """Fields whose names differ only in case are several if the user asks for several."""
        return list(names) if len(set(map(fold, names))) < len(set(names)) else super().choose(names)

    def absent(self, name: str) -> str:
        """A rare field may first appear late in the file, so `batches` decides."""
        return name

    def sample(self) -> list[list[Any]]:
        return [_field(self._sample, path) for path in self._paths.values()]

    def batches(self, names: Sequence[str]) -> Iterator[list[Cells]]:
        return (list(columns) for _, columns in self._columns(names))

    def text_batches(
        self, names: Sequence[str], remark: Callable[[str], object] | None, others: Sequence[str] = ()
    ) -> Iterator[list[Cells]]:
        total = lacking = 0
        beside: set[tuple[Any, ...]] = set()  # fields of records that do have the text
        elsewhere: dict[tuple[Any, ...], Any] = {}  # fields of the rest that may hold theirs, with an example
        carried = set(map(self._path, others))
        for rows, batch in self._columns([*names, *others]):
            columns = batch[: len(names)]
            total += len(rows)
            if all({type(None), float} & set(map(type, cells)) for cells in columns):
                empty = [all(map(is_missing, cells)) for cells in zip(*columns, strict=True)]
                without = list(itertools.compress(rows, empty))
                lacking += len(without)
                elsewhere = _text_fields(without, names) | elsewhere
            if elsewhere or total == len(rows):
                filled = [row for row, *cells in zip(rows, *columns, strict=True) if not all(map(is_missing, cells))]
                for path in {path for row in filled[:SAMPLE_ROWS] for path in _paths(row)} - beside:
                    beside.update([path] if any(map(_is_text, _field(filled, path))) else [])
            yield list(batch)
        for path in elsewhere.keys() - beside - carried:
            other = ".".join(map(str, path))
            raise WordvaneError(
                f"{lacking:,} of the {total:,} records of {self.label} lack {listed(names)}, and some have their text "
                f"in {other!r}, such as {elsewhere[path]!r:.60}. To read both, name each with {spelled('column')}. "
                "Otherwise remove those records."
            )
        if remark and lacking:
            remark(f"{lacking:,} of the {total:,} records of {self.label} lack {listed(names)}, and count as empty.")

    def _path(self, name: str) -> tuple[Any, ...]:
        return self._paths.get(name, tuple(name.split(".")))

    def _columns(self, names: Sequence[str]) -> Iterator[tuple[list[Any], list[list[Any]]]]:
        paths = list(map(self._path, names))
        unseen = {name: place for place, name in enumerate(names) if name not in self._paths}
        for rows in self._batches:
            if all(paths) and not all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
                odd = [row for row in rows if row is not None and not isinstance(row, Mapping)]
                if odd:
                    raise WordvaneError(f"{self.label} has {odd[0]!r:.60} where a record with {names[0]!r} should be.")
            columns = [_field(rows, path) for path in paths]
            unseen = {name: at for name, at in unseen.items() if all(cell is None for cell in columns[at])}
            yield rows, columns
        for name in unseen:
            super().absent(name)


class Documents(Objects):
    """Articles, pages or sentences. The column `text` is read unless the user names another, such as `title`."""

    def __init__(self, batches: Iterable[list[Any]], label: str, *, may_hold_markup: bool = False) -> None:
        super().__init__(filter(None, batches), label)
        self.may_hold_markup = may_hold_markup

    def choose(self, names: Sequence[str]) -> list[str]:
        return super().choose(names or ["text"])

    def text_batches(
        self, names: Sequence[str], remark: Callable[[str], object] | None, others: Sequence[str] = ()
    ) -> Iterator[list[Cells]]:
        """Every document that was parsed here has a text, so there is no need to look for those that lack one."""
        if list(names) == ["text"] and not self.may_hold_markup:
            return self.batches([*names, *others])
        return super().text_batches(names, remark, others)


def _is_text(cell: object) -> bool:
    return isinstance(cell, str) and bool(cell.strip())


def _are_sentences(cells: list[str]) -> bool:
    """Longer than a name or a status such as "not found"."""
    return holds_text(cell for cell in cells if len(cell.split()) > 2 or not cell.isascii())


def _text_fields(rows: list[Any], names: Sequence[str]) -> dict[tuple[Any, ...], str]:
    """The fields of these records that hold prose or are named like a text, each with an example."""
    found, alike = {}, set(map(fold, names))
    for path in itertools.islice(dict.fromkeys(path for row in rows for path in _paths(row)), _MOST_FIELDS):
        name = ".".join(map(str, path))
        cells = list(filter(_is_text, _field(rows, path)))
        if cells and (is_text_name(name) or fold(name) in alike or _are_sentences(cells[:SAMPLE_ROWS])):
            found[path] = cells[0]
    return found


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
    if not _is_one_array(start := b"".join(head)):
        return _line_batches(itertools.chain(head, blocks), label)
    if len(head) <= _HEAD_BLOCKS:  # all of it is here, and only the json module reads the NaN that Python writes
        return iter([_parse(start.decode(), 1, label)])
    return _array_batches(itertools.chain(head, blocks), label)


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
    """The records of an array, a block at a time. `ijson.items` would take no limit on depth or size."""
    import ijson

    events = ijson.sendable_list()
    parser, record = ijson.basic_parse_coro(events), ijson.ObjectBuilder()
    done = depth = size = cells = 0
    start = b""
    for block in itertools.chain(filter(None, data), [b""]):
        start, size = start or block, size + len(block)
        limits.check_record(start, size)
        limits.check_cells(start, cells)
        rows = []
        try:
            parser.send(block) if block else parser.close()
            for event, value in events:
                step = _DEPTH_STEPS.get(event, 0)
                depth, cells = depth + step, cells + 1
                if depth > limits.MOST_JSON_DEPTH:
                    raise ValueError(f"it is nested more than {limits.MOST_JSON_DEPTH} deep")
                if depth and depth - step:
                    record.event(event, float(value) if type(value) is Decimal else value)
                    if depth == 1:
                        rows.append(record.value)
                        record, start, size, cells = ijson.ObjectBuilder(), block, 0, 0
        except (ijson.JSONError, ValueError, ArithmeticError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise WordvaneError(
                f"{label} is not valid JSON after its first {done:,} records ({cause:.200}). "
                "Correct it, or save it as JSON Lines, which may also hold NaN."
            ) from error
        events.clear()
        done += len(rows)
        if rows:
            yield rows


def _is_one_array(head: bytes) -> bool:
    first, _, rest = head.replace(b"\r", b"\n").lstrip().partition(b"\n")
    return first.startswith(b"[") and not (first.rstrip().endswith(b"]") and rest.lstrip().startswith((b"[", b"null")))


def _parse(text: str, line: int, label: str) -> Any:
    """`line` says where the text starts in the file."""
    try:
        return _decode(text.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        cause = str(error)
        if isinstance(error, json.JSONDecodeError):
            line, column = line + error.lineno - 1, error.colno
            cause = f"{error.msg.removesuffix(' at')} at character {column:,}"
        raise WordvaneError(
            f"Line {line:,} of {label} is not valid JSON ({cause}). "
            "Each line must hold one whole record, or the file one array of records."
        ) from error
