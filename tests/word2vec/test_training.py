import gzip
import json
import math

import numpy as np
import pytest
from support import planted_lines, purity

import wordvane
from wordvane import WordvaneError
from wordvane.run import RunOptions
from wordvane.training.loop import Loop

MODELS = pytest.mark.parametrize("method", ["skipgram", "cbow"])
OBJECTIVES = pytest.mark.parametrize("objective", ["negative", "hierarchical", "softmax"])


def train(source, method="skipgram", **options):
    return wordvane.train(source, method, **{"dim": 16, "threads": 1, "progress": False, **options})


@MODELS
@pytest.mark.parametrize(
    "options",
    [
        {"objective": "hierarchical"},
        {"objective": "softmax"},
        {"subwords": True},
        {"window": "all"},
        {"window": 1, "dim": 7},
        {"window": 5000, "negative": 40},
        {"negative_exponent": -1},
        {"fixed_window": True, "threads": 2},
    ],
    ids=str,
)
def test_every_variant_recovers_planted_groups(planted, method, options):
    model = train(planted, method, **options)
    assert purity(model) > 0.95
    assert model.losses[-1] < model.losses[0]


@MODELS
@pytest.mark.parametrize("threads", [1, 4])
def test_the_untrained_loss_is_ln_2_for_each_word_scored(planted, method, threads):
    losses = train(planted, method, learning_rate=1e-12, negative=7, threads=threads).losses
    assert losses == pytest.approx([8 * math.log(2)] * len(losses), rel=1e-4)


@MODELS
@OBJECTIVES
def test_losses_agree_across_thread_counts(planted, method, objective):
    last = [train(planted, method, objective=objective, threads=threads, epochs=10).losses[-1] for threads in (1, 2, 4)]
    assert last == pytest.approx([last[0]] * 3, rel=0.02)


def test_the_end_of_a_long_line_is_trained():
    model = train([["a", "b"] * 5000 + ["x", "y"] * 50], sample=0, window=1)
    assert model.predict("x", topn=1)[0][0] == "y"


@OBJECTIVES
def test_windows_stop_at_line_ends(objective, tmp_path):
    (tmp_path / "text").write_bytes(b"a b\r\nc d\r\n" * 3000)
    predicted = dict(train(tmp_path / "text", objective=objective, epochs=20).predict("b"))
    assert predicted["a"] > 0.97


def test_window_all_joins_the_far_ends_of_a_line():
    filler = [f"f{number}" for number in range(30)]
    lines = [[f"first{k % 2}", *filler, f"last{k % 2}"] for k in range(600)]
    predicted = dict(train(lines, window="all", dim=100, epochs=20).predict("first0", topn=40))
    assert predicted["last0"] > 5 * predicted["last1"]


@MODELS
@pytest.mark.parametrize(
    "options", [{}, {"threads": 2}, {"window": 20, "negative": 20, "sample": 0}, {"subwords": True}], ids=str
)
@pytest.mark.parametrize("repeat", [1, 30])
def test_few_items_and_long_repeats_are_stable(method, options, repeat):
    lines = planted_lines(groups=2, size=5, lines=1000, length=5, noise=0.3)
    corpus = wordvane.Corpus([np.repeat(line, repeat).tolist() for line in lines], progress=False)
    for seed in range(1, 5):
        model = train(corpus, method, dim=100, seed=seed, **options)
        assert purity(model) > 0.95, seed
        assert model.norms.max() < 30, seed


@MODELS
def test_long_repeats_do_not_multiply_the_learning_rate(method):
    """A run that overshoots ends far above the loss that a small rate reaches."""
    lines = planted_lines(groups=2, size=5, lines=1000, length=5, noise=0.3)
    corpus = wordvane.Corpus([np.repeat(line, 30).tolist() for line in lines], progress=False)
    options = {"dim": 100, "window": 20, "negative": 20, "sample": 0}
    usual, careful = (train(corpus, method, learning_rate=rate, **options).losses[-1] for rate in (None, 0.005))
    assert usual < 1.1 * careful


@MODELS
@OBJECTIVES
def test_a_wild_rate_gives_an_error_or_sound_vectors(method, objective):
    lines = planted_lines(groups=3, size=10, lines=300)
    try:
        model = train(lines, method, objective=objective, dim=500, learning_rate=10)
    except wordvane.DivergedError as error:
        assert "Lower learning_rate" in str(error)  # noqa: PT017
    else:
        assert purity(model) > 0.5


