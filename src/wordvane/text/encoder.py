"""Text to ids at native speed: a kernel finds the distinct pieces, and the tokenizer sees each once."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Ids
from wordvane.kernels import pieces
from wordvane.kernels.pieces import DOCUMENT_END, LINE_END, PieceTable

RECORD_END = b"\xff"  # ends a document; UTF-8 never uses this byte
SPACES = b" \t\v\f"
LINE_BREAKS = b"\n\r"

# Past either, the pieces are forgotten: in text without spaces every sentence is a new piece.
MOST_PIECES = 1_000_000
MOST_PIECE_BYTES = 32 << 20
_BYTES_AHEAD = 8 << 20


class Block(NamedTuple):
    """UTF-8 text that ends between two words."""

    data: bytes
    line_break: int = DOCUMENT_END  # what a line break stands for: DOCUMENT_END, LINE_END or pieces.SPACE


class _Numbered(NamedTuple):
    pieces: Ids
    new_pieces: bytes
    restarted: bool  # the numbers count from 0 again


def whole_words(parts: Iterable[bytes]) -> Iterator[bytes]:
    """Cut a document that comes in parts again at white space, and mark its end."""
    held: list[bytes] = []
    for data in parts:
        if cut := data.rfind(b" ") + 1 or max(data.rfind(space) for space in b"\n\r\t") + 1:
            yield b"".join([*held, memoryview(data)[:cut]])
            held.clear()
        held.append(data[cut:])
    yield b"".join([*held, RECORD_END])


def merged(blocks: Iterable[Block], size: int) -> Iterator[Block]:
    """Join blocks below this size, such as those of short files, since each block has a fixed cost."""
    for line_break, alike in itertools.groupby(blocks, lambda block: block.line_break):
        held, total = [], 0
        for block in alike:
            held.append(block.data)
            total += len(block.data)
            if total >= size:
                yield Block(b"".join(held), line_break)
                held, total = [], 0
        if held:
            yield Block(b"".join(held), line_break)


class _PieceNumbers:
    def __init__(self) -> None:
        self.batch = pieces.new_batch()
        self.restart()

    def restart(self) -> None:
        self.table = PieceTable(np.zeros((1 << 14, 3), np.uint64), np.zeros(1 << 14, np.int64), np.empty(0, np.uint8))
        self.known = 0

    def __call__(self, block: Block) -> _Numbered:
        restarted = self.known > MOST_PIECES or self.table.starts[self.known] > MOST_PIECE_BYTES
        if restarted:
            self.restart()
        data = np.frombuffer(block.data + b" " * (1 + pieces.PADDING), np.uint8)
        kinds = np.full(256, pieces.TEXT, np.int8)
        kinds[list(SPACES)], kinds[list(LINE_BREAKS)], kinds[RECORD_END[0]] = (
            pieces.SPACE,
            block.line_break,
            DOCUMENT_END,
        )
        used = int(self.table.starts[self.known])
        if used + len(data) > len(self.table.text):
            text = np.empty(2 * (used + len(data)), np.uint8)
            text[:used] = self.table.text[:used]
            self.table = self.table._replace(text=text)
        out = np.empty(len(data), np.int32)
        at = size = 0
        while True:
            at, self.known, size = pieces.number_pieces(data, at, kinds, self.table, self.known, self.batch, out, size)
            if at > len(block.data):
                return _Numbered(
                    out[:size].copy(), self.table.text[used : self.table.starts[self.known]].tobytes(), restarted
                )
            self.grow()

    def grow(self) -> None:
        slots, starts = (
            np.zeros((4 * len(self.table.slots), 3), np.uint64),
            np.zeros(4 * len(self.table.slots), np.int64),
        )
        pieces.rehash(self.table.slots, slots)
        starts[: self.known + 1] = self.table.starts[: self.known + 1]
        self.table = PieceTable(slots, starts, self.table.text)


class PieceWords:
    """The words of each numbered piece."""

    def __init__(self, word_ids: Callable[[str], Ids]) -> None:
        self.word_ids = word_ids
        self.restart()

    def restart(self) -> None:
        self.only, self.starts, self.words = bytearray(), bytearray(8), bytearray()

    def __call__(self, block: _Numbered) -> Ids:
        if block.restarted:
            self.restart()
        self.learn(block.new_pieces.decode("utf-8", "surrogatepass"))
        return self.expand(block.pieces)

    def learn(self, new_pieces: str) -> None:
        ids = self.word_ids(new_pieces)
        ends = np.flatnonzero(ids == LINE_END)
        self.only += np.where(np.diff(ends, prepend=-1) == 2, ids[ends - 1], pieces.NOT_ONE).astype(np.int32).data
        self.starts += (len(self.words) // 4 + ends - np.arange(len(ends))).astype(np.int64).data
        self.words += ids[ids != LINE_END].data

    def expand(self, numbers: Ids) -> Ids:
        starts, words = np.frombuffer(self.starts, np.int64), np.frombuffer(self.words, np.int32)
        size = 2 * len(numbers)
        while True:
            out = np.empty(size, np.int32)
            size = pieces.expand_pieces(numbers, np.frombuffer(self.only, np.int32), starts, words, out)
            if size <= len(out):
                return out[:size]


def encode(blocks: Iterable[Block], word_ids: Callable[[str], Ids], *, threaded: bool = False) -> Iterator[Ids]:
    """The ids and end marks of each block.

    `word_ids` gets pieces, one to a line, and returns their words' ids with LINE_END for each line feed.
    If `threaded`, the kernel splits later blocks while this thread tokenises earlier ones.
    """
    number, expand = _PieceNumbers(), PieceWords(word_ids)
    if not threaded:
        yield from map(expand, map(number, blocks))
        return
    with ThreadPoolExecutor(1, "wordvane") as splitter:
        pending: deque[tuple[Future[_Numbered], int]] = deque()
        ahead = 0
        for block in blocks:
            pending.append((splitter.submit(number, block), len(block.data)))
            ahead += len(block.data)
            while ahead > _BYTES_AHEAD:
                numbered, size = pending.popleft()
                ahead -= size
                yield expand(numbered.result())
        yield from (expand(numbered.result()) for numbered, _ in pending)
