"""Latent semantic analysis."""

import numpy as np

from wordvane.errors import WordvaneError
from wordvane.methods.model import Model
from wordvane.methods.svd.solver import truncated_svd
from wordvane.methods.topics.options import LSA
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.documents import document_counts, weigh, word_weights


def fit_lsa(method: LSA, corpus: Corpus, run: Run) -> Model:
    matrix, weighting = document_counts(corpus, run), method.term_weighting
    weights = word_weights(matrix, weighting)
    weigh(matrix, weighting, weights, unit_length=weighting != "count")
    squares = np.einsum("i,i->", matrix.data, matrix.data, dtype=np.float64)
    values, basis = truncated_svd(matrix, method.dim, run)[1:]
    del matrix
    if not values.all():
        raise WordvaneError(
            f"The documents repeat each other, and have only {np.count_nonzero(values):,} independent topics, "
            f"not {method.dim:,}. Lower {spelled('dim')}, or use more varied text."
        )
    # A topic is listed by its words, so its strongest word counts in its favour.
    basis *= np.where(basis.max(axis=0) >= -0.999 * basis.min(axis=0), np.float32(1), np.float32(-1))
    parameters = {
        "basis": basis,
        "word_weights": weights,
        "shares": (values**2 / squares).astype(np.float32),
        "singular_values": values,
    }
    return Model.trained(method, corpus, run, basis * values**method.power, parameters=parameters)
