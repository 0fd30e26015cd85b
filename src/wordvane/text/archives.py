"""The files in zip and tar archives, as streams. Nothing is ever written to the disk under a member's name."""

import bz2
import copy
import io
import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

from wordvane.errors import WordvaneError, file_errors
from wordvane.options import spelled
from wordvane.text import limits
from wordvane.text.files import (
    BLOCK_BYTES,
    HTML_SUFFIXES,
    STANDARD_INPUT,
    File,
    Member,
    decompressed,
    format_suffix,
    is_hidden,
    is_web_asset,
    label,
    open_bytes,
    seekable_copy,
)
from wordvane.text.tables.table import listed

_KINDS = {".zip": "zip", **dict.fromkeys([".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst"], "tar")}
_NOTICES = frozenset(["readme", "license", "licence", "copying", "citation"])
_OFFICE_PARTS = frozenset(["[Content_Types].xml", "META-INF/manifest.xml", "META-INF/container.xml"])
_MOST_HEADER_BYTES = 1 << 20  # of a long name or the extended attributes in a tar
_PACKED_READ_BYTES = 1 << 14  # zipfile unpacks all the LZMA that it reads, which may grow 7,000 times
_ENCRYPTED = 1  # a flag of a member of a zip

Entry = tuple[str, Callable[[], IO[bytes]]]  # a member's name, and how to open it


def archive_kind(file: File, *, by_signature: bool) -> str | None:
    """`zip`, `tar`, or None for any other file. Only a file on the disk can be read twice, for its signature."""
    if kind := _KINDS.get(format_suffix(file)):
        return kind
    if not by_signature or isinstance(file, Member) or file == STANDARD_INPUT or not file.is_file():
        return None
    with open_bytes(file) as stream:
        head = stream.read(tarfile.BLOCKSIZE)
    return "zip" if head.startswith(b"PK\x03\x04") else "tar" if head[257:263] in (b"ustar\0", b"ustar ") else None


@contextmanager
def _archive_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, ValueError, OverflowError, RuntimeError) as error:
        raise WordvaneError(
            f"{name} is damaged or cut short, or is packed in a way that Python cannot read ({error!s:.200}). "
            "Download it again, or unpack it with another program."
        ) from error


class _Budget:
    """The bytes that have come out of an archive, at each level of packing."""

    def __init__(self, archive: File) -> None:
        self._label, self._unpacked = label(archive), Counter[tuple[str, int]]()
        with file_errors("read", self._label):
            size = archive.stat().st_size if isinstance(archive, Path) and archive.is_file() else None
        self._most = None if size is None else max(limits.ARCHIVE_BYTES_UNCHECKED, limits.MOST_ARCHIVE_RATIO * size)

    def spend(self, level: tuple[str, int], size: int) -> None:
        self._unpacked[level] += size
        if self._most and self._unpacked[level] > self._most:
            raise WordvaneError(
                f"{self._label} unpacks to more than {limits.MOST_ARCHIVE_RATIO} times its size, which real text "
                "does not. If you trust it, unpack it yourself."
            )


class _Metered(io.RawIOBase):
    def __init__(self, stream: IO[bytes], budget: _Budget, level: tuple[str, int], step: int = BLOCK_BYTES) -> None:
        self._stream, self._budget, self._level, self._step = stream, budget, level, step

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(min(len(buffer), self._step))
        self._budget.spend(self._level, len(data))
        buffer[: len(data)] = data
        return len(data)


class _StrictHeader(tarfile.TarInfo):
    """`tarfile` takes a damaged or missing header for the end of the archive, and reads a header of any size."""

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if not self.isfile() and self.size > _MOST_HEADER_BYTES:
            raise tarfile.ReadError(f"it has a header of {self.size:,} bytes")
        return super()._proc_member(archive)  # type: ignore[misc]

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(error) from error


def _tar_entries(file: File, budget: _Budget, depth: int) -> Iterator[Entry]:
    """In the order in which they are stored, since a compressed tar can only be read from its start."""
    with open_bytes(file) as stream, _archive_errors(label(file)):
        metered = io.BufferedReader(_Metered(stream, budget, ("tar", depth)))
        with tarfile.open(fileobj=metered, mode="r|", tarinfo=_StrictHeader) as tar:
            while entry := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]
                if entry.isfile() and (content := tar.extractfile(entry)):
                    yield entry.name, content.__enter__
        while block := metered.read(BLOCK_BYTES):  # up to the checksum of the compression
            if block.strip(b"\0"):
                raise tarfile.ReadError("it goes on after its end")


