"""Write word2vec's text and binary files."""

import re

from wordvane.errors import WordvaneError
from wordvane.storage import PathLike, atomic_write
from wordvane.vectors.vectors import Vectors

_UNWRITABLE = re.compile(r"[ \t\n\v\f\r\0\ud800-\udfff]|^$")


def write_word2vec(vectors: Vectors, path: PathLike, *, binary: bool) -> None:
    words = list(map(str, vectors.words))
    for word in filter(_UNWRITABLE.search, words):
        raise WordvaneError(f"word2vec files cannot hold the word {word!r}, so nothing was written. Rename it.")
    text_row = " ".join(["%.9g"] * vectors.dim)  # nine digits identify any float32
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        file.write(f"{len(words)} {vectors.dim}\n".encode())
        for word, row in zip(words, vectors.matrix, strict=True):
            values = row.tobytes() if binary else (text_row % tuple(row.tolist())).encode()
            file.write(b"%s %s\n" % (word.encode(), values))
