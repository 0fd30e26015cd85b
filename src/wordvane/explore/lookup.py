"""Find texts by what someone types, whatever its case or Unicode form."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np


def folded(text: str) -> str:
    """Decomposed, so that a half-typed Korean syllable is a prefix of the whole one."""
    return unicodedata.normalize("NFKD", text).casefold().replace("\n", " ").replace("_", " ")


class Lookup:
    """All texts in one string, each between line feeds, so that one `find` scans them all. Rows come in order."""

    def __init__(self, texts: Iterable[str]) -> None:
        lines = list(map(folded, texts))
        self._text = "\n" + "\n".join(lines) + "\n"
        self._starts = np.cumsum([0, *(len(line) + 1 for line in lines)])

    def _rows(self, part: str) -> Iterator[int]:
        start = 0
        while part.strip() and (place := self._text.find(part, start)) >= 0:
            row = int(self._starts.searchsorted(place, "right")) - 1
            yield row
            start = self._starts[row + 1]

    def equal_to(self, typed: str) -> Iterator[int]:
        return self._rows(f"\n{folded(typed.strip())}\n")

    def starting_with(self, typed: str) -> Iterator[int]:
        """The first text that is equal to what was typed, and then all that start with it."""
        return itertools.chain(itertools.islice(self.equal_to(typed), 1), self._rows(f"\n{folded(typed.lstrip())}"))

    def containing(self, typed: str) -> Iterator[int]:
        """The texts with every typed word, in any order: "the matrix" finds "Matrix, The"."""
        parts = folded(typed).split()
        for row in self._rows(max(parts, key=len, default="")):
            if all(part in self._text[self._starts[row] : self._starts[row + 1]] for part in parts):
                yield row
