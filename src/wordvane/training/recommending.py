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
# For baskets and for sequences: a row of weights for each number of recent items.
_WEIGHTS = [
    np.tri(_RECENT + 1, _RECENT, -1) * each / np.append(1, each.cumsum())[:, None]
    for each in (np.ones(_RECENT), _RECENCY)
]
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


class _Batch(NamedTuple):
    """Histories that are ranked together. A key is a history's line times the number of items, plus an item's row."""

    directions: Floats  # zero if the history says nothing
    vector_shares: Array
    counted: Longs  # keys, which may come several times
    shares: Array
    repeated: dict[int, int]  # how often each key came again
    excluded: list[list[int]]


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
        asked = zip(map(self._seen, histories), excluded, strict=False)
        while some := list(itertools.islice(asked, _HISTORIES_A_BATCH)):
            yield from self._ranked(self._batch(some))

    def _seen(self, history: History) -> list[int]:
        if type(history) is not list and isinstance(history, Set | Mapping):
            raise WordvaneError(f"A history is a list of items, the oldest first, not a {type(history).__name__}.")
        return known_rows(self.vocabulary, history, "A history")

    def _recent(self, seen: list[int]) -> list[int]:
        """The rows that count, the latest first."""
        rows: Iterable[int] = reversed(seen)
        if self.transitions and self.transitions.complete:
            # An item that never occurred beside another still has its random vector.
            rows = filter(self.transitions.totals.item, rows)
        return list(itertools.islice(rows, _RECENT))

    def _batch(self, asked: list[tuple[list[int], list[int]]]) -> _Batch:
        excluded = [rows + (seen if self.exclude_seen else seen[-1:]) for seen, rows in asked]
        recent, counts, size = [self._recent(seen) for seen, _ in asked], self.transitions, len(self.space.matrix)
        lengths = list(map(len, recent))
        width = max(lengths)
        rows = np.array([own + [0] * (width - len(own)) for own in recent], np.int64)
        weights = _WEIGHTS[self.ordered][lengths, :width]
        directions = unit(((weights * inverse(self.space.norms[rows]))[:, None] @ self.space.matrix[rows])[:, 0])
        if counts is None:
            return _Batch(directions, np.ones(len(asked)), np.zeros(0, np.int64), np.zeros(0), {}, excluded)
        factors = weights / (counts.totals[rows] + _SMOOTHING)
        lines, places = weights.nonzero()
        items, amounts, sizes = counts.entries(rows[lines, places])
        counted, shares = items + (lines * size).repeat(sizes), amounts * factors[lines, places].repeat(sizes)
        repeated = {
            line * size + row: count - 1
            for line, (seen, _) in enumerate(asked)
            if len(set(latest := seen[-_REPEATS_WITHIN:])) < len(latest)
            for row, count in Counter(latest).items()
            if count > 1
        }
        return _Batch(directions, _SMOOTHING * factors.sum(axis=1), counted, shares, repeated, excluded)

    def _nearest(self, batch: _Batch, excluded: Longs) -> Longs:
        """The keys of the best items by their vectors alone."""
        matrix, directions = self.space.matrix, batch.directions
        if self.transitions is None:
            best_rows = map(self._nearest_reliable, directions, batch.excluded)
            return np.concatenate([line * len(matrix) + rows for line, rows in enumerate(best_rows)])
        if len(directions) == 1:
            return self.space.nearest(directions[0], self.topn, batch.excluded[0], self.among).rows
        lines, rows = np.divmod(excluded, len(matrix))
        found = unfilled(len(directions), min(self.topn, len(matrix if self.among is None else self.among)))
        informed = directions.any(axis=1, keepdims=True)
        # Every item would tie for a zero direction, which is slow to search.
        directions = np.where(informed, directions, np.float32(1))
        fill_nearest(found, matrix, inverse(self.space.norms), directions, np.column_stack([lines, rows]), self.among)
        return np.asarray(
            (found.rows + len(matrix) * np.arange(len(directions))[:, None])[informed & (found.rows >= 0)]
        )

    @cached_property
    def _reliability(self) -> Floats:
        """Rare items have noisy vectors, which lie near every other. Transition counts would outweigh them."""
        counts = self.vocabulary.counts
        if counts is None:
            return np.ones(len(self.vocabulary), np.float32)
        return np.asarray((counts + 1) / (counts + 1 + _RELIABLE_COUNT), np.float32)

    def _nearest_reliable(self, direction: Floats, excluded: list[int]) -> Longs:
        scores = np.exp(self.space.cosines([direction], self.among)[0] / _TEMPERATURE)
        scores *= self._reliability if self.among is None else self._reliability[self.among]
        return best(scores, self.topn, excluded, self.among).rows

    def _ranked(self, batch: _Batch) -> Iterator[tuple[Longs, Array]]:
        matrix, informed = self.space.matrix, np.asarray(batch.directions.any(axis=1)).tolist()
        if not any(informed):
            yield from map(self._popular, batch.excluded)
            return
        excluded = np.array(
            [line * len(matrix) + row for line, rows in enumerate(batch.excluded) for row in sorted(rows)], np.int64
        )
        repeated, nearest = np.array(list(batch.repeated), np.int64), self._nearest(batch, excluded)
        keys, places = np.unique(np.concatenate([batch.counted, nearest, repeated]), return_inverse=True)
        scores = np.bincount(places[: len(batch.counted)], batch.shares, len(keys)).astype(float, copy=False)
        lines, rows = np.divmod(keys, len(matrix))
        spans = list(
            itertools.starmap(slice, itertools.pairwise(lines.searchsorted(range(len(informed) + 1)).tolist()))
        )
        products = [np.vecdot(matrix.take(rows[span], 0), to) for span, to in zip(spans, batch.directions, strict=True)]
        cosines, vector_shares = np.concatenate(products) * inverse(self.space.norms[rows]), batch.vector_shares[lines]
        mean_counts = scores * _SMOOTHING / vector_shares
        if len(repeated):
            scores[keys.searchsorted(repeated)] += _REPEAT_BONUS * np.minimum([*batch.repeated.values()], _MOST_REPEATS)
        if self.ordered:  # on baskets the correction lowered the hit rate
            scores *= np.exp((cosines - 0.5) * _DOUBTFUL_COUNT / (_DOUBTFUL_COUNT + mean_counts))
        scores += _VECTOR_WEIGHT * vector_shares * np.exp((cosines - 1) / _TEMPERATURE)
        if self.transitions is None:
            scores *= self._reliability[rows]
        allowed = ~_are_in(keys, excluded)
        if self.among is not None:
            allowed &= _are_in(rows, self.among)
        costs = np.where(allowed, -scores, np.inf)
        for span, is_informed, own_excluded in zip(spans, informed, batch.excluded, strict=True):
            order = costs[span].argsort(kind="stable")[: min(self.topn, int(np.count_nonzero(allowed[span])))]
            yield (rows[span][order], scores[span][order]) if is_informed else self._popular(own_excluded)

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
