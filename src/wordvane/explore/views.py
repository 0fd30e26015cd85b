"""What the page shows, as plain data. Words travel as text, since JavaScript would round a large integer."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wordvane.arrays import Array, Longs
from wordvane.errors import UnknownWordError
from wordvane.explore import projection
from wordvane.explore.plots import common_words
from wordvane.text.tokenizer import Key
from wordvane.vectors.vectors import Ranking, Vectors

LISTED = 15
_NEIGHBOURS_MAPPED, _ANSWERS_MAPPED, _COMMONEST_MAPPED = 120, 30, 250
_COMPLETIONS = 8

Json = dict[str, Any]


def _folded(text: str) -> str:
    return text.casefold().replace("\n", " ").replace("_", " ")


@dataclass
class _Panel:
    """One model's answer: the words asked about, and then those found."""

    asked: list[Key]
    found: Sequence[tuple[Key, float | None]]
    points: Array
    variance: float | None = None

    @property
    def words(self) -> list[Key]:
        return [*self.asked, *(word for word, _ in self.found)]


class _Shown:
    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors

    @cached_property
    def _spellings(self) -> tuple[str, Longs]:
        """All words in one string, each after a line feed, and where those are. One `find` then scans them all."""
        folded = [_folded(str(word)) for word in self.vectors.words]
        return "\n" + "\n".join(folded) + "\n", np.cumsum([0, *(len(word) + 1 for word in folded)])

    def starting_with(self, prefix: str) -> list[str]:
        """The first words that start with the prefix in any case. In most files those are the commonest."""
        (text, starts), places = self._spellings, [-1]
        while len(places) <= _COMPLETIONS and (place := text.find(f"\n{prefix}", places[-1] + 1)) >= 0:
            places.append(place)
        places[0] = text.find(f"\n{prefix}\n")
        return [str(self.vectors.keys[int(starts.searchsorted(place))]) for place in places if place >= 0]

    def key(self, typed: str) -> Key:
        """The vocabulary's spelling of what was typed, if it has one."""
        forms = map(self.vectors.as_key, (typed, typed.strip(), "_".join(typed.split())))
        rows = (row for form in forms if (row := self.vectors.find(form)) is not None)
        return next((self.vectors.keys[row] for row in rows), typed.strip())

    def _mapped(self, asked: list[Key], found: Sequence[tuple[Key, float | None]]) -> _Panel:
        return _Panel(asked, found, *projection.pca(self.vectors[[*asked, *(word for word, _ in found)]]))

    def panel(self, typed: Sequence[str]) -> _Panel:
        asked = [self.key(word) for word in typed]
        if not asked:
            return self._mapped([], [(word, None) for word in common_words(self.vectors, _COMMONEST_MAPPED)])
        if len(asked) == 1:
            return self._mapped(asked, self.vectors.most_similar(asked[0], topn=_NEIGHBOURS_MAPPED))
        found: Ranking = self.vectors.analogy(*asked, topn=_ANSWERS_MAPPED)
        rows = self.vectors[[*asked, *(word for word, _ in found)]]
        return _Panel(asked, found, projection.along_arrows(rows, [(0, 1), (2, 3)] if found else [(0, 1)]))

    def as_json(self, panel: _Panel) -> Json:
        scores, counts = [None] * len(panel.asked) + [score for _, score in panel.found], self.vectors.counts
        records = [
            {
                "word": str(word),
                "score": score,
                "count": None if counts is None or row is None else int(counts[row]),
                "known": row is not None,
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

    def __init__(self, models: Mapping[str, Vectors]) -> None:
        self._shown = {name: _Shown(vectors) for name, vectors in models.items()}

    def warm_up(self) -> None:
        """Index the words and read the mapped matrix, so that the first search is as quick as the rest."""
        for shown in self._shown.values():
            shown.starting_with("a")
            shown.vectors.keys.rows  # noqa: B018
            shown.vectors.most_similar(shown.vectors.keys[0])

    def models(self) -> list[Json]:
        return [{"name": name, "facts": shown.vectors.describe()} for name, shown in self._shown.items()]

    def complete(self, typed: str) -> list[str]:
        if not (prefix := _folded(typed.lstrip())):
            return []
        in_turn = itertools.zip_longest(*(shown.starting_with(prefix) for shown in self._shown.values()))
        return list(dict.fromkeys(word for words in in_turn for word in words if word is not None))[:_COMPLETIONS]

    def spellings(self, typed: str) -> list[list[str]]:
        """Each model's nearest spellings. They take longer than a search, so the page asks for them apart."""
        return [list(map(str, shown.vectors.keys.nearest_spellings(typed))) for shown in self._shown.values()]

    def view(self, typed: Sequence[str]) -> Json:
        """For no word, the commonest; for one, its neighbours; for three, the answers to their analogy."""
        panels: list[Json] = []
        first: _Panel | None = None
        for shown in self._shown.values():
            try:
                panel = shown.panel(typed)
            except UnknownWordError as error:
                panels.append({"unknown": str(error.word)})
                continue
            if first and len(typed) < 3:
                _turn_to_match(panel, first)
            first = panel
            panels.append(shown.as_json(panel))
        return {"panels": panels, "listed": LISTED}


def _turn_to_match(panel: _Panel, other: _Panel) -> None:
    theirs = dict(zip(other.words, other.points, strict=True))
    shared = {row: theirs[word] for row, word in enumerate(panel.words) if word in theirs}
    panel.points = projection.turned_to_match(panel.points, list(shared), np.array(list(shared.values())))
