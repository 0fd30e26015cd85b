"""Edge lists and adjacency lists whose cells are all text: plain files, CSV and spreadsheets."""

import ast
import itertools
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from wordvane.arrays import Ids
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.edges.collector import IGNORE_WEIGHTS, Collector, as_number
from wordvane.text.edges.layout import Columns, named_columns, named_ends, unnamed_columns
from wordvane.text.encoder import Lexicon
from wordvane.text.files import lines_of, whole_lines
from wordvane.text.items import holds_written_lists, key_reader, written_list
from wordvane.text.options import Reading
from wordvane.text.tables.delimited import delimited_table
from wordvane.text.tables.grid import Grid, Row, extent
from wordvane.text.tables.table import SAMPLE_ROWS, fold

_MARKS = ("#", "%")
_COMMENT = re.compile(r"[#%]+(?:\s|$)|##|%%")  # a hashtag may be a node
_ATTRIBUTES = re.compile(r"\S+\s+\S+\s+\{.*\}\s*")  # as NetworkX writes an edge
_NUMPY_NUMBER = re.compile(r"np\.\w+\(([^()]*)\)")
_ZERO = re.compile(r"0\.0+e\+00")  # as NumPy writes it
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[., \u00a0]\d{3})+")
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|[A-Z/0]+!)")
_TITLE_ROWS = 30


def node_reader(sample: list[Any], label: str, *, typed: bool) -> Callable[[object], object]:
    """`key_reader`, with a short cut for plain numbers, and checks for what a spreadsheet does to them."""
    key = key_reader(sample, label, typed=typed)
    others = {cell for cell in sample if isinstance(cell, str) and cell and not _THOUSANDS.fullmatch(cell)}
    are_small = bool(others) and all(cell.isdigit() and len(cell) < 4 for cell in others)

    def node(cell: object) -> object:
        if not isinstance(cell, str):
            return key(cell)
        if cell.isascii() and cell.isdigit() and len(cell) < 19 and cell[0] != "0":
            return int(cell)
        if are_small and _THOUSANDS.fullmatch(cell):
            raise WordvaneError(f"The node {cell!r} of {label} seems to have a thousands mark. Save it without one.")
        if not typed and cell != "#N/A" and _SPREADSHEET_ERROR.fullmatch(cell):
            raise WordvaneError(f"{label} has the spreadsheet error {cell} in place of a node. Correct that row.")
        return 0 if _ZERO.fullmatch(cell) else key(cell)

    return node


