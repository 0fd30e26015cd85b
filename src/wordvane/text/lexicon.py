"""Ids for words, in order of first appearance."""

import itertools
import numbers
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from wordvane.arrays import Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.text.tokenizer import Key

TOO_LARGE = "Integer items must fit in 64 bits with a sign. Pass larger ones as strings."
_BYTES_A_WORD = 150  # a short string, its number and their place in a dict


class Lexicon:
    def __init__(self, memory: int) -> None:
        self._ids: defaultdict[object, int] = defaultdict(itertools.count().__next__)
        self._integers: list[int] = []
        self._marks = 0
        self._most = min(memory // _BYTES_A_WORD, 2**31 - 1)

    def __len__(self) -> int:
        return len(self._ids) - self._marks + len(self._integers)

    def mark(self, token: object, end: int) -> None:
        """Let a token stand for an end mark. Call this before `number`."""
        self._ids[token] = end
        self._marks = len(self._ids)

    def number(self, tokens: Iterable[object]) -> Ids:
        try:
            ids = np.fromiter(map(self._ids.__getitem__, tokens), np.int32)
        except TypeError as error:
            raise WordvaneError(f"A token must be a string or an integer ({error}).") from error
        self._check_size()
        return ids

    def add_integers(self, keys: Longs) -> None:
        """Take note of new items that a kernel has numbered."""
        self._integers += keys.tolist()
        self._check_size()

    def _check_size(self) -> None:
        if len(self) > self._most:
            raise WordvaneError(
                f"The corpus has more than {self._most:,} distinct words, which is all that fits in the memory. "
                "Raise --memory, or remove one-off tokens such as hashes and time stamps from the text."
            )

    def words(self) -> list[Key]:
        if len(self._ids) == self._marks:
            return list(self._integers)
        return plain_keys(itertools.chain(itertools.islice(self._ids, self._marks, None), self._integers))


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
    examples = ", ".join(repr(next(key for key in keys if type(key) is kind))[:40] for kind in sorted(kinds, key=str))
    raise WordvaneError(f"Words must be all strings or all integers, but they include {examples}.")
