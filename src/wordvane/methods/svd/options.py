"""The options of the SVD family, their automatic values, and the formulas by which each method weights counts."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Self

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.options import option
from wordvane.text.stop_words import check_stop_words, known_stop_words
from wordvane.text.tokenizer import Key
from wordvane.training.model import Method

if TYPE_CHECKING:
    from wordvane.arrays import Mask
    from wordvane.kernels.sparse import Margins
    from wordvane.text.corpus import Corpus

Side = Literal["left", "right", "both"]

_POWER_HELP = "Exponent of the singular values in the word vectors."
_LARGE_CORPUS = 10_000_000  # words
_TIMES_THE_MEAN = 5  # below this count no word is too common, so an even distribution loses none


class Formula(NamedTuple):
    """An element-wise weighting of counts.

    A count x becomes finish(x * row scale * column scale - row offset * column offset), and is dropped unless the
    argument of `finish` is positive.
    """

    row_scales: Array | float = 1.0
    column_scales: Array | float = 1.0
    row_offsets: Array | float = 0.0
    column_offsets: Array | float = 0.0
    finish: Callable[[Floats], Floats] = np.asarray


def _inverse(values: Array) -> Array:
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=values > 0))


def damped_counts(cap: float | None, *, logarithm: bool) -> Formula:
    """The counts, lowered to `cap`, or their logarithms."""

    def finish(counts: Floats) -> Floats:
        capped = counts if cap is None else np.minimum(counts, cap, dtype=np.float64).astype(np.float32)
        return np.log1p(capped) if logarithm else capped

    return Formula(finish=finish)


def positive_pmi(words: Array, contexts: Array, smoothing: float, shift: float) -> Formula:
    """Shifted positive PMI, from the sums of the rows (`words`) and of the columns (`contexts`)."""
    smoothed = np.where(contexts > 0, contexts**smoothing, 0)
    return Formula(_inverse(words) * smoothed.sum() / shift, _inverse(smoothed), 1.0, 1.0, np.log1p)


def unit_rows(squares: Array) -> Formula:
    """Each row scaled to length 1, from its sum of squares."""
    return Formula(_inverse(np.sqrt(squares)))


def root_correlations(words: Array, contexts: Array) -> Formula:
    """The square roots of the positive correlations, from the sums of the rows and of the columns."""
    by_row, by_column = (np.sqrt(_inverse(sums * (sums.sum() - sums))) for sums in (words, contexts))
    return Formula(words.sum() * by_row, by_column, words * by_row, contexts * by_column, np.sqrt)


def root_probabilities(words: Array) -> Formula:
    """The square roots of P(context | word), from the sums of the rows."""
    return Formula(_inverse(words), finish=np.sqrt)


@dataclass(frozen=True, kw_only=True)
class CountOptions(Method):
    """The options that all methods of the SVD family share."""

    too_common: ClassVar[float] = 1.0  # the share of the text above which a word is not used as a context by default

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
    stop_words: Path | tuple[Key, ...] = option(
        (), "A file (or in Python a list) of words not to use as contexts.", flag=Path
    )
    contexts: int | None = option(
        None, "Use only this many of the commonest remaining words as contexts. Default: all.", at_least=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_stop_words(self.stop_words)

    @property
    @abstractmethod
    def sides(self) -> tuple[Side, ...]:
        """The side on which contexts are counted, for each block of columns."""

    @abstractmethod
    def formula(self, margins: "Margins") -> Formula:
        """The weighting of counts that have these row and column sums."""

    def resolve(self, corpus: "Corpus") -> Self:
        ignored = self.ignore_commonest
        if ignored is None:
            most = max(self.too_common * corpus.tokens, _TIMES_THE_MEAN * corpus.counts.mean())
            spare = max(len(corpus.words) - self.dim, 0)
            ignored = 0 if self.stop_words else min(int((corpus.counts > most).sum()), spare)
        window = self.window or (15 if corpus.tokens < _LARGE_CORPUS else 10)
        stop_words = known_stop_words(self.stop_words, corpus)
        return replace(self, window=window, ignore_commonest=ignored, stop_words=stop_words)

    def context_mask(self, corpus: "Corpus") -> "Mask":
        """A mask of the words that serve as contexts. The options must be resolved."""
        assert isinstance(self.stop_words, tuple)
        stop_words = set(self.stop_words)
        kept = np.array([word not in stop_words for word in corpus.words])
        kept[: self.ignore_commonest] = False
        kept[np.flatnonzero(kept)[self.contexts or len(kept) :]] = False
        return kept


@dataclass(frozen=True, kw_only=True)
class _SideOptions(CountOptions):
    side: Side = option("both", "Count the words before a word, after it, or both.")

    @property
    def sides(self) -> tuple[Side, ...]:
        return (self.side,)


@dataclass(frozen=True, kw_only=True)
class SVDOptions(_SideOptions):
    """The options of `wordvane.SVD`."""

    too_common: ClassVar[float] = 5e-4

    power: float = option(0.25, _POWER_HELP, at_least=0, at_most=1)
    log_counts: bool = option(True, "Factorise log(1 + count) instead of the count.")
    cap: float | None = option(None, "Lower larger counts to this. Default: no cap.", at_least=1e-3)

    def formula(self, margins: "Margins") -> Formula:
        return damped_counts(self.cap, logarithm=self.log_counts)


@dataclass(frozen=True, kw_only=True)
class PPMIOptions(_SideOptions):
    """The options of `wordvane.PPMI`."""

    smoothing: float = option(0.75, "Exponent of the contexts' counts; 1 is plain PMI.", at_least=0, at_most=1)
    shift: float = option(1.0, "Subtract the logarithm of this from PMI; 1 shifts nothing.", at_least=1e-3)

    def formula(self, margins: "Margins") -> Formula:
        return positive_pmi(margins.rows, margins.columns, self.smoothing, self.shift)


@dataclass(frozen=True, kw_only=True)
class HALOptions(CountOptions):
    """The options of `wordvane.HAL`."""

    too_common: ClassVar[float] = 1.5e-4

    power: float = option(0.25, _POWER_HELP, at_least=0, at_most=1)

    @property
    def sides(self) -> tuple[Side, ...]:
        return "left", "right"

    def formula(self, margins: "Margins") -> Formula:
        return unit_rows(margins.row_squares)


@dataclass(frozen=True, kw_only=True)
class COALSOptions(_SideOptions):
    """The options of `wordvane.COALS`."""

    def formula(self, margins: "Margins") -> Formula:
        return root_correlations(margins.rows, margins.columns)


@dataclass(frozen=True, kw_only=True)
class HellingerOptions(_SideOptions):
    """The options of `wordvane.Hellinger`."""

    too_common: ClassVar[float] = 1.5e-4

    power: float = option(0.0, _POWER_HELP, at_least=0, at_most=1)

    def formula(self, margins: "Margins") -> Formula:
        return root_probabilities(margins.rows)
