"""neighbours(exact=False)."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest

from wordvane import Vectors, WordvaneError
from wordvane.vectors import approximate

SIZE = 5000


@pytest.fixture(autouse=True)
def index_small_models(monkeypatch):
    monkeypatch.setattr(approximate, "FEWEST_ROWS", 2000)
    monkeypatch.setattr(approximate, "FEWEST_QUERIES", 2000)


def catalogue(dim, inner=9):
    """Vectors of many lengths near a subspace, as trained ones are."""
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(SIZE, inner)) @ rng.normal(size=(inner, dim)) + 0.1 * rng.normal(size=(SIZE, dim))
    return matrix * rng.lognormal(size=(SIZE, 1))


def true_recall(found, truth):
    return (found.rows[:, :, None] == truth.rows[:, None]).any(axis=1).mean()


@pytest.mark.parametrize(("dim", "wanted"), [(12, 0.9), (33, None), (33, 0.99), (131, 0.9)])
def test_the_recall_is_reached_and_reported(dim, wanted):
    vectors = Vectors(range(SIZE), catalogue(dim))
    found = vectors.neighbours(topn=5, exact=False, recall=wanted)
    actual = true_recall(found, vectors.neighbours(topn=5))
    assert (wanted or 0.95) <= actual < 1
    assert found.recall == pytest.approx(actual, abs=0.015)
    rows, scores = found
    units = vectors.matrix / vectors.norms[:, None]
    np.testing.assert_allclose(scores, np.matvec(units[rows], units), atol=1e-5)
    assert (np.diff(scores) <= 0).all()
    assert (rows != np.arange(SIZE)[:, None]).all()
    assert pickle.loads(pickle.dumps(found)).recall == found.recall


def test_vectors_without_structure_are_searched_exactly():
    vectors = Vectors(range(SIZE), np.random.default_rng(0).normal(size=(SIZE, 64)))
    found = vectors.neighbours(topn=5, exact=False)
    assert found.recall == true_recall(found, vectors.neighbours(topn=5)) == 1


def test_among_and_exclude_hold_and_no_list_is_short():
    matrix = catalogue(33)
    matrix[7], matrix[20:60] = 0, matrix[20]
    vectors, among = Vectors(range(SIZE), matrix), range(SIZE - 500)
    exclude = vectors.neighbours(topn=2).rows.tolist()
    exclude[3] = vectors.neighbours([3], topn=1500).rows[0].tolist()
    found = vectors.neighbours(topn=3, among=among, exclude=exclude, exact=False)
    truth = vectors.neighbours(topn=3, among=among, exclude=exclude)
    assert 0.9 < found.recall < 1
    assert ((found.rows < 0) == (np.arange(SIZE) == 7)[:, None]).all()
    assert found.rows.max() < len(among)
    assert not any(set(rows) & set(barred) - {-1} for rows, barred in zip(found.rows.tolist(), exclude, strict=True))
    assert found.rows[3].tolist() == truth.rows[3].tolist()
    np.testing.assert_allclose(found.scores[20:60], 1, atol=1e-6)


def test_the_command_reports_the_recall(cli, tmp_path):
    (vectors := Vectors(range(SIZE), catalogue(33))).save(tmp_path / "items")
    outcome = cli("similar", tmp_path / "items", "--all", "--approximate", "--topn", 3, "-o", tmp_path / "near.csv")
    found = vectors.neighbours(topn=3, exact=False)
    assert float(outcome.err.split("Measured recall: ")[1][:5]) == pytest.approx(found.recall, abs=0.001)
    assert pd.read_csv(tmp_path / "near.csv").neighbour.tolist() == found.rows.ravel().tolist()


def test_a_small_model_is_searched_exactly_but_still_needs_the_extra(monkeypatch):
    vectors = Vectors(range(3), [[1, 0], [1, 1], [0, 2]])
    found = vectors.neighbours(topn=1, exact=False)
    assert (found.rows.tolist(), found.recall, vectors.neighbours().recall) == ([[1], [0], [1]], 1, 1)
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.raises(WordvaneError, match=r"\[ann\]"):
        vectors.neighbours(exact=False)


@pytest.mark.parametrize("options", [{"recall": 0.9}, {"exact": False, "recall": 90}, {"exact": "no"}])
def test_options_that_cannot_be_honoured(options):
    with pytest.raises(WordvaneError, match=r"recall|exact"):
        Vectors([1], [[1]]).neighbours(**options)
