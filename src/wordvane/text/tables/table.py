"""What every table is, and which of its columns to read."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from wordvane.arrays import Array, Longs
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.tokenizer import hidden_words

SAMPLE_ROWS = 1000

_TWO_WORDS = re.compile(r"[^\W\d_]\S*\s[\W\d_]*[^\W\d_]")
_TEXT_NAME = re.compile(
    r"(?:.*[._ ])?(?:text|body|content|message|review|sentence|document|article|abstract|tweet)", re.IGNORECASE
)
_LETTER = re.compile(r"[^\W\d_]")


class Ragged(NamedTuple):
    """Sequences laid end to end. Items after the last end go on in the next batch."""

    items: list[Any] | Array
    ends: Longs

    @classmethod
    def empty(cls, rows: int) -> "Ragged":
        return cls([], np.zeros(rows, np.int64))


Cells = list[Any] | Array | Ragged  # some rows of one column; a list has None for a missing value


class Table(ABC):
    label: str  # how a message refers to it
    names: list[str]
    typed = True  # as opposed to CSV, where a number or a missing value is text too
    may_hold_markup = True  # as opposed to text that a reader has already taken out of its markup

    @abstractmethod
    def sample(self) -> list[list[Any]]:
        """The first cells of each column."""

    @abstractmethod
    def batches(self, names: Sequence[str]) -> Iterator[list[Cells]]:
        """The cells of these columns, some rows at a time. This can be done once."""

    def text_batches(
        self, names: Sequence[str], remark: Callable[[str], object] | None, others: Sequence[str] = ()
    ) -> Iterator[list[Cells]]:
        """As `batches`, for columns that hold each record's text, and then `others`, such as an id.

        `remark` is told of records that lack the text.
        """
        return self.batches([*names, *others])

    def find(self, name: str) -> str:
        """The column that the user means, whatever its case and the spaces round it."""
        found = [own for own in self.names if own == name] or [own for own in self.names if fold(own) == fold(name)]
        if len(found) > 1:
            raise WordvaneError(f"{self.label} has {len(found)} columns named {name!r}. Rename all but one.")
        return found[0] if found else self.absent(name)

    def absent(self, name: str) -> str:
        raise WordvaneError(f"{self.label} has no column {name!r}. Its columns are: {listed(self.names)}.")

    def choose(self, names: Sequence[str]) -> list[str]:
        """The named columns, or else the only one that holds text or lists."""
        if names or len(self.names) == 1:
            return [self.find(name) for name in names or self.names]
        columns = list(zip(self.names, self.sample(), strict=True))
        candidates = [name for name, cells in columns if holds_text(cells) or any(map(_lists_items, cells))]
        empty = [name for name, cells in columns if name and all(map(_is_blank, cells))]
        # Beside a column of prose, an empty one is in doubt only if its name says that it holds the text.
        doubtful = [name for name in empty if is_text_name(name)] if candidates else empty
        if doubtful and not any(map(is_text_name, candidates)):
            raise WordvaneError(
                f"{self.label} has nothing in {listed(doubtful)} in its first rows, so it is not clear which "
                f"column holds the text. Choose among {listed(self.names)} with {spelled('column')}."
            )
        candidates = candidates or [name for name, cells in columns if any(map(_has_letter, cells))]
        if len(candidates) == 1:
            return [self.find(candidates[0])]
        if candidates:
            raise WordvaneError(
                f"{self.label} has several columns that may hold the text: {listed(candidates)}. "
                f"Choose one or more with {spelled('column')}, or if each cell is an item, pass {spelled('items')}."
            )
        raise WordvaneError(
            f"{self.label} has no column of text among {listed(self.names)}. Choose one with {spelled('column')}, "
            f"and for a table of events add {spelled('group_by')}. If each cell is an item, pass {spelled('items')}."
        )


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())


def is_text_name(name: str) -> bool:
    return bool(_TEXT_NAME.fullmatch(name))


def listed(names: Sequence[str]) -> str:
    return ", ".join(f"{name!r:.60}" for name in names[:30]) + (" and more" if len(names) > 30 else "") or "none"


def _is_blank(cell: object) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def _lists_items(cell: Any) -> bool:
    return is_sequence(cell) and not any(isinstance(item, dict) for item in cell[:1])


def _has_letter(cell: object) -> bool:
    return isinstance(cell, str) and bool(_LETTER.search(cell))


def holds_text(cells: Iterable[object]) -> bool:
    """Whether a fair share of the filled cells have two words or more."""
    starts = [cell[:200] for cell in cells if isinstance(cell, str) and cell.strip()]
    return 5 * sum(bool(_TWO_WORDS.search(start) or hidden_words(start)) for start in starts) > len(starts)


def is_sequence(cell: object) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def is_missing(cell: object) -> bool:
    """None, NaN, or pandas' NA."""
    return cell is None or (isinstance(cell, float) and cell != cell) or type(cell).__name__ == "NAType"


def as_list(cells: Cells) -> list[Any]:
    if isinstance(cells, Ragged):
        return np.split(np.asarray(cells.items), cells.ends)[:-1]
    if isinstance(cells, np.ndarray) and cells.dtype == "M8[ns]":  # `tolist` would give integers
        coarser = cells.astype("M8[us]")
        cells = coarser if (coarser == cells).all() else cells.astype(str)
    return cells if isinstance(cells, list) else cells.tolist()


def as_texts(cells: Cells, label: str) -> list[str]:
    """One string for each cell, empty for a missing value."""
    values = as_list(cells)
    return values if set(map(type, values)) <= {str} else [_as_text(value, label) for value in values]


def _as_text(cell: Any, label: str) -> str:
    if isinstance(cell, dict | bytes):
        raise WordvaneError(f"{label} has {cell!r:.60} where text should be. Choose another {spelled('column')}.")
    if is_sequence(cell):
        return " ".join(_as_text(item, label) for item in cell)
    return "" if is_missing(cell) else str(cell)


def row_texts(columns: Sequence[Cells], label: str) -> list[str]:
    """One text for each row: its cells, joined by line feeds."""
    texts = [as_texts(cells, label) for cells in columns]
    return texts[0] if len(texts) == 1 else list(map("\n".join, zip(*texts, strict=True)))
