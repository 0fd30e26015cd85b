"""The classifier's kernels, against NumPy and SciPy."""

import itertools
from collections import Counter

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from wordvane.kernels import linear
from wordvane.kernels.target import LANES
from wordvane.tasks.features import as_rows
from wordvane.tasks.ngrams import bigram_table, count_ngrams


def random_matrix(rng, *shape, density=0.3):
    return (rng.normal(size=shape) * (rng.random(shape) < density)).astype(np.float32)


def test_tfidf_of_words_and_known_bigrams():
    rng = np.random.default_rng(0)
    texts = [rng.integers(6, size=size).tolist() for size in (0, 1, 40, 7, 0, 15)]
    known = list(itertools.product(range(-1, 6), repeat=2))[1::2]
    keys = np.array([(first + 1) << 32 | (second + 1) for first, second in known])
    ids = np.array([word for text in texts for word in [*text, -2]], np.int32)
    rows, idf = count_ngrams(ids, bigram_table(keys, 6), 6 + len(keys)), 1 + rng.random(6 + len(keys), np.float32)
    linear.weigh_rows(rows, idf)
    found = sparse.csr_array(rows[::-1], shape=(len(texts), len(idf))).toarray()
    for text, row in zip(texts, found, strict=True):
        counts = Counter([*text, *itertools.pairwise([-1, *text, -1])])
        expected = idf * [1 + np.log(counts[key]) if counts[key] else 0 for key in [*range(6), *known]]
        np.testing.assert_allclose(row, expected / (np.linalg.norm(expected) or 1), atol=1e-6)


def test_scores_with_full_and_sparse_rows():
    rng = np.random.default_rng(0)
    texts, weights, out = random_matrix(rng, 9, 30), random_matrix(rng, 30, 21), np.ones((9, 21), np.float32)
    weights[::3] = random_matrix(rng, 10, 21, density=1)
    linear.add_scores(as_rows(sparse.csr_array(texts)), as_rows(sparse.csr_array(weights)), out)
    np.testing.assert_allclose(out, 1 + texts @ weights, atol=1e-5)


def test_each_lane_reaches_its_own_optimum():
    rng = np.random.default_rng(0)
    thin, dense = random_matrix(rng, 60, 11), random_matrix(rng, 60, 3, density=1)
    whole, targets = np.hstack([thin, dense]), rng.integers(-1, 2, (60, LANES)).astype(np.float32)
    table = np.zeros((14, 2, LANES), np.float32)
    table[:, 1] = rng.uniform(0.1, 2, (14, LANES))
    machines = linear.Machines(table.ravel(), targets, np.zeros_like(targets), np.zeros_like(targets), np.arange(60))
    rows = as_rows(sparse.csr_array(thin))
    linear.solve_machines(rows, dense, machines, 1, 5000, 1e-6)
    linear.score_machines(rows, dense, machines, np.arange(60))
    np.testing.assert_allclose(machines.scores, whole @ table[:, 0], atol=1e-5)

    def objective(weights, target, variances):
        return (weights**2 / variances).sum() / 2 + (np.maximum(0, abs(target) - target * (whole @ weights)) ** 2).sum()

    for lane in range(LANES):
        best = minimize(objective, np.zeros(14), (targets[:, lane], table[:, 1, lane])).x
        np.testing.assert_allclose(table[:, 0, lane], best, atol=2e-3)
