"""Trees, tails and batches, which need no PyTorch."""

from collections import Counter

import numpy as np
import pytest

from wordvane.methods.neural.batches import Streams, Text, Windows
from wordvane.methods.neural.options import HEAD, tails
from wordvane.methods.neural.tree import Paths, check_tree, grafted, grow_tree, random_tree


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def text(rng):
    lines = [[*rng.integers(60, size=length), -1] for length in rng.integers(1, 9, 90)]
    return Text(np.concatenate(lines).astype(np.int32), 50)


@pytest.mark.parametrize("tokens", [4, 512, 513, 1024, 1025, 70_000])
def test_each_token_is_in_the_head_or_one_tail(tokens):
    assert [token for members in tails(tokens).values() for token in members] == list(range(HEAD, tokens))
    assert all(tails(tokens).values())


@pytest.mark.parametrize("tokens", [2, 3, 500])
def test_a_trees_biases_give_the_frequencies(tokens, rng):
    counts = rng.zipf(1.5, tokens + 7) + 0.5
    alike = grow_tree(np.ones((tokens, 3), np.float32), counts[:tokens], rng)
    for tree in (random_tree(counts[:tokens], rng), alike, grafted(alike, 1, counts, rng)):
        check_tree(tree)
        paths, own = Paths(tree), counts[: len(tree) + 1]
        margins = paths.log_odds(own)[paths.turns // 2] * (paths.turns % 2 * 2 - 1)
        np.testing.assert_allclose(np.multiply.reduceat(1 / (1 + np.exp(-margins)), paths.starts), own / own.sum())
        assert paths.lengths.max() < 4 * np.log2(len(own))


def test_a_tree_keeps_neighbours_together(rng):
    kinds = rng.integers(2, size=200)
    points = (rng.standard_normal((200, 5)) + 8 * kinds[:, None]).astype(np.float32)
    paths = Paths(grow_tree(points, np.ones(200), rng))
    assert len(set(zip(kinds, paths.turns[paths.starts + paths.lengths - 1], strict=True))) == 2


@pytest.mark.parametrize("tree", [[[-1, 1], [-2, -2]], [[-1, -2], [1, -3]], [[-1, 2], [-2, -3]]])
def test_what_is_no_tree_is_refused(tree):
    with pytest.raises(ValueError, match="each word once"):
        check_tree(np.array(tree))


def test_windows_stop_at_the_start_of_a_line():
    (batch,) = Windows(Text(np.array([0, 1, -1, 9, 2, -2], np.int32), 3), 2).in_order()
    assert batch.targets.tolist() == [2, 3, 0, 1, 4, 0]
    assert batch.inputs.tolist() == [[0, 0], [2, 0], [3, 2], [0, 0], [1, 0], [4, 1]]


def test_an_epoch_holds_every_token_after_its_own_predecessor(text, rng):
    def pairs(batches):
        return Counter(pair for inputs, targets in batches for pair in zip(inputs.flat, targets, strict=True))

    expected, steps = pairs(Windows(text, 1).in_order()), -(-len(text) // 12)
    for batches in (Windows(text, 1), Streams(text, 4)):
        batches.shuffle(rng)
        assert pairs(batches.batch(step, 12) for step in range(steps)) >= expected
    assert batches.batch(1, 12).inputs[0].tolist() == batches.batch(0, 12).targets[-3:].tolist()
