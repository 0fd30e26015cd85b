"""Train on blocks with threads. Blocks that run at the same time share no row."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.methods.blocks.cells import count_blocks
from wordvane.methods.blocks.objective import Objective, Visit
from wordvane.methods.trainer import Trainer, squeeze_in_place
from wordvane.run import Run
from wordvane.text.corpus import Corpus


class BlockWeights(NamedTuple):
    """Three views of the same weights."""

    flat: Floats
    rows: Floats  # 2 x size x stride: the words, and then the contexts
    named: dict[str, Array]  # a trainer's `weights`


def fresh_weights(objective: Objective) -> BlockWeights:
    """Allocate and initialize the weights."""
    flat = objective.allocate(2 * objective.size)
    rows = flat[: -objective.stride].reshape(2, objective.size, objective.stride)
    return BlockWeights(flat, rows, objective.initialize(*rows))


def released_weights(flat: Floats, weights: dict[str, Array]) -> dict[str, Array]:
    """The weights as contiguous arrays. The vectors reuse the memory of `flat`."""
    vectors = {name: weights[name] for name in ("word", "context")}
    states = {name: part.copy() for name, part in weights.items() if name not in vectors}
    return squeeze_in_place(flat, vectors) | states


class BlockTrainer(Trainer):
    """A step pairs every group of words with a different group of contexts, so the order of its blocks is free."""

    def __init__(self, objective: Objective, corpus: Corpus, run: Run) -> None:
        self.objective, self.run, self.blocks = objective, run, count_blocks(objective, corpus, run)
        self.epochs, self.steps = objective.epochs, objective.sweeps * objective.groups
        self.adds_context, (self.work, self.unit) = objective.adds_context, objective.work(self.blocks.cells)
        self.worst_loss = objective.worst_loss(self.blocks.untrained_loss / max(self.blocks.cells, 1))
        self.flat, _, self.weights = fresh_weights(objective)

    def advance(self, epoch: int, steps: range) -> Array:
        objective, groups = self.objective, self.objective.groups
        if not steps:
            objective.train(self.flat, self.blocks.get(0, 0)[:0], Visit(0, 0, 0, 0.0, 0, 0, 0))  # compiles
        totals = np.zeros((len(steps), 2))
        for step, total in zip(steps, totals, strict=True):
            done = epoch * self.steps + step
            rng = np.random.default_rng([self.run.seed, 2, done // groups])
            # In a scattered order, because neighbouring groups have neighbouring rows, which CPUs fetch together.
            shifts, order = rng.permutation(groups).tolist(), rng.permutation(groups).tolist()
            results = np.zeros((groups, 2))
            work = partial(self._train, done, shifts[step % groups], iter(order), results)
            self.run.map(work, range(min(self.run.threads, groups)))
            total[:] = results.sum(0)
        return totals

    def _train(self, done: int, shift: int, waiting: Iterator[int], results: Array, _thread: int) -> None:
        objective, groups, stride = self.objective, self.objective.groups, self.objective.stride
        when = done // groups, done / (self.epochs * self.steps)
        for words in waiting:
            contexts = (words + shift) % groups
            visit = Visit(words, contexts, *when, words * stride, (objective.size + contexts) * stride, groups * stride)
            results[words] = objective.train(self.flat, self.blocks.get(words, contexts), visit)

    def release(self) -> dict[str, Array]:
        self.blocks.clear()
        return released_weights(self.flat, self.weights)
