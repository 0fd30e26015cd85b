"""The decorators that compile kernels, and the cache of their machine code.

Numba's own cache has an index that processes race for, trusts whatever a file holds, and watches only the file that
defines a function. Here each entry is one file, named after all that its code depends on, with a checksum.
"""

import hashlib
import pickle
import secrets
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import register_jitable

from wordvane.kernels.target import LANES

_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
_BUILD = _SOURCES.hexdigest(), numba.__version__, llvmlite.__version__, LANES, bool(numba.config.BOUNDSCHECK)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


class Cache(FunctionCache):  # type: ignore[misc]
    """A missing or damaged entry, or a full disk, only means compiling again."""

    def _entry(self, signature: Any, codegen: Any) -> Path:
        # Numba's key holds the argument types, the CPU with its features, and the function's bytecode.
        digest = hashlib.sha256(repr((_BUILD, self._index_key(signature, codegen))).encode()).hexdigest()
        return Path(self.cache_path, f"{self._impl.filename_base}.{digest[:24]}.nbc")

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # Numba's own also imports all that it can compile, which takes longer
        with suppress(OSError):
            data = self._entry(sig, target_context.codegen()).read_bytes()
            if data[4:] and data[:4] == _checksum(data[4:]):
                found = self._impl.rebuild(target_context, pickle.loads(data[4:]))
                return found if found.signature.args == tuple(sig) else None  # two types can have one name
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if not self._impl.check_cachable(data):
            return
        entry, code = self._entry(sig, data.codegen), dumps(self._impl.reduce(data))
        draft = entry.with_suffix(f".{secrets.token_hex(4)}.tmp")
        with suppress(OSError):
            try:
                draft.write_bytes(_checksum(code) + code)
                draft.replace(entry)
            finally:
                draft.unlink(missing_ok=True)


Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    # Sums may be reordered and fused, but NaN and infinity keep their meaning, so divergence shows.
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
    # No reference counts, which threads would fight over in inner loops. Kernels cannot allocate or
    # return arrays. Numba has no public switch for this, so pyproject.toml bounds its version.
    "_nrt": False,
}


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code for later runs."""
    compiled = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = Cache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Make a function a part of the kernels that call it."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    def __init__(self, announce: Callable[[], None]) -> None:
        self.pending = [announce]

    def on_start(self, _: object) -> None:
        if self.pending:
            self.pending.pop()()

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def on_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if a kernel is missing from the cache."""
    with event.install_listener("numba:compile", _FirstCompilation(announce)):
        yield
