"""The Huffman tree of hierarchical softmax.

A link is 2 x node + label: the inner node above, and 1 on the branch that sigmoid(score) stands
for. Inner nodes are numbered from the root, heaviest first.
"""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Ids, Longs
from wordvane.kernels.jit import kernel


class Tree(NamedTuple):
    """Word w's path is paths[starts[w] : starts[w + 1]], from its leaf up to the root."""

    starts: Longs
    paths: Ids


def huffman_links(counts: Longs) -> Ids:
    """The link above each word, and then above each inner node. The root's is -1."""
    order, links = np.argsort(counts, kind="stable"), np.full(2 * len(counts) - 1, -1, np.int32)
    _merge(np.maximum(counts, 1), order, np.zeros(len(counts), np.int64), links)
    return links


@kernel
def _merge(counts: Longs, order: Longs, sums: Longs, links: Ids) -> None:
    size = len(counts)
    leaf, inner = 0, size - 2
    for node in range(size - 2, -1, -1):
        for label in (1, 0):
            if leaf < size and (inner == node or counts[order[leaf]] <= sums[inner]):
                links[order[leaf]] = 2 * node + label
                sums[node] += counts[order[leaf]]
                leaf += 1
            else:
                links[size + inner] = 2 * node + label
                sums[node] += sums[inner]
                inner -= 1
