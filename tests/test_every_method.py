"""What every registered method must do."""

import json

import numpy as np
import pytest
from support import purity, require_module

import wordvane
from wordvane.methods.registry import METHODS

pytestmark = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(autouse=True)
def _extras(method):
    if METHODS[method].on_torch:
        require_module("torch")


def fit(source, method, **options):
    return wordvane.train(source, method, **{"dim": 4, "threads": 1, "progress": False, **options})


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_recovers_planted_groups(planted, method, threads):
    model = fit(planted, method, threads=threads)
    assert model.matrix.shape == (40, 4)
    assert model.matrix.dtype == np.float32
    assert purity(model) > 0.95


def test_a_seed_repeats_bit_for_bit_from_any_source(planted, planted_file, method):
    corpus = wordvane.Corpus(planted_file, progress=False)
    first, second = fit(planted, method, seed=7), fit(corpus, method, seed=7)
    assert first.words == second.words
    assert first.matrix.tobytes() == second.matrix.tobytes()


@pytest.mark.parametrize("mmap", [True, False])
def test_a_saved_model_comes_back_whole(planted_file, method, mmap, tmp_path):
    model = fit(planted_file, method)
    model.save(tmp_path / "model")
    loaded = wordvane.load(tmp_path / "model", mmap=mmap)
    assert type(loaded) is type(model)
    assert (loaded.words, loaded.method, loaded.losses) == (model.words, model.method, model.losses)
    assert loaded.settings == model.settings
    for part in ("matrix", "counts", "context_vectors", "parameters", "state"):
        np.testing.assert_equal(getattr(loaded, part), getattr(model, part))
    texts = ["G0W1 g0w2, unknown", "", "g3w3"]
    assert loaded.embed(texts).shape == (3, 4)
    np.testing.assert_array_equal(loaded.embed(texts), model.embed(texts))


def test_trains_and_answers_on_the_command_line(cli, planted_file, method, tmp_path):
    path = tmp_path / "model.safetensors"
    assert not cli("train", planted_file, "-o", path, "--method", method, "--dim", 4).failed
    assert json.loads(cli("info", path, "--json").out)["method"] == method
    assert cli("similar", path, "g1w1", "--topn", 1).out.startswith("g1w")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [([], "no words"), (["a a a a a"], "one distinct word"), (["a b c"], "min_count"), (["a", "b"] * 9, "two tokens")],
)
def test_a_corpus_with_nothing_to_learn_is_refused(method, lines, cause):
    with pytest.raises(wordvane.WordvaneError, match=cause):
        fit(lines, method)


def test_an_option_of_no_use_is_refused(planted, method):
    with pytest.raises(wordvane.WordvaneError, match="has no option size"):
        fit(planted, method, size=10)
