"""Loops over the stream of ids: count, renumber and spell it, find and join pairs, and count its documents."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from wordvane.arrays import Array, Bytes, Floats, Ids, Longs, Mask
from wordvane.kernels.jit import kernel
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.kernels.simd import load, prefetch, store
from wordvane.kernels.target import LANES

SPELLING_ROOM = 4 * LANES  # bytes are copied a vector at a time, so both buffers need this many to spare
_AHEAD = 24


@kernel
def count_and_tidy(ids: Ids, pending: int, counts: Longs, out: Ids, empty: Longs) -> tuple[int, int, int, int]:
    """Count the words and copy them to `out`, with one end mark (the strongest) for each run of marks.

    A mark is written only when a word follows. `pending` is the unwritten mark, or 0. The numbers of the records
    that have no word go to `empty`. Returns the size of `out`, the new `pending`, the records, and the empty ones.
    """
    size = records = empties = 0
    for at in range(len(ids)):
        prefetch(counts, ids[np.uint64(min(at + _AHEAD, len(ids) - 1))])
        word = ids[at]
        if word < 0:
            if word == DOCUMENT_END:
                empty[np.uint64(empties)] = records
                empties += pending == DOCUMENT_END
                records += 1
            pending = min(pending, word)
            continue
        out[np.uint64(size)] = pending
        size += pending < 0
        out[np.uint64(size)] = word
        size += 1
        pending = 0
        counts[np.uint64(word)] += 1
    return size, pending, records, empties


@kernel
def renumber(ids: Ids, new_ids: Ids, vocabulary: int) -> tuple[int, bool]:
    """Give each word its new id. Returns the number of lines, and whether any has two ids below `vocabulary`."""
    lines = known = most_known = 0
    for at in range(len(ids)):
        prefetch(new_ids, ids[np.uint64(min(at + _AHEAD, len(ids) - 1))])
        word = ids[at]
        if word < 0:
            lines += 1
            most_known = max(most_known, known)
            known = 0
        else:
            word = new_ids[np.uint64(word)]
            known += word < vocabulary
        ids[at] = word
    return lines, max(most_known, known) > 1


@kernel
def spell_out(ids: Ids, at: int, text: Bytes, starts: Longs, enough: int, out: Bytes) -> tuple[int, int]:
    """Write words from ids[at] on until `out` has `enough` bytes. Returns their number, and the next position."""
    size = 0
    while at < len(ids) and size < enough:
        start, stop = starts[np.uint64(ids[at])], starts[np.uint64(ids[at] + 1)]
        for offset in range(0, stop - start, SPELLING_ROOM):
            store(out, size + offset, load(text, start + offset))
        size += stop - start + 1
        ends_line = ids[at + 1] < 0  # every line has a word and then one end mark
        out[np.uint64(size - 1)] = ord("\n") if ends_line else ord(" ")
        at += 1 + ends_line
    return size, at


@kernel
def collect_pairs(ids: Ids, low: int, high: int, size: int, out: Longs) -> int:
    """List the pairs whose first id is in [low, high) and whose second is in [0, size). `out` has one spare element."""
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
    where to continue, which is past `stop` if a pair spans it.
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


_ONE, _SHIFT, _LOW_BITS = np.uint64(1), np.uint64(6), np.uint64(63)


def new_tally(vocabulary: int) -> tuple[Longs, Array, Array]:
    """A count for each word, a bit for each count that is not 0, and a bit for each 64 of those bits."""
    sizes = (vocabulary >> 6) + 1, (vocabulary >> 12) + 1
    return np.zeros(vocabulary, np.int64), np.zeros(sizes[0], np.uint64), np.zeros(sizes[1], np.uint64)


@kernel
def count_documents(ids: Ids, tally: tuple[Longs, Array, Array], words: Ids, counts: Floats, ends: Longs) -> int:
    """Write the distinct words of each finished document in rising order, their counts, and where it ends.

    The tally carries an unfinished document to the next call. Returns the number of finished documents.
    """
    seen, bits, groups = tally
    size = documents = 0
    for token in ids:
        word = np.uint64(token)
        if word < np.uint64(len(seen)):
            seen[word] += 1
            block = word >> _SHIFT
            bits[block] |= _ONE << (word & _LOW_BITS)
            groups[block >> _SHIFT] |= _ONE << (block & _LOW_BITS)
        elif token == DOCUMENT_END:
            for group in range(len(groups)):
                while groups[group]:
                    block = np.uint64(group << 6) + trailing_zeros(groups[group])
                    groups[group] &= groups[group] - _ONE
                    while bits[block]:
                        word = (block << _SHIFT) + trailing_zeros(bits[block])
                        bits[block] &= bits[block] - _ONE
                        words[size], counts[size], seen[word] = word, seen[word], 0
                        size += 1
            ends[documents] = size
            documents += 1
    return documents
