"""wordvane compare."""

import json

import numpy as np
import pytest
from support import require, require_module

import wordvane
from wordvane import Vectors, WordvaneError, compare, evaluate

QUICK = {"dim": 6, "threads": 1, "progress": False}


@pytest.fixture
def ratings(write):
    rows = [(f"g{g}w{w}", f"g{h}w{w + 1}", 9 if g == h else 1) for g in range(4) for h in range(4) for w in range(5)]
    return write("".join(f"{a},{b},{rating}\n" for a, b, rating in rows), "ratings.csv")


@pytest.fixture(scope="module")
def model(model_file):
    return wordvane.load(model_file)


@pytest.fixture(scope="module")
def noise(model):
    """Random vectors for all but the first group, and for a word of its own."""
    words = [word for word in model if not word.startswith("g0")] + ["own"]
    return Vectors(words[::-1], np.random.default_rng(0).normal(size=(31, 5)))


def test_models_are_scored_on_the_words_that_they_share(model, noise, ratings):
    found = compare({"good": model, "noise": noise}, sets=ratings)
    good, bad = (found[name].scores["ratings.csv"] for name in ("good", "noise"))
    assert found.shared_words == 30
    assert good.scored == bad.scored == 45 < evaluate(model, ratings)[0].scored
    assert bad.value == pytest.approx(evaluate(noise, ratings)[0].value)
    assert good.interval[0] > bad.interval[1]
    assert (found["good"].megabytes, found["good"].seconds) == (40 * 12 * 4 / 1e6, None)


def test_a_word_that_only_one_model_has_cannot_spoil_its_analogies(write):
    rows = {"man": [1, 0, 0], "woman": [1, 1, 0], "king": [1, 0, 1], "queen": [1, 1, 1], "sun": [-1, 0, 0]}
    small = Vectors(rows, list(rows.values()))
    large = Vectors([*rows, "empress"], [*rows.values(), [0.41, 0.7, 0.7]])
    questions = write("man king woman queen\n")
    assert evaluate(large, questions)[0].value == 0
    assert [entry.scores["set.txt"].value for entry in compare([small, large], sets=[questions]).entries] == [1, 1]


def test_a_cased_model_meets_a_lower_cased_one_in_its_commonest_spelling():
    cased = Vectors(["Paris", "France", "apple", "paris"], [[1, 0], [1, 0.1], [0, 1], [0, 1]])
    lower = Vectors(["paris", "france", "apple"], [[1, 0], [1, 0.1], [0, 1]])
    found = compare({"cased": cased, "lower": lower}, words=["Paris"], topn=1, progress=False)
    assert found.neighbours["paris"]["cased"] == found.neighbours["paris"]["lower"]
    assert compare([cased, cased], progress=False).shared_words == 4


def test_overlap_is_the_share_of_common_neighbours(model, noise):
    found = compare({"a": model, "b": noise}, topn=4, progress=False)
    words = [word for word in model if word in noise]
    near = [[set(dict(m.most_similar(word, topn=4, among=words))) for m in (model, noise)] for word in words]
    assert found.overlap["a"] == {"a": 1, "b": pytest.approx(np.mean([len(a & b) / 4 for a, b in near]))}
    assert found.overlap["b"]["a"] == found.overlap["a"]["b"] < 0.4


def test_methods_train_on_one_reading_of_the_corpus(planted, ratings):
    methods = ["skipgram", "svd", wordvane.CBOW(window=2), wordvane.CBOW(window=4)]
    found = compare(methods, corpus=iter(planted), sets=ratings, epochs=3, min_count=2, **QUICK)
    assert [entry.name for entry in found.entries] == ["skipgram", "svd", "cbow window=2", "cbow window=4"]
    assert all(entry.seconds > 0 and entry.scores["ratings.csv"].value > 0.7 for entry in found.entries)
    alone = wordvane.train(planted, epochs=3, min_count=2, **QUICK)
    np.testing.assert_array_equal(found["skipgram"].vectors.matrix, alone.matrix)


def test_a_mistyped_word_does_not_cost_the_training(planted, capsys):
    found = compare(["skipgram", "cbow"], corpus=planted, words=["g1w11", "g2w2"], dim=4, epochs=1)
    assert list(found.neighbours) == ["g2w2"]
    assert "'g1w11' is not in every model" in capsys.readouterr().err


