"""The three networks: from the vectors of earlier words to features, and the gradients back again.

The gradients are written out, since autograd's copies and small products would be a large part of a step.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from wordvane.arrays import Array, Longs
from wordvane.methods.neural.layout import END
from wordvane.methods.neural.options import HLBL, NNLM, LanguageMethod
from wordvane.methods.neural.outputs import AdaptiveSoftmax, Gradients, Output, Tree
from wordvane.methods.neural.tree import Paths
from wordvane.methods.neural.weights import Tensor, Weights

# From the gradient of the features, which it may overwrite, to those of the vectors and of the weights.
Backward = Callable[[Tensor], tuple[Tensor, Gradients]]


class Network(ABC):
    def __init__(self, weights: Weights, output: Output) -> None:
        self.weights, self.output = weights, output

    @abstractmethod
    def forward(self, inputs: Longs, vectors: Tensor, state: Tensor) -> tuple[Tensor, Backward]:
        """A row of features for each target. `vectors` may be overwritten, and `state` is brought up to date."""


class FeedForward(Network):
    def forward(self, inputs: Longs, vectors: Tensor, state: Tensor) -> tuple[Tensor, Backward]:
        matrix, joined = self.weights["hidden"], vectors.flatten(1)
        hidden = functional.linear(joined, matrix, self.weights["hidden_bias"]).tanh_()
        direct = self.weights["head"].shape[1] > len(matrix)

        def backward(gradient: Tensor) -> tuple[Tensor, Gradients]:
            errors = gradient[:, : len(matrix)]
            errors = errors.addcmul_(errors * hidden, hidden, value=-1)
            back = torch.addmm(gradient[:, len(matrix) :], errors, matrix) if direct else errors @ matrix
            return back.view_as(vectors), {"hidden": errors.T @ joined, "hidden_bias": errors.sum(0)}

        return torch.cat([hidden, joined], dim=1) if direct else hidden, backward


class LogBilinear(Network):
    def forward(self, inputs: Longs, vectors: Tensor, state: Tensor) -> tuple[Tensor, Backward]:
        positions = self.weights["positions"]

        def backward(gradient: Tensor) -> tuple[Tensor, Gradients]:
            return gradient[:, None] * positions, {"positions": vectors.mul_(gradient[:, None]).sum(0)}

        return (vectors * positions).sum(1), backward


class Elman(Network):
    """The state starts from zero on each line."""

    def forward(self, inputs: Longs, vectors: Tensor, state: Tensor) -> tuple[Tensor, Backward]:
        matrix, going_on = self.weights["recurrent"], self.weights.put((inputs != END).astype(np.float32)[..., None])
        states, earlier, transposed = vectors, torch.empty_like(vectors), matrix.T.contiguous()
        latest = state[: inputs.shape[1]]
        for now, before, kept in zip(states, earlier, going_on, strict=True):
            latest = now.addmm_(torch.mul(latest, kept, out=before), transposed).tanh_()
        state[: len(latest)] = latest

        def backward(gradient: Tensor) -> tuple[Tensor, Gradients]:
            errors, slopes = gradient.view_as(states), 1 - states.square()
            later = None
            for error, slope, kept in reversed(list(zip(errors, slopes, going_on, strict=True))):
                later = (error if later is None else error.addmm_(later, matrix)).mul_(slope) * kept
            return errors, {"recurrent": gradient.T @ earlier.flatten(0, 1)}

        return states.flatten(0, 1), backward


def network_of(method: LanguageMethod, arrays: Mapping[str, Array], device: Any) -> Network:
    """`arrays` has the method's weights, and every token's vector under "vectors"."""
    weights = Weights(arrays, device)
    if isinstance(method, HLBL):
        return LogBilinear(weights, Tree(weights, Paths(arrays["tree"])))
    output = AdaptiveSoftmax(weights, len(arrays["vectors"]))
    return (FeedForward if isinstance(method, NNLM) else Elman)(weights, output)
