"""Items, such as products and nodes: how files spell them, and how a file of them differs from prose."""

import ast
import itertools
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.options import Reading
from wordvane.text.tables.grid import Grid, Row, extent, is_number
from wordvane.text.tables.table import SAMPLE_ROWS, Cells, Table, as_list, holds_text, is_missing, is_sequence
from wordvane.text.tokenizer import Key, Tokenizer

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_DECIMAL = re.compile(r"(0|-?[1-9][0-9]*)\.([0-9]+)")
_EXPONENT = re.compile(r"[1-9](?:\.[0-9]+)?[eE]\+[0-9]{2}")
# R writes 100000 as 1e+05, with all the digits of a float. Excel writes 1.23457E+11, and rounds from there on.
_EXACT = {"e": 10**15, "E": 10**11}
# As pandas, R, SQL databases and Excel write them.
_MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N"])
_COUNTRY = re.compile(r"[A-Z]{2}")
_NUMPY_SCALAR = re.compile(r"""np\.\w+\(([-\d.]+|nan|'[^']*'|"[^"]*")\)""")
_ELEMENT = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,'"]+""")
_BARE_ELEMENT = re.compile(r"-?[0-9]+(?:\.[0-9]*)?|nan|None|NULL|null")
_ARRAY_ELEMENT = re.compile(r'"((?:[^"\\]|\\.)*)"|([^,]+)')
_ID = re.compile(r"(?=.*(?:[0-9]|[a-zA-Z][:/_]+[a-zA-Z]))[!-~]*[a-zA-Z0-9>]")
_FIELD_DELIMITERS = ("::", "\t", ",", ";", "|", " ")
_OTHER_DELIMITER = re.compile(r"[,;]|\t[^\t ]+ [^\t]*\t|^[^\t ]+ [^\t]*\t")
_TIME = re.compile(r"(?:[89][0-9]{8}|[12][0-9]{9})(?:[0-9]{3})?(?:\.[0-9]+)?|[12][0-9]{3}-[01][0-9]-[0-3][0-9].*")
_RATING = re.compile(r"(?:[0-9]|10)(?:\.[05]0?)?")
_ID_SHARE = 0.8


def as_integer(text: str) -> Key:
    """The integer that is spelt exactly so and fits in 64 bits, or else the text."""
    return number if _INTEGER.fullmatch(text) and -(2**63) <= (number := int(text)) < 2**63 else text


def as_integers(words: list[Key]) -> list[Key]:
    """Text cannot say whether 17 is a number. Its items are integers if all of them can be."""
    keys = [as_integer(word) if isinstance(word, str) else word for word in words]
    return keys if all(type(key) is int for key in keys) else words


def is_time(cell: str) -> bool:
    """A Unix time stamp or an ISO date."""
    return bool(_TIME.fullmatch(cell))


def key_reader(sample: Iterable[object], label: str, *, typed: bool) -> Callable[[object], object]:
    """A function from a cell to its key, or to None if it is empty. 7, "7", 7.0 and "7.0" are all 7.

    `sample` has the first cells of the column. If that is `typed`, it needs no mark for a missing value.
    """
    texts = {cell.strip() for cell in sample if isinstance(cell, str)}
    # Beside codes such as 250.1, the zero of 250.0 is a part of the code. Beside countries, NA is Namibia.
    has_fractions = any(found[2].strip("0") for found in map(_DECIMAL.fullmatch, texts) if found)
    missing = frozenset([""]) if typed else _MISSING
    if (others := texts - _MISSING) and all(map(_COUNTRY.fullmatch, others)):
        missing -= {"NA"}

    def key(cell: object) -> object:
        if not isinstance(cell, str):
            return int(cell) if isinstance(cell, float) and cell.is_integer() else None if is_missing(cell) else cell
        text = unicodedata.normalize("NFC", cell.strip().replace("\u00a0", " "))
        if text in missing:
            return None
        if not has_fractions and (found := _DECIMAL.fullmatch(text)) and not found[2].strip("0"):
            return as_integer(found[1])
        if not _EXPONENT.fullmatch(text):
            return as_integer(text)
        if float(text).is_integer() and float(text) < _EXACT["e" if "e" in text else "E"]:
            return int(float(text))
        raise WordvaneError(
            f"The id {text} in {label} was saved as a rounded number, and has lost digits. Export the column as text."
        )

    return key


def _element(text: str) -> object:
    if text[0] in "'\"":
        return ast.literal_eval(text) if "\\" in text else text[1:-1]
    if not _BARE_ELEMENT.fullmatch(text):
        raise ValueError(text)
    whole, _, fraction = text.partition(".")
    return None if text.isalpha() else float(text) if fraction.strip("0") else int(whole)


