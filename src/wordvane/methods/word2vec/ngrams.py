"""Which n-gram rows a vocabulary needs, and how they make its vectors."""

from dataclasses import replace

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.errors import WordvaneError
from wordvane.kernels.ngrams import Parts
from wordvane.methods.word2vec.options import Word2Vec
from wordvane.options import spelled
from wordvane.text.tokenizer import Key
from wordvane.vectors.subwords import Subwords, ngram_buckets

_WORDS_A_BLOCK = 8192
# A row takes the changes of all its words in a slice at once. Past this many it takes only a share,
# or words that are spelt alike, such as part numbers, would drag each other into divergence.
_USES_AT_FULL_GAIN = 8


class Ngrams:
    """Input rows are the words' own, and then one for each bucket that some word uses."""

    def __init__(self, method: Word2Vec, words: list[Key], uses_at_once: Array) -> None:
        if not isinstance(words[0], str):
            raise WordvaneError(f"Integer items have no spelling, so {spelled('subwords')} cannot apply.")
        assert method.shortest_ngram
        assert method.longest_ngram
        assert method.buckets
        shape = method.shortest_ngram, method.longest_ngram, method.buckets
        sizes, buckets = [], []
        for start in range(0, len(words), _WORDS_A_BLOCK):
            block = [str(word).encode("utf-8", "surrogatepass") for word in words[start : start + _WORDS_A_BLOCK]]
            owners, found = ngram_buckets(block, *shape)
            sizes.append(np.bincount(owners, minlength=len(block)))
            buckets.append(found.astype(np.int32))
        self.used, rows = np.unique(np.concatenate(buckets), return_inverse=True)
        self.blank = Subwords(*shape, np.empty((0, 0), np.float32), self.used.astype(np.int64))
        self.sizes = np.concatenate(sizes) + 1
        starts = np.concatenate([[0], self.sizes.cumsum()])
        rows = np.insert(rows + len(words), starts[:-1] - np.arange(len(words)), np.arange(len(words)))
        crowding = np.bincount(rows, np.repeat(uses_at_once, self.sizes)) / _USES_AT_FULL_GAIN
        self.parts = Parts(starts, rows.astype(np.int32), (1 / np.maximum(crowding, 1)).astype(np.float32)[rows])

    def subwords(self, matrix: Floats) -> Subwords:
        return replace(self.blank, matrix=matrix)

    def sums(self, matrix: Floats) -> Floats:
        """The sum of each word's n-gram rows."""
        from scipy.sparse import csr_array

        size, starts = len(self.sizes), self.parts.starts
        rows = self.parts.rows[self.parts.rows >= size] - size
        members = csr_array((np.ones(len(rows), np.float32), rows, starts - np.arange(size + 1)), (size, len(matrix)))
        return np.asarray(members @ matrix)
