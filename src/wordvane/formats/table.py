"""CSV and TSV files of vectors, as R, pandas and spreadsheets write them."""

import codecs
import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple

from wordvane.arrays import Floats
from wordvane.formats import text
from wordvane.formats.reading import LONGEST_WORD, MOST_DIMENSIONS, Source, collect
from wordvane.options import spelled
from wordvane.vectors.vectors import Vectors

WORD_HEADING = re.compile(r"(word|term|token|feature|item|key|label|name|node)s?([ _.]?id)?", re.IGNORECASE)

_DELIMITERS = "\t;,| "
_NUMBER = re.compile(r"\s*([-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?)\s*")
_LIST = re.compile(r"\s*\[([-+.,\deE\s]+)\]\s*")  # a whole vector in one cell
_NUMBERED = re.compile(r"(\D*)(\d{1,9})")  # the heading of a dimension: 0, V1, dim_0
_UNNAMED = re.compile(r"|Unnamed: 0(\.\d+)?|X|index|\.\.\.1")  # how row numbers are headed
_QUOTED_WORD = re.compile(r'".*"\s')
_BATCH_CHARACTERS = 1 << 20


class Record(NamedTuple):
    line: int
    cells: list[str]


class Layout(NamedTuple):
    delimiter: str
    header: list[str]  # as wide as the rows, or empty
    rows: list[Record]  # the first few
    escaped: bool = False  # whether a quote inside a word is written \" as by R's write.table, and not doubled


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _split(line: str, delimiter: str, escaped: bool) -> list[str]:
    cells = None
    if '"' in line:
        if escaped:
            line = re.sub(rf'\\"(?=.*"{re.escape(delimiter)})', '""', line)
        with suppress(csv.Error):  # in a file without quoting, a quote is a part of its word
            cells = next(csv.reader([line], delimiter=delimiter, strict=True))
    cells = cells or line.split(delimiter)
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _records(lines: Iterable[str], delimiter: str, escaped: bool = False) -> Iterator[Record]:
    """The rows that are not empty. A line that ends inside quotes goes on in the next."""
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if line.count('"') % 2 and not _is_number(line.rstrip("\r" + delimiter).rpartition(delimiter)[2].strip('"')):
            parts, size = [line], 0
            for _, more in numbered:
                parts.append(more)
                if more.count('"') % 2 or (size := size + len(more) + 1) > LONGEST_WORD:
                    break
            line = "\n".join(parts)
        if cells := _split(line.removesuffix("\r"), delimiter, escaped):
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
        return not any(map(_LIST.fullmatch, cells))
    # pandas heads dimensions with their numbers, which differ from values in having no decimals.
    decimals = any(not cell.lstrip("-").isdecimal() for row in rows for cell in filter(_is_number, row.cells))
    return _counts_up(numbers) and (decimals or not cells[0])


def _layout_by(lines: list[str], delimiter: str) -> Layout | None:
    records = list(itertools.islice(_records(lines, delimiter), text.SAMPLE_LINES))
    widths = Counter(len(record.cells) for record in reversed(records) if _holds_vector(record.cells))
    if not widths:
        return None
    width = widths.most_common(1)[0][0]
    start = next(place for place, row in enumerate(records) if len(row.cells) == width and _holds_vector(row.cells))
    if 2 * widths[width] < len(records) - start:
        return None
    # Titles may come first. R's write.table leaves out the heading of the row names.
    for place in range(min(start + 1, len(records) - 1)):
        cells, rows = records[place].cells, records[place + 1 :]
        short = len(cells) == width - 1 and (all(map(_NUMBERED.fullmatch, cells)) or lines[rows[0].line - 1][:1] == '"')
        if (short or len(cells) == width) and place >= start - 1 and _is_header(cells, rows):
            return Layout(delimiter, [""] * short + cells, rows, escaped=short or delimiter == " ")
    # A damaged first row is no title.
    first = next(
        place
        for place, row in enumerate(records)
        if (len(row.cells) > 1 and any(map(_is_number, row.cells))) or place == start
    )
    return Layout(delimiter, [], records[first:], escaped=delimiter == " ")


def _find_layout(source: Source) -> Layout | None:
    """The layout of a table, or None for other files, and for plain lines that the word2vec reader takes."""
    head = source.head.removeprefix(codecs.BOM_UTF8).decode(source.options.encoding, "replace")
    lines = re.split(r"\r\n?|\n", head, maxsplit=100 * text.SAMPLE_LINES)
    lines = lines[:-1] if len(head) > _BATCH_CHARACTERS // 2 and len(lines) > 1 else lines  # the last may be cut
    for delimiter in _DELIMITERS:
        if (layout := _layout_by(lines, delimiter)) is None:
            continue
        if delimiter == " ":
            quoted = len(layout.rows) > 1 and all(_QUOTED_WORD.match(lines[row.line - 1]) for row in layout.rows)
            return layout if layout.header or quoted else None
        # Commas may be in the words or the decimals of lines that are split by spaces.
        if delimiter == "\t" or layout.header or not all(map(_ends_in_spaced_value, layout.rows)):
            return layout
    return None


def _ends_in_spaced_value(row: Record) -> bool:
    return any(len(parts := cell.split()) > 1 and _is_number(parts[-1]) for cell in row.cells[1:]) and not any(
        map(_LIST.fullmatch, row.cells)
    )


def recognise(source: Source) -> bool:
    return _find_layout(source) is not None


