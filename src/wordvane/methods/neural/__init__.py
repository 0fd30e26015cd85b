"""Neural language models, which learn word vectors by predicting the next word: NNLM, HLBL and RNNLM."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from wordvane.methods.neural.model import LanguageModel
from wordvane.methods.neural.options import HLBLOptions, LanguageOptions, NNLMOptions, RNNLMOptions
from wordvane.training.model import Model

if TYPE_CHECKING:
    from wordvane.arrays import Mask
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus
    from wordvane.training.trainer import Trainer


@dataclass(frozen=True, kw_only=True)
class LanguageMethod(LanguageOptions):
    """A method that trains a neural language model with PyTorch."""

    model_type: ClassVar[type[Model]] = LanguageModel

    def trainer(self, corpus: "Corpus", run: "Run", frozen: "Mask | None" = None) -> "Trainer":
        from wordvane.methods.neural.trainer import trainer_for

        return trainer_for(self, corpus, run, frozen)


@dataclass(frozen=True, kw_only=True)
class NNLM(NNLMOptions, LanguageMethod):
    """Bengio's feed-forward language model: the last few words' vectors, concatenated, feed a tanh layer."""

    name: ClassVar[str] = "nnlm"


@dataclass(frozen=True, kw_only=True)
class HLBL(HLBLOptions, LanguageMethod):
    """Mnih and Hinton's hierarchical log-bilinear language model, whose output layer is a binary tree of words."""

    name: ClassVar[str] = "hlbl"


@dataclass(frozen=True, kw_only=True)
class RNNLM(RNNLMOptions, LanguageMethod):
    """Mikolov's recurrent language model: an Elman network whose input is each word's vector."""

    name: ClassVar[str] = "rnnlm"
