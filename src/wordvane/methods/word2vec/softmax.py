"""The exact softmax and its gradients. Training and `explain` both use this."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Longs


class Pairs(NamedTuple):
    """Weighted links between the cases of a batch and words."""

    cases: Longs
    words: Longs
    weights: Array


@dataclass(frozen=True)
class Forward:
    """The forward pass of a batch. Each array has a row for each case."""

    hidden: Array
    scores: Array  # less each row's highest, which the softmax does not notice
    highest: Array
    probabilities: Array

    def loss(self, targets: Pairs) -> float:
        """The weighted sum of -log P(target)."""
        log_totals = -np.log(self.probabilities.max(axis=1))  # the highest score is 0
        return float(targets.weights @ (log_totals[targets.cases] - self.scores[targets.cases, targets.words]))


class Gradients(NamedTuple):
    error: Array  # for the scores
    hidden: Array
    outputs: Array


def hidden_layer(inputs: Array, sources: Pairs, size: int) -> Array:
    """For each of `size` cases, the weighted sum of its input words' rows."""
    hidden = np.zeros((size, inputs.shape[1]), inputs.dtype)
    add_rows(hidden, sources.cases, inputs[sources.words] * sources.weights[:, None])
    return hidden


def add_rows(matrix: Array, rows: Longs, values: Array) -> None:
    """matrix[rows] += values, where a row may be named several times. Much faster than np.add.at."""
    order = np.argsort(rows, kind="stable")
    distinct, firsts = np.unique(rows[order], return_index=True)
    matrix[distinct] += np.add.reduceat(values[order], firsts)


def forward(hidden: Array, outputs: Array) -> Forward:
    scores = hidden @ outputs.T
    highest = scores.max(axis=1, keepdims=True)
    scores -= highest
    probabilities = np.exp(scores)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return Forward(hidden, scores, highest, probabilities)


def backward(passed: Forward, outputs: Array, targets: Pairs) -> Gradients:
    """The gradients of `passed.loss(targets)`. One hidden vector serves all of a case's targets."""
    totals = np.bincount(targets.cases, targets.weights, len(passed.hidden)).astype(outputs.dtype)
    error = passed.probabilities * totals[:, None]
    np.subtract.at(error, (targets.cases, targets.words), targets.weights)
    return Gradients(error, error @ outputs, error.T @ passed.hidden)
