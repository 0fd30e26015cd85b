"""wordvane combine."""

import json
import tracemalloc

import numpy as np
import pytest

import wordvane
from wordvane import Vectors, WordvaneError, combine
from wordvane.text.phrases import Phrases
from wordvane.vectors.combining import Combination
from wordvane.vectors.search import unit
from wordvane.vectors.subwords import Subwords

RNG = np.random.default_rng(0)
WORDS = [f"w{number}" for number in RNG.permutation(5000)]  # more than a batch
A, B = RNG.normal(2, 1, size=(5000, 6)) * np.arange(1, 7), RNG.normal(-1, 9, size=(5000, 4))


def cosines(matrix):
    return unit(matrix[::50]) @ unit(matrix[::50]).T


def test_uncut_cosines_are_the_mean_of_the_parts_by_squared_weight_whatever_the_order_of_rows():
    both = combine([Vectors(WORDS, A), Vectors(WORDS[::-1], B[::-1])], weights=[2, 1], dim=10)
    assert both.words == WORDS
    expected = 0.8 * cosines(A - A.mean(axis=0)) + 0.2 * cosines(B - B.mean(axis=0))
    np.testing.assert_allclose(cosines(both.matrix), expected, atol=1e-5)


def test_the_cut_is_a_truncated_svd():
    left, values, _ = np.linalg.svd(np.hstack([unit(m - m.mean(axis=0)) for m in (A, B)]), full_matrices=False)
    both = combine([Vectors(WORDS, A), Vectors(WORDS, B)])
    np.testing.assert_allclose(cosines(both.matrix), cosines(left[:, :6] * values[:6]), atol=1e-3)


def test_a_fit_applies_to_further_rows_in_little_memory():
    parts = [np.tile(part.astype(np.float32), (60, 1)) for part in (A, B)]
    tracemalloc.start()
    fitted = Combination.fit(parts, [1, 1], 1)
    whole, (_, peak) = fitted.apply(parts), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < parts[1].nbytes / 2
    np.testing.assert_allclose(fitted.apply([A[7:9], B[7:9]]), whole[7:9], atol=1e-5)


def test_a_word_without_a_vector_gets_none():
    parts = [Vectors(WORDS, np.r_[0 * part[:1], part[1:]]) for part in (A, B)]
    assert combine(parts).norms.nonzero()[0].tolist() == list(range(1, 5000))


def test_only_shared_words_are_kept_and_that_is_said(capsys):
    cased = Vectors(["Paris", "Rome", "paris", "Oslo", "own"], A[:5])
    both = combine([cased, Vectors(["oslo", "paris", "rome"], B[:3], counts=[9, 8, 7])])
    assert (both.words, both.counts.tolist()) == (["paris", "rome", "oslo"], [8, 7, 9])
    assert "5 and 3 words. Keeping the 3" in capsys.readouterr().err
    assert combine([Vectors([7, 3, 5], A[:3]), Vectors([3, 5, 7], B[:3])]).words == [7, 3, 5]


def test_unseen_words_land_where_they_would_have_as_known_words(tmp_path):
    ngrams = Subwords(3, 4, 5000, A.astype(np.float32))
    spelt = ngrams.vectors(WORDS)
    parts = [Vectors(WORDS, spelt[:, ::-2] * 3 + 1), Vectors(WORDS, spelt, subwords=ngrams)]
    combine([part.with_matrix(part.matrix[:-20], np.arange(4980)) for part in parts], dim=4).save(tmp_path / "m")
    loaded, whole = wordvane.load(tmp_path / "m"), combine(parts, dim=4)
    assert WORDS[-1] not in loaded
    assert np.mean([loaded.similarity(word, whole[word]) for word in WORDS[-20:]]) > 0.98  # the map is only linear


def test_the_command_joins_a_model_and_a_text_file(cli, model_file, tmp_path):
    model = wordvane.load(model_file)
    wordvane.export(other := Vectors(model.words[::-1], A[:40]), tmp_path / "other.txt")
    arguments = [model_file, tmp_path / "other.txt", "--weight", 1, "--weight", 0.5, "--dim", 5, "--json"]
    assert json.loads(cli("combine", *arguments, "-o", tmp_path / "both.bin").out)["dim"] == 5
    expected = combine([model, other], weights=[1, 0.5], dim=5).matrix
    np.testing.assert_allclose(wordvane.load(tmp_path / "both.bin").matrix, expected, atol=1e-4)
    assert cli("combine", model_file, tmp_path / "other.txt", "-o", tmp_path / "other.txt").failed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"models": "model.safetensors"}, "two or more"),
        ({"models": [Vectors(WORDS, A), Vectors(["x", "y"], B[:2])]}, "share 0 words"),
        ({"weights": [1]}, "give 2 weights"),
        ({"weights": [1, 0]}, "above 0"),
        ({"weights": [1, float("inf")]}, "weights"),
        ({"dim": 11}, "10 dimensions together"),
    ],
)
def test_mistakes(options, cause):
    with pytest.raises(WordvaneError, match=cause):
        combine(**{"models": [Vectors(WORDS, A), Vectors(WORDS, B)], **options})


@pytest.mark.parametrize("shared", [[], ["new_york"]])
def test_a_phrase_that_one_model_lacks_is_embedded_as_its_words(shared):
    words = ["new", "york", "ice", "cream", *shared]
    phrases = Phrases.of([{("new", "york"): 9.0, ("ice", "cream"): 8.0}])
    joined = Vectors([*words[:4], "new_york", "ice_cream"], A[:6], phrases=phrases)
    both = combine([joined, Vectors(words, B[: len(words)])], progress=False)
    expected = [both[["ice", "cream"]].mean(axis=0), both[shared or ["new", "york"]].mean(axis=0)]
    np.testing.assert_allclose(both.embed([["ice", "cream"], ["new", "york"]]), expected, atol=1e-6)
