"""What every reader shares: the options of `load`, the open file, and the rows that are kept of it."""

import codecs
import io
import math
import os
import re
import stat
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Literal

import numpy as np

from wordvane import machine
from wordvane.arrays import Floats, Longs, sealed
from wordvane.errors import WordvaneError, file_errors
from wordvane.options import Options, option, spelled
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.text.files import label, open_bytes
from wordvane.text.tokenizer import Key, plain_keys
from wordvane.vectors.search import row_norms
from wordvane.vectors.vectors import Vectors
from wordvane.vectors.vocabulary import Keys, as_item

BLOCK_BYTES = 1 << 20
MOST_DIMENSIONS = 1_000_000
MOST_REPEATS = 1_000_000
LONGEST_WORD = 1 << 20  # bytes
# Vectors compress to a third or so. Past these bytes, a file that grows by more than this factor is refused.
FREELY_UNPACKED, MOST_EXPANSION = 128_000_000, 200

_ASCII = bytes(range(128))
_NOTICES = ("readme", "license", "licence", "copying", "notice")
_PACKED = re.compile(r"\.(gz|bz2|xz|zst)$")
_ARRAY_BESIDE = re.compile(r"(.+?)(\.(wv|dv|docvecs|trainables|vocabulary))?\.\w+\.np[yz]")  # as gensim names them
_BYTES_A_WORD = 150  # a string, and its places in a list and a dict
_UNCHECKED_BYTES = 1 << 26
ENCODING_OPTION = "encoding (--model-encoding)"  # in most commands, --encoding is that of a text


