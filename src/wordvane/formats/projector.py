"""Write a log folder for TensorBoard's embedding projector."""

from pathlib import Path

from wordvane.formats.folder import atomic_folder, write_text
from wordvane.formats.lines import synced_write, text_encoder, write_blocks
from wordvane.run import Run
from wordvane.text.showing import visible
from wordvane.vectors.vectors import Vectors

FILES = _TENSOR, _METADATA, _CONFIG = "vectors.tsv", "metadata.tsv", "projector_config.pbtxt"


def _label(word: str) -> str:
    """The file has no quoting, and the projector skips a blank line, which would shift every later label."""
    if not word.strip(" "):
        return "\\x20" * len(word) or '""'
    return visible(word)


def write_projector(vectors: Vectors, path: Path, run: Run) -> None:
    lines = [_label(str(word)) for word in vectors.words]
    if vectors.counts is not None:  # one column must have no header, and more must have one
        lines = ["word\tcount", *map("{}\t{}".format, lines, vectors.counts.tolist())]
    with atomic_folder(path, FILES) as folder:
        with synced_write(folder / _TENSOR) as temporary, temporary.open("wb") as file:
            write_blocks(file, [""] * len(vectors), vectors.matrix, text_encoder(vectors.matrix, "\t"), run)
        write_text(folder / _METADATA, "\n".join(lines) + "\n")
        config = f'embeddings {{ tensor_name: "wordvane" tensor_path: "{_TENSOR}" metadata_path: "{_METADATA}" }}\n'
        write_text(folder / _CONFIG, config)
