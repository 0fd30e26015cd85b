"""The word-word matrix."""

from typing import TYPE_CHECKING, Any

from wordvane.api.reading import corpus_of
from wordvane.options import checked, refuse_rest
from wordvane.run import RunOptions
from wordvane.text.cooccurrence import Side, Weighting, cooccurrence_matrix
from wordvane.text.corpus import Corpus, compiling_run
from wordvane.text.reading import Reading
from wordvane.text.sources import Source

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def cooccurrences(
    source: Source | Corpus, *, window: int = 5, side: Side = "both", weighting: Weighting = "flat", **options: Any
) -> "csr_array":
    """How often each word (a row) has each other word (a column) within `window` words of it on a line.

    Rows and columns are in the order of `Corpus(source).words`. Pass a `Corpus` to have both from one reading.

    Args:
        source: a `Corpus`, or anything that `train` reads.
        window: the greatest distance, measured after rare words are removed.
        side: "left" counts the words before the row's word, "right" those after it.
        weighting: a pair at distance d adds 1 ("flat"), 1 / d ("harmonic") or window - d + 1 ("ramp").
        **options: those of `train` that concern reading or running, such as `min_count`, `threads` or `memory`.
    """
    window = checked("window", window, int, at_least=1, at_most=10_000)
    side, weighting = checked("side", side, Side), checked("weighting", weighting, Weighting)
    reading, run_options = Reading.own(options), RunOptions.take(options)
    refuse_rest(options, "cooccurrences", ["window", "side", "weighting", *Reading.names(), *RunOptions.names()])
    with compiling_run(run_options) as run:
        corpus = corpus_of(source, reading, run)
        return cooccurrence_matrix(corpus, run, window=window, side=side, weighting=weighting)
