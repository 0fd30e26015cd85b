"""Transition counts: for each item, the few items that most often come near it. `recommend` starts from them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs, Mask, sealed
from wordvane.errors import WordvaneError
from wordvane.vectors.file import Contents

if TYPE_CHECKING:
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus

MOST_KEPT = 64  # for each item
# The other slots go to the most frequent in the latest text, so that a new item can gather counts in a full row.
_KEPT_BY_TOTAL = 48
_WINDOW, _BACKWARD_WEIGHT = 10, 0.4
_BASKET_WINDOW = 30
_PLACES_A_PASS = 1 << 23
_PREFIX = "transitions."


@dataclass(frozen=True)
class Transitions:
    """Sparse rows of weighted counts. Item i has the entries starts[i] to starts[i + 1].

    Attributes:
        totals: each row's sum, including the entries that were not kept.
        complete: whether they cover all the text that the vectors were trained on.
    """

    starts: Longs
    items: Ids
    weights: Floats
    totals: Array
    complete: bool

    @classmethod
    def empty(cls, *, complete: bool) -> Self:
        return cls(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32), np.zeros(0), complete)

    @classmethod
    def unpack(cls, contents: Contents, size: int) -> Self | None:
        """The counts in the file of a model with `size` items, if it has any."""
        if not contents.group(_PREFIX):
            return None
        starts = contents.tensor(_PREFIX + "starts", np.int64, size + 1)
        if starts[0] or (np.diff(starts) < 0).any():
            raise ValueError("the rows of the transition counts are out of order")
        return cls(
            starts,
            contents.tensor(_PREFIX + "items", np.int32, int(starts[-1])),
            contents.tensor(_PREFIX + "weights", np.float32, int(starts[-1])),
            contents.tensor(_PREFIX + "totals", np.float64, size),
            bool(contents.metadata["transitions_complete"]),
        )

    def pack(self, contents: Contents) -> None:
        contents.tensors |= {_PREFIX + name: getattr(self, name) for name in ("starts", "items", "weights", "totals")}
        contents.metadata["transitions_complete"] = self.complete

    def entries(self, rows: Longs) -> tuple[Ids, Floats, Longs]:
        """The items and the weights of these rows, one row after another, and each row's length."""
        starts = self.starts[rows]
        lengths = self.starts[rows + 1] - starts
        entries = np.arange(lengths.sum()) + (starts - lengths.cumsum() + lengths).repeat(lengths)
        return self._checked(self.items[entries]), self.weights[entries], lengths

    def _checked(self, items: Ids) -> Ids:
        """A large mapped file is used before it is compared with its checksums."""
        if len(items) and not 0 <= items.min() <= items.max() < len(self.totals):
            raise WordvaneError("The model's transition counts are damaged. Copy the file again.")
        return items

    def grown(self, size: int) -> "Transitions":
        """These counts, with empty rows for new items."""
        added = (0, size - len(self.totals))
        starts, items = np.pad(self.starts, added, "edge"), self._checked(self.items)
        return Transitions(starts, items, self.weights, np.pad(self.totals, added), self.complete)

    def of_items(self, kept: Mask) -> "Transitions":
        """The counts among some of the items. The totals stay, so that no score changes."""
        entries = kept.repeat(np.diff(self.starts)) & kept[self._checked(self.items)]
        starts = np.append(0, entries.cumsum())[self.starts[np.append(kept, True)]]
        items = (kept.cumsum() - 1).astype(np.int32)[self.items[entries]]
        return Transitions(starts, items, self.weights[entries], self.totals[kept], self.complete)


def is_log(corpus: "Corpus") -> bool:
    """Whether the lines are sequences or baskets of items. Walks on a graph are not, and have their own defaults."""
    return corpus.items and not corpus.reading.graph


def count_transitions(corpus: "Corpus", earlier: Transitions, run: "Run", *, ordered: bool) -> Transitions:
    """Add a corpus to the counts of its first items. Unless it is `ordered`, its lines are baskets."""
    from wordvane.text.stream import release

    window = np.outer([_BACKWARD_WEIGHT, 1], 1 / np.arange(1, _WINDOW + 1)) if ordered else np.ones((2, _BASKET_WINDOW))
    counted, ids = earlier.grown(len(corpus.words)), corpus.ids
    step = max(_PLACES_A_PASS, 16 * len(corpus.words))  # each pass also copies every row
    for first in range(0, len(ids), step):
        counted = _add_places(counted, ids, range(first, min(first + step, len(ids))), window, run)
        release(ids[first : first + step])
    return counted


def _add_places(earlier: Transitions, ids: Ids, span: range, window: Array, run: "Run") -> Transitions:
    from wordvane.kernels.transitions import Rows, Scratch, count_rows, list_places

    size, part = len(earlier.totals), ids[span.start : span.stop]
    occurrences = np.bincount(part[(part >= 0) & (part < size)], minlength=size)
    place_starts = np.append(0, occurrences.cumsum())
    places = np.empty(place_starts[-1], np.int32)
    list_places(ids, span.start, span.stop, place_starts[:-1].copy(), places)

    slots = np.append(0, np.minimum(np.diff(earlier.starts) + window.size * occurrences, MOST_KEPT).cumsum())
    threads = min(run.threads, len(span) // (8 * size) + 1)  # each has arrays as long as the vocabulary
    run.require_room(17 * int(slots[-1]) + 20 * size * threads, "The transition counts")
    out, totals = Rows(slots, np.zeros(slots[-1], np.int32), np.zeros(slots[-1], np.float32)), earlier.totals.copy()
    old = Rows(sealed(earlier.starts), sealed(earlier.items), sealed(earlier.weights))

    def work(items: Longs) -> None:
        scratch = Scratch(np.zeros(size), np.zeros(size), np.empty(size, np.int32))
        count_rows(ids, span.start, places, place_starts, window, items, old, _KEPT_BY_TOTAL, scratch, out, totals)

    work(np.arange(0))  # compiles, on the thread that Ctrl-C reaches
    run.map(work, [np.arange(thread, size, threads) for thread in range(threads)])
    unused = np.flatnonzero(out.weights == 0)
    items, weights = np.delete(out.items, unused), np.delete(out.weights, unused)
    return Transitions(slots - unused.searchsorted(slots), items, weights, totals, earlier.complete)
