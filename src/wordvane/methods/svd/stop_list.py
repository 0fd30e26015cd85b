"""Match a user's stop list with a corpus's vocabulary."""

from pathlib import Path

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.corpus import Corpus
from wordvane.text.files import read_text
from wordvane.text.tokenizer import Key


def known_stop_words(given: Path | tuple[Key, ...], corpus: Corpus) -> tuple[Key, ...]:
    """The vocabulary's words that the list or file names, commonest first."""
    tokenizer = corpus.tokenizer
    if isinstance(given, Path):
        text = "".join(read_text(given.expanduser(), corpus.reading.encoding))
        listed: set[Key] = {*tokenizer.split(text)}
    else:
        listed = {*given, *(tokenizer.normalize(word) for word in given if isinstance(word, str))}
    known = tuple(word for word in corpus.words if word in listed)
    if not known:
        raise WordvaneError(
            f"No word of {spelled('stop_words')} is in the vocabulary, whose commonest words are "
            f"{', '.join(map(repr, corpus.words[:3]))}. List one word on each line, spelt as in the corpus."
        )
    return known
