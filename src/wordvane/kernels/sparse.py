"""Loops over rows of a sparse matrix. The rows of a dense factor are whole cache lines."""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.simd import LINE, Value, add, fma, load, splat, store
from wordvane.kernels.target import LANES

_UPPER = LINE - LANES  # where a line's second vector starts; 0 if one vector holds the line
_CLEARLY_MORE = 1 + 1e-6  # than an offset, given that the values were rounded to float32


class Band(NamedTuple):
    """Consecutive rows in CSR form."""

    first: int  # the number of its first row in the whole matrix
    starts: Array
    columns: Array
    values: Floats


class Margins(NamedTuple):
    """The sums of a matrix's rows and of its columns, and each row's sum of squares."""

    rows: Array
    columns: Array
    row_squares: Array


class Scaling(NamedTuple):
    """Turns the cell x into x * row scale * column scale - row offset * column offset."""

    row_scales: Array
    column_scales: Array
    row_offsets: Array
    column_offsets: Array


@inline
def _row(band: Band, row: int) -> tuple[Array, Floats]:
    start, stop = band.starts[row], band.starts[row + 1]
    return band.columns[start:stop], band.values[start:stop]


@inline
def _gather(columns: Array, values: Floats, dense: Floats, line: int) -> tuple[Value, Value]:
    """A sparse row times one line of each dense row. Two sums in turn hide the latency of adding."""
    width = dense.shape[1]
    low = high = other_low = other_high = splat(0)
    for pair in range(len(columns) >> 1):
        first, second = columns[2 * pair] * width + line, columns[2 * pair + 1] * width + line
        value, other = splat(values[2 * pair]), splat(values[2 * pair + 1])
        low, high = fma(value, load(dense, first), low), fma(value, load(dense, first + _UPPER), high)
        other_low = fma(other, load(dense, second), other_low)
        other_high = fma(other, load(dense, second + _UPPER), other_high)
    if len(columns) & 1:
        last, value = columns[-1] * width + line, splat(values[-1])
        low, high = fma(value, load(dense, last), low), fma(value, load(dense, last + _UPPER), high)
    return add(low, other_low), add(high, other_high)


@kernel
def multiply(band: Band, dense: Floats, out: Floats) -> None:
    """out = band @ dense."""
    width = dense.shape[1]
    for row in range(len(band.starts) - 1):
        cells, weights = _row(band, row)
        for line in range(0, width, LINE):
            low, high = _gather(cells, weights, dense, line)
            store(out, row * width + line, low)
            store(out, row * width + line + _UPPER, high)


@kernel
def add_gram_product(band: Band, dense: Floats, out: Floats) -> None:
    """out += band.T @ (band @ dense), reading the band once and needing no transposed copy."""
    width = dense.shape[1]
    for row in range(len(band.starts) - 1):
        cells, weights = _row(band, row)
        for line in range(0, width, LINE):
            low, high = _gather(cells, weights, dense, line)
            for cell in range(len(cells)):
                place, value = cells[cell] * width + line, splat(weights[cell])
                store(out, place, fma(value, low, load(out, place)))
                if _UPPER:
                    store(out, place + _UPPER, fma(value, high, load(out, place + _UPPER)))


@kernel
def add_margins(band: Band, out: Margins) -> None:
    """Add a band's sums to `out`."""
    for row in range(len(band.starts) - 1):
        cells, weights = _row(band, row)
        total = squares = 0.0
        for cell in range(len(cells)):
            value = np.float64(weights[cell])
            total, squares = total + value, squares + value * value
            out.columns[cells[cell]] += value
        out.rows[band.first + row], out.row_squares[band.first + row] = total, squares


@kernel
def keep_positive(band: Band, scaling: Scaling, out: Band) -> None:
    """Scale the cells, and copy those that are then above 0."""
    kept = out.starts[0] = 0
    for row in range(len(band.starts) - 1):
        cells, weights = _row(band, row)
        row_scale, row_offset = scaling.row_scales[band.first + row], scaling.row_offsets[band.first + row]
        for cell in range(len(cells)):
            value = weights[cell] * row_scale * scaling.column_scales[cells[cell]]
            offset = row_offset * scaling.column_offsets[cells[cell]]
            out.columns[kept], out.values[kept] = cells[cell], value - offset
            kept += value > offset * _CLEARLY_MORE
        out.starts[row + 1] = kept
