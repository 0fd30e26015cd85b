"""Which input rows a vocabulary with subwords needs, and how they make its vectors."""

from dataclasses import replace

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.kernels.ngrams import USES_TO_CONVERGE, Parts
from wordvane.kernels.random import random_bits
from wordvane.methods.word2vec.options import Word2VecOptions
from wordvane.options import spelled
from wordvane.text.tokenizer import Key
from wordvane.vectors.subwords import Subwords, ngram_buckets

_WORDS_A_BLOCK = 8192
_COLUMNS_A_BLOCK = 16
# The gains allow for this many slices at once. Lower gains would starve common n-grams such as "ing", so with more
# threads the kernel checks how far their changes really overlap.
_THREADS_IN_GAINS = 2
# A word keeps its composed copy if it is used this often between two refreshes.
_LEAST_USES_A_CYCLE = 1.5
_REFRESHES_AN_EPOCH = 32
_LONGEST_CYCLE = 256  # slices; staler copies lower the semantic scores


def _occurrences(words: list[Key], shortest: int, longest: int, buckets: int) -> tuple[Ids, Ids]:
    """For every n-gram of every word: the word, and the n-gram's bucket."""
    owners, found = [], []
    for start in range(0, len(words), _WORDS_A_BLOCK):
        block = [str(word).encode("utf-8", "surrogatepass") for word in words[start : start + _WORDS_A_BLOCK]]
        places, hashed = ngram_buckets(block, shortest, longest, buckets)
        owners.append((start + places).astype(np.int32))
        found.append(hashed.astype(np.int32))
    return np.concatenate(owners), np.concatenate(found)


def _shared_rows(owners: Ids, terms: Longs, words: int) -> Ids:
    """A row for each term, and the same one for terms that have the same owners. Term w, word w's own, gets row w."""
    signatures = np.zeros(terms.max() + 1, np.uint64)
    np.add.at(signatures, terms, np.asarray(random_bits(1, np.arange(words)))[owners])  # type: ignore[arg-type]
    _, firsts, kinds = np.unique(signatures, return_index=True, return_inverse=True)
    return firsts.argsort().argsort().astype(np.int32)[kinds]


class Ngrams:
    """A word's vector is the mean of its terms: one of its own, and the bucket of each of its n-grams.

    Terms that occur in just the same words take just the same changes, so they share a row. Row w holds
    word w's own term, and with it the n-grams that no other word has.
    """

    def __init__(
        self, method: Word2VecOptions, words: list[Key], uses_in_slice: Array, threads: int = 1, steps: int = 0
    ) -> None:
        from scipy.sparse import csr_array  # training without subwords needs no SciPy

        if not isinstance(words[0], str):
            raise WordvaneError(f"Integer items have no spelling, so {spelled('subwords')} cannot apply.")
        assert method.shortest_ngram
        assert method.longest_ngram
        assert method.buckets
        size, shape = len(words), (method.shortest_ngram, method.longest_ngram, method.buckets)
        owners, buckets = _occurrences(words, *shape)
        self.used, terms = np.unique(buckets, return_inverse=True)
        owners, terms = np.r_[np.arange(size, dtype=np.int32), owners], np.r_[:size, size + terms]
        rows = _shared_rows(owners, terms, size)
        self.bucket_rows, self.terms = rows[size:], np.bincount(rows)  # how many each row stands for
        self.blank = Subwords(*shape, np.empty((0, 0), np.float32), self.used.astype(np.int64))

        self.shares = csr_array((np.ones(len(owners), np.float32), (owners, rows[terms])))  # words by rows
        counts, parts, lengths = self.shares.data, self.shares.indices, np.diff(self.shares.indptr)
        repeats = counts / self.terms[parts]  # of an n-gram in one word
        # A row takes the changes of all its words in a slice at once. A crowded one takes only a share, or words
        # that are spelt alike, such as part numbers, would drag each other into divergence.
        uses_at_once = uses_in_slice * min(threads, _THREADS_IN_GAINS)
        crowding = np.bincount(parts, repeats * np.repeat(uses_at_once, lengths)) / USES_TO_CONVERGE
        gains = (repeats / np.maximum(crowding, 1)[parts]).astype(np.float32)
        counts /= np.repeat(np.bincount(owners), lengths)
        starts, parts = self.shares.indptr.astype(np.int64), parts.astype(np.int32, copy=False)
        cycle = min(steps // _REFRESHES_AN_EPOCH, _LONGEST_CYCLE)
        common = np.logical_and.accumulate(uses_in_slice * cycle >= _LEAST_USES_A_CYCLE) & (cycle >= 2 * threads)
        kept_uses = (uses_in_slice[common] * cycle).astype(np.float32)
        self.parts = Parts(starts, parts, counts, gains, threads > _THREADS_IN_GAINS, kept_uses, max(cycle, 1))

    def scale_start(self, inputs: Floats) -> None:
        """Make random rows weigh in a word as much as their terms would, each drawn on its own."""
        inputs /= np.sqrt(self.terms, dtype=np.float32)[:, None]

    def vectors(self, inputs: Floats, words: int | None = None) -> Floats:
        """The vectors of all words, or of this many of the first."""
        return np.asarray((self.shares if words is None else self.shares[:words]) @ inputs)

    def row_counts(self, counts: Array) -> Array:
        """For each row, the summed counts of the words that it is a part of."""
        return np.bincount(self.shares.indices, np.repeat(counts, np.diff(self.shares.indptr)), len(self.terms))

    def subwords(self, inputs: Floats) -> Subwords:
        return replace(self.blank, matrix=inputs, shared=self.bucket_rows)

    def place(self, inputs: Floats, words: Longs, vectors: Floats) -> None:
        """Give these words these vectors, through their own rows."""
        inputs[words] += (vectors - self.shares[words] @ inputs) / self.shares.diagonal()[words, None]

    def restore(self, inputs: Floats, own: Floats, saved: Subwords) -> None:
        """Make each row the mean of its saved terms, which a grown vocabulary groups in other ways."""
        from scipy.sparse import csr_array

        assert saved.used is not None
        rows = self.bucket_rows[np.searchsorted(self.used, saved.used)]
        sources = np.arange(len(rows)) if saved.shared is None else saved.shared
        members = csr_array((np.ones(len(rows)), (rows, sources)), (len(inputs), len(saved.matrix)))
        known = np.union1d(np.arange(len(own)), rows)
        for first in range(0, inputs.shape[1], _COLUMNS_A_BLOCK):
            columns = slice(first, first + _COLUMNS_A_BLOCK)
            sums = members @ saved.matrix[:, columns]  # in float64, where the mean of equal rows is exact
            sums[: len(own)] += own[:, columns]
            inputs[known, columns] = sums[known] / self.terms[known, None]
