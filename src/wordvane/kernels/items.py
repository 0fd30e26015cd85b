"""Number integer items, and mark where their sequences end."""

import numpy as np

from wordvane.arrays import Array, Ids, Longs
from wordvane.kernels.hashing import following, home
from wordvane.kernels.jit import kernel
from wordvane.kernels.simd import prefetch

PAD = -2  # the number of the item that fills up short sequences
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
