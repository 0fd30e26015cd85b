"""Agreement between cosines and people's ratings of word pairs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wordvane.arrays import Array
from wordvane.evaluation.scores import Z_95, Interval, Score
from wordvane.evaluation.sets import SimilaritySet
from wordvane.evaluation.vocabulary import FoldedVocabulary
from wordvane.methods.senses.model import SenseModel
from wordvane.vectors.search import unit
from wordvane.vectors.vectors import Vectors

_ROUNDING = 1e-6


@dataclass(frozen=True, kw_only=True)
class SimilarityScore(Score):
    """Spearman's rank correlation between cosines and ratings."""

    @property
    def spearman(self) -> float | None:
        return self.value


@dataclass(frozen=True, kw_only=True)
class SenseScore(SimilarityScore):
    """`value` is that of one vector for each word. The other two, on the same pairs, use the contexts.

    AvgSimC weighs the cosines of all pairs of senses by their probabilities; MaxSimC takes the likeliest two.
    """

    avg_sim_c: SimilarityScore
    max_sim_c: SimilarityScore

    @property
    def in_context(self) -> dict[str, SimilarityScore]:
        return {"AvgSimC": self.avg_sim_c, "MaxSimC": self.max_sim_c}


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


def cosines_in_context(model: SenseModel, test: SimilaritySet, places: Array) -> Array:
    """AvgSimC and MaxSimC, in two rows, for these pairs of a set with contexts."""
    assert test.contexts
    vocabulary, cosines = FoldedVocabulary(model, len(model)), np.empty((2, len(places)))

    def meaning(word: str, context: tuple[str, str]) -> Array:
        key = model.keys[vocabulary.find(word)]
        directions = unit(model.sense_vectors(key))
        chances = model.sense_probabilities_between(context[0], key, context[1]) if len(directions) > 1 else np.ones(1)
        return np.array([chances @ directions, directions[chances.argmax()]])

    for column, place in enumerate(places.tolist()):
        cosines[:, column] = np.vecdot(*map(meaning, test.pairs[place], test.contexts[place]))
    return cosines


def score_similarities(vocabulary: FoldedVocabulary, test: SimilaritySet, model: Vectors) -> SimilarityScore:
    """The vocabulary is that of the model, or of a part of it."""
    rows = vocabulary.rows(test.pairs)
    known = np.flatnonzero((rows >= 0).all(axis=1))

    def agreement(cosines: Array) -> SimilarityScore:
        # Pairs of a word with itself tie, and must not be ranked by how their cosines round.
        return _agreement(test, known, np.where(cosines > 1 - _ROUNDING, 1, cosines))

    single = agreement(unit(vocabulary.matrix[rows[known]]).prod(axis=1).sum(axis=1))
    if not test.contexts or not isinstance(model, SenseModel):
        return single
    average, likeliest = map(agreement, cosines_in_context(model, test, known))
    return SenseScore(**vars(single), avg_sim_c=average, max_sim_c=likeliest)


def score_measure(
    measure: Callable[[str, str], float | None], vocabulary: FoldedVocabulary, test: SimilaritySet
) -> SimilarityScore:
    """Score another measure than the cosine, on those of the vocabulary's pairs that it can rate."""
    known = np.flatnonzero((vocabulary.rows(test.pairs) >= 0).all(axis=1))
    rated = np.array([measure(*test.pairs[place]) for place in known.tolist()], float)
    return _agreement(test, known[~np.isnan(rated)], rated[~np.isnan(rated)])
