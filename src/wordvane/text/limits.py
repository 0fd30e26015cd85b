"""How large the things may be that reading has to hold whole. A small archive can unpack to an endless line."""

from wordvane.errors import WordvaneError

MOST_WORDS = 1_000_000_000  # distinct ones, whatever the memory
MOST_TOKEN_BYTES = 16 << 20
MOST_RECORD_BYTES = 128 << 20
MOST_CELLS = 1 << 22
MOST_WORKBOOK_BYTES = 1 << 30  # unpacked
MOST_JSON_DEPTH = 500
MOST_HTML_DEPTH = 2000
MOST_ARTICLE_BYTES = 32 << 20  # of a page in a dump; Wikipedia's own limit is 2 MB for one revision
MOST_ARCHIVE_DEPTH = 3
MOST_ARCHIVE_RATIO = 200  # of the unpacked size to the packed one, past ARCHIVE_BYTES_UNCHECKED
ARCHIVE_BYTES_UNCHECKED = 256 << 20

Text = bytes | bytearray | str


def _start(text: Text) -> str:
    start = text[:40]
    return repr(start if isinstance(start, str) else start.decode(errors="ignore"))


def check_token(text: Text) -> None:
    if len(text) > MOST_TOKEN_BYTES:
        raise WordvaneError(
            f"The text goes on for more than {MOST_TOKEN_BYTES >> 20} MB without a space, from {_start(text)}. "
            "No word is that long: remove it, or put spaces between its words."
        )


def check_record(text: Text, size: int = 0) -> None:
    """`size` is that of the whole record so far, if the text is only its start."""
    if (size or len(text)) > MOST_RECORD_BYTES:
        raise WordvaneError(
            f"The line or record that starts {_start(text)} has not ended after {MOST_RECORD_BYTES >> 20} MB. "
            "Correct it, or split it into shorter ones."
        )


def check_tags(text: Text, tags: int) -> None:
    if tags > MOST_CELLS:
        raise WordvaneError(f"The page or record that starts {_start(text)} has millions of tags. Split it.")


def check_cells(text: Text, cells: int) -> None:
    if cells > MOST_CELLS:
        raise WordvaneError(
            f"The record that starts {_start(text)} has not ended after millions of cells. "
            "Correct it, or split it into shorter ones."
        )
