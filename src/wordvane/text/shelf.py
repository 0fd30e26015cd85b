"""Arrays put aside for later, within a limit of memory."""

import tempfile
import threading
import weakref
from contextlib import suppress
from io import BufferedRandom
from pathlib import Path

import numpy as np

from wordvane.arrays import Bytes
from wordvane.errors import file_errors

_PLACE = "the temporary folder (--temp-dir)"


class Shelf:
    """Holds the first `limit` bytes in memory, and all the rest in one anonymous temporary file. Threads may share it.

    The file is read and never mapped, since mapped pages would count as the process's memory.
    """

    def __init__(self, limit: int, folder: Path | None) -> None:
        self._room, self._folder = limit, folder
        self._items: list[Bytes | range] = []
        self._file: BufferedRandom | None = None
        self._lock = threading.Lock()

    def put(self, data: Bytes) -> int:
        """Take the bytes over, and return the number to ask for them by."""
        with self._lock:
            self._room -= len(data)
            self._items.append(data if self._room >= 0 else self._spill(data))
            return len(self._items) - 1

    def _spill(self, data: Bytes) -> range:
        with file_errors("spill data to", _PLACE):
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
                weakref.finalize(self, _discard, self._file)
            start = self._file.seek(0, 2)
            self._file.write(data.data)
            self._file.flush()
        return range(start, start + len(data))

    def get(self, number: int, part: slice = slice(None)) -> Bytes:
        item = self._items[number][part]
        if not isinstance(item, range):
            return item
        assert self._file is not None
        data = np.empty(len(item), np.uint8)
        with self._lock, file_errors("read spilled data from", _PLACE):
            self._file.seek(item.start)
            self._file.readinto(data.data)
        return data

    def clear(self) -> None:
        """Give the memory and the disk space back now."""
        self._items.clear()
        if self._file is not None:
            _discard(self._file)


def _discard(file: BufferedRandom) -> None:
    with suppress(OSError):  # closing flushes, which fails again on a full disk
        file.close()
