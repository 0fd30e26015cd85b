"""Tokens: the rules that split text into words, the types that a token may have, and how one is shown."""

import numbers
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Literal

from wordvane.errors import WordvaneError, import_extra

if TYPE_CHECKING:
    import regex

Key = str | int  # a word, or an item of a sequence
Splitter = Callable[[str], Iterable[str]]

# Typographic forms of the apostrophe and the hyphen, and invisible marks that editors leave inside words.
PLAIN_FORMS = {
    **dict.fromkeys("\u2018\u2019\u02bc", "'"),
    **dict.fromkeys("\u2010\u2011", "-"),
    **dict.fromkeys("\u00ad\u2060\ufeff", ""),
}
_RUN = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*+"
_BETWEEN_SPACES = re.compile(r"[^ \t\n\v\f\r]+|\n")
# Spaces, and the stops of text that has none.
_WIDE_SEPARATORS = "\u00a0\u200b\u3000\u3001\u3002\uff0c\u0f0b\u104b\u17d4"
# The parts of a word are bounded, since the matcher keeps a record of each.
WORD_PATTERN = rf"{_RUN}(?:(?:['-]|_++){_RUN}){{0,9999}}|\n"
# Lines of only letters and digits are words as they stand, and one match for many of them is much the faster.
_WORDS_OR_LINES = rf"[\p{{L}}\p{{N}}][\p{{L}}\p{{N}}\n]*\n|{WORD_PATTERN}"

# Scripts that put no spaces between words.
_SYLLABIC, _ALPHABETIC = r"\p{Han}\p{Hiragana}", r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
may_hide_words = re.compile("[\u0e00-\u17ff\u3000-\U0003ffff]").search  # a quick first test
_UNSPACED_LETTER = rf"[[{_SYLLABIC}{_ALPHABETIC}\p{{Katakana}}\u30fc\uff70\uff9e\uff9f]&&[\p{{L}}\p{{Nl}}]]"
_UNSPACED_RUN = rf"({_UNSPACED_LETTER}[{_UNSPACED_LETTER}\p{{M}}]*+)"
# Longer than a name or a single word. Katakana does not count, since its words are long.
_CLAUSE = rf"[{_SYLLABIC}](?:[\p{{Katakana}}\u30fc]*+[{_SYLLABIC}]){{4,}}+|([{_ALPHABETIC}]{{14,}}+)"

TOO_LARGE = "Integer items must fit in 64 bits with a sign. Pass larger ones as strings."


@cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    import regex

    return regex.compile(pattern, regex.VERSION1)


def hidden_words(text: str, at_least: float = 0) -> float:
    """About how many words a text runs together in Chinese, Japanese, Thai and the like, in runs that long."""
    if text.isascii() or not may_hide_words(text):
        return 0
    runs = (len(run[0]) / (4 if run[1] else 2) for run in _compiled(_CLAUSE).finditer(text))
    return sum(words for words in runs if words >= at_least)


def _segmented(text: str) -> str:
    parts = _compiled(_UNSPACED_RUN).split(text)
    if len(parts) > 1:
        try:
            breakers = import_extra("icu4py.breakers", "cjk")
        except WordvaneError as error:
            raise WordvaneError(
                f"Chinese, Japanese and Thai have no spaces between words, and must be split by a dictionary. {error}"
            ) from error
        parts[1::2] = " ".join(breakers.WordBreaker("\n".join(parts[1::2]), "")).split("\n")
    return " ".join(parts)


@dataclass(frozen=True)
class Tokenizer:
    """How a model's text became words.

    `tokens` stands for words that came ready-made, and `callable` for the user's own function.
    With `segment`, Chinese, Japanese and Thai are split into words.
    With `items`, the tokens are ids, such as products or nodes. That does not change how text is split, so it does
    not count when tokenizers are compared.
    """

    kind: Literal["words", "whitespace", "tokens", "callable"] = "tokens"
    keep_case: bool = False
    segment: bool = False
    items: bool = field(default=False, compare=False)

    def normalize(self, text: str) -> str:
        """Spell text as this tokenizer's words are spelt."""
        if self.kind != "words":
            return text
        if text.isascii():
            return text if self.keep_case else text.lower()
        for form, plain in PLAIN_FORMS.items():
            text = text.replace(form, plain)
        return unicodedata.normalize("NFC", text if self.keep_case else text.lower())

    def split_lines(self, text: str) -> list[str]:
        """The words of a text, with "\\n" for each line feed."""
        return self._matches(WORD_PATTERN, text) if self.kind == "words" else _BETWEEN_SPACES.findall(text)

    def spaced(self, text: str) -> str:
        """The words of a text, with only white space between them. Its line feeds stay."""
        return " ".join(self._matches(_WORDS_OR_LINES, text)) if self.kind == "words" else text

    def _matches(self, pattern: str, text: str) -> list[str]:
        text = self.normalize(text)
        # Left to itself, regex gives up the GIL and takes it back for every match.
        return _compiled(pattern).findall(_segmented(text) if self.segment else text, concurrent=False)

    def split(self, text: str) -> list[str]:
        return self.split_lines(text.replace("\n", " "))


@cache
def separators(tokenizer: Tokenizer) -> str:
    """Common characters that the tokenizer treats exactly as a space."""
    # A sigma's lower case depends on the letters round it, even across a full stop.
    probe, split = "A\u03a3{}A\u03a3".format, tokenizer.split
    return "".join(one for one in [*map(chr, range(128)), *_WIDE_SEPARATORS] if split(probe(one)) == split(probe(" ")))


def plain_keys(tokens: Iterable[object]) -> list[Key]:
    """The tokens as built-in strings or built-in integers, all of one kind."""
    keys = list(tokens)
    kinds = set(map(type, keys))
    if kinds <= {str}:
        return keys  # type: ignore[return-value]
    if all(issubclass(kind, str) for kind in kinds):
        return list(map(str, keys))
    if all(kind is not bool and issubclass(kind, numbers.Integral) for kind in kinds):
        integers: list[int] = list(map(int, keys))  # type: ignore[arg-type]
        if min(integers) < -(2**63) or max(integers) >= 2**63:
            raise WordvaneError(TOO_LARGE)
        return list(integers)
    raise mixed_kinds(keys)


def mixed_kinds(tokens: Iterable[object]) -> WordvaneError:
    examples = {type(token).__name__: token for token in reversed(list(tokens))}
    shown = ", ".join(f"{token!r:.40}" for _, token in sorted(examples.items()))
    return WordvaneError(f"Words must be all strings or all integers, but they include {shown}.")


def visible(word: str) -> str:
    """A word with escapes for what cannot be seen, except the joiners that some scripts spell with."""
    if word.isprintable():
        return word
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in word)
