"""CBOW's windows, its position weights, the weight of its context vectors, and centring."""

import numpy as np
import pytest
from support import purity

import wordvane
from wordvane.kernels.word2vec import POSITION_RATE
from wordvane.run import RunOptions

WINDOW, RATE, REPEATS = 3, 3e-5, 800
QUIET = {"threads": 1, "progress": False}


@pytest.fixture(scope="module")
def corpus():
    rng = np.random.default_rng(0)
    return wordvane.Corpus([rng.choice(list("abcde"), n) for n in (1, 2, 150, 1, 3, 5, 8, 9, 17, 2)], progress=False)


def twin(corpus, inputs, outputs, positions, reaches):
    """The expected steps of one epoch at a rate of 1, by word2vec's rule."""
    changes = [np.zeros(weights.shape) for weights in (inputs, outputs, positions)]
    noise = 5 * corpus.counts**0.75 / (corpus.counts**0.75).sum()
    for line in np.split(corpus.ids, np.flatnonzero(corpus.ids < 0) + 1):
        for at, word in enumerate(line := line[:-1]):
            for left, right in reaches if len(line) > 1 else ():
                near = np.setdiff1d(np.arange(max(at - left, 0), min(at + right + 1, len(line))), at)
                offsets = near - at + WINDOW - (near > at)
                hidden = (inputs[line[near]] * positions[offsets]).mean(axis=0)
                chances, target = 1 / (1 + np.exp(-outputs @ hidden)), np.arange(5) == word
                errors = (target - (target + noise) * chances) / len(reaches)
                np.add.at(changes[0], line[near], positions[offsets] * (errors @ outputs))
                changes[1] += np.outer(errors, hidden)
                changes[2][offsets] += inputs[line[near]] * (errors @ outputs) * POSITION_RATE
    return changes


@pytest.mark.parametrize(
    "options",
    [
        {"dim": 19},
        {"dim": 19, "position_weights": True},
        {"dim": 3, "position_weights": True, "fixed_window": True},
    ],
    ids=str,
)
def test_an_epoch_matches_its_twin(corpus, options):
    method = wordvane.CBOW(window=WINDOW, sample=0, learning_rate=RATE, epochs=10**7, **options).resolve(corpus)
    with RunOptions(**QUIET).start() as run:
        trainer, rng = method.trainer(corpus, run), np.random.default_rng(1)
        before = [rng.uniform(-0.5, 0.5, weights.shape).astype(np.float32) for weights in trainer.weights.values()]
        changes = [np.zeros(weights.shape) for weights in before]
        for epoch in range(REPEATS):
            for weights, values in zip(trainer.weights.values(), before, strict=True):
                weights[:] = values
            trainer.advance(epoch, range(trainer.steps))
            for change, weights, values in zip(changes, trainer.weights.values(), before, strict=True):
                change += (weights - values) / RATE / REPEATS
    reaches = [(WINDOW, WINDOW)] if method.fixed_window else [(1, 3), (2, 2), (3, 1)]
    positions = before[2] if method.position_weights else np.ones((2 * WINDOW, method.dim))
    expected = twin(corpus, *before[:2], positions, reaches)
    for change, wanted, tolerance in zip(changes, expected, (0.06, 0.06, 0.2), strict=False):
        assert np.linalg.norm(change - wanted) < tolerance * np.linalg.norm(wanted)


@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
def test_only_position_weights_tell_before_from_after(objective):
    """The words of g0 come before a word of g2, and those of g1 after one."""
    members = np.random.default_rng(0).integers(8, size=(6000, 2))
    lines = [[f"g{n % 2}w{a}", f"g2w{b}"][:: -1 if n % 2 else 1] for n, (a, b) in enumerate(members)]
    options = {"dim": 16, "window": 1, "sample": 0, "epochs": 20, "objective": objective, **QUIET}
    plain, weighted = (wordvane.train(lines, "cbow", position_weights=on, **options) for on in (False, True))
    assert purity(weighted) == 1
    assert weighted.losses[-1] < plain.losses[-1] - 0.05


