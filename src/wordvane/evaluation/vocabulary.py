"""The words that a test may use: which are the commonest, and how a test's words are matched to them."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from wordvane.arrays import Longs
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.phrases import JOINER
from wordvane.vectors.vectors import Vectors

TOP_WORDS = 300_000

_SAMPLE = 500
_SORTED_BY_CHANCE = 10  # so few words may be in order by accident
_SORTED_CORRELATION = 0.9  # below 1, since programs differ on accents, punctuation and special tokens


class SharedVectors(Vectors):
    """A model cut down for a comparison. Its order of words is that of all the models, whatever its own counts say."""


def _collation_key(word: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.lower())))


def _is_sorted(vectors: Vectors) -> bool:
    """Whether the words are in alphabetical or numerical order, ascending or descending."""
    if len(vectors) <= _SORTED_BY_CHANCE:
        return False
    words = [str(vectors.keys[row]) for row in range(0, len(vectors), len(vectors) // _SAMPLE + 1)]
    spellings = [words, list(map(_collation_key, words))]
    if all(word.isdecimal() for word in words):
        spellings.append([word.zfill(20) for word in words])
    places = range(len(words))
    orders = (sorted(places, key=keys.__getitem__) for keys in spellings if len(set(keys)) > len(keys) / 2)
    return any(abs(np.corrcoef(order, places)[0, 1]) > _SORTED_CORRELATION for order in orders)


def by_frequency(vectors: Vectors) -> Longs | None:
    """The rows, commonest word first, or None if that is unknown.

    Without counts, the order of the rows stands for frequency, as in most published files, unless they are sorted.
    """
    if vectors.counts is not None and not isinstance(vectors, SharedVectors) and np.ptp(vectors.counts):
        return np.argsort(-vectors.counts, kind="stable")
    return None if _is_sorted(vectors) else np.arange(len(vectors))


def frequency_ranks(vectors: Vectors) -> Longs | None:
    """Each row's place in `by_frequency`."""
    order = by_frequency(vectors)
    return None if order is None else np.argsort(order)


def lower_case_first(vectors: Vectors) -> Longs:
    """The rows in order of preference where frequencies are unknown: "apple", then "Apple", then "APPLE"."""
    return np.argsort([(word != word.lower()) + word.isupper() for word in map(str, vectors.words)], kind="stable")


def _fold(word: str) -> str:
    """Lower case, since upper case and `casefold` merge different words, such as "maße" and "masse"."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", word.lower().replace("i\u0307", "i"))


class FoldedVocabulary:
    """The commonest words without regard to case. Of words that differ only in case, the commonest stands for all.

    The ids of items are matched as they are written.

    Attributes:
        candidates: the rows of those words.
        representatives: for each candidate, the row that stands for it.
    """

    def __init__(self, vectors: Vectors, top_words: int | None) -> None:
        self.matrix, self._normalize = vectors.matrix, vectors.tokenizer.normalize
        self._fold = str if vectors.tokenizer.items else _fold
        if (order := by_frequency(vectors)) is not None:
            self.candidates = order[: top_words or TOP_WORDS]
        elif top_words is None or top_words >= len(vectors):
            self.candidates = lower_case_first(vectors)
        else:
            raise WordvaneError(
                f"{spelled('top_words')} needs the words' counts, or words listed commonest first, but these are in "
                "sorted order. Leave it out to use all the words."
            )
        self._rows: dict[str, int] = {}
        words = vectors.words
        firsts = [self._rows.setdefault(self._fold(str(words[row])), row) for row in self.candidates.tolist()]
        self.representatives = np.array(firsts, np.int64)

    def find(self, word: str) -> int:
        """The row that stands for a word or a phrase, or -1."""
        folded = self._fold(self._normalize(word))
        return self._rows.get(folded, self._rows.get(JOINER.join(folded.split()), -1))

    def rows(self, cases: Sequence[Sequence[str]]) -> Longs:
        found = {word: self.find(word) for word in {word for case in cases for word in case}}
        return np.array([[found[word] for word in case] for case in cases], np.int64)
