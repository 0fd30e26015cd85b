"""The options of the SVD family, and their automatic values."""

import numbers
from abc import abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from wordvane.errors import WordvaneError
from wordvane.methods.method import Method
from wordvane.methods.svd import weightings
from wordvane.methods.svd.weightings import Formula
from wordvane.options import option, refuse_rest, spelled
from wordvane.text.tokenizer import Key

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from wordvane.arrays import Mask
    from wordvane.kernels.sparse import Margins
    from wordvane.methods.model import Model
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus

Side = Literal["left", "right", "both"]

_POWER_HELP = "Exponent of the singular values in the word vectors."
_LARGE_CORPUS = 10_000_000  # words
_TIMES_THE_MEAN = 5  # below this count no word is too common, so an even distribution loses none


@dataclass(frozen=True, kw_only=True)
class Factorised(Method):
    """Co-occurrence counts, weighted by a formula and reduced by a truncated SVD."""

    too_common: ClassVar[float] = 1.0  # the share of the text above which a word is by default no context

    window: int | None = option(
        None, "Words on each side that count as context. Default: more for a small corpus.", at_least=1, at_most=10_000
    )
    weighting: Literal["flat", "harmonic", "ramp"] = option(
        "ramp", "A pair at distance d counts 1 (flat), 1 / d (harmonic) or window - d + 1 (ramp)."
    )
    power: float = option(0.5, _POWER_HELP, at_least=0, at_most=1)
    ignore_commonest: int | None = option(
        None, "Do not use this many of the commonest words as contexts. Default: from the counts.", at_least=0
    )
    stop_words: Path | tuple[Key, ...] = option((), "A file of words not to use as contexts.", flag=Path)
    contexts: int | None = option(
        None, "Use only this many of the commonest remaining words as contexts. Default: all.", at_least=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for word in () if isinstance(self.stop_words, Path) else self.stop_words:
            if not isinstance(word, str | numbers.Integral):
                raise WordvaneError(f"{spelled('stop_words')} must be a path or a list of words, and {word!r} is none.")

    @property
    @abstractmethod
    def sides(self) -> tuple[Side, ...]:
        """Where the contexts stand, for each block of columns."""

    @abstractmethod
    def formula(self, margins: "Margins") -> Formula:
        """How to weight counts that have these sums."""

    def resolve(self, corpus: "Corpus") -> Self:
        from wordvane.methods.svd.stop_list import known_stop_words

        ignored = self.ignore_commonest
        if ignored is None:
            most = max(self.too_common * corpus.tokens, _TIMES_THE_MEAN * corpus.counts.mean())
            spare = max(len(corpus.words) - self.dim, 0)
            ignored = 0 if self.stop_words else min(int((corpus.counts > most).sum()), spare)
        window = self.window or (15 if corpus.tokens < _LARGE_CORPUS else 10)
        stop_words = known_stop_words(self.stop_words, corpus) if self.stop_words else ()
        return replace(self, window=window, ignore_commonest=ignored, stop_words=stop_words)

    def context_mask(self, corpus: "Corpus") -> "Mask":
        """Which words are contexts, for resolved options."""
        assert isinstance(self.stop_words, tuple)
        stop_words = set(self.stop_words)
        kept = np.array([word not in stop_words for word in corpus.words])
        kept[: self.ignore_commonest] = False
        kept[np.flatnonzero(kept)[self.contexts or len(kept) :]] = False
        return kept

    def fit(self, corpus: "Corpus", run: "Run") -> "Model":
        from wordvane.methods.svd.fit import fit

        return fit(self, corpus, run)

    def weighted_counts(self, corpus: "Corpus", **options: Any) -> "csr_array":
        """The matrix that this method factorises, with rows and columns in the order of `corpus.words`.

        The options are those of `train` that concern running: `threads`, `progress` and so on.
        """
        from wordvane.methods.svd.matrix import weighted_counts
        from wordvane.run import RunOptions
        from wordvane.text.corpus import Corpus, compiling_run

        run_options = RunOptions.take(options)
        refuse_rest(options, "weighted_counts", RunOptions.names())
        if not isinstance(corpus, Corpus):
            raise WordvaneError("weighted_counts takes a wordvane.Corpus, whose words name the rows and columns.")
        with compiling_run(run_options) as run:
            return weighted_counts(self.resolve(corpus), corpus, run)


@dataclass(frozen=True, kw_only=True)
class _OneBlock(Factorised):
    side: Side = option("both", "Count the words before a word, after it, or both.")

    @property
    def sides(self) -> tuple[Side, ...]:
        return (self.side,)


@dataclass(frozen=True, kw_only=True)
class SVD(_OneBlock):
    """The SVD of the counts themselves, or of their logarithms."""

    name: ClassVar[str] = "svd"
    too_common: ClassVar[float] = 5e-4

    power: float = option(0.25, _POWER_HELP, at_least=0, at_most=1)
    log_counts: bool = option(True, "Factorise log(1 + count) instead of the count.")
    cap: float | None = option(None, "Lower larger counts to this. Default: no cap.", at_least=1e-3)

    def formula(self, margins: "Margins") -> Formula:
        return weightings.damped_counts(self.cap, logarithm=self.log_counts)


@dataclass(frozen=True, kw_only=True)
class PPMI(_OneBlock):
    """Positive pointwise mutual information: how much more often than by chance two words meet."""

    name: ClassVar[str] = "ppmi"

    smoothing: float = option(0.75, "Exponent of the contexts' counts; 1 is plain PMI.", at_least=0, at_most=1)
    shift: float = option(1.0, "Subtract the logarithm of this from PMI; 1 shifts nothing.", at_least=1e-3)

    def formula(self, margins: "Margins") -> Formula:
        return weightings.positive_pmi(margins.rows, margins.columns, self.smoothing, self.shift)


@dataclass(frozen=True, kw_only=True)
class HAL(Factorised):
    """The Hyperspace Analogue to Language: what stands before a word and what after it, kept apart."""

    name: ClassVar[str] = "hal"
    too_common: ClassVar[float] = 1.5e-4

    power: float = option(0.25, _POWER_HELP, at_least=0, at_most=1)

    @property
    def sides(self) -> tuple[Side, ...]:
        return "left", "right"

    def formula(self, margins: "Margins") -> Formula:
        return weightings.unit_rows(margins.row_squares)


@dataclass(frozen=True, kw_only=True)
class COALS(_OneBlock):
    """The square roots of the positive correlations between words and contexts."""

    name: ClassVar[str] = "coals"

    def formula(self, margins: "Margins") -> Formula:
        return weightings.root_correlations(margins.rows, margins.columns)


@dataclass(frozen=True, kw_only=True)
class Hellinger(_OneBlock):
    """Hellinger PCA: the square roots of each word's probabilities of contexts."""

    name: ClassVar[str] = "hellinger"
    too_common: ClassVar[float] = 1.5e-4

    power: float = option(0.0, _POWER_HELP, at_least=0, at_most=1)

    def formula(self, margins: "Margins") -> Formula:
        return weightings.root_probabilities(margins.rows)
