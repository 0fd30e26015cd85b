import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import require_module

import wordvane
from wordvane import Vectors, WordvaneError
from wordvane.text.phrases import Phrases
from wordvane.text.tokenizer import Tokenizer
from wordvane.vectors import embedding
from wordvane.vectors.embedding import Coverage, split_text, text_rows
from wordvane.vectors.subwords import Subwords

WORDS = ["the", "cat", "Essen", "essen", "don't", "café", "new_york", "new", "york", "u.s.", ",", "new_york_times"]
PHRASES = Phrases.of([{("new", "york"): 1.0}, {("new_york", "times"): 1.0}])


def make(words=WORDS, dim=5, kind="words", **parts):
    matrix = np.random.default_rng(0).normal(size=(len(words), dim))
    return Vectors(words, matrix, tokenizer=Tokenizer(kind), **parts)


def ngrams(dim=5):
    return Subwords(3, 4, 50, np.random.default_rng(1).normal(size=(5, dim)).astype(np.float32), np.arange(0, 50, 10))


def words_of(vectors, text, tokenizer=None):
    return [vectors.words[row] for row in text_rows(vectors, [text], tokenizer)[0]]


def through_kernels(function):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wordvane.vectors.texts.KERNEL_CHARACTERS", 0)
        patch.setattr(embedding, "KERNEL_WORDS", 0)
        return function()


def test_a_row_is_gensims_mean_vector(planted, model_file):
    model = wordvane.load(model_file)
    keyed = require_module("gensim.models").KeyedVectors(model.dim)
    keyed.add_vectors(model.words, model.matrix)
    lines = [[*line, "unheard"] for line in planted]
    expected = [keyed.get_mean_vector(line, pre_normalize=False) for line in lines]
    np.testing.assert_allclose(model.embed(lines), expected, atol=1e-6)
    np.testing.assert_allclose(model.embed(" ".join(line).upper() for line in lines), expected, atol=1e-6)


def test_every_record_has_a_row_and_is_counted():
    vectors, coverage = make(), Coverage()
    rows = vectors.embed(["The cat!", "", None, "dog dog", np.nan, ["cat", "emu"], pd.NA, "\n"], coverage=coverage)
    assert (rows.shape, rows.dtype) == ((8, 5), np.float32)
    np.testing.assert_allclose(rows[[0, 5]], [vectors[["the", "cat"]].mean(axis=0), vectors["cat"]], rtol=1e-6)
    assert coverage.zero_rows == np.flatnonzero(~rows.any(axis=1)).tolist() == [1, 2, 3, 4, 6, 7]
    assert (coverage.texts, coverage.words, coverage.known, coverage.unknown) == (8, 6, 3, {"dog": 2, "emu": 1})
    assert "3 of 6 words have a vector (50.0%). 6 of 8 texts" in str(coverage)
    assert vectors.embed([]).shape == (0, 5)


pieces = st.sampled_from(
    [*WORDS, "Cat,", "CAFE\u0301", "don’t", "U.S.", "times", "cats", "ÿ", "\ud800", "\0", "ΟΔΟΣ", "\u00a0", "x" * 40]
)
texts = st.lists(st.tuples(pieces, st.sampled_from([" ", "", "\n", "\r\n", "\t", "\f"])).map("".join)).map("".join)


@pytest.mark.filterwarnings("ignore:Fewer than half")
@pytest.mark.parametrize("kind", ["words", "whitespace", "tokens"])
@pytest.mark.parametrize("phrases", [None, PHRASES])
@given(st.lists(texts, max_size=6), st.sampled_from([2, 19]), st.sampled_from(["mean", "sif"]), st.booleans())
def test_a_row_is_the_same_alone_and_in_bulk(kind, phrases, batch, dim, weights, composing):
    vectors = make(dim=dim, kind=kind, subwords=ngrams(dim) if composing else None, phrases=phrases)
    single, bulk = Coverage(), Coverage()
    alone = [vectors.embed([text], weights=weights, coverage=single) for text in batch]
    together = through_kernels(lambda: vectors.embed(batch, weights=weights, coverage=bulk))
    np.testing.assert_array_equal(together, np.reshape(alone, (-1, dim)))
    assert single == bulk


def test_rows_keep_their_place_across_batches():
    vectors, coverage = make(), Coverage()
    kinds = ["the cat " * 3, "", "emu café", None, "york"]
    picks = np.random.default_rng(0).integers(len(kinds), size=140_000)
    rows = vectors.embed((kinds[pick] for pick in picks), coverage=coverage)
    np.testing.assert_array_equal(rows, vectors.embed(kinds)[picks])
    assert coverage.zero_rows == np.flatnonzero(picks % 2).tolist()
    found, starts = text_rows(vectors, [kinds[pick] for pick in picks])
    np.testing.assert_array_equal(np.diff(starts), np.array([6, 0, 1, 0, 1])[picks])
    assert starts[-1] == len(found)


