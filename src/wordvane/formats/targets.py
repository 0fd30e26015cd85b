"""The formats that vectors can be written in."""

from pathlib import Path
from typing import Literal

from wordvane.errors import WordvaneError
from wordvane.formats import projector, static
from wordvane.formats.folder import check_folder
from wordvane.formats.parquet import write_parquet
from wordvane.formats.word2vec import COMPRESSED, write_word2vec
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.storage import check_writable
from wordvane.vectors.vectors import Vectors

Format = Literal["wordvane", "word2vec", "word2vec-binary", "glove", "parquet", "projector", "static"]

_BY_SUFFIX: dict[str, Format] = {
    ".safetensors": "wordvane",
    ".txt": "word2vec",
    ".vec": "word2vec",
    ".bin": "word2vec-binary",
    ".parquet": "parquet",
}
_COMPRESSIBLE = ("word2vec", "word2vec-binary", "glove")
_FOLDERS = {"projector": projector.FILES, "static": static.FILES}


def choose_format(path: Path, to: Format | None) -> Format:
    """The format to write, once it is known that `path` can take it."""
    suffix = path.suffix.lower()
    chosen = to or _BY_SUFFIX.get(Path(path.stem).suffix.lower() if suffix in COMPRESSED else suffix)
    if chosen is None:
        raise WordvaneError(
            f"The name {path} does not tell the format. Pass {spelled('to')}, or end it in {', '.join(_BY_SUFFIX)}."
        )
    if suffix == ".zip" or (suffix in COMPRESSED and chosen not in _COMPRESSIBLE):
        raise WordvaneError(f"The {chosen} format cannot be written as {suffix}. Leave that suffix out.")
    if chosen in _FOLDERS:
        check_folder(path, _FOLDERS[chosen])
    else:
        check_writable(path)
    return chosen


def write(vectors: Vectors, path: Path, to: Format, run: Run) -> None:
    match to:
        case "wordvane":
            vectors.save(path)
        case "parquet":
            write_parquet(vectors, path)
        case "projector":
            projector.write_projector(vectors, path, run)
        case "static":
            static.write_static(vectors, path)
        case _:
            write_word2vec(vectors, path, run, binary=to == "word2vec-binary", header=to != "glove")
