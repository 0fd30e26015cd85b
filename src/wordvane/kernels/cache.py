"""Numba's cache of machine code, made quicker to open and unable to end a run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pickle import UnpicklingError
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class Cache(FunctionCache):  # type: ignore[misc]
    @contextmanager
    def _guard_against_spurious_io_errors(self) -> Iterator[None]:
        """A full disk, or a file that a power cut left short, only means compiling again."""
        with suppress(OSError, EOFError, UnpicklingError):
            yield

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # Numba's own also imports all that it can compile, which takes longer
        with self._guard_against_spurious_io_errors():
            found = self._load_overload(sig, target_context)
            # Two processes that compile other types at the same moment can choose the same file.
            return found if found and found.signature.args == tuple(sig) else None
        return None
