"""What every writer shares: the check on words, blocks of rows, and files and folders that appear in one step."""

import os
import re
import shutil
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from wordvane.arrays import Floats
from wordvane.errors import WordvaneError, file_errors
from wordvane.progress import Event
from wordvane.run import Item, Result, Run
from wordvane.storage import atomic_write, temporary_beside
from wordvane.vectors.vectors import Vectors

SURROGATES = r"\ud800-\udfff"

Encoder = Callable[[Sequence[str], Floats], bytes | memoryview]  # from labels and their rows to lines

_VALUES_A_BLOCK = 1 << 17
_MOST_AHEAD = 32
_SYNC_SECONDS = 0.1


def writable_words(vectors: Vectors, unwritable: str, kind: str, *, empty: bool = False) -> list[str]:
    """The words as text, unless one has a character of the class `unwritable`, or is empty where none may be."""
    words, find = list(map(str, vectors.words)), re.compile(f"[{unwritable}]").search
    if find("".join(words)) or not (empty or all(words)):
        raise unwritable_error([word for word in words if find(word) or not (empty or word)], kind)
    return words


def unwritable_error(refused: list[str], kind: str) -> WordvaneError:
    others = f" and {len(refused) - 1:,} more" if len(refused) > 1 else ""
    return WordvaneError(
        f"{kind} cannot hold the word {refused[0]!r:.60}{others}, so nothing was written. "
        "Rename such words, leave them out with load(path, words=...), or keep to wordvane's own format."
    )


def in_order(run: Run, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but the threads work a few items ahead while the caller reads or writes."""
    if run.threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(run.pool.submit(function, item))
        if len(pending) > min(2 * run.threads, _MOST_AHEAD):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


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


def check_folder(path: Path, names: Collection[str]) -> None:
    """Only an empty folder or an earlier export of the files `names` may be replaced."""
    with file_errors("write", path):
        if not path.resolve().parent.is_dir():
            raise WordvaneError(f"Cannot write {path}: there is no folder {path.parent}.")
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
        if not path.exists():
            return
        if not path.is_dir() or path.samefile(Path.cwd()):
            raise WordvaneError(f"Cannot write the folder {path}: it is a file or the current folder. Name a new one.")
        if {child.name if child.is_file() else "" for child in path.iterdir()} not in (set(), set(names)):
            raise WordvaneError(f"The folder {path} holds other files, which would be lost. Name a new or empty one.")


@contextmanager
def atomic_folder(path: Path, names: Collection[str]) -> Iterator[Path]:
    """Give a temporary folder to fill with the files `names`, which then takes the place of `path`."""
    with file_errors("write", path):
        target = path.resolve()
        fresh = temporary_beside(target)
        earlier = fresh.with_suffix(".old")
        fresh.mkdir()
        try:
            yield fresh
            check_folder(path, names)
            if target.exists():
                shutil.copymode(target, fresh)
                target.rename(earlier)
            fresh.rename(target)
        except WordvaneError as error:  # name the user's folder, not a file in the temporary one
            raise error.__cause__ if isinstance(error.__cause__, OSError) else error from None
        finally:
            if earlier.exists() and not target.exists():
                earlier.rename(target)
            shutil.rmtree(fresh, ignore_errors=True)
            shutil.rmtree(earlier, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as temporary:
        temporary.write_bytes(text.encode())
