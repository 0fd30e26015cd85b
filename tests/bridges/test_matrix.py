import numpy as np
import pytest

import wordvane
from wordvane import UnknownWordError, WordvaneError, embedding_matrix
from wordvane.vectors.embedding import Coverage


@pytest.fixture
def model(model_file):
    return wordvane.load(model_file)


def test_rows_follow_the_list(model, model_file):
    coverage = Coverage()
    matrix = embedding_matrix(model_file, ["<pad>", "G1W1", "g0w0", "g1w1", "emu"], coverage=coverage)
    np.testing.assert_array_equal(matrix[1:4], model[["g1w1", "g0w0", "g1w1"]])
    assert not matrix[[0, 4]].any()
    assert matrix.flags.writeable
    assert (coverage.zero_rows, list(coverage.unknown)) == ([0, 4], ["<pad>", "emu"])


def test_a_dict_gives_the_rows_and_its_gaps_stay_zeros(model):
    matrix = embedding_matrix(model, {"g2w2": 3, "emu": 2, "g0w0": 1}, missing="mean")
    expected = [np.zeros(model.dim), model["g0w0"], model.matrix.mean(axis=0), model["g2w2"]]
    np.testing.assert_allclose(matrix, expected, atol=1e-6)


def test_random_rows_resemble_the_known_ones_and_follow_the_seed(model):
    words = [*model.words, *(f"new{number}" for number in range(4000))]
    first, again, other = (
        embedding_matrix(model, words, missing="random", seed=seed, coverage=Coverage()) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first[:40], model.matrix)
    np.testing.assert_allclose(first[40:].std(axis=0), model.matrix.std(axis=0), rtol=0.1)
    np.testing.assert_array_equal(first, again)
    assert (first[40:] != other[40:]).all()


def test_a_missing_word_can_be_an_error(model):
    with pytest.raises(UnknownWordError, match="'emu'"):
        embedding_matrix(model, ["g0w0", "emu"], missing="error")


@pytest.mark.parametrize(
    ("words", "cause"),
    [("cat", "not a str"), ({"a", "b"}, "not a set"), ({"a": 1, "b": 1}, "its own row"), ({0: "a"}, "counted from 0")],
)
def test_words_without_a_clear_order_are_refused(model, words, cause):
    with pytest.raises(WordvaneError, match=cause):
        embedding_matrix(model, words)


@pytest.mark.parametrize("missing", ["zeros", "mean", "random", "error"])
def test_padding_is_zeros_even_with_subwords(missing):
    model = wordvane.train(
        [["pad", "padding", "paddle"]] * 20, subwords=True, dim=4, epochs=1, threads=1, progress=False
    )
    coverage = Coverage()
    matrix = embedding_matrix(model, ["<pad>", "[PAD]", "pad", "pads"], missing=missing, coverage=coverage)
    assert model["<pad>"].any()
    assert matrix.any(axis=1).tolist() == [False, False, True, True]
    assert (coverage.zero_rows, coverage.words, coverage.composed) == ([0, 1], 4, 1)


def test_a_padding_token_in_the_vocabulary_keeps_its_vector():
    assert embedding_matrix(wordvane.Vectors(["<pad>"], [[1, 2]]), ["<pad>"]).tolist() == [[1, 2]]
