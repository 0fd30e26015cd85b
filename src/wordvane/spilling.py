"""Arrays kept within a limit of memory. The rest goes to anonymous files, which even a kill cannot leave behind."""

import os
import tempfile
import threading
import weakref
from contextlib import suppress
from io import BufferedRandom
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from wordvane import machine
from wordvane.arrays import Array, Bytes
from wordvane.errors import file_errors

_ON_DISK = Path("/var/tmp")


def _default_folder() -> Path:
    """The system's temporary folder, or /var/tmp if that one is in memory, where spilling would free nothing."""
    usual = Path(tempfile.gettempdir())
    if machine.is_in_memory(usual) and os.access(_ON_DISK, os.W_OK | os.X_OK) and not machine.is_in_memory(_ON_DISK):
        return _ON_DISK
    return usual


def _place(folder: Path | None) -> str:
    return f"the temporary folder {folder} (--temp-dir)" if folder else "the system's temporary folder (--temp-dir)"


def check_folder(folder: Path) -> None:
    """Check that temporary files can be written, before any work needs them."""
    with file_errors("spill data to", _place(folder)):
        tempfile.TemporaryFile(dir=folder).close()


def _spill_file(owner: object, folder: Path | None) -> BufferedRandom:
    file = tempfile.TemporaryFile(dir=folder or _default_folder())  # noqa: SIM115
    weakref.finalize(owner, _discard, file)
    return file


def _discard(file: BufferedRandom) -> None:
    with suppress(OSError):  # closing flushes, which fails again on a full disk
        file.close()


class Spool:
    """An array built by appending: in memory up to `limit` bytes, then in an anonymous temporary file."""

    def __init__(self, dtype: DTypeLike, limit: int, folder: Path | None) -> None:
        self.size = 0
        self._memory = np.empty(0, dtype)
        self._most, self._folder = limit // self._memory.itemsize, folder
        self._file: BufferedRandom | None = None

    def append(self, values: Array) -> None:
        start, self.size = self.size, self.size + len(values)
        if self.size <= self._most:
            if self.size > len(self._memory):
                # Pages that are never touched cost nothing, so growing in large steps saves copies.
                held, self._memory = self._memory[:start], np.empty(min(16 * self.size, self._most), self._memory.dtype)
                self._memory[:start] = held
            self._memory[start : self.size] = values
            return
        with file_errors("spill data to", _place(self._folder)):
            if self._file is None:
                self._file = _spill_file(self, self._folder)
                self._file.write(self._memory[:start].data)
                self._memory = np.empty(0, self._memory.dtype)
            self._file.write(np.ascontiguousarray(values, self._memory.dtype).data)
            self._file.flush()

    def finish(self) -> Array:
        """The whole array, writable. A spilled one is mapped, and its file goes when the array does."""
        if self._file is None:
            return self._memory[: self.size]
        with self._file:
            return np.asarray(np.memmap(self._file, self._memory.dtype, "r+"))


class SpillStore:
    """Holds the first `limit` bytes in memory, and all the rest in one anonymous temporary file. Threads may share it.

    The file is read and never mapped, since mapped pages would count as the process's memory.
    """

    def __init__(self, limit: int, folder: Path | None) -> None:
        self._room, self._folder = limit, folder
        self._items: list[Bytes | range] = []
        self._file: BufferedRandom | None = None
        self._lock = threading.Lock()

    def put(self, data: Bytes) -> int:
        """Take ownership of the bytes, and return their key in the store."""
        with self._lock:
            self._room -= len(data)
            self._items.append(data if self._room >= 0 else self._spill(data))
            return len(self._items) - 1

    def _spill(self, data: Bytes) -> range:
        with file_errors("spill data to", _place(self._folder)):
            if self._file is None:
                self._file = _spill_file(self, self._folder)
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
        with self._lock, file_errors("read spilled data from", _place(self._folder)):
            self._file.seek(item.start)
            self._file.readinto(data.data)
        return data

    def clear(self) -> None:
        """Free the memory and the disk space."""
        self._items.clear()
        if self._file is not None:
            _discard(self._file)
