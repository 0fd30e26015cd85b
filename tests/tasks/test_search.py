"""Index, from Python."""

import json
import math
import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordvane
from wordvane import WordvaneError
from wordvane.storage import write_tensors

TEXTS = [
    "Cats chase mice in the garden.",
    "The stock market fell sharply.",
    "A dog chased the cat, and the cat ran.",
    "Anti-viral drugs and the children's café.",
    None,
]
IDS = ["cats", "stocks", "dog", "drugs", "blank"]
KEPT_EXAMPLE = Path(__file__).with_name("index-version1.safetensors")  # never regenerated


def make(texts=TEXTS, ids=None, **options):
    return wordvane.Index(texts, ids, **{"progress": False, "threads": 1} | options)


def found(ranking):
    return [one for one, _ in ranking]


def topical(count, seed=0):
    """Text i draws eight of the twelve words of topic i % 20."""
    rng = np.random.default_rng(seed)
    return [" ".join(f"t{row % 20}w{word}" for word in rng.integers(12, size=8)) for row in range(count)]


@pytest.fixture(scope="module")
def large():
    return make([*topical(4000), "t3w1 t5w2 t7w3 t9w4 xk4471"])


@pytest.fixture(scope="module")
def pets():
    words = ["the", "Cats", "kitten", "dog", "puppy", "stock", "shares"]
    return wordvane.Vectors(words, [[0, 0, 0], [9, 0, 0], [8, 1, 0], [0, 9, 0], [1, 8, 0], [0, 0, 9], [0, 1, 8]])


WORDS = st.lists(st.sampled_from("abcdefg"), max_size=8)


@given(st.lists(WORDS, min_size=1, max_size=12).filter(any), WORDS.filter(bool))
def test_scores_without_vectors_are_bm25_as_a_share_of_the_best(documents, query):
    mean, spread = sum(map(len, documents)) / len(documents), Counter(w for one in documents for w in set(one))

    def weight(word, document):
        idf = math.log(1 + (len(documents) - spread[word] + 0.5) / (spread[word] + 0.5))
        return idf * document.count(word) / (document.count(word) + 1.2 * (0.25 + 0.75 * len(document) / mean))

    scores = [sum(weight(word, document) for word in query) for document in documents]
    ranking = make(documents).search(" ".join(query), topn=20)
    assert dict(ranking) == pytest.approx({row: s / max(scores) for row, s in enumerate(scores) if s}, rel=1e-5)
    assert ranking == sorted(ranking, key=lambda pair: (-pair[1], pair[0]))


@pytest.mark.parametrize("query", ["VIRAL", "anti viral", "drug", "children", "cafe", "cafe\u0301", "ＤＲＵＧＳ"])
def test_a_word_matches_in_any_form(query):
    assert found(make(ids=IDS).search(query)) == ["drugs"]


def test_the_language_chooses_the_stems():
    texts = ["die Häuser", "l'eau froide", "el año"]
    assert found(make(texts, language="German").search("Haus")) == [0]
    assert found(make(texts, language="french").search("eau")) == [1]
    assert make(texts, language=None).search("ano") == make(TEXTS, language="none").search("mouse drug") == []


@pytest.mark.parametrize(("query", "row"), [("猫", 0), ("股票市场", 1), ("タワー", 2), ("แมว", 3)])
def test_scripts_without_spaces_are_searched(query, row):
    index = make(["我的猫喜欢吃鱼。", "今天股票市场下跌了", "東京タワーに行きました", "ฉันรักแมวของฉัน"])
    assert found(index.search(query))[0] == row


def test_many_texts_are_split_as_few_are():
    texts = [*TEXTS, "我的猫 ﬁsh_2\nline", "\ud800 odd"]
    few, many = make(texts, vectors=False), make(texts * 4000, vectors=False)
    for query in ["cat", "viral children", "猫", "fish", "line", "odd"]:
        assert {row % len(texts) for row in found(many.search(query, len(many)))} == set(found(few.search(query)))
        assert few.search(query)


def test_trained_vectors_find_documents_without_the_word(large):
    holding = set(found(large.search("t4w0", 4000, vector_weight=0)))
    best = found(large.search("t4w0", 200))
    assert {row % 20 for row in best} == {4}
    assert len(holding) < 130
    assert set(best[: len(holding)]) == holding


def test_a_word_without_a_vector_is_not_outvoted(large):
    assert found(large.search("t3w1 xk4471"))[0] == 4000


@pytest.mark.parametrize("weight", [0.1, 0.5, 0.9, 1])
def test_skipping_hopeless_documents_changes_no_ranking(large, weight):
    for query in [*topical(10, seed=1), "t1w1", "t1w1 t2w2 t3w3", "xk4471 t0w0"]:
        whole, top = (large.search(query, topn, vector_weight=weight) for topn in (len(large), 10))
        assert [score for _, score in top] == pytest.approx([score for _, score in whole[:10]], abs=1e-6)
        assert dict(top) == pytest.approx({row: dict(whole)[row] for row in found(top)}, abs=1e-6)
        assert 0 < whole[-1][1] <= whole[0][1] <= 1


