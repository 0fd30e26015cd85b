"""What a user asks of `load`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordvane.arrays import Longs
from wordvane.errors import WordvaneError
from wordvane.options import Options, option, spelled
from wordvane.text.keys import plain_keys
from wordvane.text.tokenizer import Key
from wordvane.vectors.keys import as_item
from wordvane.vectors.vectors import Vectors

_ASCII = bytes(range(128))


@dataclass(frozen=True, kw_only=True)
class Request(Options):
    limit: int | None = option(None, "Read only the first so many words.", at_least=1)
    words: tuple[Key, ...] | None = option(None, "Keep only these words.", flag=False)
    member: str | None = option(None, "The file to read in a zip that holds several.")
    encoding: str = option("utf-8", "The encoding of the words.")
    mmap: bool = option(True, "Map the file, where its format allows.", flag=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.words is not None:
            object.__setattr__(self, "words", tuple(plain_keys(self.words)))
        try:
            extends_ascii = _ASCII.decode(self.encoding) == _ASCII.decode()
        except (LookupError, ValueError):
            extends_ascii = False
        if not extends_ascii:
            raise WordvaneError(
                f"{spelled('encoding')} must be one that extends ASCII, such as utf-8 or cp1252, not "
                f"{self.encoding!r}. Save a UTF-16 file again as UTF-8."
            )

    @cached_property
    def wanted(self) -> frozenset[str] | None:
        """The words as text, which is how other programs' files hold integer items too."""
        return None if self.words is None else frozenset(map(str, self.words))

    def choose(self, words: Sequence[Key]) -> Longs:
        """The places of the wanted words."""
        if self.wanted is None:
            return np.arange(len(words))
        return np.flatnonzero([str(word) in self.wanted for word in words])

    def check_found(self, name: str, count: int) -> None:
        if not count:
            raise WordvaneError(f"{name} holds {'no vectors' if self.words is None else 'none of the given words'}.")

    def part_of(self, vectors: Vectors, name: str) -> Vectors:
        """The wanted rows of open vectors. A part of a model is plain `Vectors`."""
        if self.limit is None and self.words is None:
            return vectors
        places: Iterable[int] = range(len(vectors))[: self.limit]
        if self.words is not None:
            words = self.words if vectors.keys.are_text else map(as_item, self.words)
            places = sorted({row for row in map(vectors.find, words) if row is not None and row in places})
        rows = np.fromiter(places, np.int64)
        self.check_found(name, len(rows))
        return vectors.with_matrix(vectors.matrix[rows], rows)
