from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfTransformer

import wordvane
from wordvane.text import documents, weighting


def counted(texts, words):
    tallies = [Counter(text) for text in texts if text]
    return np.array([[tally[word] for tally in tallies] for word in words])


@given(st.lists(st.lists(st.integers(0, 150), max_size=40), max_size=20), st.integers(1, 50))
def test_counts_match_a_counter_wherever_blocks_end(texts, block):
    texts = [[0, 1, 0, 1], *texts]
    corpus = wordvane.Corpus(texts, min_count=2, progress=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "_BLOCK", block)
        matrix = wordvane.word_documents(corpus, progress=False)
        assert documents.number_of_documents(corpus) == matrix.shape[1]
    assert matrix.has_canonical_format
    np.testing.assert_array_equal(matrix.toarray(), counted(texts, corpus.words))


def test_a_large_vocabulary_is_counted_in_order():
    texts = np.random.default_rng(0).integers(20_000, size=(5, 6000)).tolist()
    corpus = wordvane.Corpus(texts, min_count=1, progress=False)
    matrix = wordvane.word_documents(corpus, progress=False)
    assert matrix.has_canonical_format
    np.testing.assert_array_equal(matrix.toarray(), counted(texts, corpus.words))


def test_a_text_of_several_lines_is_one_document():
    matrix = wordvane.word_documents(["a b\na a", "rare", "b"], min_count=2, progress=False)
    assert matrix.toarray().tolist() == [[3, 0, 0], [1, 0, 1]]


def test_a_whole_file_can_be_a_document(tmp_path):
    (tmp_path / "1.txt").write_text("a b\na a\n")
    (tmp_path / "2.txt").write_text("b\nb a\na\n")
    assert wordvane.word_documents(tmp_path, min_count=1, progress=False).shape == (2, 5)
    matrix = wordvane.word_documents(tmp_path, unit="file", min_count=1, progress=False)
    assert matrix.toarray().tolist() == [[3, 2], [1, 2]]


def test_spilled_counts_are_the_same(planted, tmp_path):
    corpus = wordvane.Corpus(planted, progress=False)
    held = wordvane.word_documents(corpus, term_weighting="tfidf", progress=False)
    spilled = wordvane.word_documents(corpus, term_weighting="tfidf", memory=1000, temp_dir=tmp_path, progress=False)
    np.testing.assert_array_equal(spilled.toarray(), held.toarray())


@pytest.mark.parametrize("block", [100, 1 << 19])
def test_weightings_follow_their_definitions(planted, monkeypatch, block):
    monkeypatch.setattr(weighting, "_BLOCK", block)
    corpus = wordvane.Corpus([["rare"], *planted[:300], ["scarce"]], progress=False)
    counts, tfidf, log_entropy = (
        wordvane.word_documents(corpus, term_weighting=name, progress=False).toarray()
        for name in ("count", "tfidf", "log-entropy")
    )
    np.testing.assert_allclose(tfidf.T, TfidfTransformer().fit_transform(counts.T).toarray(), rtol=1e-5)
    shares = counts / counts.sum(axis=1, keepdims=True)
    entropy = -(shares * np.log(shares + (shares == 0))).sum(axis=1, keepdims=True)
    expected = np.log1p(counts) * (1 - entropy / np.log(counts.shape[1] + 1))
    np.testing.assert_allclose(log_entropy, expected / np.maximum(np.linalg.norm(expected, axis=0), 1e-9), rtol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"term_weighting": "bm25"}, "'tfidf'"), ({"dim": 3}, "no option dim"), ({"min_count": 1}, "already read")],
)
def test_options_that_cannot_be_honoured_are_refused(planted, options, cause):
    with pytest.raises(wordvane.WordvaneError, match=cause):
        wordvane.word_documents(wordvane.Corpus(planted, progress=False), **options)


@pytest.mark.parametrize("holder", [list, pd.Series, lambda texts: pd.DataFrame({"text": texts})])
def test_columns_never_silently_slip_against_the_texts(holder):
    texts = ["a b c d", "...", "b c d e"]
    with pytest.raises(wordvane.WordvaneError, match="Only 2 of the 3 texts have a word"):
        wordvane.word_documents(holder(texts), min_count=1, progress=False)
    assert wordvane.word_documents(holder(texts[::2]), min_count=1, progress=False).shape == (5, 2)
