"""Weightings of a matrix that has a row for each document and a column for each word."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import numpy as np

from wordvane.arrays import Array, Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TermWeighting = Literal["log-entropy", "tfidf", "count"]

_BLOCK = 1 << 19  # cells at a time, so that temporary arrays stay small


def even_cuts(starts: Array, parts: int) -> list[tuple[int, int]]:
    """Up to `parts` spans that cover the rows, and hold about equally many cells. `starts` is as in a CSR matrix."""
    inner = np.searchsorted(starts, np.linspace(starts[0], starts[-1], parts + 1)[1:-1])
    return list(itertools.pairwise(sorted({0, *inner.tolist(), len(starts) - 1})))


def _blocks(matrix: "csr_array") -> Iterator[tuple[Array, Floats, Array]]:
    """Views of the words and values of some whole documents at a time, and those documents' lengths."""
    for first, stop in even_cuts(matrix.indptr, matrix.nnz // _BLOCK + 1):
        cells = slice(matrix.indptr[first], matrix.indptr[stop])
        yield matrix.indices[cells], matrix.data[cells], np.diff(matrix.indptr[first : stop + 1])


def word_weights(counts: "csr_array", weighting: TermWeighting) -> Floats:
    """The factor of each word: lower for one that is spread over many documents, and never 0."""
    documents, vocabulary = counts.shape
    if weighting == "count":
        return np.ones(vocabulary, np.float32)
    if weighting == "tfidf":
        spread = sum(np.bincount(words, minlength=vocabulary) for words, _, _ in _blocks(counts))
        return np.asarray(1 + np.log((1 + documents) / (1 + spread)), np.float32)
    totals, logs = np.zeros((2, vocabulary))
    for words, values, _ in _blocks(counts):
        totals += np.bincount(words, values, vocabulary)
        repeats = np.flatnonzero(values > 1)
        logs += np.bincount(words[repeats], values[repeats] * np.log(values[repeats], dtype=np.float64), vocabulary)
    entropy = np.log(totals) - logs / totals
    return np.asarray(1 - entropy / np.log(documents + 1), np.float32)


def weigh(counts: "csr_array", weighting: TermWeighting, weights: Floats, *, unit_length: bool = False) -> None:
    """Turn counts into weighted values, in place. No document's values depend on another's."""
    for words, values, lengths in _blocks(counts):
        if weighting == "log-entropy":
            np.log1p(values, out=values)
        values *= weights[words]
        if unit_length:
            lengths = lengths[lengths > 0]
            values /= np.repeat(np.sqrt(np.add.reduceat(values * values, lengths.cumsum() - lengths)), lengths)
