"""Centre finished vectors and shrink their first principal components (Mu and Viswanath 2018, "All-but-the-top").

Those mostly tell how common a word is. They are shrunk and not removed, so that further training can undo the step.
"""

from typing import NamedTuple, Self

import numpy as np

from wordvane.arrays import Array, Floats, row_batches

CENTRING = "centring"  # in a model's state

_DIMENSIONS_A_COMPONENT = 100
_SHRINK = 0.25


class Centring(NamedTuple):
    mean: Floats  # of the finished vectors
    word_mean: Floats  # the same without the context vectors, which an unseen word lacks
    components: Floats

    @classmethod
    def fit(cls, matrix: Floats, context_mean: Array | float) -> Self:
        mean, dim = matrix.mean(axis=0, dtype=np.float64).astype(np.float32), matrix.shape[1]
        scatter = np.zeros((dim, dim))
        for batch in row_batches(len(matrix)):
            centred = matrix[batch] - mean
            scatter += centred.T @ centred
        first = np.linalg.eigh(scatter)[1][:, ::-1][:, : round(dim / _DIMENSIONS_A_COMPONENT)]
        return cls(mean, np.float32(mean - context_mean), np.float32(first.T))  # type: ignore[arg-type]

    def pack(self) -> Floats:
        return np.vstack(self)

    def _scaled(self, rows: Floats, factor: float) -> Floats:
        return np.asarray(rows + np.float32(factor - 1) * (rows @ self.components.T) @ self.components)

    def apply(self, rows: Floats, *, ngrams: bool = False) -> None:
        """Change finished vectors in place, or the rows of n-grams."""
        for batch in row_batches(len(rows)):
            rows[batch] = self._scaled(rows[batch] - (self.word_mean if ngrams else self.mean), _SHRINK)

    def undone(self, rows: Floats, *, ngrams: bool = False) -> Floats:
        """The rows as training left them."""
        result = np.array(rows, ndmin=2)
        for batch in row_batches(len(result)):
            result[batch] = self._scaled(result[batch], 1 / _SHRINK) + (self.word_mean if ngrams else self.mean)
        return result.reshape(rows.shape)
