import sys

import numpy as np
import pytest

import wordvane
from wordvane import WordvaneError
from wordvane.methods.registry import METHODS
from wordvane.run import RunOptions


def assert_same(first, second):
    for part in ("matrix", "parameters", "state", "losses"):
        np.testing.assert_equal(getattr(first, part), getattr(second, part))


def interrupt_after(reports):
    def report(event):
        nonlocal reports
        if event.stage == "Training" and (reports := reports - 1) < 0:
            raise KeyboardInterrupt

    return report


def trainer_of(method, lines, **options):
    corpus = wordvane.Corpus(lines, min_count=1, progress=False)
    with RunOptions(threads=1, progress=False).start() as run:
        return METHODS[method](**options).resolve(corpus).trainer(corpus, run)


def test_resuming_is_exact(fit, long_tailed, tmp_path):
    """Stopped inside an epoch and at the end of one, which for hlbl is before and after the tree is learnt."""
    options = {"min_count": 1, "max_words": 700, "dropout": 0.2}
    going_on = options | {"checkpoint": tmp_path / "run", "resume": True}
    with pytest.raises(KeyboardInterrupt):
        fit(long_tailed, **going_on, progress=interrupt_after(2))
    assert wordvane.load(tmp_path / "run", mmap=False).position.step > 0
    assert fit(long_tailed, **going_on, callback=lambda _: True).position.epoch == 1
    assert_same(fit(long_tailed, **going_on), fit(long_tailed, **options))


def test_a_callback_can_score_without_changing_the_run(fit, grammar, unseen):
    scores, model = [], fit(grammar[:500])
    assert_same(fit(grammar[:500], callback=lambda now: scores.append(now.perplexity(unseen))), model)
    assert scores[-1] == model.perplexity(unseen) < scores[0]


def test_further_training_learns_new_words_and_keeps_the_old(fit, model, grammar, long_tailed):
    lines = grammar[:500] + ["the owl here often hoots"] * 300 + [" ".join(line) for line in long_tailed[:100]]
    grown = fit(lines, update=model, min_count=1, epochs=6, freeze=["cat"])
    assert grown.words[: len(model)] == model.words
    assert len(grown) > 600
    assert [grown.predict(f"the {animal} here often")[0][0] for animal in ("owl", "dog")] == ["hoots", "barks"]
    np.testing.assert_array_equal(grown["cat"], model["cat"])
    found = grown.distribution("the")
    assert found.words.sum() + found.unknown + found.end == pytest.approx(1, abs=1e-5)
    hardly = fit(lines, update=model, min_count=1, epochs=1, learning_rate=1e-6)
    assert hardly.predict("the cow there never")[0][0] == "moos"


def test_further_training_refuses_another_structure_or_a_damaged_state(fit, method, saved, grammar):
    for change in {"nnlm": [{"hidden": 17}, {"direct": True}], "hlbl": [{"history": 6}], "rnnlm": [{"dim": 8}]}[method]:
        with pytest.raises(WordvaneError, match="cannot change"):
            fit(grammar, update=saved, **change)
    damaged = wordvane.load(saved)
    damaged.state["vectors_squares"] = np.ones(99, np.float32)
    with pytest.raises(WordvaneError, match="damaged"):
        fit(grammar, update=damaged)


def test_frozen_pretrained_vectors_stay_while_the_rest_learns(fit, model, grammar, unseen):
    start = wordvane.Vectors(model.words, np.random.default_rng(0).standard_normal(model.matrix.shape))
    trained = fit(grammar, pretrained=start, freeze_all=True, epochs=4)
    np.testing.assert_array_equal(trained.matrix, start.matrix)
    assert trained.perplexity(unseen) < 2.5


def test_the_callers_pytorch_settings_neither_matter_nor_change(fit, torch, grammar):
    before = torch.get_num_threads(), torch.get_rng_state().tolist()
    plain = fit(grammar[:200], threads=3)
    assert (torch.get_num_threads(), torch.get_rng_state().tolist()) == before
    with torch.inference_mode(), torch.autocast("cpu"):
        assert_same(fit(grammar[:200], threads=3), plain)
    assert not np.array_equal(fit(grammar[:200], seed=2).matrix, plain.matrix)


def test_a_tiny_corpus_trains_with_the_defaults(method):
    model = wordvane.train(["a b c", "c b a"], method, min_count=1, progress=False)
    assert model.predict("a b")[0][0] == "c"


def test_a_wild_rate_is_reported(fit, planted):
    with pytest.raises(wordvane.DivergedError):
        fit(planted[:300], learning_rate=1e4)


