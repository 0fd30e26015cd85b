"""From a slice of the id stream to the context windows of ROWS neighbouring positions."""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.random import below, happens, random_bits
from wordvane.kernels.registers import ROWS, load_weights, store_weights
from wordvane.kernels.simd import Value, add, mul, select, splat, sub


class TokenBuffer(NamedTuple):
    """The tokens of a slice that survive sub-sampling, with a margin of context on both sides."""

    words: Longs
    lines: Longs  # equal for tokens of one line
    begins: Ids  # by token: where its line begins in the buffer
    ends: Ids  # and ends
    leading: Floats  # ROWS ones and ROWS zeros, from which a mask of the first positions is read


class Subsampling(NamedTuple):
    """Each word's chance to survive sub-sampling. Only common words are listed, so that the list stays in the cache."""

    chances: Array  # the last is that of all later words
    size: int  # of the vocabulary


def new_token_buffer(length: int, window: int) -> TokenBuffer:
    size = length + 3 * window + 6 * ROWS  # prefetching looks ahead of the right margin
    (words, lines), (begins, ends) = np.zeros((2, size), np.int64), np.zeros((2, size), np.int32)
    return TokenBuffer(words, lines, begins, ends, np.repeat(np.float32([1, 0]), ROWS))


def band(window: int, *, fixed: bool) -> Floats:
    """The weight of each pair, for context places from `window` before a tile to `window` after it.

    word2vec uses distance d with chance (window + 1 - d) / window. A tile draws its reach once, and
    weighs each pair by that chance divided by the chance of reaching its context word.
    """
    distance = np.abs(np.arange(-window, ROWS + window)[:, None] - np.arange(ROWS))
    if fixed:
        return ((distance > 0) & (distance <= window)).astype(np.float32).ravel()
    chance = np.where(distance > 0, np.maximum(window + 1 - distance, 0) / window, 0)
    return np.asarray(chance / chance.max(axis=1, keepdims=True), np.float32).ravel()


@inline
def survives(ids: Ids, at: int, keep: Subsampling, seed: int) -> bool:
    word = np.uint32(ids[np.uint64(at)])  # unsigned, line ends pass the vocabulary just as rare words do
    chance = keep.chances[min(word, np.uint32(len(keep.chances) - 1))]
    return happens(random_bits(seed, at), chance) & (word < np.uint32(keep.size))


@inline
def _margin(ids: Ids, at: int, direction: int, window: int, keep: Subsampling, seed: int) -> int:
    """How many tokens, from `at` on, hold the next `window` survivors of the line."""
    start = at
    while window > 0 and 0 <= at < len(ids) and ids[at] >= 0:
        window -= survives(ids, at, keep, seed)
        at += direction
    return abs(at - start)


@inline
def read_tokens(
    ids: Ids, start: int, stop: int, window: int, keep: Subsampling, seed: int, buffer: TokenBuffer
) -> tuple[int, int, int]:
    """Fill the buffer. Returns where the slice's own tokens begin and end in it, and its length."""
    edges = (
        start - _margin(ids, start - 1, -1, window, keep, seed),
        start,
        stop,
        stop + _margin(ids, stop, 1, window, keep, seed),
    )
    first = last = size = line = 0
    for part in range(3):
        first, last = last, size
        for at in range(edges[part], edges[part + 1]):
            word = ids[np.uint64(at)]
            line += word < 0
            buffer.words[np.uint64(size)], buffer.lines[np.uint64(size)] = word, line
            size += survives(ids, at, keep, seed)
    begin, end = 0, size
    for at in range(size):
        back = size - 1 - at
        begin = select(buffer.lines[np.uint64(at)] == buffer.lines[np.uint64(max(at - 1, 0))], begin, at)
        end = select(buffer.lines[np.uint64(back)] == buffer.lines[np.uint64(back + 1)], end, back + 1)
        buffer.begins[np.uint64(at)], buffer.ends[np.uint64(back)] = begin, end
    return first, last, size


@inline
def mean_repeats(words: Longs, size: int) -> float:
    """How many of a tile's other positions hold the same word as a given one, on average over the first `size`."""
    pairs = 0
    for distance in range(1, ROWS):
        equal = 0
        for at in range(np.uint64(max(size - distance, 0))):
            equal += words[at] == words[at + np.uint64(distance)]
        pairs += 2 * (ROWS - distance) * equal
    return np.float32(pairs) / np.float32(ROWS * max(size, 1))


@inline
def reaches(bits: np.uint64, window: int, fixed: bool) -> tuple[int, int]:
    """How far a tile's windows go to the left and to the right. Opposite draws keep every tile the same size."""
    left = window if fixed else 1 + below(bits, window)
    return left, window if fixed else window + 1 - left


@inline
def column_sums(pairs: Floats, count: int) -> Value:
    sums = splat(0.0)
    for r in range(count):
        sums = add(sums, load_weights(pairs, r * ROWS))
    return sums


@inline
def read_window(
    buffer: TokenBuffer, start: int, live: int, left: int, right: int, table: Floats, weights: Floats
) -> tuple[int, int]:
    """Weigh the context of `live` positions from `start`, out to the given reaches, in a table of pairs.

    Returns where that context begins in the buffer, and its length.
    """
    begins, ends, last = buffer.begins, buffer.ends, start + live - 1
    origin = start - (len(table) // ROWS - ROWS) // 2
    low, high = max(start - left, begins[np.uint64(start)]), min(last + right + 1, ends[np.uint64(last)])
    for r in range(high - low):
        at = np.uint64(low + r)
        until = load_weights(buffer.leading, ROWS - min(ends[at] - start, live))
        in_line = sub(until, load_weights(buffer.leading, ROWS - max(begins[at] - start, 0)))
        store_weights(weights, r * ROWS, mul(load_weights(table, (low + r - origin) * ROWS), in_line))
    return low, high - low


@kernel
def fill_token_buffer(
    ids: Ids, start: int, stop: int, window: int, keep: Subsampling, seed: int, buffer: TokenBuffer
) -> tuple[int, int, int]:
    """`read_tokens`, for callers in Python."""
    return read_tokens(ids, start, stop, window, keep, seed, buffer)


@kernel
def thin(ids: Ids, start: int, stop: int, keep: Subsampling, seed: int, out: Ids) -> int:
    """Copy the end marks and the tokens that survive sub-sampling, and return how many they are."""
    size = 0
    for at in range(start, stop):
        out[np.uint64(size)] = ids[np.uint64(at)]
        size += survives(ids, at, keep, seed) | (ids[np.uint64(at)] < 0)
    return size


@kernel
def shuffle_lines(ids: Ids, seed: int, out: Ids) -> None:
    """Copy the stream with the words of each line in random order."""
    first = 0
    for at in range(len(ids)):
        if ids[at] < 0:
            out[at], first = ids[at], at + 1
        else:
            other = first + below(random_bits(seed, at), at - first + 1)
            out[at] = out[other]
            out[other] = ids[at]
