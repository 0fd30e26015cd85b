"""Quality and stability with more threads than the machine has cores."""

import itertools
import lzma

import numpy as np
import pytest
from numba import njit
from support import planted_lines, purity

import wordvane
from wordvane import machine
from wordvane.kernels import ngrams
from wordvane.kernels.replicas import sync_all
from wordvane.kernels.windows import fill_token_buffer
from wordvane.kernels.word2vec import SCRATCH_ROWS, train_slices
from wordvane.run import RunOptions

METHODS = pytest.mark.parametrize("method", [wordvane.SkipGram, wordvane.CBOW])


@njit
def distribute(weights, stride, parts, composed, distinct):
    ngrams.distribute(weights, stride, parts, composed, distinct)


@njit
def refresh(weights, stride, parts, composed, step):
    ngrams.refresh_due(weights, stride, parts, composed, step)


def simulate(method, corpus, threads):
    """Train as if each thread had a core. Returns the trainer and its vectors.

    The threads take turns, slice by slice, and a slice's changes to the n-grams arrive only at its thread's next turn.
    That is as stale as real threads get.
    """
    with pytest.MonkeyPatch.context() as patch, RunOptions(threads=threads, progress=False).start() as run:
        patch.setattr(machine, "cores", lambda: threads)
        trainer = method.resolve(corpus).trainer(corpus, run)
    flat, plan, tables = trainer.flat, trainer.plan, trainer.tables
    parts = trainer.ngrams.parts if trainer.ngrams else None
    # With no turn ever due, the kernel leaves the kept copies to `refresh`.
    withheld = parts and parts._replace(gains=np.zeros_like(parts.gains), check_overlap=False, cycle=2**62)
    turns, waiting = itertools.cycle(trainer.workspaces), {}

    def exchange():
        for space in trainer.workspaces:
            sync_all(flat, tables.schedule, space.work.base + SCRATCH_ROWS * plan.stride, plan.stride)

    def deliver(space):
        if distinct := waiting.pop(space.work.base, 0):
            copies = flat[space.composed.base :][: 2 * distinct * plan.stride].reshape(distinct, 2, -1)
            copies[:, 0] += copies[:, 1]  # the kernel has turned each trained copy into its change
            distribute(flat, plan.stride, parts, space.composed, distinct)

    trainer.advance(0, range(0))
    exchange()
    for epoch in range(trainer.epochs):
        ids, seed, starts, rates = trainer.batch(epoch, range(trainer.steps))
        for step, start in enumerate(starts):
            deliver(space := next(turns))
            if parts:
                refresh(flat, plan.stride, parts, space.composed, epoch * trainer.steps + step)
            task = (
                2**61 + step,
                starts[step : step + 1],
                rates[step : step + 1],
                np.zeros(1, np.int64),
                np.zeros((1, 2)),
            )
            features = trainer.noise, trainer.tree, withheld, *space[1:]
            train_slices(flat, ids, plan, tables, space.work, *features, seed, *task)
            if parts:
                stop, buffer = min(start + plan.slice_length, len(ids)), space.work.buffer
                size = fill_token_buffer(ids, start, stop, plan.window, tables.keep, seed, buffer)[2]
                waiting[space.work.base] = np.count_nonzero(np.unique(buffer.words[:size]) >= len(parts.kept_uses))
    for space in trainer.workspaces:
        deliver(space)
    exchange()
    matrix = trainer.ngrams.vectors(trainer.weights["ngrams"]) if parts else trainer.weights["word"]
    return trainer, wordvane.Vectors(corpus.words, matrix)


@pytest.mark.parametrize("threads", [4, 64])
def test_copies_of_hot_rows_do_not_overshoot(threads):
    corpus = wordvane.Corpus(planted_lines(groups=2, size=5, lines=30_000), progress=False)
    trainer, vectors = simulate(wordvane.SkipGram(epochs=5), corpus, threads)
    assert trainer.plan.hot_inputs == trainer.plan.hot_outputs == 10
    assert purity(vectors) == 1
    assert vectors.norms.max() < 5


@METHODS
@pytest.mark.parametrize("threads", [4, 64])
@pytest.mark.parametrize("size", [5, 200])
def test_words_spelt_alike_do_not_diverge(method, threads, size):
    lines = planted_lines(size=size, lines=30_000)
    planted = sorted({word for line in lines for word in line})
    numbers = np.random.default_rng(0).permutation(10_000)
    names = {word: f"part-number-0000{number:04}" for word, number in zip(planted, numbers, strict=False)}
    corpus = wordvane.Corpus([[names[word] for word in line] for line in lines], progress=False)
    _, vectors = simulate(method(subwords=True, dim=32), corpus, threads)
    assert purity(wordvane.Vectors(planted, vectors[[names[word] for word in planted]])) > 0.95
    assert vectors.norms.max() < 5


@pytest.mark.slow
def test_subwords_do_not_get_worse_with_threads(data):
    with lzma.open(data / "wiki.txt.xz", "rt", encoding="utf-8") as file:
        corpus = wordvane.Corpus(list(itertools.islice(file, 50_000)), progress=False)
    method, analogies = wordvane.SkipGram(subwords=True, dim=48, epochs=5), data / "eval/questions-words.txt"
    few, many = (wordvane.evaluate(simulate(method, corpus, threads)[1], analogies)[0].value for threads in (2, 64))
    assert many > few - 0.015


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
def test_the_exact_softmax_learns_as_much_with_many_threads(method):
    corpus = wordvane.Corpus(planted_lines(groups=20, size=25, lines=8000), progress=False)
    options = {"objective": "softmax", "dim": 16, "epochs": 3, "progress": False}
    few, many = (wordvane.train(corpus, method, threads=threads, **options) for threads in (2, 64))
    assert many.losses[-1] == pytest.approx(few.losses[-1], rel=0.02)
    assert purity(many) > 0.95
