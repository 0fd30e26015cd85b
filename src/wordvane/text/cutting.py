"""Text that is cut anywhere, as blocks of a handy size that end between two words."""

import itertools
from collections.abc import Iterable, Iterator

from wordvane.text.encoder import RECORD_END, Block
from wordvane.text.limits import check_token

LEAST_BYTES = 1 << 17  # each block has a fixed cost, so short files are joined
MOST_BYTES = 1 << 20
_LONGEST_CHARACTER = 4


def whole_words(blocks: Iterable[Block], separators: str) -> Iterator[Block]:
    """A block may end after any of the `separators`."""
    marks = [b" ", RECORD_END, *map(str.encode, separators)]
    for line_break, alike in itertools.groupby(blocks, lambda block: block.line_break):
        held, searched = bytearray(), 0
        for part in _parts(alike):
            held += part
            if len(held) < searched + LEAST_BYTES:
                continue
            if cut := _after_last(marks, held, max(searched - _LONGEST_CHARACTER, 0)):
                yield Block(bytes(memoryview(held)[:cut]), line_break)
                del held[:cut]
            check_token(held)
            searched = len(held)
        yield Block(bytes(held), line_break)


def _parts(blocks: Iterable[Block]) -> Iterator[memoryview]:
    return (memoryview(data)[at : at + MOST_BYTES] for data, _ in blocks for at in range(0, len(data), MOST_BYTES))


def _after_last(marks: list[bytes], data: bytearray, start: int) -> int:
    cut = 0
    for mark in marks:
        if (found := data.rfind(mark, cut or start)) >= 0:
            cut = found + len(mark)
    return cut