def test_a_very_long_text_loses_no_precision():
    vectors = make()
    np.testing.assert_array_equal(vectors.embed(["cat " * 500_000])[0], vectors["cat"])


def test_sif_weights_follow_the_paper():
    vectors = make(["the", "cat", "emu"], counts=[900, 99, 1])
    expected = (vectors["the"] * 1e-3 / 0.901 + 2 * vectors["emu"] * 0.5) / 3
    np.testing.assert_allclose(vectors.embed(["the emu, unknown emu"], weights="sif")[0], expected, rtol=1e-5)


def test_sif_follows_new_counts():
    vectors, other = make(["the", "cat"], counts=[900, 99]), make(["the", "cat"], counts=[5, 4])
    vectors.embed(["the cat"], weights="sif")
    vectors.counts = [5, 4]
    np.testing.assert_array_equal(vectors.embed(["the cat"], weights="sif"), other.embed(["the cat"], weights="sif"))


def test_sif_without_counts_goes_by_rank_unless_the_words_are_sorted():
    words = [f"w{number}" for number in range(3000)]
    zipf = make(words, counts=1e9 / np.arange(1, 3001)).embed(["w0 w5 w2500"], weights="sif")
    np.testing.assert_allclose(make(words).embed(["w0 w5 w2500"], weights="sif"), zipf, rtol=1e-3)
    with pytest.raises(WordvaneError, match="sorted order"):
        make(sorted(words)).embed(["w0"], weights="sif")


def test_foreign_vectors_take_the_exact_word_first():
    found = words_of(make(kind="tokens"), "Essen, essen ESSEN The U.S. , (Cat) don’t cafe\u0301")
    assert found == ["Essen", "essen", "essen", "the", "u.s.", ",", "cat", "don't", "café"]
    assert words_of(make(kind="tokens"), ["Essen", "Cat"]) == ["Essen"]
    assert words_of(make(kind="whitespace"), "Essen The cat, cat") == ["Essen", "cat"]


@pytest.mark.parametrize("kind", ["words", "tokens"])
def test_phrases_join_as_in_training(kind):
    vectors = make(kind=kind, phrases=PHRASES)
    assert words_of(vectors, "The New York Times, new york") == ["the", "new_york_times", "new_york"]
    assert words_of(vectors, "new emu york new\nyork new\ryork") == ["new", "york"] * 3
    assert split_text(vectors, ["new", "york", "emu"]) == ["new_york", "emu"]


@given(st.lists(st.lists(st.sampled_from(["a", "b", "c", "a_a", "\n"])).map(" ".join), max_size=4))
def test_overlapping_phrases_join_from_the_left_in_bulk_too(batch):
    passes = [dict.fromkeys([("a", "a"), ("a", "b"), ("b", "a")], 1.0), {}, {("a_a", "c"): 1.0, ("c", "c"): 1.0}]
    vectors = make(["a", "b", "a_a", "a_b", "b_a", "a_a_c", "c_c"], phrases=Phrases.of(passes))
    single, bulk = Coverage(), Coverage()
    expected = text_rows(vectors, batch, coverage=single)
    np.testing.assert_equal(through_kernels(lambda: text_rows(vectors, batch, coverage=bulk)), expected)
    assert single == bulk


def test_chinese_is_split_for_foreign_vectors_of_chinese():
    vectors = make(["我们", "喜欢", "北京", "大学", "学生"], kind="tokens")
    assert words_of(vectors, "我们喜欢学生。") == ["我们", "喜欢", "学生"]


def test_unseen_words_come_from_their_ngrams():
    vectors, coverage = make(subwords=ngrams()), Coverage()
    bare = next(word for word in "abcdefgh" if not vectors.subwords.vectors([word]).any())
    row = vectors.embed([f"Caterpillars cat {bare}"], coverage=coverage)[0]
    np.testing.assert_allclose(row, vectors[["caterpillars", "cat"]].mean(axis=0), rtol=1e-5)
    assert (coverage.known, coverage.composed, coverage.unknown) == (1, 1, {bare: 1})


def test_integer_items_are_keys_and_never_rows():
    vectors = make([70, 0, -3], kind="tokens")
    expected = [vectors[[70, -3]].mean(axis=0), vectors[0]]
    for walks in ([[70, -3], [0, 1]], np.array([[70, -3], [0, 2]]), ["70 -3", "0, 1"], [["70", "-3"], (np.int8(0),)]):
        np.testing.assert_allclose(vectors.embed(walks), expected, rtol=1e-6)