def written_list(cell: str) -> list[Any] | None:
    """The items of a list as JSON, Python, NumPy or PostgreSQL write it, or None if the cell is not one."""
    text = cell.strip()
    brackets, inside = text[:1] + text[-1:], text[1:-1]
    with suppress(ValueError, SyntaxError, RecursionError):
        if brackets == "[]":
            with suppress(ValueError):
                if set(map(type, items := json.loads(text))) in ({int}, {str}):
                    return list(items)
            elements = _ELEMENT.findall(_NUMPY_SCALAR.sub(r"\1", inside))
            return [item for item in map(_element, elements) if item is not None]
        if brackets == "{}" and not re.search(r"""[{}]|["']\s*:""", inside):
            found = _ARRAY_ELEMENT.findall(inside)
            return [bare.strip() or re.sub(r"\\(.)", r"\1", quoted) for quoted, bare in found if bare != "NULL"]
    return None


def holds_written_lists(cells: Sequence[object]) -> bool:
    filled = (cell for cell in cells if not isinstance(cell, str) or cell.strip() not in _MISSING)
    first = list(itertools.islice(filled, 20))
    lists = [written_list(cell) if isinstance(cell, str) else None for cell in first]
    # A few lists that are not items may be references in a text, such as [1].
    return None not in lists and any(len(items or ()) > 1 for items in lists)


def with_lists(table: Table, names: Sequence[str], batches: Iterable[list[Cells]]) -> Iterator[list[Cells]]:
    """The batches of these columns, in which the first has real lists if the file has written them as text."""
    if table.typed or not holds_written_lists(table.sample()[table.names.index(names[0])]):
        yield from batches
        return

    def parsed(cell: str) -> list[Any] | None:
        if (items := written_list(cell)) is None and cell.strip() not in _MISSING:
            raise WordvaneError(
                f"Column {names[0]!r} of {table.label} holds lists, but {cell!r:.60} is not a whole list of items. "
                "Correct it, or save the table as Parquet or JSON Lines."
            )
        return items

    for first, *others in batches:
        yield [list(map(parsed, as_list(first))), *others]


def item_column(table: Table, reading: Reading) -> list[str]:
    """The column of sequences in a table without types, if it plainly has one."""
    if not isinstance(table, Grid) or reading.items is False:
        return []
    columns = dict(zip(table.names, table.sample(), strict=True))
    lists = [name for name, cells in columns.items() if holds_written_lists(cells)]
    has_text = any(holds_text(cells) for name, cells in columns.items() if name not in lists)
    if len(lists) == 1 and (reading.items or not has_text):
        return lists
    # Under its name, a single column has a sequence in each cell.
    alone = len(columns) == 1 and reading.items and all(len(row) < 2 for row in table.head)
    return table.names if alone else []


def cell_sequences(batches: Iterable[Iterable[Sequence[Any]]], label: str, *, typed: bool) -> Iterator[list[str]]:
    """Each row's items as text, without its empty cells."""
    spellings: dict[object, str] = {}
    key: Callable[[object], object] | None = None
    for rows in filter(None, map(list, batches)):
        cells = list(itertools.chain.from_iterable(rows))
        if typed and (odd := [cell for cell in cells if is_sequence(cell) or isinstance(cell, dict)]):
            raise WordvaneError(f"{label} has {odd[0]!r:.60} where one item should be. Read a column of lists alone.")
        key = key or key_reader(cells, label, typed=typed)
        for cell in set(cells).difference(spellings):
            spellings[cell] = "" if (item := key(cell)) is None else str(item)
        for row in rows:
            yield list(filter(None, map(spellings.__getitem__, row)))


def baskets(table: Grid, reading: Reading) -> Iterator[list[str]]:
    """The rows of a table in which each cell is one item."""
    batches = table.rows()
    head = next(batches)
    filled = [row for row in head[:SAMPLE_ROWS] if extent(row)]
    below_title = [row for row in head[max(table.start - 1, 0) : SAMPLE_ROWS] if extent(row)]
    refuse_log(below_title, table.label, "")
    if reading.header:
        places = [place for place, name in enumerate(table.names) if name]  # pandas' index has no name
        head = head[table.start :]
        picked = (
            [[row[at] for at in places if at < len(row)] for row in rows] for rows in itertools.chain([head], batches)
        )
        return cell_sequences(picked, table.label, typed=False)
    if reading.header is None and (headed := next(filter(_may_be_header, [filled, below_title]), None)):
        raise WordvaneError(
            f"The first row of {table.label}, {headed[0]!r:.100}, may be a header. If each row is an event, name the "
            f"{spelled('group_by')} column, and if one column holds the sequences, name that {spelled('column')}. If "
            "each cell is an item, pass --header (header=True) to skip that row, or --no-header to keep it."
        )
    return cell_sequences(itertools.chain([head], batches), table.label, typed=False)


