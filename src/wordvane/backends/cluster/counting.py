"""Count co-occurrences by map and reduce.

A band is a range of rows of the matrix. Every worker counts its own text, a batch of bands at a time, and sends each
band to the worker that owns it, which adds up the counts.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from wordvane.arrays import Array, Ids, Longs, sealed
from wordvane.backends.cluster.pool import WorkerPool
from wordvane.backends.cluster.shards import ClientText, ShardedText, ShardStore
from wordvane.backends.cluster.vocabulary import ShardedIds, vocabulary_ids
from wordvane.backends.cluster.worker import WorkerState
from wordvane.kernels.cooccurrence import Cells
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.machine import return_freed_memory
from wordvane.progress import Event
from wordvane.text import stream
from wordvane.text.cooccurrence import (
    Counter,
    Side,
    Survey,
    Weighting,
    Windows,
    added,
    consecutive_bands,
    matrix_of,
    survey_of,
)
from wordvane.text.corpus import Corpus
from wordvane.text.tokenizer import Key
from wordvane.training.blocks import Objective

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Result = TypeVar("Result")

# Shares of a worker's memory. It holds a batch as it was counted and as it arrives, and the sums.
_COUNTER_SHARE, _BATCH_SHARE = 3 / 4, 1 / 16
_ENOUGH_BYTES_PER_TRANSFER = 64 << 20  # from one worker to another in a batch
_BYTES_PER_CELL = 12


class Window(NamedTuple):
    """Which pairs are counted, and with what weight."""

    size: int
    side: Side
    weighting: Weighting


@dataclass
class _WorkerText:
    """A worker's shards joined into one text, and the counts of its remaining bands."""

    ids: Ids
    words: range
    counted: Iterator[Cells] = field(init=False)


def _prepare(vocabulary: list[Key] | None, size: int, objective: Objective | None, state: WorkerState) -> Survey:
    store = state.get(ShardStore)
    numbers = None if vocabulary is None else vocabulary_ids(vocabulary, store.word_counts.words)
    spool = stream.id_spool(state.run)
    spool.append(np.array([DOCUMENT_END], np.int32))  # even a worker without a shard has a text
    for shard, pieces in store.shards(numbers):
        own = stream.id_spool(state.run) if objective else spool
        for ids in pieces:
            own.append(ids)
        if objective:
            for ids in stream.parts(objective.text_to_count(sealed(own.finish()), shard, state.run)):
                spool.append(ids)
    del store
    state.drop(ShardStore)
    state.put(text := _WorkerText(sealed(spool.finish()), range(size)))
    return survey_of(text)


def _start(bands: list[range], window: Window, whole: Survey, state: WorkerState) -> None:
    text, run = state.get(_WorkerText), replace(state.run, memory=int(state.run.memory * _COUNTER_SHARE))
    # The counter gets a copy, since a reference cycle would keep an abandoned run's text in memory.
    counter = Counter(
        _WorkerText(text.ids, text.words),
        run,
        window=window.size,
        side=window.side,
        weighting=window.weighting,
        whole=whole,
    )
    text.counted = counter.count(bands, lambda _, cells: cells)


def _count(owners: list[int], workers: int, state: WorkerState) -> list[list[Cells]]:
    parts: list[list[Cells]] = [[] for _ in range(workers)]
    for owner in owners:
        parts[owner].append(next(state.get(_WorkerText).counted))
    return parts


def _add_up(
    bands: list[range],
    finish: Callable[[WorkerState, range, Cells], Result],
    state: WorkerState,
    parts: Sequence[list[Cells]],
) -> list[Result]:
    size = len(state.get(_WorkerText).words)
    return state.run.map(lambda at: finish(state, bands[at], added((p[at] for p in parts), size)), range(len(bands)))


def _stop(state: WorkerState) -> None:
    state.drop(_WorkerText)
    return_freed_memory()


