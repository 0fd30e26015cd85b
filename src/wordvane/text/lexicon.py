"""Ids for words, in order of first appearance."""

import numpy as np

from wordvane.arrays import Array, Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.kernels.pieces import LINE_END
from wordvane.options import spelled
from wordvane.text import limits
from wordvane.text.keys import mixed_kinds
from wordvane.text.pieces import PieceNumbers, byte_kinds
from wordvane.text.tokenizer import Key

_BYTES_A_WORD = 150  # its place in the table, and in the end a string in a list
_COPIES_OF_THE_TEXT = 3
# UTF-8 never uses these bytes.
_ENDING, _EMPTY_WORD = b"\xff", b"\xfe"


class Lexicon:
    def __init__(self, memory: int) -> None:
        self._strings, self._memory = PieceNumbers(_ENDING), memory
        self._integers: list[int] = []
        self._at_nul, self._at_ending, self._at_spaces = map(byte_kinds, (b"\0", _ENDING, b" \t\v\f\r"))
        self._at_spaces[ord("\n")] = LINE_END

    def __len__(self) -> int:
        return len(self._strings) + len(self._integers)

    def number(self, tokens: list[str]) -> Ids:
        try:
            data = _encoded("\0".join(tokens))
        except TypeError:
            raise mixed_kinds(tokens) from None
        if len(data) - np.count_nonzero(np.frombuffer(data, np.uint8)) < len(tokens) and all(tokens):
            return self._number(data, self._at_nul)
        return self._number(_ENDING.join([_encoded(token) or _EMPTY_WORD for token in tokens]), self._at_ending)

    def number_text(self, text: str) -> Ids:
        """The ids of the words between white space, with LINE_END for each line feed."""
        return self._number(_encoded(text), self._at_spaces)

    def _number(self, data: bytes, kinds: Array) -> Ids:
        ids = self._strings.number(data, kinds)
        self._check_size()
        return ids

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
        data = self._strings.text().replace(_EMPTY_WORD, b"")
        del self._strings
        if b"\0" in data:
            words = list(map(_decoded, data.split(_ENDING)))
        else:
            words = _decoded(data.replace(_ENDING, b"\0")).split("\0")
        words.pop()
        if words and self._integers:
            raise mixed_kinds([words[0], self._integers[0]])
        return words or self._integers  # type: ignore[return-value]


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")
