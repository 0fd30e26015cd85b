"""An int8 copy of a matrix, which rules out nearly all rows of a search and never a right one."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from wordvane.arrays import Floats
from wordvane.vectors.search import in_parts, inverse

_LEVELS = 127
_PADDING = 64  # columns, so that the kernel's loop has no remainder
_VALUES_A_BLOCK = 1 << 18

# A fork waits for a build, since the child would inherit a half-imported Numba and locks that nobody releases.
_BUILDING = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_BUILDING.acquire, after_in_parent=_BUILDING.release, after_in_child=_BUILDING.release)


class _CancelledError(Exception):
    """The program is ending, and should not wait for the sketch."""


class Sketch:
    """The rows at unit length, each quantised to whole multiples of its own step."""

    def __init__(self, matrix: Floats, inverse_norms: Floats, check: Callable[[], None] = lambda: None) -> None:
        size, dim = matrix.shape
        self._codes, self._steps = np.zeros((size, dim + -dim % _PADDING), np.int8), np.empty(size, np.float32)
        height = _VALUES_A_BLOCK // dim + 1
        for block in (slice(start, start + height) for start in range(0, size, height)):
            check()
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


def build_in_background(matrix: Floats, inverse_norms: Floats, deliver: Callable[[Sketch], None]) -> None:
    """Make a sketch and load its kernel on another thread, so that no query waits for either."""

    def check() -> None:
        if not threading.main_thread().is_alive():
            raise _CancelledError

    def build() -> None:
        with _BUILDING, suppress(MemoryError, _CancelledError):  # queries then go on without a sketch
            sketch = Sketch(matrix, inverse_norms, check)
            check()
            from wordvane.kernels.sketch import rounded_dots

            rounded_dots(np.zeros((2, _PADDING), np.int8), np.zeros(_PADDING, np.int16), np.empty(2, np.float32))
            deliver(sketch)

    threading.Thread(target=build, name="wordvane-sketch", daemon=False).start()
