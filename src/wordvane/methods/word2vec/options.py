"""The options of skip-gram and CBOW, and their automatic values."""

import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np

from wordvane.arrays import Longs
from wordvane.errors import WordvaneError
from wordvane.options import option, spelled
from wordvane.training.iterative import IterativeMethod
from wordvane.training.transitions import is_log

if TYPE_CHECKING:
    from wordvane.text.corpus import Corpus

_THINNED_ABOVE = 2.618  # times `sample`: the frequency from which word2vec's rule drops tokens
_NEGATIVE_DEFAULTS = {"negative": 5, "negative_exponent": 0.75}
# Rare items are drawn as noise a little more often than popular ones, which keeps them away from those.
_ITEM_DEFAULTS = {"negative_exponent": -0.25, "add_context": True}
_SUBWORD_DEFAULTS = {"shortest_ngram": 3, "longest_ngram": 6, "buckets": 2_000_000}


def automatic_epochs(corpus: "Corpus", earlier_tokens: int = 0) -> int:
    """About 45 for 100,000 words of text, 20 for a million and 6 for 20 million.

    Few items that each occur often need no more than a large corpus does, and would be overfitted. Logs are
    sparser than text, and get fewer: with more, items that were seen once crowd around the popular ones.
    """
    scale, most = (10, 25) if is_log(corpus) else (20, 100)
    by_size = scale * (1e6 / (corpus.tokens + earlier_tokens)) ** 0.4
    by_density = 1400 * len(corpus.words) / int(corpus.counts.sum())
    return min(max(round(min(by_size, by_density)), 5), most)


def _automatic_sample(counts: Longs) -> float:
    """Thin only the words that make up the commoner half of the text, and so nothing in an even distribution."""
    shares = np.sort(counts)[::-1] / counts.sum()
    median = shares[np.searchsorted(shares.cumsum(), 0.5)]
    return float(f"{max(median / _THINNED_ABOVE, 1e-4):.3g}")


@dataclass(frozen=True, kw_only=True)
class Word2VecOptions(IterativeMethod):
    """The options that skip-gram and CBOW share."""

    is_cbow: ClassVar[bool]
    rates: ClassVar[dict[str, float]]  # the default learning rate for each objective, and with subwords
    adds_context_by_default: ClassVar[bool]
    structure: ClassVar[tuple[str, ...]] = ("objective", "subwords", *_SUBWORD_DEFAULTS)
    blends: ClassVar[bool] = True
    off_when_frozen: ClassVar[tuple[str, ...]] = ("add_context", "centre")
    fixed_counts: ClassVar[Longs | None] = None  # no option: see `with_fixed_counts`

    window: int | Literal["all"] = option(
        5,
        "Words on each side that count as context. 'all' takes the whole line in any order.",
        at_least=1,
        at_most=10_000,
    )
    fixed_window: bool = option(False, "Weigh the whole window alike, instead of favouring near words.")
    epochs: int | None = option(None, "Passes over the corpus. Default: more for a smaller corpus.", at_least=1)
    learning_rate: float | None = option(None, "Step size. Default: what suits the method.", above=0)
    sample: float | None = option(
        None,
        "Skip some tokens of words that are more frequent than this; 0 keeps all. Default: from the counts.",
        at_least=0,
        below=1,
    )
    objective: Literal["negative", "hierarchical", "softmax"] = option(
        "negative", "Negative sampling, hierarchical softmax or the exact softmax."
    )
    negative: int | None = option(None, "Noise words for each true one. Default: 5.", at_least=1, at_most=1000)
    negative_exponent: float | None = option(
        None,
        "Noise words are drawn by their count to this power. Default: 0.75; for items -0.25.",
        at_least=-2,
        at_most=2,
    )
    add_context: bool | None = option(
        None, "Add each word's context vector to its word vector. Default: for cbow, and for items."
    )
    centre: bool = option(False, "Centre the finished vectors, and shrink their first principal components.", flag=bool)
    subwords: bool = option(
        False, "Learn character n-grams too, so that unseen and misspelt words get vectors.", flag=bool
    )
    shortest_ngram: int | None = option(None, "Characters in the shortest n-gram. Default: 3.", at_least=1, at_most=32)
    longest_ngram: int | None = option(None, "Characters in the longest n-gram. Default: 6.", at_least=1, at_most=32)
    buckets: int | None = option(None, "Hash buckets for n-grams. Default: 2,000,000.", at_least=1, at_most=2**30)

    def _defaults(self) -> dict[str, object]:
        """The defaults of the options that apply. The others must stay None."""
        return {
            **(_NEGATIVE_DEFAULTS if self.objective == "negative" else {}),
            **(_SUBWORD_DEFAULTS if self.subwords else {}),
            "learning_rate": self.rates["subwords" if self.subwords else self.objective],
            "add_context": self.adds_context_by_default and self.objective == "negative",
        }

    def __post_init__(self) -> None:
        super().__post_init__()
        for names, switch in ((_NEGATIVE_DEFAULTS, "--objective negative"), (_SUBWORD_DEFAULTS, "--subwords")):
            for name in names:
                if getattr(self, name) is not None and name not in self._defaults():
                    raise WordvaneError(f"{spelled(name)} applies only with {switch}.")
        if self.add_context and self.objective == "hierarchical":
            raise WordvaneError(
                f"Hierarchical softmax has no context vectors, so {spelled('add_context')} cannot apply."
            )
        for name in ("subwords", "centre", "position_weights"):
            if getattr(self, name, False) and self.objective == "softmax":
                raise WordvaneError(f"{spelled(name)} needs --objective negative or hierarchical.")
        if (self.shortest_ngram or 3) > (self.longest_ngram or 6):
            raise WordvaneError(f"{spelled('shortest_ngram')} must not be above {spelled('longest_ngram')}.")

    @property
    def added_context(self) -> float:
        return float(bool(self.add_context))

    @property
    def uses_order(self) -> bool:
        return self.window != "all"

    @property
    def weighs_positions(self) -> bool:
        return False

    def with_fixed_counts(self, counts: Longs) -> Self:
        """A copy that takes its sub-sampling, noise and tree from these counts, whatever the corpus is."""
        method = copy.copy(self)
        object.__setattr__(method, "fixed_counts", counts)
        return method

    def output_counts(self, corpus: "Corpus") -> Longs:
        """The counts that the noise and the Huffman tree follow."""
        return corpus.counts if self.fixed_counts is None else self.fixed_counts

    def all_counts(self, corpus: "Corpus") -> Longs:
        """How often each word has been seen, in the corpus and before it."""
        if self.fixed_counts is not None:
            return self.fixed_counts
        return corpus.counts if self.earlier_counts is None else corpus.counts + self.earlier_counts

    def resolve(self, corpus: "Corpus") -> Self:
        counts = self.all_counts(corpus)
        earlier = int(counts.sum() - corpus.counts.sum())
        automatic = self._defaults() | {
            "epochs": automatic_epochs(corpus, earlier),
            "sample": _automatic_sample(counts),
        }
        if is_log(corpus) and self.objective == "negative" and not self.subwords:
            automatic |= _ITEM_DEFAULTS
        if earlier > corpus.tokens:  # context vectors from the smaller text would outweigh the pretrained vectors
            automatic["add_context"] = False
        return replace(self, **{name: value for name, value in automatic.items() if getattr(self, name) is None})  # type: ignore[arg-type]
