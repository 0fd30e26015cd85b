"""What every method is: its options, and how it fits a corpus."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

from wordvane.arrays import Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.options import Options, option, spelled

if TYPE_CHECKING:
    from wordvane.methods.model import Model
    from wordvane.methods.trainer import Trainer
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus


@dataclass(frozen=True, kw_only=True)
class Method(Options, ABC):
    name: ClassVar[str]
    on_torch: ClassVar[bool] = False  # whether its own trainer honours `Run.device`

    dim: int = option(100, "Numbers in each vector; for lsa, plsa and lda, the topics.", at_least=1, at_most=10_000)

    @property
    def adds_context(self) -> bool:
        """Whether a finished vector is the sum of a word vector and a context vector."""
        return False

    def resolve(self, corpus: "Corpus") -> Self:
        """These options, with each automatic value chosen for the corpus."""
        return self

    @abstractmethod
    def fit(self, corpus: "Corpus", run: "Run") -> "Model":
        """Train with resolved options."""

    @classmethod
    def model_type(cls) -> type["Model"]:
        """The class of this method's models, which may answer more than `Model` does."""
        from wordvane.methods.model import Model

        return Model


@dataclass(frozen=True, kw_only=True)
class IterativeMethod(Method):
    """A method that improves its weights step by step, and so can stop and go on."""

    structure: ClassVar[tuple[str, ...]] = ()  # the options besides `dim` that decide which weights there are
    blends: ClassVar[bool] = False  # whether fine-tuning may blend its word rows with their starting values
    earlier_counts: ClassVar[Longs | None] = None  # no option: see `after`

    def after(self, earlier_counts: Longs) -> Self:
        """A copy for fine-tuning, which knows how often each word of the corpus was seen before."""
        method = copy.copy(self)
        object.__setattr__(method, "earlier_counts", earlier_counts)
        return method

    def require_same(self, model: "Model", names: Iterable[str]) -> None:
        """Refuse to train a model further if it has other values for these settings."""
        ours = {"method": self.name, **self.as_dict()}
        for name in names:
            if (theirs := model.settings[name]) != ours[name]:
                raise WordvaneError(
                    f"The model has {name} {theirs!r}, which further training cannot change to {ours[name]!r}. "
                    f"To start other settings from its vectors, use {spelled('pretrained')}."
                )

    @abstractmethod
    def trainer(self, corpus: "Corpus", run: "Run", frozen: Mask | None = None) -> "Trainer":
        """Freshly initialised weights for resolved options. `frozen` marks word vectors that must not change."""

    def fit(self, corpus: "Corpus", run: "Run") -> "Model":
        from wordvane.methods.loop import Loop

        return Loop(self, corpus, run, self.trainer(corpus, run)).finish()
