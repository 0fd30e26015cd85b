"""Orthogonal Procrustes, and the words that moved."""

import itertools
import lzma

import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes
from scipy.stats import ortho_group

from wordvane import Vectors, WordvaneError, align, compare, train
from wordvane.vectors.subwords import Subwords

RNG = np.random.default_rng(0)
WORDS = [f"w{i}" for i in range(200)]
MATRIX, TURN = RNG.normal(size=(200, 8)), ortho_group.rvs(8, random_state=0)


def test_a_rotation_is_undone_for_every_word_whatever_the_order():
    target = Vectors(WORDS[:150][::-1], (MATRIX @ TURN)[:150][::-1] * 3)
    aligned = align(Vectors(WORDS, MATRIX), target)
    assert aligned.words == WORDS
    np.testing.assert_allclose(aligned.matrix, MATRIX @ TURN, atol=1e-4)


def test_agrees_with_scipy_under_noise():
    source, target = (
        Vectors(WORDS, MATRIX),
        Vectors(WORDS, MATRIX @ TURN + np.random.default_rng(1).normal(size=(200, 8))),
    )
    rotation, _ = orthogonal_procrustes(*(model.matrix / model.norms[:, None] for model in (source, target)))
    np.testing.assert_allclose(align(source, target).matrix, MATRIX @ rotation, atol=1e-4)


def test_a_dictionary_aligns_two_languages():
    source, target = Vectors(WORDS, MATRIX), Vectors([f"mot{i}" for i in range(200)], MATRIX @ TURN)
    aligned = align(source, target, {f"w{i}": f"mot{i}" for i in [*range(20), 999]})
    assert target.most_similar(aligned["w150"], topn=1)[0][0] == "mot150"
    with pytest.raises(WordvaneError, match="share 0 words"):
        align(source, target)
    with pytest.raises(WordvaneError, match="only 3"):
        align(source, target, [(f"w{i}", f"mot{i}") for i in range(3)])


def test_fewer_dimensions_fit_into_more_and_keep_their_cosines():
    narrow, wide = Vectors(WORDS, MATRIX[:, :5]), Vectors(WORDS, MATRIX @ TURN)
    aligned = align(narrow, wide)
    assert aligned.dim == 8
    assert aligned.similarity("w1", "w2") == pytest.approx(narrow.similarity("w1", "w2"), abs=1e-5)
    with pytest.raises(WordvaneError, match="other way round"):
        align(wide, narrow)


def test_unseen_words_turn_too():
    source = Vectors(WORDS, MATRIX, subwords=Subwords(3, 4, 50, MATRIX[:50].astype(np.float32)))
    np.testing.assert_allclose(
        align(source, Vectors(WORDS, MATRIX @ TURN))["unseen"], source["unseen"] @ TURN, atol=1e-4
    )


def moved(first, second):
    return [move.word for move in compare({"first": first, "second": second}, standard=False).moved["second"]]


@pytest.mark.parametrize("counted", [True, False])
def test_a_common_word_that_moved_is_found_among_rare_ones_that_stray_further(counted):
    rng = np.random.default_rng(2)
    counts = 40_000 // np.arange(1, 2001)
    truth = rng.normal(size=(2000, 100))
    first, second = (truth + rng.normal(size=truth.shape) * 7 / np.sqrt(counts)[:, None] for _ in range(2))
    second[40] = truth[40] + 2.2 * rng.normal(size=100)
    models = [Vectors(range(2000), matrix, counts=counts if counted else None) for matrix in (first, second)]
    assert moved(*models) == [40]
    assert moved(models[0], models[0]) == []
    aligned = align(models[1], models[0])
    assert sum(models[0].similarity(w, aligned[w]) < models[0].similarity(40, aligned[40]) for w in range(2000)) > 100


def test_two_runs_on_real_text_differ_only_in_the_words_that_were_swapped(data):
    with lzma.open(data / "wiki.txt.xz", "rt", encoding="utf-8") as file:
        lines = [line.split() for line in itertools.islice(file, 4000)]
    swaps = {"war": "language", "language": "war"}
    options = {"dim": 50, "epochs": 10, "threads": 1, "progress": False}
    first, again = (train(lines, seed=seed, **options) for seed in (1, 2))
    swapped = train([[swaps.get(word, word) for word in line] for line in lines], seed=3, **options)
    assert len(moved(first, again)) <= 1
    assert set(moved(first, swapped)[:2]) == set(swaps)


def test_the_anchors_of_an_alphabetical_file_are_the_other_models_commonest_words():
    rng, words = np.random.default_rng(0), [f"w{number:04}" for number in range(1000)]
    target = Vectors(words, rng.normal(size=(1000, 2)), counts=np.arange(1000) + 1)
    noisy = np.r_[rng.normal(size=(900, 2)), target.matrix[900:] @ [[0, 1], [-1, 0]]]
    turned = align(Vectors(words, noisy), target)
    np.testing.assert_allclose(turned.matrix[900:], target.matrix[900:], atol=1e-4)
