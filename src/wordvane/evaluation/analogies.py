"""Accuracy on questions of the form "a is to b as c is to d"."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wordvane.arrays import Longs, Mask
from wordvane.evaluation.sets import AnalogySet
from wordvane.evaluation.vocabulary import FoldedVocabulary
from wordvane.vectors.search import Rule, analogy_scores, unit
from wordvane.vectors.vectors import Vectors

_ANSWERS_A_BLOCK = 4096
_QUESTIONS_A_BLOCK = 16


@dataclass(frozen=True)
class Accuracy:
    """Questions with an unknown word are not answered, and count against coverage alone."""

    correct: int
    answered: int
    questions: int

    @property
    def accuracy(self) -> float | None:
        return self.correct / self.answered if self.answered else None

    @property
    def coverage(self) -> float:
        return self.answered / max(self.questions, 1)


@dataclass(frozen=True)
class AnalogyScore:
    name: str
    total: Accuracy
    semantic: Accuracy
    syntactic: Accuracy  # the sections whose names start with "gram"
    sections: dict[str, Accuracy]


def _answer(vectors: Vectors, first_rows: Longs, asked: Longs, rule: Rule) -> Longs:
    """The best answer to each row of a, b, c, barring those words in any case."""
    # Questions reuse few words, so their cosines are computed once and then only combined.
    words, places = np.unique(asked, return_inverse=True)
    directions, places = unit(vectors.matrix[words]), places.reshape(asked.shape)
    best, answers = np.full(len(asked), -np.inf, np.float32), np.full(len(asked), -1)
    for start in range(0, len(first_rows), _ANSWERS_A_BLOCK):
        candidates = first_rows[start : start + _ANSWERS_A_BLOCK]
        cosines = directions @ unit(vectors.matrix[start : start + len(candidates)]).T
        cosines[words[:, None] == candidates] = np.nan
        for first in range(0, len(asked), _QUESTIONS_A_BLOCK):
            block = slice(first, first + _QUESTIONS_A_BLOCK)
            a, b, c = cosines[places[block].T]
            scores = np.fmax(analogy_scores(a, b, c, rule), -np.inf)
            columns = scores.argmax(axis=1)
            top = scores[np.arange(len(scores)), columns]
            answers[block] = np.where(top > best[block], candidates[columns], answers[block])
            best[block] = np.maximum(best[block], top)
    return answers


def score_analogies(vectors: Vectors, vocabulary: FoldedVocabulary, test: AnalogySet, rule: Rule) -> AnalogyScore:
    rows = np.array([list(map(vocabulary.find, question)) for question in test.questions], np.int64)
    answered: Mask = np.asarray((rows >= 0).all(axis=1))
    correct = np.zeros(len(rows), bool)
    correct[answered] = _answer(vectors, vocabulary.first_rows, rows[answered, :3], rule) == rows[answered, 3]
    names = list(dict.fromkeys(test.sections))

    def tally(sections: Iterable[str]) -> Accuracy:
        chosen = np.isin(test.sections, list(sections))
        return Accuracy(int(correct[chosen].sum()), int(answered[chosen].sum()), int(chosen.sum()))

    syntactic = {name for name in names if name.startswith("gram")}
    return AnalogyScore(
        test.name,
        tally(names),
        tally(set(names) - syntactic),
        tally(syntactic),
        {name: tally([name]) for name in names},
    )
