"""A vocabulary: the words, their counts, and the rules that turn text into them."""

import numbers
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wordvane.arrays import Longs, sealed
from wordvane.errors import UnknownWordError, WordvaneError
from wordvane.text.phrases import JOINER, Phrases
from wordvane.text.tokenizer import Key, Splitter, Tokenizer
from wordvane.vectors.keys import Keys, as_item
from wordvane.vectors.mapped import MappedFile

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
        return UnknownWordError(word, lambda: self.keys.nearest_spellings(word))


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