def _columns(source: Source, layout: Layout) -> tuple[int, list[int]]:
    """The column of the words, and those of the values."""
    width = len(layout.header) or Counter(len(row.cells) for row in layout.rows).most_common(1)[0][0]
    rows = [row.cells for row in layout.rows if len(row.cells) == width]
    if not rows:
        raise text.line_error(source, layout.rows[0].line, f"it does not have the header's {width:,} cells")
    columns, header = list(zip(*rows, strict=True)), layout.header or [""] * width

    def mostly(test: Callable[[str], object], column: int) -> bool:
        return 2 * sum(map(bool, map(test, columns[column]))) > len(rows)

    numeric = [column for column in range(width) if mostly(_is_number, column)]
    values = [column for column in range(width) if mostly(_LIST.fullmatch, column)][:1]
    numbered = {column: found[1] for column, name in enumerate(header) if (found := _NUMBERED.fullmatch(name.strip()))}
    for prefix, count in Counter(numbered[column] for column in numeric if column in numbered).most_common(1):
        if count > 1 and not values:  # other numbers, such as a count, are then no dimension
            values = [column for column in numbered if numbered[column] == prefix]
            values = values if values[0] in numeric else values[1:]  # V1 may hold the words
    others = [column for column in range(width) if column not in values]
    named = [column for column in others if WORD_HEADING.fullmatch(header[column].strip())]
    texts = [column for column in others if column not in numeric]
    row_numbers = [
        column
        for column in others[:2]
        if _UNNAMED.fullmatch(header[column]) and len(rows) > 1 and _counts_up(list(columns[column]))
    ]
    if source.options.first_column:
        word = 0
    elif len(texts) == 1:
        word = texts[0]
    elif named:
        word = next((column for column in named if column in texts), named[0])
    elif texts and (not layout.header or all(columns[column] == columns[texts[0]] for column in texts)):
        word = texts[0]
        numeric += texts  # without a header, these are faulty values
    elif texts:
        raise source.fault(f"has several columns of text: {[header[c] for c in texts]!r:.200}. Head one 'word'.")
    else:  # the words are ids
        ids = [column for column in others if column not in row_numbers or not layout.header]
        if not ids or text.lacks_words([[cell.strip().encode() for cell in row[ids[0] :]] for row in rows]):
            raise text.no_words_error(source)
        word = ids[0]
    values = [column for column in values or sorted(numeric) if column != word and column not in row_numbers]
    if not values:
        raise source.fault("has no column of values.")
    if len(values) == 1 and all(cell.strip().isdecimal() for cell in columns[values[0]]):
        raise source.fault("is a list of words and counts or classes, not of vectors.")
    return word, values


def _lines(source: Source, blocks: Iterable[bytes]) -> Iterator[str]:
    encoding = source.options.encoding
    for block in blocks:
        try:
            yield from block.decode(encoding).removesuffix("\n").split("\n")
        except UnicodeDecodeError as error:
            near = block[max(error.start - 20, 0) : error.end].decode(encoding, "backslashreplace")
            raise source.fault(
                f"is not {encoding} text, near {near!r}. Name its encoding, such as cp1252, with {spelled('encoding')}."
            ) from error


def read(source: Source) -> Vectors:
    layout = _find_layout(source)
    assert layout
    return collect(source, _batches(source, layout, *_columns(source, layout)))


def _batches(source: Source, layout: Layout, word: int, values: list[int]) -> Iterator[tuple[list[str], Floats]]:
    width = len(layout.header) or max(word, *values) + 1
    sample = next((row.cells for row in layout.rows if len(row.cells) == width), [""] * width)
    listed = _LIST.fullmatch(sample[values[0]])
    dim = len(listed[1].replace(",", " ").split()) if listed else len(values)
    if not 1 <= dim <= MOST_DIMENSIONS:
        raise source.fault(f"has {dim:,} dimensions, not 1 to {MOST_DIMENSIONS:,}.")
    pick = itemgetter(*values) if len(values) > 1 else lambda cells: [cells[values[0]]]
    compiled = False

    def blocks() -> Iterator[bytes]:
        nonlocal compiled
        start = len(codecs.BOM_UTF8) * source.head.startswith(codecs.BOM_UTF8)
        for block, large in text.text_blocks(source, start, dim):
            compiled = large
            yield block

    def numerals(cells: list[str]) -> bytes:
        joined = " ".join(pick(cells)).replace("\n", " ")
        return (joined.strip("[] ").replace(",", " ") if listed else joined.replace(",", ".")).encode()

    records = _records(_lines(source, blocks()), layout.delimiter, layout.escaped)
    rows = (row for row in records if row.line >= layout.rows[0].line and row.cells != layout.header)
    rows_left = itertools.islice(rows, source.options.limit)
    needed = max(word, *values) + 1
    while True:
        lines, words, joined, size = [], [], [], 0
        for line, cells in rows_left:
            if not needed <= len(cells) <= width:
                raise text.line_error(source, line, f"{cells[0]!r:.40} has {len(cells):,} cells, not {width:,}")
            lines.append(line)
            words.append(cells[word])
            joined.append(numerals(cells))
            if (size := size + len(joined[-1]) + len(words[-1])) > _BATCH_CHARACTERS:
                break
        if not lines:
            return
        parsed = text.parse_values([name.encode() for name in words], joined, dim, compiled)
        if parsed.fault:
            raise text.line_error(source, lines[parsed.lines], parsed.fault)
        yield words, parsed.values
