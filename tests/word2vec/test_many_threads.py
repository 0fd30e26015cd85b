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
def distribute(weights, stride, parts, composed, base, distinct):
    ngrams.distribute(weights, stride, parts, composed, base, distinct)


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
    withheld = parts and parts._replace(gains=np.zeros_like(parts.gains), check_overlap=False)
    turns, waiting = itertools.cycle(trainer.workspaces), {}

    def exchange():
        for space, _ in trainer.workspaces:
            sync_all(flat, tables.schedule, space.base + SCRATCH_ROWS * plan.stride, plan.stride)

    def deliver(space, composed):
        if distinct := waiting.pop(space.base, 0):
            base = space.base + (SCRATCH_ROWS + 2 * plan.hot_outputs) * plan.stride
            copies = flat[base : base + 2 * distinct * plan.stride].reshape(distinct, 2, -1)
            copies[:, 0] += copies[:, 1]  # the kernel has turned each trained copy into its change
            distribute(flat, plan.stride, parts, composed, base, distinct)

    exchange()
    for epoch in range(trainer.epochs):
        ids, seed, starts, rates = trainer.batch(epoch, range(trainer.steps))
        for step, start in enumerate(starts):
            space, composed = next(turns)
            deliver(space, composed)
            task = starts[step : step + 1], rates[step : step + 1], np.zeros(1, np.int64), np.zeros((1, 2))
            train_slices(flat, ids, plan, tables, space, trainer.noise, trainer.tree, withheld, composed, seed, *task)
            if parts:
                stop = min(start + plan.slice_length, len(ids))
                size = fill_token_buffer(ids, start, stop, plan.window, tables.keep, seed, space.buffer)[2]
                waiting[space.base] = len(np.unique(space.buffer.words[:size]))
    for workspace in trainer.workspaces:
        deliver(*workspace)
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
