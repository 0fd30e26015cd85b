"""The files that keep kernels' machine code between runs.

Each entry is one file, named after all that its code depends on, with a checksum. A missing or damaged entry, or a full
disk, only means compiling again.
"""

import functools
import hashlib
import os
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from llvmlite.binding import get_process_triple

from wordvane.kernels.target import LANES

_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
_TOOLS = numba.__version__, llvmlite.__version__, sys.implementation.cache_tag, get_process_triple()
_BUILD = _SOURCES.hexdigest(), _TOOLS, LANES, bool(numba.config.BOUNDSCHECK)


def is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _places(sources: Path) -> Iterator[Path]:
    name = f"{sources.name}_{hashlib.sha256(os.fsencode(sources)).hexdigest()[:16]}"
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, name).absolute()
    if sources.is_dir():  # a frozen program has no sources
        yield sources / "__pycache__"
    import platformdirs

    with suppress(RuntimeError):  # a container's user may have no home
        if (own := platformdirs.user_cache_path("wordvane")).is_absolute():
            yield own / name


@functools.cache
def folders(sources: Path = Path(__file__).parent) -> list[Path]:
    """Where the kernels of a folder of sources are looked for, up to the first writable one.

    The read-only ones count, since an image is built by one user and run by another.
    """
    found = []
    for place in _places(sources):
        found.append(place)
        if is_writable(place):
            break
    return found


def _entries(function: Callable[..., Any], key: object) -> list[Path]:
    code = function.__code__
    digest = hashlib.sha256(repr((_BUILD, code.co_code, key)).encode()).hexdigest()
    source = Path(code.co_filename)
    return [folder / f"{source.stem}.{function.__name__}.{digest[:24]}.nbc" for folder in folders(source.parent)]


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def read(function: Callable[..., Any], key: object) -> bytes | None:
    """`key` holds the argument types and the CPU."""
    for entry in _entries(function, key):
        with suppress(OSError):
            data = entry.read_bytes()
            if data[4:] and data[:4] == _checksum(data[4:]):
                return data[4:]
    return None


def write(function: Callable[..., Any], key: object, code: bytes) -> None:
    for entry in _entries(function, key)[-1:]:
        draft = entry.with_suffix(f".{os.urandom(4).hex()}.tmp")
        with suppress(OSError):
            try:
                draft.write_bytes(_checksum(code) + code)
                draft.replace(entry)
            finally:
                draft.unlink(missing_ok=True)
