"""The helpers of `gensim.utils` that programs use beside the models."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator

from wordvane.gensim.files import File, writing
from wordvane.gensim.saving import SaveLoad as SaveLoad

# What a `trim_rule` returns.
RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = range(3)
TrimRule = Callable[[str, int, int], int | None]

_LETTERS = re.compile(r"[^\W\d]+")


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    """Decode bytes, and leave a string as it is."""
    return text if isinstance(text, str) else str(text, encoding, errors)


def deaccent(text: str | bytes) -> str:
    """Remove accents and other non-spacing marks."""
    if (text := to_unicode(text)).isascii():
        return text
    letters = [letter for letter in unicodedata.normalize("NFD", text) if unicodedata.category(letter) != "Mn"]
    return unicodedata.normalize("NFC", "".join(letters))


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """The runs of letters and underscores in a text. `lowercase`, `to_lower` and `lower` mean the same."""
    text = to_unicode(text, encoding, errors)
    text = text.lower() if lowercase or to_lower or lower else text
    return iter(_LETTERS.findall(deaccent(text) if deacc else text))


def simple_preprocess(doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15) -> list[str]:
    """Split a text into lower-case words of `min_len` to `max_len` letters. `deacc` removes their accents.

    Examples:
        >>> simple_preprocess("A café, 2 Cats!", deacc=True)
        ['cafe', 'cats']
    """
    words = tokenize(doc, lowercase=True, deacc=deacc, errors="ignore")
    return [word for word in words if min_len <= len(word) <= max_len and word[0] != "_"]


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: File) -> None:
    """Write each sentence on a line, as `LineSentence` and `corpus_file` read them."""
    with writing(filename) as file:
        file.writelines(f"{' '.join(sentence)}\n".encode() for sentence in corpus)
