"""What the explorer's page is told about one or two models.

Words are sent as strings, since JavaScript would round a large integer.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypedDict

import numpy as np

from wordvane.arrays import Array
from wordvane.errors import UnknownWordError
from wordvane.explore import projection
from wordvane.explore.lookup import Lookup, folded
from wordvane.explore.plots import common_words
from wordvane.text.tokenizer import Key
from wordvane.vectors.vectors import Ranking, Vectors

LISTED = 15
_NEIGHBOURS_MAPPED, _ANSWERS_MAPPED, _COMMONEST_MAPPED = 120, 30, 250
_COMPLETIONS, _SUGGESTIONS = 8, 5


class Titled(TypedDict):
    """A word, and its title if it is an id that has one."""

    word: str
    title: str | None


class WordPoint(Titled):
    """A word on the page's map. If both models list it, `twin` is the other's spelling."""

    score: float | None
    count: int | None
    known: bool
    twin: str | None
    x: float
    y: float


class Answer(TypedDict):
    """One model's answer, and the share of the variance that its map keeps."""

    asked: list[WordPoint]
    found: list[WordPoint]
    variance: float | None


class Unknown(TypedDict):
    """The answer of a model that lacks a word."""

    unknown: str


class View(TypedDict):
    """An answer for each model, and the number of words to list beside its map."""

    panels: list[Answer | Unknown]
    listed: int


class ModelFacts(TypedDict):
    """A model's name, and what its `describe` gives."""

    name: str
    facts: dict[str, Any]


def _first_distinct(words: Iterable[str], count: int) -> list[str]:
    seen: dict[str, None] = {}
    for word in words:
        seen[word] = None
        if len(seen) == count:
            break
    return list(seen)


@dataclass
class _Panel:
    """One model's answer: the words asked about, and then those found."""

    asked: list[Key]
    found: Sequence[tuple[Key, float | None]]
    points: Array
    variance: float | None = None
    twins: dict[Key, str] = field(default_factory=dict)

    @property
    def words(self) -> list[Key]:
        return [*self.asked, *(word for word, _ in self.found)]

    @property
    def listed(self) -> list[Key]:
        return [word for word, _ in self.found[:LISTED]]


class _ModelView:
    def __init__(self, vectors: Vectors, titles: Mapping[str, str]) -> None:
        self.vectors, self._titles = vectors, titles

    @cached_property
    def _by_word(self) -> Lookup:
        return Lookup(map(str, self.vectors.words))

    @cached_property
    def _by_title(self) -> Lookup:
        return Lookup(self._titles.get(str(word), "") for word in (self.vectors.words if self._titles else ()))

    def _words(self, *rows: Iterable[int]) -> Iterator[str]:
        return (str(self.vectors.keys[row]) for row in itertools.chain(*rows))

    def completions(self, typed: str) -> list[str]:
        """The first words that start with what was typed, or have it in their title. The first tend to be commonest."""
        rows = self._by_word.starting_with(typed), self._by_title.starting_with(typed), self._by_title.containing(typed)
        return _first_distinct(self._words(*rows), _COMPLETIONS)

    def suggestions(self, typed: str) -> list[str]:
        by_title = _first_distinct(self._words(self._by_title.containing(typed)), _SUGGESTIONS)
        return by_title or list(map(str, self.vectors.nearest_spellings(typed)))

    def _rows(self, typed: str, any_case: bool) -> Iterator[int | None]:
        """The rows that a word may stand for, the likeliest first."""
        for form in (typed, typed.strip(), "_".join(typed.split())):
            yield self.vectors.find(self.vectors.as_key(form))
        # An id in another case is another id.
        if any_case and self.vectors.keys.are_text and not self.vectors.tokenizer.items:
            yield from self._by_word.equal_to(typed)
        yield from self._by_title.equal_to(typed)

    def key(self, typed: str, any_case: bool = True) -> Key:
        """The vocabulary's spelling of what was typed, if it has one."""
        rows = (row for row in self._rows(typed, any_case) if row is not None)
        return next((self.vectors.keys[row] for row in rows), typed.strip())

    def _mapped(self, asked: list[Key], found: Sequence[tuple[Key, float | None]]) -> _Panel:
        return _Panel(asked, found, *projection.pca(self.vectors[[*asked, *(word for word, _ in found)]]))

    def panel(self, asked: list[Key]) -> _Panel | Unknown:
        if not asked:
            return self._mapped([], [(word, None) for word in common_words(self.vectors, _COMMONEST_MAPPED)])
        try:
            if len(asked) == 1:
                return self._mapped(asked, self.vectors.most_similar(asked[0], topn=_NEIGHBOURS_MAPPED))
            found: Ranking = self.vectors.analogy(*asked, topn=_ANSWERS_MAPPED)
        except UnknownWordError as error:
            return {"unknown": str(error.word)}
        rows = self.vectors[[*asked, *(word for word, _ in found)]]
        return _Panel(asked, found, projection.along_arrows(rows, [(0, 1), (2, 3)] if found else [(0, 1)]))

    def as_json(self, panel: _Panel) -> Answer:
        scores, counts = [None] * len(panel.asked) + [score for _, score in panel.found], self.vectors.counts
        records: list[WordPoint] = [
            {
                "word": str(word),
                "title": self._titles.get(str(word)),
                "score": score,
                "count": None if counts is None or row is None else int(counts[row]),
                "known": row is not None,
                "twin": panel.twins.get(word),
                "x": x,
                "y": y,
            }
            for word, row, score, (x, y) in zip(
                panel.words, map(self.vectors.find, panel.words), scores, panel.points.round(5).tolist(), strict=True
            )
        ]
        asked = len(panel.asked)
        return {"asked": records[:asked], "found": records[asked:], "variance": panel.variance}


