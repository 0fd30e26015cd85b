"""Lines and paragraphs of UTF-8 text that comes in blocks."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

_BLANK_LINES = re.compile(rb"\n(?:\s|\xc2\xa0|\xe3\x80\x80)*\n")  # with no-break and ideographic spaces


def _without_returns(data: bytes) -> bytes:
    """Several times as fast as replacing CRLF, and then CR."""
    codes = np.frombuffer(data, np.uint8).copy()
    returns = np.flatnonzero(codes == ord("\r"))
    codes[returns[codes.take(returns + 1, mode="clip") != ord("\n")]] = ord("\n")
    return codes.tobytes().replace(b"\r", b"")


def whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The text in blocks of whole lines. Every line ends with a line feed, whatever ended it before."""
    held: list[bytes] = []
    after_return = False
    for block in filter(None, blocks):
        data = block.removeprefix(b"\n") if after_return else block
        after_return = block.endswith(b"\r")
        if b"\r" in data:
            data = _without_returns(data)
        if cut := data.rfind(b"\n") + 1:
            yield b"".join([*held, memoryview(data)[:cut]])
            held.clear()
        held.append(data[cut:])
    if any(held):
        yield b"".join([*held, b"\n"])


def lines_of(block: bytes) -> list[str]:
    """The lines of a block from `whole_lines`, without their line feeds."""
    return block.decode().split("\n")[:-1]


def paragraph_parts(blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Each block, cut at its blank lines. A block's last part goes on in the first part of the next."""
    return (_BLANK_LINES.split(b"\n" + block) for block in whole_lines(blocks))


def unwrapped(parts: Iterable[bytes]) -> str:
    """Some runs of whole lines as one line."""
    return b" ".join(part.strip(b"\n") for part in parts).decode().replace("\n", " ").strip()


def paragraphs(blocks: Iterable[bytes]) -> Iterator[str]:
    """Each run of lines that are not blank, as one line."""
    held: list[bytes] = []
    for first, *others in paragraph_parts(blocks):
        held.append(first)
        for part in others:
            yield from filter(None, [unwrapped(held)])
            held = [part]
    yield from filter(None, [unwrapped(held)])
