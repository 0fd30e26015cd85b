"""The rules that turn text into words."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import regex

Key = str | int  # a word, or an item of a sequence
Splitter = Callable[[str], Iterable[str]]

# Typographic forms of the apostrophe and the hyphen, and invisible marks that editors leave inside words.
_PLAIN_FORMS = {"\u2019": "'", "\u2010": "-", "\u2011": "-", "\u00ad": "", "\u2060": "", "\ufeff": ""}
_RUN = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*+"
_BETWEEN_SPACES = re.compile(r"[^ \t\n\v\f\r]+|\n")


@cache
def _word_pattern() -> "regex.Pattern[str]":
    import regex

    return regex.compile(rf"{_RUN}(?:(?:['-]|_++){_RUN})*+|\n")


@dataclass(frozen=True)
class Tokenizer:
    """How a model's text became words.

    `tokens` stands for words that came ready-made, and `callable` for the user's own function.
    """

    kind: Literal["words", "whitespace", "tokens", "callable"] = "tokens"
    keep_case: bool = False

    def normalize(self, text: str) -> str:
        """Spell text as this tokenizer's words are spelt."""
        if self.kind != "words":
            return text
        for form, plain in _PLAIN_FORMS.items():
            text = text.replace(form, plain)
        return unicodedata.normalize("NFC", text if self.keep_case else text.lower())

    def split_lines(self, text: str) -> list[str]:
        """The words of a text, with "\\n" for each line feed."""
        pattern = _word_pattern() if self.kind == "words" else _BETWEEN_SPACES
        return pattern.findall(self.normalize(text))

    def split(self, text: str) -> list[str]:
        return self.split_lines(text.replace("\n", " "))