def test_later_tasks_are_compared_too(model, noise, planted):
    labelled = [(f"g{g}w{w}", g) for g in range(4) for w in range(10)]
    good, bad = compare([model, noise], labelled=iter(labelled), sequences=iter(planted[:50])).entries
    for name in ("labelled texts", "sequences"):
        assert good.scores[name].scored == bad.scores[name].scored
        assert good.scores[name].value > bad.scores[name].value + 0.2


def test_wordnet_is_a_row_on_the_rated_pairs(write):
    words = ["car", "automobile", "eagle", "bird", "noon", "string", "xyzzy"]
    vectors = Vectors(words, np.random.default_rng(0).normal(size=(7, 3)))
    rated = write("car automobile 9\neagle bird 7\nnoon string 1\ncar xyzzy 2\ncat dog 8\n")
    try:
        wordvane.WordNet()
    except WordvaneError:
        require(False, "the WordNet database")
    found = compare([vectors, vectors], sets=rated, wordnet=True)
    score = found["WordNet"].scores["set.txt"]
    assert (score.value, score.scored, found.entries[0].scores["set.txt"].scored) == (pytest.approx(1), 3, 4)
    assert json.loads(json.dumps(found.as_dict()))["models"][2]["megabytes"] is None


def test_the_command_gives_a_table_json_and_a_plot(cli, planted_file, model_file, ratings, tmp_path):
    require_module("matplotlib")
    arguments = [
        "compare",
        "cbow",
        model_file,
        "--corpus",
        planted_file,
        "--set",
        ratings,
        "--word",
        "G1W1",
        "--dim",
        6,
    ]
    shown = cli(*arguments, "--plot", tmp_path / "plot.svg").out
    for part in ("40 words", "ratings.csv", "seconds", "Neighbours in common", "Nearest to g1w1", "none moved"):
        assert part in shown
    for part in ("ratings.csv", "Training time", "Size", "planted"):
        assert part in (tmp_path / "plot.svg").read_text()
    found = json.loads(cli(*arguments, "--json").out)
    assert [(row["name"], row["dim"]) for row in found["models"]] == [("cbow", 6), ("planted", 12)]
    assert found["models"][0]["scores"]["ratings.csv"]["value"] > 0.7


def test_files_of_one_name_are_told_apart_and_names_stay_text(cli, model, tmp_path, monkeypatch):
    require_module("matplotlib")
    monkeypatch.chdir(tmp_path)
    for folder in ("$x^$", "[bold]"):
        (tmp_path / folder).mkdir()
        model.save(tmp_path / folder / "m")
    assert "[bold]/m" in cli("compare", "$x^$/m", "[bold]/m", "--plot", "plot.svg").out
    assert "$x^$/m" in (tmp_path / "plot.svg").read_text()


def test_the_plot_draws_each_score(model, noise, ratings):
    require_module("matplotlib")
    found = compare([model, noise], sets=ratings)
    bars = wordvane.plot_comparison(found).axes[0].patches
    assert [bar.get_width() for bar in bars] == [entry.scores["ratings.csv"].value for entry in found.entries]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("MODEL", "two or more"),
        ("MODEL missing.bin", "neither a file nor a method"),
        ("skipgram cbow", "--corpus"),
        ("MODEL MODEL --corpus CORPUS", "no method is named"),
        ("MODEL MODEL --dim 5", "needs a corpus"),
        ("lsa lsa --corpus CORPUS --learning-rate 0.1", "no option learning_rate"),
        ("skipgram cbow --corpus CORPUS --plot out.gif", ".png"),
        ("skipgram cbow --corpus CORPUS --set missing.txt", "missing.txt"),
        ("MODEL MODEL --word g1w11", "Nearest spellings: 'g1w1'"),
        ("MODEL MODEL --wordnet --no-standard", "needs rated word pairs"),
    ],
)
def test_a_mistake_is_reported_before_any_training(cli, model_file, planted_file, arguments, cause):
    paths = {"MODEL": model_file, "CORPUS": planted_file}
    outcome = cli("compare", *(paths.get(word, word) for word in arguments.split()))
    assert outcome.failed
    assert cause in outcome.err
    assert "Reading" not in outcome.err
