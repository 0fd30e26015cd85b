"""The word embedding association test (WEAT), and the place of words on an axis between two lists."""

import itertools
import math
import unicodedata
import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from wordvane.arrays import Array, Longs
from wordvane.errors import WordvaneError, spelling_hint
from wordvane.text.phrases import JOINER
from wordvane.text.tokenizer import Key
from wordvane.vectors.alignment import is_lower_cased
from wordvane.vectors.vectors import Ranking, Vectors

EXACT_SPLITS = 1_000_000

_LOW_COVERAGE = 0.8
_UNEVEN_COUNTS = 5
_BATCH = 1 << 20  # numbers
_TIE = 1e-9  # of the scores' spread: the same split, added up in another order
_NO_SPREAD = 1e-7  # what rounding to float32 leaves of equal cosines


@dataclass(frozen=True)
class FoundWords:
    """The part of a list that the vocabulary has.

    Attributes:
        name: The list's name, or else X, Y, A or B.
        words: The words that were used, as the vocabulary spells them, each once.
        missing: The words that were left out: those not in the vocabulary, and those whose vector is zero.
        median_count: The median count of `words`, if the vectors have counts.
    """

    name: str
    words: list[Key]
    missing: list[Key]
    median_count: float | None

    @property
    def coverage(self) -> float:
        """The share of the list's words that were used."""
        return len(self.words) / (len(self.words) + len(self.missing))


@dataclass(frozen=True, kw_only=True)
class Associations:
    """Words by their association: the mean cosine to the words of A, minus that to the words of B.

    Attributes:
        lists: The words used and missing, and the `coverage`, of each list by its role, such as "A".
        ranking: `(word, association)` pairs, from A's end to B's.
    """

    lists: dict[str, FoundWords]
    ranking: Ranking

    def ends(self, topn: int = 10) -> tuple[Ranking, Ranking]:
        """The words that lean most to A, and those that lean most to B.

        Args:
            topn: The most words at each end.

        Returns:
            Two rankings, each with its most extreme word first.
        """
        to_a, to_b = self.ranking[: max(topn, 0)], self.ranking[::-1][: max(topn, 0)]
        return [pair for pair in to_a if pair[1] >= 0], [pair for pair in to_b if pair[1] < 0]

    def as_dict(self) -> dict[str, Any]:
        """Plain data, as `wordvane bias --json` prints it."""
        return vars(self) | {
            "lists": {role: asdict(found) | {"coverage": found.coverage} for role, found in self.lists.items()},
            "ranking": [{"word": word, "score": score} for word, score in self.ranking],
        }


@dataclass(frozen=True, kw_only=True)
class Weat(Associations):
    """The result of `weat`. Its `ranking` has the words of X and Y.

    Attributes:
        effect_size: X's mean association minus Y's, over the sample standard deviation of all their words'.
        p_value: The share of the splits of those words that favour A at least as much as X against Y does.
        p_two_sided: The share of the splits whose difference is at least as large in either direction.
        permutations: The number of splits that were tried.
        exact: Whether those are all the splits, and not a sample.
    """

    effect_size: float
    p_value: float
    p_two_sided: float
    permutations: int
    exact: bool


def _row(vectors: Vectors, word: Key) -> int | None:
    composed = unicodedata.normalize("NFC", str(word))
    rows = (vectors.find(vectors.as_key(one)) for one in dict.fromkeys([word, composed, composed.replace(" ", JOINER)]))
    return next((row for row in rows if row is not None and vectors.norms[row]), None)


def look_up(vectors: Vectors, name: str, words: list[Key]) -> FoundWords:
    """Vectors from n-grams alone are not used: they reflect a word's spelling, not how the text treats it."""
    if not words:
        raise WordvaneError(f"The list {name!r} has no words.")
    found = {word: _row(vectors, word) for word in words}
    lowered = {word: _row(vectors, str(word).lower()) for word, row in found.items() if row is None}
    # Where case is kept, "bill" does not stand for "Bill".
    if any(row is not None for row in lowered.values()) and is_lower_cased(vectors):
        found |= lowered
    rows = list(dict.fromkeys(row for row in found.values() if row is not None))
    if not rows:
        hint = spelling_hint(vectors.nearest_spellings(words[0]))
        if " " in str(words[0]):
            hint = " Divide the words by commas, or put one on each line."
        raise WordvaneError(f"No word of the list {name!r} has a vector, such as {words[0]!r:.60}.{hint}")
    count = None if vectors.counts is None else float(np.median(vectors.counts[rows]))
    return FoundWords(name, vectors.keys.at(rows), [word for word, row in found.items() if row is None], count)


def _rows(vectors: Vectors, words: list[Key]) -> Longs:
    return np.array(list(map(vectors.index, words)), np.int64)


def _directions(vectors: Vectors, rows: Longs) -> Array:
    matrix = vectors.matrix[rows].astype(np.float64)
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)  # type: ignore[no-any-return]


