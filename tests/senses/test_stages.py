"""Two stages behave as one run: progress, callbacks, Ctrl-C, resuming and further training."""

import copy
import signal

import numpy as np
import pytest
from support import planted_lines

import wordvane
from wordvane import WordvaneError

SHORT = {"epochs": 6, "sense_epochs": 2}


@pytest.fixture(scope="module")
def whole(fit):
    return fit(**SHORT)


def assert_same(a, b):
    assert len(a.senses("bank")) == 2
    for part in ("matrix", "context_vectors", "parameters", "state", "losses"):
        np.testing.assert_equal(getattr(a, part), getattr(b, part))


def test_the_first_stage_is_skipgram_and_the_second_trains_the_senses(fit, merged):
    seen, events = [], []
    fit(**SHORT, callback=seen.append, progress=events.append)
    assert [len(model.senses("bank")) for model in seen] == [1] * 6 + [2] * 2
    plain = wordvane.train(merged, dim=20, epochs=6, threads=1, progress=False)
    np.testing.assert_array_equal(seen[5].matrix, plain.matrix)
    assert (seen[6].sense_vectors("bank") != seen[7].sense_vectors("bank")).any(axis=1).all()
    finished = [event.stage for event in events if event.unit and event.done == event.total]
    assert finished == ["Finding senses", "Labelling", "Training"]


@pytest.mark.parametrize("after", [2, 6, 7])
def test_resuming_at_any_epoch_changes_no_bit(fit, whole, tmp_path, after):
    fit(**SHORT, checkpoint=tmp_path / "run", callback=lambda model: len(model.losses) == after)
    assert wordvane.load(tmp_path / "run").position.epoch == after
    assert_same(fit(**SHORT, checkpoint=tmp_path / "run", resume=True), whole)


@pytest.mark.parametrize("stage", ["Finding senses", "Labelling"])
def test_ctrl_c_between_the_stages_acts_at_once(fit, whole, tmp_path, stage):
    def interrupt(event):
        if event.stage == stage:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        fit(**SHORT, checkpoint=tmp_path / "run", checkpoint_every=1000, progress=interrupt)
    stopped = wordvane.load(tmp_path / "run")
    assert (stopped.position.epoch, stopped.position.step) == (6, 0)
    assert_same(fit(**SHORT, checkpoint=tmp_path / "run", resume=True), whole)


def test_further_training_keeps_the_senses(fit, model):
    lines = [" ".join(line).replace("g0w0", "bank").replace("g1w1", "new") for line in planted_lines(groups=2, seed=5)]
    later = fit(lines, update=model, freeze=["mercury"])
    assert later.words[: len(model)] == model.words
    assert later.most_similar("new")[0][0].startswith("g1w")
    assert later.sense("bank", "new bank g0w1 g0w2") == model.sense("bank", "bank g0w1 g0w2")
    assert (later.sense_vectors("bank") != model.sense_vectors("bank")).any()
    np.testing.assert_array_equal(later.sense_vectors("mercury"), model.sense_vectors("mercury"))
    np.testing.assert_array_equal(later["mercury"], model["mercury"])
    with pytest.raises(WordvaneError, match=r"keeps the model's senses.*--max-senses"):
        fit(lines, update=model, max_senses=3)


def test_a_small_update_keeps_the_senses_and_starts_from_an_assigned_matrix(fit, model):
    changed = copy.copy(model)
    changed.matrix = model.matrix + 0.1
    later = fit(["bank mercury g0w1 g1w1"] * 5, update=changed, epochs=100)
    np.testing.assert_allclose(later.sense_vectors("bank"), model.sense_vectors("bank") + 0.1, atol=0.03)


def test_a_frozen_pretrained_word_stays_whole(fit, model):
    again = fit(pretrained=model, freeze=["bank"])
    np.testing.assert_array_equal(again.sense_vectors("bank"), [model["bank"]])
    assert len(again.senses("mercury")) == 3


def test_a_corpus_too_small_for_senses_still_gives_vectors(fit, tmp_path):
    fit(["a b c d"] * 6).save(tmp_path / "model")
    assert wordvane.load(tmp_path / "model").sense_probabilities("a", "a b").tolist() == [1]
