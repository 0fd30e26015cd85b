"""Write a folder of files in one step."""

import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from wordvane.errors import WordvaneError, file_errors
from wordvane.storage import atomic_write, temporary_beside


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
