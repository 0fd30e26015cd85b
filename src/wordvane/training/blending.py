"""Fine-tune without forgetting: each row keeps the share of its change that the new text's evidence earns.

Training runs freely, and the blend is made only when a model is. So it needs nothing of a kernel or a back end.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from wordvane.arrays import Array, Floats, Longs, Mask
from wordvane.text.corpus import Corpus
from wordvane.text.stream import parts

if TYPE_CHECKING:
    pass

_WINDOW = 5
_COMMON = 1e-4  # the frequency at which a neighbour counts half, as in SIF weighting
_WORTH = 10  # occurrences, if all the neighbours are well known


def guess_new_words(corpus: Corpus, old: Longs, tables: list[Floats]) -> tuple[list[Floats], Array]:
    """For each word that is in the corpus and has no `old` count: a mean from each table, and the count it is worth.

    A neighbour counts as far as its vector rests on the old text, since otherwise that vector is about to change.
    """
    from scipy.sparse import csr_array  # most training needs no SciPy

    size, total = len(old), old + corpus.counts
    wanted = (old == 0) & (corpus.counts > 0)
    places, found = np.append(np.where(wanted, wanted.cumsum() - 1, -1), -1), int(wanted.sum())
    rarity, settled = _COMMON / (_COMMON + total / total.sum()), old / np.maximum(total, 1)
    sums, known, seen = [np.zeros((found, table.shape[1]), np.float32) for table in tables], *np.zeros((2, found))
    # A corpus that lies on a cluster's workers has no ids here, and its new words get no guess.
    for part in parts(corpus.ids) if found and corpus.is_local else ():
        owners, neighbours = _pairs(np.minimum(part, size), places)
        weights = rarity[neighbours] * settled[neighbours]
        known += np.bincount(owners, weights, found)
        seen += np.bincount(owners, rarity[neighbours], found)
        (rows, owners), (columns, neighbours) = (np.unique(ids, return_inverse=True) for ids in (owners, neighbours))
        pairs = csr_array((weights.astype(np.float32), (owners, neighbours)), (len(rows), len(columns)))
        for table, table_sums in zip(tables, sums, strict=True):
            table_sums[rows] += pairs @ table[columns]
    for table_sums in sums:
        table_sums /= np.maximum(known, 1e-30)[:, None]
    return sums, _WORTH * known / np.maximum(seen, 1e-30)


def _pairs(ids: Array, places: Longs) -> tuple[Longs, Longs]:
    """The place of each wanted word, once for each word of the vocabulary in its window, and those words."""
    ids = np.pad(ids, 1, constant_values=-1)
    starts, owners, neighbours = np.flatnonzero(places[np.maximum(ids, -1)] >= 0), [], []
    for direction in (-1, 1):
        at = starts
        for offset in range(direction, direction * (_WINDOW + 1), direction):
            at = at[ids[at + offset] >= 0]  # a line's end closes the window
            paired = at[ids[at + offset] < len(places) - 1]
            owners.append(places[ids[paired]])
            neighbours.append(ids[paired + offset])
    return np.concatenate(owners), np.concatenate(neighbours)


_DOUBT = 10  # added to a known word's old count, since training overfits a few new occurrences
_RELIABLE_COUNT = 20  # from which a row counts in full toward the common drift
_STILL_ROWS = 10  # added to that mean, so that the change of a few words is not taken for a drift of all
_ROWS_A_BLOCK = 4096


@dataclass(frozen=True)
class Blend:
    """The rows of one array of weights that training can change."""

    rows: Longs
    start: Floats
    shares: Floats  # of its change that each row keeps
    drift_weights: Floats

    def apply(self, weights: Floats) -> None:
        """Known words also drift together, which is undone. New words must follow, or they would be left behind."""
        blocks = [slice(first, first + _ROWS_A_BLOCK) for first in range(0, len(self.rows), _ROWS_A_BLOCK)]
        drift = np.zeros(weights.shape[1], np.float32)
        for at in blocks:
            drift += (self.drift_weights[at, None] * (weights[self.rows[at]] - self.start[at])).sum(axis=0)
        for at in blocks:
            change = weights[self.rows[at]] - self.start[at] - drift
            weights[self.rows[at]] = self.start[at] + self.shares[at, None] * change


def blend_of(weights: Floats, old: Array, new: Array, changing: Mask, frozen: Mask, *, drifts: bool) -> Blend:
    """All arguments have an entry for each row of the weights."""
    shares = np.where(old > 0, new / (new + old + _DOUBT), 1).astype(np.float32)
    reliable = np.minimum(np.minimum(old, new) / _RELIABLE_COUNT, 1) * drifts
    drift_weights = (reliable * (1 - shares) / (reliable.sum() + _STILL_ROWS)).astype(np.float32)
    rows = np.flatnonzero(changing & ~frozen)
    return Blend(rows, weights[rows], shares[rows], drift_weights[rows])
