"""Write word2vec's text and binary files, and GloVe's text."""

from pathlib import Path
from typing import Any

from wordvane.formats.lines import binary_lines, synced_write, text_encoder, write_blocks
from wordvane.formats.spelling import SURROGATES, unwritable_error, writable_words
from wordvane.run import Run
from wordvane.vectors.vectors import Vectors

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")

_UNWRITABLE = rf" \t\n\v\f\r\0{SURROGATES}"
_MARKS = ("\ufeff", "BZh", "PK\3\4", "PK\5\6", "PAR1\x15")  # at the start of a file, these say what it is


def write_word2vec(vectors: Vectors, path: Path, run: Run, *, binary: bool = False, header: bool = True) -> None:
    """GloVe's text is word2vec's without the header. A suffix in COMPRESSED is honoured."""
    from xopen import xopen

    words = writable_words(vectors, _UNWRITABLE, "A word2vec file" if header else "A GloVe file")
    if not header and words[0].startswith(_MARKS):
        raise unwritable_error(words[:1], "The first line of a GloVe file")
    packing: Any = path.suffix.lower()[1:] if path.suffix.lower() in COMPRESSED else None
    with synced_write(path) as temporary, xopen(temporary, "wb", threads=0, format=packing) as file:
        if header:
            file.write(f"{len(words)} {vectors.dim}\n".encode())
        encode = binary_lines if binary else text_encoder(vectors.matrix)
        write_blocks(file, [word + " " for word in words], vectors.matrix, encode, run)
