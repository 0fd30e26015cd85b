"""Choose the few words that a short text can change, so that `train` need not copy a large model in and out."""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Longs
from wordvane.methods.word2vec.sampling import noise_shares


class Narrowed(NamedTuple):
    rows: Longs  # ascending: the text's words, and the noise words that were drawn for it
    draws: Array  # how often each was drawn


class Noise:
    """The noise distribution of a vocabulary. Noise that is drawn from a sample of it still follows it."""

    def __init__(self, counts: Longs, exponent: float) -> None:
        self._counts, self._exponent = counts.copy(), exponent
        self._cumulative = noise_shares(np.maximum(counts, 1), exponent).cumsum()

    def is_of(self, counts: Longs, exponent: float) -> bool:
        return exponent == self._exponent and np.array_equal(counts, self._counts)

    def narrowed(self, words: list[int], draws: int, seed: int) -> Narrowed:
        drawn = self._cumulative[:-1].searchsorted(np.random.default_rng([seed, draws]).random(draws), "right")
        rows, places = np.unique(np.append(drawn, np.array(words, np.int64)), return_inverse=True)
        return Narrowed(rows, np.bincount(places[:draws], minlength=len(rows)).astype(float))
