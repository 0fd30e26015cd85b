import numpy as np
import pytest
from support import planted_lines

import wordvane
from wordvane import COALS, HAL, PPMI, SVD, Hellinger

HORSE = "the horse raced past the barn fell ."
HAL_TABLE = {  # Lund and Burgess 1996
    "the": [2, 3, 4, 5, 0, 0, 0],
    "horse": [5, 0, 0, 0, 0, 0, 0],
    "raced": [4, 5, 0, 0, 0, 0, 0],
    "past": [3, 4, 5, 0, 0, 0, 0],
    "barn": [6, 2, 3, 4, 0, 0, 0],
    "fell": [4, 1, 2, 3, 5, 0, 0],
    ".": [3, 0, 1, 2, 4, 5, 0],
}
WOODCHUCK = (
    "how much wood would a woodchuck chuck , if a woodchuck could chuck wood ? "
    "as much wood as a woodchuck would , if a woodchuck could chuck wood ."
)
WOODCHUCK_WORDS = ["a", "as", "chuck", "could", "how", "if", "much", "wood", "woodchuck", "would", ",", ".", "?"]


def read(*texts):
    return wordvane.Corpus([text.split() for text in texts], min_count=1, progress=False)


def table(method, corpus):
    return method.weighted_counts(corpus, progress=False).toarray()


def test_the_published_hal_table():
    corpus, before = read(HORSE), np.array(list(HAL_TABLE.values()))
    assert corpus.words == list(HAL_TABLE)
    joined = np.hstack([before, before.T])
    np.testing.assert_allclose(table(HAL(window=5), corpus) * np.linalg.norm(joined, axis=1)[:, None], joined, 1e-6)
    np.testing.assert_array_equal(table(SVD(window=5, side="left", log_counts=False), corpus), before)


def test_hal_vectors_at_full_rank_keep_the_published_distance():
    model = wordvane.train(read(HORSE), HAL(window=5, dim=7, power=1), progress=False)
    assert np.linalg.norm(model["horse"] - model["barn"]) == pytest.approx(1.113485, abs=1e-6)


def test_the_published_coals_tables():
    """Rohde, Gonnerman and Plaut 2005."""
    corpus = read(WOODCHUCK)
    order = np.ix_(*[[corpus.words.index(word) for word in WOODCHUCK_WORDS]] * 2)
    counts, roots = table(SVD(window=4, log_counts=False), corpus)[order], table(COALS(window=4), corpus)[order]
    assert counts.sum() == 560
    assert counts[0].tolist() == [0, 5, 9, 6, 1, 10, 4, 8, 18, 9, 10, 0, 0]
    assert counts[7].tolist() == [8, 10, 9, 6, 3, 0, 10, 2, 8, 5, 0, 4, 6]
    a = [0, 0, 0.120275, 0.092693, 0, 0.291412, 0, 0, 0.309570, 0.262176, 0.291412, 0, 0]
    wood = [0, 0.320477, 0.177408, 0.149168, 0.264944, 0, 0.357573, 0, 0, 0.034164, 0, 0.332746, 0.316521]
    np.testing.assert_allclose(roots[[0, 7]], [a, wood], atol=1e-6)


def dense_ppmi(counts, smoothing, shift):
    contexts = np.where(counts.any(0), counts.sum(0) ** smoothing, 0)
    return np.log(np.maximum(counts * contexts.sum() / np.outer(counts.sum(1), contexts) / shift, 1))


def dense_coals(counts):
    total, rows, columns = counts.sum(), counts.sum(1, keepdims=True), counts.sum(0)
    spread = np.sqrt(rows * (total - rows) * columns * (total - columns))
    return np.sqrt(np.maximum((total * counts - rows * columns) / spread, 0))


@pytest.mark.parametrize(
    ("kind", "own", "formula"),
    [
        (SVD, {}, np.log1p),
        (SVD, {"cap": 3, "log_counts": False}, lambda counts: np.minimum(counts, 3)),
        (SVD, {"cap": 3}, lambda counts: np.log1p(np.minimum(counts, 3))),
        (PPMI, {}, lambda counts: dense_ppmi(counts, 0.75, 1)),
        (PPMI, {"smoothing": 0, "shift": 2}, lambda counts: dense_ppmi(counts, 0, 2)),
        (COALS, {}, dense_coals),
        (Hellinger, {}, lambda counts: np.sqrt(counts / counts.sum(1, keepdims=True))),
    ],
)
@pytest.mark.parametrize("kept", [slice(0, 40), slice(3, 33)])
def test_each_formula_matches_its_dense_form(kind, own, formula, kept):
    lines = planted_lines(lines=200)
    corpus, counts = wordvane.Corpus(lines, progress=False), np.zeros((40, 40))
    for line in lines:
        ids = [corpus.words.index(word) for word in line]
        for distance in (1, 2, 3):
            np.add.at(counts, (ids[:-distance], ids[distance:]), 1 / distance)
    counts[:, : kept.start] = counts[:, kept.stop :] = 0
    chosen = {"ignore_commonest": kept.start, "contexts": kept.stop - kept.start}
    with np.errstate(invalid="ignore"):
        expected = np.nan_to_num(formula(counts))
    found = table(kind(window=3, side="right", weighting="harmonic", **chosen, **own), corpus)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_hal_keeps_both_blocks_in_place_with_fewer_contexts():
    before = np.array(list(HAL_TABLE.values()))
    joined = np.hstack([before, before.T]) * np.tile([0, 1, 1, 1, 0, 0, 0], 2)
    found = table(HAL(window=5, ignore_commonest=1, contexts=3), read(HORSE))
    np.testing.assert_allclose(found, joined / np.linalg.norm(joined, axis=1)[:, None], atol=1e-6)
