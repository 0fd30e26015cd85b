"""Encode text as ids: a kernel finds the distinct pieces between spaces, and the tokenizer sees each piece once."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.kernels import pieces
from wordvane.kernels.pieces import DOCUMENT_END, LINE_END, PADDING, PieceTable
from wordvane.options import spelled
from wordvane.text import limits
from wordvane.text.tokenizer import Key, mixed_kinds

_FIRST_SLOTS = 1 << 14
_MANY_SLOTS = 1 << 18  # from here on, memory matters more than the cost of growing

_BYTES_A_WORD = 150  # its place in the table, and in the end a string in a list
_COPIES_OF_THE_TEXT = 3
# UTF-8 never uses these bytes.
_ENDING, _EMPTY_WORD = b"\xff", b"\xfe"

RECORD_END = b"\xff"  # ends a document; UTF-8 never uses this byte
_LINE_BREAKS = b"\n\r"

# Past either, the pieces are forgotten: in text without spaces every sentence is a new piece.
MOST_PIECES = 1_000_000
MOST_PIECE_BYTES = 32 << 20
_BYTES_AHEAD = 8 << 20

LEAST_BYTES = 1 << 17  # each block has a fixed cost, so short files are joined
MOST_BYTES = 1 << 20
_LONGEST_CHARACTER = 4


class PieceNumbers:
    """Numbers count from 0 in order of first appearance. `ending` follows each piece in `text`."""

    def __init__(self, ending: bytes) -> None:
        self._table = PieceTable(
            np.zeros((_FIRST_SLOTS, 3), np.uint64), np.zeros(_FIRST_SLOTS, np.int64), np.empty(0, np.uint8), ord(ending)
        )
        self._batch, self._known = pieces.new_batch(), 0

    def __len__(self) -> int:
        return self._known

    @property
    def text_size(self) -> int:
        return int(self._table.starts[self._known])

    def text(self, first: int = 0) -> bytes:
        """The pieces from this number on."""
        return self._table.text[self._table.starts[first] : self.text_size].tobytes()

    def number(self, data: bytes, kinds: Array) -> Ids:
        """The pieces' numbers and the end marks. `kinds` says what each byte is, as for `number_pieces`."""
        padded = np.frombuffer(data + bytes([np.argmax(kinds == pieces.SPACE)]) * (1 + PADDING), np.uint8)
        if (used := self.text_size) + len(padded) > len(self._table.text):
            text = np.empty(2 * (used + len(padded)), np.uint8)
            text[:used] = self._table.text[:used]
            self._table = self._table._replace(text=text)
        out, at, size = np.empty(len(padded), np.int32), 0, 0
        while True:
            at, self._known, size = pieces.number_pieces(
                padded, at, kinds, self._table, self._known, self._batch, out, size
            )
            if at > len(data):
                return out[:size].copy()
            self._grow()

    def _grow(self) -> None:
        old = self._table
        capacity = len(old.slots) * (4 if len(old.slots) < _MANY_SLOTS else 2)
        self._table = old._replace(slots=np.zeros((capacity, 3), np.uint64), starts=np.zeros(capacity, np.int64))
        self._table.starts[: self._known + 1] = old.starts[: self._known + 1]
        pieces.rehash(old.slots, self._table.slots)


def byte_kinds(spaces: bytes) -> Array:
    kinds = np.full(256, pieces.TEXT, np.int8)
    kinds[list(spaces)] = pieces.SPACE
    return kinds


class Lexicon:
    """Every distinct token, numbered in order of first appearance. The vocabulary is chosen from these."""

    def __init__(self, memory: int) -> None:
        self._strings, self._memory = PieceNumbers(_ENDING), memory
        self._integers: list[int] = []
        self._at_nul, self._at_ending, self._at_spaces = map(byte_kinds, (b"\0", _ENDING, b" \t\v\f\r"))
        self._at_spaces[ord("\n")] = LINE_END

    def __len__(self) -> int:
        return len(self._strings) + len(self._integers)

    def number(self, tokens: list[str]) -> Ids:
        try:
            data = _encoded("\0".join(tokens))
        except TypeError:
            raise mixed_kinds(tokens) from None
        if len(data) - np.count_nonzero(np.frombuffer(data, np.uint8)) < len(tokens) and all(tokens):
            return self._number(data, self._at_nul)
        return self._number(_ENDING.join([_encoded(token) or _EMPTY_WORD for token in tokens]), self._at_ending)

    def number_text(self, text: str) -> Ids:
        """The ids of the words between white space, with LINE_END for each line feed."""
        return self._number(_encoded(text), self._at_spaces)

    def _number(self, data: bytes, kinds: Array) -> Ids:
        ids = self._strings.number(data, kinds)
        self._check_size()
        return ids

    def add_integers(self, keys: Longs) -> None:
        """Take note of new items that a kernel has numbered."""
        self._integers += keys.tolist()
        self._check_size()

    def _check_size(self) -> None:
        remedy = "one-off tokens such as hashes and time stamps from the text"
        if len(self) > limits.MOST_WORDS:
            raise WordvaneError(f"The corpus has more than {limits.MOST_WORDS:,} distinct words. Remove {remedy}.")
        if len(self) * _BYTES_A_WORD + self._strings.text_size * _COPIES_OF_THE_TEXT > self._memory:
            raise WordvaneError(
                f"The corpus has {len(self):,} distinct words so far, which do not fit in the memory. "
                f"Raise {spelled('memory')}, or remove {remedy}."
            )

    def finish(self) -> list[Key]:
        """The words. The table is given up first, to make room for them."""
        data = self._strings.text().replace(_EMPTY_WORD, b"")
        del self._strings
        if b"\0" in data:
            words = list(map(_decoded, data.split(_ENDING)))
        else:
            words = _decoded(data.replace(_ENDING, b"\0")).split("\0")
        words.pop()
        if words and self._integers:
            raise mixed_kinds([words[0], self._integers[0]])
        return words or self._integers  # type: ignore[return-value]


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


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


def whole_words(blocks: Iterable[Block], separators: str) -> Iterator[Block]:
    """The same text in blocks of a handy size, each ending after one of the `separators`."""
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
            limits.check_token(held)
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
