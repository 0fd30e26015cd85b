"""What the trainers that read the text in slices share: which slice comes when, and at what rate."""

import math
from abc import ABC
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats, Ids, Longs, sealed
from wordvane.kernels.windows import shuffle_lines
from wordvane.methods.trainer import Trainer
from wordvane.methods.word2vec.options import CBOW, Word2Vec
from wordvane.methods.word2vec.sampling import Sampling
from wordvane.run import Run
from wordvane.text.corpus import Corpus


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
        self.method, self.ids, self.run, self.sampling = method, corpus.ids, run, Sampling(method, corpus)
        self.epochs, self.work, self.adds_context = method.epochs, corpus.tokens, bool(method.add_context)
        self.cbow, self.dense = isinstance(method, CBOW), ("context",) if method.objective == "softmax" else ()
        self._shuffled, self._shuffled_epoch = self.sampling.room_to_shuffle(corpus.ids, run), -1

    def cut(self, slice_length: int) -> None:
        self.slice_length, self.steps = slice_length, -(-len(self.ids) // slice_length)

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
            self.sampling.rates(done),
        )
