"""The stream of ids: collect and count it, and go through it in bounded memory."""

import mmap
from collections.abc import Iterator

import numpy as np

from wordvane.arrays import Array, Ids, Longs
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.kernels.stream import count_and_tidy, renumber
from wordvane.run import Run
from wordvane.spilling import Spool

MOST_BYTES_IN_MEMORY = 96 << 20
PART_IDS = 1 << 19  # at a time, so that temporary arrays stay small


def id_spool(run: Run) -> Spool:
    return Spool(np.int32, min(MOST_BYTES_IN_MEMORY, run.memory // 8), run.temp_dir)


class StreamWriter:
    """Every line of the finished stream has at least one word, and exactly one end mark."""

    def __init__(self, run: Run) -> None:
        self._spool, self._empty = id_spool(run), Spool(np.int64, run.memory // 32, run.temp_dir)
        self._counts = np.zeros(0, np.int64)
        self._distinct = self._records = 0
        self._pending = DOCUMENT_END

    def append(self, ids: Ids, distinct: int) -> None:
        """Add ids below `distinct`, and end marks."""
        if distinct > len(self._counts):
            self._counts = np.pad(self._counts, (0, 2 * distinct - len(self._counts)))
        self._distinct = distinct
        tidy, empty = np.empty(len(ids) + 1, np.int32), np.empty(len(ids), np.int64)
        size, self._pending, records, empties = count_and_tidy(ids, self._pending, self._counts, tidy, empty)
        self._spool.append(tidy[0 if self._spool.size else 1 : size])  # the very first mark ends nothing
        self._empty.append(empty[:empties] + self._records)
        self._records += records

    def finish(self) -> tuple[Ids, Longs]:
        """The stream, and the count of each id."""
        if self._spool.size:
            self._spool.append(np.array([DOCUMENT_END], np.int32))
        return self._spool.finish(), self._counts[: self._distinct]

    def empty_records(self) -> Longs:
        """The numbers of the records that had no word, and so are not in the stream."""
        return self._empty.finish()


def release(part: Array) -> None:
    """If this is a part of a spilled stream, stop its pages counting as the process's memory. The file keeps them."""
    owner: object = part
    while isinstance(owner, np.ndarray):
        whole, owner = owner, owner.base
    if isinstance(owner, mmap.mmap) and len(part) and hasattr(owner, "madvise"):
        start = part.ctypes.data - whole.ctypes.data
        owner.madvise(mmap.MADV_DONTNEED, start - start % mmap.PAGESIZE, start % mmap.PAGESIZE + part.nbytes)


def parts(ids: Ids, overlap: int = 0) -> Iterator[Ids]:
    """Views of the stream, each released when the next is asked for."""
    for start in range(0, len(ids), PART_IDS):
        yield (part := ids[start : start + PART_IDS + overlap])
        release(part)


def writable_copy(ids: Ids, run: Run) -> Ids:
    spool = id_spool(run)
    for part in parts(ids):
        spool.append(part)
    return spool.finish()


def renumber_all(ids: Ids, new_ids: Ids, vocabulary: int, run: Run | None) -> tuple[int, bool]:
    """`renumber` on the threads. Two words on either side of a cut between parts do not count as a pair."""

    def work(part: Ids) -> tuple[int, bool]:
        tally = renumber(part, new_ids, vocabulary)
        release(part)
        return tally

    tallies = list((run.map if run else map)(work, np.split(ids, range(PART_IDS, len(ids), PART_IDS))))
    return sum(lines for lines, _ in tallies), any(paired for _, paired in tallies)
