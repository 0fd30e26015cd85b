"""Take a corpus as it is, or read one."""

from typing import Any

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.options import Reading
from wordvane.text.sources import Source


def corpus_of(source: Source | Corpus, reading: dict[str, Any], run: Run) -> Corpus:
    """`reading` holds the reading options that the user gave."""
    if not isinstance(source, Corpus):
        return Corpus.read(source, Reading(**reading), run)
    for name in reading:
        raise WordvaneError(f"This corpus is already read. Pass {spelled(name)} to Corpus instead.")
    return source
