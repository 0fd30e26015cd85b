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
_PLAIN_FORMS = {
    **dict.fromkeys("\u2018\u2019\u02bc", "'"),
    **dict.fromkeys("\u2010\u2011", "-"),
    **dict.fromkeys("\u00ad\u2060\ufeff", ""),
}
# Version 2 adds the marks of writing direction, and the Catalan letter that stands for l and a middle dot.
_MORE_PLAIN_FORMS = {
    **dict.fromkeys("\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069", ""),
    "\uff07": "'",
    "\u013f": "L\u00b7",
    "\u0140": "l\u00b7",
}
# Python lower-cases the Turkish dotted capital I to an i with a second dot.
_DOTTED_I = dict.fromkeys(["\u0130", "I\u0307", "i\u0307"], "i")
_BETWEEN_SPACES = re.compile(r"[^ \t\n\v\f\r]+|\n")
# Spaces, and the stops of text that has none.
_WIDE_SEPARATORS = "\u00a0\u200b\u3000\u3001\u3002\uff0c\u0f0b\u104b\u17d4"
# Scripts that put no spaces between words.
_SYLLABIC, _ALPHABETIC = r"\p{Han}\p{Hiragana}", r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
may_hide_words = re.compile("[\u0e00-\u17ff\u3000-\U0003ffff]").search  # a quick first test
_UNSPACED_LETTER = rf"[[{_SYLLABIC}{_ALPHABETIC}\p{{Katakana}}\u30fc\uff70\uff9e\uff9f]&&[\p{{L}}\p{{Nl}}]]"
_UNSPACED_RUN = rf"({_UNSPACED_LETTER}[{_UNSPACED_LETTER}\p{{M}}]*+)"
# Longer than a name or a single word. Katakana does not count, since its words are long.
_CLAUSE = rf"[{_SYLLABIC}](?:[\p{{Katakana}}\u30fc]*+[{_SYLLABIC}]){{4,}}+|([{_ALPHABETIC}]{{14,}}+)"

# A saved model names its version of the rules, so a version is never changed once it is released.
_RUN_1 = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*+"
# Version 2 follows Unicode's word boundaries (UAX 29) for the marks that languages spell with. These count as letters
# there: modifiers such as tone bars, the Armenian apostrophe and intonation marks, the Hebrew geresh, and the
# Mongolian vowel separator.
_RUN_2 = (
    r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d\u02c2-\u02d7\u02de-\u02ff\ua708-\ua721\ua789\ua78a\uab5b"
    r"\u055a-\u055c\u055e\u05f3\u180e]*+"
)
_SPACED_LETTER = rf"[[\p{{L}}\p{{M}}]&&[^{_SYLLABIC}{_ALPHABETIC}\p{{Katakana}}\u30fc]]"
_HEBREW_LETTER = r"[\u0591-\u05bd\u05c1\u05c2\u05d0-\u05f2]"  # or a vowel point
# What joins two runs. The first four join only letters: the middle dot, the Armenian abbreviation mark, the Hebrew
# gershayim and the hyphenation point. Hebrew is mostly typed with a straight quote for the gershayim.
_JOINER_2 = (
    r"""(?=['"\p{Pc}\u00b7\u055f\u05f4\u2027\u202f\u058a-])"""
    rf"(?:(?<={_SPACED_LETTER})[\u00b7\u055f\u05f4\u2027](?={_SPACED_LETTER})"
    rf'|(?<={_HEBREW_LETTER})"(?={_HEBREW_LETTER})'
    r"|(?<=\p{Mongolian})\u202f(?=\p{Mongolian})|['\u058a-]|\p{Pc}++)"
)
# The parts of a word are bounded, since the matcher keeps a record of each.
_WORD_PATTERNS = {
    1: rf"{_RUN_1}(?:(?:['-]|_++){_RUN_1}){{0,9999}}|\n",
    2: rf"{_RUN_2}(?:{_JOINER_2}{_RUN_2}){{0,9999}}(?:'(?<={_HEBREW_LETTER}'))?|\n",
}
# Lines of only letters and digits are words as they stand, and one match for many of them is much the faster.
_WHOLE_LINES = r"[\p{L}\p{N}][\p{L}\p{N}\n]*\n"

TOO_LARGE = "Integer items must fit in 64 bits with a sign. Pass larger ones as strings."


@cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    import regex

    return regex.compile(pattern, regex.VERSION1)


@cache
def _plain_forms(version: int, lower: bool) -> dict[str, str]:
    return _PLAIN_FORMS if version == 1 else _PLAIN_FORMS | _MORE_PLAIN_FORMS | (_DOTTED_I if lower else {})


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
    `version` is that of the rules for `words`. A model keeps the one that it was trained with.
    """

    kind: Literal["words", "whitespace", "tokens", "callable"] = "tokens"
    keep_case: bool = False
    segment: bool = False
    items: bool = field(default=False, compare=False)
    version: int = field(default=2, compare=False)

    def __post_init__(self) -> None:
        if self.version not in _WORD_PATTERNS:
            raise WordvaneError(f"There is no version {self.version} of the tokenizer's rules. Upgrade wordvane.")

    @property
    def word_pattern(self) -> str:
        """A regular expression for a word of normalised text, or a line feed."""
        return _WORD_PATTERNS[self.version]

    @property
    def plain_forms(self) -> dict[str, str]:
        """What `normalize` replaces before it lower-cases."""
        return _plain_forms(self.version, self.kind == "words" and not self.keep_case)

    def normalize(self, text: str) -> str:
        """Spell text as this tokenizer's words are spelt."""
        if self.kind != "words":
            return text
        if text.isascii():
            return text if self.keep_case else text.lower()
        for form, plain in self.plain_forms.items():
            text = text.replace(form, plain)
        return unicodedata.normalize("NFC", text if self.keep_case else text.lower())

    def split_lines(self, text: str) -> list[str]:
        """The words of a text, with "\\n" for each line feed."""
        return self._matches(self.word_pattern, text) if self.kind == "words" else _BETWEEN_SPACES.findall(text)

    def spaced(self, text: str) -> str:
        """The words of a text, with only white space between them. Its line feeds stay."""
        return " ".join(self._matches(f"{_WHOLE_LINES}|{self.word_pattern}", text)) if self.kind == "words" else text

    def _matches(self, pattern: str, text: str) -> list[str]:
        text = self.normalize(text)
        # Left to itself, regex gives up the GIL and takes it back for every match.
        return _compiled(pattern).findall(_segmented(text) if self.segment else text, concurrent=False)

    def split(self, text: str) -> list[str]:
        return self.split_lines(text.replace("\n", " "))


@cache  # finding them takes longer than reading a small text
def separators(tokenizer: Tokenizer) -> str:
    """Common characters that the tokenizer treats exactly as a space."""
    # A sigma's lower case depends on the letters round it, even across a full stop. Hebrew spells with quotes.
    probe, split = "A\u03a3{0}A\u03a3 \u05d0{0}\u05d0".format, tokenizer.split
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
