"""The array types that the layers pass to each other, and views of them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Ids = NDArray[np.int32]
Longs = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]

_BYTES_A_PIECE = 1 << 20


def sealed(array: Array) -> Array:
    """A read-only view. `Vectors` takes such a matrix without copying it."""
    view = array.view()
    view.flags.writeable = False
    return view


def contiguous_pieces(array: Array) -> Iterator[Array]:
    """The rows, a few at a time, so that a view with gaps is never copied whole."""
    step = _BYTES_A_PIECE // max(array[:1].nbytes, 1) + 1
    return (np.ascontiguousarray(array[start : start + step]) for start in range(0, len(array), step))
