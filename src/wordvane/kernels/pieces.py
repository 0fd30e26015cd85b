"""Number the distinct pieces of a text, or the distinct integer items, in hash tables."""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Bytes, Ids, Longs
from wordvane.kernels.hashing import MIXER, following, home
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.simd import load_eight, prefetch

LINE_END = -1
DOCUMENT_END = -2  # ends the line too
SPACE = 1
TEXT = 0
NOT_ONE = -(2**31)

PADDING = 16  # bytes that must follow the text, since keys are read eight bytes at a time
_INLINE = 15  # a piece this short is its own key
_BATCH = 2048  # bytes split before their pieces are looked up, so that prefetches have time


class PieceTable(NamedTuple):
    """An open-addressed hash table of pieces, numbered in order of first appearance."""

    slots: Array  # uint64 rows: two halves of a key, and the piece's number; the second is 0 if unused
    starts: Longs  # piece i is text[starts[i] : starts[i + 1] - 1]
    text: Bytes  # the pieces, each followed by the byte `ending`
    ending: int


@inline
def _key(data: Bytes, start: int, length: int) -> tuple[np.uint64, np.uint64]:
    one = np.uint64(1)
    if length <= _INLINE:
        head_bits, tail_bits = np.uint64(8 * min(length, 8)), np.uint64(8 * max(length - 8, 0))
        head = load_eight(data, start) & (~np.uint64(0) >> (np.uint64(64) - head_bits))
        tail = load_eight(data, start + 8) & ((one << tail_bits) - one)
        return head, tail | (np.uint64(length) << np.uint64(56))
    digest = load_eight(data, start + length - 8)
    for at in range(start, start + length - 8, 8):
        digest = (digest ^ (digest >> np.uint64(29))) * np.uint64(MIXER) + load_eight(data, at)
    return digest, np.uint64(length) | (one << np.uint64(63))


@inline
def _home(head: np.uint64, tail: np.uint64, capacity: int) -> np.uint64:
    return home(head ^ (tail * np.uint64(0xBF58476D1CE4E5B9)), capacity)


@inline
def _same_long_piece(a: Bytes, a_start: int, b: Bytes, b_start: int, length: int) -> bool:
    difference = load_eight(a, a_start + length - 8) ^ load_eight(b, b_start + length - 8)
    for at in range(0, length - 8, 8):
        difference |= load_eight(a, a_start + at) ^ load_eight(b, b_start + at)
    return difference == 0


@kernel
def number_pieces(
    data: Bytes, at: int, kinds: Array, table: PieceTable, known: int, batch: Array, out: Ids, size: int
) -> tuple[int, int, int]:
    """Append the pieces' numbers and the end marks to `out`, from data[at] until the table is half full.

    `kinds` says what each byte is: TEXT, SPACE or an end mark. The last byte before the PADDING is
    not TEXT. Returns the new `at`, `known` (pieces in the table) and `size` (of `out`).
    """
    slots, end = table.slots, len(data) - PADDING
    breaks, heads, tails = batch[0], batch[1], batch[2]
    scanned = at
    while scanned < end and 2 * (known + _BATCH) <= len(slots):
        count, stop = np.uint64(0), min(scanned + _BATCH, end)
        for i in range(np.uint64(scanned), np.uint64(stop)):
            breaks[count] = i
            count += np.uint64(kinds[data[i]] != TEXT)
        scanned, start = stop, at
        for i in range(count):
            heads[i], tails[i] = _key(data, start, max(np.int64(breaks[i]) - start, 1))
            prefetch(slots, _home(heads[i], tails[i], len(slots)) * np.uint64(3))
            start = np.int64(breaks[i]) + 1
        for i in range(count):
            length = np.int64(breaks[i]) - at
            if length > 0:
                slot = _home(heads[i], tails[i], len(slots))
                while True:
                    if slots[slot, 0] == heads[i] and slots[slot, 1] == tails[i]:
                        if length <= _INLINE:
                            break
                        if _same_long_piece(data, at, table.text, table.starts[slots[slot, 2]], length):
                            break
                    elif slots[slot, 1] == 0:
                        slots[slot, 0], slots[slot, 1], slots[slot, 2] = heads[i], tails[i], known
                        place = table.starts[known]
                        for k in range(length):
                            table.text[place + k] = data[at + k]
                        table.text[place + length] = table.ending
                        known += 1
                        table.starts[known] = place + length + 1
                        break
                    slot = following(slot, len(slots))
                out[np.uint64(size)] = slots[slot, 2]
                size += 1
            kind = kinds[data[breaks[i]]]
            out[np.uint64(size)] = kind
            size += kind < 0
            at += length + 1
    return at, known, size


