"""Word senses: several vectors for a word that has several meanings."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

from wordvane.methods.senses.model import SenseModel
from wordvane.methods.word2vec import SkipGram
from wordvane.options import option
from wordvane.training.iterative import IterativeMethod
from wordvane.training.model import Model

if TYPE_CHECKING:
    from wordvane.arrays import Mask
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus
    from wordvane.training.trainer import Trainer

_SKIPGRAM_OPTIONS = ("dim", "window", "epochs", "learning_rate", "sample", "negative")
# A sense has few occurrences. At the full rate it would forget what was learnt from all of its word's occurrences.
_SECOND_RATE = 0.1


@dataclass(frozen=True, kw_only=True)
class Senses(IterativeMethod):
    """Multiple prototypes: train skip-gram, cluster each word's contexts, then train a vector for each."""

    name: ClassVar[str] = "senses"
    model_type: ClassVar[type[Model]] = SenseModel
    blends: ClassVar[bool] = True

    window: int = option(5, "Words on each side that count as context.", at_least=1, at_most=10_000)
    epochs: int | None = option(None, "Passes before the senses are found. Default: as for skipgram.", at_least=1)
    learning_rate: float | None = option(None, "Step size. Default: as for skipgram.", above=0)
    sample: float | None = option(None, "Skip some tokens of words more frequent than this.", at_least=0, below=1)
    negative: int | None = option(None, "Noise words for each true one. Default: 5.", at_least=1, at_most=1000)
    sense_epochs: int | None = option(
        None, "Further passes once the senses are found. Default: a fifth of the epochs.", at_least=1
    )
    max_senses: int = option(10, "The most senses that a word can have.", at_least=2, at_most=50)
    merge_above: float = option(
        0.6, "Senses whose neighbours have a cosine above this are one. Raise it for finer senses.", above=0, below=1
    )

    def first_stage(self) -> SkipGram:
        return SkipGram(**{name: getattr(self, name) for name in _SKIPGRAM_OPTIONS})

    def second_stage(self) -> SkipGram:
        assert self.learning_rate is not None
        return replace(self.first_stage(), epochs=self.sense_epochs, learning_rate=self.learning_rate * _SECOND_RATE)

    def resolve(self, corpus: "Corpus") -> Self:
        first = self.first_stage().resolve(corpus)
        assert first.epochs is not None
        chosen = {name: getattr(first, name) for name in _SKIPGRAM_OPTIONS}
        return replace(self, **chosen, sense_epochs=self.sense_epochs or max(first.epochs // 5, 1))

    def trainer(self, corpus: "Corpus", run: "Run", frozen: "Mask | None" = None) -> "Trainer":
        from wordvane.methods.senses.discovery import SenseLimits
        from wordvane.methods.senses.trainer import SenseTrainer

        stages = self.first_stage(), self.second_stage()
        return SenseTrainer(stages, SenseLimits(self.max_senses, self.merge_above), corpus, run, frozen)
