"""Checks on the paths that a command is given."""

from collections.abc import Iterable
from pathlib import Path

from wordvane.errors import WordvaneError
from wordvane.storage import check_writable


def check_output(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    check_writable(output)
    if output.exists() and any(path.exists() and path.samefile(output) for path in inputs):
        raise WordvaneError(f"The output {output} is also an input, and would be overwritten. Choose another name.")
