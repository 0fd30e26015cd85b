"""Labels, ids and tables as pandas, NumPy and other programs hand them over."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import require_module

import wordvane
from wordvane import Classifier, Index, WordvaneError
from wordvane.tables import write_table
from wordvane.vectors.search import Space

TEXTS = ["my parcel is late", "where is the parcel", "refund my payment", "the payment failed"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def twice(pair):
    return [pair[0], pair[0], pair[1], pair[1]]


def index_of(**options):
    return Index(TEXTS, progress=False, **options)


@pytest.mark.parametrize(
    ("trained", "tested"),
    [
        ((True, False), (1, 0)),
        ((True, False), ("TRUE", "false")),
        ((1, 0), ("1.0", "0")),
        ((1, 2.5), (1, 2.5)),
        (("1", "1.0"), ("1", "1.0")),
        ((2**63 + 1, -1), (2**63 + 1, -1)),
    ],
)
def test_a_label_is_right_in_any_spelling(trained, tested):
    classifier = Classifier(vectors=True).fit(TEXTS, pd.Series(twice(trained), [9, 9, 2, 0], object))
    assert classifier.predict(TEXTS).tolist() == twice(trained)
    assert classifier.score(TEXTS, twice(tested)) == 1
    assert classifier.score(TEXTS, twice(tested[::-1])) == 0


def test_errors_in_training_name_the_remedy():
    with pytest.raises(WordvaneError, match="only 0 and 1"):
        Classifier().fit(TEXTS, np.array([[2, 0, 0], [1, 0, 0], [0, 1, 1], [0, 1, 1]]))
    with pytest.raises(WordvaneError, match="whitespace"):
        Classifier().fit(twice("😀😡"), twice("ab"))


@pytest.mark.parametrize("write", [str, json.dumps, lambda tags: str(np.array(tags)), lambda t: f"{{{','.join(t)}}}"])
def test_lists_of_labels_are_read_from_csv(cli, write):
    pd.DataFrame({"text": TEXTS, "tags": map(write, twice([["a", "b"], ["c"]]))}).to_csv("train.csv", index=False)
    assert not cli("classify", "train", "train.csv", "-o", "model").failed
    assert list(map(sorted, Classifier.load("model").predict(TEXTS))) == twice([["a", "b"], ["c"]])


@pytest.mark.parametrize("mark", ["NULL", "\\N", "#N/A"])
def test_a_mark_for_a_missing_label_is_not_a_class(cli, mark):
    pd.DataFrame({"text": TEXTS, "label": twice(["NA", mark])}).to_csv("train.csv", index=False)
    assert (
        "record 3 of train.csv ('refund my payment') is missing" in cli("classify", "train", "train.csv", "-o", "m").err
    )


def test_unlabelled_texts_may_have_another_column_name(cli):
    pd.DataFrame({"text": TEXTS, "label": twice("ab")}).to_csv("train.csv", index=False)
    pd.DataFrame({"body": TEXTS}).to_csv("more.csv", index=False)
    assert not cli("classify", "train", "train.csv", "--unlabelled", "more.csv", "-o", "model").failed
    expected = Classifier().fit(TEXTS, twice("ab"), TEXTS).predict_proba(TEXTS)
    np.testing.assert_allclose(Classifier.load("model").predict_proba(TEXTS), expected, atol=1e-5)


def test_long_texts_get_the_same_answers_on_any_number_of_threads():
    classifier = Classifier().fit(TEXTS, twice("ab"))
    texts = [f"{TEXTS[number % 4]} word{number} " * 400 for number in range(1000)]
    alone, together = (classifier.set_params(threads=threads).predict_proba(texts) for threads in (1, 2))
    np.testing.assert_array_equal(alone, together)
    assert together.argmax(axis=1).tolist() == [0, 0, 1, 1] * 250


def test_the_wrong_loader_names_the_right_one():
    Classifier().fit(TEXTS, twice("ab")).save("classifier")
    index_of().save("index")
    Path("index.gz").write_bytes(gzip.compress(Path("index").read_bytes()))
    for load, name, right in [
        (wordvane.load, "classifier", "Classifier"),
        (Index.load, "classifier", "Classifier"),
        (wordvane.load, "index", "Index"),
        (wordvane.load, "index.gz", "Index"),
        (Classifier.load, "index", "Index"),
    ]:
        with pytest.raises(WordvaneError, match=rf"^{name} is .* wordvane\.{right}\.load"):
            load(name)


def test_whole_floats_are_integer_ids_unless_they_have_lost_digits():
    assert repr(list(index_of(ids=pd.Series([9.0, 8, 7, 6])))) == "[9, 8, 7, 6]"
    for odd in (0.5, 1e17):
        with pytest.raises(WordvaneError, match="all strings or all integers"):
            index_of(ids=[odd, 1, 2, 3])


def test_kept_values_keep_their_meaning():
    days = np.array(["2020-01-02", "NaT"] * 2, "M8[ns]")
    index = index_of(columns={"day": days, "nested": [{"n": [np.int64(1), np.nan]}] * 4})
    assert index.document(0) == {"day": "2020-01-02T00:00:00.000000000", "nested": {"n": [1, None]}}
    assert index.document(1)["day"] is None
    with pytest.raises(WordvaneError, match="dict of lists"):
        index_of(columns=pd.Series(TEXTS))
    with pytest.raises(WordvaneError, match="same name"):
        index_of(columns=pd.DataFrame(np.ones((4, 2)), columns=["a", "a"]))


def test_a_column_of_tags_is_not_taken_for_the_documents(cli):
    require_module("pyarrow")
    days = pd.date_range("2020", periods=4, unit="ns")
    pd.DataFrame({"text": TEXTS, "tags": [["x", "y"]] * 4, "day": days}).to_parquet("docs.parquet")
    assert "several columns" in cli("index", "docs.parquet", "--keep", "tags", "-o", "index").err
    cli("index", "docs.parquet", "--column", "text", "--keep", "tags", "-o", "index")
    found = cli("search", "index", "--queries", "docs.parquet", "--column", "text", "--id", "day", "--json")
    first = json.loads(found.out)[0]
    assert first["query"] == "2020-01-01 00:00:00"
    assert first["results"][0] == {"id": 0, "score": 1.0, "columns": {"tags": ["x", "y"]}}


def test_sharp_s_matches_its_capitals():
    assert Index(["die Straße", "der Weg"], language="none", progress=False).search("STRASSE") == [(0, 1.0)]


def test_warming_up_changes_no_answer(monkeypatch):
    monkeypatch.setattr("wordvane.vectors.search._SKETCH_FROM_BYTES", 1)
    rng = np.random.default_rng(0)
    words = [f"w{number}" for number in range(50)]
    texts = [" ".join(row) for row in rng.choice(words, (4000, 5))]
    index = Index(texts, vectors=wordvane.Vectors(words, rng.normal(size=(50, 64))), progress=False)
    before, warmed, warm_up = index.search("w1 w2", vector_weight=0.9), [], Space.warm_up
    monkeypatch.setattr(Space, "warm_up", lambda space: warmed.append(warm_up(space)))
    index.warm_up()
    index_of(vectors=False).warm_up()
    assert len(warmed) == 2
    assert index.search("w1 w2", vector_weight=0.9) == before


def test_parquet_loses_no_id_of_a_column_with_mixed_types():
    require_module("pyarrow")
    write_table("out.parquet", [{"id": [1, "007", None, 2**70]}, {"id": [5]}])
    assert pd.read_parquet("out.parquet")["id"].dropna().tolist() == ["1", "007", str(2**70), "5"]
    for later in ("007", 0.5):
        with pytest.raises(WordvaneError, match=r"Write a \.csv file"):
            write_table("out.parquet", [{"id": [1]}, {"id": [later]}])
