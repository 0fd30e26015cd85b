"""Split a small table of words and numbers into cells, whatever separates them."""

import csv
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wordvane.errors import WordvaneError
from wordvane.text.files import read_text
from wordvane.text.records import TABLE_FORMATS

_TABLES = TABLE_FORMATS.keys() - {".tab"}  # which is read as lines with tabs in them
_SAMPLE = 200
_COMMENT = re.compile(r'"?(#([\s#]|$)|sep=)')
_SECTION = re.compile(r'\s*"?:(?:\s+|(?=[^\W\d_][^\s,;]*[\s,;"]*$))(.*?)[\s,;"]*$')
_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*%?")
_BETWEEN_SPACES = re.compile(r'"([^"]+)"(?!\S)|(\S+)')
_CUT_AT_DECIMAL_COMMA = re.compile(r"[^,]*\S\s+[^,]*\s[-+]?\d+,\d")


class Row(NamedTuple):
    line: int
    cells: list[str]
    section: str | None  # from the last line of the form ": name"

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def number(cell: str) -> float | None:
    """A number with a decimal point or a decimal comma."""
    cell = unicodedata.normalize("NFKC", cell)
    if not _NUMBER.fullmatch(cell):
        return None
    return float(cell.rstrip("%").replace(",", ".").replace("\u2212", "-"))


def is_table(path: Path) -> bool:
    return any(suffix.lower() in _TABLES for suffix in path.suffixes[-2:])


def read_lines(path: Path, encoding: str) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    lines = re.split(r"\r\n?|\n", "".join(read_text(path, encoding)))
    return [(place, line) for place, line in enumerate(lines, 1) if line.strip()]


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [quoted or bare for quoted, bare in _BETWEEN_SPACES.findall(line)] if '"' in line else line.split()
    cells = line.split(separator)
    if '"' in line:
        with suppress(csv.Error):  # a quotation mark that is a part of the text
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _separator(lines: list[str]) -> str:
    """The first separator that gives most lines three cells."""
    for separator in "\t;|,":
        fitting = sum(
            len(_split(line, separator)) >= 3 and not (separator == "," and _CUT_AT_DECIMAL_COMMA.match(line))
            for line in lines
        )
        if fitting and 2 * fitting >= sum(bool(line.strip(separator + " ")) for line in lines):
            return separator
    return " "


def read_grid(path: Path, encoding: str) -> tuple[list[Row], str]:
    """The rows that are not empty, comments or section names, and the separator."""
    lines, section = [], None
    for place, line in read_lines(path, encoding):
        if found := _SECTION.match(line):
            section = found[1]
        elif not _COMMENT.match(line):
            lines.append((place, line, section))
    separator = _separator([line for _, line, _ in lines[:: len(lines) // _SAMPLE + 1]])
    rows = [Row(place, _split(line, separator), name) for place, line, name in lines]
    if not any(row.cells for row in rows):
        raise WordvaneError(f"{path} has no questions or word pairs.")
    return [row for row in rows if row.cells], separator
