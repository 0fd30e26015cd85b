"""The formulas that turn counts into the matrix to factorise."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats


class Formula(NamedTuple):
    """A count x becomes finish(x * row scale * column scale - row offset * column offset), where that is positive."""

    row_scales: Array | float = 1.0
    column_scales: Array | float = 1.0
    row_offsets: Array | float = 0.0
    column_offsets: Array | float = 0.0
    finish: Callable[[Floats], Floats] = np.asarray


def _inverse(values: Array) -> Array:
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=values > 0))


def damped_counts(cap: float | None, *, logarithm: bool) -> Formula:
    def finish(counts: Floats) -> Floats:
        capped = counts if cap is None else np.minimum(counts, cap, dtype=np.float64).astype(np.float32)
        return np.log1p(capped) if logarithm else capped

    return Formula(finish=finish)


def positive_pmi(words: Array, contexts: Array, smoothing: float, shift: float) -> Formula:
    smoothed = np.where(contexts > 0, contexts**smoothing, 0)
    return Formula(_inverse(words) * smoothed.sum() / shift, _inverse(smoothed), 1.0, 1.0, np.log1p)


def unit_rows(squares: Array) -> Formula:
    return Formula(_inverse(np.sqrt(squares)))


def root_correlations(words: Array, contexts: Array) -> Formula:
    by_row, by_column = (np.sqrt(_inverse(sums * (sums.sum() - sums))) for sums in (words, contexts))
    return Formula(words.sum() * by_row, by_column, words * by_row, contexts * by_column, np.sqrt)


def root_probabilities(words: Array) -> Formula:
    return Formula(_inverse(words), finish=np.sqrt)