@pytest.mark.parametrize("poison", [math.nan, math.inf, 1e4])
def test_divergence_is_an_error(planted, poison):
    corpus = wordvane.Corpus(planted, progress=False)
    method = wordvane.SkipGram(epochs=1, learning_rate=1e-9).resolve(corpus)
    with RunOptions(progress=False).start() as run:
        trainer = method.trainer(corpus, run)
        trainer.weights["context"][3] = poison
        with pytest.raises(wordvane.DivergedError, match="Lower learning_rate"):
            Loop(method, corpus, run, trainer).finish()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"negative": 0}, "at least 1"),
        ({"window": 0}, "at least 1"),
        ({"epochs": 0}, "at least 1"),
        ({"threads": -1}, "at least 1"),
        ({"dim": 2.5}, "whole number"),
        ({"dim": 10**9}, "at most"),
        ({"learning_rate": math.nan}, "finite"),
        ({"memory": "300"}, "with a unit"),
        ({"objective": "hierarchical", "negative": 5}, "only with --objective negative"),
        ({"objective": "hierarchical", "add_context": True}, "no context vectors"),
        ({"objective": "softmax", "subwords": True}, "needs --objective"),
        ({"buckets": 10}, "only with --subwords"),
        ({"subwords": True, "shortest_ngram": 7}, "must not be above"),
        ({"phrase_passes": 1}, "only with phrases"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(planted, options, message):
    with pytest.raises(WordvaneError, match=message):
        train(planted, **options)


def test_the_exact_softmax_refuses_a_huge_vocabulary():
    with pytest.raises(WordvaneError, match="max_words"):
        train(np.arange(60_000).reshape(-1, 10), objective="softmax")


def test_automatic_values_follow_the_corpus(data):
    with gzip.open(data / "raw/wiki.jsonl.gz", "rt", encoding="utf-8") as file:
        texts = [json.loads(next(file))["text"] for _ in range(24)]
    model = wordvane.train(texts, threads=1, progress=False)
    assert model.settings["corpus_words"] < 150_000
    assert model.settings["epochs"] > 30
    (score,) = wordvane.evaluate(model, data / "eval/MEN_dataset_natural_form_full")
    assert score.spearman > 0.3


@MODELS
@OBJECTIVES
def test_predict_gives_probabilities(planted, method, objective, tmp_path):
    model = train(planted, method, objective=objective)
    ranking = model.predict(["g1w1", "g1w2", "unknown"], topn=1000)
    assert sum(probability for _, probability in ranking) == pytest.approx(1, abs=1e-4)
    assert {word[:2] for word, _ in ranking[:10]} == {"g1"}
    model.save(tmp_path / "whole")
    assert wordvane.load(tmp_path / "whole").predict("G1W1, g1w2.", topn=1000) == ranking
    with pytest.raises(KeyError, match="unknown"):
        model.predict("unknown")
    model.save(tmp_path / "small", state=False)
    with pytest.raises(WordvaneError, match="without its state"):
        wordvane.load(tmp_path / "small").predict("g1w1")


@pytest.mark.parametrize("exponent", [-0.5, 0.75])
def test_predict_takes_the_noise_out_of_negative_sampling(exponent):
    lines = [["cue", word] for word in ("often", "often", "seldom", "often")] * 1000
    predicted = dict(train(lines, sample=0, negative_exponent=exponent, epochs=10).predict("cue"))
    assert predicted["often"] == pytest.approx(0.75, abs=0.04)


@MODELS
@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
def test_subwords_give_unseen_words_vectors(planted, method, objective, tmp_path):
    stems = {"g0": "apple", "g1": "ground", "g2": "котёнок", "g3": "thimble"}
    lines = [[stems[word[:2]] + word[2:] for word in line] for line in planted]
    model = train(lines, method, subwords=True, objective=objective)
    model.save(tmp_path / "model", state=False)
    for vectors in (model, wordvane.load(tmp_path / "model")):
        assert "котенок" not in vectors
        assert vectors.most_similar("котенок", topn=1)[0][0].startswith("котёнок")
        assert vectors.most_similar("thimbel", topn=1)[0][0].startswith("thimble")
        with pytest.raises(KeyError):
            vectors["zzzzzz"]


def test_a_word_is_the_mean_of_its_own_row_and_its_ngrams(planted):
    model = train(planted, subwords=True, dim=7, buckets=50)
    sums, sizes = model.subwords.sums([word.encode() for word in model.words])
    np.testing.assert_allclose(model.matrix, (sums + model.state["word"]) / (sizes + 1)[:, None], atol=1e-6)


def test_the_preset_yields_to_given_options(planted):
    model = wordvane.train(planted, preset="best", dim=8, epochs=3, progress=False)
    assert (model.dim, model.settings["subwords"]) == (8, True)
    with pytest.raises(WordvaneError, match="chooses the method"):
        wordvane.train(planted, "glove", preset="best")
