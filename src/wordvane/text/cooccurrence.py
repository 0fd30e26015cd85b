"""Count how often words occur near each other, for GloVe, the SVD family and `cooccurrences`.

The text is taken in chunks that fit the memory. A chunk is indexed by word, so that each thread can count a band of
rows on its own. With several chunks, their bands are stored and then added up. Sums are integers, so that their
order does not matter.
"""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from wordvane.arrays import Array, Bytes, Ids, Longs, sealed
from wordvane.kernels.cooccurrence import (
    Cells,
    count_rows,
    count_words,
    drop_rare,
    list_places,
    measure_lines,
    merge_rows,
    new_tally,
)
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.spilling import SpillStore, Spool
from wordvane.text import stream
from wordvane.text.corpus import Corpus

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Side = Literal["left", "right", "both"]
Weighting = Literal["flat", "harmonic", "ramp"]
Result = TypeVar("Result")
Part = TypeVar("Part")

# Shares of the run's memory.
_CHUNK_SHARE, _BANDS_SHARE, _SHELF_SHARE, RESULT_SHARE = 1 / 3, 1 / 4, 1 / 16, 1 / 4

_BYTES_PER_TOKEN = 8  # its id, and its place in the index
_BYTES_PER_CELL = 24  # of the most that a band could have, with the copies made of it
_CELLS_PER_BAND = 1 << 20
_PAIRS_PER_CELL = 16  # pairs counted in the time that it takes to deliver a cell
# These two keep every call of a kernel short, and so Ctrl-C prompt.
_TOKENS_PER_CALL = 1 << 22
_PAIRS_PER_CHUNK = 1 << 30


class _IndexedChunk(NamedTuple):
    text: Ids
    places: Ids  # in `text`, grouped by word
    starts: Longs  # of each word's places


def _weights(window: int, weighting: Weighting) -> Array:
    distances = np.arange(1.0, window + 1)
    return {"flat": np.ones(window), "harmonic": 1 / distances, "ramp": window + 1 - distances}[weighting]


class Text(Protocol):
    """The ids and the vocabulary of a `Corpus`, or of a shard of one."""

    @property
    def ids(self) -> Ids: ...
    @property
    def words(self) -> Sized: ...


class Survey(NamedTuple):
    """The count of each word in a text, and the length of its longest line."""

    counts: Longs
    longest_line: int


def survey_of(text: Text) -> Survey:
    """Count the words of a text, and measure its longest line."""
    counts, lengths = np.zeros(len(text.words), np.int64), (2, 0)
    for ids in stream.parts(text.ids):
        count_words(ids, counts)
        lengths = measure_lines(ids, *lengths)
    return Survey(counts, lengths[0])


class Windows:
    """The weight of a pair at each distance, in fixed point. Counts of shards add up if all use the same weights.

    Args:
        survey: that of the whole text, which bounds the sums.
        window: the greatest distance between a word and its context.
        side: where the contexts stand.
        weighting: how a pair's weight falls with its distance.

    Attributes:
        unit: what 1 stands for in the integer sums.
    """

    def __init__(self, survey: Survey, window: int, side: Side, weighting: Weighting) -> None:
        # A very large window is a way to ask for whole lines, and should cost no more than they do.
        weights = _weights(window, weighting)[: survey.longest_line - 1]
        self.reach = len(weights)
        largest_sum = 2 * weights.sum() * max(survey.counts.max(), 1)
        self.unit = 2.0 ** (math.ceil(math.log2(largest_sum)) - 62)
        fixed = np.rint(weights / self.unit).astype(np.int64)
        self.left, self.right = fixed[: self.reach * (side != "right")], fixed[: self.reach * (side != "left")]

    def pairs(self, counts: Longs) -> Longs:
        """For each row, an upper bound on the pairs that it counts."""
        return counts * (len(self.left) + len(self.right))


