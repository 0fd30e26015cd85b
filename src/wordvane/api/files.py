"""Load and export vectors."""

from pathlib import Path
from typing import Literal

from wordvane.errors import WordvaneError
from wordvane.formats.word2vec import write_word2vec
from wordvane.methods.file import read_model_file
from wordvane.options import checked
from wordvane.storage import PathLike, is_tensor_file
from wordvane.vectors.vectors import Vectors

Format = Literal["wordvane", "word2vec", "word2vec-binary"]

_BY_SUFFIX: dict[str, Format] = {
    ".safetensors": "wordvane",
    ".txt": "word2vec",
    ".vec": "word2vec",
    ".bin": "word2vec-binary",
}


def load(path: PathLike, *, mmap: bool = True) -> Vectors:
    """Open a saved model. The file is mapped, unless `mmap=False` asks to read it into memory."""
    if not is_tensor_file(path):
        raise WordvaneError(f"{path} is not a wordvane model.")
    return read_model_file(path, mmap=mmap)


def as_vectors(source: Vectors | PathLike) -> Vectors:
    return source if isinstance(source, Vectors) else load(source)


def export(vectors: Vectors | PathLike, path: PathLike, to: Format | None = None) -> None:
    """Write vectors in the format `to`, or the one that the file's suffix stands for."""
    chosen = checked("to", to, Format | None) or _BY_SUFFIX.get(Path(path).suffix.lower())
    if chosen is None:
        raise WordvaneError(
            f"The name {path} does not tell the format. Pass --to, or end it in {', '.join(_BY_SUFFIX)}."
        )
    if chosen == "wordvane":
        as_vectors(vectors).save(path)
    else:
        write_word2vec(as_vectors(vectors), path, binary=chosen == "word2vec-binary")
