"""Text to ids at native speed: a kernel finds the distinct pieces, and the tokenizer sees each once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Ids
from wordvane.kernels import pieces
from wordvane.kernels.pieces import DOCUMENT_END, LINE_END
from wordvane.text.pieces import PieceNumbers, byte_kinds

RECORD_END = b"\xff"  # ends a document; UTF-8 never uses this byte
_LINE_BREAKS = b"\n\r"

# Past either, the pieces are forgotten: in text without spaces every sentence is a new piece.
MOST_PIECES = 1_000_000
MOST_PIECE_BYTES = 32 << 20
_BYTES_AHEAD = 8 << 20


class Block(NamedTuple):
    """UTF-8 text, in which RECORD_END or a line break ends each record."""

    data: bytes
    line_break: int = DOCUMENT_END  # what a line break stands for: DOCUMENT_END, LINE_END or pieces.SPACE


class _Numbered(NamedTuple):
    pieces: Ids
    new_pieces: bytes
    restarted: bool  # the numbers count from 0 again


class _Splitting:
    def __init__(self, separators: str) -> None:
        self.kinds, self.numbers = byte_kinds(separators.encode("ascii", "ignore")), PieceNumbers(b"\n")
        self.kinds[ord(RECORD_END)] = DOCUMENT_END

    def __call__(self, block: Block) -> _Numbered:
        if restarted := len(self.numbers) > MOST_PIECES or self.numbers.text_size > MOST_PIECE_BYTES:
            self.numbers = PieceNumbers(b"\n")
        self.kinds[list(_LINE_BREAKS)], known = block.line_break, len(self.numbers)
        return _Numbered(self.numbers.number(block.data, self.kinds), self.numbers.text(known), restarted)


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


def encode(
    blocks: Iterable[Block], word_ids: Callable[[str], Ids], separators: str = " \t\v\f", *, threaded: bool = False
) -> Iterator[Ids]:
    """The ids and end marks of each block, which must end between two words.

    `word_ids` gets pieces, one to a line, and returns their words' ids with LINE_END for each line feed.
    Pieces end at the ASCII ones of the `separators`.
    If `threaded`, the kernel splits later blocks while this thread tokenises earlier ones.
    """
    number, expand = _Splitting(separators), PieceWords(word_ids)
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
