"""The word-document matrix."""

import os
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from wordvane.api.reading import corpus_of
from wordvane.errors import WordvaneError
from wordvane.options import checked, refuse_rest
from wordvane.run import RunOptions
from wordvane.text.corpus import Corpus, compiling_run
from wordvane.text.documents import document_counts
from wordvane.text.reading import Reading
from wordvane.text.sources import Source
from wordvane.text.weighting import TermWeighting, weigh, word_weights

if TYPE_CHECKING:
    from scipy.sparse import csc_array


def word_documents(source: Source | Corpus, *, term_weighting: TermWeighting = "count", **options: Any) -> "csc_array":
    """How often each word (a row) occurs in each document (a column), as float32.

    Rows are in the order of `Corpus(source).words`. Pass a `Corpus` to have both from one reading.
    Columns are in the order of the text. In a file or a `Corpus`, a record with no word is not a document.

    Args:
        source: a `Corpus`, or anything that `train` reads.
        term_weighting: "count", or "log-entropy" or "tfidf", whose documents are then scaled to length 1.
        **options: those of `train` that concern reading or running, such as `min_count`, `unit` or `memory`.
    """
    term_weighting = checked("term_weighting", term_weighting, TermWeighting)
    reading, run_options = Reading.own(options), RunOptions.take(options)
    refuse_rest(options, "word_documents", ["term_weighting", *Reading.names(), *RunOptions.names()])
    with compiling_run(run_options) as run:
        corpus = corpus_of(source, reading, run)
        counts = document_counts(corpus, run)
    if not corpus.reading.group_by:
        _refuse_gaps(source, counts.shape[0])
    weigh(counts, term_weighting, word_weights(counts, term_weighting), unit_length=term_weighting != "count")
    return counts.T


def _refuse_gaps(source: object, documents: int) -> None:
    """A caller who holds the texts will take column i to be text i."""
    if isinstance(source, str) or not isinstance(source, Collection):
        return
    if len(source) != documents and not isinstance(next(iter(source)), os.PathLike):
        raise WordvaneError(
            f"Only {documents:,} of the {len(source):,} texts have a word, so the columns would not line up with "
            "the texts. Remove the empty ones, or pass Corpus(texts) to skip them."
        )
