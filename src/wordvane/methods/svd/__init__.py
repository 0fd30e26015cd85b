"""The SVD family: weighted co-occurrence counts, reduced by one truncated SVD."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from wordvane.errors import WordvaneError
from wordvane.methods.svd.options import (
    COALSOptions,
    CountOptions,
    HALOptions,
    HellingerOptions,
    PPMIOptions,
    SVDOptions,
)
from wordvane.options import refuse_rest

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from wordvane.run import Run
    from wordvane.text.corpus import Corpus
    from wordvane.training.model import Model


@dataclass(frozen=True, kw_only=True)
class CountMethod(CountOptions):
    """A method that factorises weighted co-occurrence counts."""

    def fit(self, corpus: "Corpus", run: "Run") -> "Model":
        from wordvane.methods.svd.fit import fit

        return fit(self, corpus, run)

    def weighted_counts(self, corpus: "Corpus", **options: Any) -> "csr_array":
        """The matrix that this method factorises.

        Args:
            corpus: the text. Rows and columns are in the order of `corpus.words`.
            **options: those of `train` that concern running, such as `threads` and `progress`.

        Examples:
            >>> import wordvane
            >>> corpus = wordvane.Corpus(["cats chase mice", "dogs chase cats"], min_count=1, progress=False)
            >>> wordvane.PPMI().weighted_counts(corpus, progress=False).shape
            (4, 4)
        """
        from wordvane.methods.svd.fit import weighted_counts
        from wordvane.run import RunOptions
        from wordvane.text.corpus import Corpus, compiling_run

        run_options = RunOptions.take(options)
        refuse_rest(options, "weighted_counts", RunOptions.names())
        if not isinstance(corpus, Corpus):
            raise WordvaneError("weighted_counts takes a wordvane.Corpus, whose words name the rows and columns.")
        with compiling_run(run_options) as run:
            return weighted_counts(self.resolve(corpus), corpus, run)


@dataclass(frozen=True, kw_only=True)
class SVD(SVDOptions, CountMethod):
    """The truncated SVD of co-occurrence counts, or of their logarithms.

    Examples:
        >>> import wordvane
        >>> texts = ["cats chase mice", "dogs chase cats"] * 5
        >>> wordvane.train(texts, wordvane.SVD(dim=2), progress=False).matrix.shape
        (4, 2)
    """

    name: ClassVar[str] = "svd"


@dataclass(frozen=True, kw_only=True)
class PPMI(PPMIOptions, CountMethod):
    """The truncated SVD of positive pointwise mutual information (PPMI)."""

    name: ClassVar[str] = "ppmi"


@dataclass(frozen=True, kw_only=True)
class HAL(HALOptions, CountMethod):
    """The Hyperspace Analogue to Language, which counts left and right contexts separately."""

    name: ClassVar[str] = "hal"


@dataclass(frozen=True, kw_only=True)
class COALS(COALSOptions, CountMethod):
    """The truncated SVD of the square roots of positive correlations between words and contexts."""

    name: ClassVar[str] = "coals"


@dataclass(frozen=True, kw_only=True)
class Hellinger(HellingerOptions, CountMethod):
    """Hellinger PCA: the truncated SVD of the square roots of P(context | word)."""

    name: ClassVar[str] = "hellinger"
