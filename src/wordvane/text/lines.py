"""Lines and paragraphs of text that comes in blocks."""

import io
import re
from collections.abc import Iterable, Iterator

_BLANK_LINES = re.compile(r"\n\s*\n")


def whole_lines(texts: Iterable[str]) -> Iterator[str]:
    """The text in blocks of whole lines. Every line ends with a line feed, whatever ended it before."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    held: list[str] = []
    for text in map(line_ends.decode, texts):
        if cut := text.rfind("\n") + 1:
            yield "".join([*held, text[:cut]])
            held.clear()
        held.append(text[cut:])
    if last := "".join([*held, line_ends.decode("", final=True)]):
        yield last.removesuffix("\n") + "\n"


def lines_of(block: str) -> list[str]:
    """The lines of a block from `whole_lines`, without their line feeds."""
    return block.split("\n")[:-1]


def paragraph_parts(texts: Iterable[str]) -> Iterator[list[str]]:
    """Each block, cut at its blank lines. A block's last part goes on in the first part of the next."""
    return (_BLANK_LINES.split("\n" + block) for block in whole_lines(texts))


def paragraphs(texts: Iterable[str]) -> Iterator[str]:
    """Each run of lines that are not blank, as one line."""
    held: list[str] = []
    for first, *others in paragraph_parts(texts):
        held.append(first.strip("\n"))
        for part in others:
            if paragraph := " ".join(held).replace("\n", " ").strip():
                yield paragraph
            held = [part.strip("\n")]
    if paragraph := " ".join(held).replace("\n", " ").strip():
        yield paragraph
