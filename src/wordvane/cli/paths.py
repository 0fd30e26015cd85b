"""Checks on the paths that a command is given."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wordvane.errors import WordvaneError
from wordvane.storage import check_apart, check_writable
from wordvane.text.files import find_files

CorpusPath = Annotated[str, Parameter(help="Files, folders or globs, compressed or not; - for standard input.")]


def corpus_files(patterns: Sequence[str]) -> list[Path]:
    if not patterns:
        raise WordvaneError("Name the text to read: a file, a folder, a glob, or - for standard input.")
    return find_files(patterns)


def check_output(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    check_writable(output)
    check_apart(output, inputs)
