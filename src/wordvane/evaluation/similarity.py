"""Agreement between cosines and people's ratings of word pairs."""

from dataclasses import dataclass

import numpy as np

from wordvane.arrays import Array
from wordvane.evaluation.sets import SimilaritySet
from wordvane.evaluation.vocabulary import FoldedVocabulary
from wordvane.vectors.search import unit
from wordvane.vectors.vectors import Vectors


@dataclass(frozen=True)
class SimilarityScore:
    """Pairs with an unknown word are not scored, and count against coverage alone."""

    name: str
    spearman: float | None
    scored: int
    pairs: int

    @property
    def coverage(self) -> float:
        return self.scored / self.pairs


def _ranks(values: Array) -> Array:
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(sizes) - (sizes - 1) / 2)[groups])


def spearman(a: Array, b: Array) -> float | None:
    """Rank correlation with ties averaged, or None where it is not defined."""
    if len(a) < 2 or np.ptp(a) == 0 or np.ptp(b) == 0:
        return None
    return float(np.corrcoef(_ranks(a), _ranks(b))[0, 1])


def score_similarities(vectors: Vectors, vocabulary: FoldedVocabulary, test: SimilaritySet) -> SimilarityScore:
    rows = np.array([list(map(vocabulary.find, pair)) for pair in test.pairs], np.int64)
    known = (rows >= 0).all(axis=1)
    cosines = unit(vectors.matrix[rows[known]]).prod(axis=1).sum(axis=1)
    return SimilarityScore(test.name, spearman(cosines, np.array(test.ratings)[known]), len(cosines), len(rows))