@pytest.mark.parametrize("name", ["nnlm", "hlbl", "rnnlm"])
def test_training_without_pytorch_gives_the_install_line(name, grammar, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(WordvaneError, match=r"pip install .*\[torch\]"):
        wordvane.train(grammar, name, progress=False)


@pytest.mark.usefixtures("torch")
def test_a_learnt_tree_beats_a_random_one():
    """Each of 30 kinds of word is followed by the next kind, which a tree can only use if it keeps a kind together."""
    rng = np.random.default_rng(0)
    kinds = (rng.integers(30, size=(2200, 1)) + np.arange(10)) % 30
    lines = (kinds * 10 + rng.integers(10, size=kinds.shape)).tolist()
    options = {"dim": 8, "history": 1, "batch_size": 256, "epochs": 6, "progress": False}
    learnt, random = (
        wordvane.train(lines[200:], "hlbl", tree=tree, **options).perplexity(lines[:200])
        for tree in ("learnt", "random")
    )
    assert learnt < 0.9 * random


@pytest.mark.parametrize("direct", [False, True])
def test_gradients_are_autograds(method, torch, long_tailed, direct):
    """With huge sums of squares, AdaGrad's step is the gradient times a constant."""
    from wordvane.methods.neural.networks import network_of

    extra = {"hidden": 70, "direct": direct} if method == "nnlm" else {}
    trainer = trainer_of(method, long_tailed, dim=40, batch_size=128, **extra)
    rng, arrays = np.random.default_rng(0), trainer.arrays
    for name in ("vectors", *trainer.shapes):
        arrays[name][:] = rng.normal(0, 0.1, arrays[name].shape)
    for name in filter(lambda name: name.endswith("_squares"), arrays):
        arrays[name][:] = 1e12
    trainer.batches.shuffle(rng)
    inputs, targets = trainer.batches.batch(0, 128)
    network, rows = network_of(trainer.method, arrays, "cpu"), torch.tensor(arrays["vectors"][inputs])
    twin = network_of(trainer.method, arrays, "cpu")
    leaves = {name: twin.weights[name].clone().requires_grad_() for name in trainer.shapes}
    twin.weights.update(leaves)

    given = rows.clone().requires_grad_()
    if method == "rnnlm":
        states = [torch.ones(8, 40)]
        for vectors, tokens in zip(given, torch.tensor(inputs), strict=True):
            states.append(torch.tanh(vectors + (states[-1] * (tokens != 0)[:, None]) @ leaves["recurrent"].T))
        expected = torch.cat(states[1:])
    else:
        expected = twin.forward(inputs, given, None)[0]
    wanted = -twin.output.log_probabilities(expected, targets).sum()
    wanted.backward()

    features, backward = network.forward(inputs, rows, torch.ones(8, 40))
    loss, back, gradients = network.output.learn(features, targets, 1e6)
    back, inner = backward(back)
    torch.testing.assert_close(loss, wanted)
    torch.testing.assert_close(back, given.grad, atol=1e-4, rtol=1e-3)
    for name, leaf in leaves.items():
        found = (gradients | inner).get(name, leaf.detach() - network.weights[name])
        torch.testing.assert_close(found, leaf.grad, atol=1e-4, rtol=1e-3)


def test_no_tensor_of_a_step_stays_on_the_processor(method, torch, long_tailed):
    """The meta device stands in for a card."""
    calls = []

    class OneDevice(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), named=None):
            given = [*arguments, *(named or {}).values()]
            calls.append((function.__name__, {each.device.type for each in given if torch.is_tensor(each)}))
            return function(*arguments, **named or {})

    trainer = trainer_of(method, long_tailed, dim=40, dropout=0.1)
    trainer.device = torch.device("meta")
    trainer.batches.shuffle(np.random.default_rng(0))
    with OneDevice():
        assert trainer._step(0).is_meta
        output, features = trainer.network.output, torch.empty(2, 192 if method == "nnlm" else 40, device="meta")
        assert output.distribution(features[:1]).is_meta
        assert output.log_probabilities(features, np.array([1, 4500])).is_meta
    assert {name for name, devices in calls if "cpu" in devices} == {"to"}


def test_a_device_with_its_own_memory_gives_the_same_model(fit, torch, grammar, monkeypatch):
    expected = fit(grammar[:500])
    monkeypatch.setattr("wordvane.methods.neural.networks.Weights.put", lambda _, array: torch.tensor(array))
    assert_same(fit(grammar[:500], callback=lambda _: None), expected)