@dataclass(frozen=True, kw_only=True)
class LoadOptions(Options):
    """The options of `load`."""

    limit: int | None = option(None, "Read only this many rows, from the start of the file.", at_least=1)
    words: tuple[Key, ...] | None = option(None, "Keep only these words.", flag=False)
    member: str | None = option(None, "The file to read in a zip that holds several.")
    encoding: str = option("utf-8", "The encoding of the words in another program's file.")
    first_column: Literal["words"] | None = option(
        None, "Take a text file's first column as its words, although it looks like values or row numbers."
    )
    mmap: bool = option(True, "Memory-map the file, where its format allows.", flag=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.words is not None:
            object.__setattr__(self, "words", tuple(plain_keys(self.words)))
        try:
            extends_ascii = _ASCII.decode(self.encoding) == _ASCII.decode()
        except (LookupError, ValueError):
            extends_ascii = False
        if not extends_ascii:
            raise WordvaneError(
                f"{ENCODING_OPTION} must be one that extends ASCII, such as utf-8 or cp1252, not "
                f"{self.encoding!r}. Save a UTF-16 file again as UTF-8."
            )

    @cached_property
    def wanted(self) -> frozenset[str] | None:
        """The words as text, which is how other programs' files hold integer items too."""
        return None if self.words is None else frozenset(map(str, self.words))

    def choose(self, words: Sequence[Key]) -> Longs:
        """The places of the wanted words."""
        if self.wanted is None:
            return np.arange(len(words))
        return np.flatnonzero([str(word) in self.wanted for word in words])

    def check_found(self, name: str, count: int) -> None:
        """Refuse a file of which no row was kept."""
        if not count:
            raise WordvaneError(f"{name} holds {'no vectors' if self.words is None else 'none of the given words'}.")

    def part_of(self, vectors: Vectors, name: str) -> Vectors:
        """The wanted rows of open vectors. A part of a model is plain `Vectors`."""
        if self.limit is None and self.words is None:
            return vectors
        places: Iterable[int] = range(len(vectors))[: self.limit]
        if self.words is not None:
            words = self.words if vectors.keys.are_text else map(as_item, self.words)
            places = sorted({row for row in map(vectors.find, words) if row is not None and row in places})
        rows = np.fromiter(places, np.int64)
        self.check_found(name, len(rows))
        return vectors.with_matrix(vectors.matrix[rows], rows)


class Source:
    """An open file that can be read through once, with what the user asked of it.

    Attributes:
        path: where it is, or the zip that holds it.
        name: what messages call it.
        head: its first block.
        text_start: the offset in the head after any byte order mark.
        size: its length, if it is a plain file on a disk.
        own_name: its file name, or its name in the zip.
        members: the names in the zip that holds it, if one does.
    """

    def __init__(self, path: Path, name: str, file: IO[bytes], options: LoadOptions, run: Run) -> None:
        self.path, self.name, self.options, self.run = path, name, options, run
        self.own_name, self.members = path.name, list[str]()
        self._file, self.head = file, file.read(BLOCK_BYTES)
        self.text_start = len(codecs.BOM_UTF8) * self.head.startswith(codecs.BOM_UTF8)
        self._most_bytes = max(FREELY_UNPACKED, MOST_EXPANSION * path.stat().st_size) if path.is_file() else math.inf
        status = os.fstat(file.fileno()) if isinstance(getattr(file, "raw", None), io.FileIO) else None
        self.size = status.st_size if status and stat.S_ISREG(status.st_mode) else None

    def blocks(self, start: int) -> Iterator[bytes]:
        """The bytes from an offset in the head onwards."""
        yield self.head[start:]
        passed = len(self.head)
        while block := self._file.read(BLOCK_BYTES):
            self.check_unpacked(passed := passed + len(block))
            yield block

    def whole_lines(self, start: int, longest: int) -> Iterator[bytes]:
        """The same in blocks that end in a line feed, and then what follows the last one, which may be nothing."""
        line_end, rest = b"\n" if b"\n" in self.head or b"\r" not in self.head else b"\r", b""
        for block in self.blocks(start):
            if len(block) >= LONGEST_WORD and block.isspace():
                raise self.fault("has a megabyte of blank space, so it is damaged.")
            if cut := block.rfind(line_end) + 1:
                lines, rest = b"".join([rest, memoryview(block)[:cut]]), b""
                yield lines if line_end == b"\n" else lines.replace(line_end, b"\n")
            rest += block[cut:]
            if len(rest) > longest:
                raise self.fault("has a line far too long for its vectors, so it is damaged.")
        yield rest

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

    def beside(self, endings: Sequence[str]) -> "AbstractContextManager[Source] | None":
        """Open the first file in the same folder or zip that has this file's name and one of the endings."""
        if not self.path.is_file():
            return None
        for name in (stem + ending for stem in (self.own_name, _PACKED.sub("", self.own_name)) for ending in endings):
            if name in self.members:
                return open_source(self.path, replace(self.options, member=name), self.run)
            if not self.members and (path := self.path.parent / name).is_file():
                return open_source(path, replace(self.options, member=None), self.run)
        return None

    def fault(self, cause: str) -> WordvaneError:
        return WordvaneError(f"{self.name} {cause}")


@contextmanager
def open_source(path: Path, options: LoadOptions, run: Run) -> Iterator[Source]:
    """Open a file that is plain, compressed or in a zip."""
    from xopen import xopen

    with open_bytes(path) as file:
        source, member = Source(path, label(path), file, options, run), options.member
        if not source.head.startswith((b"PK\3\4", b"PK\5\6")):
            if member is not None:
                raise source.fault(f"is not a zip, so it has no members. Leave out {spelled('member')}.")
            yield source
            return
        with source.on_disk() as whole, ExitStack() as stack:
            try:
                archive = stack.enter_context(zipfile.ZipFile(whole))
                name = _choose_member(source, archive.namelist(), member)
                inner = stack.enter_context(xopen(stack.enter_context(archive.open(name)), "rb", threads=0))
            except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
                raise _unreadable_zip(source, error) from error
            try:
                packed = Source(path, f"{name!r} in {source.name}", inner, options, run)
                packed.own_name, packed.members = name, archive.namelist()
                yield packed
            except zipfile.BadZipFile as error:
                raise _unreadable_zip(source, error) from error


def _unreadable_zip(source: Source, error: Exception) -> WordvaneError:
    return source.fault(f"is a zip that is damaged, cut short or locked ({error}). Fetch it again, or unpack it.")


def _choose_member(source: Source, names: list[str], member: str | None) -> str:
    files = [name for name in names if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")]
    if member is None:
        matches = [name for name in files if not PurePosixPath(name).name.lower().startswith(_NOTICES)]
        owners = set(matches)
        matches = [name for name in matches if not ((array := _ARRAY_BESIDE.fullmatch(name)) and array[1] in owners)]
    else:
        matches = [member] if member in names else [name for name in files if PurePosixPath(name).name == member]
    if len(matches) == 1:
        return matches[0]
    if not files:
        raise source.fault("is a zip with no files in it.")
    listed = ", ".join(map(repr, files[:20])) + (", ..." if len(files) > 20 else "")
    cause = f"holds {len(files):,} files" if member is None else f"has no single file named {member!r}"
    raise source.fault(f"{cause}. Choose with {spelled('member')} among {listed}.")


def check_room(size: int) -> None:
    """Raise MemoryError in time. Linux promises any amount, and kills the process that then uses it."""
    if size > _UNCHECKED_BYTES and (left := machine.memory_left()) is not None and size > left:
        raise MemoryError


def shown(raw: bytes) -> str:
    """The start of a file's bytes, for a message."""
    return repr(raw[:40].decode(errors="backslashreplace"))


class WordDecoder:
    """Decodes a file's words. The C trainers cut long words at any byte, so a few may be broken."""

    def __init__(self, name: str, encoding: str) -> None:
        self._name, self._encoding = name, encoding
        self._broken: list[str] = []
        self._foreign = self._beyond_ascii = 0

    def decode(self, raw: list[bytes]) -> list[str]:
        joined = b"\n".join(raw)
        if not joined.isascii():
            self._beyond_ascii += len(raw) - sum(map(bytes.isascii, raw))
        with suppress(UnicodeDecodeError):
            if len(words := joined.decode(self._encoding).split("\n")) == len(raw):
                return words
        return list(map(self._escape, raw))

    def _escape(self, word: bytes) -> str:
        try:
            return word.decode(self._encoding)
        except UnicodeDecodeError as error:
            self._foreign += error.reason != "unexpected end of data"
            self._broken.append(word.decode(self._encoding, "backslashreplace"))
            return self._broken[-1]

    def finish(self) -> None:
        """Report broken words, or refuse a file in which they are the rule."""
        if not self._broken:
            return
        count, example = len(self._broken), repr(self._broken[0][:120])
        fact = f"{self._name} has words that are not whole {self._encoding}, such as {example} ({count:,} in all)."
        if self._foreign > self._beyond_ascii - count:
            raise WordvaneError(f"{fact} Name its encoding, such as cp1252, with {ENCODING_OPTION}.")
        warnings.warn(f"{fact} Their stray bytes were kept as \\xNN.", stacklevel=2)


class KeptWords:
    """The words that are kept of a file. Of a repeated word, the first row counts."""

    def __init__(self, source: Source, options: LoadOptions | None = None) -> None:
        self._source, self._options = source, options or source.options
        self._rows: dict[Key, int] = {}
        self._repeats, self._first_repeat = 0, ""
        self.read = 0

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def complete(self) -> bool:
        """Whether the rest of the file can be left unread."""
        wanted = self._options.wanted
        return self.read == self._options.limit or (wanted is not None and len(self) == len(wanted))

    @property
    def rows_left(self) -> int | None:
        return self._options.limit and self._options.limit - self.read

    def add(self, words: Sequence[Key]) -> Longs:
        """Take the file's next words, and give the places of those that are kept."""
        places, rows, start = self._options.choose(words), self._rows, len(self)
        self.read += len(words)
        if len(places) < len(words):
            words = [words[place] for place in places.tolist()]
        numbers = range(start, start + len(words))
        firsts = list(map(rows.setdefault, words, numbers))
        if len(rows) == numbers.stop:
            return places
        is_first = np.equal(firsts, numbers)
        rows.update(zip((words[place] for place in np.flatnonzero(is_first).tolist()), numbers, strict=False))
        self._first_repeat = self._first_repeat or repr(words[int(is_first.argmin())])[:60]
        self._repeats += numbers.stop - len(rows)
        if self._repeats > MOST_REPEATS:
            raise self._source.fault(f"has over {MOST_REPEATS:,} rows that repeat an earlier word, so it is damaged.")
        return places[is_first]

    def keys(self) -> Keys:
        """All the words that were kept. Repeats are reported."""
        self._options.check_found(self._source.name, len(self))
        if self._repeats:
            warnings.warn(
                f"{self._source.name} has rows that repeat an earlier word, such as {self._first_repeat} "
                f"({self._repeats:,} in all). The first vector of each word was kept.",
                stacklevel=2,
            )
        return Keys.of_rows(self._rows)


class Rows(KeptWords):
    """The kept words with their vectors. Memory follows the rows that exist, whatever a header says."""

    def __init__(self, source: Source, expected: int = 0) -> None:
        super().__init__(source)
        self._expected = 0 if source.options.words else min(expected, source.options.limit or expected)
        self._matrix, self._norms = np.empty((0, 0), np.float32), [np.empty(0, np.float32)]
        self._storing: Future[None] | None = None

    def extend(self, words: Sequence[Key], values: Floats) -> None:
        start, places = len(self), self.add(words)
        self._wait()
        if len(self) > len(self._matrix):
            self._grow(max(len(self) + len(self) // 8, self._expected), values.shape[1])
        kept = values[: len(words)] if len(places) == len(words) else values[places]
        if start and len(kept):  # writing to fresh memory takes as long as parsing, so another thread does it
            self._storing = self._source.run.pool.submit(self._store, start, kept)
        elif len(kept):
            self._store(start, kept)

    def _grow(self, size: int, dim: int) -> None:
        check_room((size - len(self._matrix)) * (4 * dim + _BYTES_A_WORD))
        if len(self._matrix):
            self._matrix.resize((size, dim), refcheck=False)
        else:
            self._matrix = np.empty((size, dim), np.float32)

    def _store(self, start: int, values: Floats) -> None:
        self._matrix[start : start + len(values)] = values
        self._norms.append(row_norms(values))

    def _wait(self) -> None:
        if self._storing:
            self._storing.result()

    def vectors(self) -> Vectors:
        self._wait()
        keys = self.keys()
        self._matrix.resize((len(keys), self._matrix.shape[1]), refcheck=False)
        try:
            return Vectors(keys, sealed(self._matrix), norms=np.concatenate(self._norms))
        except WordvaneError as error:
            raise self._source.fault(f"is damaged. {error}") from error


def collect(
    source: Source, batches: Iterable[tuple[Sequence[Key], Floats]], total: int | None = None, expected: int = 0
) -> Vectors:
    """Take batches of words and their vectors until the options are met.

    Args:
        total: the rows that the file claims to have, for the progress bar.
        expected: the rows to make room for at once.
    """
    rows = Rows(source, expected)
    for words, values in batches:
        source.run.report(Event("Loading", rows.read, total, "words"))
        rows.extend(words[: rows.rows_left], values)
        if rows.complete:
            break
    source.run.report(Event("Loading", rows.read, rows.read, "words"))
    return rows.vectors()
