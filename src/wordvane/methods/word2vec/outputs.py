"""word2vec's output layers in NumPy: the exact softmax with its gradients, and the hierarchical softmax."""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Ids, Longs


class Links(NamedTuple):
    """The weights of some words in the cases of a batch."""

    words: Longs  # distinct
    weights: Array  # cases by these words

    @classmethod
    def of(cls, cases: Longs, words: Longs, weights: Array) -> "Links":
        """Add up the weights of pairs of a case and a word."""
        distinct, columns = np.unique(words, return_inverse=True)
        table = np.bincount(cases * len(distinct) + columns, weights, (cases.max() + 1) * len(distinct))
        return cls(distinct, table.reshape(-1, len(distinct)).astype(weights.dtype))

    def sums(self, matrix: Array) -> Array:
        """For each case, the weighted sum of its words' rows."""
        return np.asarray(self.weights @ matrix[self.words])


class Forward(NamedTuple):
    """The forward pass of a batch."""

    hidden: Array  # a row for each case
    outputs: Array  # a row for each word
    probabilities: Array  # cases by words
    log_totals: Array  # of each case's exponentials

    def loss(self, targets: Links) -> float:
        """The weighted sum of -log P(target)."""
        return float(targets.weights.sum(axis=1) @ self.log_totals - np.vdot(targets.sums(self.outputs), self.hidden))


class Gradients(NamedTuple):
    error: Array  # for the scores
    hidden: Array
    outputs: Array


def forward(hidden: Array, outputs: Array) -> Forward:
    table = hidden @ outputs.T
    highest = table.max(axis=1)
    table -= highest[:, None]
    totals = np.exp(table, out=table) @ np.ones(len(outputs), table.dtype)
    table *= 1 / totals[:, None]
    return Forward(hidden, outputs, table, highest + np.log(totals))


def backward(passed: Forward, targets: Links) -> Gradients:
    """The gradients of `passed.loss(targets)`. The error takes the place of the probabilities.

    One hidden vector serves all of a case's targets.
    """
    error = passed.probabilities
    error *= targets.weights.sum(axis=1, keepdims=True)
    error[:, targets.words] -= targets.weights
    return Gradients(error, error @ passed.outputs, error.T @ passed.hidden)


def word_paths(links: Ids) -> tuple[Longs, Ids]:
    """All paths from leaf to root: the word of each step, ascending, and its link."""
    size = (len(links) + 1) // 2
    words, level = np.arange(size), links[:size]
    owners: list[Array] = []
    steps: list[Array] = []
    while len(words) and len(steps) < size:
        owners.append(words)
        steps.append(level)
        above = links[size + (level >> 1)]
        words, level = words[above >= 0], above[above >= 0]
    words = np.concatenate(owners)
    order = np.argsort(words, kind="stable")
    return words[order], np.concatenate(steps)[order]


def log_probabilities(owners: Longs, paths: Ids, node_scores: Array) -> Array:
    """Each word's sum of log sigmoids along its path."""
    signed = np.where(paths & 1, 1, -1) * node_scores[paths >> 1]
    return -np.bincount(owners, np.logaddexp(0, -signed))
