"""The option `stop_words`, which the SVD family and the topic models share."""

import numbers
from pathlib import Path
from typing import TYPE_CHECKING

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.tokenizer import Key

if TYPE_CHECKING:
    from wordvane.text.corpus import Corpus


def check_stop_words(given: Path | tuple[Key, ...]) -> None:
    """Refuse a list that holds anything but words."""
    for word in () if isinstance(given, Path) else given:
        if not isinstance(word, str | numbers.Integral):
            raise WordvaneError(f"{spelled('stop_words')} must be a path or a list of words, and {word!r} is none.")


def known_stop_words(given: Path | tuple[Key, ...], corpus: "Corpus") -> tuple[Key, ...]:
    """The vocabulary's words that the list or file names, commonest first."""
    from wordvane.text.files import read_text

    if not given:
        return ()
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