class Explorer:
    """The answers of one or two models, always in the same order."""

    def __init__(self, models: Mapping[str, Vectors], titles: Mapping[Any, str] | None = None) -> None:
        self._titles = {str(word): title for word, title in (titles or {}).items()}
        self._views = {name: _ModelView(vectors, self._titles) for name, vectors in models.items()}

    def _titled(self, words: Iterable[str]) -> list[Titled]:
        return [{"word": word, "title": self._titles.get(word)} for word in words]

    def _is_meant(self, typed: str) -> bool:
        """Whether another case may stand in. A word that no model has, such as "teh", may be a slip and not "Teh"."""
        is_plain = typed.isalpha() and typed.islower()
        return not is_plain or any(typed in shown.vectors for shown in self._views.values())

    def warm_up(self) -> None:
        """Index the words and read the mapped matrix, so that the first search is as quick as the rest."""
        for shown in self._views.values():
            shown.completions("a")
            shown.vectors.keys.rows  # noqa: B018
            shown.vectors.most_similar(shown.vectors.keys[0])

    @cached_property
    def models(self) -> list[ModelFacts]:
        """The name and the settings of each model."""
        return [{"name": name, "facts": shown.vectors.describe()} for name, shown in self._views.items()]

    def complete(self, typed: str) -> list[Titled]:
        """A few words that go on from what was typed, taken from the models in turn."""
        in_turn = itertools.zip_longest(*(shown.completions(typed) for shown in self._views.values()))
        return self._titled(_first_distinct(filter(None, itertools.chain(*in_turn)), _COMPLETIONS))

    def spellings(self, typed: str) -> list[list[Titled]]:
        """Each model's suggestions. They take longer than a search, so the page asks for them separately."""
        return [self._titled(shown.suggestions(typed)) for shown in self._views.values()]

    def view(self, typed: Sequence[str]) -> View:
        """The commonest words if `typed` is empty, the neighbours of one word, or the analogy of three."""
        meant = [self._is_meant(word.strip()) for word in typed]
        results = [(shown, shown.panel(list(map(shown.key, typed, meant)))) for shown in self._views.values()]
        answered = [(shown, panel) for shown, panel in results if isinstance(panel, _Panel)]
        if len(answered) == 2:
            _pair_words(*answered[0], *answered[1])
            if len(typed) < 3:
                _turn_to_match(answered[1][1], answered[0][1])
        panels = [shown.as_json(panel) if isinstance(panel, _Panel) else panel for shown, panel in results]
        return {"panels": panels, "listed": LISTED}


def _pair_words(model: _ModelView, panel: _Panel, other_model: _ModelView, other: _Panel) -> None:
    """Two listed words are twins if either model takes the other's for its own, as a lower-cased one takes "Frau"."""
    pairs = [(word, other_model.key(str(word))) for word in panel.listed]
    pairs += [(model.key(str(word)), word) for word in other.listed]
    for ours, theirs in sorted(pairs, key=lambda pair: str(pair[0]) != str(pair[1])):  # one each, equal spellings first
        if ours in panel.listed and theirs in other.listed and ours not in panel.twins and theirs not in other.twins:
            panel.twins[ours], other.twins[theirs] = str(theirs), str(ours)


def _turn_to_match(panel: _Panel, other: _Panel) -> None:
    theirs = {folded(str(word)): point for word, point in zip(other.words, other.points, strict=True)}
    shared = {row: theirs[key] for row, word in enumerate(panel.words) if (key := folded(str(word))) in theirs}
    panel.points = projection.turned_to_match(panel.points, list(shared), np.array(list(shared.values())))
