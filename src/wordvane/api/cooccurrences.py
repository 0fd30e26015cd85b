"""The word-word matrix."""

from typing import TYPE_CHECKING, Any

from wordvane.api.placing import corpus_on
from wordvane.backends.cluster.connection import connect
from wordvane.backends.placement import Placement
from wordvane.options import checked, refuse_rest
from wordvane.run import RunOptions
from wordvane.text.cooccurrence import Side, Weighting, cooccurrence_matrix
from wordvane.text.corpus import Corpus, compiling_run
from wordvane.text.options import Reading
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
        **options: those of `train` that concern reading or running, such as `min_count`, `memory` or `cluster`.
    """
    window = checked("window", window, int, at_least=1, at_most=10_000)
    side, weighting = checked("side", side, Side), checked("weighting", weighting, Weighting)
    reading, run_options = Reading.own(options), RunOptions.take(options)
    placement = Placement(cluster=options.pop("cluster", None), workers=options.pop("workers", None))
    known = ["window", "side", "weighting", *Reading.names(), *RunOptions.names(), "cluster", "workers"]
    refuse_rest(options, "cooccurrences", known)
    Reading(**reading)
    with compiling_run(run_options) as run, connect(placement, run_options, run) as crew:
        corpus = corpus_on(crew, source, reading, run)
        if crew is not None:
            from wordvane.backends.cluster.counting import cluster_matrix

            return cluster_matrix(crew, corpus, window=window, side=side, weighting=weighting)
        return cooccurrence_matrix(corpus, run, window=window, side=side, weighting=weighting)
