import csv
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import require_module

import wordvane
from wordvane import Classifier, WordvaneError
from wordvane.storage import read_tensors, write_tensors

KEPT = Path(__file__).with_name("classifier-version1.safetensors")


def topics(count, groups=4, seed=0, length=6, noise=0.3, size=30):
    """Texts that mostly use the words of their own group, which is their label. No prefix gives a word's group away."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(groups, size=count)
    sources = np.where(rng.random((count, length)) < noise, rng.integers(groups, size=(count, length)), labels[:, None])
    words = sources + groups * rng.integers(size, size=(count, length))
    return [" ".join(f"w{word:05}"[::-1] for word in row) for row in words], [f"topic{label}" for label in labels]


def tagged(count, seed=0, tags=4):
    rng = np.random.default_rng(seed)
    has = rng.random((count, tags)) < 0.3
    texts = [
        " ".join([f"filler{rng.integers(50)}", *(f"{tag}x{rng.integers(5)}" for tag in np.flatnonzero(row))])
        for row in has
    ]
    return texts, has.astype(int)


@pytest.fixture(scope="module")
def trained():
    return Classifier().fit(*topics(600))


@pytest.mark.parametrize("groups", [2, 4, 20])
def test_it_learns_and_knows_how_often_it_is_right(groups):
    hard = {"groups": groups, "length": 4, "noise": 0.55, "size": 8}
    classifier, (texts, labels) = Classifier().fit(*topics(3000, **hard)), topics(4000, seed=1, **hard)
    probabilities, right = classifier.predict_proba(texts), classifier.predict(texts) == labels
    assert classifier.classes_.tolist() == sorted(set(labels))
    assert (classifier.classes_[probabilities.argmax(axis=1)] == classifier.predict(texts)).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert 0.65 < right.mean() == classifier.score(texts, labels)
    assert classifier.held_out_["accuracy"] == pytest.approx(right.mean(), abs=0.04)
    confidence = probabilities.max(axis=1)
    gaps = [confidence[quarter].mean() - right[quarter].mean() for quarter in np.array_split(np.argsort(confidence), 4)]
    assert np.abs(gaps).mean() < 0.05  # the expected calibration error


def test_labels_that_are_noise_give_no_confidence():
    texts, _ = topics(1000)
    classifier = Classifier().fit(texts * 2, np.tile(np.random.default_rng(5).integers(2, size=1000), 2))
    assert classifier.predict_proba(topics(300, seed=1)[0]).max(axis=1).mean() < 0.58


def test_unlabelled_texts_teach_words_that_no_labelled_one_has():
    few, test = topics(24, size=100), topics(500, seed=1, size=100)
    alone = Classifier().fit(*few).score(*test)
    assert Classifier().fit(*few, unlabelled=iter(topics(6000, seed=2, size=100)[0])).score(*test) > alone + 0.1


def test_given_vectors_reach_unseen_words_and_are_not_needed_later(tmp_path):
    rng = np.random.default_rng(0)
    words = [f"{number:04}"[::-1] + "X" for number in range(200)]  # cased, unlike the classifier's words
    wordvane.Vectors(words, np.eye(8)[np.arange(200) % 2] + rng.normal(0, 0.1, (200, 8))).save(tmp_path / "vectors")
    classifier = Classifier(vectors=tmp_path / "vectors").fit(words[:40], [0, 1] * 20)
    classifier.save(tmp_path / "classifier")
    (tmp_path / "vectors").unlink()
    assert Classifier.load(tmp_path / "classifier").score(words[40:], [0, 1] * 80) > 0.95
    with pytest.raises(WordvaneError, match="none of the texts' words"):
        Classifier(wordvane.Vectors(["chat", "chien"], np.eye(2))).fit(words[:40], [0, 1] * 20)


def test_word_order_and_word_endings():
    orders = Classifier(vectors=False).fit(["dog bites man", "man bites dog"] * 3, ["usual", "news"] * 3)
    assert orders.predict(["today man bites dog again", "Dog\nbites MAN!"]).tolist() == ["news", "usual"]
    endings = Classifier().fit(["payment", "payments", "delivery", "delivered"], [1, 1, 2, 2])
    assert endings.predict(["paying", "delivering"]).tolist() == [1, 2]


def test_text_without_spaces():
    require_module("icu4py")
    texts = [
        "我们今天晚上去看足球比赛",
        "这场足球比赛非常精彩好看",
        "中央银行今天宣布提高利率",
        "商业银行的贷款利率下降了",
    ]
    classifier = Classifier().fit(texts, ["sport", "sport", "money", "money"])
    assert classifier.predict(["他说明年的利率不会改变", "孩子们都很喜欢踢足球"]).tolist() == ["money", "sport"]


def test_the_tokenizer_can_keep_symbols():
    classifier = Classifier(tokenizer="whitespace").fit(
        ["so :)", "oh :)", "so :(", "oh :("], [True, True, False, False]
    )
    assert classifier.predict(["well :(", "well :)"]).tolist() == [False, True]


def test_several_labels_as_lists_or_as_a_matrix():
    (texts, matrix), (asked, truth) = tagged(600), tagged(200, seed=1)
    as_lists = Classifier().fit(texts, [[f"tag{tag}" for tag in np.flatnonzero(row)] for row in matrix])
    assert [sorted(own) for own in as_lists.predict(asked)] == [[f"tag{t}" for t in np.flatnonzero(r)] for r in truth]
    assert as_lists.predict(["filler1"]) == [[]]
    for given in (matrix, matrix.tolist()):
        as_matrix = Classifier().fit(texts, given)
        assert np.array_equal(as_matrix.predict(asked), truth)
        assert np.abs(as_matrix.predict_proba(asked) - truth).mean() < 0.02
        assert as_matrix.score(asked, truth) == 1


def test_a_text_gets_a_label_if_all_in_training_had_one():
    texts, matrix = tagged(800, tags=25)
    labels = [np.flatnonzero(row).tolist() for row in matrix]
    classifier = Classifier().fit(texts, [own or [0] for own in labels])
    assert all(classifier.predict(["", "nothing known"]))
    assert classifier.evaluate(*tagged(200, seed=1, tags=25))["micro_f1"] > 0.95


def test_one_row_for_each_text_whatever_the_batch(trained):
    texts = [*topics(50, seed=1)[0], "", None, float("nan"), "\ud800 \0 ?", ["w1", "w2"]]
    each = np.vstack([trained.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(trained.predict_proba(iter(texts * 200)), np.tile(each, (200, 1)), atol=1e-6)
    assert trained.predict_proba([]).shape == (0, 4)
    assert trained.predict([]).shape == (0,)


def test_a_seed_gives_one_model_at_any_number_of_threads():
    texts, labels = topics(400, groups=20)
    one, three = (Classifier(threads=threads).fit(texts, labels).predict_proba(texts) for threads in (1, 3))
    np.testing.assert_allclose(one, three, atol=1e-3)


def test_the_likeliest_labels_come_in_order(trained):
    texts = topics(5, seed=1)[0]
    for top, row in zip(trained.predict_top(texts, topn=9), trained.predict_proba(texts), strict=True):
        assert top == [(trained.classes_[at], row[at]) for at in np.argsort(-row)]


@pytest.mark.parametrize("extra", [[], ["dull"]])
def test_the_words_behind_an_answer(extra):
    labels = ["good", "bad", *extra] * 20
    classifier = Classifier().fit([f"film {at // 3} was {label}" for at, label in enumerate(labels)], labels)
    assert {word for word, _ in classifier.explain("The film was GOOD", topn=2)} == {"good", "was good"}
    assert classifier.explain("good but bad", "bad")[0][0] == "bad"
    assert classifier.explain("") == []
    with pytest.raises(WordvaneError, match="It has 'bad'"):
        classifier.explain("good", "great")


def test_the_report_agrees_with_scikit_learn(trained):
    metrics, (texts, labels) = require_module("sklearn.metrics"), topics(300, seed=1, length=2)
    labels[0] = "new"
    report = trained.evaluate(texts, labels)
    expected = metrics.classification_report(labels, trained.predict(texts), output_dict=True, zero_division=0)
    assert (report["accuracy"], report["macro_f1"]) == pytest.approx(
        (expected["accuracy"], expected["macro avg"]["f1-score"])
    )
    assert set(report["classes"]) == set(labels)
    for label, scores in report["classes"].items():
        assert list(scores.values()) == pytest.approx(list(expected[label].values()))
    with pytest.raises(WordvaneError, match="None of these labels"):
        trained.score(texts, range(300))


def test_scikit_learn_takes_it_for_its_own():
    require_module("sklearn")
    from sklearn.base import clone, is_classifier
    from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    texts, labels = topics(300, groups=2)
    original = Classifier(vectors=False, seed=3).fit(texts, labels)
    copy = clone(original)
    assert is_classifier(copy)
    assert (copy.get_params(), hasattr(copy, "classes_")) == (original.get_params(), False)
    assert repr(copy) == "Classifier(vectors=False, seed=3)"
    pipeline = make_pipeline(FunctionTransformer(lambda some: [text.upper() for text in some]), copy)
    for scoring in (None, "roc_auc", "f1_macro"):
        assert cross_val_score(pipeline, texts, labels, cv=2, scoring=scoring, error_score="raise").min() > 0.8
    assert cross_val_predict(copy, np.array(texts), labels, cv=2, method="predict_proba").shape == (300, 2)
    assert GridSearchCV(copy, {"vectors": [None, False]}, cv=2).fit(texts, labels).score(texts, labels) > 0.9
    with pytest.raises(WordvaneError, match="no option depth"):
        copy.set_params(depth=3)


def test_it_works_without_scikit_learn():
    code = """
