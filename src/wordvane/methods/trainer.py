"""What the training loop needs from a method."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvane.arrays import Array, Floats, Longs

if TYPE_CHECKING:
    from wordvane.methods.model import Model


@dataclass(frozen=True)
class Position:
    """How far training has come. With the weights, this is all that is needed to go on."""

    epoch: int = 0
    step: int = 0
    loss_sum: float = 0.0  # of the epoch so far
    loss_cases: float = 0.0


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
    adds_context: bool = False  # whether the finished vector is word + context

    # Writable views of everything that training changes. "word" holds the word vectors and "context"
    # their second vectors. Names that start with "word" or "context" have a row for each word.
    weights: dict[str, Array]

    def restore(self, model: "Model") -> None:
        """Take up a saved model's weights. Its words are the first of this vocabulary."""
        for name, saved in model.saved_weights().items():
            self.weights[name][: len(saved)] = saved

    def place(self, rows: Longs, vectors: Floats) -> None:
        """Start these words from the given vectors."""
        self.weights["word"][rows] = vectors

    def model_parts(self, weights: dict[str, Array]) -> dict[str, Any]:
        """The arguments of `Model` that a copy of the weights makes."""
        matrix = weights["word"] + weights["context"] if self.adds_context else weights.pop("word")
        return {"matrix": matrix, "context_vectors": weights.pop("context", None), "state": weights}

    def release(self) -> dict[str, Array]:
        """The weights as contiguous arrays. The trainer cannot be used afterwards."""
        return {name: np.ascontiguousarray(weights) for name, weights in self.weights.items()}

    @abstractmethod
    def advance(self, epoch: int, steps: range) -> Array:
        """Run the steps. Returns a row for each: the sum of its losses, and the number of cases in that sum."""
