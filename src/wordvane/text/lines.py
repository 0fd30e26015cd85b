"""Lines and paragraphs of UTF-8 text that comes in blocks."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from wordvane.text.limits import check_record

_BLANK_LINES = re.compile(rb"\n(?:\s|\xc2\xa0|\xe3\x80\x80)*\n")  # with no-break and ideographic spaces


def _without_returns(data: bytes) -> bytes:
    """Several times as fast as replacing CRLF, and then CR."""
    codes = np.frombuffer(data, np.uint8).copy()
    returns = np.flatnonzero(codes == ord("\r"))
    codes[returns[codes.take(returns + 1, mode="clip") != ord("\n")]] = ord("\n")
    return codes.tobytes().replace(b"\r", b"")


def with_line_feeds(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The same text, in which every line ends with a line feed, whatever ended it before."""
    last = b"\n"
    for block in filter(None, blocks):
        data = block.removeprefix(b"\n") if last == b"\r" else block
        last = block[-1:]
        yield _without_returns(data) if b"\r" in data else data
    if last not in b"\r\n":
        yield b"\n"


def whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """As `with_line_feeds`, in blocks of whole lines."""
    held = bytearray()
    for data in with_line_feeds(blocks):
        if cut := data.rfind(b"\n") + 1:
            lines, held = b"".join([held, memoryview(data)[:cut]]), bytearray()
            yield lines
        held += data[cut:]
        check_record(held)


def lines_of(block: bytes) -> list[str]:
    """The lines of a block from `whole_lines`, without their line feeds."""
    return block.decode().split("\n")[:-1]


def unwrapped(blocks: Iterable[bytes]) -> str:
    """A whole text as one line."""
    held = bytearray()
    for block in with_line_feeds(blocks):
        held += block
        check_record(held)
    return _one_line(held)


def _one_line(text: bytes | bytearray) -> str:
    return text.replace(b"\n", b" ").decode().strip()


def paragraphs(blocks: Iterable[bytes]) -> Iterator[str]:
    """Each run of lines that are not blank, as one line."""
    held = bytearray()
    for block in whole_lines(blocks):
        first, *others = _BLANK_LINES.split(b"\n" + block)
        held += first[1:]
        if others:
            yield from filter(None, map(_one_line, [held, *others[:-1]]))
            held = bytearray(others[-1])
        check_record(held)
    yield from filter(None, [_one_line(held)])
