"""The trainer that the language models share."""

import math
from typing import TYPE_CHECKING

import numpy as np
import torch

from wordvane.arrays import Array, Longs, Mask
from wordvane.methods.neural.batches import Text, batches_for
from wordvane.methods.neural.networks import Network, Tensor, network_of, torch_settings, with_one
from wordvane.methods.neural.options import HEAD, MARKS, UNKNOWN, HLBLOptions, LanguageOptions, RNNLMOptions, tails
from wordvane.methods.neural.tree import Paths, grafted, grow_tree, random_tree
from wordvane.run import Run, torch_device
from wordvane.text.corpus import Corpus
from wordvane.training.model import ModelParts
from wordvane.training.trainer import Trainer, damaged_state

if TYPE_CHECKING:
    from wordvane.training.model import Model

_VECTOR_STD = 0.05
_VECTOR_SQUARES, _OUTPUT_SQUARES = 2.0, 10.0  # AdaGrad's sums at the start, which damp a row's first steps
_ADAM_RATE = 0.1  # times the learning rate, over the root of a layer's inputs
_WARM_UP = 0.02  # of the run, for Adam
_MAX_GRADIENT_NORM = 15.0  # of a recurrent state, as a batch's root mean square
_RANDOM_TREE_FOR = 1 / 3  # of the run
_UNITS_PER_THREAD = 1 << 15  # in a batch; with fewer, threads only wait for each other
_BYTES_PER_WEIGHT = 12  # with its gradient and its share of the optimiser's state
_STRUCTURE = ("history", "hidden", "direct", "tree")  # the options that decide which weights there are
_START, _ORDER, _MASK, _STEP, _TREE = range(5)  # independent streams of random numbers