def consecutive_bands(pairs: Longs, memory: int, threads: int) -> list[range]:
    """All rows, in bands of about equal work."""
    size = len(pairs)
    work = np.cumsum(np.minimum(pairs, size) + pairs // _PAIRS_PER_CELL)
    fitting = int(memory * _BANDS_SHARE) // (_BYTES_PER_CELL * (threads + 1))
    edges = np.flatnonzero(np.diff(work // max(min(fitting, _CELLS_PER_BAND), size))) + 1
    return [range(*ends) for ends in pairwise([0, *edges.tolist(), size])]


class Counter:
    """Counts co-occurrences, with a row for each word and a column for each context.

    Words outside the vocabulary are removed before windows are formed.

    Args:
        corpus: the text, or a shard of it.
        run: the threads and the memory budget.
        window: the greatest distance between a word and its context.
        side: where the contexts stand.
        weighting: how a pair's weight falls with its distance.
        whole: for a shard, the survey of the whole corpus.

    Attributes:
        unit: what 1 stands for in the integer sums.
        pairs: for each row, an upper bound on the pairs that it counts.
        most_cells: for each row, an upper bound on its non-zero entries.
    """

    def __init__(
        self, corpus: Text, run: Run, *, window: int, side: Side, weighting: Weighting, whole: Survey | None = None
    ) -> None:
        self._ids, self._size, self._run = corpus.ids, len(corpus.words), run
        own = survey_of(corpus)
        windows = Windows(whole or own, window, side, weighting)
        self._counts, self._window, self._left, self._right = own.counts, windows.reach, windows.left, windows.right
        self.unit, self.pairs = windows.unit, windows.pairs(own.counts)
        self.most_cells = np.minimum(self.pairs, self._size)

    def consecutive_bands(self) -> list[range]:
        """All rows, in bands of about equal work that fit the memory budget."""
        return consecutive_bands(self.pairs, self._run.memory, self._run.threads)

    def count(self, bands: Sequence[range], finish: Callable[[range, Cells], Result]) -> Generator[Result, None, None]:
        """Yield `finish(band, its cells)` for each band in order. `finish` runs on the threads."""
        fitting = min(
            int(self._run.memory * _CHUNK_SHARE) // _BYTES_PER_TOKEN, _PAIRS_PER_CHUNK // (2 * self._window + 8)
        )
        # Each chunk has a cost for every word, so ever smaller ones would only take ever longer.
        chunks = -(-len(self._ids) // max(fitting, 4 * self._window, 4 * self._size, 256))
        length = -(-len(self._ids) // chunks)
        done, total = 0, len(bands) * (chunks + (chunks > 1))
        tokens = int(self._counts.sum())

        def each_band(work: Callable[[int], Part]) -> Iterator[Part]:
            nonlocal done
            with closing(self._in_order(work, bands)) as results:
                for result in results:
                    done += 1
                    self._run.report(Event("Counting", tokens * done // total, tokens, "words"))
                    yield result

        self._run.report(Event("Counting", 0, tokens, "words"))
        if chunks == 1:
            (whole,) = self._chunks(length)
            yield from each_band(lambda at: finish(bands[at], self._count_band(whole, bands[at])))
            return

        shelf = SpillStore(int(self._run.memory * _SHELF_SHARE), self._run.temp_dir)
        numbers = np.empty((len(bands), chunks), np.int64)

        def store(chunk: _IndexedChunk, at: int) -> int:
            return shelf.put(_packed(self._count_band(chunk, bands[at])))

        def merge(at: int) -> Result:
            parts = (_unpacked(shelf.get(number), len(bands[at])) for number in numbers[at])
            return finish(bands[at], added(parts, self._size))

        try:
            for column, chunk in enumerate(self._chunks(length)):
                numbers[:, column] = list(each_band(partial(store, chunk)))
            del chunk
            yield from each_band(merge)
        finally:
            shelf.clear()

    def _in_order(self, work: Callable[[int], Result], bands: Sequence[range]) -> Generator[Result, None, None]:
        """Work ahead on as many bands as the threads can use and the memory can hold."""
        largest = _BYTES_PER_CELL * max(self._capacity(band) for band in bands) + 8 * self._size
        ahead = min(max(int(self._run.memory * _BANDS_SHARE) // largest, 1), 2 * self._run.threads)
        running: deque[Future[Result]] = deque()
        # Not the run's pool: every thread that ever takes a band keeps that much memory in its allocator.
        pool = ThreadPoolExecutor(min(ahead, self._run.threads), "wordvane")
        try:
            for at in range(len(bands)):
                running.append(pool.submit(work, at))
                if len(running) == ahead:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _chunks(self, length: int) -> Iterator[_IndexedChunk]:
        """Index the text `length` ids at a time. A chunk is valid until the next one is asked for.

        A chunk's first and last `window` ids are context only, and the next chunk starts with its last 2 x `window`.
        """
        window, ids = self._window, self._ids
        text, places = np.empty(length + 3 * window, np.int32), np.empty(length + window, np.int32)
        end = 2 * window
        text[:end] = -1
        for start in range(0, len(ids), length):
            text[: 2 * window], end = text[end - 2 * window : end], 2 * window
            stop = min(start + length, len(ids))
            for part in stream.parts(ids[start:stop]):
                end += drop_rare(part, self._size, text[end:])
            if stop == len(ids):
                text[end : end + window] = -1
                end += window
            starts = np.zeros(self._size + 1, np.int64)
            count_words(sealed(text[window : end - window]), starts[1:])
            fill = np.cumsum(starts, out=starts).copy()
            for first in range(window, end - window, _TOKENS_PER_CALL):
                list_places(text, first, min(first + _TOKENS_PER_CALL, end - window), fill, places)
            yield _IndexedChunk(text, places, starts)

    def _capacity(self, band: range) -> int:
        return int(self.most_cells[band.start : band.stop : band.step].sum())

    def _count_band(self, chunk: _IndexedChunk, band: range) -> Cells:
        fill = partial(count_rows, *chunk, np.arange(band.start, band.stop, band.step), self._left, self._right)
        return _filled(len(band), self._capacity(band), self._size, fill)


def _filled(rows: int, capacity: int, size: int, fill: Callable[..., None]) -> Cells:
    out = Cells(np.empty(rows + 1, np.int64), np.empty(capacity + 1, np.int32), np.empty(capacity + 1, np.int64))
    fill(new_tally(size), out)
    return Cells(out.starts, out.columns[: out.starts[-1]], out.sums[: out.starts[-1]])


def added(parts: Iterator[Cells], size: int) -> Cells:
    """Add up counts of the same rows of `size` columns, holding only a few times the sum however many they are."""

    def sum_of(held: list[Cells]) -> Cells:
        starts, columns, sums = zip(*held, strict=True)
        offsets = np.cumsum([0, *map(len, columns[:-1])])[:, None]
        places = np.stack(starts)
        capacity = int(np.minimum(np.diff(places).sum(0), size).sum())
        fill = partial(merge_rows, places + offsets, np.concatenate(columns), np.concatenate(sums))
        return _filled(places.shape[1] - 1, capacity, size, fill)

    held, waiting = [next(parts)], 0
    for part in parts:
        if waiting > 2 * len(held[0].sums):
            held, waiting = [sum_of(held)], 0
        held.append(part)
        waiting += len(part.sums) + len(part.starts)
    return sum_of(held) if len(held) > 1 else held[0]


def _packed(cells: Cells) -> Bytes:
    return np.concatenate([array.view(np.uint8) for array in (cells.starts, cells.sums, cells.columns)])


def _unpacked(data: Bytes, rows: int) -> Cells:
    starts = data[: 8 * (rows + 1)].view(np.int64)
    sums, columns = np.split(data[starts.nbytes :], [8 * starts[-1]])
    return Cells(starts, columns.view(np.int32), sums.view(np.int64))


def cooccurrence_matrix(corpus: Corpus, run: Run, *, window: int, side: Side, weighting: Weighting) -> "csr_array":
    """The float64 counts, with sorted indices. "left" counts the contexts that stand before the row's word."""
    counter = Counter(corpus, run, window=window, side=side, weighting=weighting)
    counted = counter.count(counter.consecutive_bands(), lambda band, cells: (band, cells, cells.sums * counter.unit))
    with closing(counted):
        return matrix_of(counted, len(corpus.words), run)


def matrix_of(counted: Iterable[tuple[range, Cells, Array]], size: int, run: Run) -> "csr_array":
    """Join consecutive bands, each with its cells and their values.

    A matrix that outgrows its share of the memory is mapped from anonymous temporary files.
    """
    from scipy.sparse import csr_array

    share = int(run.memory * RESULT_SHARE) // 3
    columns, values = Spool(np.int32, share, run.temp_dir), Spool(np.float64, 2 * share, run.temp_dir)
    starts = np.zeros(size + 1, np.int64)
    for band, cells, scaled in counted:
        starts[band.start : band.stop + 1] = columns.size + cells.starts
        columns.append(cells.columns)
        values.append(scaled)
    # SciPy widens the columns to the type of the row starts.
    narrowest = starts.astype(np.int32) if starts[-1] < 1 << 31 else starts
    # It also copies a view of a much larger array, even one whose other pages were never touched, so hide that.
    data, indices = (np.asarray(spool.finish().data) for spool in (values, columns))
    matrix = csr_array((data, indices, narrowest), shape=(size, size))
    matrix.has_canonical_format = True
    return matrix