def _is_number(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and as_number(cell) is not None


def _shapes(cells: Iterable[str]) -> set[str]:
    """In which n1 and n25 are alike."""
    return {re.sub(r"\d+", "0", cell) for cell in set(cells)}


class _Rows:
    """One file. Its first rows, the `head`, show how all are to be read. `plain` is text divided by white space."""

    def __init__(self, edges: Collector, head: list[Row], label: str, reading: Reading, *, plain: bool) -> None:
        self.edges, self.label, self.reading, self.plain = edges, label, reading, plain
        self.header: Row = []
        self.columns: Columns | None = Columns()
        self.width: int | None = None  # the most cells that a row may have
        self.has_colons = self.has_lists = False
        starts = [row[0].strip() for row in head[:SAMPLE_ROWS] if row and not _COMMENT.match(row[0].strip())]
        self.has_hashtags = 2 * sum(map(_is_number, starts)) <= len(starts)  # among numbers, #7 is a comment
        rows = self._below_header(self._cleaned(self._below_comments(head)))
        self.has_colons = bool(rows) and all(row[0].endswith(":") or row[1:2] == [":"] for row in rows)
        rows = self._cleaned(rows) if self.has_colons else rows
        self._choose_columns(rows)
        places = slice(None) if self.columns is None else slice(max(self.columns[:2]) + 1)
        sample = [cell for row in rows[:SAMPLE_ROWS] for cell in row[places][:SAMPLE_ROWS]]
        # In plain text nothing stands for a missing value, so NA and null are names.
        edges.start(label, node_reader(sample[: 10 * SAMPLE_ROWS], label, typed=plain))
        if rows and not self.header and reading.header is None:
            self._doubt(rows)
        self.add(rows)

    def _below_comments(self, head: list[Row]) -> list[Row]:
        """Among comments at the top, a line such as #source is one too."""
        top = list(itertools.takewhile(lambda row: not extent(row) or row[0].lstrip().startswith(_MARKS), head))
        comments = [at for at, row in enumerate(top) if _COMMENT.match(" ".join(row).strip()) or named_ends(row)]
        return head[comments[-1] + 1 :] if comments else head

    def _cleaned(self, rows: list[Row]) -> list[Row]:
        """Without blank rows, comments, spaces round cells, and the headers of files that were joined."""
        if not self.plain:
            rows = [[cell.strip() for cell in row[: extent(row)]] for row in rows]
        rows = [row for row in rows if row and not (row[0].startswith((*_MARKS, "\ufeff")) and self._is_comment(row))]
        if self.header and not all(map(_is_number, filter(None, self.header))):
            first, folded = self.header[0].casefold(), list(map(fold, self.header))
            rows = [row for row in rows if row[0].casefold() != first or list(map(fold, row)) != folded]
        if self.has_colons:
            rows = [[row[0].removesuffix(":"), *row[1 + (row[1:2] == [":"]) :]] for row in rows]
        return rows

    def _is_comment(self, row: Row) -> bool:
        row[0] = row[0].removeprefix("\ufeff")
        fills_table = not self.plain and self.has_hashtags and len(row) == len(self.header)
        if fills_table or _SPREADSHEET_ERROR.fullmatch(row[0]):
            return False
        return row[0].startswith(_MARKS) and (not self.has_hashtags or bool(_COMMENT.match(row[0])))

    def _below_header(self, rows: list[Row]) -> list[Row]:
        if (top := self._find_header(rows)) is None:
            return rows
        below = rows[top + 1 :]
        if self.reading.adjacency or (below and 2 * sum(len(row) > len(rows[top]) for row in below) > len(below)):
            if self.reading.adjacency or len(set(map(len, below))) > 1 or len(rows[top]) < 2:
                return below  # a title, or the header of an adjacency list, which names no columns
            raise WordvaneError(
                f"The rows of {self.label}, such as {below[0]!r:.80}, have more cells than its header, "
                f"{rows[top]!r:.80}. Name every column, or remove that line."
            )
        if self.plain and not self.reading.column and below and len(rows[top]) > max(map(len, below)):
            return below
        self.header = rows[top]
        return self._cleaned(below)

    def _find_header(self, rows: list[Row]) -> int | None:
        """The last row that is not data."""
        reading, first = self.reading, rows[:_TITLE_ROWS]
        wanted = set(map(fold, [*reading.column, *filter(None, [reading.weight])]))
        if reading.header is False or not rows:
            return None
        named = [top for top, row in enumerate(first) if wanted and wanted <= set(map(fold, row))]
        if named and (reading.header or not all(map(str.isdecimal, wanted))):
            return named[0]
        if not first[0][0] and len(first[0]) > 2:  # pandas gives its index no name
            return 0
        # Rows of words above nodes that are all numbers.
        words = len(list(itertools.takewhile(lambda row: not any(map(_is_number, row[:2])), first)))
        numbers = next((top for top, row in enumerate(first) if all(map(_is_number, row[:2]))), None)
        if (
            numbers
            and all(
                _is_number(one) for row in rows[:SAMPLE_ROWS] if row not in first[:numbers] for one in row[:2] if one
            )
            and (numbers == words or any(len(row) != len(rows[numbers]) for row in first[:numbers]))
            and (len(rows) > _TITLE_ROWS or sum(len(row) == len(rows[numbers]) for row in first[:numbers]) < 2)
        ):
            return numbers - 1
        for top, row in enumerate(first):
            body = rows[top + 1 : top + SAMPLE_ROWS]
            if not 2 <= len(row) <= _TITLE_ROWS or (top and not body):
                continue
            below_edge = any(len(one) == len(row) for one in first[:top])
            over_numbers = len(body) > below_edge * _TITLE_ROWS and any(
                not _is_number(name) and all(len(one) > at and _is_number(one[at]) for one in body)
                for at, name in enumerate(row)
            )
            if (over_numbers or named_ends(row)) and not any(map(_is_number, row)):
                cells = [cell for one in body if one != row for cell in one[:_TITLE_ROWS]]
                if _shapes(one[at] for one in first[: top + 1] for at in (0, -1)).isdisjoint(_shapes(cells) - {""}):
                    return top
        if reading.header:
            return next((top for top, row in enumerate(first) if len(row) > 1), 0)
        return None

    def _doubt(self, rows: list[Row]) -> None:
        """Names above other names may be a header or an edge. The rest of the graph shows which."""
        first = next((row for row in rows[:_TITLE_ROWS] if len(row) > 1), [])
        others = _shapes(cell for row in rows[:SAMPLE_ROWS] if row is not first for cell in row[:2])
        are_words = all(len(cell) > 2 and not any(map(str.isdigit, cell)) for cell in first)
        is_odd = len(rows) > 1 and not any(map(_is_number, first[:2])) and others.isdisjoint(_shapes(first[:2]))
        if first and is_odd and (are_words or not self.plain):
            self.edges.require_other_edges(
                first[:2],
                f"The row {first!r:.100} of {self.label} may be a header, since its nodes have no other edge. "
                "Pass --header (header=True) if it is one, or --no-header (header=False) if it is an edge.",
            )

    def _choose_columns(self, rows: list[Row]) -> None:
        reading = replace(self.reading, adjacency=True) if self.has_colons else self.reading
        if self.header:
            sample = [[row[at] for row in rows[:SAMPLE_ROWS] if at < len(row)] for at in range(len(self.header))]
            self.columns, self.width = named_columns(self.header, sample, self.label, reading), len(self.header)
        else:
            self.columns = unnamed_columns(rows, self.label, reading)
            if self.columns is not None and reading.weighted is None and not reading.column:
                self.width = 2 if self.columns.weight is None else 3
        if self.columns is not None:
            at = self.columns.target
            self.has_lists = holds_written_lists([row[at] for row in rows[:SAMPLE_ROWS] if at < len(row)])

    def read(self, rows: list[Row]) -> None:
        self.add(self._cleaned(rows))

    def add(self, rows: list[Row]) -> None:
        if not rows:
            return
        if self.columns is None:
            heads = self.edges.codes([row[0] for row in rows])
            sources = np.repeat(heads, [len(row) - 1 for row in rows])
            targets = self.edges.codes([cell for row in rows for cell in row[1:]])
            if not heads.all():
                raise WordvaneError(f"A row of {self.label} does not start with a node: {rows[heads.argmin()]!r:.80}.")
            self.edges.add_codes(sources[targets > 0], targets[targets > 0])
            return
        widths, places = set(map(len, rows)), [at for at in self.columns if at is not None]
        if self.width and max(widths) > self.width:
            raise WordvaneError(
                f"{self.label} has the row {max(rows, key=len)!r:.80} among rows of {self.width} cells. Correct it, or "
                f"pass {spelled('adjacency')} if a row is a node and its neighbours, {IGNORE_WEIGHTS} to read only the "
                f"first two cells, or the {spelled('delimiter')} if names hold spaces."
            )
        if min(widths) <= max(places):
            rows = [row + [""] * (max(places) + 1 - len(row)) for row in rows]
        cells: list[list[Any]] = [list(map(operator.itemgetter(at), rows)) for at in places]
        if self.has_lists:
            cells[1] = [cell if (nodes := written_list(cell)) is None else nodes for cell in cells[1]]
        self.edges.add(*cells)

    @property
    def has_only_nodes(self) -> bool:
        """Whether each line is a node and then its neighbours, if any, and nothing else."""
        return not self.has_colons and (self.columns is None or (self.columns == Columns() and self.width == 2))


def read_grid(edges: Collector, grid: Grid, reading: Reading) -> None:
    batches = grid.rows()
    head = next(batches)
    # A file may be called CSV, and be divided by spaces.
    filled = [row for row in head if extent(row)]
    if not reading.delimiter and filled and all(extent(row) == 1 for row in filled):
        lines = itertools.chain([head], batches)
        read_text(
            edges, ("".join(f"{' '.join(row)}\n" for row in rows).encode() for rows in lines), grid.label, reading
        )
        return
    rows = _Rows(edges, head, grid.label, reading, plain=False)
    for batch in batches:
        rows.read(batch)


def _delimiter(lines: list[str], reading: Reading) -> str | None:
    """What divides the cells of a plain file, or None for any white space."""

    def mostly(found: Iterable[bool]) -> bool:
        return 2 * sum(found) > len(lines)

    if mostly(line.startswith('"') and '" ' in line for line in lines):
        return " "
    if mostly("\t" in line for line in lines):
        spaced = [line for line in lines if any(" " in cell.strip() for cell in line.split("\t"))]
        lists = reading.adjacency and all(line.count("\t") < 2 for line in lines)
        are_names = not lists and not all(_is_number(cell) for line in spaced for cell in line.split()[:SAMPLE_ROWS])
        return "\t" if are_names or mostly(line.startswith('"') for line in lines) else None
    for one in ";|,":
        early = sum(any(one in piece for piece in line.split(maxsplit=2)[:2]) for line in lines)
        if mostly(one in line for line in lines) and 4 * early > len(lines):
            return one
    return None


def _with_attributes(line: str, name: str, label: str) -> Row:
    """The row of a line such as `a b {'weight': 2}`. NetworkX counts a missing weight as 1."""
    row = line.split(maxsplit=2)
    if len(row) < 3 or line.lstrip().startswith("# "):
        return row
    try:
        return [
            *row[:2],
            "1" if row[2] == "{}" else str(ast.literal_eval(_NUMPY_NUMBER.sub(r"\1", row[2])).get(name, 1)),
        ]
    except (ValueError, SyntaxError, AttributeError, TypeError, RecursionError, MemoryError):
        raise WordvaneError(
            f"Cannot read the attributes in the line {line!r:.80} of {label}. Correct it, or pass {IGNORE_WEIGHTS}."
        ) from None


def read_text(edges: Collector, data: Iterable[bytes], label: str, reading: Reading) -> None:
    blocks = whole_lines(data)
    head = next(blocks, b"")
    lines = lines_of(head)
    filled = list(itertools.islice((one for one in map(str.strip, lines) if one and not _COMMENT.match(one)), 1000))
    if filled and not reading.adjacency and all(map(_ATTRIBUTES.fullmatch, filled[1:] or filled)):
        if reading.weighted is not False:
            name = reading.weight or "weight"
            if (reading.weight or reading.weighted) and repr(name).encode() not in head:
                raise WordvaneError(f"The edges of {label} have no attribute {name!r}. Name one with --weight.")
            as_rows = (
                [_with_attributes(line, name, label) for line in lines_of(b)] for b in itertools.chain([head], blocks)
            )
            weighted = replace(reading, weighted=True, weight=None, header=False)
            rows = _Rows(edges, next(as_rows), label, weighted, plain=True)
            for batch in as_rows:
                rows.read(batch)
            return
    elif delimiter := _delimiter(filled, reading):
        divided = replace(reading, delimiter=delimiter)
        read_grid(edges, delimited_table(itertools.chain([head], blocks), label, divided, tabs=False), divided)
        return
    _read_lines(_Rows(edges, list(map(str.split, lines)), label, reading, plain=True), blocks)


def _read_lines(rows: _Rows, blocks: Iterator[bytes]) -> None:
    """Blocks of nothing but nodes are numbered by a kernel, and the others row by row."""
    lexicon, size = Lexicon(rows.edges.memory), 0
    found: list[tuple[Ids, Ids]] = []
    unusual = [mark.encode() for mark in (*_MARKS, *rows.header[:1])]
    for block in blocks:
        if rows.has_only_nodes and block.isascii() and not any(mark in block for mark in unusual):
            ids = lexicon.number_text("\n" + block.decode())
            are_nodes = ids >= 0
            are_heads = are_nodes & ~np.roll(are_nodes, 1)
            are_targets = are_nodes & ~are_heads
            if rows.columns is None or not (are_targets[1:] & are_targets[:-1]).any():
                found.append((ids[are_heads][np.cumsum(are_heads)[are_targets] - 1], ids[are_targets]))
                size += len(found[-1][0])
                rows.edges.require_room(size)
                continue
        rows.read(list(map(str.split, lines_of(block))))
    codes = rows.edges.codes(lexicon.finish())
    for sources, targets in found:
        rows.edges.add_codes(codes[sources], codes[targets])
