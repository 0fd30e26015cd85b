"""Find the user's files, and read them as blocks, lines or paragraphs of text."""

import codecs
import glob
import lzma
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path, PurePath
from typing import IO, NamedTuple

import numpy as np

from wordvane.errors import WordvaneError, file_errors
from wordvane.storage import PathLike
from wordvane.text.limits import check_record

STANDARD_INPUT = Path("-")
BLOCK_BYTES = 1 << 20
# Names with a dot, and what Windows, macOS and Office hide without one.
_HIDDEN = re.compile(r"\.|~\$|(?:thumbs\.db|desktop\.ini|__macosx)$", re.IGNORECASE)
_MARKS = {  # the first mark of UTF-32 starts with that of UTF-16
    **dict.fromkeys([codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE], "utf-32"),
    **dict.fromkeys([codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE], "utf-16"),
    codecs.BOM_UTF8: "utf-8",
}
_FILES_COMPARED = 50
_MOST_COPIED_IN_MEMORY = 96 << 20
_COMPRESSED = (".gz", ".gzip", ".bz2", ".xz", ".zst")
_FIRST_PACKED_BYTES = b"\x1fB\xfd("  # of gzip, bzip2, xz and zstd
HTML_SUFFIXES = (".html", ".htm", ".xhtml", ".shtml")
# What a browser or a site generator saves beside its pages.
_WEB_ASSET = re.compile(
    r"\.(?:css|m?js|map|png|jpe?g|gif|svg|webp|avif|bmp|ico|woff2?|[ot]tf|eot|mp[34]|webm|webmanifest|download|inv)"
)

_BLANK_LINES = re.compile(rb"\n(?:\s|\xc2\xa0|\xe3\x80\x80)*\n")  # with no-break and ideographic spaces


class Member(NamedTuple):
    """A file in an archive, which can be opened once."""

    label: str
    path: PurePath
    open: Callable[[], AbstractContextManager[IO[bytes]]]


File = Path | Member


class _NotUtf8Error(WordvaneError):
    """Its arguments are what is wrong, and the remedy if all the files are alike."""

    def __str__(self) -> str:
        return " ".join(self.args)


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
    files = dict.fromkeys(file for match in matches for file in _folder_files(Path(match)))
    if not files:
        raise WordvaneError(f"There are no files in {pattern}.")
    return list(files)


def _folder_files(folder: Path) -> list[Path]:
    """Beside web pages, their pictures, scripts and style sheets are left out."""
    files = list(_walk(folder))
    if len(files) < 2 or not (pages := [file for file in files if format_suffix(file) in HTML_SUFFIXES]):
        return files
    companions = {f"{os.path.splitext(page)[0]}_files" for page in pages}  # as browsers name them  # noqa: PTH122
    return [file for file in files if not is_web_asset(file) and os.path.dirname(file) not in companions]  # noqa: PTH120


def is_web_asset(path: PurePath) -> bool:
    return bool(_WEB_ASSET.fullmatch(path.suffix.lower()))


def is_hidden(name: str) -> bool:
    return bool(_HIDDEN.match(name))


def format_suffix(file: File) -> str:
    """The suffix in lower case, before that of any compression."""
    path = file.path if isinstance(file, Member) else file
    return PurePath(path.stem).suffix.lower() if (suffix := path.suffix.lower()) in _COMPRESSED else suffix