def test_the_context_weight_changes_only_the_sum(planted, tmp_path):
    usual, heavy = (wordvane.train(planted, "cbow", dim=8, context_weight=weight, **QUIET) for weight in (None, 2.5))
    np.testing.assert_allclose(heavy.matrix, usual.matrix + 1.5 * usual.context_vectors, atol=1e-5)
    heavy.save(tmp_path / "model.safetensors")
    for model in (heavy, wordvane.load(tmp_path / "model.safetensors")):
        assert dict(model.predict("g0w1 g0w2")) == pytest.approx(dict(usual.predict("g0w1 g0w2")), rel=1e-3)
    updated = [wordvane.train(planted[:200], update=model, **QUIET) for model in (usual, heavy)]
    np.testing.assert_allclose(updated[1].matrix, updated[0].matrix + 1.5 * updated[0].context_vectors, atol=1e-3)


@pytest.mark.parametrize("subwords", [False, True])
def test_centring_changes_only_the_finished_vectors(planted, subwords, tmp_path):
    options = {"dim": 100, "epochs": 3, "subwords": subwords, "context_weight": 2, **QUIET}
    plain, centred = (wordvane.train(planted, "cbow", centre=on, **options) for on in (False, True))
    values = np.linalg.svd(plain.matrix - plain.matrix.mean(axis=0), compute_uv=False)
    values[0] /= 4
    np.testing.assert_allclose(np.linalg.svd(centred.matrix, compute_uv=False), -np.sort(-values), atol=1e-3)
    centred.save(tmp_path / "model.safetensors")
    centred, words = wordvane.load(tmp_path / "model.safetensors"), ["g0w1", "g0w2", "g0w2x"]
    assert dict(centred.predict(words)) == pytest.approx(dict(plain.predict(words)), rel=1e-3)
    if subwords:
        assert {word[:2] for word, _ in centred.most_similar("g0w2x", topn=5)} == {"g0"}
    first, second = (wordvane.train(planted[:200], update=model, **QUIET) for model in (plain, centred))
    np.testing.assert_allclose(second.context_vectors, first.context_vectors, atol=1e-3)
    np.testing.assert_array_equal(second.state["centring"], centred.state["centring"])


def test_centring_leaves_frozen_words_alone(planted):
    model = wordvane.train(planted, dim=100, epochs=2, centre=True, **QUIET)
    np.testing.assert_array_equal(wordvane.train(planted, update=model, freeze_all=True, **QUIET).matrix, model.matrix)
    frozen = wordvane.train(
        planted, preset="best", subwords=False, pretrained=model, freeze_all=True, epochs=1, **QUIET
    )
    np.testing.assert_array_equal(frozen[model.words], model.matrix)


def test_a_model_with_position_weights_predicts_and_retires_words(planted):
    model = wordvane.train(planted, "cbow", dim=32, position_weights=True, centre=True, **QUIET)
    for each in (model, model.without(["g3w3"])):
        assert {word[:2] for word, _ in each.predict("g1w1 g1w2 g1w3", topn=5)} == {"g1"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"position_weights": True, "objective": "softmax"}, "needs --objective"),
        ({"position_weights": True, "window": "all"}, "no order"),
        ({"centre": True, "objective": "softmax"}, "needs --objective"),
        ({"context_weight": 2, "add_context": False}, "applies only where"),
        ({"context_weight": 2, "objective": "hierarchical"}, "applies only where"),
    ],
)
def test_options_that_cannot_be_honoured(options, message):
    with pytest.raises(wordvane.WordvaneError, match=message):
        wordvane.CBOW(**options)


@pytest.mark.parametrize("subwords", [False, True])
def test_callbacks_and_early_stops_get_centred_vectors(planted, subwords, tmp_path):
    options, seen = {"preset": "best", "dim": 100, "epochs": 3, "subwords": subwords, **QUIET}, []
    whole = wordvane.train(planted, callback=seen.append, **options)
    np.testing.assert_allclose(seen[-1].matrix, whole.matrix, atol=1e-5)
    stopped = wordvane.train(planted, callback=lambda _: True, checkpoint=tmp_path / "run", **options)
    np.testing.assert_allclose(stopped.matrix.mean(axis=0), 0, atol=1e-5)
    resumed = wordvane.train(planted, checkpoint=tmp_path / "run", resume=True, **options)
    np.testing.assert_array_equal(resumed.matrix, whole.matrix)
    stopped.save(tmp_path / "run")
    resumed = wordvane.train(planted, checkpoint=tmp_path / "run", resume=True, **options)
    np.testing.assert_allclose(resumed.matrix, whole.matrix, atol=1e-3)


