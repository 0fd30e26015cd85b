"""Names for the array types that the layers pass to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Ids = NDArray[np.int32]
Longs = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]


def sealed(array: Array) -> Array:
    """A read-only view. `Vectors` takes such a matrix without copying it."""
    view = array.view()
    view.flags.writeable = False
    return view
