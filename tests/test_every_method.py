"""What every method must do, also one that is not registered."""

import json

import numpy as np
import pytest
from support import planted_lines, purity, require_module
from toy import Averaging

import wordvane
from wordvane.methods.registry import METHODS

ALL = {**METHODS, "unregistered": Averaging()}
registered = pytest.mark.parametrize("method", METHODS)
every = pytest.mark.parametrize("method", ALL.values(), ids=ALL)
ITERATIVE = {name: kind for name, kind in ALL.items() if hasattr(kind, "trainer")}
iterative = pytest.mark.parametrize("method", ITERATIVE.values(), ids=ITERATIVE)


@pytest.fixture(autouse=True)
def _extras(request):
    method = request.getfixturevalue("method") if "method" in request.fixturenames else "skipgram"
    if METHODS.get(method, method).on_torch:
        require_module("torch")


def fit(source, method, **options):
    return wordvane.train(source, method, **{"dim": 4, "threads": 1, "progress": False, **options})


@pytest.mark.parametrize("threads", [1, 2, 7])
@every
def test_recovers_planted_groups(planted, method, threads):
    model = fit(planted, method, threads=threads)
    assert model.matrix.shape == (40, 4)
    assert model.matrix.dtype == np.float32
    assert purity(model) > 0.95


@every
def test_a_seed_repeats_bit_for_bit_from_any_source(planted, planted_file, method):
    corpus = wordvane.Corpus(planted_file, progress=False)
    first, second = fit(planted, method, seed=7), fit(corpus, method, seed=7)
    assert first.words == second.words
    assert first.matrix.tobytes() == second.matrix.tobytes()


@pytest.mark.parametrize("mmap", [True, False])
@registered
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


@registered
def test_trains_and_answers_on_the_command_line(cli, planted_file, method, tmp_path):
    path = tmp_path / "model.safetensors"
    assert not cli("train", planted_file, "-o", path, "--method", method, "--dim", 4).failed
    assert json.loads(cli("info", path, "--json").out)["method"] == method
    assert cli("similar", path, "g1w1", "--topn", 1).out.startswith("g1w")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [([], "no words"), (["a a a a a"], "one distinct word"), (["a b c"], "min_count"), (["a", "b"] * 9, "two tokens")],
)
@every
def test_a_corpus_with_nothing_to_learn_is_refused(method, lines, cause):
    with pytest.raises(wordvane.WordvaneError, match=cause):
        fit(lines, method)


@every
def test_an_option_of_no_use_is_refused(planted, method):
    with pytest.raises(wordvane.WordvaneError, match="has no option size"):
        fit(planted, method, size=10)


@iterative
def test_a_stopped_run_resumes_to_the_same_bits(planted, method, tmp_path):
    run = {"epochs": 3, "checkpoint": tmp_path / "run"}
    assert len(fit(planted, method, **run, callback=lambda _: True).losses) == 1
    resumed, unbroken = fit(planted, method, **run, resume=True), fit(planted, method, epochs=3)
    assert resumed.matrix.tobytes() == unbroken.matrix.tobytes()


@iterative
def test_a_saved_model_is_updated_with_a_new_word(planted, method, tmp_path):
    old = fit(planted, method)
    old.save(tmp_path / "model")
    more = [[word.replace("g1w3", "g1w_new") for word in line] for line in planted_lines(seed=1)]
    model = fit(more, method, update=tmp_path / "model")
    assert model.words == [*old.words, "g1w_new"]
    assert model.most_similar("g1w_new", topn=1)[0][0].startswith("g1w")


def test_each_method_is_registered_under_its_own_name():
    assert [kind.name for kind in METHODS.values()] == list(METHODS)
