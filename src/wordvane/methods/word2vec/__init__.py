"""word2vec: skip-gram and CBOW, with or without subwords."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from wordvane.errors import WordvaneError
from wordvane.methods.word2vec.model import Word2VecModel
from wordvane.methods.word2vec.options import Word2VecOptions
from wordvane.options import option, spelled
from wordvane.training.iterative import BlockMethod
from wordvane.training.model import Model

if TYPE_CHECKING:
    from wordvane.arrays import Mask
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus
    from wordvane.training.blocks import Objective
    from wordvane.training.trainer import Trainer

# For the walks of a graph.
_VISITS_A_NODE = 800  # over all epochs; CBOW, which learns less from each, gets twice as many
_LEAST_SAMPLE = 1e-3


@dataclass(frozen=True, kw_only=True)
class Word2Vec(Word2VecOptions):
    """Skip-gram or CBOW."""

    model_type: ClassVar[type[Model]] = Word2VecModel

    def resolve(self, corpus: "Corpus") -> Self:
        resolved = super().resolve(corpus)
        if not corpus.reading.graph:
            return resolved
        # Walks repeat the same edges, so more visits only overfit, and a node with many edges is no stop word.
        visits = corpus.counts.sum() / np.count_nonzero(corpus.counts)
        for_graphs: dict[str, Any] = {
            "epochs": min(max(round(_VISITS_A_NODE * (2 if self.is_cbow else 1) / visits), 1), 100),
            "sample": max(resolved.sample or 0, _LEAST_SAMPLE),
        }
        if self.objective == "negative" and self.earlier_counts is None:
            for_graphs["add_context"] = True
        return replace(resolved, **{name: value for name, value in for_graphs.items() if getattr(self, name) is None})

    def trainer(self, corpus: "Corpus", run: "Run", frozen: "Mask | None" = None) -> "Trainer":
        mask = np.zeros(len(corpus.words), bool) if frozen is None else frozen
        if self.objective == "softmax":
            from wordvane.methods.word2vec.softmax_trainer import SoftmaxTrainer

            return SoftmaxTrainer(self, corpus, run, mask)
        from wordvane.methods.word2vec.trainer import TileTrainer

        return TileTrainer(self, corpus, run, mask)


@dataclass(frozen=True, kw_only=True)
class SkipGram(Word2Vec, BlockMethod):
    """word2vec's skip-gram: each word predicts the words around it.

    Examples:
        >>> import wordvane
        >>> method = wordvane.SkipGram(dim=8, window=2)
        >>> wordvane.train(["the cat sat on the mat"] * 20, method, progress=False).method.window
        2
    """

    name: ClassVar[str] = "skipgram"
    is_cbow: ClassVar[bool] = False
    rates: ClassVar[dict[str, float]] = {"negative": 0.04, "hierarchical": 0.025, "softmax": 0.04, "subwords": 0.025}
    adds_context_by_default: ClassVar[bool] = False

    reproducible: bool = option(False, "Give the same vectors for a seed at any number of threads, at some cost.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reproducible and (self.subwords or self.centre or self.objective != "negative"):
            raise WordvaneError(f"{spelled('reproducible')} needs --objective negative, and no subwords or centring.")

    def unsupported_on_cluster(self) -> str | None:
        if self.objective != "negative":
            return f"{spelled('objective')} {self.objective}"
        return next((spelled(name) for name in ("subwords", "centre", "reproducible") if getattr(self, name)), None)

    def resolve(self, corpus: "Corpus") -> Self:
        return self.resolve_on_blocks(corpus) if self.reproducible else super().resolve(corpus)

    def resolve_on_blocks(self, corpus: "Corpus") -> Self:
        """Pairs drawn from counts teach less than pairs in the order of the text do, so they get more epochs."""
        resolved = super().resolve(corpus)
        assert resolved.epochs is not None
        return replace(resolved, epochs=self.epochs or 2 * resolved.epochs)

    def trainer(self, corpus: "Corpus", run: "Run", frozen: "Mask | None" = None) -> "Trainer":
        if not self.reproducible:
            return super().trainer(corpus, run, frozen)
        from wordvane.training.blocks import BlockTrainer

        return BlockTrainer(self.on_blocks(corpus, run.seed, frozen), corpus, run)

    def on_blocks(self, corpus: "Corpus", seed: int, frozen: "Mask | None") -> "Objective":
        from wordvane.methods.word2vec.objective import SkipGramObjective

        return SkipGramObjective(self, corpus, seed, frozen)


@dataclass(frozen=True, kw_only=True)
class CBOW(Word2Vec):
    """word2vec's continuous bag of words: the mean of the words around a place predicts the word there."""

    name: ClassVar[str] = "cbow"
    is_cbow: ClassVar[bool] = True
    rates: ClassVar[dict[str, float]] = {"negative": 0.05, "hierarchical": 0.04, "softmax": 0.15, "subwords": 0.05}
    adds_context_by_default: ClassVar[bool] = True
    structure: ClassVar[tuple[str, ...]] = (*Word2Vec.structure, "position_weights")

    position_weights: bool = option(False, "Learn a weight for each offset in the window and each dimension.")
    context_weight: float | None = option(
        None, "Multiply the context vectors by this before they are added. Default: 1.", above=0, at_most=100
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.context_weight is not None and (self.add_context is False or self.objective == "hierarchical"):
            raise WordvaneError(f"{spelled('context_weight')} applies only where context vectors are added.")
        if self.position_weights and not self.uses_order:
            raise WordvaneError(
                f"With --window all words have no order, so {spelled('position_weights')} cannot apply."
            )

    def resolve(self, corpus: "Corpus") -> Self:
        resolved = super().resolve(corpus)
        # A weight of 1 is the same run as none, and resumes its checkpoints.
        weighs = resolved.add_context and self.context_weight != 1
        return resolved if weighs else replace(resolved, context_weight=None)

    def with_options(self, given: Mapping[str, Any]) -> Self:
        """A weight that is asked for needs context vectors. One of a preset or a model goes when they do."""
        if given.get("context_weight") and self.add_context is None:
            given = {"add_context": given.get("objective", self.objective) != "hierarchical", **given}
        elif given.get("add_context") is False:
            given = {"context_weight": None, **given}
        return super().with_options(given)

    def require_same(self, model: Model, names: Iterable[str]) -> None:
        super().require_same(model, (*names, "window") if self.position_weights else names)

    def for_frozen_vectors(self, given: Mapping[str, object]) -> Self:
        if given.get("context_weight"):
            raise WordvaneError(f"{spelled('context_weight')} would change the frozen vectors.")
        return Word2Vec.for_frozen_vectors(replace(self, context_weight=None), given)

    @property
    def added_context(self) -> float:
        return super().added_context * (self.context_weight or 1)

    @property
    def weighs_positions(self) -> bool:
        return self.position_weights
