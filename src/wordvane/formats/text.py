"""Read lines of a word and its values: word2vec's text, GloVe's, and fastText's .vec."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats
from wordvane.formats.batches import LONGEST_WORD, Batch, Layout
from wordvane.formats.ordered import in_order
from wordvane.formats.source import Source
from wordvane.formats.spelling import shown
from wordvane.run import Run

KERNEL_FROM = 16 << 20  # bytes; less text is read before Numba would have started

_LONGEST_VALUE = 64  # bytes
_OVERFLOW = 2.0**128 - 2.0**103  # the least that rounds to infinity in float32


class _LineError(Exception):
    pass


class _Parsed(NamedTuple):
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


def _parse(block: bytes, dim: int, compiled: bool) -> _Parsed:
    """The kernel takes the ordinary lines if it is used, and `_split_line` all others."""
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
                return _Parsed(words, values[:row], number, str(error))
        words.append(word)
    return _Parsed(words, values[: len(words)], lines)


def _ends_inside_value(first_line: bytes, last_line: bytes, dim: int) -> bool:
    """Whether the last value has fewer decimals than the fixed number that the other values have."""
    fields = first_line.split()[-dim:] + last_line.split()[-dim:]
    *others, last = [len(field.partition(b".")[2]) for field in fields]
    return len(others) >= 5 and len(set(others)) == 1 and last < others[0] >= 4


def text_batches(source: Source, layout: Layout, run: Run, *, whole: bool) -> Iterator[Batch]:
    """`whole` says that all of the file is likely to be read."""
    line_end = b"\n" if b"\n" in source.head or b"\r" not in source.head else b"\r"
    rest, passed = b"", (source.size or 0) * whole

    def blocks() -> Iterator[tuple[bytes, bool]]:
        nonlocal rest, passed
        for block in source.blocks(layout.start):
            passed += len(block) * (not whole or not source.size)
            if len(block) >= LONGEST_WORD and block.isspace():
                raise source.fault("has a megabyte of blank space, so it is damaged.")
            if cut := block.rfind(line_end) + 1:
                lines, rest = b"".join([rest, memoryview(block)[:cut]]), b""
                yield lines if line_end == b"\n" else lines.replace(line_end, b"\n"), passed > KERNEL_FROM
            rest += block[cut:]
            if len(rest) > LONGEST_WORD + _LONGEST_VALUE * layout.dim:
                raise source.fault(f"has a line far too long for {layout.dim:,} values, so it is damaged.")

    def parsed_blocks() -> Iterator[_Parsed]:
        yield from in_order(run, lambda job: _parse(job[0], layout.dim, job[1]), blocks())
        last = _parse(rest + b"\n", layout.dim, compiled=False)
        first_line = source.head[layout.start :].lstrip().partition(line_end)[0]
        if last.fault or (last.words and _ends_inside_value(first_line, rest, layout.dim)):
            last = _Parsed(
                [], last.values[:0], 0, f"{last.fault or 'the last value is short'}, and the file ends there"
            )
        yield last

    line = source.head.count(line_end, 0, layout.start) + 1
    for parsed in parsed_blocks():
        yield parsed.words, parsed.values
        line += parsed.lines
        if parsed.fault:
            raise source.fault(f"has a fault in line {line:,}: {parsed.fault}. Correct it, or fetch the file again.")
