"""Notice that a memory-mapped file was overwritten."""

import os
import weakref
import zlib
from pathlib import Path
from time import perf_counter
from typing import Any

from wordvane.errors import WordvaneError

_SECONDS_BETWEEN_CHECKS = 1e-4  # a check takes longer than a look-up
# The head of a model file has the checksums of all its tensors. The samples tell other files apart.
_HEAD_BYTES, _SAMPLE_BYTES, _SAMPLES = 1 << 16, 1 << 12, 16


class MappedFile:
    """Watches a mapped file. Writing into it, as `cp` does, would give wrong rows or kill the process with SIGBUS.

    A file that is deleted, or replaced by renaming as `save` does, stays whole for those who have it open.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._next_check = path.absolute(), 0.0
        if os.name == "nt":  # Windows refuses to overwrite a mapped file
            self._next_check = float("inf")
            return
        # The descriptor follows the file when it is renamed.
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor).atexit = False
        self._status = self._current_status()
        self._size, self._fingerprint = self._status[0], self._current_fingerprint(self._status[0])

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of the vectors is in memory, so it has None in place of this object."""
        return type(None), ()

    def _current_status(self) -> tuple[int, int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _current_fingerprint(self, size: int) -> int:
        checksum = zlib.crc32(os.pread(self._descriptor, _HEAD_BYTES, 0))
        for sample in range(1, _SAMPLES + 1):
            start = max(size * sample // _SAMPLES - _SAMPLE_BYTES, 0)
            checksum = zlib.crc32(os.pread(self._descriptor, _SAMPLE_BYTES, start), checksum)
        return checksum

    def _has_changed(self) -> bool:
        try:
            if (status := self._current_status()) == self._status:
                return False
            # `touch`, `chmod` and backup programs change the times and leave the contents.
            if status[0] != self._size or self._current_fingerprint(self._size) != self._fingerprint:
                return True
        except OSError:  # another machine has removed it from a network drive
            return True
        self._status = status
        return False

    def check(self) -> None:
        """Raise an error if the file no longer has the contents that were loaded."""
        if (now := perf_counter()) < self._next_check:
            return
        if self._has_changed():
            raise WordvaneError(
                f"{self._path} was written over while it was open. Load it again. "
                "To replace a file that is in use, move the new one onto it, or load it with mmap=False."
            )
        self._next_check = now + _SECONDS_BETWEEN_CHECKS
