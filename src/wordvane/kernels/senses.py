"""Describe the occurrences of words by their contexts, and label each with its sense."""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats, Ids, Longs
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.kernels.simd import LINE, prefetch

_AHEAD = 4  # words
_NEGLIGIBLE = 1e-6  # a squared length: the rounding that is left in an emptied sum must not become a direction


class ContextSettings(NamedTuple):
    features: Floats  # what each word adds to a context
    window: int
    reach: int  # words of the document on each side
    document_weight: float
    document: Floats  # scratch: the sum over the span of the last occurrence


@kernel
def count_documents(ids: Ids, longest: int, latest: Longs, frequencies: Longs) -> int:
    """Count the documents that have each word, cutting long ones into pieces. Returns the number of documents."""
    document, length = 1, 0
    for token in ids:
        word = np.uint64(np.uint32(token))
        if word < np.uint64(len(frequencies)):
            frequencies[word] += latest[word] != document
            latest[word] = document
        length += 1
        if token == DOCUMENT_END or length == longest:
            document, length = document + 1, 0
    return document - 1


@kernel
def sample_places(ids: Ids, first: int, counts: Longs, starts: Longs, seen: Longs, places: Longs) -> None:
    """Write evenly spaced occurrences of the word `first + i` to places[starts[i] : starts[i + 1]]."""
    for at in range(len(ids)):
        word = ids[at] - first
        if 0 <= word < len(counts) and seen[word] < counts[word] and starts[word + 1] > starts[word]:
            places[starts[word] + seen[word] * (starts[word + 1] - starts[word]) // counts[word]] = at
            seen[word] += 1


@inline
def _add(total: Floats, features: Floats, word: int, factor: float) -> None:
    row = np.uint64(np.uint32(word))
    if row < np.uint64(len(features)):
        for k in range(len(total)):
            total[k] += np.float32(factor) * features[row, k]


@inline
def _inverse_length(vector: Floats) -> float:
    squares = np.float32(0)
    for k in range(len(vector)):
        squares += vector[k] * vector[k]
    return np.float32(1) / np.sqrt(squares) if squares > _NEGLIGIBLE else np.float32(0)


@inline
def _span(ids: Ids, at: int, reach: int, end_mark: int) -> tuple[int, int]:
    low, high = at, at + 1
    while low > max(at - reach, 0) and ids[np.uint64(low - 1)] > end_mark:
        low -= 1
    while high < min(at + reach + 1, len(ids)) and ids[np.uint64(high)] > end_mark:
        high += 1
    return low, high


@kernel
def describe(ids: Ids, places: Longs, settings: ContextSettings, out: Floats) -> None:
    """For each place, the direction of its window plus that of its document, less the word itself, at length 1."""
    features, document = settings.features, settings.document
    dim, held_low, held_high = len(document), 0, 0
    for case in range(len(places)):
        at, context = places[case], out[case]
        word = ids[at]
        low, high = _span(ids, at, settings.reach, DOCUMENT_END)
        if not (held_low <= low < held_high <= high):
            held_low = held_high = low
            for k in range(dim):
                document[k] = 0
        for leaving in range(held_low, low):
            _add(document, features, ids[leaving], -1)
        for entering in range(held_high, high):
            coming = np.int64(ids[min(entering + _AHEAD, high - 1)]) * dim
            for k in range(0, dim, LINE):
                prefetch(features, coming + k)
            _add(document, features, ids[entering], 1)
        held_low, held_high, repeats = low, high, 0
        for other in range(low, high):
            repeats += ids[np.uint64(other)] == word

        for k in range(dim):
            context[k] = 0
        low, high = _span(ids, at, settings.window, -1)
        for other in range(low, high):
            if ids[other] != word:
                _add(context, features, ids[other], 1)
        _add(document, features, word, -repeats)
        near, far = _inverse_length(context), np.float32(settings.document_weight) * _inverse_length(document)
        for k in range(dim):
            context[k] = near * context[k] + far * document[k]
        _add(document, features, word, repeats)
        scale = _inverse_length(context)
        for k in range(dim):
            context[k] *= scale


@kernel
def best_senses(words: Ids, contexts: Floats, starts: Longs, centres: Floats, biases: Floats, out: Longs) -> None:
    """For each occurrence, the sense from starts[word] to starts[word + 1] whose centre fits its context best."""
    for case in range(len(words)):
        best, out[case] = -np.inf, starts[words[case]]
        for sense in range(starts[words[case]], starts[words[case] + 1]):
            fit = biases[sense]
            for k in range(centres.shape[1]):
                fit += centres[np.uint64(sense), k] * contexts[case, k]
            if fit > best:
                best, out[case] = fit, sense
