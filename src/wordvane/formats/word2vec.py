"""word2vec's text and binary files, and their relatives: GloVe's text, fastText's .vec and wikipedia2vec's text."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wordvane.arrays import Floats
from wordvane.formats import text
from wordvane.formats.reading import LONGEST_WORD, MOST_DIMENSIONS, Source, WordDecoder, collect, shown
from wordvane.formats.text import Parsed, is_number
from wordvane.formats.writing import SURROGATES, in_order, synced_write, unwritable_error, writable_words, write_blocks
from wordvane.run import Run
from wordvane.vectors.vectors import Vectors

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")

Batch = tuple[list[bytes], Floats]

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(\d{1,30})[ \t]++(\d{1,30})[ \t]*+(?:\r?\n|\r|\Z)")
_FLORET_HEADER = re.compile(rb"(\d+ ){6}< >\s")
_NUMERAL = re.compile(rb"[-+.,;\de]+|[-+]?(?:nan|inf)", re.IGNORECASE)
_AFTER_WORD = re.compile(rb" \n*+")
_UNWRITABLE = rf" \t\n\v\f\r\0{SURROGATES}"
_MARKS = ("\ufeff", "BZh", "PK\3\4", "PK\5\6", "PAR1\x15")  # at the start of a file, these say what it is


class Layout(NamedTuple):
    start: int  # the offset of the first row
    dim: int
    promised: int | None  # rows, by the header


def has_header(source: Source) -> bool:
    """Whether a file starts with the numbers of its rows and dimensions."""
    return bool(_HEADER.match(source.head))


def read(source: Source) -> Vectors:
    layout = _layout(source)
    if layout.promised is None or _is_text(source.head[layout.start :]):
        batches = _text_batches(source, layout)
    else:
        batches = _binary_batches(source, layout)
    if layout.promised is not None:
        batches = _as_promised(batches, source, layout.promised)
    decoder = WordDecoder(source.name, source.options.encoding)

    def decoded() -> Iterator[tuple[list[str], Floats]]:
        count, limit = 0, source.options.limit
        for words, values in batches:
            yield decoder.decode(words[: limit and limit - count]), values
            count += len(words)

    expected = min(layout.promised or 0, (source.size or 0) // (2 * layout.dim))  # a header may overstate
    vectors = collect(source, decoded(), layout.promised, expected)
    decoder.finish()
    return vectors


def _first_lines(data: bytes) -> list[bytes]:
    return list(itertools.islice(filter(bytes.strip, data.splitlines()), text.SAMPLE_LINES))


def _values_after_tab(line: bytes) -> int:
    """How many values follow a word that ends at a tab, or 0 if the line is not of that form."""
    fields = line.partition(b"\t")[2].split()
    return len(fields) if all(map(is_number, fields)) else 0


def _layout(source: Source) -> Layout:
    if header := _HEADER.match(source.head):
        layout = Layout(header.end(), int(header[2]), int(header[1]))
        if not 1 <= layout.dim <= MOST_DIMENSIONS:
            raise source.fault(f"has a header of {layout.dim:,} dimensions, not 1 to {MOST_DIMENSIONS:,}. Correct it.")
        return layout
    if _FLORET_HEADER.match(source.head):
        raise source.fault("is floret's table of hashed n-grams, which has no words. Load the model's .bin or .vec.")
    start = source.text_start
    lines = _first_lines(source.head[start:])
    line = lines[0] if lines else b""
    fields = line.split()
    values = list(itertools.takewhile(is_number, reversed(fields[1:])))
    if len(values) == 1 and values[0].isdigit():
        raise source.fault(f"starts with {shown(line)}: a list of words and counts or classes, not of vectors.")
    if not values:
        raise source.fault(
            f"is not a file of word vectors: it starts with {shown(line)}. wordvane reads its own models, those of "
            "word2vec, GloVe, fastText and spaCy, and tables of a word and its values on each row."
        )
    rows = [each.split() for each in lines if not each.startswith(b"#")]
    if not source.options.first_column and text.lacks_words(rows):
        raise text.no_words_error(source)
    if dim := _values_after_tab(line):
        return Layout(start, dim, None)
    if any(map(is_number, fields[1 : -len(values)])):
        raise source.fault(f"has a fault in its first row: {shown(fields[-len(values) - 1])} is not a number.")
    return Layout(start, len(values), None)


def _is_text(rows: bytes) -> bool:
    """Nothing marks word2vec's two forms, but in the binary one, few lines end in a numeral."""
    lines = _first_lines(rows)
    votes = [len(fields := line.rsplit(None, 1)) == 2 and bool(_NUMERAL.fullmatch(fields[1])) for line in lines]
    return 2 * sum(votes) >= len(votes)