import sys; sys.modules["sklearn"] = None
import wordvane
print(*wordvane.Classifier().fit(["a cat", "my cat", "a dog", "my dog"], [1, 1, 2, 2]).predict(["dog", "cat"]))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "2 1\n"


def test_columns_of_a_data_frame():
    pandas, (texts, labels) = require_module("pandas"), topics(100)
    frame = pandas.DataFrame({"text": texts, "label": pandas.Categorical(labels)}).sample(frac=1, random_state=0)
    assert Classifier().fit(frame[["text"]], frame[["label"]]).score(frame["text"], frame["label"]) > 0.95
    with pytest.raises(WordvaneError, match="label of text 2 is missing"):
        Classifier().fit(texts[:3], pandas.Series([1, None, 2], dtype="Int64"))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"] * 6, "only label is 'a'"),
        (["a", "a", "b", "b", None, "a"], "label of text 5 is missing"),
        ([1, 1, 2, 2, float("nan"), 1], "label of text 5 is missing"),
        (["a", "a", "b", "b", " ", "a"], "label of text 5 is missing"),
        (["a", "a", "b", "b", "B", "a"], "seen only once: 'B'"),
        (list("abcdef"), "Most labels are seen only once"),
        (["a", "a", "b", "b"], "6 texts but 4 labels.*unlabelled"),
        (["a", "b"] * 4, "6 texts but 8 labels"),
        (["a", "a", "a", 1, 1, 1], "mix strings and numbers"),
        ([{"a": 1}] * 6, "must be a string or a number"),
        ("aaabbb", "Pass a list"),
        (None, "Pass a list"),
        ([[]] * 6, "no labelled texts"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(WordvaneError, match=message):
        Classifier().fit(topics(6)[0], labels)


def test_a_label_seen_once_is_learnt_in_a_long_tail():
    labels = [f"{name}{name}{name}" for name in "abcdefghijkl" * 2 + "z"]
    with pytest.warns(UserWarning, match="seen only once: 'zzz'"):
        classifier = Classifier().fit([f"{label} {at}" for at, label in enumerate(labels)], labels)
    assert classifier.predict(["zzz"]).tolist() == ["zzz"]


def test_other_bad_input(trained, tmp_path, model_file):
    (tmp_path / "notes.txt").write_text("not a model")
    for call, message in [
        (lambda: Classifier().fit(["", "?", None, "!"], [1, 1, 2, 2]), "no words"),
        (lambda: Classifier().fit([], []), "no labelled texts"),
        (lambda: Classifier().fit(*topics(40), unlabelled="more.txt"), "Pass a list"),
        (lambda: Classifier(threads=0).fit(*topics(40)), "threads"),
        (lambda: Classifier(tokenizer=str.split).fit(*topics(40)), "tokenizer"),
        (lambda: Classifier(vectors=3).fit(*topics(40)), "vectors"),
        (lambda: Classifier().predict(["a"]), "not trained yet"),
        (lambda: Classifier().save(tmp_path / "model"), "not trained yet"),
        (lambda: trained.predict("one text"), "Pass a list"),
        (lambda: trained.predict([1.5]), "should be a string"),
        (lambda: trained.predict_top(["a"], topn=0), "at least 1"),
        (lambda: trained.save(tmp_path / "model.ftz"), "safetensors"),
        (lambda: Classifier.load(model_file), "not a classifier"),
        (lambda: Classifier.load(tmp_path / "notes.txt"), "not a classifier"),
        (lambda: Classifier.load(tmp_path / "absent"), "Cannot read"),
        (lambda: Classifier.load(tmp_path), "Cannot read"),
    ]:
        with pytest.raises(WordvaneError, match=message):
            call()


@pytest.mark.parametrize("classes", [["no", "yes"], [False, True], [-1, 0.5, 7], [["a"], ["a", "b"], []]])
def test_saving_and_pickling_keep_every_answer(classes, tmp_path):
    texts, labels = topics(300, groups=len(classes))
    classifier = Classifier().fit(texts, [classes[int(label[-1])] for label in labels])
    classifier.save(tmp_path / "model.safetensors")
    for copy in (Classifier.load(tmp_path / "model.safetensors"), pickle.loads(pickle.dumps(classifier))):
        assert np.array_equal(copy.predict_proba(texts), classifier.predict_proba(texts))
        assert repr(list(copy.predict(texts))) == repr(list(classifier.predict(texts)))
        assert (copy.settings_, copy.held_out_) == (classifier.settings_, classifier.held_out_)


def test_the_first_file_format_still_opens():
    """The kept file is never written again."""
    classifier = Classifier.load(KEPT)
    texts = ["Where is my parcel?", "refunds please", "forgot the password", "unheard of"]
    assert classifier.predict(texts[:3]).tolist() == ["delivery", "payment", "account"]
    np.testing.assert_allclose(
        classifier.predict_proba(texts).max(axis=1), [0.99639, 0.63383, 0.98948, 0.35106], atol=1e-4
    )


def test_one_changed_bit_of_any_tensor_is_noticed(tmp_path):
    whole = KEPT.read_bytes()
    for place in range(8 + int.from_bytes(whole[:8], "little"), len(whole), 97):
        (tmp_path / "changed").write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(WordvaneError, match="damaged"):
            Classifier.load(tmp_path / "changed")


def test_a_damaged_file_is_refused(tmp_path):
    tensors, metadata = read_tensors(KEPT, mmap=False)
    changes = [({name: tensor[:-1]}, {}) for name, tensor in tensors.items() if len(tensor) > 1]
    changes += [({name: tensors[name] + step}, {}) for name in ("weight_columns", "weight_starts") for step in (-1, 1)]
    changes += [({"bigrams": tensors["bigrams"] + 10_000}, {}), ({"idf": tensors["idf"] * np.float32("nan")}, {})]
    changes += [({}, change) for change in ({"classes": []}, {"classes": ["a"]}, {"layout": 3}, {"tokenizer": None})]
    for changed_tensors, changed_metadata in changes:
        write_tensors(tmp_path / "damaged", tensors | changed_tensors, metadata | changed_metadata)
        with pytest.raises(WordvaneError, match="damaged"):
            Classifier.load(tmp_path / "damaged")
    write_tensors(tmp_path / "newer", tensors, metadata | {"classifier_version": 99})
    with pytest.raises(WordvaneError, match="Upgrade wordvane"):
        Classifier.load(tmp_path / "newer")


def test_real_intents(data):
    def read(name):
        with (data / "tasks/banking77" / name).open(encoding="utf-8", newline="") as file:
            return zip(*list(csv.reader(file))[1:], strict=True)

    assert Classifier().fit(*read("train.csv")).score(*read("test.csv")) >= 0.905


@pytest.mark.parametrize("options", [{}, {"tokenizer": "whitespace"}, {"segment": True}])
def test_a_text_alone_gets_the_answer_that_it_gets_among_many(options):
    pieces = [*"ab É'-.1 \n\r\t\x00\xa0\u0301我们喜欢İ\ud800", "the ", "cat "]
    rng = np.random.default_rng(0)
    texts = ["".join(pieces[at] for at in rng.integers(len(pieces), size=size % 25)) for size in range(300)]
    classifier = Classifier(False, **options).fit(texts, [len(text) % 3 for text in texts])
    alone = np.vstack([classifier.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(alone, classifier.predict_proba(texts), atol=1e-6)
