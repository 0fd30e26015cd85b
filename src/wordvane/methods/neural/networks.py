"""The three networks in PyTorch: their weights and optimisers, output layers, forward and backward passes.

The gradients are written out, since autograd's copies and small products would be a large part of a step.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from wordvane.arrays import Array, Longs
from wordvane.methods.neural.batches import SCORED_STREAMS, Text, batches_for
from wordvane.methods.neural.options import END, HEAD, HLBLOptions, LanguageOptions, NNLMOptions, RNNLMOptions, tails
from wordvane.methods.neural.tree import Paths

Tensor = Any

_BETA_1, _BETA_2 = 0.9, 0.99  # Adam's

Gradients = dict[str, Tensor]

# From the gradient of the features, which it may overwrite, to those of the vectors and of the weights.
Backward = Callable[[Tensor], tuple[Tensor, Gradients]]


@contextmanager
def torch_settings(device: Any, threads: int) -> Iterator[None]:
    """Set PyTorch's threads and turn off autograd and autocast, and restore the caller's settings afterwards."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.inference_mode(), torch.autocast(device.type, enabled=False):
            yield
    finally:
        torch.set_num_threads(before)


class Weights(dict[str, Tensor]):
    """Tensors by name. On the CPU they share the arrays' memory.

    Indices are worked out in NumPy and sent with `put`, so a step never has to read from the device.
    """

    def __init__(self, arrays: Mapping[str, Array], device: Any) -> None:
        self.device = device
        super().__init__({name: self.put(array) for name, array in arrays.items()})

    def put(self, array: Array) -> Tensor:
        """Move an array to the device."""
        return torch.from_numpy(array).to(self.device)

    def rows(self, name: str, rows: Longs) -> Tensor:
        """Gather rows of a weight matrix, in the shape of `rows`."""
        return self[name].index_select(0, self.put(rows.ravel())).view(*rows.shape, -1)

    def adam(self, name: str, gradient: Tensor, rate: float, step: int) -> None:
        """Take an Adam step. The gradient is overwritten."""
        mean, square = self[f"{name}_moments"]
        mean.lerp_(gradient, 1 - _BETA_1)
        square.lerp_(gradient.square_(), 1 - _BETA_2)
        rate *= math.sqrt(1 - _BETA_2**step) / (1 - _BETA_1**step)
        self[name].addcdiv_(mean, torch.sqrt(square, out=gradient).add_(1e-6), value=-rate)

    def adagrad(self, name: str, gradient: Tensor, rate: float) -> None:
        """Take an AdaGrad step, with one sum of squares for each row."""
        squares = self[f"{name}_squares"].add_(torch.linalg.vector_norm(gradient, dim=1).square_())
        self[name].addcmul_(gradient, squares.rsqrt()[:, None], value=-rate)

    def sparse_adagrad(
        self, name: str, rows: Longs, sources: Tensor, rate: float, shares: tuple[Longs, Tensor] | None = None
    ) -> None:
        """`adagrad` on only these rows, which may repeat.

        The gradient of rows[i] is sources[i], or with `shares`, sources[shares[0][i]] * shares[1][i].
        """
        ordered, order = np.divmod(np.sort(rows * len(rows) + np.arange(len(rows))), len(rows))
        starts = np.flatnonzero(np.diff(ordered, prepend=-1))
        picks, scales = (order, None) if shares is None else (shares[0][order], shares[1][self.put(order)])
        gradient = functional.embedding_bag(
            self.put(picks), sources, self.put(starts), mode="sum", per_sample_weights=scales
        )
        distinct, table, all_squares = self.put(ordered[starts]), self[name], self[f"{name}_squares"]
        squares = all_squares.index_select(0, distinct).add_(torch.linalg.vector_norm(gradient, dim=1).square_())
        all_squares.index_copy_(0, distinct, squares)
        steps = squares.rsqrt_()
        if f"{name}_free" in self:
            steps *= self[f"{name}_free"].index_select(0, distinct)
        table.index_copy_(0, distinct, table.index_select(0, distinct).addcmul_(gradient, steps[:, None], value=-rate))


def with_one(features: Tensor) -> Tensor:
    """Append a column of ones, which multiplies the bias."""
    return functional.pad(features, (0, 1), value=1)


class Output(ABC):
    """An output layer, which turns features into the probabilities of tokens without scoring every token."""

    @abstractmethod
    def log_probabilities(self, features: Tensor, targets: Longs) -> Tensor:
        """The log-probability of each row's target."""

    @abstractmethod
    def distribution(self, features: Tensor) -> Tensor:
        """The log-probability of every token, for one row of features."""

    @abstractmethod
    def learn(self, features: Tensor, targets: Longs, rate: float) -> tuple[Tensor, Tensor, Gradients]:
        """Update the tokens' own rows. Returns the summed loss, and the gradients of the features and other weights."""


