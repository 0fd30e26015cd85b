"""Count co-occurrences one row at a time, in a dense tally that stays in the cache.

A tally is an int64 for each word, with two levels of bits to put the used ones in order. All are 0 between rows.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from wordvane.arrays import Array, Ids, Longs
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.simd import Value, instruction, prefetch

_AHEAD = 8  # occurrences between asking for a window's text and using it


class Tally(NamedTuple):
    """Scratch space for the sums of one row."""

    sums: Longs
    bits: Array
    top_bits: Array


class Cells(NamedTuple):
    """Consecutive sparse rows: row r is `columns` and `sums` from starts[r] to starts[r + 1]."""

    starts: Longs
    columns: Ids
    sums: Longs


def new_tally(size: int) -> Tally:
    """An empty tally for `size` columns."""
    return Tally(np.zeros(size, np.int64), np.zeros(size // 64 + 1, np.uint64), np.zeros(size // 4096 + 1, np.uint64))


@instruction(types.uint64, types.uint64)
def _lowest_bit(builder: Value, bits: Value) -> Value:
    return builder.cttz(bits, ir.IntType(1)(1))


@kernel
def count_words(ids: Ids, counts: Longs) -> None:
    """Add each id's occurrences to `counts`, skipping end marks and ids outside the vocabulary."""
    for word in ids:
        if 0 <= word < len(counts):
            counts[np.uint64(word)] += 1


@kernel
def measure_lines(ids: Ids, longest: int, current: int) -> tuple[int, int]:
    """Update the length of the longest line so far, and that of the unfinished one."""
    for word in ids:
        current = 0 if word < 0 else current + 1
        longest = max(longest, current)
    return longest, current


@kernel
def drop_rare(ids: Ids, size: int, out: Ids) -> int:
    """Copy the end marks and the ids below `size`, and return how many they are."""
    kept = 0
    for word in ids:
        out[np.uint64(kept)] = word
        kept += word < size
    return kept


@kernel
def list_places(text: Ids, first: int, last: int, fill: Longs, places: Ids) -> None:
    """Append each place in [first, last) to its word's list, which goes on at places[fill[word]]."""
    for place in range(first, last):
        word = text[np.uint64(place)]
        if word >= 0:
            at = fill[np.uint64(word)]
            prefetch(places, at + 16)
            places[np.uint64(at)] = place
            fill[np.uint64(word)] = at + 1


@inline
def _add(sums: Longs, columns: Ids, end: int, column: int, amount: int) -> int:
    """Add to a cell, and list its column at `end` if it is new. Writes one place past the list."""
    before = sums[np.uint64(column)]
    sums[np.uint64(column)] = before + amount
    columns[np.uint64(end)] = column
    return end + (before == 0)


@inline
def _finish_row(tally: Tally, out: Cells, start: int, end: int) -> None:
    """Sort the listed columns, and move their sums out of the tally."""
    one, six = np.uint64(1), np.uint64(6)
    for at in range(start, end):
        column = np.uint64(out.columns[np.uint64(at)])
        tally.bits[column >> six] |= one << (column & np.uint64(63))
        tally.top_bits[column >> six >> six] |= one << (column >> six & np.uint64(63))
    to = np.uint64(start)
    for top in range(len(tally.top_bits)):
        groups, tally.top_bits[top] = tally.top_bits[top], 0
        while groups:
            group = np.uint64(top) << six | _lowest_bit(groups)
            groups &= groups - one
            bits, tally.bits[group] = tally.bits[group], 0
            while bits:
                column = group << six | _lowest_bit(bits)
                bits &= bits - one
                out.columns[to], out.sums[to] = column, tally.sums[column]
                tally.sums[column] = 0
                to += one


@kernel
def count_rows(
    text: Ids, places: Ids, starts: Longs, words: Longs, left: Longs, right: Longs, tally: Tally, out: Cells
) -> None:
    """Sum the windows around every place of `words`. `left` and `right` hold the weight of each distance from 1.

    A word's places run from starts[word] to starts[word + 1], and each has a whole window inside `text`.
    """
    sums, columns, end = tally.sums, out.columns, 0
    for row in range(len(words)):
        out.starts[row] = end
        for at in range(starts[words[row]], starts[words[row] + 1]):
            soon = places[np.uint64(min(at + _AHEAD, len(places) - 1))]
            prefetch(text, soon - 8)
            prefetch(text, soon + 8)
            place = places[np.uint64(at)]
            for gap in range(len(left)):
                context = text[np.uint64(place - 1 - gap)]
                if context < 0:
                    break
                end = _add(sums, columns, end, context, left[gap])
            for gap in range(len(right)):
                context = text[np.uint64(place + 1 + gap)]
                if context < 0:
                    break
                end = _add(sums, columns, end, context, right[gap])
        _finish_row(tally, out, out.starts[row], end)
    out.starts[len(words)] = end


@kernel
def merge_rows(starts: Longs, columns: Ids, sums: Longs, tally: Tally, out: Cells) -> None:
    """Add up several counts of the same rows. starts[part] holds one part's offsets into `columns` and `sums`."""
    end, rows = 0, len(out.starts) - 1
    for row in range(rows):
        out.starts[row] = end
        for part in range(len(starts)):
            for at in range(starts[part, row], starts[part, row + 1]):
                end = _add(tally.sums, out.columns, end, columns[np.uint64(at)], sums[np.uint64(at)])
        _finish_row(tally, out, out.starts[row], end)
    out.starts[rows] = end
