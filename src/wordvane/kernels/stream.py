"""Passes over the id stream: word ids from 0, and negative end marks."""

import numpy as np

from wordvane.arrays import Bytes, Ids, Longs
from wordvane.kernels.jit import kernel
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.kernels.simd import load, prefetch, store
from wordvane.kernels.target import LANES

SPELLING_ROOM = 4 * LANES  # bytes are copied a vector at a time, so both buffers need this many to spare
_AHEAD = 24


@kernel
def count_and_tidy(ids: Ids, pending: int, counts: Longs, out: Ids, empty: Longs) -> tuple[int, int, int, int]:
    """Count the words and copy them to `out`, with one end mark (the strongest) for each run of marks.

    A mark is written only when a word follows. `pending` is the mark still owed, or 0. The numbers of the records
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
    """Write words from ids[at] on until `out` has `enough` bytes. Returns their number, and the next place."""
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
