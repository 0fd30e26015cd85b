"""Rank words by how far their meaning moved between two corpora, beyond what noise explains."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from wordvane.arrays import Array, Floats, Longs, Mask
from wordvane.tables import Batch
from wordvane.text.tokenizer import Key
from wordvane.vectors.alignment import anchor_count, by_frequency, procrustes
from wordvane.vectors.search import unit
from wordvane.vectors.vectors import Vectors

# A word seen fewer times takes after the few passages that it happens to be in.
MIN_OCCURRENCES = 20
_TRUSTED_WITHOUT_COUNTS = 5000
_FEWEST_PEERS, _MOST_PEERS = 60, 1000
_MAD_TO_DEVIATION = 1.4826
_SMALLEST_SPREAD = 0.01  # or rounding would rank the words of two equal models
# Two runs on one text stay below one or the other.
_CLEAR_SCORE, _CLEAR_EXCESS = 5, 0.25


@dataclass(frozen=True)
class Move:
    """How one word differs between two corpora.

    Attributes:
        rank: its place among all the ranked words, from 1.
        score: by how many robust standard deviations it moved further than words that are as frequent.
        clear: whether it moved further than another run on the same text would explain.
        distance: 1 - the correlation of its cosines to the other words, before and after.
        usual: the median distance of words that are as frequent.
        seed_distance: its own distance between runs on one corpus, or None without such runs.
        count_before: how often it occurred in the first corpus, if that is known. Likewise `count_after`.
        before: its neighbours in the first corpus, among the ranked words. Likewise `after`.
    """

    word: Key
    rank: int
    score: float
    clear: bool
    distance: float
    usual: float
    seed_distance: float | None
    count_before: int | None
    count_after: int | None
    before: list[Key]
    after: list[Key]


def as_columns(moves: Sequence[Move]) -> Batch:
    """The moves as a table, with each list of neighbours in one cell."""
    columns = {field.name: [getattr(move, field.name) for move in moves] for field in fields(Move)}
    return columns | {side: [", ".join(map(str, near)) for near in columns[side]] for side in ("before", "after")}


def _well_known(vectors: Vectors, min_occurrences: int) -> Mask:
    """The words that were seen often enough. Without counts, they are the commonest third, as is usual for text."""
    if vectors.counts is not None:
        return np.asarray(vectors.counts >= min_occurrences)
    if by_frequency(vectors) is None or min_occurrences <= 1:
        return np.ones(len(vectors), bool)
    return np.arange(len(vectors)) < max(len(vectors) // 3, _TRUSTED_WITHOUT_COUNTS)


def _aligned(vectors: Vectors, rows: Longs, target: Floats | None = None) -> Floats:
    """Directions without their common part, whose size differs between runs, turned into the target's space."""
    directions = unit(vectors.matrix[rows])
    centred = unit(directions - directions.mean(axis=0))
    if target is None:
        return centred
    anchors = slice(None if by_frequency(vectors) is None else anchor_count(target.shape[1]))
    return np.asarray(centred @ procrustes(centred[anchors], target[anchors]))


def _distances(before: Sequence[Vectors], after: Sequence[Vectors], rows: Longs) -> tuple[Array, Array | None]:
    """Each word's mean distance from one side's models to the other's, and between the models of one side."""
    target = _aligned(max([*before, *after], key=lambda model: model.dim), rows)
    common = _aligned(before[0], rows, target) + _aligned(after[0], rows, target)
    common -= common.mean(axis=0)
    # After this map, the cosine of two vectors is the correlation of their products with all the words. It plays
    # down the directions in which few words differ, where most of the noise is.
    variances, axes = np.linalg.eigh(common.T.astype(np.float64) @ common)
    stretch = (axes * np.sqrt(variances.clip(0))).astype(np.float32)
    totals, within = [], []
    for side in (before, after):
        total, squares = np.zeros(target.shape), np.zeros(len(rows))
        for model in side:
            directions = unit(_aligned(model, rows, target) @ stretch)
            total += directions
            squares += np.einsum("ij,ij->i", directions, directions)
        totals.append(total / len(side))
        if len(side) > 1:  # the mean over all pairs, without visiting them
            within.append(1 - (np.einsum("ij,ij->i", total, total) - squares) / (len(side) * (len(side) - 1)))
    return (1 - np.einsum("ij,ij->i", *totals)).clip(0), np.mean(within, axis=0).clip(0) if within else None


