"""Load and export vectors."""

import string
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal

from wordvane.errors import WordvaneError
from wordvane.formats import registry
from wordvane.formats.reading import LoadOptions
from wordvane.formats.registry import ExportFormat, choose_format
from wordvane.options import checked, spelled
from wordvane.progress import Report
from wordvane.run import RunOptions
from wordvane.storage import PathLike, check_apart
from wordvane.text.tokenizer import Key
from wordvane.vectors.search import inverse
from wordvane.vectors.vectors import Vectors
from wordvane.vectors.word_list import read_lines

_LOAD_OPTIONS: ContextVar[Mapping[str, Any]] = ContextVar("load_options")


def load(
    path: PathLike,
    *,
    limit: int | None = None,
    words: Iterable[Key] | None = None,
    member: str | None = None,
    encoding: str = "utf-8",
    first_column: Literal["words"] | None = None,
    mmap: bool = True,
    threads: int | None = None,
    progress: bool | Report = False,
) -> Vectors:
    """Load a wordvane model, or the vectors that another program saved.

    The format is recognised from the contents: word2vec, GloVe, fastText, gensim, floret, wikipedia2vec, CSV, TSV,
    Parquet, a projector log, a static-embedding folder or a spaCy pipeline. A file may be compressed or in a zip.

    Args:
        path: The file or folder.
        limit: Read only this many rows, from the start of the file.
        words: Keep only these words, in the file's order. Those that it lacks are left out.
        member: The file to read in a zip that holds several.
        encoding: The encoding of the words in another program's file. It must extend ASCII.
        first_column: With "words", take a text file's first column as its words, although it looks like values
            or row numbers.
        mmap: With False, read a wordvane, fastText or gensim model into memory instead of memory-mapping it.
        threads: The threads that parse text. Default: every core.
        progress: Whether to show progress on standard error, or a function that receives the events.

    Returns:
        The `Model` that a wordvane or gensim file holds, or else `Vectors`. A part of a model is `Vectors` too.

    Raises:
        WordvaneError: If the file is missing, damaged, ambiguous or too large for the memory.

    Examples:
        >>> import pathlib, tempfile, wordvane
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "vectors.txt")
        ...     _ = path.write_text("cat 1.0 0.5\\ndog 0.5 1.0\\n")
        ...     vectors = wordvane.load(path)
        >>> vectors["dog"].tolist()
        [0.5, 1.0]
    """
    file, wanted = checked("path", path, Path), checked("words", words, tuple[Key, ...] | None)
    options = LoadOptions(
        limit=limit, words=wanted, member=member, encoding=encoding, first_column=first_column, mmap=mmap
    )
    try:
        return registry.read(file, options, RunOptions(threads=threads, progress=progress))
    except MemoryError:
        raise WordvaneError(
            f"There is not enough memory to load {file}. Read a part of it with {spelled('limit')} or words=."
        ) from None


@contextmanager
def loading_with(options: Mapping[str, Any]) -> Iterator[None]:
    """Within the block, `as_vectors` passes these options to `load`. That is how a command's flags reach its files."""
    token = _LOAD_OPTIONS.set(options)
    try:
        yield
    finally:
        _LOAD_OPTIONS.reset(token)


def as_vectors(source: Vectors | PathLike, **options: Any) -> Vectors:
    """The vectors themselves, or those loaded from a path with the options of `load`."""
    return source if isinstance(source, Vectors) else load(source, **_LOAD_OPTIONS.get({}), **options)


def export(
    vectors: Vectors | PathLike,
    path: PathLike,
    to: ExportFormat | None = None,
    *,
    normalize: bool = False,
    threads: int | None = None,
    progress: bool | Report = False,
) -> None:
    """Write vectors in a format that other programs read. `load` reads every such export again.

    Whatever was at `path` stays whole until its replacement is complete.

    Args:
        vectors: The vectors, or a path that `load` takes.
        path: The file to write or, for "projector" and "static", the folder. A further suffix .gz, .bz2, .xz or
            .zst compresses a word2vec or GloVe file.
        to: The format. Default: by the suffix, which is .safetensors, .txt, .vec, .bin or .parquet.
        normalize: Scale each vector to length 1, so that a program that ranks by inner product or Euclidean
            distance finds the neighbours that wordvane does. A zero vector stays zero.
        threads: The threads that format text. Default: every core.
        progress: Whether to show progress on standard error, or a function that receives the events.

    Raises:
        WordvaneError: If the path cannot be written, or the format cannot hold one of the words.

    Examples:
        >>> import pathlib, tempfile, wordvane
        >>> vectors = wordvane.Vectors(["cat", "dog"], [[1, 0.5], [0.5, 1]])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "vectors.txt")
        ...     wordvane.export(vectors, path)
        ...     print(path.read_text(), end="")
        2 2
        cat 1.0 0.5
        dog 0.5 1.0
    """
    target = checked("path", path, Path)
    chosen, normalize = (
        choose_format(target, checked("to", to, ExportFormat | None)),
        checked("normalize", normalize, bool),
    )
    assert chosen.write
    loaded = as_vectors(vectors)
    loaded.verify()
    if normalize:
        if loaded.subwords and chosen is registry.FORMATS["wordvane"]:
            raise WordvaneError(
                f"{spelled('normalize')} cannot scale the vectors that n-grams give to unseen words. "
                "Export to a format that has only the vocabulary's words, such as .parquet or .bin."
            )
        loaded = loaded.with_matrix(loaded.matrix * inverse(loaded.norms)[:, None])
    with RunOptions(threads=threads, progress=progress).start() as run:
        chosen.write(loaded, target, run)


def convert(
    source: Path,
    target: Path,
    to: ExportFormat | None,
    word_list: Path | None,
    *,
    normalize: bool = False,
    **options: Any,
) -> None:
    """`load` and `export`, with the target checked before the source is read. Both get the `options`."""
    running = {"progress": True, **options}
    choose_format(target, to)
    check_apart(target, filter(None, (source, word_list)))
    words = [word for line in read_lines(word_list) if (word := line.strip(string.whitespace))] if word_list else None
    export(as_vectors(source, words=words, **running), target, to, normalize=normalize, **running)
