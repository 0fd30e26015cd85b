"""word2vec's sub-sampling, noise distribution, learning rates and random start, which every back end shares."""

import math

import numpy as np
from numpy.typing import ArrayLike

from wordvane.arrays import Array, Floats, Ids
from wordvane.errors import WordvaneError
from wordvane.kernels.random import CERTAIN
from wordvane.kernels.registers import ROWS
from wordvane.kernels.windows import Subsampling
from wordvane.methods.word2vec.options import Word2VecOptions
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.stream import writable_copy

# In a line shuffled anew each epoch, a short window meets every pair equally often, at a linear cost.
_SHUFFLED_WINDOW = 5
_ROWS_A_DRAW = 4096
_TOKENS_IN_LOSS = 100_000  # of each epoch
_NOISE_LIFETIME = 20  # positions for which a shared noise word stays


class Sampling:
    """The chances and rates that resolved options give on a corpus.

    Attributes:
        chances: of each word to survive sub-sampling, out of CERTAIN. `keep` has them for kernels.
        uses: how often each word survives in an epoch.
        noise: each word's share of the noise.
        rate: the first learning rate. It falls in a straight line to `last_rate`, or else to nearly 0.
    """

    last_rate: float | None = None

    def __init__(self, method: Word2VecOptions, corpus: Corpus) -> None:
        assert method.sample is not None
        assert method.learning_rate is not None
        counts, self.rate, self.negative = corpus.counts, method.learning_rate, method.negative or 0
        self.shuffles = method.window == "all"
        self.window = _SHUFFLED_WINDOW if method.window == "all" else method.window
        self.fixed_window = method.fixed_window or self.shuffles
        self.pairs_a_token = min(
            2 * self.window if self.fixed_window else self.window + 1, corpus.tokens / corpus.lines
        )
        self.loss_chance = int(CERTAIN * min(_TOKENS_IN_LOSS / corpus.tokens, 1))
        self.worst_loss = 1.5 * (1 + self.negative) * math.log(2)

        # By its own counts, a small update would lose most of the words that it is about.
        keep = keep_chances(method.all_counts(corpus), method.sample)
        self.chances, self.uses = (keep * CERTAIN).astype(np.uint32), keep * counts
        self.keep = Subsampling(without_repeated_end(self.chances), len(counts))
        if self.uses.sum() < min(counts.sum() / 1000, 2):  # a few words given as an update may all be skipped by chance
            raise WordvaneError(f"{spelled('sample')} {method.sample:g} would skip every word. Raise it, or give 0.")
        self.noise = noise_shares(method.output_counts(corpus), method.negative_exponent or 0)

    def shared_noise(self, pairs: float) -> int:
        """The more negatives a word's pairs have, the more shared words it takes to stand in for them."""
        return round(max(3 * math.sqrt(self.negative * pairs), 8))

    def fresh_noise(self, shared: int) -> int:
        """How many of the shared noise words each tile replaces."""
        return math.ceil(shared * ROWS / _NOISE_LIFETIME - 0.25)

    def rates(self, progress: ArrayLike) -> Floats:
        if self.last_rate is not None:
            return np.asarray(self.rate + np.multiply(progress, self.last_rate - self.rate), np.float32)
        return np.asarray(self.rate * np.maximum(np.subtract(1, progress), 1e-4), np.float32)

    def room_to_shuffle(self, ids: Ids, run: Run) -> Ids | None:
        return writable_copy(ids, run) if self.shuffles else None


def noise_shares(counts: Array, exponent: float) -> Array:
    noise = np.where(counts > 0, np.maximum(counts, 1.0) ** exponent, 0)
    return np.asarray(noise / noise.sum())


def keep_chances(counts: Array, sample: float) -> Array:
    """Each word's chance to survive sub-sampling."""
    ratio = sample * counts.sum() / np.maximum(counts, 1)
    return np.asarray(np.minimum(np.sqrt(ratio) + ratio, 1)) if sample else np.ones(len(ratio))


def without_repeated_end(values: Array) -> Array:
    """A copy that ends with the first of its last run of equal values."""
    return values[: np.flatnonzero(values != values[-1]).max(initial=-1) + 2].copy()


def randomize(inputs: Floats, seed: int, run: Run | None = None) -> None:
    """Fill rows with their random start, on the threads of `run` if there is one. The values do not depend on those."""

    def fill(start: int) -> None:
        part = inputs[start : start + _ROWS_A_DRAW]
        bits = np.random.PCG64(seed).advance(start * inputs.shape[1] // 2)  # each draw gives two floats
        values = np.random.Generator(bits).random(part.shape, np.float32)
        values -= 0.5
        np.multiply(values, 0.8 / math.sqrt(inputs.shape[1]), out=part)

    list((run.map if run else map)(fill, range(0, len(inputs), _ROWS_A_DRAW)))
