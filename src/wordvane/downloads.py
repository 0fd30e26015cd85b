"""Download a file and check it against its hash. Only calls whose purpose is to download come here."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from wordvane.errors import WordvaneError, file_errors

_CHUNK_BYTES = 1 << 18


class DownloadError(WordvaneError):
    """A download failed. The message is only the cause, for the caller to put in a sentence with the remedy."""


def cache_folder(name: str, variable: str) -> Path:
    """The folder that an environment variable names, or else one in the user's cache."""
    import pooch

    return Path(os.environ.get(variable) or pooch.os_cache("wordvane") / name).expanduser()


def has_checksum(path: Path, checksum: str) -> bool:
    """Whether a file exists and has a checksum that is written like `sha256:8c29...`."""
    import pooch

    algorithm, digest = checksum.split(":")
    with file_errors("read", path):
        return path.is_file() and pooch.file_hash(str(path), algorithm) == digest


class _CountedFile:
    """Reports the bytes that are written, and stops a server that sends too many."""

    def __init__(self, file: BinaryIO, size: int | None, report: Callable[[int], None]) -> None:
        self._file, self._size, self._report, self.flush = file, size, report, file.flush

    def write(self, chunk: bytes) -> None:
        if self._size is not None and self._file.tell() + len(chunk) > self._size:
            raise DownloadError(f"the server sends more than the file's {self._size:,} bytes")
        self._file.write(chunk)
        self._report(self._file.tell())


def download(
    address: str, checksum: str, path: Path, size: int | None = None, report: Callable[[int], None] = lambda _: None
) -> None:
    """Put the file at `path` once it is whole and has its checksum, or else leave nothing.

    Args:
        size: its length in bytes, if that is known.
        report: gets the number of bytes received so far.
    """
    import pooch

    def receive(url: str, temporary: str, _: object) -> None:
        with Path(temporary).open("wb") as file:
            pooch.HTTPDownloader(chunk_size=_CHUNK_BYTES)(url, _CountedFile(file, size, report), None)

    logger = pooch.get_logger()
    was_disabled, logger.disabled = logger.disabled, True
    try:
        pooch.retrieve(address, checksum, path.name, path.parent, downloader=receive)
    except OSError as error:
        if (response := getattr(error, "response", None)) is not None:
            raise DownloadError(f"the server answered {response.status_code}") from error
        raise DownloadError(error.strerror or "no connection, or it broke off") from error
    except ValueError as error:
        raise DownloadError("the download has the wrong checksum") from error
    finally:
        logger.disabled = was_disabled