def test_a_centred_update_with_frozen_words_stops_and_resumes(planted, tmp_path):
    model = wordvane.train(planted, dim=100, epochs=2, centre=True, **QUIET)
    options = {"update": model, "freeze": model.words[:20], **QUIET}
    stopped = wordvane.train(planted[:200], callback=lambda _: True, checkpoint=tmp_path / "run", **options)
    np.testing.assert_array_equal(stopped.matrix[:20], model.matrix[:20])
    assert np.linalg.norm(stopped.matrix - model.matrix) < 0.1 * np.linalg.norm(model.matrix)
    resumed = wordvane.train(planted[:200], checkpoint=tmp_path / "run", resume=True, **options)
    np.testing.assert_array_equal(resumed.matrix, wordvane.train(planted[:200], **options).matrix)


@pytest.mark.parametrize("centre", [False, True])
def test_frozen_words_rule_out_another_centring(planted, centre):
    model = wordvane.train(planted, "cbow", dim=8, epochs=1, centre=centre, **QUIET)
    with pytest.raises(wordvane.WordvaneError, match="frozen words would no longer fit"):
        wordvane.train(planted, update=model, centre=not centre, freeze=["g0w1"], **QUIET)


@pytest.mark.parametrize("change", [{"add_context": False}, {"context_weight": 10}])
def test_an_update_with_another_sum_is_centred_anew(planted, change):
    model = wordvane.train(planted, preset="best", dim=16, epochs=2, **QUIET)
    updated = wordvane.train(planted[:200], update=model, **change, **QUIET)
    np.testing.assert_allclose(updated.matrix.mean(axis=0), 0, atol=1e-5)


def test_position_weights_fix_the_window(planted):
    model = wordvane.train(planted, "cbow", dim=8, epochs=1, position_weights=True, **QUIET)
    with pytest.raises(wordvane.WordvaneError, match="has window 5, which further training cannot change"):
        wordvane.train(planted, update=model, window=3, **QUIET)


def test_a_context_weight_that_is_asked_for_is_never_dropped(planted):
    start = wordvane.train(planted, "cbow", dim=8, epochs=1, **QUIET)
    assert wordvane.train(planted[:200], "cbow", pretrained=start, context_weight=2, **QUIET).method.added_context == 2


def test_a_context_weight_of_one_resumes_a_run_without(planted, tmp_path):
    options = {"dim": 8, "epochs": 2, "checkpoint": tmp_path / "run", **QUIET}
    wordvane.train(planted, "cbow", callback=lambda _: True, **options)
    assert len(wordvane.train(planted, "cbow", context_weight=1, resume=True, **options).losses) == 2


@pytest.mark.parametrize("damage", [lambda rows: rows[:1], lambda rows: rows[:, :1], lambda rows: rows * np.nan])
def test_a_damaged_centring_is_named(planted, damage):
    model = wordvane.train(planted, "cbow", dim=8, epochs=1, centre=True, **QUIET)
    model.state["centring"] = damage(model.state["centring"])
    for use in (lambda: model.predict("g0w1"), lambda: wordvane.train(planted, update=model, **QUIET)):
        with pytest.raises(wordvane.WordvaneError, match="state is damaged"):
            use()


def test_the_command_turns_the_switches_of_the_preset_off(cli, planted, tmp_path):
    text, output = tmp_path / "text.txt", tmp_path / "model.safetensors"
    text.write_text("\n".join(map(" ".join, planted[:200])))
    cli("train", text, "-o", output, "--preset", "best", "--epochs", 1, "--no-centre", "--no-subwords")
    model = wordvane.load(output)
    assert (model.method.centre, model.subwords) == (False, None)
