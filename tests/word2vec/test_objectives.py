"""A whole epoch of each trainer against the objective's definition, written out pair by pair."""

import heapq

import numpy as np
import pytest

import wordvane
from wordvane.kernels.hierarchical import huffman_links
from wordvane.methods.registry import METHODS
from wordvane.methods.word2vec.outputs import log_probabilities, word_paths
from wordvane.run import RunOptions

WINDOW, DIM, RATE, EPOCHS = 3, 3, 1e-6, 10**7
MODELS = pytest.mark.parametrize("method", ["skipgram", "cbow"])
OBJECTIVES = pytest.mark.parametrize("objective", ["negative", "hierarchical", "softmax"])


@pytest.fixture(scope="module")
def corpus():
    """Lines of one word, short lines, and lines that span several slices."""
    rng = np.random.default_rng(0)
    lengths = [1, 2, 1500, 1, 1, 3, *rng.integers(1, 12, 200), 700]
    return wordvane.Corpus(
        [rng.choice(list("abcde"), n, p=[0.4, 0.3, 0.15, 0.1, 0.05]) for n in lengths], progress=False
    )


def cases(corpus, method, fixed=True):
    """For each case: the shares of the inputs, the weights of the targets, and the size of the context."""
    lines = np.split(corpus.ids, np.flatnonzero(corpus.ids < 0) + 1)
    centres, contexts = [], []
    for line in (line[:-1] for line in lines if len(line) > 2):
        for at, word in enumerate(line):
            distance = np.abs(np.arange(len(line)) - at)
            weights = (distance > 0) * (distance <= WINDOW) * (1 if fixed else (WINDOW + 1 - distance) / WINDOW)
            centres.append(np.eye(5)[word])
            contexts.append(np.bincount(line, weights, 5))
    centres, contexts = np.array(centres), np.array(contexts)
    sizes = contexts.sum(axis=1, keepdims=True)
    return (centres, contexts, np.ones_like(sizes)) if method == "skipgram" else (contexts / sizes, centres, sizes)


def total_loss(objective, counts, hidden, outputs, targets):
    scores = hidden @ outputs.T
    if objective == "softmax":
        surprise = np.log(np.exp(scores).sum(axis=1, keepdims=True)) - scores
    elif objective == "negative":
        noise = counts**0.75 / (counts**0.75).sum()
        surprise = np.logaddexp(0, -scores) + 5 * (np.logaddexp(0, scores) @ noise)[:, None]
    else:
        links, surprise = huffman_links(counts), np.zeros_like(targets)
        for word in range(len(counts)):
            link = links[word]
            while link >= 0:
                surprise[:, word] += np.logaddexp(0, scores[:, link // 2] * (-1 if link % 2 else 1))
                link = links[len(counts) + link // 2]
    return (targets * surprise).sum()


def gradient(function, point):
    nudges = np.eye(point.size).reshape(-1, *point.shape) * 1e-6
    return np.reshape([(function(point + nudge) - function(point - nudge)) / 2e-6 for nudge in nudges], point.shape)


def epoch(corpus, method, objective, *, fixed=True, threads=1, rate=RATE, repeats=1):
    """From random weights: those weights, their mean change in an epoch divided by the rate, and the mean loss."""
    options = {
        "dim": DIM,
        "window": WINDOW,
        "fixed_window": fixed,
        "sample": 0,
        "learning_rate": rate,
        "epochs": EPOCHS,
    }
    chosen = METHODS[method](objective=objective, **options).resolve(corpus)
    with RunOptions(threads=threads, progress=False).start() as run:
        trainer, rng = chosen.trainer(corpus, run), np.random.default_rng(1)
        before = [rng.uniform(-0.7, 0.7, weights.shape).astype(np.float32) for weights in trainer.weights.values()]
        changes, losses = [0, 0], 0
        for number in range(repeats):
            for weights, values in zip(trainer.weights.values(), before, strict=True):
                weights[:] = values
            losses += trainer.advance(number, range(trainer.steps)).sum(axis=0)
            changes = [
                c + (w - v) / rate / repeats for c, w, v in zip(changes, trainer.weights.values(), before, strict=True)
            ]
    return [values.astype(float) for values in before], changes, losses[0] / losses[1]


@MODELS
@OBJECTIVES
@pytest.mark.parametrize("threads", [1, 4])
def test_the_reported_loss_is_the_objective(corpus, method, objective, threads):
    repeats, tolerance = (20, 0.003) if objective == "negative" else (1, 1e-4)
    (inputs, outputs), _, loss = epoch(corpus, method, objective, threads=threads, rate=1e-12, repeats=repeats)
    shares, targets, _ = cases(corpus, method)
    expected = total_loss(objective, corpus.counts, shares @ inputs, outputs, targets) / targets.sum()
    assert loss == pytest.approx(expected, rel=tolerance)


@OBJECTIVES
@pytest.mark.parametrize(("method", "fixed"), [("skipgram", True), ("skipgram", False), ("cbow", True)])
def test_an_epoch_follows_the_gradient(corpus, method, objective, fixed):
    """CBOW follows word2vec's rule: each context word takes the hidden vector's whole gradient.

    That is the true gradient times the size of the context. The exact softmax takes the true one.
    """
    (inputs, outputs), changes, _ = epoch(corpus, method, objective, fixed=fixed, rate=2e-6, repeats=40)
    shares, targets, sizes = cases(corpus, method, fixed)
    scaled = targets if objective == "softmax" else targets * sizes
    expected = [
        -gradient(lambda x: total_loss(objective, corpus.counts, shares @ x, outputs, scaled), inputs),
        -gradient(lambda x: total_loss(objective, corpus.counts, shares @ inputs, x, targets), outputs),
    ]
    for change, wanted in zip(changes, expected, strict=True):
        assert np.linalg.norm(change - wanted) < 0.05 * np.linalg.norm(wanted)


@MODELS
@pytest.mark.parametrize("threads", [1, 2, 7])
def test_every_token_is_trained_once_an_epoch(corpus, method, threads):
    chosen = METHODS[method](dim=DIM, window=WINDOW, fixed_window=True, sample=0).resolve(corpus)
    with RunOptions(threads=threads, progress=False).start() as run:
        trainer = chosen.trainer(corpus, run)
        for number in range(3):
            assert trainer.advance(number, range(trainer.steps))[:, 1].sum() == cases(corpus, method)[1].sum()


@pytest.mark.parametrize("counts", [[1, 1], [5, 3, 3, 1, 1, 0], 2 ** np.arange(40), [3_000_000_000, 7, 9]])
def test_the_tree_is_huffmans_and_its_probabilities_add_up(counts):
    counts = np.array(counts, np.int64)
    owners, paths = word_paths(huffman_links(counts))
    heap, shortest = sorted(np.maximum(counts, 1).tolist()), 0
    while len(heap) > 1:
        merged = heapq.heappop(heap) + heapq.heappop(heap)
        shortest += merged
        heapq.heappush(heap, merged)
    assert np.maximum(counts, 1)[owners].sum() == shortest
    scores = np.random.default_rng(0).normal(size=len(counts) - 1)
    assert np.exp(log_probabilities(owners, paths, scores)).sum() == pytest.approx(1)
