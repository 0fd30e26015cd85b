"""Accuracy on questions of the form "a is to b as c is to d"."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from wordvane.arrays import Floats, Longs, Mask
from wordvane.evaluation.scores import Score, share, share_interval
from wordvane.evaluation.sets import AnalogySet
from wordvane.evaluation.vocabulary import FoldedVocabulary
from wordvane.vectors.search import Rule, analogy_scores, unit

Answers = tuple[int, ...]  # the rows of the words that are right

_ANSWERS_A_BLOCK = 2048
_QUESTIONS_A_BLOCK = 16
_WORDS_A_GROUP = 8192  # bounds the memory for a set with many distinct words
_ROUNDING = 1e-4


@dataclass(frozen=True, kw_only=True)
class Accuracy(Score):
    """The share of the scored questions that were answered correctly."""

    correct: int

    @property
    def accuracy(self) -> float | None:
        return self.value


@dataclass(frozen=True, kw_only=True)
class AnalogyScore(Accuracy):
    """The accuracy on a whole set of analogies, and on its parts."""

    semantic: Accuracy
    syntactic: Accuracy
    sections: dict[str, Accuracy]

    @property
    def total(self) -> Accuracy:
        return self


def is_syntactic(section: str) -> bool:
    """By the names in the Google set, and those of the inflectional and derivational files of BATS."""
    return bool(re.match(r"gram|[ID]\d\d \[", section))


def _best_answers(vocabulary: FoldedVocabulary, questions: Longs, ceilings: Floats, rule: Rule) -> Longs:
    """The best answer to each row of a, b and c, barring those three in any case.

    The search for a question stops at a wrong answer that scores above its ceiling.
    """
    # Questions reuse few words, so their cosines are computed once and then only combined.
    words, places = np.unique(questions, return_inverse=True)
    if len(words) > _WORDS_A_GROUP:
        halves = zip(np.array_split(questions, 2), np.array_split(ceilings, 2), strict=True)
        return np.concatenate([_best_answers(vocabulary, *half, rule) for half in halves])
    directions, places = unit(vocabulary.matrix[words]), places.reshape(-1, 3)
    best, answers = np.full(len(questions), -np.inf, np.float32), np.full(len(questions), -1)
    for start in range(0, len(vocabulary.candidates), _ANSWERS_A_BLOCK):
        block = slice(start, start + _ANSWERS_A_BLOCK)
        candidates = vocabulary.representatives[block]
        cosines = directions @ unit(vocabulary.matrix[vocabulary.candidates[block]]).T
        asked = np.flatnonzero(np.isin(candidates, words))
        cosines[np.searchsorted(words, candidates[asked]), asked] = np.nan
        undecided = np.flatnonzero(best <= ceilings)
        top, columns = _best_columns(cosines, places[undecided], rule)
        better = top > best[undecided]
        answers[undecided[better]], best[undecided[better]] = candidates[columns[better]], top[better]
    return answers


def are_correct(vocabulary: FoldedVocabulary, questions: Longs, accepted: Sequence[Answers], rule: Rule) -> Mask:
    """Whether each question is answered correctly. Its columns are the rows of a, b and c and a place in `accepted`."""
    matrix, spellings = vocabulary.matrix, defaultdict(list)
    for place in np.flatnonzero(np.isin(vocabulary.representatives, [row for rows in accepted for row in rows])):
        spellings[vocabulary.representatives.item(place)].append(vocabulary.candidates.item(place))
    groups = [(lines, accepted[questions[lines[0], 3]]) for lines in _groups(questions[:, 3])]
    # A ceiling is the most that a right answer can score in any of its spellings, allowing for rounding.
    ceilings, correct = np.empty(len(questions), np.float32), np.empty(len(questions), bool)
    for lines, rows in groups:
        right = unit(matrix[[spelling for row in rows for spelling in spellings[row]]])
        a, b, c = unit(matrix[questions[lines, :3].T]) @ right.T
        ceilings[lines] = analogy_scores(a - _ROUNDING, b + _ROUNDING, c + _ROUNDING, rule).max(axis=1)
    answers = _best_answers(vocabulary, questions[:, :3], ceilings, rule)
    for lines, rows in groups:
        correct[lines] = (answers[lines, None] == rows).any(axis=1)
    return correct


def _look_up(vocabulary: FoldedVocabulary, test: AnalogySet) -> tuple[Longs, list[Answers]]:
    """The questions and the accepted answers as `are_correct` takes them, with -1 for an unknown word."""

    @cache
    def known(cell: str) -> Answers:
        rows = [vocabulary.find(cell)]
        if rows[0] < 0 and test.alternatives:
            rows = [vocabulary.find(word.strip()) for word in cell.split("/")]
        return tuple(row for row in rows if row >= 0)

    places: dict[Answers, int] = {}
    first = cache(lambda cell: (*known(cell), -1)[0])
    place = cache(lambda cell: places.setdefault(known(cell), len(places)) if known(cell) else -1)
    rows = np.array([(first(a), first(b), first(c), place(d)) for a, b, c, d in test.questions], np.int64)
    return rows, list(places)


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
    rows, accepted = _look_up(vocabulary, test)
    answered: Mask = np.asarray((rows >= 0).all(axis=1))
    correct = np.zeros(len(rows), bool)
    correct[answered] = are_correct(vocabulary, rows[answered], accepted, rule)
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
