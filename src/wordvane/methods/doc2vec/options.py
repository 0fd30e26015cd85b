"""The options of doc2vec, and their automatic values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

from wordvane.errors import WordvaneError
from wordvane.methods.word2vec import SkipGram
from wordvane.options import option, spelled
from wordvane.training.iterative import IterativeMethod

if TYPE_CHECKING:
    from wordvane.text.corpus import Corpus


_TOKENS_A_DOCUMENT = 200  # that a document's vector needs to see, over all epochs
_SHORT_DOCUMENT = 50  # tokens; skip-gram helps with sentences, and harms with abstracts


def _mean_length(corpus: "Corpus") -> float:
    from wordvane.kernels.pieces import DOCUMENT_END
    from wordvane.text.stream import parts

    return corpus.tokens / sum(int((part == DOCUMENT_END).sum()) for part in parts(corpus.ids))


def _automatic_epochs(tokens: int, mean_length: float) -> int:
    """About 50 for 100,000 words, 20 for a million and 8 for 10 million, but enough to fit a short document."""
    return min(max(round(20 * (1e6 / tokens) ** 0.4), round(_TOKENS_A_DOCUMENT / mean_length), 5), 100)


@dataclass(frozen=True, kw_only=True)
class Doc2VecOptions(IterativeMethod):
    """The options of doc2vec."""

    structure: ClassVar[tuple[str, ...]] = ("distributed_memory", "sum_context", "train_words")
    blends: ClassVar[bool] = True
    keeps_records: ClassVar[bool] = True

    epochs: int | None = option(
        None, "Passes over the corpus. Default: more for a small corpus or short records.", at_least=1
    )
    learning_rate: float = option(0.08, "Step size.", above=0)
    sample: float | None = option(
        None,
        "Skip some tokens of words that are more frequent than this; 0 keeps all. Default: from the counts.",
        at_least=0,
        below=1,
    )
    negative: int = option(5, "Noise words for each true one.", at_least=1, at_most=1000)
    negative_exponent: float = option(
        0.75, "Noise words are drawn by their count to this power.", at_least=-2, at_most=2
    )
    train_words: bool | None = option(
        None, "Also train skip-gram word vectors, in the documents' space. Default: for records of under 50 words."
    )
    window: int | None = option(
        None, "With train_words, the words on each side that count as context. Default: 5.", at_least=1, at_most=10_000
    )
    fixed_window: bool = option(False, "Weigh the whole window alike, instead of favouring near words.")
    distributed_memory: bool = option(
        False, "Predict each word from its document and the words around it (PV-DM), not from the document alone."
    )
    sum_context: bool = option(False, "With distributed_memory, take the sum of the context instead of its mean.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sum_context and not self.distributed_memory:
            raise WordvaneError(f"{spelled('sum_context')} applies only with {spelled('distributed_memory')}.")
        if self.distributed_memory and self.train_words is False:
            raise WordvaneError(f"Distributed memory always trains word vectors. Leave out {spelled('train_words')}.")
        for name in ("window", "fixed_window"):
            if getattr(self, name) and self.train_words is False:
                raise WordvaneError(
                    f"A document predicts all of its words, so {spelled(name)} applies only with "
                    f"{spelled('train_words')}."
                )

    def skipgram(self) -> SkipGram:
        """The skip-gram that has the same output vectors, noise, sub-sampling, window and learning rate."""
        options = {
            name: value for name, value in self.as_dict().items() if name not in self.structure and value is not None
        }
        method = SkipGram(**options)
        return method if self.earlier_counts is None else method.with_earlier_counts(self.earlier_counts)

    def for_frozen_vectors(self, given: Mapping[str, object]) -> Self:
        return self if self.train_words is False else replace(self, train_words=True)

    def resolve(self, corpus: "Corpus") -> Self:
        words, length = self.skipgram().resolve(corpus), _mean_length(corpus)
        wanted = bool(self.distributed_memory or self.window or self.fixed_window or length < _SHORT_DOCUMENT)
        train_words = wanted if self.train_words is None else self.train_words
        return replace(
            self,
            epochs=self.epochs or _automatic_epochs(corpus.tokens, length),
            sample=words.sample,
            train_words=train_words,
            window=int(words.window) if train_words else None,
        )
