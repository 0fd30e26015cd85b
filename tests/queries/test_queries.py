"""Single queries: neighbours, similarity, analogies and the odd one out."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pytest
from support import require_module

from wordvane import UnknownWordError, Vectors, WordvaneError, load


@pytest.fixture(scope="module")
def vectors():
    rng = np.random.default_rng(0)
    return Vectors([f"w{i}" for i in range(500)], rng.normal(size=(500, 13)) * rng.uniform(0.1, 9, (500, 1)))


@pytest.fixture(scope="module")
def gensim(vectors):
    keyed = require_module("gensim.models").KeyedVectors(vectors.dim)
    keyed.add_vectors(vectors.words, vectors.matrix)
    return keyed


def assert_same(ours, theirs, tolerance=1e-5):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert [score for _, score in ours] == pytest.approx([score for _, score in theirs], abs=tolerance)


@pytest.mark.parametrize("topn", [1, 10, 499])
def test_neighbours_agree_with_gensim(vectors, gensim, topn):
    assert_same(vectors.most_similar("w7", topn=topn), gensim.most_similar("w7", topn=topn))


def test_sums_of_words_and_vectors_agree_with_gensim(vectors, gensim):
    assert_same(vectors.most_similar(["w1", "w2"], ["w3"]), gensim.most_similar(["w1", "w2"], ["w3"]))
    assert_same(vectors.most_similar(negative="w3"), gensim.most_similar(negative=["w3"]))
    assert_same(vectors.most_similar(vectors["w4"]), gensim.similar_by_vector(gensim["w4"]))
    assert vectors.similarity("w1", "w2") == pytest.approx(gensim.similarity("w1", "w2"), abs=1e-6)


@pytest.mark.parametrize("a", range(0, 60, 12))
def test_both_analogy_rules_agree_with_gensim(vectors, gensim, a):
    a, b, c = f"w{a}", f"w{a + 1}", f"w{a + 2}"
    assert_same(vectors.analogy(a, b, c), gensim.most_similar([b, c], [a]))
    assert_same(vectors.analogy(a, b, c, rule="mul"), gensim.most_similar_cosmul([b, c], [a]), 1e-4)


def test_the_odd_one_out_agrees_with_gensim(vectors, gensim):
    for start in range(0, 100, 5):
        words = vectors.words[start : start + 5]
        assert vectors.odd_one_out(words) == gensim.doesnt_match(words)


@pytest.mark.parametrize("words", ["w1 w2 w3", ["w1", "w2"], ["w1", "w2", "w1"]])
def test_the_odd_one_out_needs_three_words(vectors, words):
    with pytest.raises(WordvaneError, match="three different"):
        vectors.odd_one_out(words)


def test_the_odd_one_out_does_not_skip_an_unknown_word(vectors):
    with pytest.raises(UnknownWordError):
        vectors.odd_one_out(["w1", "w2", "w3", "nothing"])


@pytest.mark.parametrize("step", [2, 20])
@pytest.mark.parametrize("rule", ["add", "mul"])
def test_a_word_list_filters_the_full_ranking(vectors, step, rule):
    listed = vectors.words[::-step]
    everything = vectors.analogy("w499", "w1", "w2", rule=rule, topn=500)
    found = vectors.analogy("w499", "w1", "w2", rule=rule, among=iter([*listed, "unknown", listed[1]]))
    assert_same(found, [pair for pair in everything if pair[0] in listed][:10])


@pytest.mark.parametrize(("among", "cause"), [("w1", "list of words"), ([], "No word"), (["x"], "No word")])
def test_a_useless_word_list_is_refused(vectors, among, cause):
    with pytest.raises(WordvaneError, match=cause):
        vectors.most_similar("w1", among=among)


def test_a_query_never_answers_itself_however_many_are_asked_for(vectors):
    found = vectors.most_similar(["w1", "w2"], topn=10**30)
    assert {word for word, _ in found} == set(vectors.words) - {"w1", "w2"}
    assert Vectors(["alone"], [[1, 2]]).most_similar("alone") == []


def test_equal_vectors_are_listed_by_row_with_a_cosine_of_at_most_1():
    twins = Vectors(list("abcdef"), np.full((6, 7), 0.3))
    assert [word for word, _ in twins.most_similar("c", topn=3)] == ["a", "b", "d"]
    assert [word for word, _ in twins.most_similar_each(["c"] * 9, topn=3)[0]] == ["a", "b", "d"]
    assert 0.999 < twins.most_similar("c")[0][1] <= 1


def test_integers_are_keys_and_never_rows():
    items = Vectors([30, 0, -5], [[1, 0], [0, 1], [1, 0.1]])
    assert items.most_similar(30, topn=1)[0][0] == -5
    assert items.most_similar(np.int32(0), topn=1)[0][0] == -5
    assert [word for word, _ in items.most_similar(np.array([30, 0]))] == [-5]
    assert items.most_similar([0.0, 2.0], topn=1) == [(0, 1.0)]
    np.testing.assert_array_equal(items[0], [0, 1])
    with pytest.raises(UnknownWordError):
        items[1]
    with pytest.raises(UnknownWordError, match="Nearest spellings: 30"):
        items["30"]


def test_a_vector_of_whole_numbers_is_a_vector_among_strings():
    words = Vectors(["x", "y"], [[1, 0], [0, 1]])
    assert words.most_similar([0, 3], topn=1) == words.most_similar(np.array([0, 3]), topn=1) == [("y", 1.0)]


def test_zero_rows_give_finite_answers():
    holed = Vectors(["zero", "a", "b", "c", "d"], [[0, 0], [1, 0], [-1, 0], [1, 1], [0, 1]])
    assert holed.similarity("zero", "a") == holed.similarity("zero", "zero") == 0
    assert dict(holed.most_similar("a"))["zero"] == 0
    assert holed.most_similar("zero") == []
    assert holed.odd_one_out(["zero", "a", "c"]) == "zero"
    assert np.isfinite(holed.neighbours().scores[1:]).all()
    for rule in ("add", "mul"):
        for question in (("zero", "a", "c"), ("a", "zero", "c"), ("a", "c", "d")):
            assert np.isfinite([score for _, score in holed.analogy(*question, rule=rule)]).all()


def test_answers_follow_a_new_matrix_and_nothing_else():
    matrix = np.array([[1, 0], [1, 0.1], [0, 9]], np.float32)
    vectors = Vectors(["a", "b", "c"], matrix)
    before = vectors.most_similar("a")
    matrix[2] = [50, 0]
    vectors["b"][:] = 0
    assert vectors.most_similar("a") == before
    with pytest.raises(ValueError, match="read-only"):
        vectors.matrix[2] = [50, 0]
    vectors.matrix = matrix
    assert vectors.most_similar("a")[0] == vectors.most_similar_each(["a"])[0][0] == ("c", pytest.approx(1))


@pytest.mark.parametrize("copy", [lambda vectors: pickle.loads(pickle.dumps(vectors)), deepcopy])
def test_a_copy_cannot_go_stale_either(vectors, copy):
    with pytest.raises(ValueError, match="read-only"):
        copy(vectors).matrix[0] = 1
    with pytest.raises(ValueError, match="read-only"):
        copy(Vectors(["a"], [[1]], counts=[5])).counts[0] = 1
    assert copy(vectors).most_similar("w1") == vectors.most_similar("w1")


def test_threads_get_the_answers_that_one_does(vectors, tmp_path):
    vectors.save(tmp_path / "model")
    fresh = load(tmp_path / "model")

    def ask(model, word):
        return model.most_similar(word), model.analogy(word, "w1", "w2", rule="mul"), model.most_similar_each([word])

    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda word: ask(fresh, word), vectors.words[:120]))
    for word, (near, analogy, (each,)) in zip(vectors.words, found, strict=False):
        expected = ask(vectors, word)
        assert_same(near + analogy + each, expected[0] + expected[1] + expected[2][0], 1e-4)


@pytest.mark.parametrize(("typed", "meant"), [("kign", "king"), ("paris", "Paris"), ("strase", "straße")])
def test_an_unknown_word_gets_the_nearest_spellings(typed, meant):
    words = Vectors(["king", "queen", "Paris", "straße"], np.eye(4))
    with pytest.raises(KeyError, match=f"'{typed}' is not in the vocabulary. Nearest spellings: '{meant}'") as caught:
        words.most_similar(typed)
    assert isinstance(caught.value, WordvaneError)


def test_queries_are_spelt_as_training_spelt_the_text(model_file):
    model = load(model_file)
    assert model.most_similar("G1W1") == model.most_similar("g1w1")


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((), {}, "at least one"),
        ((None,), {}, "a word or a vector"),
        ((b"w1",), {}, "a word or a vector"),
        (([0.5] * 12,), {}, "13 finite numbers"),
        (([np.nan] * 13,), {}, "13 finite numbers"),
        (([1e300] * 13,), {}, "13 finite numbers"),
        (("w1",), {"topn": 0}, "at least 1"),
        (("w1",), {"topn": None}, "whole number"),
    ],
)
def test_a_bad_query_names_its_cause(vectors, arguments, options, cause):
    with pytest.raises(WordvaneError, match=cause):
        vectors.most_similar(*arguments, **options)


@pytest.mark.parametrize(
    ("words", "matrix", "cause"),
    [
        ("ab", [[1]], "a row for each"),
        ("aa", [[1], [2]], "more than once"),
        ("ab", [[1], [np.inf]], "'b' is not finite"),
    ],
)
def test_a_bad_matrix_is_refused(words, matrix, cause):
    with pytest.raises(WordvaneError, match=cause):
        Vectors(list(words), matrix)
