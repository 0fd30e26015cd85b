"""What the readers of word2vec and GloVe files yield, and how it becomes `Vectors`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wordvane.arrays import Floats
from wordvane.formats.request import Request
from wordvane.formats.rows import Rows
from wordvane.formats.source import Source
from wordvane.formats.spelling import WordDecoder, shown
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.vectors.vectors import Vectors

MOST_DIMENSIONS = 1_000_000
LONGEST_WORD = 1 << 20  # bytes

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
    """Take batches until the request is met."""
    if layout.promised is not None:
        batches = _as_promised(batches, source, layout.promised)
    rows = Rows(source, request, run, min(layout.promised or 0, (source.size or 0) // (2 * layout.dim)))
    decoder = WordDecoder(source.name, request.encoding)
    for raw, values in batches:
        run.report(Event("Loading", rows.read, layout.promised, "words"))
        rows.extend(decoder.decode(raw[: rows.rows_left]), values)
        if rows.complete:
            break
    run.report(Event("Loading", rows.read, rows.read, "words"))
    decoder.finish()
    return rows.vectors()