def new_batch() -> Array:
    return np.empty((3, _BATCH + 1), np.uint64)


@kernel
def rehash(old: Array, new: Array) -> None:
    for row in range(len(old)):
        if old[row, 1] != 0:
            slot = _home(old[row, 0], old[row, 1], len(new))
            while new[slot, 1] != 0:
                slot = following(slot, len(new))
            new[slot, 0], new[slot, 1], new[slot, 2] = old[row, 0], old[row, 1], old[row, 2]


@kernel
def expand_pieces(pieces: Ids, only: Ids, starts: Longs, words: Ids, out: Ids) -> int:
    """Replace piece i by words[starts[i] : starts[i + 1]], while `out` has room. Returns the full size.

    Most pieces are one word, which is quicker to find in only[i]. For the others that is NOT_ONE.
    """
    size = 0
    for piece in pieces:
        word = piece if piece < 0 else only[np.uint64(piece)]
        if word != NOT_ONE:
            if size < len(out):
                out[np.uint64(size)] = word
            size += 1
        else:
            for at in range(starts[np.uint64(piece)], starts[np.uint64(piece + 1)]):
                if size < len(out):
                    out[np.uint64(size)] = words[np.uint64(at)]
                size += 1
    return size


PAD = -2  # the number of the item that pads short sequences
_BIAS = 3  # added to the numbers in the tables, so that 0 means unused
_AHEAD = 16


@kernel
def number_integers(items: Longs, direct: Ids, slots: Array, known: int, new: Longs, out: Ids) -> int:
    """Write each item's number to `out`, and the items that were not yet `known` to `new`. Returns their count.

    Small items are looked up in `direct`. The others go in `slots`, an open-addressed table with rows of
    a key and its number, which must have room for all. Both start as zeros.
    """
    found = 0
    for at in range(len(items)):
        key, later = items[at], items[np.uint64(min(at + _AHEAD, len(items) - 1))]
        if np.uint64(later) < np.uint64(len(direct)):
            prefetch(direct, later)
        else:
            prefetch(slots, home(later, len(slots)) * np.uint64(2))
        if np.uint64(key) < np.uint64(len(direct)):
            number = np.int64(direct[np.uint64(key)])
            if number == 0:
                number = direct[np.uint64(key)] = known + found + _BIAS
                new[np.uint64(found)] = key
                found += 1
        else:
            slot = home(key, len(slots))
            while slots[slot, 0] != key and slots[slot, 1] != 0:
                slot = following(slot, len(slots))
            if slots[slot, 1] == 0:
                slots[slot, 0], slots[slot, 1] = key, known + found + _BIAS
                new[np.uint64(found)] = key
                found += 1
            number = slots[slot, 1]
        out[at] = number - _BIAS
    return found


@kernel
def rehash_integers(old: Array, new: Array) -> None:
    for row in range(len(old)):
        if old[row, 1] != 0:
            slot = home(old[row, 0], len(new))
            while new[slot, 1] != 0:
                slot = following(slot, len(new))
            new[slot, 0], new[slot, 1] = old[row, 0], old[row, 1]


@kernel
def mark_ends(ids: Ids, ends: Longs, marks: Ids, out: Ids) -> int:
    """Copy the ids but for PAD, with marks[i] after the first ends[i] of them. Returns the size of `out`."""
    size = start = 0
    for row in range(len(ends) + 1):
        stop = ends[row] if row < len(ends) else len(ids)
        for at in range(np.uint64(start), np.uint64(stop)):
            out[np.uint64(size)] = ids[at]
            size += ids[at] != PAD
        if row < len(ends):
            out[np.uint64(size)] = marks[row]
            size += 1
        start = stop
    return size
