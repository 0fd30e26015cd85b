"""The options of skip-gram and CBOW, and their automatic values."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from wordvane.methods.method import IterativeMethod
from wordvane.options import option

if TYPE_CHECKING:
    from wordvane.arrays import Longs, Mask
    from wordvane.methods.trainer import Trainer
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus

_THINNED_ABOVE = 2.618  # times `sample`: the frequency from which word2vec's rule drops tokens
_RATE_HELP = "Step size at the start; it falls linearly to almost 0."
_CONTEXT_HELP = "Add each word's context vector to its word vector."


def _automatic_epochs(corpus: "Corpus") -> int:
    """About 45 for 100,000 words of text, 20 for a million and 6 for 20 million.

    Few items that each occur often need no more than a large corpus does, and would be overfitted.
    """
    by_size, by_density = 20 * (1e6 / corpus.tokens) ** 0.4, 1400 * len(corpus.words) / int(corpus.counts.sum())
    return min(max(round(min(by_size, by_density)), 5), 100)


def _automatic_sample(counts: "Longs") -> float:
    """Thin only the words that make up the commoner half of the text, and so nothing in an even distribution."""
    shares = np.sort(counts)[::-1] / counts.sum()
    median = shares[np.searchsorted(shares.cumsum(), 0.5)]
    return float(f"{max(median / _THINNED_ABOVE, 1e-4):.3g}")


@dataclass(frozen=True, kw_only=True)
class Word2Vec(IterativeMethod):
    window: int = option(5, "Words on each side that count as context.", at_least=1, at_most=10_000)
    epochs: int | None = option(None, "Passes over the corpus. Default: more for a smaller corpus.", at_least=1)
    negative: int = option(5, "Noise words for each true one.", at_least=1, at_most=1000)
    sample: float | None = option(
        None,
        "Skip some tokens of words that are more frequent than this; 0 keeps all. Default: from the counts.",
        at_least=0,
        below=1,
    )
    learning_rate: float = option(0.04, _RATE_HELP, above=0)
    add_context: bool = option(False, _CONTEXT_HELP)

    def resolve(self, corpus: "Corpus") -> Self:
        sample = _automatic_sample(corpus.counts) if self.sample is None else self.sample
        return replace(self, epochs=self.epochs or _automatic_epochs(corpus), sample=sample)

    def trainer(self, corpus: "Corpus", run: "Run", frozen: "Mask | None" = None) -> "Trainer":
        from wordvane.methods.word2vec.trainer import Word2VecTrainer

        return Word2VecTrainer(self, corpus, run)


@dataclass(frozen=True, kw_only=True)
class SkipGram(Word2Vec):
    """word2vec's skip-gram: each word predicts the words around it."""

    name: ClassVar[str] = "skipgram"


@dataclass(frozen=True, kw_only=True)
class CBOW(Word2Vec):
    """word2vec's continuous bag of words: the mean of the words around a place predicts the word there."""

    name: ClassVar[str] = "cbow"

    learning_rate: float = option(0.05, _RATE_HELP, above=0)
    add_context: bool = option(True, _CONTEXT_HELP)
