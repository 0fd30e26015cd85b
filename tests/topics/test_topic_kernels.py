import itertools

import numpy as np
import pytest
from scipy.sparse import csr_array

from wordvane.kernels.topics import gather, infer, update
from wordvane.methods.topics.inference import document_terms, new_batch, padded, padded_zeros


def twin(counts, chances, alpha, rounds):
    """Mixtures, each word's expected count in each topic, and each document's log likelihood."""
    mixtures = np.full((len(counts), chances.shape[1]), 1 / chances.shape[1])
    for _ in range(rounds):
        joint = mixtures[:, None, :] * chances
        expected = counts[:, :, None] * joint / joint.sum(axis=2, keepdims=True)
        mixtures = expected.sum(axis=1) + alpha
        mixtures /= mixtures.sum(axis=1, keepdims=True)
    return mixtures, expected.sum(axis=0), (counts * np.log(joint.sum(axis=2))).sum(axis=1)


@pytest.mark.parametrize("topics", [1, 3, 16, 37])
@pytest.mark.parametrize(("alpha", "rounds"), [(0, 1), (0.3, 4)])
def test_a_step_of_em_matches_its_twin(topics, alpha, rounds):
    rng = np.random.default_rng(topics)
    counts = np.tril(rng.uniform(0.5, 3, (13, 13))).astype(np.float32)[:, rng.permutation(13)]  # every length
    table, sums = padded_zeros(13, topics), padded_zeros(13, topics)
    table[:, :topics] = before = rng.uniform(0.1, 5, (13, topics))
    terms, documents = document_terms(csr_array(counts)), np.array([0, 1, 2, 3, 4, 7, 8, 12])
    batch = new_batch(terms, documents, topics)
    for span in itertools.pairwise([0, 3, 8]):
        infer(table, padded(1 / before.sum(axis=0), topics), padded(alpha, topics), terms, batch, *span, rounds)
    for span in itertools.pairwise([0, 1, 6, 13]):
        gather(terms, batch, *span, sums)
    totals = np.zeros(table.shape[1])
    update(table, sums, 0.25, 2.0, 0.1, totals)

    mixtures, expected, logs = twin(counts[documents], before / before.sum(axis=0), alpha, rounds)
    np.testing.assert_allclose(batch.mixtures[:, :topics], mixtures, rtol=1e-4)
    np.testing.assert_allclose(batch.logs, np.c_[logs, counts[documents].sum(axis=1)], rtol=1e-4)
    np.testing.assert_allclose(table[:, :topics], 0.25 * before + 2 * expected + 0.1, rtol=1e-4)
    np.testing.assert_allclose(totals, table.sum(axis=0), rtol=1e-5)
    assert not sums.any()
