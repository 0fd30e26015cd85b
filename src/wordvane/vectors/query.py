"""Read the arguments of a query: words, vectors, weights, and the words to exclude."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from wordvane.arrays import Array, Floats, Longs
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.tokenizer import Key
from wordvane.vectors.vocabulary import INTEGER_TYPES, KEY_TYPES, Keys, Vocabulary

Term = Key | Array | Sequence[float]  # a word or a vector
Query = Term | Iterable[Term | tuple[Term, float]] | Mapping[Any, float]
Exclusions = Iterable[Key] | Iterable[Iterable[Key]]  # for all queries, or for each

_LARGEST = np.float32(1e16)  # above this, a vector's squared length may overflow
_FLOATS = (float, np.floating)


def as_vector(term: Any, keys: Keys, dim: int) -> Floats:
    """A vector that the user gave. A list of integer ids is never taken for one."""
    try:
        vector = np.asarray(term)
    except ValueError:  # a ragged list
        vector = np.empty(0)
    if vector.dtype.kind not in "fiu" or vector.shape != (dim,) or not abs(vector).max() < _LARGEST:
        raise WordvaneError(f"A query is a word or a vector of {dim} finite numbers, not {term!r:.60}.")
    if vector.dtype.kind != "f" and (
        not keys.are_text or all(keys.find(str(number)) is not None for number in vector.tolist())
    ):
        remedy = "one at a time, or to most_similar in a flat list" if not keys.are_text else "as strings"
        raise WordvaneError(
            f"{term!r:.60} could be {dim} items or one vector. Pass a vector as floats, and pass items {remedy}."
        )
    return vector.astype(np.float32)


def as_list(given: Any, keys: Keys, dim: int) -> list[Any]:
    """The entries of a collection, or a list of one entry if `given` is a single word or vector."""
    if isinstance(given, (str, bytes)) or not isinstance(given, Iterable):
        return [given]
    if isinstance(given, np.ndarray) and (given.ndim == 0 or (given.ndim == 1 and given.dtype.kind == "f")):
        return [given]
    entries = list(given)
    # Whole numbers name items, unless the words are strings.
    number = numbers.Real if len(entries) == dim and keys.are_text else _FLOATS
    for entry in entries:
        if type(entry) is not str and isinstance(entry, number):
            return [entries]
    return entries


def weighted_terms(given: Any, keys: Keys, dim: int, *, negative: bool = False) -> list[tuple[Any, float]]:
    """Each word or vector of `positive` or `negative`, with its weight in their sum."""
    sign = -1.0 if negative else 1.0
    if isinstance(given, (str, int)):
        return [(given, sign)]
    if type(given) is tuple and not given:
        return []
    if type(given) is not list and isinstance(given, Mapping):
        return [(term, sign * _weight(term, weight, negative)) for term, weight in given.items()]
    return [
        (entry[0], sign * _weight(entry[0], entry[1], negative)) if _is_pair(entry, keys, dim) else (entry, sign)
        for entry in as_list(given, keys, dim)
    ]


def _is_pair(entry: Any, keys: Keys, dim: int) -> bool:
    """Whether an entry is (word or vector, weight), as opposed to a vector or a list of two words."""
    if not isinstance(entry, (tuple, list)) or len(entry) != 2 or not isinstance(entry[1], numbers.Real):
        return False
    if isinstance(entry[0], INTEGER_TYPES):
        return not keys.are_text and (isinstance(entry, tuple) or (dim != 2 and isinstance(entry[1], _FLOATS)))
    return isinstance(entry[0], Iterable)  # a string or a vector


def _weight(term: Any, weight: Any, negative: bool) -> float:
    if not isinstance(weight, numbers.Real) or not abs(float(weight)) < float(_LARGEST):
        raise WordvaneError(f"The weight of {term!r:.40} must be a finite number, not {weight!r:.40}.")
    if negative and weight < 0:
        raise WordvaneError(
            f"{term!r:.40} is in negative and has the weight {weight}, which could mean to add it or to subtract it. "
            "To subtract it, give it a positive weight there."
        )
    return float(weight)


def _is_list(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, (str, bytes))


def excluded_rows(vocabulary: Vocabulary, words: Any) -> list[int]:
    """The rows of the words to exclude. "17" also excludes the item 17, since passing over it would go unnoticed."""
    if words is None:
        return []
    if not _is_list(words):
        raise WordvaneError(f"{spelled('exclude')} takes a list of words, not {words!r:.40}.")
    rows = []
    for word in words:
        if (row := vocabulary.find(word)) is None:
            if not isinstance(word, KEY_TYPES) or type(word) is bool:
                raise WordvaneError(
                    f"{spelled('exclude')} takes a list of words or integer items, but has {word!r:.40}."
                )
            row = vocabulary.find(vocabulary.as_key(str(word)))
        if row is not None:
            rows.append(row)
    return rows


def exclusions_each(vocabulary: Vocabulary, given: Any, queries: int) -> tuple[list[int], Longs]:
    """The rows that no query may have, and the pairs of a query's number and a row that this query may not have."""
    entries = list(given) if _is_list(given) else given
    if not isinstance(entries, list) or not entries or not _is_list(entries[0]):
        if isinstance(given, Mapping) and any(map(_is_list, given.values())):
            raise WordvaneError(f"Give {spelled('exclude')} as a list of lists in the queries' order, not as a dict.")
        return excluded_rows(vocabulary, entries), np.empty((0, 2), np.int64)
    if len(entries) != queries:
        raise WordvaneError(
            f"{spelled('exclude')} has {len(entries):,} lists for {queries:,} queries. "
            "Give one list for each query, or a flat list of words for all."
        )
    pairs = [(line, row) for line, words in enumerate(entries) for row in excluded_rows(vocabulary, words)]
    return [], np.array(pairs, np.int64).reshape(-1, 2)
