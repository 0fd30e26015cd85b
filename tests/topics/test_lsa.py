import numpy as np
import pytest

import wordvane

# Deerwester, Dumais, Furnas, Landauer and Harshman (1990)
TITLES = [
    "human interface computer",
    "survey user computer system response time",
    "eps user interface system",
    "system human system eps",
    "user response time",
    "trees",
    "graph trees",
    "graph minors trees",
    "graph minors survey",
]


def fit(source, **options):
    return wordvane.train(source, "lsa", min_count=1, progress=False, **options)


def test_published_singular_values():
    values = fit(TITLES, dim=9, term_weighting="count").singular_values
    np.testing.assert_allclose(values, [3.34, 2.54, 2.35, 1.64, 1.50, 1.31, 0.85, 0.56, 0.36], atol=0.0051)


def test_published_reconstruction():
    model = fit(TITLES, dim=2, term_weighting="count")
    table = dict(zip(model.words, (model.embed(TITLES) @ model.topic_words).T, strict=True))
    published = {
        "human": [0.16, 0.40, 0.38, 0.47, 0.18, -0.05, -0.12, -0.16, -0.09],
        "user": [0.26, 0.84, 0.61, 0.70, 0.39, 0.03, 0.08, 0.12, 0.19],
        "trees": [-0.06, 0.23, -0.14, -0.27, 0.14, 0.24, 0.55, 0.77, 0.66],
    }
    for word, row in published.items():
        np.testing.assert_allclose(table[word], row, atol=0.0051)
    assert np.corrcoef(table["human"], table["user"])[0, 1] == pytest.approx(0.94, abs=0.005)
    assert np.corrcoef(table["human"], table["minors"])[0, 1] == pytest.approx(-0.83, abs=0.005)
    assert [words[0][0] for words in model.topics()] == ["system", "graph"]


@pytest.mark.parametrize("term_weighting", ["log-entropy", "tfidf", "count"])
@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_matches_a_dense_svd(term_weighting, power):
    matrix = wordvane.word_documents(TITLES, term_weighting=term_weighting, min_count=1, progress=False).toarray()
    words, values, documents = np.linalg.svd(matrix.astype(np.float64), full_matrices=False)
    signs = np.sign(words[abs(words).argmax(axis=0), range(9)])
    model = fit(TITLES, dim=3, term_weighting=term_weighting, power=power)
    np.testing.assert_allclose(model.matrix, (words * signs * values**power)[:, :3], atol=1e-5)
    np.testing.assert_allclose(model.embed(TITLES), (documents.T * signs * values)[:, :3], atol=1e-5)
    np.testing.assert_allclose(model.shares, values[:3] ** 2 / (matrix**2).sum(), rtol=1e-4)


def test_more_topics_than_distinct_documents_are_refused():
    with pytest.raises(wordvane.WordvaneError, match=r"only 2 independent topics, not 3.*--dim"):
        fit(["a b c", "d e f"] * 5, dim=3)
