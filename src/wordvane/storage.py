"""Atomic writes, and the tensor container."""

import errno
import json
import mmap as memory_maps
import os
import re
import secrets
import shutil
import stat
import sys
import time
import zlib
from collections.abc import Container, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from safetensors import SafetensorError, safe_open

from wordvane.arrays import Array, Bytes, contiguous_pieces, sealed
from wordvane.errors import WordvaneError, file_errors

PathLike = str | os.PathLike[str]

_METADATA_KEY, _CHECKSUMS_KEY = "wordvane", "crc32"
_DTYPES = {"F32": "<f4", "F64": "<f8", "I32": "<i4", "I64": "<i8", "U8": "u1", "U32": "<u4", "BOOL": "?"}
_ALIGNMENT = 64
_OPEN_FILES = Path("/proc/self/fd")
_STREAMS = r"-|/dev/std(in|out|err)|/(dev|proc/\w+)/fd/\d+"  # even where they lead to a file, as after >>
_SECONDS_UNTIL_ABANDONED = 60
_LARGEST_CHECKSUM = 2**32 - 1
_BYTES_FOR_A_THREAD = 16 << 20
_MOST_CACHED_BYTES = 256 << 20
_PIECES_A_FLUSH = 128


def _replaceable(path: PathLike) -> Path:
    """The file that `path` leads to, which need not exist yet."""
    target = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
    if re.fullmatch(_STREAMS, os.fspath(path)):
        raise WordvaneError(f"Cannot write {path}: it is a stream. Give the name of a file.")
    with suppress(FileNotFoundError):
        if not stat.S_ISREG(target.stat().st_mode):
            raise WordvaneError(f"Cannot write {path}: it is a folder, a pipe or a device. Give the name of a file.")
        if not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "the file is read-only")
    return target


def _hidden_name(target: Path) -> Path:
    return target.with_name(
        f".{target.name[:40]}.{zlib.crc32(os.fsencode(target.name)):08x}.{secrets.token_hex(4)}.tmp"
    )


def temporary_beside(target: Path) -> Path:
    """A hidden name for what is to become `target`. Whatever killed runs left under such names is removed."""
    fresh = _hidden_name(target)
    prefix = fresh.name.rsplit(".", 2)[0]
    with suppress(OSError):
        for left in [child for child in target.parent.iterdir() if child.name.startswith(prefix)]:
            if left.suffix == fresh.suffix and time.time() - left.stat().st_mtime > _SECONDS_UNTIL_ABANDONED:
                shutil.rmtree(left) if left.is_dir() else left.unlink()
    return fresh


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    """An empty file in the folder of `target`. Where Linux allows, it has no name, so that a kill leaves nothing."""
    unnamed = None
    if sys.platform == "linux" and _OPEN_FILES.is_dir():
        with suppress(OSError):
            unnamed = os.open(target.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
    draft = temporary_beside(target) if unnamed is None else _OPEN_FILES / str(unnamed)
    try:
        if unnamed is None:
            draft.touch(exist_ok=False)
        yield draft
    finally:
        draft.unlink(missing_ok=True) if unnamed is None else os.close(unnamed)


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _put_in_place(draft: Path, target: Path) -> None:
    if draft.parent != _OPEN_FILES:
        draft.replace(target)
        return
    # A link cannot replace a file, and Python follows the source of one only if it is given a folder.
    named, folder = _hidden_name(target), os.open(_OPEN_FILES, os.O_RDONLY)
    try:
        try:
            os.link(draft.name, named, src_dir_fd=folder)
        except OSError:  # some sandboxes forbid links
            shutil.copy(draft, named)
            _flush(named)
        named.replace(target)
    finally:
        os.close(folder)
        named.unlink(missing_ok=True)


def check_writable(path: PathLike) -> None:
    """Check that `path` can be written, before the work that produces its contents."""
    with file_errors("write", path), _draft(_replaceable(path)) as draft:
        draft.write_bytes(b"\0")  # a full disk still takes an empty file


def check_apart(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse an output that is one of the inputs under any name. The input - is standard input."""
    for path in inputs:
        with suppress(OSError):
            read = os.fstat(0) if os.fspath(path) == "-" else os.stat(os.path.expanduser(path))  # noqa: PTH111, PTH116
            if os.path.samestat(read, os.stat(os.path.expanduser(output))):  # noqa: PTH111, PTH116
                raise WordvaneError(
                    f"The output {output} is also an input, and would be overwritten. Write it somewhere else."
                )


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Give a temporary path to open and fill, which then replaces `path` in one step. Its name is arbitrary."""
    with file_errors("write", path), _draft(target := _replaceable(path)) as draft:
        with suppress(OSError):  # there may be no earlier file, and some file systems have no modes
            shutil.copymode(target, draft)
        yield draft
        _flush(draft)
        _put_in_place(draft, target)


def _header(tensors: Mapping[str, Array], metadata: Mapping[str, str], size: int = 0) -> bytes:
    """The start of a safetensors file, padded to at least `size` bytes."""
    codes = {np.dtype(dtype): code for code, dtype in _DTYPES.items()}
    header: dict[str, object] = {"__metadata__": metadata}
    end = 0
    for name, tensor in tensors.items():
        start, end = end, end + tensor.nbytes
        header[name] = {"dtype": codes[tensor.dtype], "shape": tensor.shape, "data_offsets": (start, end)}
    text = json.dumps(header, separators=(",", ":")).encode().ljust(size - 8)
    text += b" " * (-(8 + len(text)) % _ALIGNMENT)
    return len(text).to_bytes(8, "little") + text


def _write_rows(file: BinaryIO, tensor: Array) -> None:
    """A very large tensor does not stay in the system's file cache, where it would take as much memory again."""
    cached = tensor.nbytes <= _MOST_CACHED_BYTES
    for number, piece in enumerate(contiguous_pieces(tensor), 1):
        file.write(piece.data)
        if not cached and not number % _PIECES_A_FLUSH and sys.platform == "linux":
            # This starts the latest pages on their way to the disk, and frees those that have arrived.
            os.posix_fadvise(file.fileno(), file.tell() - number * piece.nbytes, 0, os.POSIX_FADV_DONTNEED)


def write_npy(path: Path, blocks: Iterable[Array], dim: int) -> None:
    """Write blocks of rows as one float32 array. `np.save` can lose the last bytes on a full disk without an error."""
    header = {"descr": np.dtype(np.float32).str, "fortran_order": False}
    rows = 0
    with path.open("wb") as file:
        # NumPy pads the header so that the number of rows can grow in place.
        np.lib.format.write_array_header_1_0(file, header | {"shape": (rows, dim)})
        for block in blocks:
            file.write(np.ascontiguousarray(block, np.float32).data)
            rows += len(block)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (rows, dim)})


