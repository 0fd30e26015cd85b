"""A vocabulary: words or items with their rows and counts, and the rules that turn text into them."""

import itertools
import numbers
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from wordvane.arrays import Array, Longs, WordList, sealed
from wordvane.errors import UnknownWordError, WordvaneError
from wordvane.text.phrases import JOINER, Phrases
from wordvane.text.tokenizer import Key, Splitter, Tokenizer, plain_keys
from wordvane.vectors.mapped import MappedFile
from wordvane.vectors.spelling import collation_key, nearest_rows

_SCANS_BEFORE_INDEXING = 16
_BLOCK = 50_000
_LONGEST_PHRASE = 4
_INTEGER = re.compile(r"-?[0-9]{1,19}")


_ORDER_SAMPLE = 500
_SORTED_BY_CHANCE = 10  # so few words may be in order by accident
_SORTED_CORRELATION = 0.9  # below 1, since programs differ on accents, punctuation and special tokens


def as_item(word: Key) -> Key:
    """The integer that a text spells, or else the word as it is."""
    return int(word) if isinstance(word, str) and _INTEGER.fullmatch(word) else word


def _in_row_order(words: Iterable[object]) -> Iterable[object]:
    if isinstance(words, str | bytes | set | frozenset) or not isinstance(words, Iterable):
        raise WordvaneError(f"Pass the words as a list in the order of the rows, not as a {type(words).__name__}.")
    if isinstance(words, Mapping) and all(isinstance(row, int | np.integer) for row in words.values()):
        by_row = {row: word for word, row in words.items()}
        if by_row.keys() == set(range(len(words))):
            return map(by_row.__getitem__, range(len(words)))
    return words


