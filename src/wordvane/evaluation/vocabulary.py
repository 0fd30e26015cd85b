"""The words that a test may use."""

import numpy as np

from wordvane.vectors.vectors import Vectors

TOP_WORDS = 300_000


class FoldedVocabulary:
    """The commonest words without regard to case. Of words that fold alike, the first row stands for all."""

    def __init__(self, vectors: Vectors, top_words: int) -> None:
        self._normalize = vectors.tokenizer.normalize
        self._rows: dict[str, int] = {}
        firsts = [self._rows.setdefault(str(word).upper(), row) for row, word in enumerate(vectors.words[:top_words])]
        self.first_rows = np.array(firsts, np.int64)

    def find(self, word: str) -> int:
        """The row that stands for a word, or -1."""
        return self._rows.get(self._normalize(word).upper(), -1)
