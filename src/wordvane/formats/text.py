"""Rows of float32 as decimal text, for every format that is text.

Large files go through the kernels. Python handles unusual lines, and small files before Numba would have started.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats
from wordvane.errors import WordvaneError
from wordvane.formats.reading import LONGEST_WORD, Source, shown
from wordvane.formats.writing import Encoder
from wordvane.options import spelled

KERNEL_FROM = 16 << 20  # bytes read
KERNEL_VALUES = 1 << 18  # values written
SAMPLE_LINES = 32  # from which a file's layout is told

_LONGEST_VALUE = 64  # bytes
_OVERFLOW = 2.0**128 - 2.0**103  # the least that rounds to infinity in float32
_INTEGER = re.compile(rb"[-+]?\d+")
_FRACTION = re.compile(rb"\d*[.,]\d|\d[eE][-+]")


class _LineError(Exception):
    pass


class Parsed(NamedTuple):
    words: list[bytes]
    values: Floats
    lines: int  # before the end of the block, or before its fault
    fault: str = ""


def is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return b"_" not in field


def _split_line(line: bytes, dim: int) -> tuple[bytes, list[float]]:
    """The last `dim` fields are the values, and all before them is the word."""
    word, *fields = line.rsplit(None, dim)
    if len(fields) == dim - 1 and line[:1].isspace() and is_number(word):
        word, fields = line[: len(line) - len(line.lstrip()) - 1], [word, *fields]  # a blank word
    if len(fields) < dim:
        raise _LineError(f"{shown(word)} has {len(fields):,} values, not {dim:,}")
    if len(pieces := word.rsplit(None, 1)) > 1 and is_number(pieces[-1]):
        raise _LineError(
            f"{shown(word.split(None, 1)[0])} has more than {dim:,} values, or is a phrase that ends in a number"
        )
    label = word.lstrip() or word
    try:
        values = list(map(float, fields))
        if math.hypot(*values) < _OVERFLOW and line.find(b"_", len(word)) < 0:
            return label, values
    except ValueError:
        pass
    for field in fields:
        if not is_number(field) or not abs(float(field)) < _OVERFLOW:
            raise _LineError(f"{shown(word)} has the value {shown(field)}, which is not a finite float32")
    return label, values


def parse_lines(block: bytes, dim: int, compiled: bool) -> Parsed:
    """Parse lines of a word and its values, up to the first fault. The block ends in a line feed."""
    # A row has at least two bytes for each value, so a block with more lines than this has a fault among them.
    values = np.empty((len(block) // (2 * dim) + 1, dim), np.float32)
    if compiled:
        from wordvane.kernels.decimals import read_rows

        found = np.empty((len(values), 3), np.int64)
        count, lines = read_rows(np.frombuffer(block, np.uint8), values, found)
        places = found[:count].tolist()
    else:
        places, start, lines = [], 0, 0
        for lines, line in enumerate(block.split(b"\n")):
            if line.strip():
                places.append([lines, start, -1])
            start += len(line) + 1
    words: list[bytes] = []
    for row, (number, start, word_end) in enumerate(places):
        if word_end >= 0:
            word = block[start:word_end]
        else:
            try:
                word, values[row] = _split_line(block[start : block.index(b"\n", start)], dim)
            except _LineError as error:
                return Parsed(words, values[:row], number, str(error))
        words.append(word)
    return Parsed(words, values[: len(words)], lines)


def parse_values(words: Sequence[bytes], rows: Iterable[bytes], dim: int, compiled: bool) -> Parsed:
    """`parse_lines` for words that are already apart from their values. `lines` then counts rows."""
    parsed = parse_lines(b"_ %s\n" % b"\n_ ".join(rows) if words else b"", dim, compiled)
    fault = parsed.fault.partition(", or is a phrase")[0].removeprefix("'_'")
    if odd := [row for row, word in enumerate(parsed.words) if word != b"_"]:
        parsed, fault = parsed._replace(lines=odd[0]), f" has more than {dim:,} values"
    count = parsed.lines if fault else len(words)
    return Parsed(list(words[:count]), parsed.values[:count], count, fault and shown(words[count]) + fault)


def text_blocks(source: Source, start: int, dim: int) -> Iterator[tuple[bytes, bool]]:
    """`Source.whole_lines`, each block with whether the kernel is worth starting for it."""
    known = source.size if source.size and source.options.limit is None else 0
    passed = 0
    for block in source.whole_lines(start, LONGEST_WORD + _LONGEST_VALUE * dim):
        passed += len(block)
        yield block, max(known, passed) > KERNEL_FROM


def line_error(source: Source, line: int, cause: str) -> WordvaneError:
    return source.fault(f"has a fault in line {line:,}: {cause}. Correct it, or fetch the file again.")


def lacks_words(rows: Sequence[Sequence[bytes]]) -> bool:
    """Whether the first field of these rows is a value like the others, and not a word or an item's id."""
    firsts = [row[0] for row in rows]
    if not rows or not all(is_number(first.replace(b",", b".")) for first in firsts):
        return False
    fractions = [first for first in firsts if _FRACTION.search(first)]
    if len(fractions) > 1 or (len(rows) == len(fractions) == 1 and len(firsts[0]) > 5):
        return True
    return len(rows) > 1 and all(_INTEGER.fullmatch(field) for row in rows for field in row)


def no_words_error(source: Source) -> WordvaneError:
    return source.fault(
        "is a matrix of numbers with no words. For a projector's vectors.tsv, put its metadata.tsv beside it; "
        f"otherwise use wordvane.Vectors(words, matrix). If its first column does hold the words, set "
        f"{spelled('first_column')} to words."
    )


def text_encoder(matrix: Floats, separator: str = " ") -> Encoder:
    """Makes a line for each row, after its label, with the fewest digits that give the same float32 back."""
    return partial(compiled_lines if matrix.size >= KERNEL_VALUES else _plain_lines, separator=separator)


def _plain_lines(labels: Sequence[str], values: Floats, separator: str) -> bytes:
    with np.printoptions(legacy=False):
        lines = [f"{label}{separator.join(map(str, row))}\n" for label, row in zip(labels, values, strict=True)]
    return "".join(lines).encode()


def compiled_lines(labels: Sequence[str], values: Floats, separator: str = " ") -> memoryview:
    from wordvane.kernels.decimals import WIDEST, write_rows

    encoded = [label.encode() for label in labels]
    ends = np.cumsum([len(label) for label in encoded], dtype=np.int64)
    out = np.empty(ends[-1] + WIDEST * values.size, np.uint8)
    joined = np.frombuffer(b"".join(encoded), np.uint8)
    return out[: write_rows(joined, ends, values, values.view(np.uint32), ord(separator), out)].data
