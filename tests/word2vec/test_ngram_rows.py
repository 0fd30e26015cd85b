"""N-grams that share a row behave as if each had its own."""

from dataclasses import replace

import numpy as np
import pytest
from support import planted_lines, purity

import wordvane
from wordvane.methods.word2vec.ngrams import Ngrams
from wordvane.vectors.subwords import Subwords, ngram_buckets

WORDS = ["banana", "bandana", "band", "a", "aaaaaaa", "котёнок", "котик"]
METHOD = wordvane.SkipGram(subwords=True, shortest_ngram=3, longest_ngram=6, buckets=2_000_000)


def spelt(words):
    return [word.encode() for word in words]


def means_of_terms(words, own, subwords):
    sums, sizes = subwords.sums(spelt(words))
    return (sums + own) / (sizes + 1)[:, None]


@pytest.mark.parametrize("buckets", [1, 11, 2_000_000])
def test_a_word_is_the_mean_of_its_terms(buckets):
    ngrams = Ngrams(replace(METHOD, buckets=buckets), WORDS, np.ones(len(WORDS)))
    inputs = np.random.default_rng(0).normal(size=(len(ngrams.terms), 7)).astype(np.float32)
    expected = means_of_terms(WORDS, inputs[: len(WORDS)], ngrams.subwords(inputs))
    np.testing.assert_allclose(ngrams.vectors(inputs), expected, atol=1e-6)


def test_terms_of_the_same_words_have_one_row():
    ngrams = Ngrams(METHOD, ["walked", "walking", "talked"], np.ones(3))
    assert len(ngrams.terms) == 3 + 3  # then walk..., ...alked, and alk
    assert ngrams.terms.sum() == 3 + len(ngrams.used)


def test_an_ngram_takes_the_changes_of_all_its_words():
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice(list("abcdefghijklmnopqrst"), (2000, 5))] + ["xxxxxx"]
    corpus = wordvane.Corpus(rng.choice(words, (2000, 10)).tolist(), min_count=1, progress=False)
    options = {"subwords": True, "dim": 7, "epochs": 2, "threads": 1, "progress": False}
    before, after = (wordvane.train(corpus, learning_rate=rate, **options) for rate in (1e-20, 0.1))
    owners, rows = after.subwords.rows(spelt(after.words))
    changes = after.state["word"] - before.state["word"]
    assert abs(changes).mean() > 1e-3
    buckets = ngram_buckets(spelt(after.words), 3, 6, 2_000_000)[1]
    expected = np.zeros((2_000_000, 7), np.float32)
    np.add.at(expected, buckets, changes[owners])
    np.testing.assert_allclose((after.subwords.matrix - before.subwords.matrix)[rows], expected[buckets], atol=1e-4)


def test_a_model_with_a_row_for_every_term_keeps_its_vectors_as_the_vocabulary_grows():
    old, rng = Ngrams(METHOD, WORDS, np.ones(len(WORDS))), np.random.default_rng(0)
    own = rng.normal(size=(len(WORDS), 20)).astype(np.float32)
    saved = Subwords(
        3, 6, 2_000_000, rng.normal(size=(len(old.used), 20)).astype(np.float32), old.used.astype(np.int64)
    )
    grown = Ngrams(METHOD, [*WORDS, "bananas", "zebra"], np.ones(len(WORDS) + 2))
    inputs = np.full((len(grown.terms), 20), 5, np.float32)
    grown.restore(inputs, own, saved)
    vectors = grown.vectors(inputs)
    np.testing.assert_allclose(vectors[: len(WORDS)], means_of_terms(WORDS, own, saved), atol=1e-6)
    assert (vectors[-1] == 5).all()


def test_the_file_keeps_rows_shared_and_refuses_one_that_is_not_there(planted, tmp_path):
    model = wordvane.train(planted, subwords=True, dim=7, epochs=1, progress=False)
    model.save(tmp_path / "model")
    loaded = wordvane.load(tmp_path / "model")
    assert len(loaded.subwords.matrix) < len(loaded.subwords.used)
    assert loaded["g1w12"].tobytes() == model["g1w12"].tobytes()
    model.subwords.shared[0] = len(model.subwords.matrix)
    model.save(tmp_path / "damaged")
    with pytest.raises(wordvane.WordvaneError, match="damaged"):
        wordvane.load(tmp_path / "damaged")


@pytest.fixture(scope="module")
def long_text():
    """Enough slices for the common words to keep their composed copies, and rare words that do not."""
    lines = planted_lines(lines=12_000)
    return wordvane.Corpus(lines + [[f"g0w{100 + n}", "g0w1", "g0w2"] for n in range(50)] * 5, progress=False)


KEEPING = {"subwords": True, "dim": 16, "epochs": 3, "threads": 1, "progress": False}


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
def test_kept_copies_resume_exactly_and_stay_out_of_the_finished_model(long_text, method, tmp_path):
    whole, path = wordvane.train(long_text, method, **KEEPING), tmp_path / "checkpoint"
    stopped = wordvane.train(long_text, method, checkpoint=path, callback=lambda _: True, **KEEPING)
    assert len(stopped.state["composed"]) == 2 * 40
    assert "composed" not in whole.state
    resumed = wordvane.train(long_text, method, checkpoint=path, resume=True, **KEEPING)
    np.testing.assert_array_equal(resumed.matrix, whole.matrix)
    assert purity(wordvane.Vectors(whole.words[:40], whole.matrix[:40])) == 1


def test_kept_copies_start_from_pretrained_vectors(long_text):
    start = wordvane.Vectors(long_text.words, np.random.default_rng(0).normal(size=(len(long_text.words), 16)))
    seen = []
    wordvane.train(long_text, pretrained=start, learning_rate=1e-9, callback=seen.append, **KEEPING)
    np.testing.assert_allclose(seen[0].state["composed"][::2], start.matrix[:40], atol=1e-4)
