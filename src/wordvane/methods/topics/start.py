"""A first guess at the topics. From a random one, EM often ends with some merged, some split and some unused."""

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_array, vstack
from threadpoolctl import threadpool_limits

from wordvane.arrays import Floats
from wordvane.methods.svd.solver import truncated_svd
from wordvane.methods.topics.inference import padded_zeros
from wordvane.run import Run

_LEANING, _NOISE = 0.05, 0.02  # shares of a word's weight. A firmer start predicts new text worse.
_WORDS_A_TOPIC, _LEAST_WORDS = 10, 5000
_CELLS_A_TOPIC, _LEAST_CELLS = 5000, 500_000
_DOCUMENTS_A_TOPIC = 10


def first_table(matrix: csr_array, topics: int, run: Run) -> Floats:
    """Each word's weight in the corpus, spread almost evenly over the topics."""
    rng = np.random.default_rng(run.seed)
    leanings = _leanings(_sample(matrix, topics, rng), topics, run)
    table = padded_zeros(matrix.shape[1], topics)
    rng.random(dtype=np.float32, out=table)
    table *= _NOISE / topics
    table += (1 - _LEANING - _NOISE / 2) / topics
    table[: len(leanings), :topics] += _LEANING * leanings
    table *= matrix.sum(axis=0)[:, None]
    return table


def _sample(matrix: csr_array, topics: int, rng: np.random.Generator) -> csr_array:
    """The commonest words of some of the documents."""
    documents, words = matrix.shape[0], max(_WORDS_A_TOPIC * topics, _LEAST_WORDS)
    wanted = max(documents * max(_CELLS_A_TOPIC * topics, _LEAST_CELLS) // matrix.nnz, _DOCUMENTS_A_TOPIC * topics)
    chosen = np.sort(rng.choice(documents, min(wanted, documents), replace=False))
    parts = np.array_split(chosen, len(chosen) * matrix.nnz // documents // _LEAST_CELLS + 1)
    return vstack([matrix[part][:, :words] for part in parts], "csr")


def _leanings(sample: csr_array, topics: int, run: Run) -> Floats:
    """How each word leans to each topic. A row adds up to 1, or to 0 if nothing is known.

    The leading singular vectors span the topics. Pivoted QR picks a word for each, and the
    vectors are turned so that those words lie along the axes (Damle, Minden and Ying 2019).
    """
    # Adding the mean keeps rare words and short documents from taking topics of their own.
    by_word, by_document = (np.sqrt(sums + sums.mean()) for sums in (sample.sum(axis=0), sample.sum(axis=1)))
    sample.data /= by_word[sample.indices] * by_document.repeat(np.diff(sample.indptr))
    vectors = truncated_svd(sample, topics, run)[2]
    with threadpool_limits(1, "blas"):
        anchors = qr(vectors.T, mode="r", pivoting=True)[1][:topics]
        left, _, right = np.linalg.svd(vectors[anchors].T)
        squares = np.maximum(vectors @ (left @ right), 0) ** 2
    return np.asarray(squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-20))
