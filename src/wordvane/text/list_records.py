"""The records of a file, where a record may be a list of items."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wordvane.text.reading import Reading
from wordvane.text.records import read_records


def texts_or_lists(file: Path, reading: Reading) -> Iterator[Any]:
    return read_records([file], reading, lists=True)
