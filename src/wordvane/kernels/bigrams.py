"""Neighbouring pairs in the id stream. A pair's key is first << 32 | second."""

import numpy as np

from wordvane.arrays import Ids, Longs, Mask
from wordvane.kernels.jit import kernel


@kernel
def collect_pairs(ids: Ids, low: int, high: int, size: int, out: Longs) -> int:
    """List the pairs whose first id is in [low, high) and whose second is in [0, size). `out` has a spare place."""
    count = 0
    for at in range(1, len(ids)):
        first, second = np.int64(ids[np.uint64(at - 1)]), np.int64(ids[np.uint64(at)])
        out[np.uint64(count)] = first << 32 | second
        count += (first >= low) & (first < high) & (second >= 0) & (second < size)
    return count


@kernel
def join_pairs(ids: Ids, start: int, stop: int, sieve: Mask, keys: Longs, joined: Ids, out: Ids) -> tuple[int, int]:
    """Copy ids[start:stop], with joined[i] for the pair keys[i], greedily from the left.

    `keys` ascend, and `sieve` is true at each key modulo its length. Returns the size of `out`, and
    where to go on, which is past `stop` if a pair lay across it.
    """
    size, at = 0, start
    while at < stop:
        word = ids[np.uint64(at)]
        at += 1
        if word >= 0 and ids[np.uint64(at)] >= 0:  # a word is never last: an end mark is
            key = np.int64(word) << 32 | np.int64(ids[np.uint64(at)])
            if sieve[np.uint64(key) % np.uint64(len(sieve))]:
                low, high = 0, len(keys) - 1
                while low < high:
                    middle = (low + high) >> 1
                    low, high = (middle + 1, high) if keys[np.uint64(middle)] < key else (low, middle)
                if keys[low] == key:
                    word = joined[low]
                    at += 1
        out[np.uint64(size)] = word
        size += 1
    return size, at
