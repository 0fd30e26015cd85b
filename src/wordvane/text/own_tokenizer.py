"""Text to ids by the user's own function."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from wordvane.arrays import Ids
from wordvane.errors import WordvaneError
from wordvane.kernels.pieces import DOCUMENT_END, LINE_END, SPACE
from wordvane.text.encoder import RECORD_END, Block
from wordvane.text.lexicon import Lexicon
from wordvane.text.limits import check_record
from wordvane.text.sequences import Numbering, gather
from wordvane.text.tokenizer import Splitter

_LINE_BREAK = re.compile(rb"\r\n?|\n")


def split_by_user(blocks: Iterable[Block], split: Splitter, lexicon: Lexicon) -> Iterator[Ids]:
    number = Numbering(lexicon)
    for batch in gather(_rows(blocks, split)):
        yield number(batch, np.where(np.diff(batch.ends, prepend=0), LINE_END, DOCUMENT_END).astype(np.int32))


def _rows(blocks: Iterable[Block], split: Splitter) -> Iterator[list[str]]:
    """The tokens of each line that has any, and an empty list where a document ends."""
    for line, end in _lines(blocks):
        tokens = split(line) if line.strip() else ()
        if isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
            raise WordvaneError(f"A tokenizer must return a list of strings, not {tokens!r:.40}.")
        if listed := list(tokens):
            yield listed
        if end == DOCUMENT_END:
            yield []


def _lines(blocks: Iterable[Block]) -> Iterator[tuple[str, int]]:
    """Whole lines and their end marks, since the words of the user's function may hold spaces."""
    held = bytearray()
    for data, line_break in blocks:
        records = data.split(RECORD_END)
        for number, record in enumerate(records, 1):
            lines = [_LINE_BREAK.sub(b" ", record)] if line_break == SPACE else _LINE_BREAK.split(record)
            ends = [line_break] * (len(lines) - 1) + [DOCUMENT_END if number < len(records) else 0]
            for line, end in zip(lines, ends, strict=True):
                held += line
                if end:
                    text = held.decode("utf-8", "surrogatepass")
                    yield text.strip() if line_break == SPACE else text, end
                    held.clear()
        check_record(held)
