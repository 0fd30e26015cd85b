"""Walk the tree of hierarchical softmax, given as kernels/huffman.py's links."""

import numpy as np

from wordvane.arrays import Array, Ids, Longs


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