def _associations(vectors: Vectors, rows: Longs, a: FoundWords, b: FoundWords) -> Array:
    """A mean of cosines is one product with the mean of the directions."""
    first, second = (_directions(vectors, _rows(vectors, end.words)).mean(axis=0) for end in (a, b))
    if np.linalg.norm(axis := first - second) < _NO_SPREAD:
        raise WordvaneError(f"The lists {a.name!r} and {b.name!r} have the same vectors, so no axis lies between them.")
    parts = np.array_split(rows, len(rows) * vectors.dim // _BATCH + 1)
    return np.concatenate([_directions(vectors, part) @ axis for part in parts])


def _ranked(vectors: Vectors, rows: Longs, scores: Array) -> Ranking:
    order = np.argsort(-scores, kind="stable")
    return list(zip(vectors.keys.at(rows[order].tolist()), scores[order].tolist(), strict=True))


def _shared(one: FoundWords, other: FoundWords) -> list[Key]:
    return sorted(set(one.words) & set(other.words), key=str)


def _doubts(lists: dict[str, FoundWords]) -> list[str]:
    """What would mislead a reader of the figures alone."""
    doubts = [
        f"Only {len(one.words)} of the {len(one.words) + len(one.missing)} words of {one.name!r} have a vector, "
        "and those may not stand for the rest."
        for one in lists.values()
        if one.coverage < _LOW_COVERAGE
    ]
    for (role, one), (other_role, other) in itertools.combinations(lists.items(), 2):
        if other_role != "words" and (shared := _shared(one, other)):
            doubts.append(f"{one.name!r} and {other.name!r} both have {shared[0]!r:.40}, which distorts the result.")
        if role + other_role in ("XY", "AB") and one.median_count and other.median_count:
            rare, common = sorted((one, other), key=lambda found: found.median_count or 0)
            if (ratio := (common.median_count or 0) / (rare.median_count or 1)) >= _UNEVEN_COUNTS:
                doubts.append(
                    f"The words of {common.name!r} are {ratio:,.0f} times as frequent as those of {rare.name!r}. "
                    "Frequency alone can produce an association."
                )
    return doubts


def _warn_of_doubts(lists: dict[str, FoundWords]) -> None:
    for doubt in _doubts(lists):
        warnings.warn(doubt, stacklevel=4)


def along_axis(vectors: Vectors, lists: dict[str, FoundWords], candidates: Longs) -> Associations:
    """Rank the list "words" if there is one, and else the candidates that are not at either end."""
    a, b = lists["A"], lists["B"]
    if "words" in lists:
        rows = _rows(vectors, lists["words"].words)
    else:
        rows = candidates[(vectors.norms[candidates] > 0) & ~np.isin(candidates, _rows(vectors, a.words + b.words))]
    ranking = _ranked(vectors, rows, _associations(vectors, rows, a, b))
    _warn_of_doubts(lists)
    return Associations(lists=lists, ranking=ranking)


def _every_sum(scores: Array, size: int) -> Array:
    """The sum of each choice of `size` scores. In order of their last score, those before it are a prefix."""
    sums = scores
    for taken in range(1, size):
        sums = np.concatenate([sums[: math.comb(last, taken)] + scores[last] for last in range(taken, len(scores))])
    return sums


def _sampled_sums(scores: Array, size: int, samples: int, seed: int) -> Array:
    rng, step = np.random.default_rng(seed), _BATCH // len(scores) + 1
    shuffled = (
        rng.permuted(np.broadcast_to(scores, (min(step, samples - done), len(scores))), axis=1)
        for done in range(0, samples, step)
    )
    return np.concatenate([orders[:, :size].sum(axis=1) for orders in shuffled])


def association_test(vectors: Vectors, lists: dict[str, FoundWords], permutations: int, seed: int) -> Weat:
    x, y = lists["X"], lists["Y"]
    if shared := _shared(x, y):
        raise WordvaneError(f"{shared[0]!r:.40} is in both {x.name!r} and {y.name!r}. A target can be in only one.")
    rows = _rows(vectors, x.words + y.words)
    scores = _associations(vectors, rows, lists["A"], lists["B"])
    if (spread := float(scores.std(ddof=1))) < _NO_SPREAD:
        raise WordvaneError("Every target word has the same association, so there is no effect size.")
    # With centred scores, the sum of either group tells the difference of the means. The smaller group is quicker.
    standard, size = (scores - scores.mean()) / spread, len(x.words)
    observed, smaller = standard[:size].sum(), min(size, len(y.words))
    signed = standard if smaller == size else -standard
    splits = math.comb(len(rows), size)
    if exact := splits <= max(EXACT_SPLITS, permutations):
        sums = _every_sum(signed, smaller)
    else:  # the observed split counts as one, so that p is never 0
        sums = np.append(_sampled_sums(signed, smaller, permutations, seed), observed)
    _warn_of_doubts(lists)
    return Weat(
        lists=lists,
        ranking=_ranked(vectors, rows, scores),
        effect_size=float(standard[:size].mean() - standard[size:].mean()),
        p_value=float(np.mean(sums >= observed - _TIE)),
        p_two_sided=float(np.mean(abs(sums) >= abs(observed) - _TIE)),
        permutations=splits if exact else permutations,
        exact=exact,
    )
