import numpy as np
import pytest
from support import planted_lines, purity

import wordvane
from wordvane.kernels import glove
from wordvane.kernels.simd import LINE, round_up
from wordvane.kernels.target import LANES
from wordvane.run import RunOptions
from wordvane.training.blocks import count_blocks


def fit(source, **options):
    return wordvane.train(source, "glove", **{"progress": False, **options})


@pytest.fixture(scope="module")
def corpus():
    """Large enough for several groups."""
    return wordvane.Corpus(planted_lines(groups=20, size=30, lines=2000), progress=False)


@pytest.fixture
def run():
    with RunOptions(threads=2, progress=False).start() as started:
        yield started


def twin(weights, cells, frozen, rate):
    """train_block in float64. `weights` are the words, the contexts and their states."""
    words, contexts, word_state, context_state = weights
    loss = 0
    for first in range(0, len(cells), glove.BATCH):
        old_words, old_contexts, old_word_state, old_context_state = (part.copy() for part in weights)
        for i, j, target, weight in cells[first : first + glove.BATCH].tolist():
            u, v = old_words[i], old_contexts[j]
            word_steps, context_steps = old_word_state[i, 1:] ** -0.5, old_context_state[j, 1:] ** -0.5
            error = u @ v + word_state[i, 0] + context_state[j, 0] - target
            slope = weight * error
            loss += slope * error / 2
            gain = weight * (word_steps[1] * v @ v + context_steps[1] * u @ u)
            capped = slope * min(1, 1 / (rate * gain))
            for state, steps, other in ((word_state[i], word_steps, v), (context_state[j], context_steps, u)):
                state += -capped * steps[0], slope**2, np.mean((rate * slope * other) ** 2)
            step = rate * capped
            words[i], contexts[j] = (
                words[i] - step * word_steps[1] * contexts[j] * (not frozen[i]),
                contexts[j] - step * context_steps[1] * words[i],
            )
    return loss


@pytest.mark.parametrize(("dim", "scale"), [(1, 1), (13, 0.3), (16, 0.3), (37, 1)])
def test_the_kernel_equals_its_twin(dim, scale):
    rng, size, width = np.random.default_rng(dim), 9, round_up(dim, LANES)
    stride = round_up(width + 4, LINE)
    rows = np.zeros((2, size, stride), np.float32)
    rows[..., :dim] = rng.normal(0, scale, (2, size, dim))
    rows[..., width : width + 3] = rng.uniform(1, 3, (2, size, 3))
    rows[0, :, width + glove.FROZEN] = frozen = np.arange(size) % 4 == 0
    cells = np.zeros(45, glove.CELL)
    cells["word"], cells["context"] = rng.integers(size, size=(2, len(cells)))
    cells["target"], cells["weight"] = rng.uniform(0.1, 1, (2, len(cells)))
    weights = [*rows[..., :dim], *rows[..., width : width + 3]]
    expected = [part.astype(float) for part in weights]
    expected_loss = twin(expected, cells, frozen, 0.05)

    plan, scratch = glove.Plan(width, stride, 0.05, 0.05**2 / dim, 1 / 0.05), np.ones(glove.SCRATCH, np.float32)
    loss = glove.train_block(rows.ravel(), cells, 0, size * stride, plan, scratch)
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    for actual, wanted in zip(weights, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-3, atol=1e-4)
    assert not rows[..., dim:width].any()


@pytest.mark.parametrize("side", ["left", "both"])
def test_blocks_hold_every_count_once_in_random_order(corpus, run, side):
    objective = wordvane.GloVe(window=4, side=side, x_max=3, alpha=0.5, dim=500).on_blocks(corpus, 1, None)
    blocks = count_blocks(objective, corpus, run)
    counts = wordvane.cooccurrences(corpus, window=4, side=side, weighting="harmonic", progress=False).toarray()
    groups, found, weights = objective.groups, np.zeros_like(counts), np.zeros_like(counts)
    assert groups > 1
    for i, j in np.ndindex(groups, groups):
        cells = blocks.get(i, j)
        places = cells["word"] * groups + i, cells["context"] * groups + j
        np.add.at(found, places, np.exp(cells["target"]))
        weights[places] = cells["weight"]
        assert 0.3 < np.mean(np.diff(places[0].astype(int)) < 0) < 0.7
    assert blocks.cells == np.count_nonzero(counts)
    np.testing.assert_allclose(found, counts, rtol=1e-5)
    np.testing.assert_allclose(weights, np.minimum(counts / 3, 1) ** 0.5, rtol=1e-5)


