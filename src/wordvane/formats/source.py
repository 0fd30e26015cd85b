"""The bytes of a vector file, whether it is plain, compressed or in a zip."""

import io
import math
import os
import stat
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from wordvane.errors import WordvaneError, file_errors
from wordvane.options import spelled
from wordvane.text.files import label, open_bytes

BLOCK_BYTES = 1 << 20
# Vectors compress to a third or so. Past these bytes, a file that grows by more than this factor is refused.
FREELY_UNPACKED, MOST_EXPANSION = 128_000_000, 200

_NOTICES = ("readme", "license", "licence", "copying", "notice")


class Source:
    """An open file that can be read through once.

    Attributes:
        name: what messages call it.
        head: its first block.
        size: its length, if it is a plain file on a disk.
    """

    def __init__(self, name: str, file: IO[bytes], most_bytes: float) -> None:
        self.name, self._file, self._most_bytes, self.head = name, file, most_bytes, file.read(BLOCK_BYTES)
        status = os.fstat(file.fileno()) if isinstance(getattr(file, "raw", None), io.FileIO) else None
        self.size = status.st_size if status and stat.S_ISREG(status.st_mode) else None

    def blocks(self, start: int) -> Iterator[bytes]:
        """The bytes from an offset in the head onwards."""
        yield self.head[start:]
        passed = len(self.head)
        while block := self._file.read(BLOCK_BYTES):
            self.check_unpacked(passed := passed + len(block))
            yield block

    def check_unpacked(self, size: int) -> None:
        if size > self._most_bytes:
            raise self.fault(
                f"unpacks to over {MOST_EXPANSION} times its size, which vectors do not. "
                "If you trust it, store it without compression and load that."
            )

    def copy_to(self, file: IO[bytes]) -> None:
        with file_errors("unpack", self.name):
            file.writelines(self.blocks(0))
            file.flush()

    @contextmanager
    def on_disk(self) -> Iterator[IO[bytes]]:
        """The file itself, or else an anonymous unpacked copy, to seek in or map."""
        with ExitStack() as stack:
            file = self._file
            if self.size is None:
                self.copy_to(file := stack.enter_context(tempfile.TemporaryFile()))
            file.seek(0)
            yield file

    def fault(self, cause: str) -> WordvaneError:
        return WordvaneError(f"{self.name} {cause}")


@contextmanager
def open_source(path: Path, member: str | None) -> Iterator[Source]:
    from xopen import xopen

    with open_bytes(path) as file:
        most_bytes = max(FREELY_UNPACKED, MOST_EXPANSION * path.stat().st_size) if path.is_file() else math.inf
        source = Source(label(path), file, most_bytes)
        if not source.head.startswith((b"PK\3\4", b"PK\5\6")):
            if member is not None:
                raise source.fault(f"is not a zip, so it has no members. Leave out {spelled('member')}.")
            yield source
            return
        with source.on_disk() as whole, ExitStack() as stack:
            try:
                archive = stack.enter_context(zipfile.ZipFile(whole))
                name = _choose(source, archive.namelist(), member)
                inner = stack.enter_context(xopen(stack.enter_context(archive.open(name)), "rb", threads=0))
            except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
                raise _unreadable(source, error) from error
            try:
                yield Source(f"{name!r} in {source.name}", inner, most_bytes)
            except zipfile.BadZipFile as error:
                raise _unreadable(source, error) from error


def _unreadable(source: Source, error: Exception) -> WordvaneError:
    return source.fault(f"is a zip that is damaged, cut short or locked ({error}). Fetch it again, or unpack it.")


def _choose(source: Source, names: list[str], member: str | None) -> str:
    files = [name for name in names if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")]
    if member is None:
        matches = [name for name in files if not PurePosixPath(name).name.lower().startswith(_NOTICES)]
    else:
        matches = [member] if member in names else [name for name in files if PurePosixPath(name).name == member]
    if len(matches) == 1:
        return matches[0]
    if not files:
        raise source.fault("is a zip with no files in it.")
    listed = ", ".join(map(repr, files[:20])) + (", ..." if len(files) > 20 else "")
    cause = f"holds {len(files):,} files" if member is None else f"has no single file named {member!r}"
    raise source.fault(f"{cause}. Choose with {spelled('member')} among {listed}.")
