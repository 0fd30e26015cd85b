"""Binary trees whose leaves are tokens.

A tree of n leaves is n - 1 rows of two children, the root first. A child is a later row, or ~token for a leaf.
"""

import numpy as np

from wordvane.arrays import Array, Floats, Longs

_EM_STEPS = 10
_LEAST_SHARE = 0.2  # of a node's weight on either side, which keeps paths short
_DEEPEST = 1024


def _sides(points: Array, weights: Array, starts: Longs, group: Longs, rng: np.random.Generator) -> Floats:
    """Fit two spherical Gaussians of one size to each run of points. Returns each point's log-odds for the second."""

    def total(values: Array) -> Array:
        return np.add.reduceat(values, starts)

    weights = weights / total(weights)[group]
    points = points - total(points * weights[:, None])[group]
    spread = total(np.einsum("ij,ij->i", points, points) * weights)
    odds = np.einsum("ij,ij->i", points, rng.standard_normal((len(starts), points.shape[1]), np.float32)[group])
    for _ in range(_EM_STEPS):
        second = weights * (1 + np.tanh(odds / 2)) / 2
        share = total(second).clip(1e-3, 1 - 1e-3)
        # The points are centred, so both means lie along the line between them.
        between = total(points * second[:, None]) / (share * (1 - share))[:, None]
        apart = np.einsum("ij,ij->i", between, between)
        variance = np.maximum(spread - share * (1 - share) * apart, 1e-3 * spread + 1e-20) / points.shape[1]
        odds = (np.einsum("ij,ij->i", points, between[group]) - ((0.5 - share) * apart)[group]) / variance[group]
    return np.asarray(odds)


def grow_tree(points: Floats, counts: Array, rng: np.random.Generator) -> Longs:
    """Split the tokens again and again by where their points lie. All nodes of a level are split at once."""
    tokens, sizes, levels, nodes = np.arange(len(points)), np.array([len(points)]), [], 1
    while len(sizes):
        starts, group = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
        odds = _sides(points[tokens], np.sqrt(counts[tokens]).astype(np.float32), starts, group, rng)
        order = np.lexsort((odds, group))
        tokens, weights = tokens[order], np.sqrt(counts[tokens[order]])
        weights /= np.add.reduceat(weights, starts)[group]
        before = weights.cumsum() - weights / 2 - group
        first = (before < _LEAST_SHARE) | ((odds[order] < 0) & (before < 1 - _LEAST_SHARE))
        cuts = np.add.reduceat(first, starts).clip(1, sizes - 1)
        halves = np.stack([cuts, sizes - cuts], axis=1).ravel()
        inner = halves > 1
        levels.append(np.where(inner, nodes + inner.cumsum() - 1, ~tokens[halves.cumsum() - halves]))
        tokens, sizes, nodes = tokens[np.repeat(inner, halves)], halves[inner], nodes + inner.sum()
    return np.concatenate(levels).reshape(-1, 2)


def random_tree(counts: Array, rng: np.random.Generator) -> Longs:
    """A tree whose splits are random, and roughly balanced by the tokens' counts."""
    return grow_tree(rng.standard_normal((len(counts), 1), np.float32), counts, rng)


def grafted(tree: Longs, token: int, counts: Array, rng: np.random.Generator) -> Longs:
    """The tree with new tokens added below this token's leaf. `counts` covers the old tokens and then the new."""
    members = np.array([token, *range(len(tree) + 1, len(counts))])
    if len(members) == 1:
        return tree
    branch = random_tree(counts[members], rng)
    branch = np.where(branch < 0, ~members[(~branch).clip(0)], branch + len(tree))
    return np.concatenate([np.where(tree == ~token, len(tree), tree), branch])


def check_tree(tree: Longs) -> None:
    """Raise ValueError unless the rows form a tree that has each token once."""
    expected = np.concatenate([np.arange(-len(tree) - 1, 0), np.arange(1, len(tree))])
    if (np.sort(tree, axis=None) != expected).any() or ((tree >= 0) & (tree <= np.arange(len(tree))[:, None])).any():
        raise ValueError("the tree does not hold each word once")


class Paths:
    """The turns from the root to each token. A turn is 2 * node + side."""

    def __init__(self, tree: Longs) -> None:
        leaves, turn_to = len(tree) + 1, np.argsort(tree, axis=None)
        tokens, turns, found = np.arange(leaves), turn_to[:leaves][::-1], list[Longs]()
        while len(tokens):
            if len(found) == _DEEPEST:
                raise ValueError("the tree is too deep")
            found.append(np.stack([tokens, turns]))
            below_root = turns > 1
            tokens, turns = tokens[below_root], turn_to[leaves - 1 + turns[below_root] // 2]
        tokens, turns = np.concatenate(found, axis=1)
        self.turns, self.lengths = turns[np.argsort(tokens, kind="stable")], np.bincount(tokens)
        self.starts = self.lengths.cumsum() - self.lengths

    def of(self, tokens: Longs) -> tuple[Longs, Longs, Longs]:
        """The concatenated turns of these tokens, the token that each belongs to, and where each path starts."""
        lengths = self.lengths[tokens]
        starts, owners = lengths.cumsum() - lengths, np.repeat(np.arange(len(tokens)), lengths)
        return self.turns[np.arange(len(owners)) + (self.starts[tokens] - starts)[owners]], owners, starts

    def log_odds(self, counts: Array) -> Array:
        """For each node, the bias at which tokens are as likely as their counts say."""
        passing = np.log(np.bincount(self.turns, np.repeat(counts, self.lengths)))
        return np.asarray(passing[1::2] - passing[::2])