def _as_promised(batches: Iterable[Batch], source: Source, promised: int) -> Iterator[Batch]:
    count = 0
    for words, values in batches:
        room = max(promised - count, 0)
        count += len(words)
        # GloVe's header does not count the row that it adds for unknown words.
        if len(words) > room and (count, words[-1]) != (promised + 1, b"<unk>"):
            yield words[:room], values[:room]
            raise source.fault(
                f"has more than the {promised:,} rows that its header promises: {shown(words[room])} is one too many. "
                "Correct the header."
            )
        yield words, values
    if count < promised:
        raise source.fault(
            f"ends after {count:,} rows, but its header promises {promised:,}. "
            "If it was cut short, fetch it again; otherwise correct the header."
        )


def _ends_inside_value(first_line: bytes, last_line: bytes, dim: int) -> bool:
    """Whether the last value has fewer decimals than the fixed number that the other values have."""
    fields = first_line.split()[-dim:] + last_line.split()[-dim:]
    *others, last = [len(field.partition(b".")[2]) for field in fields]
    return len(others) >= 5 and len(set(others)) == 1 and last < others[0] >= 4


def _parse_tabbed(block: bytes, dim: int, compiled: bool) -> Parsed:
    """A tab ends each word, so a word may have spaces in it and end in a number, as "Apollo 11" does."""
    lines = block.split(b"\n")
    numbers = [number for number, line in enumerate(lines) if line.strip()]
    cells = [lines[number].partition(b"\t") for number in numbers]
    if not all(tab for _, tab, _ in cells):
        return text.parse_lines(block, dim, compiled)
    words = [word.strip(b" ") or word for word, _, _ in cells]
    parsed = text.parse_values(words, (values for _, _, values in cells), dim, compiled)
    return parsed._replace(lines=numbers[parsed.lines] if parsed.fault else len(lines) - 1)


def _text_batches(source: Source, layout: Layout) -> Iterator[Batch]:
    first_line = b"".join(_first_lines(source.head[layout.start :])[:1])
    parse = _parse_tabbed if _values_after_tab(first_line) == layout.dim else text.parse_lines

    def parse_block(job: tuple[bytes, bool]) -> Parsed:
        block, compiled = job
        if block.endswith(b"\n"):
            return parse(block, layout.dim, compiled)
        last = parse(block + b"\n", layout.dim, compiled=False)
        if last.fault or (last.words and _ends_inside_value(first_line, block, layout.dim)):
            return Parsed([], last.values[:0], 0, f"{last.fault or 'the last value is short'}, and the file ends there")
        return last

    line = len((source.head[: layout.start] + b".").splitlines())
    for parsed in in_order(source.run, parse_block, text.text_blocks(source, layout.start, layout.dim)):
        yield parsed.words, parsed.values
        line += parsed.lines
        if parsed.fault:
            raise text.line_error(source, line, parsed.fault)


def _binary_batches(source: Source, layout: Layout) -> Iterator[Batch]:
    """A row is a word, a space and float32 values, with or without a line feed."""
    width = 4 * layout.dim
    # The second branch takes an unfinished row whole, so that no match starts in the middle of one.
    row = re.compile(rb"([^ ]*+ ).{%d}|.+" % width, re.DOTALL)
    rest, count, offset = b"", 0, layout.start
    for block in source.blocks(layout.start):
        data = rest + block
        labels = list(filter(None, row.findall(data)))
        ends = np.cumsum(np.fromiter(map(len, labels), np.int64, len(labels)) + width)
        used = int(ends[-1]) if labels else 0
        rest, count, offset = data[used:], count + len(labels), offset + used
        if labels:
            at_any_byte = np.ndarray(used - width + 1, f"V{width}", data, strides=(1,))
            values = at_any_byte[ends - width].view("<f4").reshape(-1, layout.dim)
            yield _AFTER_WORD.split(b"".join(labels).lstrip(b"\n"))[:-1], values
        if len(rest) > width + LONGEST_WORD:
            break
    if rest.strip():
        raise source.fault(
            f"has no whole word with {layout.dim:,} binary values at byte {offset:,} (row {count + 1:,}). "
            "It is cut short or its header is wrong. Fetch it again."
        )


def _binary_lines(labels: Sequence[str], values: Floats) -> bytes:
    parts = [b"\n"] * (3 * len(labels))
    parts[::3] = map(str.encode, labels)
    parts[1::3] = values.astype("<f4", copy=False).view(f"V{4 * values.shape[1]}").ravel().tolist()
    return b"".join(parts)


def write(vectors: Vectors, path: Path, run: Run, *, binary: bool = False, header: bool = True) -> None:
    """GloVe's text is word2vec's without the header. A suffix in COMPRESSED is honoured."""
    from xopen import xopen

    words = writable_words(vectors, _UNWRITABLE, "A word2vec file" if header else "A GloVe file")
    if not header and words[0].startswith(_MARKS):
        raise unwritable_error(words[:1], "The first line of a GloVe file")
    packing: Any = path.suffix.lower()[1:] if path.suffix.lower() in COMPRESSED else None
    with synced_write(path) as temporary, xopen(temporary, "wb", threads=0, format=packing) as file:
        if header:
            file.write(f"{len(words)} {vectors.dim}\n".encode())
        encode = _binary_lines if binary else text.text_encoder(vectors.matrix)
        write_blocks(file, [word + " " for word in words], vectors.matrix, encode, run)
