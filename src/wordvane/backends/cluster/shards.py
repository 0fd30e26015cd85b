"""Cut a corpus's files into shards, which together read exactly as the files do."""

import codecs
import itertools
import os
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import GeneratorType
from typing import Any, NamedTuple

from wordvane.errors import WordvaneError, file_errors
from wordvane.kernels.pieces import DOCUMENT_END, LINE_END
from wordvane.run import Run
from wordvane.text.files import BLOCK_BYTES, STANDARD_INPUT, find_files, read_utf8, whole_lines
from wordvane.text.numbering import Numbered, read_ids
from wordvane.text.options import Reading
from wordvane.text.records import open_file
from wordvane.text.sources import Source
from wordvane.text.stream import parts
from wordvane.text.tables.table import Table

_MOST_BYTES = 1 << 30  # in a shard, where the files allow it
_LONGEST_LINE = 1 << 20  # that a cut is moved past


class Shard(NamedTuple):
    """Whole files, or with `span` some whole lines of one."""

    files: list[tuple[Path, int]]  # each with its size
    span: range | None = None

    @property
    def size(self) -> int:
        return len(self.span) if self.span else sum(size for _, size in self.files)


def files_of(source: Any) -> tuple[list[Path] | None, Source]:
    """The files, if the source is nothing but files that others can open too, and the source to use otherwise."""
    if isinstance(source, GeneratorType | map | filter):  # as Path.glob gives
        head = list(itertools.islice(source, 1))
        rest = itertools.chain(head, source)
        source = list(rest) if head and isinstance(head[0], os.PathLike) else rest
    listed = isinstance(source, list | tuple | set) and isinstance(next(iter(source), None), os.PathLike)
    if not listed and not isinstance(source, str | os.PathLike):
        return None, source
    files = find_files(source if listed else [source])
    shared = all(file != STANDARD_INPUT and file.is_file() and file.absolute().parts[1] != "dev" for file in files)
    return [file.absolute() for file in files] if shared else None, source


def cut(files: list[Path], reading: Reading, workers: int) -> list[Shard]:
    sized = []
    for file in files:
        with file_errors("read", file):
            sized.append((file, file.stat().st_size))
    if reading.group_by:  # the events of one sequence may be in any file
        return [Shard(sized)]
    total = max(sum(size for _, size in sized), 1)
    length = -(-total // (workers * -(-total // (workers * _MOST_BYTES))))
    shards: list[Shard] = []
    start, last = 0, -1
    for file, size in sized:
        wanted = range(length - start % length, size, length) if size > length // 4 else range(0)
        if wanted and _is_plain(file, reading) and (cuts := _line_starts(file, wanted, size)):
            shards += [Shard([(file, size)], range(*ends)) for ends in itertools.pairwise([0, *cuts, size])]
            last = -1
        elif (number := (start + size // 2) // length) == last:
            shards[-1].files.append((file, size))
        else:
            shards.append(Shard([(file, size)]))
            last = number
        start += size
    return shards


def _is_plain(file: Path, reading: Reading) -> bool:
    """Whether the file's own bytes are UTF-8 text with a record on each line."""
    if reading.unit != "line" or reading.encoding != "utf-8" or file.suffix == ".npy":
        return False
    content = open_file(file, reading)
    if isinstance(content, Table) or not (head := next(content, b"")[:4096]):
        return False
    with file_errors("read", file), file.open("rb") as raw:
        return raw.read(len(head) + 3).removeprefix(codecs.BOM_UTF8).startswith(head)


def _line_starts(file: Path, near: range, size: int) -> list[int]:
    starts = set()
    with file_errors("read", file), file.open("rb") as raw:
        for place in near:
            raw.seek(place)
            if raw.readline(_LONGEST_LINE).endswith(b"\n"):
                starts.add(raw.tell())
    return sorted(starts - {size})


def read_shard(shard: Shard, reading: Reading, run: Run, worker: str) -> Numbered:
    for file, size in shard.files:
        try:
            problem = f"a different file, of {seen:,} bytes" if (seen := file.stat().st_size) != size else ""
        except OSError as error:
            problem = error.strerror or str(error)
        if problem:
            raise WordvaneError(
                f"The worker {worker} cannot see {file} as this machine does ({problem}). Put the files where every "
                "worker finds them at the same path, or in Python pass a Corpus, which is read here and sent."
            )
    if shard.span is None:
        return read_ids([file for file, _ in shard.files], reading, run)
    found = read_ids(_texts(shard.files[0][0], shard.span), replace(reading, input_format=None), run)
    for ids in parts(found.ids):
        ids[ids == LINE_END] = DOCUMENT_END  # each line of a file is a document
    return found


def _texts(file: Path, span: range) -> Iterator[str]:
    with file_errors("read", file), file.open("rb") as raw:
        raw.seek(span.start)
        blocks = (raw.read(min(BLOCK_BYTES, span.stop - at)) for at in span[::BLOCK_BYTES])
        for number, block in enumerate(whole_lines(blocks)):
            try:
                text = block.decode("utf-8" if number or span.start else "utf-8-sig")
            except UnicodeDecodeError:
                text = "\0"
            if "\0" in text:
                deque(read_utf8(file), 0)  # which says what is wrong, and where
                raise WordvaneError(f"{file} changed while it was read.")
            yield text