def _noise(first: Vectors, second: Vectors) -> Array:
    """A measure of the sampling variance to expect. Without counts, Zipf's law stands in."""
    if known := [1 / model.counts.clip(1) for model in (first, second) if model.counts is not None]:
        return np.asarray(np.sum(known, axis=0))
    return np.ones(len(first)) if by_frequency(first) is None else np.arange(len(first))


def among_peers(values: Array, noise: Array) -> tuple[Array, Array]:
    """The median and the robust spread of the values of each word's peers in frequency."""
    order, edges = np.argsort(noise, kind="stable"), [0]
    while edges[-1] < len(order):  # frequency changes fastest among the commonest words
        edge = edges[-1] + min(max(edges[-1] // 2, _FEWEST_PEERS), _MOST_PEERS)
        edges.append(edge if edge + _FEWEST_PEERS <= len(order) else len(order))
    groups = np.split(order, edges[1:-1])
    places = np.argsort(order)
    middles = [(start + stop) / 2 for start, stop in itertools.pairwise(edges)]
    centres = np.interp(places, middles, [np.median(values[group]) for group in groups])
    spreads = [_MAD_TO_DEVIATION * np.median(abs(values[group] - centres[group])) for group in groups]
    return centres, np.interp(places, middles, spreads)


class Change:
    """Every word's change between two corpora, from one or more models of each, as `on_shared_words` gives them.

    Attributes:
        ranks: the place of each word that was seen often enough, from 1, in that order.
    """

    def __init__(
        self, before: Sequence[Vectors], after: Sequence[Vectors], min_occurrences: int = MIN_OCCURRENCES
    ) -> None:
        self._sides = first, second = before[0], after[0]
        usable = np.logical_and.reduce([model.norms > 0 for model in (*before, *after)])
        known = usable & _well_known(first, min_occurrences) & _well_known(second, min_occurrences)
        self.ranks: dict[Key, int] = {}
        if not known.any():
            return
        # Too few words cannot show what is usual, or fix a rotation.
        rows = np.flatnonzero(known if known.sum() >= max(_FEWEST_PEERS, 2 * first.dim, 2 * second.dim) else usable)
        distance, seeds = _distances(before, after, rows)
        # Square roots are lengths, whose spread is nearly symmetric.
        beyond, noise = np.sqrt(distance) - (0 if seeds is None else np.sqrt(seeds)), _noise(first, second)[rows]
        centre, spread = among_peers(beyond, noise)
        score, usual = (beyond - centre) / spread.clip(_SMALLEST_SPREAD), among_peers(distance, noise)[0]
        order = np.flatnonzero(known[rows])
        order = order[np.argsort(-score[order], kind="stable")]
        self._rows, self._seeds = rows[order], None if seeds is None else seeds[order]
        self._score, self._distance, self._usual = score[order], distance[order], usual[order]
        self._clear = (self._score >= _CLEAR_SCORE) & (self._distance - self._usual >= _CLEAR_EXCESS)
        self.ranks = {word: rank for rank, word in enumerate(first.keys.at(self._rows.tolist()), 1)}

    def clear_words(self) -> list[Key]:
        return [word for word, rank in self.ranks.items() if self._clear[rank - 1]]

    def moves(self, words: Iterable[Key], topn: int) -> list[Move]:
        """The figures and the `topn` neighbours of some of the ranked words."""
        if not (words := list(words)):
            return []
        places = [self.ranks[word] - 1 for word in words]
        among, unknown = list(self.ranks) if len(self.ranks) > topn else None, [None] * len(words)
        figures = [values[places].tolist() for values in (self._score, self._clear, self._distance, self._usual)]
        seeds = unknown if self._seeds is None else self._seeds[places].tolist()
        counts = [unknown if side.counts is None else side.counts[self._rows[places]].tolist() for side in self._sides]
        neighbours = [
            [[near for near, _ in ranking] for ranking in side.most_similar_each(words, topn=topn, among=among)]
            for side in self._sides
        ]
        return list(map(Move, words, map(self.ranks.get, words), *figures, seeds, *counts, *neighbours))