def _may_be_header(rows: list[Row]) -> bool:
    """A header is as wide as the table, and its names do not come again as items."""
    if len(rows) < 2:
        return False
    first, body = [cell.strip() for cell in rows[0]], [row for row in rows[1:] if row != rows[0]]
    if first[0] in ("", "0") and [name for name in first if name] == list(map(str, range(len(first) - (not first[0])))):
        return all(len(row) == len(first) for row in body)  # as pandas numbers its columns
    items = {cell.strip() for row in body for cell in row} - {""}
    as_wide = all(first[1:]) and all(extent(row) <= len(first) for row in body)
    # Rows that are shorter than the first need no header, unless it numbers the places: Item 1, Item 2.
    numbered = first[-1].endswith((str(len(first)), str(len(first) - 1)))
    regular = 2 * sum(len(row) == len(first) for row in body) > len(body)
    return as_wide and (regular or numbered) and items.isdisjoint(first) and not any(map(is_number, first))


def refuse_log(rows: list[Row], label: str, delimiter: str) -> None:
    """Raise if the rows are events, such as user, item, rating and time, and not sequences."""
    if len(rows) < 5 or len(set(map(len, rows))) > 1 or not 3 <= len(rows[0]) <= 6:
        return
    columns = [{cell.strip() for cell in column} for column in zip(*rows[1:], strict=True)]
    times = [place for place, cells in enumerate(columns) if all(map(_TIME.fullmatch, cells))]
    ratings = [all(map(_RATING.fullmatch, cells)) for cells in columns]
    # In walks and baskets all places have the same kind of item.
    is_rated = ratings[2] and not all(ratings[:2]) and max(map(len, columns[:2])) > 2 * len(columns[2])
    are_ids = not any(" " in cell for cell in columns[0] | columns[1])
    if are_ids and (is_rated or len(times) == 1):
        headed = not any(map(is_number, rows[0]))
        names = rows[0] if headed else list(map(str, range(1, len(columns) + 1)))
        user, item = [name for place, name in enumerate(names) if place not in times[:1]][:2]
        flags = f"{'' if headed else '--no-header '}--group-by {user} --column {item}"
        flags += f" --order-by {names[times[0]]}" if times else ""
        flags += f" --delimiter '{delimiter}'" if delimiter in ("::", " ") else ""
        other = "--tokenizer whitespace" if delimiter else f"each {spelled('column')}"
        raise WordvaneError(
            f"{label} looks like a log with one event in each row, such as {rows[1]!r:.100}, and not like sequences. "
            f"Name its columns with {spelled('group_by')}, as in: {flags}. "
            f"If each row really is a sequence, pass {other}."
        )


def check_text(head: str, reading: Reading) -> None:
    """Raise if the start of a text shows that the default way of splitting it would spoil its ids."""
    if reading.tokenizer != "words" or reading.items is False:
        return
    lines = [line for line in map(str.strip, head.splitlines()[: SAMPLE_ROWS + 1]) if line]
    delimiter = next((one for one in _FIELD_DELIMITERS if lines and one in lines[0]), " ")
    refuse_log([line.split(delimiter.strip(" ") or None) for line in lines[:-1]], "The text", delimiter)
    if reading.items:
        divided = list(filter(_OTHER_DELIMITER.search, lines))
        if 3 * len(divided) > len(lines):
            raise WordvaneError(
                f"Items in a text are divided by spaces, but it has lines such as {divided[0]!r:.60}. Name the file's "
                f"{spelled('delimiter')}, or to divide at spaces anyway, set {spelled('tokenizer')} to whitespace."
            )
        return
    pieces = head.replace(",", " ").replace(";", " ").split(maxsplit=10_000)[:10_000]
    ids = [piece for piece in pieces if len(piece) < 200 and _ID.fullmatch(piece)]
    if len(ids) > max(_ID_SHARE * len(pieces), 3):
        split = Tokenizer("words", reading.keep_case).split
        spoilt = [piece for piece in ids if split(piece) != [piece]]
        has_words = any(piece.isalpha() and piece.islower() for piece in pieces)
        if len(spoilt) > has_words * len(pieces) / 100:
            raise ids_as_prose(f"{spoilt[0]!r} would become {' and '.join(map(repr, split(spoilt[0])))}")


def ids_as_prose(harm: str) -> WordvaneError:
    return WordvaneError(
        f"The text seems to be ids and not prose, and {harm:.200}. Pass {spelled('items')} to keep each id as it is "
        "written, or --items=false (items=False) to read it as prose."
    )
