"""Agreement between cosines and people's ratings of word pairs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wordvane.arrays import Array
from wordvane.evaluation.scores import Z_95, Interval, Score
from wordvane.evaluation.sets import SimilaritySet
from wordvane.evaluation.vocabulary import FoldedVocabulary
from wordvane.vectors.search import unit


@dataclass(frozen=True, kw_only=True)
class SimilarityScore(Score):
    @property
    def spearman(self) -> float | None:
        return self.value


def _ranks(values: Array) -> Array:
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(sizes) - (sizes - 1) / 2)[groups])


def spearman(a: Array, b: Array) -> float | None:
    """Rank correlation with ties averaged, or None where it is not defined."""
    if len(a) < 2 or np.ptp(a) == 0 or np.ptp(b) == 0:
        return None
    return float(np.corrcoef(_ranks(a), _ranks(b))[0, 1])


def spearman_interval(value: float | None, pairs: int) -> Interval | None:
    """By Fisher's transformation, with Bonett and Wright's variance for ranks."""
    if value is None or pairs < 4 or abs(value) > 1 - 1e-12:
        return None
    reach = Z_95 * math.sqrt((1 + value**2 / 2) / (pairs - 3))
    return math.tanh(math.atanh(value) - reach), math.tanh(math.atanh(value) + reach)


def _agreement(test: SimilaritySet, places: Array, predicted: Array) -> SimilarityScore:
    value = spearman(predicted, np.array(test.ratings)[places])
    return SimilarityScore(
        name=test.name,
        measure="Spearman",
        value=value,
        interval=spearman_interval(value, len(places)),
        scored=len(places),
        cases=len(test.pairs),
    )


def score_similarities(vocabulary: FoldedVocabulary, test: SimilaritySet) -> SimilarityScore:
    rows = vocabulary.rows(test.pairs)
    known = np.flatnonzero((rows >= 0).all(axis=1))
    return _agreement(test, known, unit(vocabulary.matrix[rows[known]]).prod(axis=1).sum(axis=1))


def score_measure(
    measure: Callable[[str, str], float | None], vocabulary: FoldedVocabulary, test: SimilaritySet
) -> SimilarityScore:
    """Score another measure than the cosine, on those of the vocabulary's pairs that it can rate."""
    known = np.flatnonzero((vocabulary.rows(test.pairs) >= 0).all(axis=1))
    rated = np.array([measure(*test.pairs[place]) for place in known.tolist()], float)
    return _agreement(test, known[~np.isnan(rated)], rated[~np.isnan(rated)])
