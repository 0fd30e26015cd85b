"""Read word2vec's binary rows: a word, a space, and float32 values, with or without a line feed."""

import re
from collections.abc import Iterator

import numpy as np

from wordvane.formats.batches import LONGEST_WORD, Batch, Layout
from wordvane.formats.source import Source

_AFTER_WORD = re.compile(rb" \n*+")


def binary_batches(source: Source, layout: Layout) -> Iterator[Batch]:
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
