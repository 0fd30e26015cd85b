"""Find the user's files, and read them as text."""

import codecs
import glob
import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from wordvane.errors import WordvaneError, file_errors
from wordvane.storage import PathLike

STANDARD_INPUT = Path("-")
BLOCK_BYTES = 1 << 20
# Names with a dot, and what Windows, macOS and Office hide without one.
_HIDDEN = re.compile(r"\.|~\$|(?:thumbs\.db|desktop\.ini|__macosx)$", re.IGNORECASE)


def find_files(patterns: Iterable[PathLike]) -> list[Path]:
    """The files that paths, folders and globs name, in a fixed order."""
    return [file for pattern in patterns for file in _expand(pattern)]


def _expand(given: object) -> list[Path]:
    if not isinstance(given, str | os.PathLike):
        raise WordvaneError(f"A list of paths cannot also hold {given!r:.40}.")
    pattern: str = os.fspath(given)
    if pattern == str(STANDARD_INPUT):
        return [STANDARD_INPUT]
    # os.path answers False for a name that is too long or holds a NUL, as a text passed by mistake may.
    name = pattern if "\0" in pattern else os.path.expanduser(pattern)  # noqa: PTH111
    matches = [name] if os.path.exists(name) or "\0" in name else sorted(glob.glob(name, recursive=True))  # noqa: PTH110, PTH207
    if not any(map(os.path.exists, matches)):
        raise WordvaneError(
            f"No file or folder matches {pattern[:80]!r}. To pass text itself in Python, put it in a list: [text]."
        )
    files = dict.fromkeys(file for match in matches for file in _walk(Path(match)))
    if not files:
        raise WordvaneError(f"There are no files in {pattern}.")
    return list(files)


def _walk(path: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif (real := path.resolve()) not in ancestors:
        with file_errors("read", path), os.scandir(path) as entries:
            children = {entry.name: entry.is_file() for entry in entries if not _HIDDEN.match(entry.name)}
        for name, is_file in sorted(children.items()):
            child = path / name
            if is_file:
                yield child
            elif child.exists() and not child.is_dir():
                raise WordvaneError(f"{child} is a pipe or a device, not a text file. Leave it out.")
            else:
                yield from _walk(child, (*ancestors, real))


def label(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file or standard input, through gzip, bzip2, xz or zstd if it is compressed."""
    from xopen import xopen

    with file_errors("read", label(path)):
        source = open(sys.stdin.fileno(), "rb", closefd=False) if path == STANDARD_INPUT else path.open("rb")  # noqa: SIM115
        try:
            with source, xopen(source, "rb", threads=0) as file:
                yield file
        except Exception as error:
            # Each of xopen's back ends has its own error type.
            unpacking = isinstance(error, EOFError | zlib.error | lzma.LZMAError)
            if unpacking or type(error).__name__ in ("IsalError", "ZstdError", "error"):
                raise WordvaneError(f"{label(path)} is damaged or cut short ({error}).") from error
            raise


def read_text(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """A file's text in blocks, cut anywhere, with its line ends as they are."""
    texts = (text for _, text in _decoded(path, encoding))
    yield next(texts).removeprefix("\ufeff")
    yield from texts


def read_utf8(path: Path, encoding: str = "utf-8") -> Iterator[bytes]:
    """The same as valid UTF-8, in blocks that may be cut inside a character."""
    if encoding != "utf-8":
        yield from (text.encode(errors="replace") for text in read_text(path, encoding))
        return
    for number, (block, _) in enumerate(_decoded(path, encoding)):
        yield block if number else block.removeprefix(codecs.BOM_UTF8)


def _decoded(path: Path, encoding: str) -> Iterator[tuple[bytes, str]]:
    decoder = codecs.getincrementaldecoder(encoding)()
    read = 0
    with open_bytes(path) as file:
        while True:
            block = file.read(BLOCK_BYTES)
            read += len(block)
            try:
                text = decoder.decode(block, final=not block)
            except UnicodeError as error:
                place = ""
                if isinstance(error, UnicodeDecodeError):
                    before = error.object[max(error.start - 30, 0) : error.start].decode(encoding, "ignore")
                    place = f" at byte {read - len(error.object) + error.start + 1:,}, after {before!r}"
                raise WordvaneError(
                    f"{label(path)} is not {encoding} text{place}. "
                    "Name its encoding with --encoding (Excel writes cp1252 or utf-16), "
                    "or if it is not text, leave it out."
                ) from error
            if b"\0" in block and "\0" in text:
                raise WordvaneError(
                    f"{label(path)} holds NUL bytes, so it is not {encoding} text. "
                    "Leave it out, or if it is UTF-16, pass --encoding utf-16-le."
                )
            yield block, text
            if not block:
                return
