"""Skip-gram on blocks of counts."""

import math

import numpy as np
import pytest
from support import planted_lines, purity

import wordvane
from wordvane.kernels import pairs
from wordvane.kernels.random import alias_table
from wordvane.kernels.registers import ROWS
from wordvane.kernels.simd import LINE, round_up
from wordvane.kernels.target import LANES
from wordvane.kernels.tile import new_tile
from wordvane.methods.word2vec.averaging import average_with_contexts
from wordvane.run import RunOptions
from wordvane.training.blocks import count_blocks


def train(source, **options):
    return wordvane.train(source, **{"reproducible": True, "progress": False, **options})


@pytest.fixture(scope="module")
def corpus():
    """Large enough for several groups."""
    return wordvane.Corpus(planted_lines(groups=20, size=30, lines=4000), progress=False)


@pytest.fixture(scope="module")
def model(corpus):
    return train(corpus, epochs=4, threads=1)


@pytest.mark.parametrize(("threads", "memory"), [(2, None), (7, "3MB"), (3, "50kB")])
def test_threads_and_memory_change_no_bit(corpus, model, threads, memory):
    again = train(corpus, epochs=4, threads=threads, memory=memory)
    assert again.matrix.tobytes() == model.matrix.tobytes()
    assert again.losses == model.losses


def test_a_stopped_run_resumes_bit_for_bit_on_other_threads(corpus, model, tmp_path):
    options = {"epochs": 4, "checkpoint": tmp_path / "run"}
    assert len(train(corpus, **options, threads=2, callback=lambda so_far: len(so_far.losses) == 2).losses) == 2
    assert train(corpus, **options, threads=5, resume=True).matrix.tobytes() == model.matrix.tobytes()


def test_another_seed_gives_other_vectors(corpus, model):
    assert not np.allclose(train(corpus, epochs=4, seed=2).matrix, model.matrix)


def test_it_reaches_the_loss_of_training_on_the_text(corpus, model):
    assert purity(model) > 0.95
    assert model.losses[-1] == pytest.approx(train(corpus, epochs=4, reproducible=False).losses[-1], rel=0.02)


@pytest.mark.parametrize("options", [{}, {"window": "all"}, {"window": 1}, {"window": 5000, "negative": 40}], ids=str)
def test_every_variant_recovers_planted_groups(planted, options):
    assert purity(train(planted, dim=7, **options)) > 0.95


def test_the_untrained_loss_is_ln_2_for_each_word_scored(corpus):
    losses = train(corpus, learning_rate=1e-12, negative=7, epochs=2).losses
    assert losses == pytest.approx([8 * math.log(2)] * 2, rel=0.01)


@pytest.mark.parametrize(
    "lines",
    [[["a", "b"]], [["a", "b"] * 50_000], [["hub", f"w{at % 300}"] for at in range(60_000)]],
    ids=["one pair", "two words", "one hub"],
)
def test_the_defaults_never_diverge(lines):
    found = train(lines, min_count=1, dim=50)
    assert np.isfinite(found.matrix).all()
    assert found.losses[-1] <= found.losses[0]


@pytest.mark.parametrize("reproducible", [True, False])
def test_a_sample_that_leaves_nothing_is_refused(planted, reproducible):
    with pytest.raises(wordvane.WordvaneError, match=r"--sample.*skip every word"):
        train(planted, sample=1e-15, reproducible=reproducible)


def test_frozen_words_keep_every_bit(corpus, model):
    held = model.words[::3]
    again = train(corpus, epochs=1, pretrained=model, freeze=held)
    assert again[held].tobytes() == model[held].tobytes()
    assert (again[model.words[1]] != model[model.words[1]]).any()


@pytest.mark.parametrize("options", [{"subwords": True}, {"objective": "hierarchical"}, {"method": "cbow"}], ids=str)
def test_what_cannot_be_reproducible_is_refused(planted, options):
    with pytest.raises(wordvane.WordvaneError, match="--reproducible"):
        train(planted, **options)


def test_the_pairs_and_the_noise_drawn_are_those_of_the_text(corpus):
    objective = wordvane.SkipGram(sample=0, dim=500).resolve(corpus).on_blocks(corpus, 1, None)
    with RunOptions(progress=False).start() as run:
        blocks = count_blocks(objective, corpus, run)
    groups, size, draws = objective.groups, len(corpus.words), 20
    assert groups > 1
    found, noise = np.zeros((size, size)), np.zeros(size)
    for i, j in np.ndindex(groups, groups):
        for seed in range(draws * objective.sweeps):
            contexts, bundles = np.zeros(100_000, np.uint16), np.zeros(100_000, pairs.BUNDLE)
            bundles = bundles[: pairs.draw_bundles(blocks.get(i, j), 1000 * seed, contexts, bundles)]
            listed = np.sort(bundles)
            pairs.gather_tiles(bundles, np.empty((9, ROWS), pairs.BUNDLE), np.zeros(9, np.int64))
            np.testing.assert_array_equal(np.sort(bundles), listed)
            bundles = np.sort(bundles, order="start")
            words = bundles["word"] * groups + i
            owners = np.repeat(words, bundles["length"])
            np.add.at(found, (owners, contexts[: len(owners)] * groups + j), 1 / draws)
            np.add.at(noise, words, bundles["noise"] / draws)
    expected = wordvane.cooccurrences(corpus, window=5, weighting="ramp", progress=False).toarray() / 5
    np.testing.assert_allclose(found, expected, atol=0.6)
    assert not found[expected == 0].any()
    np.testing.assert_allclose(noise, expected.sum(1), rtol=0.01)


