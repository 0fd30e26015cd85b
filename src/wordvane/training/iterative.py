"""Methods that train step by step, and so can be stopped, resumed and fine-tuned."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from wordvane.arrays import Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.training.loop import Loop
from wordvane.training.model import Method, Model
from wordvane.training.trainer import Trainer

if TYPE_CHECKING:
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus
    from wordvane.training.blocks import Objective


@dataclass(frozen=True, kw_only=True)
class IterativeMethod(Method):
    """A method that improves its weights step by step, in the shared training loop."""

    structure: ClassVar[tuple[str, ...]] = ()  # the options besides `dim` that decide which weights there are
    blends: ClassVar[bool] = False  # whether fine-tuning may blend its word rows with their starting values
    off_when_frozen: ClassVar[tuple[str, ...]] = ()  # the switches that would change frozen pretrained vectors
    keeps_records: ClassVar[bool] = False  # whether its model has a row for each record of the text
    earlier_counts: ClassVar[Longs | None] = None  # no option: see `with_earlier_counts`

    def with_earlier_counts(self, earlier_counts: Longs) -> Self:
        """A copy for fine-tuning, which knows how often each word of the corpus was seen before."""
        method = copy.copy(self)
        object.__setattr__(method, "earlier_counts", earlier_counts)
        return method

    def for_frozen_vectors(self, given: Mapping[str, object]) -> Self:
        """These options without the switches that would change frozen vectors. Those that are `given` are refused."""
        for name in self.off_when_frozen:
            if given.get(name):
                raise WordvaneError(f"{spelled(name)} would change the frozen vectors.")
        switches: dict[str, Any] = dict.fromkeys(self.off_when_frozen, False)
        return replace(self, **switches)

    def require_same(self, model: Model, names: Iterable[str]) -> None:
        """Refuse to train a model further if it has other values for these settings."""
        ours = {"method": self.name, **self.as_dict()}
        for name in names:
            if (theirs := model.settings[name]) != ours[name]:
                raise WordvaneError(
                    f"The model has {name} {theirs!r}, which further training cannot change to {ours[name]!r}. "
                    f"To start other settings from its vectors, use {spelled('pretrained')}."
                )

    @abstractmethod
    def trainer(self, corpus: "Corpus", run: "Run", frozen: Mask | None = None) -> Trainer:
        """Freshly initialised weights for resolved options. `frozen` marks word vectors that must not change."""

    def fit(self, corpus: "Corpus", run: "Run") -> Model:
        return Loop(self, corpus, run, self.trainer(corpus, run)).finish()


@dataclass(frozen=True, kw_only=True)
class BlockMethod(IterativeMethod):
    """A method that can train on blocks of co-occurrence counts, and so on a cluster."""

    def unsupported_on_cluster(self) -> str | None:
        """An option, as a message names it, that a cluster cannot honour."""
        return None

    def resolve_on_blocks(self, corpus: "Corpus") -> Self:
        """As `resolve`, for training on blocks."""
        return self.resolve(corpus)

    @abstractmethod
    def on_blocks(self, corpus: "Corpus", seed: int, frozen: Mask | None) -> "Objective":
        """What is fitted to each block. It may use the corpus's sizes and counts, but not its ids or spellings."""
