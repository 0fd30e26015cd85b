"""Find phrases."""

from typing import Any

from wordvane.api.reading import corpus_of
from wordvane.options import refuse_rest
from wordvane.run import RunOptions
from wordvane.text.collocations import find_phrases
from wordvane.text.corpus import Corpus, compiling_run
from wordvane.text.options import Reading
from wordvane.text.phrasing import Phrasing
from wordvane.text.sources import Source


def join_phrases(source: Source | Corpus, **options: Any) -> Corpus:
    """A corpus in which pairs such as `new york` are one word. Its `phrases` lists them, and joins other text.

    The options are `phrase_score`, `phrase_threshold`, `phrase_passes`, and those of `Corpus`.
    """
    phrasing, reading, run_options = Phrasing.take(options), Reading.own(options), RunOptions.take(options)
    refuse_rest(options, "join_phrases", Phrasing.names() + Reading.names() + RunOptions.names())
    with compiling_run(run_options) as run:
        return find_phrases(corpus_of(source, reading, run), phrasing, run)