class AdaptiveSoftmax(Output):
    """Grave's adaptive softmax: one over the common tokens and the tails, and one within the target's tail."""

    def __init__(self, weights: Weights, tokens: int) -> None:
        self.weights, self.tails = weights, tails(tokens)
        self.starts = np.array([members.start for members in self.tails.values()], np.int64)

    def _layer(self, name: str, features: Tensor) -> tuple[Tensor, Tensor]:
        """What the layer's rows see, and their log-probabilities."""
        projection = self.weights.get(f"{name}_projection")
        seen = features if projection is None else functional.linear(features, projection)
        return seen, functional.linear(seen, self.weights[name], self.weights[f"{name}_bias"]).log_softmax(1)

    def _choices(self, targets: Longs) -> list[tuple[str, Tensor, Tensor]]:
        """For each layer in use, the rows of the batch that pass it, and what they choose there."""
        put, passed = self.weights.put, np.searchsorted(self.starts, targets, "right")
        found = [("head", put(np.arange(len(targets))), put(np.where(passed, HEAD - 1 + passed, targets)[:, None]))]
        for number, (name, members) in enumerate(self.tails.items(), 1):
            if len(rows := np.flatnonzero(passed == number)):
                found.append((name, put(rows), put(targets[rows, None] - members.start)))
        return found

    def log_probabilities(self, features: Tensor, targets: Longs) -> Tensor:
        result = features.new_zeros(len(features))
        for name, rows, chosen in self._choices(targets):
            result.index_add_(0, rows, self._layer(name, features[rows])[1].gather(1, chosen)[:, 0])
        return result

    def distribution(self, features: Tensor) -> Tensor:
        head, *inside = (self._layer(name, features)[1][0] for name in ("head", *self.tails))
        return torch.cat([head[:HEAD], *(tail + head[HEAD + number] for number, tail in enumerate(inside))])

    def learn(self, features: Tensor, targets: Longs, rate: float) -> tuple[Tensor, Tensor, Gradients]:
        loss, back, gradients = features.new_zeros(()), None, {}
        for name, rows, chosen in self._choices(targets):
            given = features if name == "head" else features.index_select(0, rows)
            seen, scores = self._layer(name, given)
            right = scores.gather(1, chosen)
            loss -= right.sum()
            errors = scores.exp_().scatter_(1, chosen, right.expm1_())
            returned, gradients[f"{name}_bias"] = errors @ self.weights[name], errors.sum(0)
            if seen is not given:
                gradients[f"{name}_projection"] = returned.T @ given
                returned = returned @ self.weights[f"{name}_projection"]
            if back is None:
                back, gradients[name] = returned, errors.T @ seen
            else:
                back.index_add_(0, rows, returned)
                self.weights.adagrad(name, errors.T @ seen, rate)
        return loss, back, gradients


