"""Vectors for unseen words, from their character n-grams. The hashing is fastText's, or else floret's."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordvane.arrays import Floats, Ids, Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.vectors.search import row_norms

_FNV_START, _FNV_PRIME = 2166136261, 16777619
_FLORET_SEED = 2166136261
MOST_FLORET_HASHES = 4  # the 32-bit parts of one MurmurHash3
_WORDS_A_BLOCK = 512
_FEW_BYTES = 256  # of words, which plain Python hashes before NumPy has got going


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


def word_buckets(word: bytes, shortest: int, longest: int, buckets: int) -> list[int]:
    """The buckets of `ngram_buckets` for one word."""
    if shortest > 1 and word.isascii():  # a byte is a character, which halves the time
        whole, found = b"<%s>" % word, list[int]()
        for start in range(len(whole) - shortest + 1):
            digest = _FNV_START
            for byte in whole[start : start + shortest - 1]:
                digest = (digest ^ byte) * _FNV_PRIME & 0xFFFFFFFF
            for byte in whole[start + shortest - 1 : start + longest]:
                digest = (digest ^ byte) * _FNV_PRIME & 0xFFFFFFFF
                found.append(digest % buckets)
        return found
    data = array("b", b"<%s>" % word)
    edges = [place for place, byte in enumerate(data) if byte >= -64]
    steps = list(
        zip(data, [byte >= -64 for byte in data[1:]] + [True], strict=True)
    )  # a byte; does it end a character?
    stops, found = edges[longest:] + [len(data)] * min(longest, len(edges)), []
    for start, stop in zip(edges, stops, strict=True):
        digest, lacking = _FNV_START, shortest if 0 < start < edges[-1] else max(shortest, 2)  # no bracket on its own
        for byte, ends in steps[start:stop]:
            digest = (digest ^ byte) * _FNV_PRIME & 0xFFFFFFFF
            if ends and (lacking := lacking - 1) <= 0:
                found.append(digest % buckets)
    return found


def floret_buckets(word: bytes, shortest: int, longest: int, buckets: int, hashes: int) -> Longs:
    """The buckets of the whole `<word>` and of its n-grams, `hashes` of them for each."""
    from mmh3 import hash_bytes

    ngrams = [whole := b"<%s>" % word]
    edges = [place for place, byte in enumerate(whole) if byte & 0xC0 != 0x80] + [len(whole)]
    for length in range(max(shortest, 1), min(longest, len(whole)) + 1):
        found = [whole[start:stop] for start, stop in zip(edges, edges[length:], strict=False)]
        ngrams += found[1:-1] if length == 1 else found  # no bracket on its own
    digests = np.frombuffer(b"".join([hash_bytes(ngram, _FLORET_SEED) for ngram in ngrams]), "<u4")
    return digests.reshape(-1, MOST_FLORET_HASHES)[:, :hashes].ravel().astype(np.int64) % buckets


@dataclass(frozen=True)
class Subwords:
    """Rows for hashed n-grams of `shortest` to `longest` characters."""

    shortest: int
    longest: int
    buckets: int
    matrix: Floats
    used: Longs | None = None  # the ascending buckets that have a row; None if every bucket has one
    encoding: str = "utf-8"  # of the bytes that training hashed
    shared: Ids | None = None  # the row of each of `used`; None if they have one each, in order
    floret_hashes: int = 0  # the buckets of each n-gram under floret's hash; 0 stands for fastText's hash

    def _buckets_of(self, word: bytes) -> Longs:
        if self.floret_hashes:
            return floret_buckets(word, self.shortest, self.longest, self.buckets, self.floret_hashes)
        return np.array(word_buckets(word, self.shortest, self.longest, self.buckets), np.int64)

    def rows(self, words: Sequence[bytes]) -> tuple[Longs, Longs]:
        """For every n-gram that has a row: its word's place in `words`, ascending, and the row."""
        if self.floret_hashes and words:
            each = list(map(self._buckets_of, words))
            owners, buckets = np.arange(len(words)).repeat(list(map(len, each))), np.concatenate(each)
        else:
            owners, buckets = ngram_buckets(words, self.shortest, self.longest, self.buckets)
        known, rows = self._rows_of(buckets)
        return owners[known], rows

    def _rows_of(self, buckets: Longs) -> tuple[Mask | slice, Longs]:
        """Which of the buckets have a row, and those rows."""
        if self.used is None:
            return slice(None), buckets
        rows = self.used.searchsorted(buckets)
        known = self.used.take(rows, mode="clip") == buckets if len(self.used) else rows < 0
        return known, rows[known] if self.shared is None else self.shared[rows[known]].astype(np.int64)

    def sum_of(self, word: bytes) -> tuple[Floats, int]:
        """`sums` for one word."""
        _, rows = self._rows_of(self._buckets_of(word))
        return np.add.reduce(self.matrix[rows]), len(rows)

    @np.errstate(over="ignore", invalid="ignore")  # mapped rows are unchecked, so callers check the result
    def sums(self, words: Sequence[bytes]) -> tuple[Floats, Longs]:
        """The sum of each word's n-gram rows, and how many they are."""
        sums, sizes = np.zeros((len(words), self.matrix.shape[1]), np.float32), np.zeros(len(words), np.int64)
        # Both ways give the same bits, but NumPy would add a single column in another order.
        if sum(map(len, words)) <= _FEW_BYTES and self.matrix.shape[1] > 1:
            for place, word in enumerate(words):
                sums[place], sizes[place] = self.sum_of(word)
            return sums, sizes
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

    def _encoded(self, word: str) -> bytes:
        return word.encode(self.encoding, "surrogatepass" if self.encoding == "utf-8" else "replace")

    @np.errstate(over="ignore", invalid="ignore")
    def vector(self, word: str) -> Floats:
        """`vectors` for one word, with less to set up."""
        if len(encoded := self._encoded(word)) <= _FEW_BYTES:
            total, size = self.sum_of(encoded)
            if math.isfinite(total.dot(total)):
                return total / np.float32(size or 1)
        return np.asarray(self.vectors([word])[0])

    def vectors(self, words: Sequence[str]) -> Floats:
        """The mean of each word's n-gram rows; zeros if it has none."""
        sums, sizes = self.sums(list(map(self._encoded, words)))
        if not (finite := np.isfinite(row_norms(sums))).all():
            raise WordvaneError(
                f"The n-gram rows of {words[int(finite.argmin())]!r} are not finite: the file is damaged."
            )
        return np.divide(sums, np.maximum(sizes, 1)[:, None], dtype=np.float32)
