"""Join several vectors of each word into one: centre, scale, weigh, and keep the principal components."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wordvane.arrays import Array, Floats, Longs, row_batches, sealed
from wordvane.vectors.search import unit
from wordvane.vectors.subwords import Subwords

_MOST_SPELLINGS = 100_000  # to fit the n-grams on
_RIDGE = 1e-3  # of the mean variance; it matters where there are hardly more words than dimensions


def _batches(parts: Sequence[Array], rows: Longs | None) -> Iterator[tuple[slice, list[Array]]]:
    for span in row_batches(len(parts[0] if rows is None else rows[0])):
        yield span, [part[span if rows is None else rows[place, span]] for place, part in enumerate(parts)]


def _directions(vectors: Array, mean: Floats) -> Floats:
    """A row of zeros stands for no vector, and stays zero."""
    return unit((vectors - mean) * vectors.any(axis=1, keepdims=True))


def _joined(batch: Sequence[Array], means: Sequence[Floats], weights: Floats) -> Floats:
    return np.hstack([_directions(*own) * weight for *own, weight in zip(batch, means, weights, strict=True)])


@dataclass(frozen=True)
class Combination:
    """The map from a word's rows in several matrices, the parts, to one row.

    Row i of every part is the same word, unless `rows` lists, for each part, the row of each word. A word's result
    depends on no other word's rows. Only a few thousand rows are copied at a time, so the parts may be mapped files.
    """

    means: tuple[Floats, ...]  # of each part
    weights: Floats  # their squares add up to 1
    components: Floats  # a row for each column of the parts, and a column for each of the result

    @classmethod
    def fit(cls, parts: Sequence[Array], weights: Sequence[float], dim: int, rows: Longs | None = None) -> Self:
        """Find the means, and the `dim` directions that keep most of the joined rows."""
        sums, known = [np.zeros(part.shape[1]) for part in parts], [0] * len(parts)
        for _, batch in _batches(parts, rows):
            for place, vectors in enumerate(batch):
                sums[place] += vectors.sum(axis=0, dtype=np.float64)
                known[place] += int(vectors.any(axis=1).sum())
        means = tuple((total / max(size, 1)).astype(np.float32) for total, size in zip(sums, known, strict=True))
        scales, width = unit(np.divide(weights, max(weights))), sum(map(len, means))
        scatter = np.zeros((width, width))
        for _, batch in _batches(parts, rows):
            joined = _joined(batch, means, scales)
            scatter += joined.T @ joined
        components = np.linalg.eigh(scatter)[1][:, ::-1][:, :dim]
        # The solver's choice of signs differs between machines.
        components *= np.sign(components[abs(components).argmax(axis=0), np.arange(components.shape[1])])
        return cls(means, scales, np.ascontiguousarray(components, np.float32))

    def apply(self, parts: Sequence[Array], rows: Longs | None = None) -> Floats:
        """The combined row of each word."""
        result = np.empty((len(parts[0] if rows is None else rows[0]), self.components.shape[1]), np.float32)
        for span, batch in _batches(parts, rows):
            np.matmul(_joined(batch, self.means, self.weights), self.components, out=result[span])
        return result


def carried_subwords(subwords: Subwords, words: Sequence[str], matrix: Floats) -> Subwords:
    """N-gram rows that give unseen words vectors in the space of `matrix`, which has a row for each of `words`.

    Least squares finds the affine map from what the n-grams alone say of those words to their rows. An unseen word's
    vector is a mean of n-gram rows, so mapping every row maps that mean.
    """
    step = len(words) // _MOST_SPELLINGS + 1
    words, matrix, width = words[::step], matrix[::step], subwords.matrix.shape[1]
    scatter, products = np.zeros((width + 1, width + 1)), np.zeros((width + 1, matrix.shape[1]))
    for span in row_batches(len(words)):
        spelt = subwords.vectors(words[span])
        known = spelt.any(axis=1) & matrix[span].any(axis=1)
        inputs = np.c_[spelt[known], np.ones(np.count_nonzero(known))]
        scatter += inputs.T @ inputs
        products += inputs.T @ matrix[span][known]
    variance = scatter.diagonal()[:-1] - scatter[-1, :-1] ** 2 / max(scatter[-1, -1], 1)
    scatter[np.diag_indices(width)] += _RIDGE * variance.mean()
    solution = np.linalg.lstsq(scatter, products, rcond=None)[0].astype(np.float32)
    mapped = np.empty((len(subwords.matrix), matrix.shape[1]), np.float32)
    for span in row_batches(len(mapped)):
        mapped[span] = subwords.matrix[span] @ solution[:-1] + solution[-1]
    used, shared = deepcopy((subwords.used, subwords.shared))  # they may lie in a mapped file
    return replace(subwords, matrix=sealed(mapped), used=used, shared=shared)