@pytest.mark.parametrize("dim", [1, 17, 100])
def test_a_tile_of_bundles_equals_its_twin(dim):
    rng, stride, size, rate = np.random.default_rng(dim), round_up(dim, LINE), 40, 0.001
    rows = np.zeros((2 * size + 1, stride), np.float32)
    rows[: 2 * size, :dim] = rng.normal(size=(2 * size, dim)) / dim**0.25
    contexts = rng.permutation(size).astype(np.uint16)
    bundles = np.array([(3, 8, 0, 7.5), (9, 2, 8, 0.0), (1, 0, 10, 1.0)], pairs.BUNDLE)
    noise_word, frozen = contexts[-1], np.arange(size) == 9

    words, outputs = rows[:size].astype(float), rows[size:-1].astype(float)
    positive, seen = np.zeros((2, size, size))
    for word, length, start, noise in bundles.tolist():
        positive[word, contexts[start : start + length]] = 1
        seen[word, noise_word] = 5 * noise
    scores, seen = words @ outputs.T, seen + positive
    steps = rate * (positive - seen / (1 + np.exp(-scores)))

    plan = pairs.Plan(round_up(dim, LANES), 5, np.full(9, 6), np.ones(9, np.int64), 1 << 31)
    where = pairs.Rows(0, size * stride, stride, 2 * size * stride)
    table = alias_table((np.arange(size) == noise_word).astype(float))
    loss, cases = pairs.train_bundles(
        rows.ravel(), bundles, contexts, where, plan, table, frozen, 1, rate, new_tile(80, dim), np.zeros(8, np.int64)
    )
    assert (loss, cases) == (pytest.approx((seen * np.logaddexp(0, scores) - positive * scores).sum(), rel=1e-4), 10)
    # The noise word is listed six times, and each meets the row as the one before left it.
    np.testing.assert_allclose(rows[:size] - words, ~frozen[:, None] * (steps @ outputs), rtol=0.05, atol=5e-4)
    np.testing.assert_allclose(rows[size:-1] - outputs, steps.T @ words, rtol=1e-3, atol=1e-6)


def test_averaging_recovers_reflected_vectors_from_noise_and_keeps_the_scores():
    rng, signs = np.random.default_rng(0), np.r_[-1, -1, np.ones(10)]
    true, noise = rng.normal(size=(5000, 12)), rng.normal(size=(2, 5000, 12)) / 3
    axes = np.linalg.qr(rng.normal(size=(13, 13)))[0]
    words = (np.c_[true + noise[0], np.ones(5000)] @ axes).astype(np.float32)
    contexts = (np.c_[true * signs + noise[1], np.full(5000, -3)] @ axes).astype(np.float32)
    scores = true[:300] @ (true * signs).T - 3
    error = np.abs(words[:300] @ contexts.T - scores).mean()

    average_with_contexts(words, contexts)
    expected = np.c_[(true + (2 * noise[0] + noise[1] * signs) / 3) * np.where(signs < 0, 1.2, 1), np.full(5000, 0.7)]
    assert np.abs(words @ axes.T - expected).mean() < 0.02
    assert np.abs(words[:300] @ contexts.T - scores).mean() < error


@pytest.mark.parametrize("value", [0, np.inf, np.nan])
def test_averaging_leaves_empty_and_diverged_weights_alone(value):
    words, contexts = np.full((2, 5, 3), value, np.float32)
    average_with_contexts(words, contexts)
    np.testing.assert_array_equal([words, contexts], np.full((2, 5, 3), value))


def test_only_a_fresh_run_without_added_contexts_is_averaged(corpus, model):
    added = train(corpus, epochs=4, add_context=True)
    words, contexts = added.matrix - added.context_vectors, added.context_vectors.copy()
    average_with_contexts(words, contexts)
    np.testing.assert_allclose(model.matrix, words, atol=1e-3)
    tuned = train(corpus, epochs=1, update=model, learning_rate=1e-12)
    np.testing.assert_allclose(tuned.matrix, model.matrix, atol=1e-6)


def test_resuming_a_finished_run_does_not_average_again(corpus, model, tmp_path):
    options = {"epochs": 4, "checkpoint": tmp_path / "run"}
    train(corpus, **options, callback=lambda so_far: len(so_far.losses) == 4)
    assert train(corpus, **options, resume=True).matrix.tobytes() == model.matrix.tobytes()
