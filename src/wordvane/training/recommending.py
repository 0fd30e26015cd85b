"""Rank the items that may come next after a history, by transition counts and vectors together.

An item's score is its share of the counts of the recent items, raised or lowered by its cosine to their mean vector,
plus a term of that cosine alone. That term weighs most where the counts are few. Since it rises with the cosine, the
best items are all among the counted ones and the nearest ones, so one nearest-neighbour search gives the exact answer.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Longs
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.tokenizer import Key, Tokenizer
from wordvane.training.transitions import Transitions
from wordvane.vectors.search import Space, best, fill_nearest, inverse, unfilled, unit
from wordvane.vectors.vocabulary import KEY_TYPES, Vocabulary

History = Key | Iterable[Key]

# Chosen on the second-last items of the logs in benchmarks/suites/recommend.py.
_RECENT = 20  # items of a history that count
_RECENCY = np.arange(1.0, _RECENT + 1) ** -1.3
_SMOOTHING = 50  # the weighted count at which the vectors' term has half of its full weight
_DOUBTFUL_COUNT = 5  # at which a pair's count is half as open to correction by the cosine as a count of 0
_VECTOR_WEIGHT, _TEMPERATURE = 0.05, 0.3
_REPEAT_BONUS, _MOST_REPEATS, _REPEATS_WITHIN = 0.005, 3, 50
_RELIABLE_COUNT = 10  # without transition counts, an item that was seen so often gets half of its score
_HISTORIES_A_BATCH = 1024


def split_sequence(vocabulary: Vocabulary, line: str) -> Iterable[Key]:
    """The items of a line of text, split as in training."""
    if vocabulary.splitter:
        return vocabulary.splitter(line)
    if not vocabulary.keys.are_text:
        return re.findall(r"[^\s,;]+", line)
    return (vocabulary.tokenizer if vocabulary.tokenizer.kind == "words" else Tokenizer()).split(line)


def item_rows(vocabulary: Vocabulary, items: Any, name: str) -> list[int | None]:
    """The row of each item, or None if it is unknown. 7, "7" and the 7.0 that pandas makes of it are one item."""
    if isinstance(items, str) and vocabulary.as_key(items) not in vocabulary:
        items = split_sequence(vocabulary, items)
    elif isinstance(items, KEY_TYPES):
        items = [items]
    elif isinstance(items, bytes) or not isinstance(items, Iterable) or getattr(items, "ndim", 1) != 1:
        raise WordvaneError(f"{name} must be a list of items, not {items!r:.40}.")

    def converted(item: Any) -> int | None:
        if isinstance(item, float | np.floating):
            item = int(item) if float(item).is_integer() else str(item)
        elif isinstance(item, Iterable) and not isinstance(item, str):
            raise WordvaneError(f"{name} must be a list of strings or integers, but it holds {item!r:.40}.")
        return vocabulary.find(vocabulary.as_key(str(item))) if isinstance(item, KEY_TYPES) else None

    find = vocabulary.find
    return [converted(item) if (row := find(item)) is None else row for item in items]


def known_rows(vocabulary: Vocabulary, items: Any, name: str) -> list[int]:
    return [row for row in item_rows(vocabulary, items, name) if row is not None]


class _Query(NamedTuple):
    direction: Floats  # zero if the history says nothing
    vector_share: float
    counted: Longs  # ascending
    shares: Array
    repeated: dict[int, int]  # how often each came again
    excluded: list[int]


@dataclass(frozen=True)
class Recommender:
    """The settings of one call. Unless the model is `ordered`, all the recent items weigh alike."""

    vocabulary: Vocabulary
    space: Space
    transitions: Transitions | None
    ordered: bool
    topn: int
    exclude_seen: bool
    among: Longs | None  # ascending

    def rank(self, histories: Iterable[History], excluded: Iterable[list[int]]) -> Iterator[tuple[Longs, Array]]:
        """For each history and the rows that it excludes, the rows of the best items and their scores."""
        queries = map(self._query, histories, excluded)
        while batch := list(itertools.islice(queries, _HISTORIES_A_BATCH)):
            informed = [query for query in batch if query.direction.any()]
            nearest = iter(self._nearest(informed) if informed else ())
            for query in batch:
                yield self._ranked(query, next(nearest)) if query.direction.any() else self._popular(query.excluded)

    def _query(self, history: History, excluded: list[int]) -> _Query:
        if isinstance(history, Set | Mapping):
            raise WordvaneError(f"A history is a list of items, the oldest first, not a {type(history).__name__}.")
        seen, counts = known_rows(self.vocabulary, history, "A history"), self.transitions
        excluded = excluded + (seen if self.exclude_seen else seen[-1:])
        rows = np.array(seen[::-1], np.int64)
        if counts and counts.complete:  # an item that never occurred beside another still has its random vector
            rows = rows[counts.totals[rows] > 0]
        rows = rows[:_RECENT]
        weights = _RECENCY[: len(rows)] if self.ordered else np.ones(len(rows))
        weights = weights / weights.sum()
        direction = unit((weights * inverse(self.space.norms[rows])) @ self.space.matrix[rows])
        if counts is None:
            return _Query(direction, 1.0, rows[:0], weights[:0], {}, excluded)
        factors = weights / (counts.totals[rows] + _SMOOTHING)
        repeated = {row: count - 1 for row, count in Counter(seen[-_REPEATS_WITHIN:]).items() if count > 1}
        return _Query(direction, _SMOOTHING * factors.sum(), *counts.summed(rows, factors), repeated, excluded)

    def _nearest(self, batch: list[_Query]) -> Iterable[Longs]:
        """For each query, the best items by their vectors alone."""
        if self.transitions is None:
            return map(self._nearest_reliable, batch)
        if len(batch) == 1:
            return [self.space.nearest(batch[0].direction, self.topn, batch[0].excluded, self.among).rows]
        lines = np.arange(len(batch)).repeat([len(query.excluded) for query in batch])
        rows = np.concatenate([np.array(query.excluded, np.int64) for query in batch])
        directions = np.array([query.direction for query in batch])
        matrix, scales = self.space.matrix, inverse(self.space.norms)
        found = unfilled(len(batch), min(self.topn, len(matrix if self.among is None else self.among)))
        fill_nearest(found, matrix, scales, directions, np.column_stack([lines, rows]), self.among)
        return (line[line >= 0] for line in found.rows)

    @cached_property
    def _reliability(self) -> Floats:
        """Rare items have noisy vectors, which lie near every other. Transition counts would outweigh them."""
        counts = self.vocabulary.counts
        if counts is None:
            return np.ones(len(self.vocabulary), np.float32)
        return np.asarray((counts + 1) / (counts + 1 + _RELIABLE_COUNT), np.float32)

    def _nearest_reliable(self, query: _Query) -> Longs:
        scores = np.exp(self.space.cosines([query.direction], self.among)[0] / _TEMPERATURE)
        scores *= self._reliability if self.among is None else self._reliability[self.among]
        return best(scores, self.topn, query.excluded, self.among).rows

    def _ranked(self, query: _Query, nearest: Longs) -> tuple[Longs, Array]:
        repeated = np.array(list(query.repeated.items()), np.int64).reshape(-1, 2)
        rows = np.union1d(query.counted, np.append(nearest, repeated[:, 0]))
        cosines = np.vecdot(self.space.matrix.take(rows, 0), query.direction) * inverse(self.space.norms[rows])
        scores = np.zeros(len(rows))
        scores[rows.searchsorted(query.counted)] = query.shares
        mean_counts = scores * _SMOOTHING / query.vector_share
        scores[rows.searchsorted(repeated[:, 0])] += _REPEAT_BONUS * np.minimum(repeated[:, 1], _MOST_REPEATS)
        if self.ordered:  # on baskets the correction lowered the hit rate
            scores *= np.exp((cosines - 0.5) * _DOUBTFUL_COUNT / (_DOUBTFUL_COUNT + mean_counts))
        scores += _VECTOR_WEIGHT * query.vector_share * np.exp((cosines - 1) / _TEMPERATURE)
        if self.transitions is None:
            scores *= self._reliability[rows]
        allowed = ~_are_in(rows, np.sort(query.excluded))
        if self.among is not None:
            allowed &= _are_in(rows, self.among)
        rows, scores = rows[allowed], scores[allowed]
        order = (-scores).argsort(kind="stable")[: self.topn]
        return rows[order], scores[order]

    @cached_property
    def _popularity(self) -> Array:
        """Each item's share of the text. Without counts, the order of the rows decides."""
        counts = self.vocabulary.counts
        shares = np.zeros(len(self.vocabulary)) if counts is None else counts / max(self.vocabulary.total_count, 1)
        return shares if self.among is None else shares[self.among]

    def _popular(self, excluded: list[int]) -> tuple[Longs, Array]:
        return best(self._popularity.copy(), self.topn, excluded, self.among)


def _are_in(rows: Longs, ascending: Array) -> Array:
    return np.asarray(ascending.searchsorted(rows, "right") > ascending.searchsorted(rows))


def excluded_rows(vocabulary: Vocabulary, exclude: Any, histories: int) -> list[list[int]]:
    """The rows to leave out for each history, from one list of items for all, or from a list for each."""
    name = spelled("exclude")
    if isinstance(exclude, Iterable) and not isinstance(exclude, str | bytes):
        exclude = list(exclude)
        if exclude and all(isinstance(part, Iterable) and not isinstance(part, str) for part in exclude):
            if len(exclude) != histories:
                raise WordvaneError(
                    f"{name} has {len(exclude):,} lists for {histories:,} histories. Give one for each."
                )
            return [known_rows(vocabulary, part, name) for part in exclude]
    return [[] if exclude is None else known_rows(vocabulary, exclude, name)] * histories


def rows_among(vocabulary: Vocabulary, items: Iterable[Key] | None) -> Longs | None:
    if items is None:
        return None
    if not (rows := known_rows(vocabulary, items, spelled("among"))):
        raise WordvaneError(f"No item of {spelled('among')} is in the model.")
    return np.unique(np.array(rows, np.int64))
