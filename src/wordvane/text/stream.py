"""Collect blocks of ids into one stream, and count them."""

import numpy as np

from wordvane.arrays import Ids, Longs
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.kernels.stream import count_and_tidy
from wordvane.run import Run
from wordvane.spilling import Spool

MOST_BYTES_IN_MEMORY = 96 << 20


def id_spool(run: Run) -> Spool:
    return Spool(np.int32, min(MOST_BYTES_IN_MEMORY, run.memory // 8), run.temp_dir)


class StreamWriter:
    """Every line of the finished stream has at least one word, and exactly one end mark."""

    def __init__(self, run: Run) -> None:
        self._spool = id_spool(run)
        self._counts = np.zeros(0, np.int64)
        self._distinct = self._pending = 0

    @property
    def size(self) -> int:
        return self._spool.size

    def append(self, ids: Ids, distinct: int) -> None:
        """Add ids below `distinct`, and end marks."""
        if distinct > len(self._counts):
            self._counts = np.pad(self._counts, (0, 2 * distinct - len(self._counts)))
        self._distinct = distinct
        tidy = np.empty(len(ids) + 1, np.int32)
        size, self._pending = count_and_tidy(ids, self._pending, self._counts, tidy)
        leading_mark = self.size == 0 and size > 0 and tidy[0] < 0
        self._spool.append(tidy[int(leading_mark) : size])

    def finish(self) -> tuple[Ids, Longs]:
        if self.size:
            self._spool.append(np.array([DOCUMENT_END], np.int32))
        return self._spool.finish(), self._counts[: self._distinct]
