"""Split CSV and TSV text into cells. The text is whole lines, each ending with a line feed."""

import numpy as np

from wordvane.arrays import Bytes, Longs
from wordvane.kernels.jit import inline, kernel

CELL_END = 0  # text holds no NUL
_QUOTE, _LINE_FEED, _BLANK = ord('"'), ord("\n"), ord(" ")


@inline
def _closing_quote(data: Bytes, at: int) -> int:
    """The first quote from `at` on that is not doubled, or the end of the data."""
    while at < len(data):
        if data[np.uint64(at)] == _QUOTE:
            if data[np.uint64(at + 1)] != _QUOTE:
                break
            at += 1
        at += 1
    return at


@inline
def _are_rows(data: Bytes, at: int, last: int, delimiter: int) -> bool:
    """Whether the lines from `at` to the one that holds `last` are several, and alike in their cells."""
    lines = first = count = 0
    while True:
        if data[at] == _LINE_FEED:
            first = first if lines else count
            if count == 0 or count != first:
                return False
            if at > last:
                return lines > 0
            if data[at + 1] == delimiter:  # indented, as code is
                return False
            lines, count = lines + 1, 0
        count += data[at] == delimiter
        at += 1


@kernel
def split_cells(
    data: Bytes, delimiter: int, loose: bool, final: bool, bounds: Longs, row_ends: Longs
) -> tuple[int, int, bool]:
    """Write where each cell starts and stops to the rows of `bounds`, and the cells so far to `row_ends`.

    A quoted cell's bounds leave its quotes out, and its start is written as ~start. Where quotes are `loose`,
    one that makes no sense as a quote is text. Unless the data is `final`, it may end inside a cell.
    Returns the bytes and the number of the whole rows, and whether a bad quote follows them.
    """
    at = done = cells = rows = 0
    while at < len(data):
        start = at
        while data[np.uint64(at)] == _BLANK:
            at += 1
        stop = -1
        if data[np.uint64(at)] == _QUOTE:
            after = closing = _closing_quote(data, at + 1)
            if closing == len(data) and not final:
                break
            if closing < len(data):
                after += 1
                while data[np.uint64(after)] == _BLANK:
                    after += 1
            closed = closing < len(data) and (data[after] == delimiter or data[after] == _LINE_FEED)
            if closed and not (loose and _are_rows(data, done, closing, delimiter)):
                start, stop, at = ~(at + 1), closing, after
            elif not loose:
                return done, rows, True
        if stop < 0:
            while data[np.uint64(at)] != delimiter and data[np.uint64(at)] != _LINE_FEED:
                at += 1
            stop = at
        bounds[cells, 0], bounds[cells, 1] = start, stop
        cells += 1
        at += 1
        if data[np.uint64(at - 1)] == _LINE_FEED:
            row_ends[rows] = cells
            rows, done = rows + 1, at
    return done, rows, False


@kernel
def copy_cells(data: Bytes, bounds: Longs, out: Bytes) -> int:
    """Write the text of each cell to `out`, followed by CELL_END. Returns the size."""
    size = np.uint64(0)
    for cell in range(len(bounds)):
        quoted = bounds[cell, 0] < 0
        start = np.uint64(~bounds[cell, 0] if quoted else bounds[cell, 0])
        length, quotes = np.uint64(bounds[cell, 1]) - start, False
        for at in range(length):
            out[size + at] = data[start + at]
            quotes |= data[start + at] == _QUOTE
        if quoted and quotes:
            doubled = False
            for at in range(start, start + length):
                out[size] = data[at]
                doubled = data[at] == _QUOTE and not doubled
                size += np.uint64(not doubled)
        else:
            size += length
        out[size] = CELL_END
        size += np.uint64(1)
    return np.int64(size)
