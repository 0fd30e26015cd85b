"""Read a user's list of synonyms."""

import re
from pathlib import Path

from wordvane.errors import WordvaneError
from wordvane.text.files import label
from wordvane.vectors.word_list import read_lines

_SEPARATOR = re.compile(r"[\t,;|]|:\s|=>")
_SPACES = re.compile(r"\s+|,(?!\d)")  # 1,000 is one word
_NOT_AN_ENTRY = re.compile(r"\s*$|#(\s|$)|sep=.$")
_SYNONYM_COLUMN = re.compile(r"synonyms?[ _]?\d*|(word|term)[ _]?(2|b)", re.IGNORECASE)
_WORD_COLUMN = re.compile(r"(head)?word|term|lemma|(word|term)[ _]?(\d+|a)", re.IGNORECASE)


def _cell(text: str) -> str:
    text = text.strip()
    return text.strip('"').strip() or text.replace('""', "")


def read_synonyms(path: Path, encoding: str) -> list[list[str]]:
    """For each line, a word and then its synonyms."""
    numbered = enumerate(read_lines(path, encoding), 1)
    lines = {number: line for number, line in numbered if not _NOT_AN_ENTRY.match(line)}
    spaced = [number for number, line in lines.items() if " " in line.strip() and not _SEPARATOR.search(line)]
    separated = sum(bool(_SEPARATOR.search(line)) for line in lines.values()) >= len(spaced)
    if separated and spaced:
        raise WordvaneError(
            f"Line {spaced[0]:,} of {label(path)}, {lines[spaced[0]][:60]!r}, has spaces where other lines have "
            "commas, semicolons or tabs. Separate its words as they do, or start it with '# ' if it is a comment."
        )
    pattern = _SEPARATOR if separated else _SPACES
    rows = [row for line in lines.values() if (row := list(filter(None, map(_cell, pattern.split(line)))))]
    entries = [row for row in rows if len(row) > 1]
    if entries and any(map(_SYNONYM_COLUMN.fullmatch, entries[0])):
        for name in entries.pop(0):
            if not (_SYNONYM_COLUMN.fullmatch(name) or _WORD_COLUMN.fullmatch(name)):
                raise WordvaneError(
                    f"The column {name[:40]!r} of {label(path)} would be read as synonyms. "
                    "Remove it, or if it does hold words, name it 'word' or 'synonym'."
                )
    return entries
