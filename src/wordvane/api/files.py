"""Load and export vectors."""

import string
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wordvane.errors import WordvaneError, file_errors
from wordvane.formats.request import Request
from wordvane.formats.targets import Format, choose_format, write
from wordvane.methods.file import read_model_file
from wordvane.options import checked, spelled
from wordvane.progress import Report
from wordvane.run import RunOptions
from wordvane.storage import PathLike, check_apart, is_tensor_file
from wordvane.text.tokenizer import Key
from wordvane.vectors.mapped import MappedFile
from wordvane.vectors.vectors import Vectors
from wordvane.vectors.word_list import read_lines


def load(
    path: PathLike,
    *,
    limit: int | None = None,
    words: Iterable[Key] | None = None,
    member: str | None = None,
    encoding: str = "utf-8",
    mmap: bool = True,
    threads: int | None = None,
    progress: bool | Report = False,
) -> Vectors:
    """Open a wordvane model, or a word2vec, GloVe, fastText or Parquet file: plain, compressed or in a zip.

    Args:
        limit: read only the first so many rows.
        words: keep only these words, in the file's order. Those that it lacks are left out.
        member: the file to read in a zip that holds several.
        encoding: that of the words in a word2vec, GloVe or fastText file.
        mmap: with False, read a wordvane or fastText model into memory instead of mapping it.
    """
    file = checked("path", path, Path)
    request = Request(limit=limit, words=words, member=member, encoding=encoding, mmap=mmap)  # type: ignore[arg-type]
    run_options = RunOptions(threads=threads, progress=progress)
    try:
        return _read(file, request, run_options)
    except MemoryError:
        raise WordvaneError(
            f"There is not enough memory to load {file}. Read a part of it with {spelled('limit')} or words=."
        ) from None


def _read(file: Path, request: Request, run_options: RunOptions) -> Vectors:
    with file_errors("read", file):
        own = request.member is None and file.is_file() and is_tensor_file(file)
        mapped = MappedFile(file) if own and request.mmap else None
    if own:
        vectors = read_model_file(file, mmap=request.mmap)
        vectors.mapped = mapped
        return request.part_of(vectors, str(file))
    from wordvane.formats.detect import read_any

    with run_options.start() as run:
        return read_any(file, request, run)


def as_vectors(source: Vectors | PathLike) -> Vectors:
    return source if isinstance(source, Vectors) else load(source)


def export(
    vectors: Vectors | PathLike,
    path: PathLike,
    to: Format | None = None,
    *,
    threads: int | None = None,
    progress: bool | Report = False,
) -> None:
    """Write vectors in the format `to`, or the one that the file's suffix stands for.

    "projector" and "static" write a folder. What was at `path` stays whole until its replacement is.
    """
    target = checked("path", path, Path)
    chosen = choose_format(target, checked("to", to, Format | None))
    loaded = as_vectors(vectors)
    with RunOptions(threads=threads, progress=progress).start() as run:
        write(loaded, target, chosen, run)


def convert(source: Path, target: Path, to: Format | None, word_list: Path | None, **options: Any) -> None:
    """`load` and `export`, with the target checked before the source is read. `options` are those of `load`."""
    running = {"progress": True, **RunOptions.own(options)}
    choose_format(target, to)
    check_apart(target, filter(None, (source, word_list)))
    words = [word for line in read_lines(word_list) if (word := line.strip(string.whitespace))] if word_list else None
    export(load(source, words=words, **options, **running), target, to, **running)
