import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordvane.vectors.subwords import Subwords, ngram_buckets, word_buckets


def fnv(ngram):
    digest = 2166136261
    for byte in ngram.encode():
        digest = (digest ^ (byte + 0xFFFFFF00 * (byte >= 128))) * 16777619 % 2**32
    return digest


def ngrams(word, shortest, longest):
    whole = f"<{word}>"
    spans = [(start, start + size) for start in range(len(whole)) for size in range(max(shortest, 1), longest + 1)]
    brackets = (0, 1), (len(whole) - 1, len(whole))
    return [whole[start:stop] for start, stop in spans if stop <= len(whole) and (start, stop) not in brackets]


@pytest.mark.parametrize(
    ("word", "size", "digest"), [("th", 3, 1619151151), ("é", 1, 1023043777), ("и", 3, 3282471951), ("猫", 1, 81579279)]
)
def test_hashes_are_fasttexts(word, size, digest):
    assert ngram_buckets([word.encode()], size, size, 2**32)[1][0] == digest


@given(st.lists(st.text("ab<>é猫😀\0", max_size=7), max_size=6), st.integers(0, 4), st.integers(0, 7))
def test_rows_and_means_follow_the_definition(words, shortest, longest):
    subwords = Subwords(shortest, longest, 97, np.random.default_rng(0).random((97, 3), np.float32))
    expected = [[fnv(ngram) % 97 for ngram in ngrams(word, shortest, longest)] for word in words]
    owners, rows = subwords.rows([word.encode() for word in words])
    assert [rows[owners == place].tolist() for place in range(len(words))] == expected
    assert [word_buckets(word.encode(), shortest, longest, 97) for word in words] == expected
    means = [subwords.matrix[own].sum(axis=0) / max(len(own), 1) for own in expected]
    np.testing.assert_allclose(subwords.vectors(words), np.reshape(means, (-1, 3)), rtol=1e-5)


@pytest.mark.parametrize("dim", [1, 2, 50])
@pytest.mark.parametrize("used", [None, np.arange(0, 97, 2), np.arange(0)])
def test_a_word_has_the_same_bits_alone_and_among_many(dim, used):
    matrix = np.random.default_rng(0).standard_normal((97 if used is None else len(used), dim), np.float32)
    subwords, words = Subwords(1, 6, 97, matrix, used), ["", "a", "достопримечательность", "internationalisation", "猫"]
    alone = np.vstack([subwords.vectors([word]) for word in words])
    np.testing.assert_array_equal(subwords.vectors(words * 9)[:5], alone)
    np.testing.assert_allclose(list(map(subwords.vector, words)), alone, atol=1e-6 * (dim == 1), rtol=0)


def test_only_buckets_that_have_a_row_count():
    used = np.sort([fnv("<ca") % 1000, fnv("at>") % 1000])
    subwords = Subwords(3, 3, 1000, np.float32([[1, 0], [0, 1]]), used)
    np.testing.assert_array_equal(subwords.vectors(["cat", "zz"] * 600), [[0.5, 0.5], [0, 0]] * 600)
