"""The words that a test may use: which are the commonest, and how a test's words are matched to them."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from wordvane.arrays import Longs
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.phrases import JOINER
from wordvane.vectors.alignment import by_frequency, lower_case_first
from wordvane.vectors.vectors import Vectors

TOP_WORDS = 300_000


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
