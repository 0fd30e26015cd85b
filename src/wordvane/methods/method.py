"""What every method is: its options, and how it fits a corpus."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

from wordvane.options import Options, option

if TYPE_CHECKING:
    from wordvane.arrays import Mask
    from wordvane.methods.model import Model
    from wordvane.methods.trainer import Trainer
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus


@dataclass(frozen=True, kw_only=True)
class Method(Options, ABC):
    name: ClassVar[str]
    on_torch: ClassVar[bool] = False  # whether its own trainer honours `Run.device`

    dim: int = option(100, "Numbers in each vector; for lsa, plsa and lda, the topics.", at_least=1, at_most=10_000)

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

    @abstractmethod
    def trainer(self, corpus: "Corpus", run: "Run", frozen: "Mask | None" = None) -> "Trainer":
        """Freshly initialised weights for resolved options. `frozen` marks word vectors that must not change."""

    def fit(self, corpus: "Corpus", run: "Run") -> "Model":
        from wordvane.methods.loop import Loop

        return Loop(self, corpus, run, self.trainer(corpus, run)).finish()
