"""Lay out GloVe's weights, and deal blocks that share no row to the threads."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from wordvane.arrays import Array, Mask
from wordvane.kernels.glove import BIAS_SQUARES, CELL, FROZEN, SCRATCH, VECTOR_SQUARES, Plan, train_block
from wordvane.kernels.simd import LINE, aligned_zeros, round_up
from wordvane.kernels.target import LANES
from wordvane.methods.glove.blocks import Blocks
from wordvane.methods.glove.options import GloVe
from wordvane.methods.trainer import Trainer, squeeze_in_place
from wordvane.run import Run
from wordvane.text.corpus import Corpus

# Up to this rate no step overshoots its own cell, however long the vectors are, as pretrained ones can be.
_SAFE_RATE = 0.25


class GloVeTrainer(Trainer):
    """A step pairs every group of words with a different group of contexts, so the order of its blocks is free."""

    unit = "cells"

    def __init__(self, method: GloVe, corpus: Corpus, run: Run, frozen: Mask | None) -> None:
        self.run, self.blocks = run, Blocks(method, corpus, run)
        self.epochs, self.steps, self.work = method.epochs, self.blocks.groups, self.blocks.cells
        self.adds_context, self.worst_loss = method.add_context, 1 + 2 * self.blocks.untrained_loss

        self.size, width = len(corpus.words), round_up(method.dim, LANES)
        self.stride = round_up(width + FROZEN + 1, LINE)
        rate = method.learning_rate
        self.plan = Plan(width, self.steps * self.stride, rate, rate**2 / method.dim, 1 / min(rate, _SAFE_RATE))
        self.flat = aligned_zeros(2 * self.size * self.stride)
        rng, self.weights = np.random.default_rng([run.seed, 1]), {}
        for name, rows in zip(("word", "context"), self.flat.reshape(2, self.size, self.stride), strict=True):
            self.weights |= {name: rows[:, : method.dim], f"{name}_state": rows[:, width : width + FROZEN]}
            rows[:, [width + BIAS_SQUARES, width + VECTOR_SQUARES]] = 1
            for part in np.array_split(self.weights[name], 16):
                part[:] = (rng.random(part.shape, np.float32) - 0.5) / method.dim
        if frozen is not None:
            self.flat.reshape(-1, self.stride)[: self.size, width + FROZEN] = frozen

    def advance(self, epoch: int, steps: range) -> Array:
        train_block(self.flat, np.empty(0, CELL), 0, 0, self.plan, np.ones(SCRATCH, np.float32))  # compiles
        rng, groups = np.random.default_rng([self.run.seed, 2, epoch]), self.blocks.groups
        # In a scattered order, because neighbouring groups have neighbouring rows, which processors fetch together.
        shifts, order = rng.permutation(groups).tolist(), rng.permutation(groups).tolist()
        totals = np.zeros((len(steps), 2))
        for step, total in zip(steps, totals, strict=True):
            results = np.zeros((groups, 2))
            work = partial(self._train, shifts[step], iter(order), results)
            self.run.map(work, range(min(self.run.threads, groups)))
            total[:] = results.sum(0)
        return totals

    def _train(self, shift: int, waiting: Iterator[int], results: Array, _thread: int) -> None:
        scratch = np.ones(SCRATCH, np.float32)
        for words in waiting:
            contexts = (words + shift) % self.blocks.groups
            cells = self.blocks.get(words, contexts)
            offsets = words * self.stride, (self.size + contexts) * self.stride
            results[words] = train_block(self.flat, cells, *offsets, self.plan, scratch), len(cells)

    def release(self) -> dict[str, Array]:
        self.blocks.clear()
        states = {name: self.weights[name].copy() for name in ("word_state", "context_state")}
        return squeeze_in_place(self.flat, {name: self.weights[name] for name in ("word", "context")}) | states
