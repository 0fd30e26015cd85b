"""A source as a stream of ids, by the tokenizer that suits it."""

import itertools
import operator
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from wordvane.arrays import Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.kernels.pieces import DOCUMENT_END, LINE_END, SPACE
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.text.encoder import RECORD_END, Block, PieceWords, encode, merged
from wordvane.text.lexicon import Lexicon
from wordvane.text.reading import FOR_TEXT, Reading
from wordvane.text.sequences import BLOCK_ITEMS, Numbering, gather
from wordvane.text.sources import Batch, Source, open_source
from wordvane.text.stream import StreamWriter
from wordvane.text.tables.table import Ragged
from wordvane.text.tokenizer import Key, Splitter, Tokenizer, hidden_words

Kind = TypeVar("Kind", Block, Ragged)

_LINE_BREAK = re.compile(rb"\r\n?|\n")
# A text is segmented if runs of at least so many words make up such a share. Short runs may be only long names.
_HIDDEN_SHARES = {0: 0.6, 5: 0.08}
_LEAST_BLOCK_BYTES = _HEAD_BYTES = 1 << 17


class Numbered(NamedTuple):
    ids: Ids
    counts: Longs
    words: list[Key]
    tokenizer: Tokenizer
    are_items: bool = False  # nodes, products and the like, each of which needs a vector


def read_ids(source: Source, reading: Reading, run: Run) -> Numbered:
    """Ids count the words in order of first appearance."""
    run.report(Event("Reading", 0, None, "words"))
    batches, stored = open_source(source, reading, run.memory)
    head, lexicon = list(itertools.islice(batches, 1)), Lexicon(run.memory)
    if not head or isinstance(head[0], Ragged):
        reading.refuse("tokens or items that are already split", *FOR_TEXT if head and len(head[0][0]) else ())
        blocks = map(Numbering(lexicon, reading.pad), _all(Ragged, itertools.chain(head, batches)))
        found = _collect(blocks, lexicon, Tokenizer("tokens"), run)
        return found._replace(are_items=stored or any(type(word) is int for word in found.words[:1]))
    reading.refuse("text", "pad")
    texts = _all(Block, itertools.chain(head, batches))
    if callable(reading.tokenizer):
        return _collect(_split_by_user(texts, reading.tokenizer, lexicon), lexicon, Tokenizer("callable"), run)
    found = _tokenise(texts, reading, lexicon, run)
    # A text of nothing but numbers is a file of walks or baskets.
    return found._replace(are_items=all(str(word).isdecimal() for word in found.words))


def _all(kind: type[Kind], batches: Iterable[Batch]) -> Iterator[Kind]:
    for batch in batches:
        if not isinstance(batch, kind):
            raise WordvaneError("The corpus has both texts and lists of items. Give it only one of the two.")
        yield batch


def _collect(blocks: Iterable[Ids], lexicon: Lexicon, tokenizer: Tokenizer, run: Run) -> Numbered:
    stream, size = StreamWriter(run), 0
    pending: Future[None] | None = None
    for ids in blocks:
        if pending:
            pending.result()
        if run.threads > 1:
            pending = run.pool.submit(stream.append, ids, len(lexicon))
        else:
            stream.append(ids, len(lexicon))
        size += len(ids)
        run.report(Event("Reading", size, None, "words"))
    if pending:
        pending.result()
    return Numbered(*stream.finish(), lexicon.words(), tokenizer)


def _tokenise(blocks: Iterator[Block], reading: Reading, lexicon: Lexicon, run: Run) -> Numbered:
    tokenizer = Tokenizer("words" if reading.tokenizer == "words" else "whitespace", reading.keep_case)
    undecided = reading.segment is None and tokenizer.kind == "words"
    blocks = merged(blocks, _LEAST_BLOCK_BYTES)
    head = next(blocks)
    # Deciding at once where the start leaves no doubt keeps whole sentences out of the lexicon.
    start = head.data[:_HEAD_BYTES].replace(RECORD_END, b" ").decode(errors="ignore") if undecided else ""
    if reading.segment or ((hidden := hidden_words(start)) and hidden > len(tokenizer.split(start))):
        tokenizer = replace(tokenizer, segment=True)
    lexicon.mark("\n", LINE_END)
    ids = encode(
        itertools.chain([head], blocks),
        lambda text: lexicon.number(tokenizer.split_lines(text)),
        threaded=run.threads > 1,
    )
    found = _collect(ids, lexicon, tokenizer, run)
    return _segmented(found, run) if undecided and not tokenizer.segment and _runs_words_together(found) else found


def _runs_words_together(found: Numbered) -> bool:
    words: list[Any] = found.words
    foreign = np.flatnonzero(~np.fromiter(map(str.isascii, words), bool, len(words))).tolist()
    most = sum(map(operator.mul, map(len, map(words.__getitem__, foreign)), found.counts[foreign].tolist())) / 2
    if most <= min(_HIDDEN_SHARES.values()) * found.counts.sum():
        return False
    runs = [(words[at], found.counts[at]) for at in foreign if hidden_words(words[at])]
    return any(
        sum(hidden_words(word, length) * count for word, count in runs) > share * found.counts.sum()
        for length, share in _HIDDEN_SHARES.items()
    )


def _segmented(found: Numbered, run: Run) -> Numbered:
    """The stream as it would be had it been segmented from the start."""
    tokenizer, lexicon = replace(found.tokenizer, segment=True), Lexicon(run.memory)
    lexicon.mark("\n", LINE_END)
    parts = PieceWords(lambda text: lexicon.number(tokenizer.split_lines(text)))
    for start in range(0, len(found.words), BLOCK_ITEMS):
        parts.learn("".join(f"{word}\n" for word in found.words[start : start + BLOCK_ITEMS]))
    blocks = (parts.expand(found.ids[at : at + BLOCK_ITEMS]) for at in range(0, len(found.ids), BLOCK_ITEMS))
    return _collect(blocks, lexicon, tokenizer, run)


def _split_by_user(blocks: Iterable[Block], split: Splitter, lexicon: Lexicon) -> Iterator[Ids]:
    def rows() -> Iterator[list[str]]:
        """The tokens of each line that has any, and an empty list where a document ends."""
        for line, end in _lines(blocks):
            tokens = split(line) if line.strip() else ()
            if isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
                raise WordvaneError(f"A tokenizer must return a list of strings, not {tokens!r:.40}.")
            if listed := list(tokens):
                yield listed
            if end == DOCUMENT_END:
                yield []

    number = Numbering(lexicon)
    for batch in gather(rows()):
        yield number(batch, np.where(np.diff(batch.ends, prepend=0), LINE_END, DOCUMENT_END).astype(np.int32))


def _lines(blocks: Iterable[Block]) -> Iterator[tuple[str, int]]:
    """Whole lines and their end marks, since the words of the user's function may hold spaces."""
    held: list[bytes] = []
    for data, line_break in blocks:
        records = data.split(RECORD_END)
        for number, record in enumerate(records, 1):
            lines = [_LINE_BREAK.sub(b" ", record)] if line_break == SPACE else _LINE_BREAK.split(record)
            ends = [line_break] * (len(lines) - 1) + [DOCUMENT_END if number < len(records) else 0]
            for line, end in zip(lines, ends, strict=True):
                held.append(line)
                if end:
                    text = b"".join(held).decode("utf-8", "surrogatepass")
                    yield text.strip() if line_break == SPACE else text, end
                    held.clear()
