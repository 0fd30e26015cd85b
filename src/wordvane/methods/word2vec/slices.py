"""What word2vec's trainers share: which slice comes when, at what rate, and which tokens it keeps."""

import math
from abc import ABC
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats, Ids, Longs, sealed
from wordvane.kernels.chance import CERTAIN
from wordvane.kernels.windows import shuffle_lines
from wordvane.methods.trainer import Trainer
from wordvane.methods.word2vec.options import CBOW, Word2Vec
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.stream import id_spool

# In a line shuffled anew each epoch, a short window meets every pair equally often, at a linear cost.
_SHUFFLED_WINDOW = 5
_ROWS_A_DRAW = 4096


class Lesson(NamedTuple):
    """Some steps of an epoch."""

    ids: Ids
    seed: int
    starts: Longs
    rates: Floats


def _scattered(steps: range, total: int, rng: np.random.Generator) -> Longs:
    """Part of a permutation of range(total) that never stays in one place, made without holding all of it."""
    stride = int(total * rng.uniform(0.3, 0.45))
    while math.gcd(stride, total) != 1:
        stride += 1
    first = (int(rng.integers(total)) + steps.start * stride) % total
    return (first + np.arange(len(steps)) * stride) % total


class SliceTrainer(Trainer, ABC):
    """A step is one slice of `slice_length` ids, which a subclass sets along with `steps`."""

    slice_length: int

    def __init__(self, method: Word2Vec, corpus: Corpus, run: Run) -> None:
        assert method.epochs is not None
        assert method.sample is not None
        assert method.learning_rate is not None
        self.method, self.ids, self.run, self.rate = method, corpus.ids, run, method.learning_rate
        self.epochs, self.work, self.adds_context = method.epochs, corpus.tokens, bool(method.add_context)
        self.cbow = isinstance(method, CBOW)
        self.window = _SHUFFLED_WINDOW if method.window == "all" else method.window
        self.fixed_window = method.fixed_window or method.window == "all"

        ratio = method.sample * corpus.counts.sum() / np.maximum(corpus.counts, 1)
        keep = np.minimum(np.sqrt(ratio) + ratio, 1) if method.sample else np.ones(len(ratio))
        self.keep = np.append(keep * CERTAIN, 0).astype(np.uint32)
        self.uses = keep * corpus.counts  # of each word in an epoch

        self._shuffled, self._shuffled_epoch = None, -1
        if method.window == "all":
            spool = id_spool(run)
            spool.append(corpus.ids)
            self._shuffled = spool.finish()

    def cut(self, slice_length: int) -> None:
        self.slice_length, self.steps = slice_length, -(-len(self.ids) // slice_length)

    def randomize(self, inputs: Floats) -> None:
        rng = np.random.default_rng(self.run.seed)
        for start in range(0, len(inputs), _ROWS_A_DRAW):
            part = inputs[start : start + _ROWS_A_DRAW]
            part[:] = (rng.random(part.shape, np.float32) - 0.5) * (0.8 / math.sqrt(self.method.dim))

    def lesson(self, epoch: int, steps: range) -> Lesson:
        rng = np.random.default_rng([self.run.seed, epoch])
        seed = int(rng.integers(1 << 62))
        if self._shuffled is not None and self._shuffled_epoch != epoch:
            shuffle_lines(self.ids, seed + 2, self._shuffled)
            self._shuffled_epoch = epoch
        done = (epoch * self.steps + np.arange(steps.start, steps.stop)) / (self.epochs * self.steps)
        return Lesson(
            self.ids if self._shuffled is None else sealed(self._shuffled),
            seed,
            _scattered(steps, self.steps, rng) * self.slice_length,
            (self.rate * np.maximum(1 - done, 1e-4)).astype(np.float32),
        )