def test_an_own_tokenizer_is_used_and_asked_for_after_loading(planted, tmp_path):
    def split(line):
        return line.split("|")

    model = wordvane.train(["|".join(line) for line in planted], dim=4, epochs=1, tokenizer=split, progress=False)
    assert words_of(model, "g0w1|g1w1\ng2w2") == ["g0w1", "g1w1", "g2w2"]
    model.save(tmp_path / "model")
    loaded = wordvane.load(tmp_path / "model")
    with pytest.raises(WordvaneError, match="tokenizer="):
        loaded.embed(["g0w1|g1w1"])
    np.testing.assert_array_equal(loaded.embed(["g0w1|g1w1"], tokenizer=split), loaded.embed([["g0w1", "g1w1"]]))


def reused_list():
    tokens = []
    for line in (["the", "cat"], [], ["york"]):
        tokens[:] = line
        yield tokens


COLUMN = ["the cat", None, "york"]


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(COLUMN, index=[9, 3, 1]),
        pd.Series(COLUMN, dtype="string"),
        pd.DataFrame({"text": COLUMN}),
        np.array(["the cat", "", "york"]),
        np.array(COLUMN)[:, None],
        pa.chunked_array([COLUMN]),
        pa.table({"text": COLUMN}),
        pa.array([["the", "cat"], None, ["york"]]),
        pd.Series([np.array(["the", "cat"]), np.nan, ("york",)]),
        [np.ma.array(["the", "cat", "new"], mask=[0, 0, 1]), [], ["york"]],
        reused_list(),
    ],
    ids=lambda column: type(column).__name__,
)
def test_any_kind_of_column_gives_the_same_rows(column):
    np.testing.assert_array_equal(make().embed(column), make().embed(COLUMN))


@pytest.mark.parametrize(
    ("given_texts", "options", "cause"),
    [
        ("the cat", {}, r"\[text\]"),
        ({"the cat", "york"}, {}, "not a set"),
        (pd.DataFrame({"a": ["cat"], "b": ["the"]}), {}, "whole table"),
        (["cat", 7], {}, "Text 2 should be"),
        ([b"cat"], {}, "Text 1 should be"),
        ([{"text": "cat"}], {}, "Text 1 should be"),
        ([[0, 1]], {}, "are strings"),
        ([[["cat"]]], {}, "A token must be"),
        (["cat"], {"weights": "tfidf"}, "'mean' or 'sif'"),
        (["cat"], {"tokenizer": str.lower}, "must return a list"),
        (["cat"], {"tokenizer": "words"}, "must be a function"),
        (["cat"], {"coverage": True}, "Coverage"),
    ],
)
def test_mistakes_are_named(given_texts, options, cause):
    with pytest.raises(WordvaneError, match=cause):
        make().embed(given_texts, **options)


def test_mostly_unknown_words_are_not_passed_over_in_silence():
    with pytest.warns(UserWarning, match="Fewer than half"):
        make().embed(["der cat schläft"] * 50)


def test_one_short_text_waits_for_no_heavy_import(model_file):
    code = "import sys, wordvane; assert wordvane.load(sys.argv[1]).embed(['g0w1 x'], weights='sif').any()"
    code += "; assert not {'numba', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, model_file], check=True)


def test_the_training_text_splits_into_the_words_that_training_counted(planted):
    lines = [
        " ".join(line[:5]) + (", New\nYork's " if at % 9 else " New York, New Delhi ")
        for at, line in enumerate(planted)
    ]
    lines = [line + "Hong Kong" * (at % 7 == 0) for at, line in enumerate(lines)]
    model = wordvane.train(lines, dim=4, epochs=1, phrases=True, phrase_score="npmi", subwords=True, progress=False)
    assert "hong_kong" in model.words
    for rows, _ in (text_rows(model, lines), through_kernels(lambda: text_rows(model, lines))):
        np.testing.assert_array_equal(np.bincount(rows), model.counts)
    np.testing.assert_array_equal(model.embed(["Konger!"])[0], model["konger"])


@pytest.mark.parametrize("subwords", [{}, {"subwords": True, "buckets": 500}])
def test_similarity_of_two_texts_points_to_embed(planted, subwords):
    model = wordvane.train(planted, dim=8, epochs=1, threads=1, progress=False, **subwords)
    texts = ["g1w1 g1w2", "g1w2 g1w1"]
    with pytest.raises(wordvane.UnknownWordError, match=r"vectors\.embed"):
        model.similarity(*texts)
    assert model.similarity(*model.embed(texts, weights="sif")) == pytest.approx(1)
