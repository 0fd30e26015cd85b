"""Output layers: from features to the probabilities of tokens, at far less cost than a row for each."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch.nn import functional

from wordvane.arrays import Longs
from wordvane.methods.neural.layout import HEAD, tails
from wordvane.methods.neural.tree import Paths
from wordvane.methods.neural.weights import Tensor, Weights

Gradients = dict[str, Tensor]


def with_one(features: Tensor) -> Tensor:
    return functional.pad(features, (0, 1), value=1)


class Output(ABC):
    @abstractmethod
    def log_probabilities(self, features: Tensor, targets: Longs) -> Tensor:
        """Of each row's target."""

    @abstractmethod
    def distribution(self, features: Tensor) -> Tensor:
        """The log-probability of every token, for one row of features."""

    @abstractmethod
    def learn(self, features: Tensor, targets: Longs, rate: float) -> tuple[Tensor, Tensor, Gradients]:
        """Step the rows of tokens. Returns the summed loss, and its gradients for the features and other weights."""


class AdaptiveSoftmax(Output):
    """Grave's: a softmax over the common tokens and the tails, and another within the target's tail."""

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
    """A logistic choice at each node on the way to a token. A node's last number is its bias."""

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