def _zip_entries(file: File, *_: object) -> Iterator[Entry]:
    """In order of name, as in a folder."""
    name = label(file)
    with file_errors("read", name), _archive_errors(name):
        source = file.open("rb") if isinstance(file, Path) and zipfile.is_zipfile(file) else seekable_copy(file)
        with source, zipfile.ZipFile(source) as archive:
            if _OFFICE_PARTS.intersection(archive.namelist()):
                raise WordvaneError(
                    f"{name} is a workbook or a formatted document. For a workbook, set {spelled('input_format')} "
                    "to excel. Save a document as plain text."
                )
            for entry in sorted(archive.infolist(), key=lambda entry: _path(entry.filename).parts):
                if entry.flag_bits & _ENCRYPTED:
                    raise WordvaneError(f"{name} has a password. Unpack it first.")
                is_link = entry.external_attr >> 28 == 0o12
                if not entry.filename.endswith(("/", "\\")) and not is_link:
                    yield entry.filename, partial(_open_in_zip, archive, entry)


def _open_in_zip(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.compress_type != zipfile.ZIP_BZIP2:
        return archive.open(entry)
    # zipfile would unpack gigabytes from one small read. The bz2 module does not, and has checksums of its own.
    packed = copy.copy(entry)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, entry.compress_size
    del packed.CRC
    return bz2.open(archive.open(packed))


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/").lstrip("/"))  # PowerShell writes backslashes


def members(archive: File, kind: str, patterns: Sequence[str]) -> Iterator[Member]:
    """The files that match the glob patterns, or else those that a folder would give, without any README or licence.

    Each must be read before the next is asked for.
    """
    passed: list[str] = []
    assets: list[str] = []
    has_pages = found = False
    for member in _members(archive, kind, _Budget(archive), 1, ()):
        path = member.path
        if patterns:
            tails = ["/".join(path.parts[start:]) for start in range(min(len(path.parts), 50))]
            wanted = any(fnmatchcase(tail, one) or tail == one for tail in tails for one in patterns)
        elif is_web_asset(path):
            wanted, assets = False, assets or [str(path)]
        else:
            wanted = path.name.lower().partition(".")[0] not in _NOTICES
        if wanted:
            has_pages, found = has_pages or format_suffix(member) in HTML_SUFFIXES, True
            yield member
        elif len(passed) <= 30:
            passed.append(str(path))
    if not found:
        raise WordvaneError(
            f"{label(archive)} has no file {f'that matches {listed(patterns)}' if patterns else 'to read'}. "
            f"Choose among its files with {spelled('members')}. It has: {listed(passed)}."
        )
    if assets and not has_pages:
        raise WordvaneError(
            f"{label(archive)} also holds pictures, scripts or style sheets, such as {assets[0]!r:.100}. "
            f"Choose the files to read with {spelled('members')}, such as '*.txt'."
        )


@contextmanager
def _open_member(open_entry: Callable[[], IO[bytes]], name: str, budget: _Budget, depth: int) -> Iterator[IO[bytes]]:
    with file_errors("read", name), _archive_errors(name), open_entry() as entry:
        packed = io.BufferedReader(_Metered(entry, budget, ("packed member", depth), _PACKED_READ_BYTES))
        with decompressed(packed, name) as stream:
            yield packed if stream is packed else io.BufferedReader(_Metered(stream, budget, ("member", depth)))


def _members(archive: File, kind: str, budget: _Budget, depth: int, above: tuple[str, ...]) -> Iterator[Member]:
    if depth > limits.MOST_ARCHIVE_DEPTH:
        raise WordvaneError(
            f"{label(archive)} is an archive that is nested more than {limits.MOST_ARCHIVE_DEPTH} deep. "
            "Unpack the outer ones."
        )
    for name, open_entry in (_zip_entries if kind == "zip" else _tar_entries)(archive, budget, depth):
        path = _path(name)
        if any(is_hidden(part) for part in path.parts if part != ".."):
            continue
        where = f"{label(archive)}/{path}"
        where = where if where.isprintable() else ascii(where)
        member = Member(
            where,
            PurePosixPath(*above, path) if above else path,
            partial(_open_member, open_entry, where, budget, depth),
        )
        if inner := archive_kind(member, by_signature=False):
            yield from _members(member, inner, budget, depth + 1, member.path.parts)
        else:
            yield member
