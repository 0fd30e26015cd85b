"""Accuracy on questions of the form "a is to b as c is to d"."""

from dataclasses import dataclass

import numpy as np

from wordvane.arrays import Floats, Longs, Mask
from wordvane.evaluation.scores import Score, share, share_interval
from wordvane.evaluation.sets import AnalogySet
from wordvane.evaluation.vocabulary import FoldedVocabulary
from wordvane.vectors.search import Rule, analogy_scores, unit

_ANSWERS_A_BLOCK = 2048
_QUESTIONS_A_BLOCK = 16
_WORDS_A_GROUP = 8192  # bounds the memory for a set with many distinct words
_ROUNDING = 1e-4


@dataclass(frozen=True, kw_only=True)
class Accuracy(Score):
    correct: int

    @property
    def accuracy(self) -> float | None:
        return self.value


@dataclass(frozen=True, kw_only=True)
class AnalogyScore(Accuracy):
    semantic: Accuracy
    syntactic: Accuracy
    sections: dict[str, Accuracy]

    @property
    def total(self) -> Accuracy:
        return self


def is_syntactic(section: str) -> bool:
    """By the convention of the Google set."""
    return section.startswith("gram")


def _correct(matrix: Floats, first_rows: Longs, questions: Longs, rule: Rule) -> Mask:
    """Whether d is the best answer to each row of a, b, c, d, barring a, b and c in any case."""
    # Questions reuse few words, so their cosines are computed once and then only combined.
    words, places = np.unique(questions[:, :3], return_inverse=True)
    if len(words) > _WORDS_A_GROUP:
        return np.concatenate([_correct(matrix, first_rows, half, rule) for half in np.array_split(questions, 2)])
    directions, places = unit(matrix[words]), places.reshape(-1, 3)
    ceilings = _ceilings(matrix, first_rows, questions, rule)
    best, answers = np.full(len(questions), -np.inf, np.float32), np.full(len(questions), -1)
    for start in range(0, len(first_rows), _ANSWERS_A_BLOCK):
        candidates = first_rows[start : start + _ANSWERS_A_BLOCK]
        cosines = directions @ unit(matrix[start : start + len(candidates)]).T
        asked = np.flatnonzero(np.isin(candidates, words))
        cosines[np.searchsorted(words, candidates[asked]), asked] = np.nan
        # A question is lost, and needs no more work, once another word beats all that d can score.
        undecided = np.flatnonzero(best <= ceilings)
        top, columns = _best_columns(cosines, places[undecided], rule)
        better = top > best[undecided]
        answers[undecided[better]], best[undecided[better]] = candidates[columns[better]], top[better]
    return np.asarray(answers == questions[:, 3])


def _ceilings(matrix: Floats, first_rows: Longs, questions: Longs, rule: Rule) -> Floats:
    """The most that d can score in any of its spellings, allowing for rounding."""
    ceilings = np.empty(len(questions), np.float32)
    spellings = np.flatnonzero(np.isin(first_rows, questions[:, 3]))
    for lines, own in zip(_groups(questions[:, 3]), _groups(first_rows[spellings]), strict=True):
        a, b, c = unit(matrix[questions[lines, :3].T]) @ unit(matrix[spellings[own]]).T
        ceilings[lines] = analogy_scores(a - _ROUNDING, b + _ROUNDING, c + _ROUNDING, rule).max(axis=1)
    return ceilings


def _groups(values: Longs) -> list[Longs]:
    """The places of each distinct value, in rising order of the values."""
    order = np.argsort(values, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(values[order])) + 1) if len(order) else []


def _best_columns(cosines: Floats, places: Longs, rule: Rule) -> tuple[Floats, Longs]:
    top, columns = np.empty(len(places), np.float32), np.empty(len(places), np.int64)
    for first in range(0, len(places), _QUESTIONS_A_BLOCK):
        block = slice(first, first + _QUESTIONS_A_BLOCK)
        a, b, c = cosines[places[block].T]
        scores = analogy_scores(a, b, c, rule)
        scores[np.isnan(scores)] = -np.inf
        columns[block] = scores.argmax(axis=1)
        top[block] = scores[np.arange(len(scores)), columns[block]]
    return top, columns


def score_analogies(vocabulary: FoldedVocabulary, test: AnalogySet, rule: Rule) -> AnalogyScore:
    rows = vocabulary.rows(test.questions)
    answered: Mask = np.asarray((rows >= 0).all(axis=1))
    correct = np.zeros(len(rows), bool)
    correct[answered] = _correct(vocabulary.matrix, vocabulary.first_rows, rows[answered], rule)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(test.sections))}
    sections = np.array([numbers[name] for name in test.sections])

    def tally(name: str, questions: Longs) -> Accuracy:
        scored = questions[answered[questions]]
        outcomes = correct[scored]
        return Accuracy(
            name=name,
            measure="accuracy",
            value=share(outcomes),
            interval=share_interval(outcomes, groups=rows[scored, 3]),
            scored=len(outcomes),
            cases=len(questions),
            correct=int(outcomes.sum()),
        )

    syntactic = np.array([is_syntactic(name) for name in numbers])[sections]
    return AnalogyScore(
        **vars(tally(test.name, np.arange(len(rows)))),
        semantic=tally("semantic", np.flatnonzero(~syntactic)),
        syntactic=tally("syntactic", np.flatnonzero(syntactic)),
        sections={name: tally(name, questions) for name, questions in zip(numbers, _groups(sections), strict=True)},
    )
