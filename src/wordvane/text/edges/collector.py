"""Collect edges, check their weights, and number their nodes."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from wordvane.arrays import Array, Ids
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.events import Codes, flattened
from wordvane.text.tables.table import Cells, as_list
from wordvane.text.tokenizer import Key

IGNORE_WEIGHTS = "--no-weighted (weighted=False)"

_BYTES_AN_EDGE = 64  # at the peak, while both directions are sorted
_DECIMAL_COMMA = re.compile(r"\s*-?\d+,\d+(?:[eE][-+]?\d+)?\s*")
_THOUSANDS = re.compile(r"\s*-?[1-9]\d{0,2},\d{3}\s*")


class EdgeList(NamedTuple):
    nodes: list[Key]  # sorted
    sources: Ids
    targets: Ids
    weights: Array | None
    directed: bool


def as_number(cell: Any) -> float | None:
    """A cell's number, which may have a decimal comma, or None."""
    with suppress(TypeError, ValueError, OverflowError):
        return float(cell.replace(",", ".") if isinstance(cell, str) and _DECIMAL_COMMA.fullmatch(cell) else cell)
    return None


def _weights(cells: Cells, label: str) -> Array:
    try:
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "cMm":
            raise WordvaneError(f"{label} has weights of the type {cells.dtype}. Give real numbers.")
        weights = np.array(cells, float)
    except (TypeError, ValueError, OverflowError):
        cells = as_list(cells)
        commas = [cell for cell in cells if isinstance(cell, str) and _DECIMAL_COMMA.fullmatch(cell)]
        if commas and all(map(_THOUSANDS.fullmatch, commas)):
            raise WordvaneError(
                f"The comma of the weight {commas[0]!r} in {label} may mark decimals or thousands. "
                "Write weights with a decimal point and no other mark."
            ) from None
        weights = np.array(list(map(as_number, cells)), float)
    wrong = np.flatnonzero(~np.isfinite(weights) | (weights < 0)) if weights.ndim == 1 else [0]
    if len(wrong):
        raise WordvaneError(
            f"{label} has the weight {as_list(cells)[wrong[0]]!r:.40}, but every edge needs a number that is 0 or "
            f"more. Correct it, or ignore the weights with {IGNORE_WEIGHTS}."
        )
    return weights


class Collector:
    """A node's code counts from 1, and 0 is an empty cell."""

    def __init__(self, run: Run) -> None:
        self.directed = False  # unless the user says otherwise
        self.memory, self._codes, self._label = run.memory, Codes("In a graph"), ""
        self._sources: list[Ids] = [np.zeros(0, np.int32)]
        self._targets: list[Ids] = [np.zeros(0, np.int32)]
        self._weights: list[Array] = []
        self._examples: dict[bool, str] = {}  # of a source with weights, and of one without
        self._doubts: list[tuple[Ids, str]] = []
        self._size = 0

    def start(self, label: str, key: Callable[[object], object]) -> None:
        """Begin another file or table, in which `key` gives the node of a cell."""
        self._label = label
        self._codes.start(key)

    def codes(self, cells: Cells) -> Ids:
        return self._codes(cells, f"a column of nodes of {self._label}")

    def add(self, sources: Cells, targets: Cells, weights: Cells | None = None) -> None:
        """A row without a target is only a node. A target that is a list gives an edge for each of its nodes."""
        ends, rows = flattened(targets)
        first, second = self.codes(sources)[rows], self.codes(ends)
        if len(lost := np.flatnonzero((first == 0) & (second > 0))):
            raise WordvaneError(
                f"An edge of {self._label} to {as_list(ends)[lost[0]]!r:.40} has no source. Fill it in, or remove it."
            )
        whole = second > 0
        if weights is not None and not whole.all():
            for row in rows[~whole & (first > 0)].tolist():
                if (as_number(weights[row]) or 0) > 0:
                    raise WordvaneError(
                        f"The row {as_list(sources)[row]!r:.40} of {self._label} has a weight but no target. "
                        "Fill that in, or if the row is a total, remove it."
                    )
        if weights is not None and (ends is not targets or not whole.all()):
            weights = list(map(as_list(weights).__getitem__, rows[whole].tolist()))
        self.add_codes(first[whole], second[whole], weights)

    def add_codes(self, sources: Ids, targets: Ids, weights: Cells | None = None) -> None:
        if not len(sources):
            return
        self._examples[weights is not None] = self._label
        if len(self._examples) > 1:
            raise WordvaneError(
                f"{self._examples[True]} has weights, but {self._examples[False]} has none. Give every edge a weight, "
                f"or ignore them with {IGNORE_WEIGHTS}."
            )
        self._size += len(sources)
        self.require_room(0)
        self._sources.append(sources)
        self._targets.append(targets)
        self._weights += [] if weights is None else [_weights(weights, self._label)]

    def require_room(self, more: int) -> None:
        if (self._size + more) * _BYTES_AN_EDGE > self.memory:
            raise WordvaneError(
                f"Only {self.memory // _BYTES_AN_EDGE:,} edges fit in the memory, and the graph has more. "
                f"Raise {spelled('memory')}."
            )

    def require_other_edges(self, cells: list[str], message: str) -> None:
        """Raise this in the end if none of these nodes has a second edge, as with names in a header."""
        self._doubts.append((self.codes(cells), message))

    def finish(self, *, directed: bool | None) -> EdgeList:
        sources, targets = np.concatenate(self._sources), np.concatenate(self._targets)
        values = list(self._codes.values)[1:]
        if self._doubts:
            degrees = np.bincount(sources, minlength=len(values) + 1) + np.bincount(targets, minlength=len(values) + 1)
            for codes, message in self._doubts:
                if (degrees[codes] <= 1).all():
                    raise WordvaneError(message)
        nodes = _as_keys(values)
        order = sorted(range(len(nodes)), key=nodes.__getitem__)
        ranks = np.zeros(len(nodes) + 1, np.int32)
        ranks[np.array(order, np.int64) + 1] = np.arange(len(nodes))
        weights = np.concatenate(self._weights) if self._weights else None
        is_directed = self.directed if directed is None else directed
        return EdgeList(list(map(nodes.__getitem__, order)), ranks[sources], ranks[targets], weights, is_directed)


def _as_keys(values: list[Any]) -> list[Key]:
    """Integers if all the nodes are, and otherwise their texts."""
    if all(issubclass(kind, int | np.integer) for kind in set(map(type, values))):
        numbers = list(map(int, values))
        if min(numbers, default=0) >= -(2**63) and max(numbers, default=0) < 2**63:
            return list(numbers)
    named: dict[Key, object] = {}
    for value in values:
        if (other := named.setdefault(str(value), value)) is not value:
            raise WordvaneError(f"The nodes {other!r:.40} and {value!r:.40} would have one name. Rename one of them.")
    return list(named)
