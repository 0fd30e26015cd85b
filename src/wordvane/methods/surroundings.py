"""A first guess at new words: the mean of the known words around them."""

import numpy as np

from wordvane.arrays import Array, Floats, Longs
from wordvane.text.corpus import Corpus
from wordvane.text.stream import parts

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
    for part in parts(corpus.ids) if found and hasattr(corpus, "ids") else ():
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
