"""Score `recommend` on the last item of each sequence, beside simple baselines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

import numpy as np

from wordvane.arrays import Array, Longs
from wordvane.errors import WordvaneError
from wordvane.evaluation.downstream import SequenceSet, sequence_keys
from wordvane.evaluation.scores import Score, share_interval
from wordvane.options import spelled
from wordvane.text.tokenizer import Key
from wordvane.training.model import Model
from wordvane.training.recommending import item_rows
from wordvane.training.transitions import MOST_KEPT, Transitions

_REPEATING = 0.01  # the share of repeated items from which a history's own items may be recommended
_FEWEST_SIGNS = 20  # of a leak
_HISTORIES_A_CALL = 8192
_CACHED_LISTS = 1 << 14


@dataclass(frozen=True, kw_only=True)
class RankingScore(Score):
    """A hit rate. A held-out item that the model does not know is a miss, so every case is scored.

    Attributes:
        ndcg: The mean of 1 / log2(1 + the held-out item's rank), with 0 for a miss.
        catalogue_coverage: The share of the model's items that are in at least one list.
    """

    ndcg: float
    catalogue_coverage: float


@dataclass(frozen=True, kw_only=True)
class RecommendationScore(RankingScore):
    """The score of `recommend`. `baseline` is the hit rate of the most popular items.

    Attributes:
        baselines: Simpler recommenders on the same cases, by name.
        seen_excluded: Whether each history's own items were left out of its lists, and not only its last.
        retrained: Whether the model had seen these sequences, so that a copy was trained without their last items.
    """

    baselines: dict[str, RankingScore]
    seen_excluded: bool
    retrained: bool = False


def as_lists(model: Model, test: SequenceSet) -> list[list[Key]]:
    as_key = cache(model.as_key)
    return [sequence_keys(model, sequence, as_key) for sequence in test.sequences]


def _rows(model: Model, sequence: Iterable[Key]) -> list[int]:
    return [-1 if row is None else row for row in item_rows(model, sequence, "A sequence")]


def was_trained_on(model: Model, sequences: Iterable[list[Key]]) -> bool:
    """Whether each item occurs in the sequences exactly as often as the model has seen it."""
    rows = np.array([row for sequence in sequences for row in _rows(model, sequence) if row >= 0], np.int64)
    return model.counts is not None and np.array_equal(np.bincount(rows, minlength=len(model)), model.counts)


def _refuse_leak(counts: Transitions, histories: list[list[int]], targets: Longs, name: str) -> None:
    """In new data, steps that training never saw are about as common as those it saw once, or more so (Good, 1953)."""
    once = never = 0
    for history, target in zip(histories, targets.tolist(), strict=True):
        if history and history[-1] != target:
            entries = slice(*counts.starts[history[-1] : history[-1] + 2])
            if entries.stop - entries.start < MOST_KEPT:  # a full row may have dropped the step
                weight = counts.weights[entries][counts.items[entries] == target].sum()
                once, never = once + (weight == 1), never + (weight == 0)
    if once >= _FEWEST_SIGNS and 5 * never < once:
        raise WordvaneError(
            f"The model was trained on the last items of {name}, so its score would be far too high. Give "
            f"{spelled('sequences')} that it has not seen, or else all that it was trained on, in which case a copy "
            "is trained without their last items."
        )


def _cooccurring(counts: Transitions, recent: tuple[int, ...]) -> Array:
    items, weights, _ = counts.entries(np.array(recent, np.int64))
    rows, places = np.unique(items, return_inverse=True)
    return rows[(-np.bincount(places, weights, len(rows))).argsort(kind="stable")]


def _first_allowed(ranked: Iterable[Longs], excluded: set[int], topn: int) -> list[int]:
    rows = dict.fromkeys(row for part in ranked for row in part[: topn + len(excluded)].tolist() if row not in excluded)
    return list(rows)[:topn]


def _scored(name: str, lists: Sequence[list[int]], targets: Longs, topn: int, size: int) -> RankingScore:
    found = zip(lists, targets.tolist(), strict=True)
    ranks: Array = np.array([rows.index(target) + 1 if target in rows else np.inf for rows, target in found])
    return RankingScore(
        name=name,
        measure=f"hit rate at {topn}",
        value=float(np.isfinite(ranks).mean()),
        interval=share_interval(np.isfinite(ranks)),
        scored=len(ranks),
        cases=len(ranks),
        ndcg=float((1 / np.log2(1 + ranks)).mean()),
        catalogue_coverage=len({row for rows in lists for row in rows}) / size,
    )


def _neighbours(model: Model, histories: list[list[int]], excluded: list[set[int]], topn: int) -> list[list[int]]:
    """Histories of like length are asked together, since each needs as many spare neighbours as it excludes."""
    lists: list[list[int]] = [[] for _ in histories]
    groups = np.array([len(rows).bit_length() for rows in excluded])
    for group in np.unique(groups[groups > 0]).tolist():
        cases = np.flatnonzero(groups == group).tolist()
        asked, lines = np.unique([histories[case][-1] for case in cases], return_inverse=True)
        nearest = model.neighbours(model.keys.at(asked.tolist()), topn=topn + (1 << group)).rows
        for case, line in zip(cases, lines.tolist(), strict=True):
            lists[case] = _first_allowed([nearest[line][nearest[line] >= 0]], excluded[case], topn)
    return lists


def score_recommendations(model: Model, test: SequenceSet, topn: int, exclude_seen: bool | None) -> RecommendationScore:
    """Each sequence of two or more items is a case: its last item is held out, and the rest is the history."""
    counts = model.transitions
    assert counts is not None
    sequences = [_rows(model, sequence) for sequence in as_lists(model, test) if len(sequence) > 1]
    if not sequences:
        raise WordvaneError(
            f"No sequence of {test.name} has two different items. Put one on each line, with spaces between its items."
        )
    histories = [[row for row in sequence[:-1] if row >= 0] for sequence in sequences]
    targets = np.array([sequence[-1] for sequence in sequences])
    if not any(histories):
        raise WordvaneError(f"No history of {test.name} has an item of the model, such as {model.keys[0]!r:.40}.")
    _refuse_leak(counts, histories, targets, test.name)
    if exclude_seen is None:
        exclude_seen = sum(map(len, map(set, histories))) > (1 - _REPEATING) * sum(map(len, histories))
    excluded = [set(history if exclude_seen else history[-1:]) for history in histories]

    recommended: list[list[int]] = []
    for first in range(0, len(histories), _HISTORIES_A_CALL):
        asked = map(model.keys.at, histories[first : first + _HISTORIES_A_CALL])
        rankings = model.recommend_each(asked, topn=topn, exclude_seen=exclude_seen)
        recommended += [[model.index(item) for item, _ in ranking] for ranking in rankings]

    popular = np.arange(len(model)) if model.counts is None else (-model.counts).argsort(kind="stable")
    lists = {"popularity": [_first_allowed([popular], rows, topn) for rows in excluded]}
    cooccurring = lru_cache(_CACHED_LISTS)(partial(_cooccurring, counts))
    for name, recent in (("co-occurrence, last item", 1), ("co-occurrence, last 5", 5)):
        lists[name] = [
            _first_allowed([cooccurring(tuple(history[-recent:])), popular], rows, topn)
            for history, rows in zip(histories, excluded, strict=True)
        ]
    lists["neighbours, last item"] = _neighbours(model, histories, excluded, topn)
    baselines = {name: _scored(name, rows, targets, topn, len(model)) for name, rows in lists.items()}
    own = replace(_scored(test.name, recommended, targets, topn, len(model)), baseline=baselines["popularity"].value)
    return RecommendationScore(**vars(own), baselines=baselines, seen_excluded=exclude_seen)