def test_similar_leaves_out_the_document_but_not_its_copy(large):
    assert found(make([*TEXTS, TEXTS[0]]).similar(0))[:2] == [5, 2]
    assert make().similar(4) == []
    assert {row % 20 for row in found(large.similar(7, 50))} == {7}
    assert 7 not in found(large.similar(7, len(large)))


def test_search_each_has_a_list_for_every_query():
    index = make(ids=IDS)
    answers = index.search_each(pd.Series(["cat", "", None, "zebra", "stocks"]), topn=1)
    assert answers == [index.search("cat", 1), [], [], [], index.search("stocks", 1)]


def test_given_vectors_know_words_that_no_document_has(pets, tmp_path):
    pets.save(tmp_path / "pets.safetensors")
    for vectors in (pets, tmp_path / "pets.safetensors"):
        index = make(["the cat", "the dogs", "the stock"], vectors=vectors)
        assert [found(index.search(word))[0] for word in ("kittens", "puppy", "shares")] == [0, 1, 2]
    index.add(["shares"], progress=False)
    assert found(index.similar(3))[0] == 2


def test_given_subwords_give_vectors_to_the_documents_words():
    model = wordvane.train(topical(300), subwords=True, dim=8, epochs=1, buckets=5000, threads=1, progress=False)
    assert found(make(["t4w1x", "t5w1"], vectors=model).search("t4w1x", vector_weight=1))[0] == 0


def test_vectors_of_another_language_are_noticed(pets):
    with pytest.raises(WordvaneError, match="No word of the documents has a vector"):
        make(["der Hund"], vectors=pets)
    with pytest.warns(UserWarning, match="Only 25%"):
        make(["der Hund und dog"], vectors=pets)


@pytest.mark.parametrize("texts", [["a"], ["a b"] * 6000, ["a a"] * 6000, ["a", "b"] * 6000, map(str, range(12000))])
def test_degenerate_collections_can_be_searched(texts):
    assert found(make(texts).search("a 0", 1)) == [0]


def test_adding_equals_indexing_at_once(pets, tmp_path):
    texts = ["the cat", "the dog and the cat", "", "stock shares", "the puppy barks"]
    for vectors in (False, pets):
        make(texts[:2], IDS[:2], columns={"n": [0, 1]}, vectors=vectors).save(tmp_path / "index")
        index, whole = wordvane.Index.load(tmp_path / "index"), make(texts, IDS, vectors=vectors)
        index.add([], progress=False)
        index.add(iter(texts[2:]), iter(IDS[2:]), columns={"n": [2, 3, 4]}, progress=False)
        for query in ["cat", "barks shares", "kitten"]:
            assert dict(index.search(query)) == pytest.approx(dict(whole.search(query)), abs=1e-6)
        assert [index.document(one)["n"] for one in index] == [0, 1, 2, 3, 4]


def test_an_index_that_grows_trains_vectors_for_its_new_words():
    index = make(topical(10))
    assert "BM25 alone" in repr(index)
    index.add(topical(1300), progress=False, threads=1)
    assert "100 dimensions" in repr(index)
    index.add([text.replace("t", "u") for text in topical(700)], progress=False, threads=1)
    assert {(row - 1310) % 20 for row in found(index.search("u4w0", 30, vector_weight=1))} == {4}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ids": ["cats"], "columns": {"n": [1]}}, "'cats' is already in the index"),
        ({"columns": {"n": [1]}}, "need ids"),
        ({"ids": [7], "columns": {"n": [1]}}, "Ids must be all strings or all integers"),
        ({"ids": ["new"]}, r"keeps the columns \['n'\]"),
    ],
)
def test_a_refused_addition_changes_nothing(arguments, message):
    index = make(ids=IDS, columns={"n": range(5)})
    before = index.results("cat zebra")
    with pytest.raises(WordvaneError, match=message):
        index.add(["zebra cat"], progress=False, **arguments)
    assert (index.ids, index.results("cat zebra")) == (IDS, before)


