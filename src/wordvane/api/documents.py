"""The word-document matrix."""

from typing import TYPE_CHECKING, Any

from wordvane.api.reading import corpus_of
from wordvane.options import checked, refuse_rest
from wordvane.run import RunOptions
from wordvane.text.corpus import Corpus, compiling_run
from wordvane.text.documents import TermWeighting, record_counts, weigh, word_weights
from wordvane.text.options import Reading
from wordvane.text.sources import Source

if TYPE_CHECKING:
    from scipy.sparse import csc_array


def word_documents(source: Source | Corpus, *, term_weighting: TermWeighting = "count", **options: Any) -> "csc_array":
    """How often each word (a row) occurs in each document (a column), as float32.

    Rows are in the order of `Corpus(source).words`. Pass a `Corpus` to have both from one reading.
    Column i is text, line or row i of the source, and is zeros if that has no word.

    Args:
        source: a `Corpus`, or anything that `train` reads.
        term_weighting: "count", or "log-entropy" or "tfidf", whose documents are then scaled to length 1.
        **options: those of `train` that concern reading or running, such as `min_count`, `unit` or `memory`.
    """
    term_weighting = checked("term_weighting", term_weighting, TermWeighting)
    reading, run_options = Reading.own(options), RunOptions.take(options)
    refuse_rest(options, "word_documents", ["term_weighting", *Reading.names(), *RunOptions.names()])
    with compiling_run(run_options) as run:
        counts = record_counts(corpus_of(source, reading, run), run)
    weigh(counts, term_weighting, word_weights(counts, term_weighting), unit_length=term_weighting != "count")
    return counts.T
