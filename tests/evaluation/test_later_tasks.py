"""The classifier on labelled texts, and the next-item hit rate."""

import json

import numpy as np
import pytest
from support import require_module

from wordvane import Vectors, WordvaneError, evaluate, load
from wordvane.evaluation.downstream import classify, read_labelled
from wordvane.evaluation.options import Scoring


@pytest.fixture(scope="module")
def model(model_file):
    return load(model_file)


@pytest.fixture(scope="module")
def examples():
    rng = np.random.default_rng(0)
    return [(" ".join(f"g{n % 4}w{w}" for w in rng.integers(10, size=4)), f"topic{n % 4}") for n in range(80)]


@pytest.mark.parametrize("classes", [3, 7])
def test_the_classifier_is_scikit_learns_logistic_regression(classes):
    linear, preprocessing = require_module("sklearn.linear_model"), require_module("sklearn.preprocessing")
    rng = np.random.default_rng(classes)
    labels = rng.integers(classes, size=700) * 2
    features = (rng.normal(size=(14, 20))[labels] + rng.normal(0, 3, (700, 20))) @ rng.normal(size=(20, 20))
    features[:, 0] = 5
    scaled = preprocessing.StandardScaler().fit(features[:200]).transform(features)
    theirs = linear.LogisticRegression(tol=1e-8, max_iter=5000).fit(scaled[:200], labels[:200]).predict(scaled[200:])
    assert np.mean(classify(features[:200], labels[:200], features[200:]) == theirs) > 0.99


@pytest.mark.parametrize(
    ("name", "head", "form", "options"),
    [
        ("lines.txt", "", "{label} {text}\n", {}),
        ("fasttext.txt", "", "__label__{label} {text}\r\n\r\n", {}),
        ("trec.train", "", "{label}:{n} {text}\n", {"coarse_labels": True}),
        ("label-last.txt", "", "{text}\t{label}\n", {}),
        ("table.csv", "id,label,text\n", "{n},{label},{text}\n", {}),
        ("excel.csv", "Frage;Art\n", "{text};{label}\n", {"text_column": "Frage", "label_column": "Art"}),
        ("rows.jsonl", "", '{{"text": "{text}", "label": {n}}}\n', {}),
    ],
)
def test_labelled_files_as_they_come(model, examples, write, name, head, form, options):
    lines = (
        form.format(text=t, label=label, n=n % 4 if "json" in name else n) for n, (t, label) in enumerate(examples)
    )
    (score,) = evaluate(model, labelled=write(head + "".join(lines), name), **options)
    assert (score.value, score.scored) == (1, 80)
    assert score.baseline < 0.3


def test_the_test_texts_are_never_learnt_from(model, examples):
    wrong = [(text, "topic0" if label == "topic1" else "topic1") for text, label in examples[:20]]
    (score,) = evaluate(model, labelled=examples, labelled_test=[*wrong, ("unknown words", "topic0")])
    assert (score.value, score.scored, score.cases) == (0, 20, 21)


@pytest.mark.parametrize(("one", "other"), [("caf\xe9", "cafe\u0301"), ("__label__", ""), ("", " ")])
def test_equal_labels_in_other_spellings_are_one_label(model, examples, one, other):
    training, held_out = ([(text, start + label) for text, label in examples] for start in (one, other))
    assert evaluate(model, labelled=training, labelled_test=held_out)[0].value == 1
    assert evaluate(model, labelled=training + held_out)[0].value == 1


def test_numbers_as_labels_may_be_floats_but_not_missing(model, examples):
    training, held_out = ([(text, kind(label[-1])) for text, label in examples] for kind in (int, float))
    assert evaluate(model, labelled=training, labelled_test=held_out)[0].value == 1
    with pytest.raises(WordvaneError, match="has no label"):
        evaluate(model, labelled=[*held_out, ("g1w1", float("nan"))])


def test_copies_of_a_text_do_not_leak_across_folds():
    rng = np.random.default_rng(1)
    noise = Vectors([f"w{n}" for n in range(60)], rng.normal(size=(60, 80)))
    (score,) = evaluate(noise, labelled=[(f"w{n}", n % 2) for n in range(60)] * 5)
    assert score.value < 0.75


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no labelled texts"),
        ("same one\nsame two\n", "1 different labels"),
        ("the cat\na dog\nmy cow\n", "Start each line with its label"),
        ("__label__a __label__b text\n", "line 1: a text can have only one label"),
    ],
)
def test_texts_that_cannot_train_a_classifier(model, write, text, cause):
    with pytest.raises(WordvaneError, match=cause):
        evaluate(model, labelled=write(text))


def test_trec_has_six_coarse_classes(data):
    options = Scoring(labelled=data / "eval/TREC.train", labelled_test=data / "eval/TREC.test", coarse_labels=True)
    with pytest.raises(WordvaneError, match="--encoding"):
        read_labelled(options.labelled, options)
    test = read_labelled(options.labelled, Scoring(**options.as_dict() | {"encoding": "latin-1"}))
    assert (len(test.texts), test.held_out, len(set(test.labels))) == (5952, 500, 6)


@pytest.fixture
def ring():
    """Items 10 to 19 on a circle, so that an item's two nearest are the next and the last. 19 is the commonest."""
    angles = np.arange(10) * np.pi / 5
    return Vectors(range(10, 20), np.column_stack([np.cos(angles), np.sin(angles)]), counts=range(10))


def test_hit_rate_by_hand(ring, write):
    sequences = [[10, 11, 11, 12, 19], [15, 99, 14, 13], [17]]
    events = "".join(
        f"u{user},{item},{-time}\n" for user, items in enumerate(sequences) for time, item in enumerate(items[::-1])
    )
    for options in (
        {"sequences": sequences},
        {"sequences": write("10 11 11 12 19\r\n15,99,14,13\r\n17")},
        {"sequences": write("user,item,time\n" + events, "events.csv"), "event_columns": "user,item,time"},
    ):
        (score,) = evaluate(ring, hits_at=2, **options)
        assert (score.value, score.scored, score.cases, score.baseline) == (0.75, 4, 6, 0.25)


def test_trained_vectors_beat_the_popular_items(cli, model_file, planted, write):
    held_out = write("".join(" ".join(line).upper() + "\n" for line in planted[:200]))
    (score,) = json.loads(cli("evaluate", model_file, "--sequences", held_out, "--json").out)
    assert score["interval"][0] > 2 * score["baseline"]
    assert "baseline" in cli("evaluate", model_file, "--sequences", held_out).out


@pytest.mark.parametrize(("name", "cause"), [("single.txt", "two different items"), ("events.csv", "--event-columns")])
def test_a_file_that_holds_no_sequences(ring, write, name, cause):
    with pytest.raises(WordvaneError, match=cause):
        evaluate(ring, sequences=write("10\n11\n", name))
