"""The options of doc2vec, and their automatic values."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

from wordvane.errors import WordvaneError
from wordvane.methods.word2vec import SkipGram
from wordvane.options import option, spelled
from wordvane.training.iterative import IterativeMethod

if TYPE_CHECKING:
    from wordvane.text.corpus import Corpus


_TOKENS_A_DOCUMENT = 200  # that a document's vector needs to see, over all epochs


def _automatic_epochs(corpus: "Corpus") -> int:
    """About 50 for 100,000 words, 20 for a million and 8 for 10 million, but enough to fit a short document."""
    by_size = 20 * (1e6 / corpus.tokens) ** 0.4
    by_length = _TOKENS_A_DOCUMENT * corpus.lines / corpus.tokens
    return min(max(round(max(by_size, by_length)), 5), 100)


@dataclass(frozen=True, kw_only=True)
class Doc2VecOptions(IterativeMethod):
    """The options of doc2vec."""

    structure: ClassVar[tuple[str, ...]] = ("train_words",)
    blends: ClassVar[bool] = True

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
    train_words: bool = option(False, "Also train skip-gram word vectors, in the same space as the documents.")
    window: int | None = option(
        None, "With train_words, the words on each side that count as context. Default: 5.", at_least=1, at_most=10_000
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window is not None and not self.train_words:
            raise WordvaneError(
                f"A document predicts all of its words, so {spelled('window')} applies only with "
                f"{spelled('train_words')}."
            )

    def skipgram(self) -> SkipGram:
        """The skip-gram that has the same output vectors, noise, sub-sampling and learning rate."""
        options = {name: value for name, value in self.as_dict().items() if name != "train_words" and value is not None}
        method = SkipGram(**options)
        return method if self.earlier_counts is None else method.with_earlier_counts(self.earlier_counts)

    def resolve(self, corpus: "Corpus") -> Self:
        words = self.skipgram().resolve(corpus)
        return replace(
            self,
            epochs=self.epochs or _automatic_epochs(corpus),
            sample=words.sample,
            window=int(words.window) if self.train_words else None,
        )