def test_a_data_frame_keeps_its_values_and_its_order():
    table = pd.DataFrame({"text": TEXTS[:3], "id": [30, 10, 20], "price": [1.5, None, 2]}, index=[2, 0, 1])
    table["day"] = pd.to_datetime(["2020-01-02", None, "2021-03-04"])
    index = make(table["text"], table["id"], columns=table[["price", "day"]])
    assert index.results("stock") == [{"id": 10, "score": 1.0, "columns": {"price": None, "day": None}}]
    assert index.document(np.int64(30)) == {"price": 1.5, "day": "2020-01-02 00:00:00"}
    assert (10 in index, 0 in index, len(index)) == (True, False, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make(ids=[1, 2, 3, 2, 5]), "The id 2 is repeated"),
        (lambda: make(ids=[1, 2]), "5 texts, but 2 values in ids"),
        (lambda: make(ids=["a", "b", None, "d", "e"]), "Document 3 of 5 has no id"),
        (lambda: make(ids=np.array([1, np.nan, 3, 4, 5])), "Document 2 of 5 has no id"),
        (lambda: make(ids=[0.5, 1, 2, 3, 4]), "Ids must be"),
        (lambda: make(ids="abcde"), "Pass ids as a list"),
        (lambda: make(columns={"n": [1]}), "1 values in the column 'n'"),
        (lambda: make(columns=["n"]), "dict of lists"),
        (lambda: make([]), "nothing to index"),
        (lambda: make(["", "?!"]), "nothing to index"),
        (lambda: make("corpus.txt"), "from_files"),
        (lambda: make(pd.DataFrame({"a": ["x"], "b": ["y"]})), "whole table"),
        (lambda: make(language="klingon"), "or one of: arabic"),
        (lambda: make(vectors=wordvane.Vectors([1], [[1]])), "integer items"),
        (lambda: make().search(""), "is empty"),
        (lambda: make().search(" ?- "), "is empty"),
        (lambda: make().search(["cat"]), "search_each"),
        (lambda: make().search_each("cat"), "list of queries"),
        (lambda: make().search("cat", topn=0), "topn"),
        (lambda: make().search("cat", vector_weight=2), "at most 1"),
        (lambda: make().search("cat", vector_weight=1), "no vectors"),
        (lambda: make().similar(9), "No document has the id 9"),
        (lambda: make().similar(None), "No document has the id None"),
        (lambda: make().results(), "either a query"),
        (lambda: make().save("index.csv"), "another format"),
        (lambda: wordvane.Index.from_files("x.csv", colum="text"), "Did you mean column"),
    ],
)
def test_bad_input_gets_a_clear_error(call, message):
    with pytest.raises(WordvaneError, match=message):
        call()


def test_a_saved_or_pickled_index_answers_the_same(large, tmp_path):
    path, queries = tmp_path / "index.safetensors", topical(5, seed=2)
    large.save(path)
    mapped = wordvane.Index.load(path)
    mapped.save(path)
    for copy in (mapped, wordvane.Index.load(path, mmap=False), pickle.loads(pickle.dumps(mapped))):
        assert copy.search_each(queries) == large.search_each(queries)
        assert copy.similar(5) == large.similar(5)


def test_the_first_format_still_opens():
    index = wordvane.Index.load(KEPT_EXAMPLE)
    assert index.ids == ["a", "b", "ç"]
    assert [(one["id"], one["columns"]) for one in index.results("kitten")][:1] == [("a", {"year": 1999})]
    assert dict(index.search("dogs", vector_weight=0.5)) == pytest.approx({"b": 1.0, "a": 0.3024}, abs=1e-4)
    index.add(["more shares"], ["d"], columns={"year": [None]}, progress=False)
    assert found(index.similar("d"))[0] == "ç"


def test_other_and_damaged_files_are_refused(pets, tmp_path):
    path, whole = tmp_path / "file", KEPT_EXAMPLE.read_bytes()
    for content, message in [(b"text", "not a search index"), (whole[:-9], "damaged"), (whole[:-1] + b"?", "damaged")]:
        path.write_bytes(content)
        with pytest.raises(WordvaneError, match=message):
            wordvane.Index.load(path)
    pets.save(path)
    with pytest.raises(WordvaneError, match="not a search index"):
        wordvane.Index.load(path)
    write_tensors(path, {}, {"index_version": 99})
    with pytest.raises(WordvaneError, match="Upgrade wordvane"):
        wordvane.Index.load(path)


def test_a_file_that_is_written_over_is_noticed(tmp_path):
    make().save(path := tmp_path / "index")
    index = wordvane.Index.load(path)
    path.write_bytes(KEPT_EXAMPLE.read_bytes())
    with pytest.raises(WordvaneError, match="written over"):
        index.search("cat")


def test_scifact(data):
    folder = data / "tasks/scifact"
    index = wordvane.Index.from_files(
        folder / "corpus.jsonl.gz", id="_id", column=["title", "text"], threads=1, progress=False
    )
    claims = {one["_id"]: one["text"] for one in map(json.loads, (folder / "queries.jsonl").read_bytes().splitlines())}
    relevant = {}
    for claim, paper, _ in map(str.split, (folder / "qrels-train.tsv").read_text().splitlines()[1:]):
        relevant.setdefault(claim, set()).add(paper)
    gains = 1 / np.log2(np.arange(2, 12))

    def ndcg(**options):
        rankings = index.search_each([claims[claim] for claim in relevant], **options)
        pairs = zip(map(found, rankings), relevant.values(), strict=True)
        return np.mean([gains[: len(top)] @ np.isin(top, [*good]) / gains[: len(good)].sum() for top, good in pairs])

    assert ndcg() > max(0.7, ndcg(vector_weight=0))
