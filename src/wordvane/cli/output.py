"""Results on standard output, and notes on standard error."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Annotated

from cyclopts import Parameter

from wordvane.progress import tell
from wordvane.text.tokenizer import visible

Json = Annotated[bool, Parameter(name="--json", negative=(), help="Print JSON.")]


def printable(value: object) -> str:
    """Users' text, with the characters that would steer a terminal written as escapes."""
    return visible(str(value))


def print_note(text: str) -> None:
    tell(printable(text))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def print_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        print(indent + "  ".join(padded).rstrip())


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))
