"""Gather the rows that a reader yields into `Vectors`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Floats, sealed
from wordvane.errors import WordvaneError
from wordvane.formats.request import Request, first_places
from wordvane.formats.source import Source
from wordvane.formats.spelling import WordDecoder, shown
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.text.tokenizer import Key
from wordvane.vectors.vectors import Vectors

MOST_DIMENSIONS = 1_000_000
LONGEST_WORD = 1 << 20  # bytes

_ROWS_A_MOVE = 4096

Batch = tuple[list[bytes], Floats]


class Layout(NamedTuple):
    start: int  # the offset of the first row
    dim: int
    promised: int | None  # rows, by the header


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


def gather(batches: Iterable[Batch], source: Source, layout: Layout, request: Request, run: Run) -> Vectors:
    """Take batches until the request is met. Memory follows the rows that exist, whatever the header says."""
    room = 0
    if layout.promised is not None:
        batches = _as_promised(batches, source, layout.promised)
        if source.size and request.words is None:
            room = min(layout.promised, source.size // (2 * layout.dim), request.limit or layout.promised)
    matrix = np.empty((room, layout.dim), np.float32)
    decoder, missing = WordDecoder(source.name, request.encoding), set(request.wanted or ())
    kept: list[Key] = []
    read, copying = 0, run.pool.submit(lambda: None)
    for raw, values in batches:
        run.report(Event("Loading", read, layout.promised, "words"))
        words = decoder.decode(raw[: request.limit and request.limit - read])
        read += len(words)
        if request.words is not None:
            places = request.choose(words)
            words, values = [words[place] for place in places], values[places]
            missing.difference_update(words)
        start, stop = len(kept), len(kept) + len(words)
        copying.result()
        if stop > len(matrix):
            matrix.resize((stop + stop // 8, layout.dim), refcheck=False)
        # Writing to fresh memory takes as long as parsing, so another thread does it.
        copying = run.pool.submit(np.copyto, matrix[start:stop], values[: len(words)])
        kept += words
        if read == request.limit or (request.words is not None and not missing):
            break
    copying.result()
    run.report(Event("Loading", read, read, "words"))
    decoder.finish()
    return assemble(kept, matrix, source, request)


def assemble(words: list[Key], matrix: Floats, source: Source, request: Request) -> Vectors:
    """Vectors of the first row of each word. `matrix` may have spare rows, and is changed in place."""
    request.check_found(source.name, len(words))
    if (firsts := first_places(words, source.name)) is not None:
        words = [words[place] for place in firsts.tolist()]
        for start in range(0, len(firsts), _ROWS_A_MOVE):
            moved = firsts[start : start + _ROWS_A_MOVE]
            matrix[start : start + len(moved)] = matrix[moved]
    matrix.resize((len(words), matrix.shape[1]), refcheck=False)
    try:
        return Vectors(words, sealed(matrix))
    except WordvaneError as error:
        raise source.fault(f"is damaged. {error}") from error
