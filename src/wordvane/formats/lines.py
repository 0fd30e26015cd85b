"""Write a line for each row of a matrix."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from wordvane.arrays import Floats
from wordvane.formats.ordered import in_order
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.storage import atomic_write

KERNEL_VALUES = 1 << 18  # fewer are written before Numba would have started

_VALUES_A_BLOCK = 1 << 17
_SYNC_SECONDS = 0.1

Encoder = Callable[[Sequence[str], Floats], bytes | memoryview]


def text_encoder(matrix: Floats, separator: str = " ") -> Encoder:
    """Makes a line for each row, after its label, with the fewest digits that give the same float32 back."""
    return partial(compiled_lines if matrix.size >= KERNEL_VALUES else _plain_lines, separator=separator)


def _plain_lines(labels: Sequence[str], values: Floats, separator: str) -> bytes:
    with np.printoptions(legacy=False):
        lines = [f"{label}{separator.join(map(str, row))}\n" for label, row in zip(labels, values, strict=True)]
    return "".join(lines).encode()


def compiled_lines(labels: Sequence[str], values: Floats, separator: str = " ") -> memoryview:
    from wordvane.kernels.decimals import WIDEST, write_rows

    encoded = [label.encode() for label in labels]
    ends = np.cumsum([len(label) for label in encoded], dtype=np.int64)
    out = np.empty(ends[-1] + WIDEST * values.size, np.uint8)
    joined = np.frombuffer(b"".join(encoded), np.uint8)
    return out[: write_rows(joined, ends, values, values.view(np.uint32), ord(separator), out)].data


def binary_lines(labels: Sequence[str], values: Floats) -> bytes:
    parts = [b"\n"] * (3 * len(labels))
    parts[::3] = map(str.encode, labels)
    parts[1::3] = values.astype("<f4", copy=False).view(f"V{4 * values.shape[1]}").ravel().tolist()
    return b"".join(parts)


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
