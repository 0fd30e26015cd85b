"""rank, the two comparisons of lists of words, and adding vectors."""

import math

import numpy as np
import pytest
from support import require_module

import wordvane
from wordvane import UnknownWordError, Vectors, WordvaneError


@pytest.fixture(scope="module")
def vectors():
    return Vectors([f"w{row}" for row in range(60)], np.random.default_rng(0).normal(size=(60, 9)), counts=range(60))


def test_the_values_are_those_of_gensim(vectors):
    require_module("gensim")
    keyed, rng = wordvane.to_gensim(vectors), np.random.default_rng(1)
    for _ in range(20):
        a, b = ([f"w{row}" for row in rng.integers(60, size=rng.integers(1, 30))] + ["unknown"] for _ in "ab")
        assert vectors.rank(a[0], b[0]) == keyed.rank(a[0], b[0])
        assert vectors.n_similarity(a, b) == pytest.approx(keyed.n_similarity(a, b), abs=1e-6)
        for norm in (True, False):
            assert vectors.word_movers_distance(a, b, normalize=norm) == pytest.approx(keyed.wmdistance(a, b, norm))


def test_rank_is_the_place_in_most_similar(vectors):
    assert [vectors.rank("w3", word) for word, _ in vectors.most_similar("w3", topn=59)] == list(range(1, 60))
    assert vectors.rank("w3", "w3") == 1
    with pytest.raises(UnknownWordError):
        vectors.rank("w3", "unknown")


def test_lists_with_nothing_to_compare(vectors):
    assert vectors.n_similarity(["unknown"], ["w1"]) == vectors.n_similarity([], []) == 0
    assert vectors.word_movers_distance(["unknown"], ["w1"]) == math.inf
    assert vectors.word_movers_distance(["w1", "w2"], ["w2", "w1"]) == 0
    assert Vectors([1, 2], [[1, 0], [2, 0]]).word_movers_distance([1], [2]) == 0


@pytest.mark.parametrize("given", ["w1 w2", 3, [["w1"]]])
@pytest.mark.parametrize("method", ["n_similarity", "word_movers_distance"])
def test_a_text_is_not_read_as_its_letters(vectors, method, given):
    with pytest.raises(WordvaneError, match="list of words"):
        getattr(vectors, method)(given, ["w1"])


def test_texts_that_are_too_long_are_refused():
    many = Vectors(range(5001), np.ones((5001, 1)))
    with pytest.raises(WordvaneError, match="limited to"):
        many.word_movers_distance(many.words, many.words)


def test_adding_leaves_the_original_as_it_is(vectors):
    more = vectors.with_vectors(["new", "w1"], vectors[["w5", "w6"]] * 2, replace=True)
    assert (len(vectors), more.words[-1], more.counts[[1, -1]].tolist()) == (60, "new", [1, 0])
    assert more.most_similar("new")[0] == ("w5", pytest.approx(1))
    assert more.most_similar("w1")[0] == ("w6", pytest.approx(1))
    assert vectors.similarity("w1", "w6") < 0.9
    assert vectors.with_vectors([], []).words == vectors.words


@pytest.mark.parametrize(
    ("words", "shape", "cause"),
    [(["w1"], (1, 9), "replace=True"), (["x"], (1, 8), "8 dimensions"), (["x"], (2, 9), "a row"), ([5], (1, 9), "int")],
)
def test_vectors_that_do_not_fit_are_refused(vectors, words, shape, cause):
    with pytest.raises(WordvaneError, match=cause):
        vectors.with_vectors(words, np.ones(shape))
