"""Analogy and similarity tests, with the files and the results of gensim's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wordvane.arrays import Array, sealed
from wordvane.evaluation.analogies import are_correct
from wordvane.evaluation.vocabulary import FoldedVocabulary
from wordvane.gensim.errors import BadValueError
from wordvane.gensim.files import File, reading
from wordvane.gensim.utils import to_unicode
from wordvane.text.tokenizer import Tokenizer
from wordvane.vectors.search import Rule, unit
from wordvane.vectors.vectors import Vectors

RULES: dict[str, Rule] = {
    "most_similar": "add",
    "most_similar_cosmul": "mul",
}


def candidates(keys: list[Any], matrix: Array, *, any_case: bool) -> FoldedVocabulary:
    """Of the keys that differ only in case, the first stands for all."""
    rules = Tokenizer("tokens", items=not any_case)
    order = np.arange(len(keys) + 1, 1, -1)
    return FoldedVocabulary(Vectors(map(str, keys), sealed(matrix), counts=order, tokenizer=rules), len(keys))


def _lines(source: File, encoding: str) -> Iterator[str]:
    with reading(source) as file:
        yield from (to_unicode(line, encoding).removeprefix("\ufeff") for line in file)


def score_analogies(
    words: FoldedVocabulary, source: File, rule: Rule, *, upper: bool, count_unknown: bool
) -> tuple[float, list[dict[str, Any]]]:
    sections: list[dict[str, Any]] = []
    questions, owners = [], []
    for line in _lines(source, "utf-8"):
        if line.startswith(": "):
            sections.append({"section": line[2:].strip(), "correct": [], "incorrect": []})
        elif len(question := line.split()) == 4:
            if not sections:
                raise BadValueError(f"{source} has a question before its first section. Start it with ': name'.")
            questions.append(question)
            owners.append(sections[-1])
    if not questions:
        raise BadValueError(f"{source} has no question of four words.")
    rows = words.rows(questions)
    known, correct = (rows >= 0).all(axis=1), np.zeros(len(rows), bool)
    answers, places = np.unique(rows[known, 3], return_inverse=True)
    asked = np.column_stack([rows[known, :3], places])
    correct[known] = are_correct(words, asked, [(row,) for row in answers.tolist()], rule)
    for at in np.flatnonzero(known | count_unknown).tolist():
        shown = tuple(map(str.upper, questions[at]) if upper else questions[at])
        owners[at]["correct" if correct[at] else "incorrect"].append(shown)
    total = {name: [case for section in sections for case in section[name]] for name in ("correct", "incorrect")}
    accuracy = len(total["correct"]) / max(len(total["correct"]) + len(total["incorrect"]), 1)
    return accuracy, [*sections, {"section": "Total accuracy", **total}]


def score_pairs(
    words: FoldedVocabulary, source: File, delimiter: str, encoding: str, *, count_unknown: bool
) -> tuple[Any, Any, float]:
    from scipy import stats

    pairs, ratings = [], []
    for line in _lines(source, encoding):
        try:
            first, second, rating = line.split(delimiter)
            if not line.startswith("#"):
                ratings.append(float(rating))
                pairs.append((first, second))
        except ValueError:  # a header or a blank line
            continue
    rows = words.rows(pairs).reshape(-1, 2)
    known = (rows >= 0).all(axis=1)
    if np.count_nonzero(scored := known | count_unknown) < 2:
        raise BadValueError(f"{source} has fewer than two rated pairs of known words. Check the delimiter.")
    cosines = np.where(known, np.vecdot(*unit(words.matrix[rows.T])), 0)
    columns = np.array(ratings)[scored], cosines[scored].astype(float)
    return stats.pearsonr(*columns), stats.spearmanr(*columns), 100 * float(np.mean(~known))
