"""Average skip-gram's two estimates of each word: its word vector, and its context vector turned to match.

Co-occurrence is symmetric, so the two agree up to noise, a mean, and a reflection. The reflected directions are those
in which neighbouring words differ, as parts of speech do. A plain sum cancels them, and so loses syntactic analogies.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from wordvane.arrays import Array, Floats, row_batches
from wordvane.vectors.alignment import nearest_rotation

_CONTEXT_SHARE = 1 / 3
_STRETCH = 1.2  # of the reflected directions, of which shuffled pairs learn fewer than a text in order does
_SHRINK = 0.7  # of the direction of the mean, which all words share


def _scaling(directions: Array, factor: float) -> Floats:
    """The matrix that scales these orthonormal columns, and nothing else."""
    return np.asarray(np.eye(len(directions)) + (factor - 1) * directions @ directions.T, np.float32)


def average_with_contexts(words: Floats, contexts: Floats) -> None:
    """Change both in place. The product of a word with a context stays close to what it was, so training can go on."""
    parts = row_batches(len(words))
    # Weights that have diverged are left for the loop to report. BLAS's rounding depends on its threads.
    with np.errstate(all="ignore"), threadpool_limits(1, "blas"):
        mean, context_mean = (rows.mean(0, np.float64).astype(np.float32) for rows in (words, contexts))
        products = np.zeros((len(mean), len(mean)))
        for part in parts:
            products += (contexts[part] - context_mean).T @ (words[part] - mean)
        if not np.isfinite(products).all():
            return
        agreement, directions = np.linalg.eigh(products + products.T)
        common = mean[:, None] / (np.linalg.norm(mean) or 1)
        shrink, undo_shrink = _scaling(common, _SHRINK), _scaling(common, 1 / _SHRINK)
        scaling = _scaling(directions[:, agreement < 0], _STRETCH) @ shrink
        of_words, of_contexts = (1 - _CONTEXT_SHARE) * scaling, _CONTEXT_SHARE * nearest_rotation(products) @ scaling
        for part in parts:
            words[part] = (words[part] - mean) @ of_words + (contexts[part] - context_mean) @ of_contexts
            words[part] += _SHRINK * mean
            contexts[part] = contexts[part] @ undo_shrink
