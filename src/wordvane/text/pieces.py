"""Numbers for the distinct pieces of some bytes."""

import numpy as np

from wordvane.arrays import Array, Ids
from wordvane.kernels import pieces
from wordvane.kernels.pieces import PADDING, PieceTable

_FIRST_SLOTS = 1 << 14
_MANY_SLOTS = 1 << 18  # from here on, memory matters more than the cost of growing


class PieceNumbers:
    """Numbers count from 0 in order of first appearance. `ending` follows each piece in `text`."""

    def __init__(self, ending: bytes) -> None:
        self._table = PieceTable(
            np.zeros((_FIRST_SLOTS, 3), np.uint64), np.zeros(_FIRST_SLOTS, np.int64), np.empty(0, np.uint8), ord(ending)
        )
        self._batch, self._known = pieces.new_batch(), 0

    def __len__(self) -> int:
        return self._known

    @property
    def text_size(self) -> int:
        return int(self._table.starts[self._known])

    def text(self, first: int = 0) -> bytes:
        """The pieces from this number on."""
        return self._table.text[self._table.starts[first] : self.text_size].tobytes()

    def number(self, data: bytes, kinds: Array) -> Ids:
        """The pieces' numbers and the end marks. `kinds` says what each byte is, as for `number_pieces`."""
        padded = np.frombuffer(data + bytes([np.argmax(kinds == pieces.SPACE)]) * (1 + PADDING), np.uint8)
        if (used := self.text_size) + len(padded) > len(self._table.text):
            text = np.empty(2 * (used + len(padded)), np.uint8)
            text[:used] = self._table.text[:used]
            self._table = self._table._replace(text=text)
        out, at, size = np.empty(len(padded), np.int32), 0, 0
        while True:
            at, self._known, size = pieces.number_pieces(
                padded, at, kinds, self._table, self._known, self._batch, out, size
            )
            if at > len(data):
                return out[:size].copy()
            self._grow()

    def _grow(self) -> None:
        old = self._table
        capacity = len(old.slots) * (4 if len(old.slots) < _MANY_SLOTS else 2)
        self._table = old._replace(slots=np.zeros((capacity, 3), np.uint64), starts=np.zeros(capacity, np.int64))
        self._table.starts[: self._known + 1] = old.starts[: self._known + 1]
        pieces.rehash(old.slots, self._table.slots)


def byte_kinds(spaces: bytes) -> Array:
    kinds = np.full(256, pieces.TEXT, np.int8)
    kinds[list(spaces)] = pieces.SPACE
    return kinds
