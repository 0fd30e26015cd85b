"""Ids for words, in order of first appearance."""

import json
import numbers
from collections.abc import Iterable

import numpy as np

from wordvane.arrays import Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text import limits
from wordvane.text.tokenizer import Key

TOO_LARGE = "Integer items must fit in 64 bits with a sign. Pass larger ones as strings."
_BYTES_A_WORD = 150  # its place in the table, and in the end a string in a list
_COPIES_OF_THE_TEXT = 3
_ENDING = "\0"
_ESCAPE = "\1"  # and then JSON, for a word that is empty or holds either of these two


class Lexicon:
    """With `line_feeds`, the token "\\n" is no word, and gets the id -1 that ends a line."""

    def __init__(self, memory: int, *, line_feeds: bool = False) -> None:
        from wordvane.text.pieces import PieceNumbers, byte_kinds  # loads Numba, which `plain_keys` must not

        self._strings, self._kinds = PieceNumbers(_ENDING.encode()), byte_kinds(_ENDING.encode())
        self._integers: list[int] = []
        self._memory, self._marks = memory, int(line_feeds)
        if line_feeds:
            self.number(["\n"])

    def __len__(self) -> int:
        return len(self._strings) - self._marks + len(self._integers)

    def number(self, tokens: list[str]) -> Ids:
        try:
            data = _packed(tokens)
        except TypeError:
            raise _mixed(tokens) from None
        endings = len(data) - np.count_nonzero(np.frombuffer(data, np.uint8))
        if endings >= len(tokens) or ord(_ESCAPE) in data or not all(tokens):
            data = _packed(list(map(_escaped, tokens)))
        ids = self._strings.number(data, self._kinds)
        self._check_size()
        return ids - self._marks

    def add_integers(self, keys: Longs) -> None:
        """Take note of new items that a kernel has numbered."""
        self._integers += keys.tolist()
        self._check_size()

    def _check_size(self) -> None:
        remedy = "one-off tokens such as hashes and time stamps from the text"
        if len(self) > limits.MOST_WORDS:
            raise WordvaneError(f"The corpus has more than {limits.MOST_WORDS:,} distinct words. Remove {remedy}.")
        if len(self) * _BYTES_A_WORD + self._strings.text_size * _COPIES_OF_THE_TEXT > self._memory:
            raise WordvaneError(
                f"The corpus has {len(self):,} distinct words so far, which do not fit in the memory. "
                f"Raise {spelled('memory')}, or remove {remedy}."
            )

    def finish(self) -> list[Key]:
        """The words. The table is given up first, to make room for them."""
        text = self._strings.text(self._marks).decode("utf-8", "surrogatepass")
        del self._strings
        words = text.split(_ENDING)[:-1]
        if _ESCAPE in text:
            words = [json.loads(word[1:]) if word[0] == _ESCAPE else word for word in words]
        if words and self._integers:
            raise _mixed([words[0], self._integers[0]])
        return [*words, *self._integers]


def _packed(tokens: list[str]) -> bytes:
    return _ENDING.join(tokens).encode("utf-8", "surrogatepass")


def _escaped(token: str) -> str:
    is_plain = token and _ENDING not in token and _ESCAPE not in token
    return token if is_plain else _ESCAPE + json.dumps(token, ensure_ascii=False)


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
    raise _mixed(keys)


def _mixed(tokens: Iterable[object]) -> WordvaneError:
    examples = {type(token).__name__: token for token in reversed(list(tokens))}
    shown = ", ".join(f"{token!r:.40}" for _, token in sorted(examples.items()))
    return WordvaneError(f"Words must be all strings or all integers, but they include {shown}.")
