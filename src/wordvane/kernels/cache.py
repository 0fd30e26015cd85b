"""The cache of compiled kernels.

Numba's own cache has an index that processes race for, trusts whatever a file holds, and watches only the file that
defines a function. Here each entry is one file, named after all that its code depends on, with a checksum.
"""

import hashlib
import pickle
import secrets
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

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
