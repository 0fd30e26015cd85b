"""Read a user's list of words."""

from pathlib import Path

from wordvane.errors import WordvaneError
from wordvane.text.files import label, read_text

MOST_CHARACTERS = 100_000_000


def read_lines(path: Path, encoding: str = "utf-8") -> list[str]:
    """The lines of a file that is small enough to hold, without their ends."""
    blocks, size = [], 0
    for block in read_text(path, encoding):
        blocks.append(block)
        if (size := size + len(block)) > MOST_CHARACTERS:
            raise WordvaneError(f"{label(path)} has over {MOST_CHARACTERS:,} characters: too many for a list of words.")
    return "".join(blocks).replace("\r\n", "\n").replace("\r", "\n").split("\n")
