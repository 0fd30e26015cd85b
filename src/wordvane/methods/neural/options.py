"""The options of the neural language models, and their automatic values."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from wordvane.methods.method import IterativeMethod
from wordvane.methods.neural.layout import Shapes, softmax_shapes
from wordvane.options import option

if TYPE_CHECKING:
    from wordvane.arrays import Mask
    from wordvane.methods.model import Model
    from wordvane.methods.trainer import Trainer
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus

_ENOUGH_TOKENS = 6e6  # to train on, over all epochs
_MOST_EPOCHS = 4  # more would learn the text by heart
_FEWEST_STEPS = 400
_HISTORY = "Words before a word that predict it."


@dataclass(frozen=True, kw_only=True)
class LanguageMethod(IterativeMethod):
    on_torch: ClassVar[bool] = True
    fewest_epochs: ClassVar[int] = 1
    # The rates of the word vectors and of the layer above them, as multiples of the output layer's.
    vector_rate: ClassVar[float] = 2.5
    inner_rate: ClassVar[float] = 1.0

    epochs: int | None = option(None, "Passes over the corpus. Default: more for a smaller corpus.", at_least=1)
    learning_rate: float = option(1.0, "Step size at the start. It falls to zero.", above=0)
    batch_size: int | None = option(
        None, "Words in one step. Default: more for a larger corpus.", at_least=1, at_most=1 << 16
    )
    dropout: float = option(0.1, "Share of the units that each step leaves out.", at_least=0, below=1)

    def resolve(self, corpus: "Corpus") -> Self:
        tokens = len(corpus.ids)
        batch_size = self.batch_size or min(max(1 << round(math.log2(tokens / 2) / 2), 32), 2048)
        by_size = min(max(round(_ENOUGH_TOKENS / tokens), self.fewest_epochs), _MOST_EPOCHS)
        epochs = self.epochs or max(by_size, math.ceil(_FEWEST_STEPS / math.ceil(tokens / batch_size)))
        return replace(self, batch_size=batch_size, epochs=epochs)

    @abstractmethod
    def shapes(self, tokens: int) -> Shapes:
        """The weights that lie between the vectors of so many tokens and their probabilities."""

    def trainer(self, corpus: "Corpus", run: "Run", frozen: "Mask | None" = None) -> "Trainer":
        from wordvane.methods.neural.trainer import trainer_for

        return trainer_for(self, corpus, run, frozen)

    @classmethod
    def model_type(cls) -> type["Model"]:
        from wordvane.methods.neural.model import LanguageModel

        return LanguageModel


@dataclass(frozen=True, kw_only=True)
class NNLM(LanguageMethod):
    """Bengio's feed-forward model: the vectors of the last few words, joined, feed a layer of tanh units."""

    name: ClassVar[str] = "nnlm"

    history: int = option(5, _HISTORY, at_least=1, at_most=100)
    hidden: int = option(192, "Units in the hidden layer.", at_least=1, at_most=10_000)
    direct: bool = option(False, "Also connect the word vectors straight to the output.")

    def shapes(self, tokens: int) -> Shapes:
        joined = self.history * self.dim
        output = softmax_shapes(tokens, self.hidden + joined * self.direct)
        return {"hidden": (self.hidden, joined), "hidden_bias": (self.hidden,), **output}


@dataclass(frozen=True, kw_only=True)
class HLBL(LanguageMethod):
    """Mnih and Hinton's hierarchical log-bilinear model: a weighted sum of word vectors steers down a tree."""

    name: ClassVar[str] = "hlbl"
    fewest_epochs: ClassVar[int] = 3  # so that the random tree sees every word

    dropout: float = option(0.0, "Share of the units that each step leaves out.", at_least=0, below=1)
    history: int = option(5, _HISTORY, at_least=1, at_most=100)
    tree: Literal["learnt", "random"] = option("learnt", "Learn the tree of words from the text, or keep a random one.")

    def shapes(self, tokens: int) -> Shapes:
        return {"positions": (self.history, self.dim), "nodes": (tokens - 1, self.dim + 1)}


@dataclass(frozen=True, kw_only=True)
class RNNLM(LanguageMethod):
    """Mikolov's recurrent model: an Elman network, to whose state each word adds its vector."""

    name: ClassVar[str] = "rnnlm"
    vector_rate: ClassVar[float] = 4.0
    inner_rate: ClassVar[float] = 0.4

    dim: int = option(192, "Numbers in each vector, and in the state.", at_least=1, at_most=10_000)
    unroll: int = option(16, "Words that errors are sent back through.", at_least=1, at_most=1000)

    def shapes(self, tokens: int) -> Shapes:
        return {"recurrent": (self.dim, self.dim), **softmax_shapes(tokens, self.dim)}
