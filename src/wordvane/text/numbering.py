"""Read any source into a stream of ids, with the tokenizer that suits it."""

import itertools
import operator
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wordvane.arrays import Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.kernels.pieces import DOCUMENT_END, LINE_END, SPACE
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.text.encoder import RECORD_END, Block, Lexicon, PieceWords, encode, whole_words
from wordvane.text.items import as_integers, check_text, ids_as_prose
from wordvane.text.limits import check_record
from wordvane.text.options import FOR_TEXT, Reading
from wordvane.text.sequences import BLOCK_ITEMS, Numbering, gather
from wordvane.text.sources import Batch, Source, Untyped, open_source
from wordvane.text.stream import StreamWriter, parts
from wordvane.text.tables.table import Ragged
from wordvane.text.tokenizer import Key, Splitter, Tokenizer, hidden_words, may_hide_words, separators

# A text is segmented if runs of at least so many words make up such a share. Short runs may be only long names.
_HIDDEN_SHARES = {0: 0.6, 5: 0.08}
HEAD_BYTES = 1 << 17
BOTH_KINDS = "The corpus has both texts and lists of items. Give it only one of the two."

_LINE_BREAK = re.compile(rb"\r\n?|\n")


class Numbered(NamedTuple):
    ids: Ids
    counts: Longs
    words: list[Key]
    tokenizer: Tokenizer
    empty_records: Longs = np.zeros(0, np.int64)

    @property
    def are_items(self) -> bool:
        """Nodes, products and the like, each of which needs a vector."""
        return self.tokenizer.items


def read_ids(source: Source, reading: Reading, run: Run) -> Numbered:
    """Ids count the words in order of first appearance."""
    run.report(Event("Reading", 0, None, "words"))
    batches, stored = open_source(source, reading, run.memory, run.remark, run.threads)
    first, batches = _first_with_content(batches)
    if not isinstance(first, Block):
        reading.refuse("tokens or items that are already split", *FOR_TEXT if first else ())
        lexicon = Lexicon(run.memory)
        blocks = map(Numbering(lexicon, reading.pad), map(_as_sequences, batches))
        found = _collect(blocks, lexicon, Tokenizer("tokens"), run)
        if isinstance(first, Untyped):
            found = found._replace(words=as_integers(found.words))
        return _marked(found, reading, stored or any(type(word) is int for word in found.words[:1]))
    reading.refuse("text", "pad")
    if callable(reading.tokenizer):
        lexicon = Lexicon(run.memory)
        blocks_of_words = split_by_user(map(_as_text, batches), reading.tokenizer, lexicon)
        return _marked(_collect(blocks_of_words, lexicon, Tokenizer("callable"), run), reading, False)
    found = _tokenise(map(_as_text, batches), reading, run)
    if reading.items:  # the same as if they had come already split
        return found._replace(words=as_integers(found.words), tokenizer=Tokenizer("tokens", items=True))
    # A text of nothing but numbers is a file of walks or baskets.
    return _marked(found, reading, all(str(word).isdecimal() for word in found.words))


def _marked(found: Numbered, reading: Reading, by_default: bool) -> Numbered:
    items = by_default if reading.items is None else reading.items
    return found._replace(tokenizer=replace(found.tokenizer, items=items))


def _first_with_content(batches: Iterator[Batch]) -> tuple[Batch | None, Iterator[Batch]]:
    """It shows whether the source is texts or sequences, as empty cells cannot. All the batches follow."""
    empty: list[int] = []
    for batch in batches:
        if isinstance(batch, Block) or len(batch.items):
            return batch, itertools.chain(map(Ragged.empty, empty), [batch], batches)
        empty.append(len(batch.ends))
    return None, iter([])


def _as_text(batch: Batch) -> Block:
    if isinstance(batch, Block):
        return batch
    if len(batch.items):
        raise WordvaneError(BOTH_KINDS)
    return Block(RECORD_END * len(batch.ends))


def _as_sequences(batch: Batch) -> Ragged:
    if isinstance(batch, Block):
        raise WordvaneError(BOTH_KINDS)
    return batch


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
    return Numbered(*stream.finish(), lexicon.finish(), tokenizer, empty_records=stream.empty_records())


def _tokenise(blocks: Iterator[Block], reading: Reading, run: Run) -> Numbered:
    as_prose = reading.tokenizer == "words" and not reading.items
    tokenizer = Tokenizer("words" if as_prose else "whitespace", reading.keep_case, version=reading.tokenizer_version)
    undecided = reading.segment is None and tokenizer.kind == "words"
    between = separators(tokenizer)
    blocks = whole_words(blocks, between)
    head = next(blocks)
    start = head.data[:HEAD_BYTES].replace(RECORD_END, b"\n").decode(errors="ignore")
    check_text(start, reading)
    # Deciding at once where the start leaves no doubt keeps whole sentences out of the lexicon.
    if reading.segment or (undecided and starts_unspaced(head.data, tokenizer)):
        tokenizer = replace(tokenizer, segment=True)
    lexicon = Lexicon(run.memory)
    ids = encode(
        itertools.chain([head], blocks),
        lambda text: lexicon.number_text(tokenizer.spaced(text)),
        between,
        threaded=run.threads > 1,
    )
    found = _collect(ids, lexicon, tokenizer, run)
    if as_prose and reading.items is None and len(head.data) >= HEAD_BYTES and "".join(start.split()).isdecimal():
        # The start was only numbers, and so could not show what would happen to other ids.
        for word in itertools.filterfalse(str.isdecimal, map(str, found.words)):
            raise ids_as_prose(f"an id such as {word!r} may have been lower-cased or cut")
    return _segmented(found, run) if undecided and not tokenizer.segment and runs_words_together(found) else found


def starts_unspaced(head: bytes, tokenizer: Tokenizer) -> bool:
    start = head[:HEAD_BYTES].replace(RECORD_END, b" ").decode(errors="ignore")
    hidden = hidden_words(start)
    return hidden > 0 and hidden > len(tokenizer.split(start))


def runs_words_together(found: Numbered) -> bool:
    words: list[Any] = found.words
    foreign = np.flatnonzero(~np.fromiter(map(str.isascii, words), bool, len(words))).tolist()
    unspaced = list(itertools.compress(foreign, map(may_hide_words, map(words.__getitem__, foreign))))
    most = sum(map(operator.mul, map(len, map(words.__getitem__, unspaced)), found.counts[unspaced].tolist())) / 2
    if most <= min(_HIDDEN_SHARES.values()) * found.counts.sum():
        return False
    runs = [(words[at], found.counts[at]) for at in unspaced if hidden_words(words[at])]
    return any(
        sum(hidden_words(word, length) * count for word, count in runs) > share * found.counts.sum()
        for length, share in _HIDDEN_SHARES.items()
    )


def _segmented(found: Numbered, run: Run) -> Numbered:
    """The stream as it would be had it been segmented from the start."""
    tokenizer, lexicon = replace(found.tokenizer, segment=True), Lexicon(run.memory)
    pieces = PieceWords(lambda text: lexicon.number_text(tokenizer.spaced(text)))
    for start in range(0, len(found.words), BLOCK_ITEMS):
        pieces.learn("".join(f"{word}\n" for word in found.words[start : start + BLOCK_ITEMS]))
    segmented = _collect(map(pieces.expand, parts(found.ids)), lexicon, tokenizer, run)
    return segmented._replace(empty_records=found.empty_records)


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
