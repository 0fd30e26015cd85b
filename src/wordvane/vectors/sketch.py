"""A quarter-size copy of a matrix, which rules out nearly all rows of a search and never a right one."""

import numpy as np

from wordvane.arrays import Floats
from wordvane.vectors.search import in_parts, inverse

_LEVELS = 127
_PADDING = 64  # columns, so that the kernel's loop has no remainder
_VALUES_A_BLOCK = 1 << 16


class Sketch:
    """Each row at unit length, as whole multiples of its own step."""

    def __init__(self, matrix: Floats, inverse_norms: Floats) -> None:
        size, dim = matrix.shape
        self._codes, self._steps = np.zeros((size, dim + -dim % _PADDING), np.int8), np.empty(size, np.float32)
        height = _VALUES_A_BLOCK // dim + 1
        for block in (slice(start, start + height) for start in range(0, size, height)):
            units = matrix[block] * inverse_norms[block, None]
            self._steps[block] = np.abs(units).max(axis=1) / _LEVELS
            units *= inverse(self._steps[block])[:, None]
            self._codes[block, :dim] = np.rint(units, out=units)

    def ceilings(self, direction: Floats) -> Floats:
        """For each row, a number that its cosine with a unit vector cannot exceed."""
        from wordvane.kernels.sketch import rounded_dots

        sizes, dim = np.abs(direction), len(direction)
        scale = min(32_000 / sizes.max(initial=1e-9), 2**30 / _LEVELS / sizes.sum(initial=1e-9))  # to int16; to int32
        rounded, ceilings = np.zeros(self._codes.shape[1], np.int16), np.empty(len(self._codes), np.float32)
        rounded[:dim] = np.rint(direction * scale)
        in_parts(lambda codes, out: rounded_dots(codes, rounded, out), self._codes, ceilings)
        # Each code and each rounded value is off by at most a half. The rest covers the rounding of float32.
        ceilings += scale * sizes.sum() * (0.501 + 2e-5 * dim) + 0.51 * _LEVELS * dim
        ceilings *= self._steps
        ceilings /= scale
        return ceilings
