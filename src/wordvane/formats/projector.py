"""Write a log folder for TensorBoard's embedding projector."""

from functools import partial
from pathlib import Path

from wordvane.formats.folder import atomic_folder, write_text
from wordvane.formats.word2vec import synced_write, text_lines, write_blocks
from wordvane.run import Run
from wordvane.vectors.vectors import Vectors

FILES = _TENSOR, _METADATA, _CONFIG = "vectors.tsv", "metadata.tsv", "projector_config.pbtxt"


def _label(word: str) -> str:
    """The file has no quoting, and the projector skips a blank line, which would shift every later label."""
    if not word.strip(" "):
        return "\\x20" * len(word) or '""'
    return (
        word
        if word.isprintable()
        else "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in word)
    )


def write_projector(vectors: Vectors, path: Path, run: Run) -> None:
    lines = [_label(str(word)) for word in vectors.words]
    if vectors.counts is not None:  # one column must have no header, and more must have one
        lines = ["word\tcount", *map("{}\t{}".format, lines, vectors.counts.tolist())]
    with atomic_folder(path, FILES) as folder:
        with synced_write(folder / _TENSOR) as temporary, temporary.open("wb") as file:
            write_blocks(file, [""] * len(vectors), vectors.matrix, partial(text_lines, separator="\t"), run)
        write_text(folder / _METADATA, "\n".join(lines) + "\n")
        config = f'embeddings {{ tensor_name: "wordvane" tensor_path: "{_TENSOR}" metadata_path: "{_METADATA}" }}\n'
        write_text(folder / _CONFIG, config)
