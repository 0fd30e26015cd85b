"""Which cells of a row are an edge's source, target and weight. Where the rows leave that open, the user is asked."""

import itertools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.edges.collector import IGNORE_WEIGHTS, as_number
from wordvane.text.items import is_time
from wordvane.text.options import Reading
from wordvane.text.tables.grid import Row
from wordvane.text.tables.table import fold, is_missing, listed

_ENDS = {"source": "target", "src": "dst", "from": "to", "start": "end", "head": "tail", "origin": "destination"}
_AFFIXES = re.compile(r"node|vertex|id|[\W_]")
_NO_MEASURE = re.compile(r"|unnamed: \d+|index|key|(?:.*[ _])?id|label|year|date|time(?:stamp)?")
_INTEGER = re.compile(r"-?\d+")
_MANY = 200  # rows that start with distinct nodes, or nodes in a row, are no accident


class Columns(NamedTuple):
    """Places in a row."""

    source: int = 0
    target: int = 1
    weight: int | None = None


def named_ends(names: Sequence[str]) -> Columns | None:
    """The columns with names such as source and target, or node1 and node2."""
    bare = [_AFFIXES.sub("", fold(name)) for name in names]
    for source, target in [*_ENDS.items(), ("source", "destination"), ("src", "dest")]:
        if source in bare and target in bare:
            return Columns(bare.index(source), bare.index(target))
    pairs = [(fold(name), fold(name)[:-1] + "2") for name in names if re.fullmatch(r"\D+1", name)]
    folded = list(map(fold, names))
    found = [Columns(folded.index(one), folded.index(other)) for one, other in pairs if other in folded]
    return found[0] if len(found) == 1 else None


def _are_measures(cells: Sequence[Any]) -> bool:
    """Numbers that could be weights, as times cannot."""
    filled = [cell for cell in cells if not is_missing(cell) and cell != ""]
    return bool(filled) and None not in map(as_number, filled) and not all(is_time(str(cell)) for cell in filled)


def named_columns(names: list[str], sample: list[list[Any]], label: str, reading: Reading) -> Columns:
    """The columns of a table with a header. `sample` has the first cells of each."""
    folded = list(map(fold, names))

    def place(name: str) -> int:
        if fold(name) not in folded:
            raise WordvaneError(f"{label} has no column {name!r}. Its columns are: {listed(names)}.")
        if (count := names.count(name) or folded.count(fold(name))) > 1:
            raise WordvaneError(f"{label} has {count} columns named {name!r}. Rename all but one.")
        return names.index(name) if name in names else folded.index(fold(name))

    by_name = next((at for at, name in enumerate(folded) if name in ("weight", "weights")), None)
    weight = place(reading.weight) if reading.weight else by_name
    rest = [at for at, name in enumerate(folded) if at != weight and not re.fullmatch(r"|unnamed: 0", name)]
    ends = Columns(*map(place, reading.column)) if reading.column else named_ends(names)
    is_triple = len(rest) == 3 and weight is None and not re.fullmatch(r"index|id|(?:edge|row).*", folded[rest[0]])
    if ends is None and (len(rest) == 2 or (is_triple and None not in map(as_number, filter(None, sample[rest[2]])))):
        ends = Columns(rest[0], rest[1])
    if ends is None:
        raise WordvaneError(
            f"It is not clear which columns of {label} hold the nodes. Name the source and then the target with "
            f"{spelled('column')}. It has: {listed(names)}."
        )
    if reading.weighted is False:
        return ends
    if weight is not None:
        return ends._replace(weight=weight)
    others = [at for at in rest if at not in ends and not _NO_MEASURE.fullmatch(folded[at])]
    measures = [at for at in others if _are_measures(sample[at])]
    if reading.weighted and len(measures) == 1:
        return ends._replace(weight=measures[0])
    if reading.weighted or (measures and not reading.column):
        raise WordvaneError(
            f"{label} has no column named weight, but has {listed([names[at] for at in measures] or names)}. Name the "
            f"column of weights with {spelled('weight')}, or pass {IGNORE_WEIGHTS}."
        )
    return ends


def _is_adjacency_list(rows: list[Row]) -> bool:
    """Rows of several lengths, of which each starts with another node."""
    widths, heads = set(map(len, rows)), {row[0] for row in rows}
    if len(widths) < 2 or len(heads) < len(rows):
        return False
    later = [cell for row in rows[:_MANY] for cell in row[2:_MANY]]
    known = sum(cell in heads for cell in later)
    if max(widths) == 3:  # or edges, of which some have a weight
        return known == len(later) and len(set(later)) > min(len(later) // 4, 10)
    return 2 * known > len(later) or max(len(rows), *widths) > _MANY


def _has_weights(rows: list[Row]) -> bool:
    """Whether the third cells are numbers of another kind than the nodes."""
    thirds, nodes = [row[2] for row in rows if len(row) > 2], {cell for row in rows for cell in row[:2]}
    if max(map(len, rows)) != 3 or not _are_measures(thirds):
        return False
    if all(map(_INTEGER.fullmatch, nodes)):
        return not all(map(_INTEGER.fullmatch, thirds))
    return 2 * sum(as_number(node) is None for node in nodes) > len(nodes) and 2 not in set(map(len, rows))


def unnamed_columns(rows: list[Row], label: str, reading: Reading) -> Columns | None:
    """The columns of rows without a header, or None if they are an adjacency list."""
    width = max(map(len, rows), default=0)
    if reading.adjacency:
        reading.refuse("an adjacency list", "column", "weight", *["weighted"] if reading.weighted else [])
        if width > 2 and all(len(row) == width for row in rows) and len({row[0] for row in rows}) < len(rows) == width:
            raise WordvaneError(f"{label} looks like a matrix. Pass it as a NumPy or SciPy matrix, or list its edges.")
        return None
    if reading.column or reading.weight:
        names = list(map(str, range(1, width + 1)))
        return named_columns(names, list(map(list, itertools.zip_longest(*rows))), label, reading)
    if reading.weighted:
        if 0 < width < 3:
            raise WordvaneError(f"{label} has no third column to take weights from. Leave out {spelled('weighted')}.")
        return Columns(weight=2)
    if width < 3:
        return Columns()
    if reading.adjacency is None and _is_adjacency_list(rows):
        return None
    if reading.weighted is False:
        return Columns()
    if _has_weights(rows[:10_000]):
        return Columns(weight=2)
    example = next(row for row in rows if len(row) > 2)
    raise WordvaneError(
        f"{label} has rows such as {' '.join(example)!r:.60}, which can be read in several ways. Pass "
        f"{spelled('weighted')} if the third value is the edge's weight, {IGNORE_WEIGHTS} to read only the first two, "
        f"or {spelled('adjacency')} if a row is a node and its neighbours."
        + ("" if all(map(_INTEGER.fullmatch, example)) else f" If names hold spaces, give the {spelled('delimiter')}.")
    )