def _walk(path: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif (real := path.resolve()) not in ancestors:
        with file_errors("read", path), os.scandir(path) as entries:
            children = {entry.name: entry.is_file() for entry in entries if not is_hidden(entry.name)}
        for name, is_file in sorted(children.items()):
            child = path / name
            if is_file:
                yield child
            elif child.exists() and not child.is_dir():
                raise WordvaneError(f"{child} is a pipe or a device, not a text file. Leave it out.")
            else:
                yield from _walk(child, (*ancestors, real))


def label(file: File) -> str:
    return file.label if isinstance(file, Member) else "standard input" if (name := str(file)) == "-" else name


@contextmanager
def open_bytes(path: File) -> Iterator[IO[bytes]]:
    """Open a file or standard input, through gzip, bzip2, xz or zstd if it is compressed."""
    if isinstance(path, Member):
        with path.open() as member:
            yield member
        return
    with file_errors("read", label(path)):
        source = open(sys.stdin.fileno(), "rb", closefd=False) if path == STANDARD_INPUT else path.open("rb")  # noqa: SIM115
        with source, decompressed(source, label(path)) as file:
            yield file


@contextmanager
def decompressed(source: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    try:
        # Opening a small file through xopen takes longer than reading it.
        may_be_packed = not hasattr(source, "peek") or source.peek(1)[:1] in _FIRST_PACKED_BYTES
        if not (may_be_packed or name.lower().endswith(_COMPRESSED)):
            yield source
            return
        from xopen import xopen

        with xopen(source, "rb", threads=0) as file:
            yield file
    except Exception as error:
        # Each of xopen's back ends has its own error type.
        unpacking = isinstance(error, EOFError | zlib.error | lzma.LZMAError)
        if unpacking or type(error).__name__ in ("IsalError", "ZstdError", "error"):
            raise WordvaneError(f"{name} is damaged or cut short ({error}).") from error
        raise


def is_bzip2(path: Path) -> bool:
    if path == STANDARD_INPUT or not path.is_file():
        return False
    with file_errors("read", path), path.open("rb") as file:
        return file.read(3) == b"BZh"


def seekable_copy(file: File) -> IO[bytes]:
    """The content of a pipe or a packed file, in memory or in a temporary file without a name."""
    copy = tempfile.SpooledTemporaryFile(_MOST_COPIED_IN_MEMORY)  # noqa: SIM115
    try:
        with open_bytes(file) as stream:
            shutil.copyfileobj(stream, copy)
    except BaseException:
        copy.close()
        raise
    copy.seek(0)
    return copy


def read_text(path: File, encoding: str = "utf-8") -> Iterator[str]:
    """A file's text in blocks, cut anywhere, with its line ends as they are."""
    texts = (text for _, text in _decoded(path, encoding))
    yield next(texts).removeprefix("\ufeff")
    yield from texts


def read_utf8(path: File, encoding: str = "utf-8") -> Iterator[bytes]:
    """The same as valid UTF-8, in blocks that may be cut inside a character."""
    if encoding != "utf-8":
        yield from (text.encode(errors="replace") for text in read_text(path, encoding))
        return
    for number, (block, _) in enumerate(_decoded(path, encoding)):
        yield block if number else block.removeprefix(codecs.BOM_UTF8)


@contextmanager
def among(files: Sequence[Path]) -> Iterator[None]:
    """Say so if a file that is not UTF-8 is the odd one out, since one encoding applies to them all."""
    try:
        yield
    except _NotUtf8Error as error:
        fault, remedy = error.args
        heads = []
        for file in files[:: len(files) // _FILES_COMPARED + 1]:
            if file != STANDARD_INPUT and file.is_file() and not fault.startswith((f"{file} ", f"{file}/")):
                with suppress(WordvaneError):
                    heads.append((file, next(read_text(file))))
        if not heads:
            raise
        other, head = min(heads, key=lambda found: found[1].isascii())
        advice = (
            f"It is the odd one out: other files, such as {other}, are UTF-8. Save this one as UTF-8, or leave it out."
        )
        if head.isascii() and "utf-16" not in remedy:
            advice += " If the others are plain ASCII, its --encoding (Excel writes cp1252) reads them too."
        else:
            advice += " --encoding applies to every file, and would garble the others."
        raise WordvaneError(f"{fault} {advice}") from error


def _decoded(path: File, encoding: str) -> Iterator[tuple[bytes, str]]:
    decoder, name = codecs.getincrementaldecoder(encoding)(), label(path)
    refusal = _NotUtf8Error if encoding == "utf-8" else lambda *parts: WordvaneError(" ".join(parts))
    read, only_ascii = 0, True
    with open_bytes(path) as file:
        while True:
            block = file.read(BLOCK_BYTES)
            marked = None if read else next((kind for mark, kind in _MARKS.items() if block.startswith(mark)), None)
            if marked and not codecs.lookup(encoding).name.startswith(marked):
                fault = f"{name} starts with the byte order mark of {marked.upper()}, so it is not {encoding} text."
                raise refusal(fault, f"Pass --encoding {marked} (encoding={marked!r}).")
            read += len(block)
            try:
                text = decoder.decode(block, final=not block)
            except UnicodeError as error:
                place = ""
                remedy = "Name its encoding with --encoding (Excel writes cp1252), or if it is not text, leave it out."
                if isinstance(error, UnicodeDecodeError):
                    before = error.object[: error.start].decode(encoding, "ignore")
                    place = f" at byte {read - len(error.object) + error.start + 1:,}, after {before[-30:]!r}"
                    if encoding == "utf-8" and not (only_ascii and before.isascii()):
                        raise WordvaneError(
                            f"{name} is not utf-8 text{place}. It has valid UTF-8 letters before that, so it is "
                            "probably damaged, cut short, or joined from files in different encodings, and "
                            "--encoding would garble it. Repair that place, or leave it out."
                        ) from error
                raise refusal(f"{name} is not {encoding} text{place}.", remedy) from error
            if b"\0" in block and "\0" in text:
                fault = f"{name} holds NUL bytes, so it is not {encoding} text."
                raise refusal(fault, "Leave it out, or if it is UTF-16, pass --encoding utf-16-le.")
            only_ascii = only_ascii and text.isascii()
            yield block, text
            if not block:
                return


def _without_returns(data: bytes) -> bytes:
    """Several times as fast as replacing CRLF, and then CR."""
    codes = np.frombuffer(data, np.uint8).copy()
    returns = np.flatnonzero(codes == ord("\r"))
    codes[returns[codes.take(returns + 1, mode="clip") != ord("\n")]] = ord("\n")
    return codes.tobytes().replace(b"\r", b"")


def with_line_feeds(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The same text, in which every line ends with a line feed, whatever ended it before."""
    last = b"\n"
    for block in filter(None, blocks):
        data = block.removeprefix(b"\n") if last == b"\r" else block
        last = block[-1:]
        yield _without_returns(data) if b"\r" in data else data
    if last not in b"\r\n":
        yield b"\n"


def whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """As `with_line_feeds`, in blocks of whole lines."""
    held = bytearray()
    for data in with_line_feeds(blocks):
        if cut := data.rfind(b"\n") + 1:
            lines, held = b"".join([held, memoryview(data)[:cut]]), bytearray()
            yield lines
        held += data[cut:]
        check_record(held)


def lines_of(block: bytes) -> list[str]:
    """The lines of a block from `whole_lines`, without their line feeds."""
    return block.decode().split("\n")[:-1]


def unwrapped(blocks: Iterable[bytes]) -> str:
    """A whole text as one line."""
    held = bytearray()
    for block in with_line_feeds(blocks):
        held += block
        check_record(held)
    return _one_line(held)


def _one_line(text: bytes | bytearray) -> str:
    return text.replace(b"\n", b" ").decode().strip()


def paragraphs(blocks: Iterable[bytes]) -> Iterator[str]:
    """Each run of lines that are not blank, as one line."""
    held = bytearray()
    for block in whole_lines(blocks):
        first, *others = _BLANK_LINES.split(b"\n" + block)
        held += first[1:]
        if others:
            yield from filter(None, map(_one_line, [held, *others[:-1]]))
            held = bytearray(others[-1])
        check_record(held)
    yield from filter(None, [_one_line(held)])
