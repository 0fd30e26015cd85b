"""Compare models on the words that they share: scores, neighbours, and the words whose meaning moved."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from wordvane.arrays import Longs, sealed
from wordvane.errors import WordvaneError, spelling_hint
from wordvane.evaluation.change import Move
from wordvane.evaluation.scores import Score
from wordvane.text.tokenizer import Key
from wordvane.vectors.alignment import SharedVectors, by_frequency, is_lower_cased, shared_rows
from wordvane.vectors.vectors import Ranking, Vectors

OVERLAP_WORDS = 2000
_EXAMPLES = 5


def shown_amount(amount: float) -> str:
    """A time, a size or a count, to at least three digits."""
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}"


@dataclass(frozen=True)
class Entry:
    """A row of the table. Those of WordNet, AvgSimC and MaxSimC have no vectors, and score only rated pairs."""

    name: str
    vectors: Vectors | None = field(repr=False)
    scores: dict[str, Score]  # by the test's name
    seconds: float | None = None  # of training, without reading the corpus and compiling

    @property
    def megabytes(self) -> float | None:
        """The size of the vectors, with any n-gram rows."""
        if self.vectors is None:
            return None
        subwords = self.vectors.subwords
        return (self.vectors.matrix.nbytes + (subwords.matrix.nbytes if subwords else 0)) / 1e6

    def as_dict(self) -> dict[str, Any]:
        facts = self.vectors.describe() if self.vectors else {}
        return {
            "name": self.name,
            "words": facts.pop("words", None),
            "dim": facts.pop("dim", None),
            "megabytes": self.megabytes,
            "seconds": self.seconds,
            "scores": {name: score.as_dict() for name, score in self.scores.items()},
            "settings": facts,
        }


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. Models go by their names.

    Attributes:
        overlap: for each two models, the mean share of a common word's neighbours that both give.
        neighbours: for each of a few words, its neighbours in each model.
        moved: for each model after the first, the words whose meaning differs most clearly from the first's.
    """

    entries: list[Entry]
    shared_words: int
    overlap: dict[str, dict[str, float]]
    neighbours: dict[Key, dict[str, Ranking]]
    moved: dict[str, list[Move]]

    def __getitem__(self, name: str) -> Entry:
        return {entry.name: entry for entry in self.entries}[name]

    def as_dict(self) -> dict[str, Any]:
        """Plain data, as `wordvane compare --json` prints it."""
        return {
            "shared_words": self.shared_words,
            "models": [entry.as_dict() for entry in self.entries],
            "overlap": self.overlap,
            "neighbours": {
                word: {name: [{"word": near, "score": score} for near, score in found] for name, found in lists.items()}
                for word, lists in self.neighbours.items()
            },
            "moved": {name: [asdict(move) for move in moves] for name, moves in self.moved.items()},
        }


def on_shared_words(models: dict[str, Vectors]) -> dict[str, Vectors]:
    """Each model cut down to the same words, in the same order, and splitting text in the same way."""
    words, rows = shared_rows(list(models.values()))
    usable = [model for model in models.values() if model.splitter or model.tokenizer.kind != "callable"]
    leader = max(usable or models.values(), key=lambda model: (is_lower_cased(model), model.tokenizer.kind == "words"))
    phrases = leader.phrases and leader.phrases.within(words)

    def cut(model: Vectors, own: Longs) -> Vectors:
        whole = np.array_equal(own, np.arange(len(model)))
        return SharedVectors(
            words,
            model.matrix if whole else sealed(model.matrix[own]),
            counts=None if model.counts is None else model.counts[own],
            tokenizer=leader.tokenizer,
            splitter=leader.splitter,
            phrases=phrases,
        )

    return {name: cut(model, own) for (name, model), own in zip(models.items(), rows, strict=True)}


def overlaps(shared: dict[str, Vectors], topn: int) -> dict[str, dict[str, float]]:
    """For each two models, the mean share of neighbours that both give for the commonest words."""
    first = next(iter(shared.values()))
    step = 1 if by_frequency(first) is not None else max(len(first) // OVERLAP_WORDS, 1)  # else an even sample
    words = first.words[::step][:OVERLAP_WORDS]
    tables = {name: model.neighbours(words, topn=topn).rows for name, model in shared.items()}

    def overlap(a: Longs, b: Longs) -> float:
        both = np.sort(np.hstack([a, b]))
        return float(np.count_nonzero((np.diff(both) == 0) & (both[:, 1:] >= 0)) / a.size)

    return {name: {other: overlap(a, b) for other, b in tables.items()} for name, a in tables.items()}


def _examples(words: Sequence[Key]) -> list[Key]:
    """A few words that are common enough to be learnt well, but below the function words."""
    first, last = min(len(words) // 20, 200), min(len(words) // 2, OVERLAP_WORDS)
    starts = np.geomspace(first + 1, last + 1, _EXAMPLES).astype(int) - 1
    plain = (
        next((word for word in words[start : start + 5] if str(word).isalpha() and len(str(word)) > 3), words[start])
        for start in starts.tolist()
    )
    return list(dict.fromkeys(plain))


def shared_word(shared: Vectors, word: Key) -> Key:
    """A word as the shared vocabulary spells it."""
    for spelling in (shared.as_key(word), str(word).lower()):
        if (row := shared.find(spelling)) is not None:
            return shared.keys[row]
    raise WordvaneError(f"{word!r} is not in every model.{spelling_hint(shared.nearest_spellings(word))}")


def side_by_side(shared: dict[str, Vectors], words: list[Key], topn: int) -> dict[Key, dict[str, Ranking]]:
    keys = words or _examples(next(iter(shared.values())).words)
    found = {name: model.most_similar_each(keys, topn=topn) for name, model in shared.items()}
    return {word: {name: lists[place] for name, lists in found.items()} for place, word in enumerate(keys)}