class ClusterCounter:
    """Counts a corpus's co-occurrences. It can do so once in each generation of workers.

    Attributes, after `prepare`:
        pairs: for each row, an upper bound on the pairs that it counts.
    """

    def __init__(self, pool: WorkerPool, corpus: Corpus, window: Window) -> None:
        self._pool, self._corpus, self._window = pool, corpus, window
        stream = corpus.stream
        self._text: ShardedText = stream.text if isinstance(stream, ShardedIds) else ClientText(pool, corpus.ids)

    def prepare(self, objective: Objective | None = None) -> None:
        """Load the text, or the objective's sample of it, and gather the totals that every worker must count with."""
        pool, corpus = self._pool, self._corpus
        self._text.load()
        pool.run.report(Event("Counting", 0, corpus.tokens, "words"))
        vocabulary = None if corpus.is_local else corpus.words
        surveys = pool.run_each([partial(_prepare, vocabulary, len(corpus.words), objective)] * len(pool), large=True)
        self._whole = Survey(reduce(np.add, (own.counts for own in surveys)), max(own.longest_line for own in surveys))
        self._windows = Windows(self._whole, *self._window)
        self.pairs = self._windows.pairs(self._whole.counts)

    def count(
        self, bands: list[range], owners: list[int], finish: Callable[[float, WorkerState, range, Cells], Result]
    ) -> Iterator[Result]:
        """Call `finish` on each band's owner, and yield the results. Its first argument is the unit of the sums.

        Neighbouring bands should have different owners, so that all workers have a share of each batch.
        """
        pool, workers, tokens = self._pool, len(self._pool), self._corpus.tokens
        pool.run_each([partial(_start, bands, self._window, self._whole)] * workers, large=True)
        for batch in self._batches(bands, owners):
            own = [[bands[at] for at in batch if owners[at] == worker] for worker in range(workers)]
            results = pool.all_to_all(
                [partial(_count, owners[batch.start : batch.stop], workers)] * workers,
                [partial(_add_up, some, partial(finish, self._windows.unit)) for some in own],
            )
            yield from (results[owners[at]].pop(0) for at in batch)
            pool.run.report(Event("Counting", tokens * batch.stop // len(bands), tokens, "words"))
        pool.run_each([_stop] * workers)

    def _sizes(self) -> tuple[Longs, int]:
        """The most bytes that arrive for each row, and the most that a worker should receive in one batch."""
        workers, memory = len(self._pool), min(own.memory for own in self._pool.workers)
        most_bytes = _BYTES_PER_CELL * np.minimum(self.pairs, workers * len(self.pairs)) + 8 * workers
        return most_bytes, max(int(memory * _BATCH_SHARE), 1)

    def fitting_bands(self) -> int:
        """The number of equal bands at which one band fits in a batch."""
        most_bytes, room = self._sizes()
        return -(-int(most_bytes.sum()) // room)

    def _batches(self, bands: list[range], owners: list[int]) -> list[range]:
        workers, (most_bytes, room) = self._pool.workers, self._sizes()
        edges, loads, taken = [0], np.zeros(len(workers)), np.zeros(len(workers))
        for at, (band, owner) in enumerate(zip(bands, owners, strict=True)):
            load = most_bytes[band.start : band.stop : band.step].sum()
            enough = len(workers) * _ENOUGH_BYTES_PER_TRANSFER if taken[owner] >= workers[owner].threads else room
            if taken[owner] and loads[owner] + load > min(room, enough):
                edges.append(at)
                loads[:] = taken[:] = 0
            loads[owner] += load
            taken[owner] += 1
        return [range(*ends) for ends in itertools.pairwise([*edges, len(bands)])]


def _scaled(unit: float, _: WorkerState, band: range, cells: Cells) -> tuple[range, Cells, Array]:
    return band, cells._replace(sums=cells.sums[:0]), cells.sums * unit


def cluster_matrix(pool: WorkerPool, corpus: Corpus, *, window: int, side: Side, weighting: Weighting) -> "csr_array":
    """The co-occurrence matrix, counted on the workers and gathered on the client."""
    counter = ClusterCounter(pool, corpus, Window(window, side, weighting))

    def gather() -> "csr_array":
        counter.prepare()
        memory, threads = min(own.memory for own in pool.workers), max(own.threads for own in pool.workers)
        bands = consecutive_bands(counter.pairs, int(memory * _COUNTER_SHARE) // len(pool), threads)
        counted = counter.count(bands, [at % len(pool) for at in range(len(bands))], _scaled)
        return matrix_of(counted, len(corpus.words), pool.run)

    return pool.with_recovery(gather)