def _checksum(tensor: Array) -> int:
    checksum = 0
    for piece in contiguous_pieces(tensor):
        checksum = zlib.crc32(piece.data, checksum)
    return checksum


def _header_checksum(text: str, tensors: Mapping[str, Array]) -> int:
    """The checksum of the metadata, and of each tensor's name, type and shape."""
    layout = sorted((name, tensor.dtype.name, tensor.shape) for name, tensor in tensors.items())
    return zlib.crc32(json.dumps([text, layout]).encode())


def write_tensors(path: PathLike, tensors: Mapping[str, Array], metadata: Mapping[str, Any]) -> None:
    """Write tensors and metadata with their checksums, replacing `path` in one step.

    The library's own function needs contiguous copies and a named temporary file.
    """
    # With the widest items first, every tensor is aligned.
    ordered = sorted(tensors.items(), key=lambda item: (-item[1].itemsize, item[0]))
    arrays, text = {name: np.atleast_1d(tensor) for name, tensor in ordered}, json.dumps(metadata)

    def header(checksums: Iterable[int], size: int = 0) -> bytes:
        listed = {"header": _header_checksum(text, arrays), "tensors": dict(zip(arrays, checksums, strict=True))}
        # The checksums come first, so that the first bytes of a file tell it from any other.
        return _header(arrays, {_CHECKSUMS_KEY: json.dumps(listed), _METADATA_KEY: text}, size)

    with atomic_write(path) as temporary, temporary.open("wb") as file, ThreadPoolExecutor(1, "wordvane") as pool:
        large = sum(tensor.nbytes for tensor in arrays.values()) > _BYTES_FOR_A_THREAD
        checksums = (pool.map if large else map)(_checksum, arrays.values())
        size = file.write(header([_LARGEST_CHECKSUM] * len(arrays)))
        for tensor in arrays.values():
            _write_rows(file, tensor)
        file.seek(0)
        file.write(header(checksums, size))


def starts_as_tensors(head: bytes) -> bool:
    """Whether bytes start as safetensors files do: a length below 4 GB, then JSON."""
    return head[4:9] == b"\0\0\0\0{"


def is_tensor_file(path: PathLike) -> bool:
    with file_errors("read", path), Path(path).open("rb") as file:
        return starts_as_tensors(file.read(9))


class Tensors(dict[str, Array]):
    """The tensors of a file by name, and their checksums. Files from earlier versions have none."""

    checksums: Mapping[str, int] = {}

    def verify(self, only: Container[str] | None = None) -> None:
        """Read every tensor, or `only` some, and raise a ValueError if one does not match its checksum."""
        for name, checksum in self.checksums.items():
            if (only is None or name in only) and _checksum(self[name]) != checksum:
                raise ValueError(f"the tensor {name} does not match its checksum")


def map_file(file: BinaryIO) -> Bytes:
    """A file's bytes, mapped read-only.

    It is not an `np.memmap`, which joblib's workers would open again by its name when that may be another file.
    """
    return np.frombuffer(memory_maps.mmap(file.fileno(), 0, access=memory_maps.ACCESS_READ), np.uint8)


def read_tensors(path: PathLike, *, mmap: bool) -> tuple[Tensors, dict[str, Any]]:
    """Read-only tensors, mapped or in memory, and the metadata. Only the header is compared with its checksum."""
    with file_errors("read", path), Path(path).open("rb") as file:
        try:
            with safe_open(path, "numpy"):  # only checks: by now the name may stand for a newer file than `file`
                header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            entries = header.pop("__metadata__", None) or {}
            if (text := entries.get(_METADATA_KEY)) is None:
                raise WordvaneError(f"{path} is a safetensors file, but not a wordvane model.")
            start = file.tell()
            data = map_file(file)[start:] if mmap else np.fromfile(file, np.uint8)
            tensors = Tensors()
            for name, entry in header.items():
                tensor = data[slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]])
                tensors[name] = sealed(tensor.reshape(entry["shape"]))
            if _CHECKSUMS_KEY in entries:
                checksums = json.loads(entries[_CHECKSUMS_KEY])
                tensors.checksums = dict(checksums["tensors"])
                if checksums["header"] != _header_checksum(text, tensors) or tensors.checksums.keys() != tensors.keys():
                    raise ValueError("the header does not match its checksum")
            return tensors, dict(json.loads(text))
        except (SafetensorError, ValueError, KeyError, TypeError) as error:
            raise damaged(path, error) from error


def damaged(path: PathLike, cause: object) -> WordvaneError:
    if isinstance(cause, KeyError):
        cause = f"{cause} is missing"
    return WordvaneError(f"{path} is damaged or cut short ({cause}). Copy or save it again.")
