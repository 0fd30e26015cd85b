"""Notice that a mapped file was written over."""

import os
from pathlib import Path
from time import perf_counter
from typing import Any

from wordvane.errors import WordvaneError

_SECONDS_BETWEEN_CHECKS = 1e-4  # a check takes longer than a look-up


class MappedFile:
    """Writing into a mapped file, as `cp` does, would give old words new rows, or kill the process that reads them.

    A file that is deleted, or replaced by renaming as `save` does, stays whole for those who have it open.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._before, self._next_check = path.absolute(), path.stat(), 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        """Copied vectors are in memory, so they get None instead."""
        return type(None), ()

    def check(self) -> None:
        if (now := perf_counter()) < self._next_check:
            return
        try:
            status, before = self._path.stat(), self._before
        except OSError:
            status = before = self._before
        if os.path.samestat(status, before) and (status.st_size, status.st_mtime) != (before.st_size, before.st_mtime):
            raise WordvaneError(
                f"{self._path} was written over while it was open. Load it again. "
                "To replace a file that is in use, move the new one onto it, or load it with mmap=False."
            )
        self._next_check = now + _SECONDS_BETWEEN_CHECKS