class LanguageTrainer(Trainer):
    """Trains a language model, with AdaGrad for the tokens' own rows and Adam for the other weights."""

    def __init__(self, method: LanguageOptions, corpus: Corpus, run: Run, frozen: Mask | None) -> None:
        assert method.epochs
        assert method.batch_size
        self.method, self.seed, self.device = method, run.seed, torch_device(run.device)
        self.counts = np.concatenate([[corpus.lines, corpus.rare_counts.sum()], corpus.counts]) + 0.5
        self.shapes, text = method.shapes(len(self.counts)), Text(corpus.ids, len(corpus.words))
        self.batches, self.batch_size, streams = batches_for(method, text), method.batch_size, 0
        if isinstance(method, RNNLMOptions):
            streams = max(method.batch_size // method.unroll, 1)
            self.batch_size = streams * method.unroll
        self.epochs, self.steps, self.work = method.epochs, math.ceil(len(text) / self.batch_size), corpus.tokens
        self.worst_loss = 2 * math.log(len(self.counts))
        units = self.batch_size * max(method.dim, getattr(method, "hidden", 0))
        self.threads = min(run.threads, math.ceil(units / _UNITS_PER_THREAD))
        weights = len(self.counts) * method.dim + sum(map(math.prod, self.shapes.values()))
        run.require_room(_BYTES_PER_WEIGHT * weights, "The network")

        self.arrays = self._initial() | {"carried": np.zeros((streams, method.dim), np.float32)}
        self._start_from_counts()
        for name, array in self.arrays.items():  # PyTorch aligns its memory, on which the rounding of products depends
            self.arrays[name] = torch.from_numpy(array).clone().numpy()
        self.free = np.ones(len(self.counts), np.float32)
        self.free[MARKS:] = True if frozen is None else ~frozen
        self.network: Network | None = None
        self.mask: Tensor = ()
        self.shuffled_for = -1

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])

    def _initial(self) -> dict[str, Array]:
        rng, tokens = self._random(_START), len(self.counts)
        arrays: dict[str, Array] = {
            "vectors": rng.standard_normal((tokens, self.method.dim), np.float32) * _VECTOR_STD,
            "vectors_squares": np.full(tokens, _VECTOR_SQUARES, np.float32),
            "steps_taken": np.zeros(1, np.int64),
        }
        for name, shape in self.shapes.items():
            arrays[name] = np.zeros(shape, np.float32)
            if name in ("hidden", "recurrent") or name.endswith("projection"):
                arrays[name][:] = rng.normal(0, (0.5 if name == "recurrent" else 1) / math.sqrt(shape[1]), shape)
            if name in ("nodes", *tails(tokens)):
                arrays[f"{name}_squares"] = np.full(shape[0], _OUTPUT_SQUARES, np.float32)
            else:
                arrays[f"{name}_moments"] = np.zeros((2, *shape), np.float32)
        return arrays

    def _start_from_counts(self) -> None:
        """Make the untrained model predict each token by its frequency."""
        groups = {name: self.counts[members.start : members.stop] for name, members in tails(len(self.counts)).items()}
        groups["head"] = np.append(self.counts[:HEAD], [counts.sum() for counts in groups.values()])
        for name, counts in groups.items():
            self.arrays[f"{name}_bias"][:] = np.log(counts / counts.sum())

    def _fetch(self) -> None:
        """Bring the arrays up to date. They may then be changed, since the next step sends them to the device anew."""
        for name, array in self.arrays.items():
            if self.network and array.dtype == np.float32:  # the others change only on this side
                torch.from_numpy(array).copy_(self.network.weights[name])
        self.network = None

    @property
    def weights(self) -> dict[str, Array]:  # type: ignore[override]
        self._fetch()
        arrays = dict(self.arrays)
        vectors = arrays.pop("vectors")
        return {"word": vectors[MARKS:], "marks": vectors[:MARKS], **arrays}

    def restore(self, model: "Model") -> None:
        """Load a saved model's weights. With new words, each saved array is the leading part of ours."""
        self.method.require_same(model, (name for name in _STRUCTURE if name in self.method.names()))
        saved = {"word": model.matrix, **model.parameters, **model.state}
        try:
            for name, ours in self.weights.items():
                is_new = name.startswith("tail") and name.partition("_")[0] not in saved
                if not is_new and (name != "carried" or saved[name].shape == ours.shape):
                    ours[tuple(map(slice, saved[name].shape))] = saved[name]
            if self.arrays["steps_taken"][0] < 0:
                raise ValueError("the number of steps is impossible")
        except (LookupError, ValueError) as error:
            raise damaged_state(error) from error

    def model_parts(self, weights: dict[str, Array], *, exact: bool) -> ModelParts:
        parameters = {name: weights.pop(name) for name in ("marks", "tree", *self.shapes) if name in weights}
        return ModelParts(weights.pop("word"), parameters=parameters, state=weights)

    def advance(self, epoch: int, steps: range) -> Array:
        if epoch != self.shuffled_for:
            self.batches.shuffle(self._random(_ORDER, epoch))
            self.shuffled_for = epoch
        with torch_settings(self.device, self.threads):
            losses = [self._step(epoch * self.steps + step) for step in steps]
            sums = torch.stack(losses).tolist() if losses else []
        return np.array([(total, self.batch_size) for total in sums]).reshape(-1, 2)

    def _dropout_mask(self, units: Tensor, rng: np.random.Generator) -> Tensor:
        """Dropout's factors: a stretch of one long mask, since drawing each anew would cost as much as a layer."""
        size, dropout = units.numel(), self.method.dropout
        if len(self.mask) < 2 * size:
            kept = self._random(_MASK).random(2 * size, np.float32) >= dropout
            self.mask = torch.from_numpy(kept / np.float32(1 - dropout)).to(self.device)
        return self.mask[int(rng.integers(size)) :][:size].view_as(units)

    def _step(self, number: int) -> Tensor:
        method, rng, all_steps = self.method, self._random(_STEP, number), self.epochs * self.steps
        self.network = self.network or network_of(method, self.arrays | {"vectors_free": self.free}, self.device)
        weights, rate = self.network.weights, method.learning_rate * (1 - number / all_steps)
        inputs, targets = self.batches.batch(number % self.steps, self.batch_size)
        if number % self.steps == 0:
            weights["carried"].zero_()

        vectors = weights.rows("vectors", inputs)
        if method.dropout:
            vectors *= (kept_inputs := self._dropout_mask(vectors, rng))
        features, backward = self.network.forward(inputs, vectors, weights["carried"])
        self._observe(self.network, number, features, targets)
        if method.dropout:
            features = features * (kept := self._dropout_mask(features, rng))
        loss, back, gradients = self.network.output.learn(features, targets, rate)
        back, inner = backward(back.mul_(kept) if method.dropout else back)
        if method.dropout:
            back *= kept_inputs
        if isinstance(method, RNNLMOptions):
            shrink = (_MAX_GRADIENT_NORM * math.sqrt(len(targets)) / torch.linalg.vector_norm(back)).clamp_(max=1)
            for gradient in (back, *inner.values()):
                gradient *= shrink

        weights.sparse_adagrad("vectors", inputs.ravel(), back.flatten(0, 1), method.vector_rate * rate)
        self.arrays["steps_taken"] += 1
        rate *= _ADAM_RATE * min((number + 1) / (_WARM_UP * all_steps), 1)
        for name, gradient in (gradients | inner).items():
            width = (gradient if gradient.ndim == 2 else features).shape[1]
            own_rate = rate * (method.inner_rate if name in inner else 1) / math.sqrt(width)
            weights.adam(name, gradient, own_rate, int(self.arrays["steps_taken"][0]))
        return loss

    def _observe(self, network: Network, number: int, features: Tensor, targets: Longs) -> None:
        """Receive the features of each step. Only `TreeTrainer` uses them."""


