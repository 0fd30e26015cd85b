"""Load and export vectors."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from wordvane.errors import WordvaneError, file_errors
from wordvane.formats.request import Request
from wordvane.methods.file import read_model_file
from wordvane.options import checked
from wordvane.progress import Report
from wordvane.run import RunOptions
from wordvane.storage import PathLike, is_tensor_file
from wordvane.text.tokenizer import Key
from wordvane.vectors.vectors import Vectors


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
    file = checked("path", path, Path).expanduser()
    request = Request(limit=limit, words=words, member=member, encoding=encoding, mmap=mmap)  # type: ignore[arg-type]
    run_options = RunOptions(threads=threads, progress=progress)
    with file_errors("read", file):
        own = member is None and file.is_file() and is_tensor_file(file)
    if own:
        return request.part_of(read_model_file(file, mmap=mmap), str(file))
    from wordvane.formats.detect import read_any

    with run_options.start() as run:
        return read_any(file, request, run)


def as_vectors(source: Vectors | PathLike) -> Vectors:
    return source if isinstance(source, Vectors) else load(source)


Format = Literal["wordvane", "word2vec", "word2vec-binary"]

_BY_SUFFIX: dict[str, Format] = {
    ".safetensors": "wordvane",
    ".txt": "word2vec",
    ".vec": "word2vec",
    ".bin": "word2vec-binary",
}


def export(vectors: Vectors | PathLike, path: PathLike, to: Format | None = None) -> None:
    """Write vectors in the format `to`, or the one that the file's suffix stands for."""
    from wordvane.formats.word2vec import write_word2vec

    chosen = checked("to", to, Format | None) or _BY_SUFFIX.get(Path(path).suffix.lower())
    if chosen is None:
        raise WordvaneError(
            f"The name {path} does not tell the format. Pass --to, or end it in {', '.join(_BY_SUFFIX)}."
        )
    if chosen == "wordvane":
        as_vectors(vectors).save(path)
    else:
        with RunOptions(progress=False).start() as run:
            write_word2vec(as_vectors(vectors), Path(path), run, binary=chosen == "word2vec-binary")
