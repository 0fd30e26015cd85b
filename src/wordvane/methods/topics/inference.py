"""Lay out documents for the kernels, and find the mixtures of new ones."""

import numpy as np
from scipy.sparse import csr_array

from wordvane.arrays import Floats, Longs
from wordvane.kernels.simd import round_up
from wordvane.kernels.target import LANES
from wordvane.kernels.topics import Batch, DocumentTerms, infer
from wordvane.methods.svd.matrix import aligned_matrix

_FOLD_IN_ROUNDS = 40
_FLOATS_PER_CHUNK = 1 << 19


def padded_zeros(rows: int, topics: int) -> Floats:
    """A matrix of zeros whose rows are padded to whole SIMD vectors."""
    return aligned_matrix(rows, round_up(topics, LANES))


def padded(value: float | Floats, topics: int) -> Floats:
    """One row, with zeros after its topics."""
    row = padded_zeros(1, topics)[0]
    row[:topics] = value
    return np.asarray(row)


def documents_per_chunk(topics: int) -> int:
    """How many documents to infer at a time, for their scratch rows to stay in the cache."""
    return _FLOATS_PER_CHUNK // round_up(topics, LANES)


def document_terms(matrix: csr_array) -> DocumentTerms:
    """The arrays of a document-term matrix, in the types that the kernels take."""
    return DocumentTerms(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data)


def new_batch(terms: DocumentTerms, documents: Longs, topics: int) -> Batch:
    """A batch of documents with uniform mixtures."""
    places = np.concatenate([[0], np.cumsum(terms.starts[documents + 1] - terms.starts[documents])])
    mixtures, factors = padded_zeros(len(documents), topics), padded_zeros(len(documents), topics)
    mixtures[:, :topics] = 1 / topics
    ratios, logs = np.empty(places[-1], np.float32), np.empty((len(documents), 2))
    return Batch(documents, places, mixtures, factors, ratios, logs)


def fold_in(matrix: csr_array, basis: Floats, topic_prior: float) -> Floats:
    """P(topic | document) for weighted documents, given P(word | topic) in columns. Zeros for an empty one."""
    documents, topics = matrix.shape[0], basis.shape[1]
    used = np.zeros(len(basis), np.bool_)
    used[matrix.indices] = True
    table = padded_zeros(int(used.sum()), topics)
    table[:, :topics] = basis[used]
    renumbered = (used.cumsum() - 1).astype(np.int32)[matrix.indices]
    terms = document_terms(matrix)._replace(words=renumbered)
    mixtures = np.zeros((documents, topics), np.float32)
    filled, chunk = np.flatnonzero(np.diff(terms.starts)), documents_per_chunk(topics)
    scales, prior = padded(1, topics), padded(topic_prior, topics)
    for start in range(0, len(filled), chunk):
        batch = new_batch(terms, filled[start : start + chunk], topics)
        infer(table, scales, prior, terms, batch, 0, len(batch.documents), _FOLD_IN_ROUNDS)
        mixtures[batch.documents] = batch.mixtures[:, :topics]
    return mixtures
