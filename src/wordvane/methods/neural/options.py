"""The options of the neural language models, their automatic values, and the shapes of their weights.

The numbering of tokens and the groups of the adaptive softmax stay valid when a vocabulary grows.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from wordvane.options import option
from wordvane.training.iterative import IterativeMethod

if TYPE_CHECKING:
    from wordvane.text.corpus import Corpus

# The two marks come before the words. END also stands for all that lies before a line.
END, UNKNOWN, MARKS = 0, 1, 2
HEAD = 512

Shapes = dict[str, tuple[int, ...]]

_NARROWER_FROM = (4096, 16384)  # from each of these tokens on, output rows are half as wide
_NARROWEST = 32

_ENOUGH_TOKENS = 6e6  # to train on, over all epochs
_MAX_EPOCHS = 4  # more would overfit
_MIN_STEPS = 400
_HISTORY = "Words before a word that predict it."


def tails(tokens: int) -> dict[str, range]:
    """The adaptive softmax's clusters of tokens after the head, each twice as large as the one before."""
    starts = [HEAD << doublings for doublings in range(((tokens - 1) // HEAD).bit_length())]
    return {f"tail{number}": range(start, min(2 * start, tokens)) for number, start in enumerate(starts)}


def softmax_shapes(tokens: int, features: int) -> Shapes:
    """The shapes of the adaptive softmax's weights. The head has a row for each common token and each tail."""
    choices = min(tokens, HEAD) + len(tails(tokens))
    shapes: Shapes = {"head": (choices, features), "head_bias": (choices,)}
    for name, members in tails(tokens).items():
        width = max(features >> sum(members.start >= edge for edge in _NARROWER_FROM), min(features, _NARROWEST))
        shapes |= {name: (len(members), width), f"{name}_bias": (len(members),)}
        if width < features:
            shapes[f"{name}_projection"] = (width, features)
    return shapes


@dataclass(frozen=True, kw_only=True)
class LanguageOptions(IterativeMethod):
    """The options that all neural language models share."""

    on_torch: ClassVar[bool] = True
    min_epochs: ClassVar[int] = 1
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
        by_size = min(max(round(_ENOUGH_TOKENS / tokens), self.min_epochs), _MAX_EPOCHS)
        epochs = self.epochs or max(by_size, math.ceil(_MIN_STEPS / math.ceil(tokens / batch_size)))
        return replace(self, batch_size=batch_size, epochs=epochs)

    @abstractmethod
    def shapes(self, tokens: int) -> Shapes:
        """The shape of each weight other than the word vectors, for this number of tokens."""


@dataclass(frozen=True, kw_only=True)
class NNLMOptions(LanguageOptions):
    """The options of `wordvane.NNLM`."""

    history: int = option(5, _HISTORY, at_least=1, at_most=100)
    hidden: int = option(192, "Units in the hidden layer.", at_least=1, at_most=10_000)
    direct: bool = option(False, "Also connect the word vectors straight to the output.")

    def shapes(self, tokens: int) -> Shapes:
        joined = self.history * self.dim
        output = softmax_shapes(tokens, self.hidden + joined * self.direct)
        return {"hidden": (self.hidden, joined), "hidden_bias": (self.hidden,), **output}


@dataclass(frozen=True, kw_only=True)
class HLBLOptions(LanguageOptions):
    """The options of `wordvane.HLBL`."""

    min_epochs: ClassVar[int] = 3  # so that the random tree sees every word

    dropout: float = option(0.0, "Share of the units that each step leaves out.", at_least=0, below=1)
    history: int = option(5, _HISTORY, at_least=1, at_most=100)
    tree: Literal["learnt", "random"] = option("learnt", "Learn the tree of words from the text, or keep a random one.")

    def shapes(self, tokens: int) -> Shapes:
        return {"positions": (self.history, self.dim), "nodes": (tokens - 1, self.dim + 1)}


@dataclass(frozen=True, kw_only=True)
class RNNLMOptions(LanguageOptions):
    """The options of `wordvane.RNNLM`."""

    vector_rate: ClassVar[float] = 4.0
    inner_rate: ClassVar[float] = 0.4

    dim: int = option(192, "Numbers in each vector, and in the state.", at_least=1, at_most=10_000)
    unroll: int = option(16, "Steps of truncated backpropagation through time.", at_least=1, at_most=1000)

    def shapes(self, tokens: int) -> Shapes:
        return {"recurrent": (self.dim, self.dim), **softmax_shapes(tokens, self.dim)}
