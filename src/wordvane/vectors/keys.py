"""The words of a matrix's rows."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Self

import numpy as np

from wordvane.arrays import Array, Longs
from wordvane.errors import WordvaneError
from wordvane.text.lexicon import plain_keys
from wordvane.text.tokenizer import Key

_SCANS_BEFORE_INDEXING = 16
_MOST_SUGGESTED_FROM = 200_000


class Keys:
    """Words by row, and rows by word."""

    def __init__(self, words: Iterable[object]) -> None:
        self.words = plain_keys(words)
        if len(self.rows) < len(self.words):
            repeated = Counter(self.words).most_common(1)[0][0]
            raise WordvaneError(f"The word {repeated!r} is listed more than once. Each word can have one vector.")

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, row: int) -> Key:
        return self.words[row]

    @cached_property
    def rows(self) -> dict[Key, int]:
        return dict(zip(self.words, range(len(self)), strict=True))

    def find(self, word: Key) -> int | None:
        return self.rows.get(word)

    def nearest_spellings(self, word: Key) -> list[Key]:
        import difflib

        other_kind = str(word) if not isinstance(word, str) else int(word) if word.isdecimal() else word
        if self.find(other_kind) is not None:
            return [other_kind]
        if not isinstance(word, str) or not isinstance(self[0], str):
            return []
        letters = set(word.lower())
        spellings: dict[str, Key] = {}
        for known in map(str, self.words[:_MOST_SUGGESTED_FROM]):
            if abs(len(known) - len(word)) <= 2 and len(letters.symmetric_difference(known.lower())) <= 3:
                spellings.setdefault(known.lower(), known)
        close = difflib.get_close_matches(word.lower(), spellings, n=3, cutoff=0.65)
        return [spellings[spelling] for spelling in close]

    def pack(self) -> dict[str, Array]:
        """The tensors that hold these words in a model file."""
        if not isinstance(self[0], str):
            return {"items": np.array(self.words, np.int64)}
        encoded = [str(word).encode("utf-8", "surrogatepass") for word in self.words]
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        return {"word_bytes": np.frombuffer(b"".join(encoded), np.uint8), "word_offsets": offsets}

    @classmethod
    def unpack(cls, tensors: Mapping[str, Array]) -> "Self | PackedKeys":
        if "items" in tensors:
            return cls(tensors["items"].tolist())
        return PackedKeys(tensors["word_bytes"].tobytes(), tensors["word_offsets"])


class PackedKeys(Keys):
    """Words as a file holds them. A few look-ups scan the bytes; only more pay for strings and a dict."""

    def __init__(self, data: bytes, offsets: Longs) -> None:
        self._data, self._offsets, self._lengths = data, offsets, np.diff(offsets)
        self._scans = 0
        if offsets.dtype != np.int64 or offsets[0] != 0 or offsets[-1] != len(data) or (self._lengths < 0).any():
            raise ValueError("the words' offsets do not fit their bytes")
        data.decode("utf-8", "surrogatepass")
        if (np.frombuffer(data + b"\0", np.uint8)[offsets] >> 6 == 2).any():
            raise ValueError("a word starts inside a character")

    def __len__(self) -> int:
        return len(self._lengths)

    def __getitem__(self, row: int) -> Key:
        return self._data[self._offsets[row] : self._offsets[row + 1]].decode("utf-8", "surrogatepass")

    @cached_property
    def words(self) -> list[Key]:  # type: ignore[override]
        spans = itertools.pairwise(self._offsets.tolist())
        return [self._data[start:stop].decode("utf-8", "surrogatepass") for start, stop in spans]

    def find(self, word: Key) -> int | None:
        self._scans += 1
        if self._scans > _SCANS_BEFORE_INDEXING or not isinstance(word, str):
            return self.rows.get(word)
        wanted, data = word.encode("utf-8", "surrogatepass"), np.frombuffer(self._data, np.uint8)
        rows = np.flatnonzero(self._lengths == len(wanted))
        for place, byte in enumerate(wanted):
            if len(rows):
                rows = rows[data[self._offsets[rows] + place] == byte]
        return int(rows[0]) if len(rows) else None
