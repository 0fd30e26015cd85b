"""The words that a test may use."""

from collections.abc import Sequence

import numpy as np

from wordvane.arrays import Longs
from wordvane.text.phrases import JOINER
from wordvane.vectors.vectors import Vectors


class FoldedVocabulary:
    """The commonest words without regard to case. Of words that fold alike, the first row stands for all."""

    def __init__(self, vectors: Vectors, top_words: int) -> None:
        self.matrix, self._normalize = vectors.matrix, vectors.tokenizer.normalize
        self._rows: dict[str, int] = {}
        firsts = [self._rows.setdefault(str(word).upper(), row) for row, word in enumerate(vectors.words[:top_words])]
        self.first_rows = np.array(firsts, np.int64)

    def find(self, word: str) -> int:
        """The row that stands for a word or a phrase, or -1."""
        folded = self._normalize(word).upper()
        return self._rows.get(folded, self._rows.get(JOINER.join(folded.split()), -1))

    def rows(self, cases: Sequence[Sequence[str]]) -> Longs:
        found = {word: self.find(word) for word in {word for case in cases for word in case}}
        return np.array([[found[word] for word in case] for case in cases], np.int64)
