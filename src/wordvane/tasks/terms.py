"""The terms that a search matches: the stems of a text's words."""

import re
import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import Stemmer

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.progress import Event, Report
from wordvane.text.tokenizer import Key, Tokenizer, may_hide_words
from wordvane.vectors.texts import Text, number_texts
from wordvane.vectors.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_WORDS = Tokenizer("words")
# The tokenizer keeps "anti-viral" and "l'eau" whole, but a search for "viral" or "eau" must find them.
_JOINERS = "-_'\u2010\u2011\u2018\u2019\u02bc"
_LATIN_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_UNSPACED_RUN = r"(?:[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u30fc]\p{M}*+)++"


def checked_language(language: str | None) -> str:
    """The name of a Snowball stemmer, or "none"."""
    name, known = str(language).lower(), Stemmer.algorithms()
    if name != "none" and name not in known:
        raise WordvaneError(
            f"There are no stems for the {spelled('language')} {language!r}. "
            f"Give 'none' to match whole words, or one of: {', '.join(known)}."
        )
    return name


def _spaced(text: Text) -> str:
    """The text with a space wherever a term ends. Scripts without spaces give each character and each pair."""
    text = text if isinstance(text, str) else " ".join(map(str, text))
    for joiner in _JOINERS:
        text = text.replace(joiner, " ")
    if text.isascii() or not may_hide_words(text):
        return text
    import regex

    def pieces(run: "regex.Match[str]") -> str:
        characters = regex.findall(r"\X", run[0])
        return " ".join(["", *characters, *map(str.__add__, characters, characters[1:]), ""])

    return regex.sub(_UNSPACED_RUN, pieces, unicodedata.normalize("NFKC", text))


def stems(words: Iterable[Key], language: str) -> list[str]:
    """The term of each word. Case and ligatures do not count, and neither do accents in English."""

    def plain(word: str) -> str:
        if word.isascii():
            return word.lower()
        letters = unicodedata.normalize("NFKD", word).lower().replace("\u00df", "ss")  # whose capital is SS
        return unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", letters) if language == "english" else letters)

    spellings = [plain(str(word)) for word in words]
    # A stemmer has state, so each call makes its own.
    return spellings if language == "none" else Stemmer.Stemmer(language, 0).stemWords(spellings)


def terms_of(text: Text, language: str) -> list[str]:
    return stems(_WORDS.split(_spaced(text)), language)


def count_terms(
    texts: Iterable[Text], language: str, terms: dict[Key, int], report: Report
) -> tuple["csr_array", dict[str, int]]:
    """Count the terms of each text, and number the new ones in `terms`.

    Returns a row of counts for each text, and the number of each word's term.
    """
    from scipy.sparse import csr_array, vstack

    parts, done, words = [], 0, []
    term_of_word = np.zeros(0, np.int32)
    for batch in number_texts(Vocabulary([], tokenizer=_WORDS), map(_spaced, texts)):
        words = batch.unknown
        new = [terms.setdefault(term, len(terms)) for term in stems(words[len(term_of_word) :], language)]
        term_of_word = np.append(term_of_word, np.array(new, np.int32))
        cells = np.ones(len(batch.ids), np.float32), term_of_word[batch.ids], batch.starts.astype(np.int32)
        parts.append(csr_array(cells, shape=(len(batch.starts) - 1, len(terms))))
        parts[-1].sum_duplicates()
        done += len(batch.starts) - 1
        report(Event("Indexing", done, None, "texts"))
    empty = sum(np.count_nonzero(np.diff(part.indptr) == 0) for part in parts)
    report(Event("Indexing", done, done, "texts", f"{empty:,} have no word and cannot be found" if empty else ""))
    for part in parts:
        part.resize(part.shape[0], len(terms))
    return vstack(parts, format="csr"), dict(zip(map(str, words), term_of_word.tolist(), strict=True))
