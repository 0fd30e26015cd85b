"""Everything that a corpus can be made from, as blocks of ids."""

import io
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from wordvane.arrays import Ids
from wordvane.errors import WordvaneError
from wordvane.kernels.pieces import DOCUMENT_END, LINE_END
from wordvane.run import Run
from wordvane.storage import PathLike
from wordvane.text.encoder import RECORD_END, Block, encode, whole_words
from wordvane.text.files import BLOCK_BYTES, find_files, read_text
from wordvane.text.lexicon import Lexicon
from wordvane.text.reading import Reading
from wordvane.text.tokenizer import Splitter, Tokenizer

Source = PathLike | Iterable[Any]

_END = object()
_TOKENS_A_BLOCK = 1 << 18


def read_ids(source: Source, reading: Reading, lexicon: Lexicon, run: Run) -> tuple[Tokenizer, Iterator[Ids]]:
    """The tokenizer that applies to a source, and its ids and end marks."""
    first: object
    items: Iterator[Any]
    if isinstance(source, str | os.PathLike):
        first, items = Path(), iter([source])
    elif isinstance(source, Iterable) and not isinstance(source, bytes | Mapping):
        rest = iter(source)
        first = next(rest, _END)
        items = rest if first is _END else itertools.chain([first], rest)
    else:
        raise WordvaneError(
            f"A corpus is a path, or an iterable of texts, token lists or Path objects, not {type(source).__name__}."
        )
    if not isinstance(first, str | os.PathLike):
        return Tokenizer("tokens"), _token_ids(items, lexicon)
    if isinstance(first, str):
        _refuse_file_name(first)
    blocks = _text_blocks(items) if isinstance(first, str) else _file_blocks(find_files(items), reading)
    if callable(reading.tokenizer):
        return Tokenizer("callable"), _token_ids(_split_lines(blocks, reading.tokenizer), lexicon)
    tokenizer = Tokenizer(reading.tokenizer, reading.keep_case)
    lexicon.mark("\n", LINE_END)
    pool = run.pool if run.threads > 1 else None
    return tokenizer, encode(blocks, lambda text: lexicon.number(tokenizer.split_lines(text)), pool)


def _refuse_file_name(text: str) -> None:
    if os.path.isfile(text) and (os.sep in text or "." in text):  # noqa: PTH113
        raise WordvaneError(
            f"The strings in a list are texts, but {text!r} is the name of a file. "
            "To read the files, pass Path objects, a folder or a glob."
        )


def _file_blocks(files: list[Path], reading: Reading) -> Iterator[Block]:
    for file in files:
        yield from map(Block, whole_words(read_text(file, reading.encoding)))


def _text_blocks(texts: Iterable[object]) -> Iterator[Block]:
    held, size = [], 0
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise WordvaneError(f"Item {number:,} of the corpus is {text!r:.40}, but the first was a text.")
        held.append(text.encode("utf-8", "surrogatepass"))
        size += len(text) + 1
        if size >= BLOCK_BYTES:
            yield Block(RECORD_END.join([*held, b""]), LINE_END)
            held, size = [], 0
    yield Block(RECORD_END.join([*held, b""]), LINE_END)


def _split_lines(blocks: Iterable[Block], split: Splitter) -> Iterator[Iterable[str]]:
    """The user's function gets whole lines, since its words may hold spaces."""
    held: list[str] = []
    for block in blocks:
        text = block.data.replace(RECORD_END, b"\n").decode("utf-8", "surrogatepass")
        for part in io.StringIO(text, newline=None):
            held.append(part)
            if part.endswith("\n"):
                if line := "".join(held)[:-1]:
                    yield split(line)
                held.clear()


def _token_ids(sequences: Iterable[object], lexicon: Lexicon) -> Iterator[Ids]:
    lexicon.mark(_END, DOCUMENT_END)
    held: list[object] = []
    for number, tokens in enumerate(sequences, 1):
        if type(tokens) is not list and (isinstance(tokens, str | bytes | Mapping) or not isinstance(tokens, Iterable)):
            raise WordvaneError(f"Line {number:,} of the corpus should be a list of tokens, not {tokens!r:.40}.")
        held.extend(tokens)
        held.append(_END)
        if len(held) >= _TOKENS_A_BLOCK:
            yield lexicon.number(held)
            held.clear()
    yield lexicon.number(held)