class Tree(Output):
    """A hierarchical softmax: a logistic choice at each node above a token. A node's last number is its bias."""

    def __init__(self, weights: Weights, paths: Paths) -> None:
        self.weights, self.paths = weights, paths

    def _margins(self, padded: Tensor, turns: Longs, owners: Longs) -> tuple[Tensor, Tensor]:
        """The log-odds of each turn, and its side as -1 or 1."""
        signs = self.weights.put((turns % 2 * 2 - 1).astype(np.float32))
        products = self.weights.rows("nodes", turns // 2).mul_(padded.index_select(0, self.weights.put(owners)))
        return products.sum(1).mul_(signs), signs

    def _path_sums(self, values: Tensor, picks: Longs, starts: Longs) -> Tensor:
        put = self.weights.put
        return functional.embedding_bag(put(picks), values.reshape(-1, 1), put(starts), mode="sum")[:, 0]

    def log_probabilities(self, features: Tensor, targets: Longs) -> Tensor:
        turns, owners, starts = self.paths.of(targets)
        margins, _ = self._margins(with_one(features), turns, owners)
        return self._path_sums(functional.logsigmoid(margins), np.arange(len(turns)), starts)

    def distribution(self, features: Tensor) -> Tensor:
        odds = self.weights["nodes"] @ with_one(features[0])
        each_turn = functional.logsigmoid(torch.stack([-odds, odds], dim=1))
        return self._path_sums(each_turn, self.paths.turns, self.paths.starts)

    def learn(self, features: Tensor, targets: Longs, rate: float) -> tuple[Tensor, Tensor, Gradients]:
        put, padded = self.weights.put, with_one(features)
        turns, owners, starts = self.paths.of(targets)
        margins, signs = self._margins(padded, turns, owners)
        errors = torch.sigmoid(margins).sub_(1).mul_(signs)
        back = functional.embedding_bag(
            put(turns // 2), self.weights["nodes"], put(starts), mode="sum", per_sample_weights=errors
        )
        self.weights.sparse_adagrad("nodes", turns // 2, padded, rate, (owners, errors))
        return -functional.logsigmoid(margins).sum(), back[:, :-1], {}


class Network(ABC):
    """The layers between the vectors of earlier words and the output layer."""

    def __init__(self, weights: Weights, output: Output) -> None:
        self.weights, self.output = weights, output

    @abstractmethod
    def forward(self, inputs: Longs, vectors: Tensor, state: Tensor) -> tuple[Tensor, Backward]:
        """A row of features for each target. `vectors` may be overwritten, and `state` is brought up to date."""


class FeedForward(Network):
    """The network of `NNLM`."""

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
    """The network of `HLBL`."""

    def forward(self, inputs: Longs, vectors: Tensor, state: Tensor) -> tuple[Tensor, Backward]:
        positions = self.weights["positions"]

        def backward(gradient: Tensor) -> tuple[Tensor, Gradients]:
            return gradient[:, None] * positions, {"positions": vectors.mul_(gradient[:, None]).sum(0)}

        return (vectors * positions).sum(1), backward


class Elman(Network):
    """The network of `RNNLM`. Its state starts from zero on each line."""

    def forward(self, inputs: Longs, vectors: Tensor, state: Tensor) -> tuple[Tensor, Backward]:
        matrix, same_line = self.weights["recurrent"], self.weights.put((inputs != END).astype(np.float32)[..., None])
        states, earlier, transposed = vectors, torch.empty_like(vectors), matrix.T.contiguous()
        latest = state[: inputs.shape[1]]
        for now, before, kept in zip(states, earlier, same_line, strict=True):
            latest = now.addmm_(torch.mul(latest, kept, out=before), transposed).tanh_()
        state[: len(latest)] = latest

        def backward(gradient: Tensor) -> tuple[Tensor, Gradients]:
            errors, slopes = gradient.view_as(states), 1 - states.square()
            later = None
            for error, slope, kept in reversed(list(zip(errors, slopes, same_line, strict=True))):
                later = (error if later is None else error.addmm_(later, matrix)).mul_(slope) * kept
            return errors, {"recurrent": gradient.T @ earlier.flatten(0, 1)}

        return states.flatten(0, 1), backward


def network_of(method: LanguageOptions, arrays: Mapping[str, Array], device: Any) -> Network:
    """Build a method's network. `arrays` has its weights, and every token's vector under "vectors"."""
    weights = Weights(arrays, device)
    if isinstance(method, HLBLOptions):
        return LogBilinear(weights, Tree(weights, Paths(arrays["tree"])))
    output = AdaptiveSoftmax(weights, len(arrays["vectors"]))
    return (FeedForward if isinstance(method, NNLMOptions) else Elman)(weights, output)


class Scorer:
    """Runs a trained network over text."""

    def __init__(self, method: LanguageOptions, arrays: Mapping[str, Array], device: Any) -> None:
        self.method, self.device, self.network = method, device, network_of(method, arrays, device)

    def _fresh_state(self) -> Tensor:
        return self.network.weights["vectors"].new_zeros(SCORED_STREAMS, self.method.dim)

    def _features(self, inputs: Longs, state: Tensor) -> Tensor:
        return self.network.forward(inputs, self.network.weights.rows("vectors", inputs), state)[0]

    def last(self, line: Text) -> Array:
        """The log-probability of every token at the line's last place."""
        with torch_settings(self.device, 1):
            features = self._features(batches_for(self.method, line).last().inputs, self._fresh_state())
            return np.asarray(self.network.output.distribution(features[-1:]).cpu().numpy(), np.float64)

    def each(self, text: Text, threads: int) -> tuple[Longs, Array]:
        """The text's tokens, in some order, and their log-probabilities."""
        tokens, scores, state = [], [], self._fresh_state()
        for inputs, targets in batches_for(self.method, text).in_order():
            real = np.flatnonzero(targets >= 0)
            narrow = isinstance(self.method, RNNLMOptions) and inputs.shape[1] < SCORED_STREAMS // 2
            with torch_settings(self.device, 1 if narrow else threads):  # tiny products only make threads wait
                features = self._features(inputs, state)[self.network.weights.put(real)]
                scores.append(self.network.output.log_probabilities(features, targets[real]).cpu().numpy())
            tokens.append(targets[real])
        return np.concatenate(tokens), np.concatenate(scores, dtype=np.float64)
