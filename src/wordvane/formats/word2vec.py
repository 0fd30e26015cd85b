"""Write word2vec's text and binary files, and GloVe's text."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from wordvane.arrays import Floats
from wordvane.formats.ordered import in_order
from wordvane.formats.spelling import SURROGATES, unwritable_error, writable_words
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.storage import atomic_write
from wordvane.vectors.vectors import Vectors

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")

_UNWRITABLE = rf"[ \t\n\v\f\r\0]|{SURROGATES}|^$"
_MARKS = ("\ufeff", "BZh", "PK\3\4", "PK\5\6", "PAR1\x15")  # at the start of a file, these say what it is
_VALUES_A_BLOCK = 1 << 17
_SYNC_SECONDS = 0.1

Encoder = Callable[[Sequence[str], Floats], bytes | memoryview]


def text_lines(labels: Sequence[str], values: Floats, separator: str = " ") -> memoryview:
    """A line for each row, after its label, with the fewest digits that give the same float32 back."""
    from wordvane.kernels.decimals import WIDEST, write_rows

    encoded = [label.encode() for label in labels]
    ends = np.cumsum([len(label) for label in encoded], dtype=np.int64)
    out = np.empty(ends[-1] + WIDEST * values.size, np.uint8)
    joined = np.frombuffer(b"".join(encoded), np.uint8)
    return out[: write_rows(joined, ends, values, values.view(np.uint32), ord(separator), out)].data


def _binary_lines(labels: Sequence[str], values: Floats) -> bytes:
    rows = values.astype("<f4", copy=False)
    return b"".join([b"%s%s\n" % (label.encode(), row.data) for label, row in zip(labels, rows, strict=True)])


@contextmanager
def synced_write(path: Path) -> Iterator[Path]:
    """`atomic_write`, with the disk at work while the file is made, so that little is left to wait for at the end."""
    with atomic_write(path) as temporary, temporary.open("rb+") as file, ThreadPoolExecutor(1) as pool:
        done = threading.Event()

        def sync() -> None:
            while not done.wait(_SYNC_SECONDS):
                os.fsync(file.fileno())

        syncing = pool.submit(sync)
        try:
            yield temporary
        finally:
            done.set()
        syncing.result()


def write_blocks(file: IO[bytes], labels: Sequence[str], matrix: Floats, encode: Encoder, run: Run) -> None:
    step = max(_VALUES_A_BLOCK // matrix.shape[1], 1)
    starts = range(0, len(matrix), step)
    blocks = in_order(run, lambda start: encode(labels[start : start + step], matrix[start : start + step]), starts)
    for start, block in zip(starts, blocks, strict=True):
        run.report(Event("Writing", start, len(matrix), "words"))
        file.write(block)
    run.report(Event("Writing", len(matrix), len(matrix), "words"))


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
        write_blocks(file, [word + " " for word in words], vectors.matrix, _binary_lines if binary else text_lines, run)