def test_the_loss_is_the_weighted_squared_error_of_the_saved_weights(corpus, run):
    model = fit(corpus, epochs=3, dim=20)
    counts = wordvane.cooccurrences(corpus, window=10, weighting="harmonic", progress=False).tocoo()
    (i, j), state = counts.coords, model.state
    errors = ((model.matrix - model.context_vectors)[i] * model.context_vectors[j]).sum(1) - np.log(counts.data)
    errors += state["word_state"][i, 0] + state["context_state"][j, 0]
    expected = np.mean(np.minimum(counts.data / 10, 1) ** 0.75 * errors**2) / 2

    trainer = model.method.trainer(corpus, run)
    trainer.restore(model)
    trainer.weights["word_state"][:, 1:] = trainer.weights["context_state"][:, 1:] = 1e30  # nothing moves
    total, cases = trainer.advance(0, range(trainer.steps)).sum(0)
    assert (total / cases, cases) == (pytest.approx(expected, rel=1e-4), counts.nnz)
    assert model.losses == sorted(model.losses, reverse=True)


@pytest.mark.parametrize(("threads", "memory"), [(2, None), (7, "3MB"), (3, "50kB")])
def test_threads_and_memory_change_no_bit(corpus, threads, memory, tmp_path):
    expected = fit(corpus, epochs=2, threads=1)
    model = fit(corpus, epochs=2, threads=threads, memory=memory, temp_dir=tmp_path)
    assert model.matrix.tobytes() == expected.matrix.tobytes()
    assert model.losses == expected.losses
    assert not list(tmp_path.iterdir())


def test_another_seed_gives_other_vectors(corpus):
    assert not np.allclose(fit(corpus, epochs=1, seed=1).matrix, fit(corpus, epochs=1, seed=2).matrix)


def test_training_goes_on_from_any_step_bit_for_bit(corpus, run):
    method = wordvane.GloVe(epochs=2)
    whole, resumed = method.trainer(corpus, run), method.trainer(corpus, run)
    assert whole.steps > 2
    whole.advance(0, range(whole.steps))
    whole.advance(1, range(2))
    for name, weights in whole.weights.items():
        resumed.weights[name][:] = weights
    losses = whole.advance(1, range(2, whole.steps))
    assert resumed.advance(1, range(0)).shape == (0, 2)
    np.testing.assert_array_equal([resumed.advance(1, range(s, s + 1))[0] for s in range(2, whole.steps)], losses)
    np.testing.assert_equal(resumed.release(), whole.release())


@pytest.mark.parametrize("length", [1, 50])
def test_frozen_words_keep_every_bit_and_long_vectors_are_stable(corpus, run, length):
    frozen = np.arange(len(corpus.words)) % 3 == 0
    trainer = wordvane.GloVe(epochs=5).trainer(corpus, run, frozen)
    words = trainer.weights["word"]
    words[:] = np.random.default_rng(0).normal(0, length / 10, words.shape)
    words[:, 0] = -0.0
    before = words.copy()
    losses = [np.divide(*trainer.advance(epoch, range(trainer.steps)).sum(0)) for epoch in range(5)]
    assert words[frozen].tobytes() == before[frozen].tobytes()
    assert (words[~frozen] != before[~frozen]).any(1).all()
    assert losses[-1] < losses[0] < trainer.worst_loss


def test_counts_may_be_unsorted_or_zero(run):
    corpus = wordvane.Corpus(planted_lines(), progress=False)
    expected = wordvane.cooccurrences(corpus, progress=False)
    corpus = corpus.replace(words=[*corpus.words, "unseen"], counts=np.r_[np.zeros(20, int), corpus.counts[20:], 0])
    assert wordvane.cooccurrences(corpus, progress=False)[:-1, :-1].toarray().tolist() == expected.toarray().tolist()
    assert np.isfinite(wordvane.GloVe(epochs=2).fit(corpus, run).matrix).all()


def test_the_defaults_recover_planted_groups(corpus):
    assert purity(fit(corpus)) > 0.95


def test_context_vectors_can_be_left_out(planted):
    added, plain = fit(planted, epochs=2), fit(planted, epochs=2, add_context=False)
    np.testing.assert_array_equal(added.matrix, plain.matrix + plain.context_vectors)


def test_too_high_a_rate_is_an_error_that_names_it():
    with pytest.raises(wordvane.DivergedError, match="learning_rate"):
        fit(planted_lines(groups=3), dim=500, learning_rate=10)


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param([["a", "b"]], id="one pair"),
        pytest.param([["a", "b"] * 50_000], id="two words"),
        pytest.param([["hub", f"w{at % 300}"] for at in range(60_000)], id="one hub"),
        pytest.param([[f"w{at % 50}"] * 200 for at in range(100)], id="repeats"),
        pytest.param(planted_lines(groups=3, lines=5000), id="30 words"),
    ],
)
@pytest.mark.parametrize("dim", [1, 500])
def test_the_defaults_never_diverge(lines, dim):
    model = fit(lines, dim=dim, min_count=1)
    assert np.isfinite(model.matrix).all()
    assert model.losses[-1] <= model.losses[0]


def test_the_end_of_a_long_line_is_trained():
    model = fit([["a", "b"] * 5000 + ["x", "y"] * 50], dim=4)
    assert (model.state["word_state"][:, 1] > 1).all()