class Keys:
    """Words by row, and rows by word.

    Attributes:
        are_text: whether the words are strings, not integers.
    """

    def __init__(self, words: Iterable[object]) -> None:
        self.words: list[Key] = WordList(plain_keys(_in_row_order(words)))
        self.are_text = not self.words or isinstance(self.words[0], str)
        if len(self.rows) < len(self.words):
            repeated = Counter(self.words).most_common(1)[0][0]
            raise WordvaneError(f"The word {repeated!r} is listed more than once. Each word can have one vector.")

    @classmethod
    def of_rows(cls, rows: dict[Key, int]) -> Self:
        """The keys of a dict of plain words that are numbered in order. It is kept as the index."""
        keys = cls(itertools.islice(rows, 1))
        keys.words, keys.rows = WordList(rows), keys._indexed(rows)
        return keys

    @classmethod
    def of_distinct(cls, words: list[Key]) -> Self:
        """The keys of plain words that are known to differ. They are indexed only when one is looked up."""
        keys = cls.__new__(cls)
        keys.words, keys.are_text = WordList(words), not words or isinstance(words[0], str)
        return keys

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "words" in state:
            self.words = WordList(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, row: int) -> Key:
        return self.words[row]

    def at(self, rows: Iterable[int]) -> list[Key]:
        return list(map(self.words.__getitem__, rows))

    @cached_property
    def rows(self) -> dict[Key, int]:
        return self._indexed(dict(zip(self.words, range(len(self)), strict=True)))

    def _indexed(self, rows: dict[Key, int]) -> dict[Key, int]:
        self.find = rows.get  # type: ignore[method-assign, assignment]  # a call in Python would triple its time
        return rows

    def find(self, word: Key) -> int | None:
        return self.rows.get(word)

    def nearest_spellings(self, word: Key, counts: Longs | None = None) -> list[Key]:
        """What `Vocabulary.nearest_spellings` gives. Without counts, the earlier of equally near words comes first."""
        other_kind = str(word) if self.are_text else as_item(word)
        if self.find(other_kind) is not None:
            return [other_kind]
        if not isinstance(word, str) or not self.are_text or not len(self):
            return []
        blocks = (self._lines(start, min(start + _BLOCK, len(self))) for start in range(0, len(self), _BLOCK))
        rows, is_stored = nearest_rows(word, blocks, self._sample(), self.__getitem__, counts)
        if not is_stored and 1 < len(parts := word.split()) <= _LONGEST_PHRASE:
            found = [row if (row := self.find(part)) is not None else self.find(part.lower()) for part in parts]
            if None not in found:
                rows += [row for row in found if row is not None]
        return self.at(dict.fromkeys(rows))

    def _lines(self, start: int, stop: int) -> str:
        """These rows' words, one on each line."""
        words = cast(list[str], self.words[start:stop])
        text = "\n".join(words)
        return text if text.count("\n") < len(words) else "\n".join(word.replace("\n", " ") for word in words)

    def _sample(self) -> list[str]:
        return [str(self[row]) for row in range(0, len(self), len(self) // _ORDER_SAMPLE + 1)]

    @cached_property
    def are_sorted(self) -> bool:
        """Whether the words are in alphabetical or numerical order, ascending or descending."""
        if len(self) <= _SORTED_BY_CHANCE:
            return False
        words = self._sample()
        spellings = [words, list(map(collation_key, words))]
        if all(word.isdecimal() for word in words):
            spellings.append([word.zfill(20) for word in words])
        places = range(len(words))
        orders = (sorted(places, key=keys.__getitem__) for keys in spellings if len(set(keys)) > len(keys) / 2)
        return any(abs(np.corrcoef(order, places)[0, 1]) > _SORTED_CORRELATION for order in orders)

    def pack(self) -> dict[str, Array]:
        """The tensors that hold these words in a model file."""
        if not self.are_text:
            return {"items": np.array(self.words, np.int64)}
        words = cast(list[str], self.words)
        data = np.frombuffer("".join(words).encode("utf-8", "surrogatepass"), np.uint8)
        offsets = np.append(0, np.fromiter(map(len, words), np.int64, len(words)).cumsum())
        if offsets[-1] < len(data):  # those count characters, and some take several bytes
            offsets = np.append(np.flatnonzero(data.view(np.int8) >= -64), len(data))[offsets]
        return {"word_bytes": data, "word_offsets": offsets.astype(np.int64, copy=False)}

    @staticmethod
    def unpack(tensors: Mapping[str, Array]) -> "Keys":
        if "items" in tensors:
            return _PackedItems(tensors["items"].copy())
        return _PackedWords(tensors["word_bytes"].tobytes(), tensors["word_offsets"].copy())


class _Packed(Keys, ABC):
    """Keys as a file holds them. The first look-ups scan them, since indexing a million words takes far longer."""

    _scans = 0

    @abstractmethod
    def _scan(self, word: Key) -> Longs: ...

    def find(self, word: Key) -> int | None:
        if isinstance(word, str) != self.are_text:
            return None
        self._scans += 1
        if self._scans > _SCANS_BEFORE_INDEXING:
            return self.rows.get(word)
        rows = self._scan(word)
        return int(rows[0]) if len(rows) else None

    def at(self, rows: Iterable[int]) -> list[Key]:
        return super().at(rows) if "words" in vars(self) else list(map(self.__getitem__, rows))


class _PackedItems(_Packed):
    are_text = False

    def __init__(self, items: Longs) -> None:
        self._items = items
        if items.dtype != np.int64 or items.ndim != 1 or not np.diff(np.sort(items)).all():
            raise ValueError("the items are not a list of distinct integers")

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, row: int) -> Key:
        return self._items.item(row)

    @cached_property
    def words(self) -> list[Key]:  # type: ignore[override]
        return WordList(self._items.tolist())

    def _scan(self, word: Key) -> Longs:
        return np.flatnonzero(self._items == word)


class _PackedWords(_Packed):
    are_text = True

    def __init__(self, data: bytes, offsets: Longs) -> None:
        self._data, self._offsets, self._lengths = data, offsets, np.diff(offsets)
        if offsets.dtype != np.int64 or offsets[0] != 0 or offsets[-1] != len(data) or (self._lengths < 0).any():
            raise ValueError("the words' offsets do not fit their bytes")
        data.decode("utf-8", "surrogatepass")
        if (np.frombuffer(data + b"\0", np.uint8)[offsets] >> 6 == 2).any():
            raise ValueError("a word starts inside a character")

    def __len__(self) -> int:
        return len(self._lengths)

    def __getitem__(self, row: int) -> Key:
        return self._data[self._offsets.item(row) : self._offsets.item(row + 1)].decode("utf-8", "surrogatepass")

    @cached_property
    def words(self) -> list[Key]:  # type: ignore[override]
        spans = itertools.pairwise(self._offsets.tolist())
        return WordList([self._data[start:stop].decode("utf-8", "surrogatepass") for start, stop in spans])

    def _lines(self, start: int, stop: int) -> str:
        offsets = self._offsets[start : stop + 1]
        data = np.frombuffer(self._data[offsets[0] : offsets[-1]].replace(b"\n", b" "), np.uint8)
        return np.insert(data, offsets[1:-1] - offsets[0], ord("\n")).tobytes().decode("utf-8", "surrogatepass")

    def _scan(self, word: Key) -> Longs:
        wanted, data = str(word).encode("utf-8", "surrogatepass"), np.frombuffer(self._data, np.uint8)
        rows = np.flatnonzero(self._lengths == len(wanted))
        for place, byte in enumerate(wanted):
            if len(rows):
                rows = rows[data[self._offsets[rows] + place] == byte]
        return rows


INTEGER_TYPES = (int, np.integer, numbers.Integral)  # the first two are far quicker to test
KEY_TYPES = (str, *INTEGER_TYPES)


class Vocabulary:
    """The part of `Vectors` that needs no matrix. Its arguments and attributes are described there."""

    def __init__(
        self,
        words: Iterable[Key] | Keys,
        *,
        counts: ArrayLike | None = None,
        tokenizer: Tokenizer | None = None,
        splitter: Splitter | None = None,
        phrases: Phrases | None = None,
    ) -> None:
        if not isinstance(tokenizer, Tokenizer | None):
            raise WordvaneError(
                f"tokenizer must be that of other vectors, as in tokenizer=model.tokenizer, not {tokenizer!r:.40}. "
                "Pass a function from a line to its tokens as splitter=."
            )
        self.keys = words if isinstance(words, Keys) else Keys(words)
        self.tokenizer, self.splitter, self.phrases = tokenizer or Tokenizer(), splitter, phrases
        self.mapped: MappedFile | None = None
        self._size = len(self.keys)
        self.counts = counts

    @property
    def words(self) -> list[Key]:
        """The word of each row. The list is read-only; `list(vectors.words)` gives a copy that can be changed."""
        return self.keys.words

    @property
    def counts(self) -> Longs | None:
        """How often each word occurred in training, or None if that is unknown. Read-only; assign new counts."""
        return self._counts

    @counts.setter
    def counts(self, given: ArrayLike | None) -> None:
        counts = None if given is None else _checked_counts(given, len(self))
        self._counts, self.total_count = counts, 0 if counts is None else int(counts.sum())

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.counts = self._counts  # copying and unpickling make arrays writable again

    def __len__(self) -> int:
        """The number of words."""
        return self._size

    def __iter__(self) -> Iterator[Key]:
        """The words, in the order of their rows."""
        return iter(self.words)

    def __reversed__(self) -> Iterator[Key]:
        return reversed(self.words)

    def __contains__(self, word: object) -> bool:
        """Whether `find` has a row for the word. A vector from n-grams does not count."""
        return self.find(word) is not None

    def find(self, word: Any) -> int | None:
        """Find the row of a word: as it is written, or else as training would have spelt it.

        Args:
            word: a string, or an integer item.

        Returns:
            The row in `matrix` and `words`, or None if the word is not in the vocabulary.
        """
        if not isinstance(word, str):
            is_item = isinstance(word, INTEGER_TYPES) and type(word) is not bool
            return self.keys.find(word) if is_item else None
        row = self.keys.find(word)
        if row is None and (spelling := self._spell(word)) != word:
            return self.keys.find(spelling)
        return row

    def index(self, word: Key) -> int:
        """Find the row of a word, which must be in the vocabulary.

        Args:
            word: a string, or an integer item.

        Returns:
            The row in `matrix` and `words`.

        Raises:
            UnknownWordError: if the word is not in the vocabulary. The message lists the nearest spellings.

        Examples:
            >>> import wordvane
            >>> wordvane.Vectors(["cat", "dog"], [[1, 0], [0, 1]]).index("dog")
            1
        """
        row = self.find(word)
        if row is None:
            raise self._unknown(word)
        return row

    def nearest_spellings(self, word: Key) -> list[Key]:
        """Suggest what was meant by a word that is not in the vocabulary.

        Args:
            word: a word or a phrase.

        Returns:
            Its stored forms, such as `New_York` or `house_NOUN`, if it has any. Otherwise up to three words, by edit
            distance and then by count, followed for a phrase by its own words if they are all known.

        Examples:
            >>> import wordvane
            >>> vectors = wordvane.Vectors(["king", "New_York"], [[1, 0], [0, 1]])
            >>> vectors.nearest_spellings("kign"), vectors.nearest_spellings("new york")
            (['king'], ['New_York'])
        """
        return self.keys.nearest_spellings(word, self.counts)

    def as_key(self, typed: Key) -> Key:
        """Convert a word from a file or a command line to the type of these words.

        Args:
            typed: a string or an integer.

        Returns:
            7 for "7" if the words are integers, and "7" for 7 if they are strings.
        """
        return str(typed) if self.keys.are_text else as_item(typed)

    def _spell(self, word: str) -> str:
        spelling = self.tokenizer.normalize(word)
        return JOINER.join(spelling.split()) if self.phrases else spelling

    def _unknown(self, word: Key) -> UnknownWordError:
        return UnknownWordError(word, lambda: self.nearest_spellings(word))


def _checked_counts(given: ArrayLike, size: int) -> Longs:
    counts = np.asarray(given)
    if counts.shape != (size,):
        raise WordvaneError(
            f"There are {size:,} words, but the counts have the shape {counts.shape}. Pass a list with one for each."
        )
    with suppress(TypeError, ValueError, OverflowError), np.errstate(invalid="ignore"):
        whole = counts.astype(np.int64)
        # Weighted counts are rounded down, but shares would all become 0.
        if (whole >= 0).all() and (
            counts.dtype.kind != "f" or (np.isfinite(counts).all() and not 0 < counts.max() < 1)
        ):
            return sealed(whole)
    raise WordvaneError("The counts must say how often each word occurred: numbers of 0 or more, and not shares.")
