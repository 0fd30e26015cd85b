"""What a corpus gives without training: its phrases, and its word-word and word-document counts."""

from typing import TYPE_CHECKING, Any, Unpack

from wordvane.backends.options import BackendOptions
from wordvane.options import checked, refuse_rest, takes_options
from wordvane.run import RunOptions
from wordvane.text.collocations import find_phrases
from wordvane.text.cooccurrence import Side, Weighting
from wordvane.text.corpus import Corpus, as_corpus, compiling_run
from wordvane.text.documents import TermWeighting, record_counts, weigh, word_weights
from wordvane.text.options import Reading
from wordvane.text.phrases import PhraseOptions
from wordvane.text.sources import Source

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

    from wordvane.keywords import CorpusKeywords, CountKeywords, PhraseKeywords


@takes_options(PhraseOptions, Reading, RunOptions)
def join_phrases(source: Source | Corpus, **keywords: Unpack["PhraseKeywords"]) -> Corpus:
    """A corpus in which pairs such as `new york` are one word. Its `phrases` lists them, and joins other text.

    Args:
        source: a `Corpus`, or anything that `train` reads.

    Examples:
        >>> import wordvane
        >>> texts = [f"{before} new york {after}" for before in "abcde" for after in "fghij"]
        >>> list(wordvane.join_phrases(texts, progress=False).phrases.scores)
        ['new_york']
    """
    options: dict[str, Any] = dict(keywords)
    phrasing, reading, run_options = PhraseOptions.take(options), Reading.own(options), RunOptions.take(options)
    refuse_rest(options, "join_phrases", PhraseOptions.names() + Reading.names() + RunOptions.names())
    with compiling_run(run_options) as run:
        return find_phrases(as_corpus(source, reading, run), phrasing, run)


@takes_options(Reading, RunOptions, BackendOptions, without=["device"])
def cooccurrences(
    source: Source | Corpus,
    *,
    window: int = 5,
    side: Side = "both",
    weighting: Weighting = "flat",
    **keywords: Unpack["CountKeywords"],
) -> "csr_array":
    """How often each word (a row) has each other word (a column) within `window` words of it on a line.

    Rows and columns are in the order of `Corpus(source).words`. Pass a `Corpus` to have both from one reading.

    Args:
        source: a `Corpus`, or anything that `train` reads.
        window: the greatest distance, measured after rare words are removed.
        side: "left" counts the words before the row's word, "right" those after it.
        weighting: a pair at distance d adds 1 ("flat"), 1 / d ("harmonic") or window - d + 1 ("ramp").
    """
    options: dict[str, Any] = dict(keywords)
    window = checked("window", window, int, at_least=1, at_most=10_000)
    side, weighting = checked("side", side, Side), checked("weighting", weighting, Weighting)
    reading, run_options = Reading.own(options), RunOptions.take(options)
    placement = BackendOptions(cluster=options.pop("cluster", None), workers=options.pop("workers", None))
    known = ["window", "side", "weighting", *Reading.names(), *RunOptions.names(), "cluster", "workers"]
    refuse_rest(options, "cooccurrences", known)
    Reading(**reading)
    backend = placement.backend()
    with backend.start(run_options) as run:
        return backend.cooccurrences(as_corpus(source, reading, run, backend.read), run, window, side, weighting)


@takes_options(Reading, RunOptions)
def word_documents(
    source: Source | Corpus, *, term_weighting: TermWeighting = "count", **keywords: Unpack["CorpusKeywords"]
) -> "csc_array":
    """How often each word (a row) occurs in each document (a column), as float32.

    Rows are in the order of `Corpus(source).words`. Pass a `Corpus` to have both from one reading.
    Column i is text, line or row i of the source, and is zeros if that has no word.

    Args:
        source: a `Corpus`, or anything that `train` reads.
        term_weighting: "count", or "log-entropy" or "tfidf", whose documents are then scaled to length 1.
    """
    options: dict[str, Any] = dict(keywords)
    term_weighting = checked("term_weighting", term_weighting, TermWeighting)
    reading, run_options = Reading.own(options), RunOptions.take(options)
    refuse_rest(options, "word_documents", ["term_weighting", *Reading.names(), *RunOptions.names()])
    with compiling_run(run_options) as run:
        counts = record_counts(as_corpus(source, reading, run), run)
    weigh(counts, term_weighting, word_weights(counts, term_weighting), unit_length=term_weighting != "count")
    return counts.T
