"""gensim takes a name or an open file wherever it reads or writes, and compresses by the name's suffix."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from wordvane.arrays import Array
from wordvane.errors import file_errors
from wordvane.formats.word2vec import COMPRESSED
from wordvane.options import checked
from wordvane.storage import PathLike, atomic_write
from wordvane.text.files import open_bytes

File = PathLike | IO[Any]


def existing(name: object) -> Path:
    """The path of a file to read. Programs catch Python's own FileNotFoundError to learn that they must train first."""
    path: Path = checked("fname", name, Path)
    path.stat()
    return path


@contextmanager
def scratch_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "file")


@contextmanager
def reading(source: File) -> Iterator[IO[Any]]:
    """The open file, decompressed. One that was open already stays open."""
    if hasattr(source, "read"):
        yield source  # type: ignore[misc]
    else:
        with open_bytes(existing(source)) as file:
            yield file


@contextmanager
def as_path(source: File) -> Iterator[Path]:
    """The file's path, or that of a temporary copy of an open file."""
    if not hasattr(source, "read"):
        yield existing(source)
        return
    with scratch_file() as path:
        path.touch()
        while block := source.read(1 << 20):
            with file_errors("write", f"a temporary copy in {path.parent.parent}"), path.open("ab") as copy:
                copy.write(block.encode() if isinstance(block, str) else block)
        yield path


def is_plain_name(target: File) -> bool:
    return not hasattr(target, "write") and checked("fname", target, Path).suffix.lower() not in COMPRESSED


@contextmanager
def _cut_back_on_error(path: Path) -> Iterator[None]:
    size = path.stat().st_size if path.exists() else None
    try:
        yield
    except BaseException:
        with suppress(OSError):
            path.unlink() if size is None else os.truncate(path, size)
        raise


@contextmanager
def writing(target: File, *, append: bool = False) -> Iterator[IO[bytes]]:
    """A binary file to fill. After an error, an earlier file is as it was."""
    if hasattr(target, "write"):
        yield target  # type: ignore[misc]
        return
    from xopen import xopen

    path: Path = checked("fname", target, Path)
    packing: Any = None if is_plain_name(path) else path.suffix.lower()[1:]
    if append:
        with file_errors("write", path), _cut_back_on_error(path), xopen(path, "ab", threads=0, format=packing) as file:
            yield file
    else:
        with atomic_write(path) as draft, xopen(draft, "wb", threads=0, format=packing) as file:
            yield file


def maybe_writing(target: File | None, *, append: bool = False) -> AbstractContextManager[IO[bytes] | None]:
    return nullcontext() if target is None else writing(target, append=append)


def copy_into(path: Path, file: IO[bytes]) -> None:
    with path.open("rb") as source:
        shutil.copyfileobj(source, file)


def writable(array: Array) -> Array:
    """An array that nobody else uses, made writable. It is copied only if it is mapped or unaligned."""
    view = array.view()
    try:
        view.flags.writeable = True
    except ValueError:
        return np.array(array)
    return np.require(view, requirements=["A", "C"])
