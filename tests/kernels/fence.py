"""Make a kernel crash if it reaches outside an array: it is given copies that lie against inaccessible pages."""

import ctypes
import mmap
import threading
from contextlib import contextmanager

import numpy as np
from numba.core.registry import CPUDispatcher

GUARD = 1 << 24  # bytes; wide, since a wrong row lies far from its matrix

_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def _fenced_copy(array, side):
    low, high = np.lib.array_utils.byte_bounds(array) if array.size else (array.ctypes.data,) * 2
    spare = (low - high) % mmap.PAGESIZE
    area = np.frombuffer(mmap.mmap(-1, high - low + spare + 2 * GUARD, mmap.MAP_PRIVATE), np.uint8)
    assert _protect(area[:GUARD].ctypes.data, GUARD, 0) == _protect(area[-GUARD:].ctypes.data, GUARD, 0) == 0
    offset = GUARD + (spare if side == "after" else 0) + array.ctypes.data - low
    copy = np.ndarray(array.shape, array.dtype, area, offset, array.strides)
    copy[...] = array
    copy.flags.writeable = array.flags.writeable
    return copy


def _replaced(value, side, copies):
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_replaced(part, side, copies) for part in value)
    if not isinstance(value, np.ndarray):
        return value
    if id(value) not in copies:
        copies[id(value)] = value, _fenced_copy(value, side)
    return copies[id(value)][1]


@contextmanager
def fence(side):
    """Put the pages "before" or "after" every array of every call. Yields the names of the kernels called."""
    call, one_at_a_time, called = CPUDispatcher.__call__, threading.Lock(), set()

    def fenced_call(kernel, *arguments):
        copies = {}
        with one_at_a_time:
            called.add(kernel.__name__)
            result = call(kernel, *_replaced(arguments, side, copies))
            for array, copy in copies.values():
                if array.flags.writeable:
                    array[...] = copy
                else:  # SIMD stores ignore the flag
                    assert array.tobytes() == copy.tobytes(), f"{kernel.__name__} wrote to a read-only array"
        return result

    CPUDispatcher.__call__ = fenced_call
    try:
        yield called
    finally:
        del CPUDispatcher.__call__
