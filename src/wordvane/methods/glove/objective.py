"""GloVe's cells, weights and step."""

import math

import numpy as np

from wordvane.arrays import Array, Floats, Mask
from wordvane.kernels.cooccurrence import Cells
from wordvane.kernels.glove import BIAS_SQUARES, CELL, FROZEN, SCRATCH, VECTOR_SQUARES, Plan, deal, train_block
from wordvane.kernels.simd import LINE, round_up
from wordvane.kernels.target import LANES
from wordvane.methods.glove.options import GloVeOptions
from wordvane.training.blocks import GroupBlocks, Objective, Visit

# Up to this rate no step overshoots its own cell, however long the vectors are, as pretrained ones can be.
_SAFE_RATE = 0.25


class GloVeObjective(Objective):
    cell = CELL

    def __init__(self, method: GloVeOptions, size: int, seed: int, frozen: Mask | None) -> None:
        self.method, self.size, self.seed, self.frozen = method, size, seed, frozen
        self.dim, self.epochs, self.adds_context = method.dim, method.epochs, method.add_context
        self.window, self.side, self.weighting = method.window, method.side, method.weighting
        width, rate = round_up(method.dim, LANES), method.learning_rate
        self.stride = round_up(width + FROZEN + 1, LINE)
        self.plan = Plan(width, self.stride, rate, rate**2 / method.dim, 1 / min(rate, _SAFE_RATE))

    def deal(self, group: int, counts: Cells, unit: float) -> GroupBlocks:
        targets = counts.sums.astype(np.float32)
        np.log(np.multiply(targets, np.float32(unit), out=targets), out=targets)
        weights = targets - np.float32(math.log(self.method.x_max))
        np.exp(np.multiply(np.minimum(weights, 0, out=weights), self.method.alpha, out=weights), out=weights)
        out, edges = np.empty(len(targets), CELL), np.zeros(self.groups + 1, np.int64)
        seed = int(np.random.default_rng(self.seed).integers(1 << 62, size=self.groups)[group])
        deal(counts.starts, counts.columns, targets, weights, seed, edges, np.zeros(self.groups, np.int64), out)
        return GroupBlocks(out, edges, float(np.einsum("i,i,i", weights, targets, targets)) / 2)

    def initialize(self, words: Floats, contexts: Floats) -> dict[str, Array]:
        rng, width = np.random.default_rng([self.seed, 1]), self.plan.width
        weights: dict[str, Array] = {}
        for name, rows in (("word", words), ("context", contexts)):
            weights |= {name: rows[:, : self.dim], f"{name}_state": rows[:, width : width + FROZEN]}
            rows[:, [width + BIAS_SQUARES, width + VECTOR_SQUARES]] = 1
            for part in np.array_split(weights[name], 16):
                part[:] = (rng.random(part.shape, np.float32) - 0.5) / self.dim
        if self.frozen is not None:
            words[:, width + FROZEN] = self.frozen
        return weights

    def train(self, flat: Floats, cells: Array, visit: Visit) -> tuple[float, float]:
        plan, scratch = self.plan._replace(gap=visit.gap), np.ones(SCRATCH, np.float32)
        return train_block(flat, cells, visit.word_offset, visit.context_offset, plan, scratch), len(cells)

    def work(self, cells: int) -> tuple[int, str]:
        return cells, "cells"

    def worst_loss(self, untrained: float) -> float:
        return 1 + 2 * untrained
