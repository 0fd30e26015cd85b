"""Vectors for unseen words, from their character n-grams. The hashing is fastText's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordvane.arrays import Floats, Longs
from wordvane.errors import WordvaneError
from wordvane.vectors.search import row_norms

_FNV_START, _FNV_PRIME = 2166136261, 16777619
_WORDS_A_BLOCK = 512


def ngram_buckets(words: Sequence[bytes], shortest: int, longest: int, buckets: int) -> tuple[Longs, Longs]:
    """For every n-gram of every `<word>`: the word's place in `words`, ascending, and the n-gram's bucket."""
    data = np.frombuffer(b"".join(b"<%s>" % word for word in words), np.int8)
    word_ends = np.cumsum([len(word) + 2 for word in words], dtype=np.int64)
    edges = np.append(np.flatnonzero(data >= -64), len(data))  # continuation bytes are those below -64
    widths, owners = np.diff(edges), np.searchsorted(word_ends, edges[:-1], "right")
    # All n-grams grow together, a character at a time, until they reach the end of their word.
    firsts, hashes = np.arange(len(widths)), np.full(len(widths), _FNV_START, np.uint32)
    found_at, found = [firsts[:0]], [hashes[:0]]
    for length in range(1, longest + 1):
        fits = edges[firsts + length - 1] < word_ends[owners[firsts]]
        firsts, hashes = firsts[fits], hashes[fits]
        if not len(firsts):
            break
        last = firsts + length - 1
        for byte in range(int(widths[last].max())):
            more = np.flatnonzero(widths[last] > byte)
            hashes[more] = (hashes[more] ^ data[edges[last[more]] + byte].astype(np.uint32)) * np.uint32(_FNV_PRIME)
        if length >= shortest:
            bracket = (length == 1) & (np.isin(edges[firsts], word_ends) | np.isin(edges[firsts + 1], word_ends))
            wanted = ~bracket & ((length > 1) | (firsts > 0))
            found_at.append(firsts[wanted])
            found.append(hashes[wanted])
    starts = np.concatenate(found_at)
    order = np.argsort(starts, kind="stable")
    return owners[starts[order]], np.concatenate(found)[order].astype(np.int64) % buckets


@dataclass(frozen=True)
class Subwords:
    """Rows for hashed n-grams of `shortest` to `longest` characters."""

    shortest: int
    longest: int
    buckets: int
    matrix: Floats
    used: Longs | None = None  # the ascending buckets that have a row; None if every bucket has one
    encoding: str = "utf-8"  # of the bytes that training hashed

    def rows(self, words: Sequence[bytes]) -> tuple[Longs, Longs]:
        """For every n-gram that has a row: its word's place in `words`, ascending, and the row."""
        owners, buckets = ngram_buckets(words, self.shortest, self.longest, self.buckets)
        if self.used is None:
            return owners, buckets
        rows = np.searchsorted(self.used, buckets)
        known = rows < len(self.used)
        known[known] = self.used[rows[known]] == buckets[known]
        return owners[known], rows[known]

    @np.errstate(over="ignore", invalid="ignore")  # mapped rows are unchecked, so callers check the result
    def sums(self, words: Sequence[bytes]) -> tuple[Floats, Longs]:
        """The sum of each word's n-gram rows, and how many they are."""
        sums, sizes = np.zeros((len(words), self.matrix.shape[1]), np.float32), np.zeros(len(words), np.int64)
        for start in range(0, len(words), _WORDS_A_BLOCK):
            owners, rows = self.rows(words[start : start + _WORDS_A_BLOCK])
            counts = np.bincount(owners)
            # With the longest words first, those that have a k-th n-gram are a leading slice.
            order = np.argsort(-counts)
            firsts, block = (np.cumsum(counts) - counts)[order], np.zeros_like(sums[: len(counts)])
            for k, having in enumerate(len(counts) - np.cumsum(np.bincount(counts))[:-1]):
                block[:having] += self.matrix[rows[firsts[:having] + k]]
            sums[start + order], sizes[start : start + len(counts)] = block, counts
        return sums, sizes

    def vectors(self, words: Sequence[str]) -> Floats:
        """The mean of each word's n-gram rows; zeros if it has none."""
        errors = "surrogatepass" if self.encoding == "utf-8" else "replace"
        sums, sizes = self.sums([word.encode(self.encoding, errors) for word in words])
        if not (finite := np.isfinite(row_norms(sums))).all():
            raise WordvaneError(
                f"The n-gram rows of {words[int(finite.argmin())]!r} are not finite: the file is damaged."
            )
        return sums / np.maximum(sizes, 1).astype(np.float32)[:, None]
