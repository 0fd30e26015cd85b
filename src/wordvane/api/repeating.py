"""Train several models with the same options and different seeds, on text that is read once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from wordvane.api.evaluating import remarker
from wordvane.errors import WordvaneError
from wordvane.methods.registry import MethodChoice, choose_method
from wordvane.options import spelled
from wordvane.run import RunOptions
from wordvane.text.options import Reading
from wordvane.text.phrases import PhraseOptions
from wordvane.training.model import Method
from wordvane.vectors.vectors import Vectors

if TYPE_CHECKING:
    from wordvane.text.corpus import Corpus


@dataclass(frozen=True)
class Repeats:
    """The arguments of `train`, checked before any text is read, and divided by the step that they are for."""

    method: Method | str | None
    training: dict[str, Any]
    reading: dict[str, Any]
    phrasing: dict[str, Any] | None
    running: RunOptions

    @classmethod
    def of(cls, method: Method | str | None, options: Mapping[str, Any]) -> Self:
        rest = dict(options)
        choice, reading, running = MethodChoice.take(rest), Reading.own(rest), RunOptions.take(rest)
        phrasing = PhraseOptions.own(rest)
        for name in () if choice.phrases else phrasing:
            raise WordvaneError(f"{spelled(name)} applies only with {spelled('phrases')}.")
        choose_method(method, choice.preset, rest)
        return cls(method, rest | {"preset": choice.preset}, reading, phrasing if choice.phrases else None, running)

    def read(self, source: Any) -> "Corpus":
        from wordvane.api.corpora import join_phrases
        from wordvane.text.corpus import Corpus

        corpus = Corpus(source, **self.reading, **self.running.as_dict())
        return corpus if self.phrasing is None else join_phrases(corpus, **self.phrasing, **self.running.as_dict())

    def train(self, corpus: "Corpus", number: int, models: int) -> Vectors:
        """One of the models, numbered from 0, without its training state and its n-grams."""
        from wordvane.api.training import train

        remarker(self.running.progress)(f"Model {number + 1} of {models}")
        running = replace(self.running, seed=(self.running.seed + number) % 2**63)
        model = train(corpus, self.method, **self.training, **running.as_dict())
        vectors: Vectors = model.with_matrix(model.matrix)
        vectors.subwords = None
        return vectors
