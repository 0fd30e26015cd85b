"""CSV and TSV files of vectors, as R, pandas and spreadsheets write them."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats
from wordvane.formats import reading, text
from wordvane.formats.reading import ENCODING_OPTION, LONGEST_WORD, MOST_DIMENSIONS, Source, collect
from wordvane.vectors.vectors import Vectors

WORD_HEADING = re.compile(r"(word|term|token|feature|item|key|label|name|node)s?([ _.]?id)?", re.IGNORECASE)

_DELIMITERS = "\t;,| "
_NUMBER = re.compile(r"\s*([-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?)\s*")
_LIST = re.compile(r"\s*\[([-+.,\deE\s]+)\]\s*")  # a whole vector in one cell
_NUMBERED = re.compile(r"(\D*)(\d{1,9})")  # the heading of a dimension: 0, V1, dim_0
_UNNAMED = re.compile(r"|Unnamed: 0(\.\d+)?|X|index|\.\.\.1")  # how row numbers are headed
_TABLE_NAME = re.compile(r"\.[ct]sv\b", re.IGNORECASE)
_QUOTED_WORD = re.compile(r'".*"\s')
_MISSING = re.compile(r"\s*(na|nan|n/a|null|[-+]?inf|#.+)\s*", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?totals?|sum", re.IGNORECASE)
_MOST_TITLES = 10
_VALUES_A_BATCH = 1 << 17


class Record(NamedTuple):
    line: int
    cells: list[str]
    joined: bool = False  # whether the cells are only a word and the text of all its values


class Layout(NamedTuple):
    delimiter: str
    header: list[str]  # as wide as the rows, or empty
    rows: list[Record]  # the first few


class Columns(NamedTuple):
    word: int
    values: list[int]
    width: int
    dim: int
    listed: bool  # whether one cell holds the whole vector
    padded: bool  # whether a space follows each delimiter


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _quoted_cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, strict=True))
    with suppress(csv.Error):  # R's write.table puts a backslash before a quote, and before nothing else
        return next(csv.reader([line.replace('\\"', '""')], delimiter=delimiter, strict=True))
    return line.split(delimiter)  # in a file without quoting, a quote is a part of its word


def _split(line: str, delimiter: str) -> list[str]:
    cells = _quoted_cells(line, delimiter) if '"' in line else line.split(delimiter)
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _is_whole_row(cells: list[str], width: int) -> bool:
    return len(cells) >= width and _is_number(cells[-1].strip('"'))


def _records(lines: Iterable[str], delimiter: str, dim: int = 0) -> Iterator[Record]:
    """The rows that are not empty. A line that ends inside quotes goes on in the next.

    With `dim`, an ordinary row of a word and that many values is not split further, which would take most of the time.
    """
    first_cell = re.compile(rf'(?:"([^"]+)"|([^"{delimiter}]+))[{delimiter}]').match
    numbered, width = enumerate(lines, 1), 2
    for number, line in numbered:
        if dim and (word := first_cell(line)):
            values = line[word.end() :]
            if '"' not in values and values.count(delimiter) == dim - 1:
                width = dim + 1
                yield Record(number, [word[1] or word[2], values.replace(delimiter, " ")], joined=True)
                continue
        if line.count('"') % 2 and not _is_whole_row(line.rstrip("\r" + delimiter).split(delimiter), width):
            parts, size = [line], 0
            for _, more in numbered:
                parts.append(more)
                if more.count('"') % 2 or (size := size + len(more) + 1) > LONGEST_WORD:
                    break
            line = "\n".join(parts)
        if cells := _split(line.removesuffix("\r"), delimiter):
            width = len(cells)
            yield Record(number, cells)


def _holds_vector(cells: list[str]) -> bool:
    numbers = sum(map(_is_number, cells))
    return (len(cells) > 1 and 2 * numbers >= len(cells)) or any(map(_LIST.fullmatch, cells[1:]))


def _counts_up(cells: list[str]) -> bool:
    """Whether cells are 0, 1, 2 and so on, or 1, 2, 3, as pandas and R number rows and columns."""
    return any(cells == [str(number) for number in range(first, first + len(cells))] for first in (0, 1))


def _is_header(cells: list[str], rows: list[Record]) -> bool:
    numbers = list(filter(_is_number, cells))
    if not numbers:
        return not any(_LIST.fullmatch(cell) or _MISSING.fullmatch(cell) for cell in cells[1:])
    # pandas heads the dimensions with their numbers, and writes every value with decimals.
    names = [cell for cell in cells if not _is_number(cell)]
    if any(WORD_HEADING.fullmatch(name) or not name for name in names):
        return _counts_up(numbers)
    whole = (cell.lstrip("-").isdecimal() for row in rows for cell in row.cells[1:])
    return _counts_up(numbers) and numbers[0] == "0" and len(numbers) > 1 + bool(names) and not any(whole)


def _layout_by(lines: list[str], delimiter: str) -> Layout | None:
    records = list(itertools.islice(_records(lines, delimiter), text.SAMPLE_LINES))
    widths = Counter(len(record.cells) for record in reversed(records) if _holds_vector(record.cells))
    if not widths:
        return None
    width = widths.most_common(1)[0][0]
    start = next(place for place, row in enumerate(records) if len(row.cells) == width and _holds_vector(row.cells))
    if start > _MOST_TITLES or 2 * widths[width] < len(records) - start:
        return None
    # Titles may come first. R's write.table leaves out the heading of the row names.
    for place in range(min(start + 1, len(records) - 1)):
        cells, rows = records[place].cells, records[place + 1 :]
        short = len(cells) == width - 1 and (all(map(_NUMBERED.fullmatch, cells)) or lines[rows[0].line - 1][:1] == '"')
        if (short or len(cells) == width) and place >= start - 1 and _is_header(cells, rows):
            return Layout(delimiter, [""] * short + cells, rows)
    # A damaged first row is no title.
    alike = (len(row.cells) == width or any(map(_is_number, row.cells[1:])) for row in records[:start])
    first = next(itertools.compress(itertools.count(), alike), start)
    return Layout(delimiter, [], records[first:])


def _find_layout(source: Source) -> Layout | None:
    """The layout of a table, or None for other files, and for plain lines that the word2vec reader takes."""
    head = source.head[source.text_start :].decode(source.options.encoding, "replace")
    lines = re.split(r"\r\n?|\n", head, maxsplit=100 * text.SAMPLE_LINES)
    lines = lines[:-1] if len(source.head) == reading.BLOCK_BYTES and len(lines) > 1 else lines  # the last may be cut
    layouts = filter(None, (_layout_by(lines, delimiter) for delimiter in _DELIMITERS))
    layout = max(layouts, key=_count_values, default=None)
    if layout is None or layout.header or layout.delimiter not in " \t":
        return layout
    # Spaces or tabs, with no header, are GloVe's form, in which a quote is a part of its word.
    if len(layout.rows) > 1 and all(_QUOTED_WORD.match(lines[row.line - 1]) for row in layout.rows):
        return layout
    plain = all(text.is_number(cell.encode()) for row in layout.rows for cell in row.cells[1:])
    return layout if layout.delimiter == "\t" and (_TABLE_NAME.search(source.name) or not plain) else None


def _count_values(layout: Layout) -> int:
    """How many numbers a delimiter lays bare. The right one finds the most."""
    cells = [cell for row in layout.rows for cell in row.cells]
    return sum(len(cell.replace(",", " ").split()) if _LIST.fullmatch(cell) else _is_number(cell) for cell in cells)


def recognise(source: Source) -> bool:
    return _find_layout(source) is not None


def _value_columns(header: list[str], numeric: list[int]) -> list[int]:
    """The columns with numbered headings such as V1 and V2, in that order. Other numbers may be counts or ids."""
    numbered = {column: found for column, name in enumerate(header) if (found := _NUMBERED.fullmatch(name.strip()))}
    for prefix, count in Counter(numbered[column][1] for column in numeric if column in numbered).most_common(1):
        if count > 1:
            columns = [column for column, found in numbered.items() if found[1] == prefix]
            columns = columns if columns[0] in numeric else columns[1:]  # V1 may hold the words
            return sorted(columns, key=lambda column: int(numbered[column][2]))
    return []


def _choose_columns(source: Source, layout: Layout) -> Columns:
    width = len(layout.header) or Counter(len(row.cells) for row in layout.rows).most_common(1)[0][0]
    rows = [row.cells for row in layout.rows if len(row.cells) == width]
    if not rows:
        raise text.line_error(source, layout.rows[0].line, f"it does not have the header's {width:,} cells")
    cells, header = [list(column) for column in zip(*rows, strict=True)], layout.header or [""] * width
    filled = [column for column in range(width) if any(map(str.strip, cells[column]))]
    numeric = [column for column in filled if 2 * sum(map(_is_number, cells[column])) > len(rows)]
    lists = [(column, found[1]) for column in filled if (found := _LIST.fullmatch(cells[column][0]))]
    values = [lists[0][0]] if lists else _value_columns(header, numeric)
    others = sorted(set(filled) - set(values))
    texts = sorted(set(others) - set(numeric))
    named = [column for column in texts + others if WORD_HEADING.fullmatch(header[column].strip())]
    row_numbers = [
        column
        for column in others[:2]
        if (layout.header or texts)
        and _UNNAMED.fullmatch(header[column])
        and len(rows) > 1
        and _counts_up(cells[column])
    ]
    if source.options.first_column:
        word = 0
    elif named:
        word = named[0]
    elif texts and layout.header and any(cells[column] != cells[texts[0]] for column in texts):
        raise source.fault(f"has several columns of text: {[header[c] for c in texts]!r:.200}. Head one 'word'.")
    elif texts:
        word = texts[0]
    else:  # the words are ids
        ids = [column for column in others if column not in row_numbers]
        if not ids or text.lacks_words([[cell.strip().encode() for cell in row[ids[0] :]] for row in rows]):
            raise text.no_words_error(source)
        word = ids[0]
    # Without a header, further text is a faulty value.
    values = values or (numeric if layout.header else filled)
    values = [column for column in values if column != word and column not in row_numbers]
    dim = len(lists[0][1].replace(",", " ").split()) if lists else len(values)
    if not 1 <= dim <= MOST_DIMENSIONS or not values:
        raise source.fault(f"has {dim:,} columns of values, not 1 to {MOST_DIMENSIONS:,}.")
    if dim == 1 and all(cell.strip().isdecimal() for cell in cells[values[0]]):
        raise source.fault("is a list of words and counts or classes, not of vectors.")
    return Columns(word, values, width, dim, listed=bool(lists), padded=any(cell[:1] == " " for cell in rows[0][1:]))


def _decoded_lines(source: Source, block: bytes) -> list[str]:
    encoding = source.options.encoding
    try:
        return block.decode(encoding).removesuffix("\n").split("\n")
    except UnicodeDecodeError as error:
        near = block[max(error.start - 20, 0) : error.end].decode(encoding, "backslashreplace")
        raise source.fault(
            f"is not {encoding} text, near {near!r}. Name its encoding, such as cp1252, with {ENCODING_OPTION}."
        ) from error


def _batches(source: Source, layout: Layout, columns: Columns) -> Iterator[tuple[list[str], Floats]]:
    pick, needed, compiled = itemgetter(*columns.values), max(columns.word, *columns.values) + 1, False

    def lines() -> Iterator[str]:
        nonlocal compiled
        for block, large in text.text_blocks(source, source.text_start, columns.dim):
            compiled = large
            yield from _decoded_lines(source, block)

    def parts(record: Record) -> tuple[int, str, bytes]:
        line, cells, joined = record
        if joined:
            word, numerals = cells
        elif needed <= len(cells) <= columns.width:
            word, numerals = cells[columns.word], " ".join(pick(cells)) if len(columns.values) > 1 else pick(cells)
        else:
            raise text.line_error(source, line, f"{cells[0]!r:.40} has {len(cells):,} cells, not {columns.width:,}")
        if columns.padded or word.endswith(" "):  # a space only before a token may be a part of it
            word = word.strip(" ") or word
        numerals = numerals.strip("[] ").replace(",", " ") if columns.listed else numerals.replace(",", ".")
        return line, word, numerals.replace("\n", " ").replace("\u2212", "-").encode()

    ordinary = columns.word == 0 and columns.values == list(range(1, columns.width)) and not columns.listed
    records = _records(lines(), layout.delimiter, columns.dim * ordinary)
    headers = [layout.header, [*layout.header[:1], " ".join(layout.header[1:])]]  # files may have been joined
    data = (row for row in records if row.line >= layout.rows[0].line and row.cells not in headers)
    rows, sums = map(parts, itertools.islice(data, source.options.limit)), np.zeros(columns.dim)
    while batch := list(itertools.islice(rows, _VALUES_A_BATCH // columns.dim + 1)):
        numbers, words, numerals = zip(*batch, strict=True)
        parsed = text.parse_values([word.encode() for word in words], numerals, columns.dim, compiled)
        if parsed.fault:
            raise text.line_error(source, numbers[parsed.lines], parsed.fault)
        sums += parsed.values.sum(axis=0, dtype=float)
        is_total = _TOTAL.fullmatch(words[-1]) and np.allclose(sums / 2, parsed.values[-1], rtol=1e-3, atol=1e-4)
        kept = len(words) - bool(is_total)
        yield list(words[:kept]), parsed.values[:kept]


def read(source: Source) -> Vectors:
    layout = _find_layout(source)
    assert layout
    return collect(source, _batches(source, layout, _choose_columns(source, layout)))
