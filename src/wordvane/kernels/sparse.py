"""Products of a CSR matrix with a dense one whose rows are whole cache lines."""

from wordvane.arrays import Array, Floats
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.simd import LINE, Value, add, fma, load, splat, store
from wordvane.kernels.target import LANES

_UPPER = LINE - LANES  # where a line's second vector starts; 0 if one vector holds the line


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
def multiply(starts: Array, columns: Array, values: Floats, dense: Floats, out: Floats) -> None:
    """out = A @ dense, where A is the rows between `starts`."""
    width = dense.shape[1]
    for row in range(len(starts) - 1):
        cells, weights = columns[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]
        for line in range(0, width, LINE):
            low, high = _gather(cells, weights, dense, line)
            store(out, row * width + line, low)
            store(out, row * width + line + _UPPER, high)


@kernel
def add_gram_product(starts: Array, columns: Array, values: Floats, dense: Floats, out: Floats) -> None:
    """out += A.T @ (A @ dense), reading A once and needing no transposed copy."""
    width = dense.shape[1]
    for row in range(len(starts) - 1):
        cells, weights = columns[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]
        for line in range(0, width, LINE):
            low, high = _gather(cells, weights, dense, line)
            for cell in range(len(cells)):
                place, value = cells[cell] * width + line, splat(weights[cell])
                store(out, place, fma(value, low, load(out, place)))
                if _UPPER:
                    store(out, place + _UPPER, fma(value, high, load(out, place + _UPPER)))
