"""The words whose meaning differs between two models by more than words of their frequency do."""

import itertools
from dataclasses import dataclass

import numpy as np

from wordvane.arrays import Array, Floats, Mask
from wordvane.evaluation.vocabulary import by_frequency
from wordvane.text.tokenizer import Key
from wordvane.vectors.alignment import anchor_count, procrustes
from wordvane.vectors.search import unit
from wordvane.vectors.vectors import Vectors

_FEWEST_PEERS = 60
_MOST_PEERS = 1000
# Between two runs on one text, words of any frequency stray by up to about 0.35 beyond their peers.
_SMALLEST_EXCESS = 0.4
_FEWEST_DEVIATIONS = 3
# A word seen fewer times takes after the few passages that it happens to be in.
_FEWEST_SIGHTINGS = 20
_TRUSTED_WITHOUT_COUNTS = 5000
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True)
class Move:
    word: Key
    distance: float  # 1 - cosine, after alignment
    usual: float  # the median distance of words that are as frequent
    before: list[Key]  # its neighbours in the first model
    after: list[Key]


def _centred(vectors: Vectors) -> Floats:
    """Directions without their common part, whose size differs from one method or run to the next."""
    directions = unit(vectors.matrix)
    return unit(directions - directions.mean(axis=0))


def distances(first: Vectors, second: Vectors) -> Array:
    """How far each word is from itself after alignment. Both have the same words, in the same order."""
    narrow, wide = (_centred(model) for model in sorted((first, second), key=lambda model: model.dim))
    anchors = slice(None) if (order := by_frequency(first)) is None else order[: anchor_count(wide.shape[1])]
    aligned = narrow @ procrustes(narrow[anchors], wide[anchors])
    return np.asarray(1 - np.einsum("ij,ij->i", aligned, wide), float)


def _noise(first: Vectors, second: Vectors) -> Array:
    """The logarithm of the sampling variance to expect. Without counts, Zipf's law stands in."""
    ranks = np.ones(len(first)) if by_frequency(first) is None else np.arange(1.0, len(first) + 1)
    if first.counts is None or second.counts is None:
        counts = first.counts if second.counts is None else second.counts
        return np.asarray(np.log(ranks if counts is None else 1 / counts.clip(1)))
    return np.asarray(np.log(1 / first.counts.clip(1) + 1 / second.counts.clip(1)))


def _usual(values: Array, noise: Array) -> tuple[Array, Array]:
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


def _well_known(vectors: Vectors) -> Mask:
    """The words that were seen often enough. Without counts, they are the commonest third, as is usual for text."""
    if vectors.counts is None and by_frequency(vectors) is None:
        often = np.ones(len(vectors), bool)
    elif vectors.counts is None:
        often = np.arange(len(vectors)) < max(len(vectors) // 3, _TRUSTED_WITHOUT_COUNTS)
    else:
        often = vectors.counts >= _FEWEST_SIGHTINGS
    return np.asarray(often & (vectors.norms > 0))


def moved_words(first: Vectors, second: Vectors, most: int, topn: int) -> list[Move]:
    """Up to `most` words that moved further than noise explains, those furthest beyond their peers first."""
    moves = distances(first, second)
    usual, spreads = _usual(moves, _noise(first, second))
    excess = moves - usual
    clear = excess > np.maximum(_FEWEST_DEVIATIONS * spreads, _SMALLEST_EXCESS)
    rows = np.flatnonzero(clear & _well_known(first) & _well_known(second))
    rows = rows[np.argsort(-excess[rows], kind="stable")[:most]]
    words = [first.keys[row] for row in rows.tolist()]
    before, after = (
        [[word for word, _ in ranking] for ranking in model.most_similar_each(words, topn=topn)]
        for model in (first, second)
    )
    return list(map(Move, words, moves[rows].tolist(), usual[rows].tolist(), before, after))
