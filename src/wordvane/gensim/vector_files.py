"""word2vec's text and binary files, with the options that gensim has for them."""

import shutil
from collections.abc import Sequence
from typing import Any

import numpy as np

from wordvane.api.files import load
from wordvane.arrays import Array, sealed
from wordvane.errors import WordvaneError
from wordvane.formats import word2vec
from wordvane.gensim.errors import BadFileError
from wordvane.gensim.files import File, as_path, reading, scratch_file, writable, writing
from wordvane.run import RunOptions
from wordvane.storage import is_tensor_file
from wordvane.vectors.vectors import Vectors


def read_vectors(source: File, encoding: str, errors: str, limit: int | None) -> tuple[list[Any], Array]:
    """The words and a writable matrix. The file's contents tell whether it is binary and whether it has a header."""
    with as_path(source) as path:
        try:
            # Latin-1 keeps every byte, so that the words can then be decoded as `errors` says.
            found = load(path, limit=limit or None, encoding="latin-1", first_column="words", mmap=False)
        except WordvaneError as error:
            raise BadFileError(str(error)) from error
        words, matrix = list(found.words), writable(found.matrix)
        if is_tensor_file(path) or not found.keys.are_text:
            return words, matrix
    return [
        word if word.isascii() else word.encode("latin-1").decode(encoding, errors) for word in map(str, words)
    ], matrix


def read_counts(source: File, encoding: str, errors: str) -> dict[str, int]:
    counts = {}
    with reading(source) as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    word, count = line.rsplit(None, 1)
                    counts[word.decode(encoding, errors)] = int(count)
            except ValueError as error:
                raise BadFileError(
                    f"Line {number:,} of {source} is not a word in {encoding} and its count: {line!r:.60}. "
                    "Check that the file is whole."
                ) from error
    return counts


def write_vectors(
    target: File, words: Sequence[str], matrix: Array, *, binary: bool, total: int | None, append: bool
) -> None:
    """`total` is the number of rows in the header, or None for no header."""
    vectors = Vectors(words, sealed(np.asarray(matrix, np.float32)))
    with RunOptions(progress=False).start() as run, scratch_file() as path:
        word2vec.write(vectors, path, run, binary=binary)
        with path.open("rb") as rows, writing(target, append=append) as file:
            rows.readline()
            file.write(b"" if total is None else b"%d %d\n" % (total, vectors.dim))
            shutil.copyfileobj(rows, file, 1 << 20)
