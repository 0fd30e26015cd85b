"""Download well-known pretrained vectors by name, and keep them as wordvane files."""

import difflib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from wordvane.api.files import load
from wordvane.downloads import DownloadError, cache_folder, download, has_checksum
from wordvane.errors import WordvaneError, file_errors
from wordvane.formats.catalogue import CATALOGUE, Pretrained
from wordvane.options import checked, spelled
from wordvane.progress import Event, Report, reporting
from wordvane.storage import PathLike, check_writable, temporary_beside
from wordvane.vectors.vectors import Vectors

_BYTES_A_WORD = 32  # in our file, besides the vector: the spelling, its offset and the norm


def list_pretrained() -> list[Pretrained]:
    """List the vectors that `fetch` knows. This needs no connection.

    Returns:
        Named tuples with the `name`, `words`, `dim`, `size` in bytes, `md5`, `corpus`, `licence` and `credit`.

    Examples:
        >>> import wordvane
        >>> [entry.name for entry in wordvane.list_pretrained() if entry.size < 100e6]
        ['glove-wiki-gigaword-50']
    """
    return list(CATALOGUE.values())


def fetch(name: str, *, folder: PathLike | None = None, progress: bool | Report = True) -> Vectors:
    """Open well-known pretrained vectors, downloading them if this is the first time.

    The download is checked against its hash and converted to a wordvane file. Later calls map that file, and need no
    connection.

    Args:
        name: One of the names in `list_pretrained()`, which are also those of `gensim.downloader`.
        folder: Where the file is kept. Default: the folder that WORDVANE_VECTORS names, or else the user's cache.
        progress: Whether to show progress on standard error, or a function that receives the events.

    Returns:
        The vectors.

    Raises:
        WordvaneError: If the name is unknown, the download fails or has the wrong checksum, or there is no room.

    Examples:
        >>> import wordvane
        >>> wordvane.fetch("glove-wiki-gigaword-50")  # doctest: +SKIP
        <Vectors of 400,000 words in 50 dimensions>
    """
    return open_fetched(fetch_file(name, folder, progress))


def open_fetched(path: Path) -> Vectors:
    try:
        return load(path)
    except WordvaneError as error:
        raise WordvaneError(f"{error} If you delete that file, it is fetched again.") from error


def fetched_path(name: str, folder: PathLike | None) -> Path:
    """Where the vectors of a name are kept, whether or not they are there yet."""
    if checked("name", name, str) not in CATALOGUE:
        near = [known for known in CATALOGUE if name.lower() in known] or difflib.get_close_matches(name, CATALOGUE)
        raise WordvaneError(
            f"There are no pretrained vectors named {name!r:.80}. Choose among: {', '.join(near or CATALOGUE)}. "
            "To open a file of your own, use load."
        )
    chosen: Path = checked("folder", folder, Path | None) or cache_folder("vectors", "WORDVANE_VECTORS")
    return chosen.absolute() / f"{name}.safetensors"


def fetch_file(name: str, folder: PathLike | None, progress: bool | Report) -> Path:
    """The wordvane file for a name, which is made if it is missing."""
    target, shown = fetched_path(name, folder), checked("progress", progress, bool | Report)
    with file_errors("read", target):
        if target.exists():
            return target
    entry, original = CATALOGUE[name], target.with_name(f"{name}.gz")
    with file_errors("write to", target.parent), reporting(shown) as report:
        target.parent.mkdir(parents=True, exist_ok=True)
        check_writable(target)
        at_hand = has_checksum(original, f"md5:{entry.md5}")
        _check_space(entry, target.parent, 0 if at_hand else entry.size)
        report(Event(f"Fetching {name} into {target.parent}. Licence: {entry.licence}. Credit: {entry.credit}"))
        if at_hand:
            load(original, progress=report).save(target)
        else:
            _download_and_convert(entry, original, target, report)
    return target


def _check_space(entry: Pretrained, folder: Path, downloaded: int) -> None:
    needed, free = downloaded + entry.words * (4 * entry.dim + _BYTES_A_WORD), shutil.disk_usage(folder).free
    if needed > free:
        raise WordvaneError(
            f"Fetching {entry.name} needs {needed / 1e6:,.0f} MB, but {folder} has {free / 1e6:,.0f} MB free. "
            f"Make room, or name another place with {spelled('folder')}."
        )


def _download_and_convert(entry: Pretrained, original: Path, target: Path, report: Report) -> None:
    """Work in a folder of this run's own, so that several processes can fetch the same vectors at once."""
    private = temporary_beside(original)
    received = private / original.name

    def tell(event: Event) -> None:
        with suppress(OSError):
            os.utime(private)  # or another process would remove it as abandoned
        report(event)

    def show(done: int) -> None:
        tell(Event("Downloading", done, entry.size, "bytes"))

    try:
        show(0)
        download(entry.address, f"md5:{entry.md5}", received, entry.size, show)
        load(received, progress=tell).save(target)
    except DownloadError as error:
        changed = ", and the copy there has the wrong checksum" if original.exists() else ""
        raise WordvaneError(
            f"Cannot fetch {entry.name} into {target.parent} ({error}{changed}). "
            f"Try again, or download {entry.address} in another way and put it in that folder."
        ) from error
    except WordvaneError as error:
        received.replace(original)
        cause = str(error).replace(str(received), str(original))
        raise WordvaneError(f"{cause} The download is kept as {original}, and the next fetch uses it.") from error
    finally:
        shutil.rmtree(private, ignore_errors=True)
