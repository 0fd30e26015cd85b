"""Two runs of skip-gram as one: the first on words, and the second on senses."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from wordvane.arrays import Array, Floats, Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.methods.senses.discovery import SenseLimits, find_senses, relabel, sense_rows, shifted
from wordvane.methods.senses.model import Inventory, SenseModel
from wordvane.methods.word2vec import SkipGram
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.training.model import ModelParts
from wordvane.training.trainer import Trainer

if TYPE_CHECKING:
    from wordvane.training.model import Model

# How far a sense is shifted towards its contexts at first. Training alone would hardly move a rare one.
_INITIAL_SHIFT = 0.8


@dataclass(frozen=True)
class _Split:
    """A corpus labelled with senses."""

    inventory: Inventory
    corpus: Corpus
    rows: Longs  # of each sense in that corpus's vocabulary
    counts: Longs  # of each sense in the text where it was found

    def spread(self, of_words: Array) -> Array:
        """A row for each word, copied to all its senses."""
        return np.concatenate([of_words, of_words[self.inventory.owners[self.rows >= len(of_words)]]])

    def means(self, of_senses: Floats) -> Floats:
        """For each sense, the mean over its word's senses by their counts."""
        _, firsts, groups = np.unique(self.inventory.owners, return_index=True, return_inverse=True)
        shares = self.counts / np.bincount(groups, self.counts)[groups]
        return np.asarray(np.add.reduceat(of_senses * shares[:, None], firsts)[groups], np.float32)


class SenseTrainer(Trainer):
    """Trains words, finds their senses, and trains those. An update keeps the model's senses through both stages."""

    inner: Trainer
    split: _Split | None
    second: bool  # whether `inner` is the second stage

    def __init__(
        self, stages: tuple[SkipGram, SkipGram], limits: SenseLimits, corpus: Corpus, run: Run, frozen: Mask | None
    ) -> None:
        first, second = stages
        assert first.epochs is not None
        assert second.epochs is not None
        self.stages, self.limits, self.corpus, self.run = stages, limits, corpus, run
        self.frozen = np.zeros(len(corpus.words), bool) if frozen is None else frozen
        self.first_epochs, self.epochs = first.epochs, first.epochs + second.epochs
        self._switch(None, {}, second=False)

    def _switch(self, split: _Split | None, weights: dict[str, Array], *, second: bool) -> None:
        corpus, frozen = (split.corpus, split.spread(self.frozen)) if split else (self.corpus, self.frozen)
        stage = self.stages[second]
        inner = stage.resolve(corpus).trainer(corpus, replace(self.run, seed=self.run.seed + second), frozen)
        for name, values in weights.items():
            inner.weights[name][: len(values)] = values
        self.steps, self.work, self.worst_loss = inner.steps, inner.work, inner.worst_loss
        # In one go, so that a checkpoint after Ctrl-C finds weights and senses that belong together.
        vars(self).update(inner=inner, weights=inner.weights, split=split, second=second)

    def _split(self, inventory: Inventory, counts: Longs | None = None) -> _Split:
        labelled = relabel(self.corpus, inventory, self.run)
        rows = sense_rows(inventory.owners, len(self.corpus.words))
        return _Split(inventory, labelled, rows, labelled.counts[rows] if counts is None else counts)

    def prepare(self, epoch: int) -> None:
        if self.second or epoch < self.first_epochs:
            return
        split, weights = self.split, self.weights
        if split is None:
            split = self._split(find_senses(self.limits, self.corpus, weights["word"], self.frozen, self.run))
            weights = {name: split.spread(values) for name, values in weights.items()}
            offsets = split.inventory.centres - split.means(split.inventory.centres)
            weights["word"][split.rows] = shifted(weights["word"][split.rows], _INITIAL_SHIFT * offsets)
        self._switch(split, weights, second=True)

    def advance(self, epoch: int, steps: range) -> Array:
        self.prepare(epoch)
        return self.inner.advance(epoch - self.first_epochs * self.second, steps)

    def restore(self, model: "Model") -> None:
        assert isinstance(model, SenseModel)
        assert model.context_vectors is not None
        weights, split = {"word": model.matrix, "context": model.context_vectors}, None
        if model.inventory:
            for name, value in self.limits._asdict().items():
                if getattr(model.method, name) != value:
                    raise WordvaneError(
                        f"Further training keeps the model's senses, so {spelled(name)} cannot change. "
                        f"To find senses anew from its vectors, use {spelled('pretrained')}."
                    )
            # New words keep their random start, and add nothing to a context.
            features = model.inventory.features
            features = np.pad(features, ((0, len(self.corpus.words) - len(features)), (0, 0)))
            split = self._split(replace(model.inventory, features=features), model.parameters["counts"])
        self._switch(split, weights, second=False)
        if split:
            # Senses move with their word if the model was given another matrix.
            senses = model.parameters["vectors"]
            self.weights["word"][split.rows] = senses - (split.means(senses) - model.matrix[split.inventory.owners])
            self.weights["context"][split.rows] = model.state["sense_contexts"]

    def counts_by_row(self, counts: Array) -> dict[str, Array]:
        """Senses that are yet to be found have no starting vectors to blend with."""
        return super().counts_by_row(self.split.spread(counts)) if self.split else {}

    def release(self) -> dict[str, Array]:
        return self.inner.release()

    def model_parts(self, weights: dict[str, Array], *, exact: bool) -> ModelParts:
        if not (split := self.split):
            return super().model_parts(weights, exact=exact)
        of_senses = {name: values[split.rows] for name, values in weights.items()}
        words = len(self.corpus.words)
        of_words = {name: np.require(rows[:words], None, ["C", "W"]) for name, rows in weights.items()}
        for name, values in of_words.items():
            values[split.inventory.owners] = split.means(of_senses[name])
        parameters = vars(split.inventory) | {"vectors": of_senses["word"], "counts": split.counts}
        return ModelParts(of_words["word"], of_words["context"], parameters, {"sense_contexts": of_senses["context"]})
