"""What the training loop needs from a method."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from wordvane.arrays import Array, Floats, Longs
from wordvane.errors import WordvaneError
from wordvane.training.centring import CENTRING, Centring
from wordvane.training.model import Model, ModelParts

if TYPE_CHECKING:
    from wordvane.text.corpus import Corpus

_ROWS_A_COPY = 1024
_FLOATS_A_SUM = 1 << 16


def damaged_state(reason: object) -> WordvaneError:
    return WordvaneError(f"The model's training state is damaged ({reason}). Copy it again.")


def centring_of(model: Model) -> Centring | None:
    """How the model's vectors were centred, if they were."""
    if (rows := model.state.get(CENTRING)) is None:
        return None
    if rows.shape[1:] != (model.dim,) or len(rows) < 2 or rows.dtype != np.float32 or not np.isfinite(rows).all():
        raise damaged_state(f"{CENTRING} is not a table of finite float32 numbers with {model.dim} columns")
    return Centring(rows[0], rows[1], rows[2:])


def word_vectors(model: Model) -> Floats:
    """The model's matrix, less any centring and any context vectors that were added to it."""
    centring = centring_of(model)
    matrix = centring.undone(model.matrix) if centring else model.matrix
    if not model.method.added_context:
        return matrix
    if model.context_vectors is None:
        raise damaged_state("the context vectors are missing")
    return matrix - np.float32(model.method.added_context) * model.context_vectors


class Trainer(ABC):
    """Weights, and an epoch divided into steps.

    A step's effect depends on the weights, the seed, the epoch and its number, and not on how the
    steps are grouped into calls. The corpus's counts may be in any order, and may be 0.
    """

    epochs: int
    steps: int  # in an epoch; each takes a small fraction of a second
    work: int  # in an epoch, counted in `unit`
    unit: str = "words"
    worst_loss: float = math.inf  # a run that ends above this has diverged
    adds_context: bool = False  # whether the finished vector is word + context_weight x context
    context_weight: float = 1
    centring: Centring | None = None  # an update keeps that of its model, so that the known words stay in place
    dense: tuple[str, ...] = ()  # the weights that change even for words which are not in the corpus
    fixed_shapes: tuple[str, ...] = ()  # the weights that do not grow with the vocabulary

    # Writable views of everything that training changes. "word" holds the word vectors and "context"
    # their second vectors. Names that start with "word" or "context" have a row for each word.
    weights: dict[str, Array]

    def restore(self, model: Model) -> None:
        """Load a saved model's weights. Its words are the first of this vocabulary."""
        saved = dict(model.state) | ({} if model.context_vectors is None else {"context": model.context_vectors})
        if "word" not in saved:
            saved["word"] = word_vectors(model)
        for name, ours in self.weights.items():
            if name not in saved:
                raise damaged_state(f"{name} is missing")
            theirs, added = saved[name], 0 if name in self.fixed_shapes else len(self.weights["word"]) - len(model)
            if theirs.shape != (len(ours) - added, *ours.shape[1:]):
                raise damaged_state(f"{name} has the shape {theirs.shape}")
            ours[: len(theirs)] = theirs

    def counts_by_row(self, counts: Array) -> dict[str, Array]:
        """From a count for each word, one for each row of those weights that belong to words."""
        return {name: counts for name in self.weights if name.startswith(("word", "context"))}

    def place(self, rows: Longs, vectors: Floats) -> None:
        """Start these words from the given vectors."""
        self.weights["word"][rows] = vectors

    def model_parts(self, weights: dict[str, Array], *, exact: bool) -> ModelParts:
        """The model's arrays. The weights may be read-only views, as for a checkpoint.

        Subtracting the context again rounds, so an `exact` state, as resuming needs, keeps the word vectors apart.
        """
        matrix = weights["word"].copy() if self.adds_context and exact else weights.pop("word")
        if self.adds_context:
            step = _FLOATS_A_SUM // matrix.shape[1] + 1
            for first in range(0, len(matrix), step):
                matrix[first : first + step] += (
                    np.float32(self.context_weight) * weights["context"][first : first + step]
                )
        return ModelParts(matrix, weights.pop("context", None), state=weights)

    def centre(self, parts: ModelParts) -> None:  # noqa: B027
        """Centre the model's arrays in place, if the method does. Undoing that rounds, so checkpoints go without."""

    def model_counts(self, corpus: "Corpus") -> Longs | None:
        """The word counts that the model keeps."""
        return corpus.counts

    def bytes_to_save(self) -> int:
        """The memory that `model_parts` takes, at most, when it is given read-only views."""
        return max(weights.nbytes for weights in self.weights.values())

    def release(self) -> dict[str, Array]:
        """The weights as contiguous arrays. The trainer cannot be used afterwards."""
        return {name: np.ascontiguousarray(weights) for name, weights in self.weights.items()}

    def prepare(self, epoch: int) -> None:  # noqa: B027
        """Do any long work that an epoch needs first. Ctrl-C is not held back, and must find the weights whole."""

    @abstractmethod
    def advance(self, epoch: int, steps: range) -> Array:
        """Run the steps. Returns a row for each: the sum of its losses, and the number of cases in that sum."""


def squeeze_in_place(flat: Floats, padded: dict[str, Array]) -> dict[str, Array]:
    """Make views of `flat`, given in their order there, contiguous. A copy would be a run's peak of memory."""
    packed, start = {}, 0
    for name, rows in padded.items():
        packed[name] = flat[start : start + rows.size].reshape(rows.shape)
        start += rows.size
        for first in range(0, len(rows), _ROWS_A_COPY):
            packed[name][first : first + _ROWS_A_COPY] = rows[first : first + _ROWS_A_COPY]
    return packed
