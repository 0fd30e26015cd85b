"""The array types that the layers pass to each other, and read-only views of arrays and word lists."""

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from wordvane.errors import WordvaneError

Array = NDArray[Any]
Floats = NDArray[np.float32]
Ids = NDArray[np.int32]
Longs = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]

_BYTES_A_PIECE = 1 << 18
_ROWS_A_BATCH = 4096


def sealed(array: Array) -> Array:
    """A read-only view. `Vectors` takes such a matrix without copying it."""
    view = array.view()
    view.flags.writeable = False
    return view


class WordList(list[str | int]):
    """A list that cannot be changed in place, since that would give words the vectors of other words."""

    __slots__ = ()

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise WordvaneError(
            "words is read-only, since its order is that of the rows. Use sorted(words) or list(words) for a copy, "
            "and wordvane.Vectors(words, matrix) for other vectors."
        )

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is a plain list."""
        return list, (), None, iter(self)


def row_batches(size: int) -> list[slice]:
    """Slices that cover this many rows, so that arithmetic on a matrix needs only small temporary arrays."""
    return [slice(start, start + _ROWS_A_BATCH) for start in range(0, size, _ROWS_A_BATCH)]


def contiguous_pieces(array: Array) -> Iterator[Array]:
    """The rows, a few at a time, so that a view with gaps is never copied whole."""
    step = _BYTES_A_PIECE // max(array[:1].nbytes, 1) + 1
    return (np.ascontiguousarray(array[start : start + step]) for start in range(0, len(array), step))