class TreeTrainer(LanguageTrainer):
    """Starts on a random tree, and sums the features that come before each token. Their means then shape the tree.

    Once the tree is final, "feature_sums" has no rows.
    """

    method: HLBLOptions

    def _start_from_counts(self) -> None:
        self.arrays["positions"][:] = 1 / np.arange(1, self.method.history + 1)[:, None]
        self._keep_sums(self.method.tree == "learnt")
        self._set_tree(random_tree(self.counts, self._random(_TREE)))

    def _keep_sums(self, wanted: bool) -> None:
        self.arrays["feature_sums"] = np.zeros((len(self.counts) * wanted, self.method.dim + 1), np.float32)

    def _set_tree(self, tree: Longs) -> None:
        self.arrays["tree"], self.arrays["nodes"][:], self.arrays["nodes_squares"][:] = tree, 0, _OUTPUT_SQUARES
        self.arrays["nodes"][:, -1] = Paths(tree).log_odds(self.counts)

    def restore(self, model: "Model") -> None:
        """New words were unknown before, so they branch off at that token's leaf."""
        self._fetch()
        tree = grafted(model.parameters["tree"], UNKNOWN, self.counts, self._random(_TREE))
        self._set_tree(tree.copy())
        self._keep_sums(np.size(model.state.get("feature_sums", ())) > 0)
        super().restore(model)
        self.arrays["tree"][:] = tree

    def _observe(self, network: Network, number: int, features: Tensor, targets: Longs) -> None:
        if len(sums := network.weights["feature_sums"]):
            sums.index_add_(0, network.weights.put(targets), with_one(features).mul_(number + 1))  # later is better

    def _step(self, number: int) -> Tensor:
        if len(self.arrays["feature_sums"]) and number > _RANDOM_TREE_FOR * self.epochs * self.steps:
            self._fetch()
            sums = self.arrays["feature_sums"]
            if np.isfinite(sums).all():  # or else the loop is about to report divergence
                sums += sums.sum(0) * np.float32(
                    number / sums[:, -1].sum()
                )  # smoothing: one more observation, of the mean
                self._set_tree(grow_tree(sums[:, :-1] / sums[:, -1:], self.counts, self._random(_TREE)))
                self._keep_sums(False)
        return super()._step(number)


def trainer_for(method: LanguageOptions, corpus: Corpus, run: Run, frozen: Mask | None) -> LanguageTrainer:
    """A trainer with freshly initialised weights, for resolved options."""
    return (TreeTrainer if isinstance(method, HLBLOptions) else LanguageTrainer)(method, corpus, run, frozen)
