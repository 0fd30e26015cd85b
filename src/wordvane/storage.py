"""Atomic writes, and the tensor container."""

import json
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from wordvane.arrays import Array, sealed
from wordvane.errors import WordvaneError, file_errors

PathLike = str | os.PathLike[str]

_METADATA_KEY = "wordvane"
_DTYPES = {"F32": "<f4", "F64": "<f8", "I32": "<i4", "I64": "<i8", "U8": "u1", "U32": "<u4", "BOOL": "?"}


def _create_beside(path: Path) -> Path:
    if path.exists() and not path.is_file():
        raise WordvaneError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
    temporary = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.tmp")
    temporary.touch(exist_ok=False)
    return temporary


def check_writable(path: PathLike) -> None:
    """Fail now, not after the work whose result goes to `path`."""
    with file_errors("write", path):
        _create_beside(Path(path).resolve()).unlink()


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Give a temporary path to fill, which then replaces `path` in one step."""
    with file_errors("write", path):
        target = Path(path).resolve()
        temporary = _create_beside(target)
        try:
            mode = (target if target.exists() else temporary).stat().st_mode
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.chmod(mode)  # safetensors makes its files private
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def write_tensors(path: PathLike, tensors: Mapping[str, Array], metadata: Mapping[str, Any]) -> None:
    # safetensors saves wrong values for an array that is not contiguous.
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    with atomic_write(path) as temporary:
        try:
            save_file(contiguous, temporary, {_METADATA_KEY: json.dumps(metadata)})
        except SafetensorError as error:
            raise OSError(str(error)) from error


def starts_as_tensors(head: bytes) -> bool:
    """Whether bytes start as safetensors files do: a length below 4 GB, then JSON."""
    return head[4:9] == b"\0\0\0\0{"


def is_tensor_file(path: PathLike) -> bool:
    with file_errors("read", path), Path(path).open("rb") as file:
        return starts_as_tensors(file.read(9))


def read_tensors(path: PathLike, *, mmap: bool) -> tuple[dict[str, Array], dict[str, Any]]:
    """Read-only tensors, mapped or in memory, and the metadata."""
    with file_errors("read", path), Path(path).open("rb") as file:
        try:
            with safe_open(path, "numpy") as checked:
                text = (checked.metadata() or {}).get(_METADATA_KEY)
            if text is None:
                raise WordvaneError(f"{path} is a safetensors file, but not a wordvane model.")
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            start = file.tell()
            data = np.asarray(np.memmap(file, np.uint8, "r"))[start:] if mmap else np.fromfile(file, np.uint8)
            tensors = {
                name: sealed(data[slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"]))
                for name, entry in header.items()
                if name != "__metadata__"
            }
            return tensors, dict(json.loads(text))
        except (SafetensorError, ValueError, KeyError, TypeError) as error:
            raise damaged(path, error) from error


def damaged(path: PathLike, cause: object) -> WordvaneError:
    return WordvaneError(f"{path} is damaged or cut short ({cause}). Copy or save it again.")
