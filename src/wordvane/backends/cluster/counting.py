"""Co-occurrence counts by map and reduce.

Every worker counts its own text, a wave of bands at a time, and sends each band to the worker that adds it up.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wordvane.arrays import Array, Ids, Longs, sealed
from wordvane.backends.cluster.crew import Crew
from wordvane.backends.cluster.site import Site
from wordvane.backends.cluster.texts import SentIds, Spread
from wordvane.backends.cluster.vocabulary import ShardedCorpus, places_in
from wordvane.kernels.cooccurrence import Cells
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.machine import return_freed_memory
from wordvane.methods.blocks.objective import Objective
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

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Finish = Callable[[float, Site, range, Cells], Any]  # takes the unit of the sums first

# Shares of a worker's memory. It holds a wave as it was made and as it arrives, and the sums.
_COUNTER_SHARE, _WAVE_SHARE = 3 / 4, 1 / 16
_ENOUGH_BYTES_A_PART = 64 << 20  # from one worker to another in a wave
_BYTES_A_CELL = 12


class Part(NamedTuple):
    """A worker's text, as it is to be counted."""

    ids: Ids
    words: range


def _prepare(vocabulary: list[Key] | None, size: int, objective: Objective | None, site: Site) -> Survey:
    numbers = None if vocabulary is None else places_in(vocabulary, site.store.tallies.words)
    spool = stream.id_spool(site.run)
    spool.append(np.array([DOCUMENT_END], np.int32))  # even a worker without a shard has a text
    for shard, pieces in site.store.shards(numbers):
        own = stream.id_spool(site.run) if objective else spool
        for ids in pieces:
            own.append(ids)
        if objective:
            for ids in stream.parts(objective.text_to_count(sealed(own.finish()), shard, site.run)):
                spool.append(ids)
    site.forget("store")
    site.part = Part(sealed(spool.finish()), range(size))
    return survey_of(site.part)


def _start(bands: list[range], options: dict[str, Any], site: Site) -> None:
    run = replace(site.run, memory=int(site.run.memory * _COUNTER_SHARE))
    site.counted = Counter(site.part, run, **options).count(bands, lambda _, cells: cells)


def _count(owners: list[int], workers: int, site: Site) -> list[list[Cells]]:
    parts: list[list[Cells]] = [[] for _ in range(workers)]
    for owner in owners:
        parts[owner].append(next(site.counted))
    return parts


def _add_up(
    bands: list[range], finish: Callable[[Site, range, Cells], Any], site: Site, parts: Sequence[list[Cells]]
) -> list[Any]:
    size = len(site.part.words)
    return site.run.map(lambda at: finish(site, bands[at], added((p[at] for p in parts), size)), range(len(bands)))


def _stop(site: Site) -> None:
    site.forget("counted", "part")
    return_freed_memory()


class Counting:
    """The counts of a corpus, which can be taken once in each term of the crew.

    Attributes, after `prepare`:
        pairs: for each row, an upper bound on the pairs that it counts.
    """

    def __init__(self, crew: Crew, corpus: Corpus, *, window: int, side: Side, weighting: Weighting) -> None:
        self._crew, self._corpus, self._window = crew, corpus, (window, side, weighting)
        self._text: Spread = corpus.text if isinstance(corpus, ShardedCorpus) else SentIds(crew, corpus.ids)

    def prepare(self, objective: Objective | None = None) -> None:
        """Agree on the windows. The objective chooses the text to count."""
        crew, corpus = self._crew, self._corpus
        self._text.place()
        crew.run.report(Event("Counting", 0, corpus.tokens, "words"))
        vocabulary = corpus.words if isinstance(corpus, ShardedCorpus) else None
        surveys = crew.each([partial(_prepare, vocabulary, len(corpus.words), objective)] * len(crew), large=True)
        self._whole = Survey(reduce(np.add, (own.counts for own in surveys)), max(own.longest_line for own in surveys))
        self._windows = Windows(self._whole, *self._window)
        self.pairs = self._windows.pairs(self._whole.counts)

    def count(self, bands: list[range], owners: list[int], finish: Finish) -> Iterator[Any]:
        """Yield what `finish` makes of each band on its owner. Neighbouring bands should have different owners."""
        crew, workers, tokens = self._crew, len(self._crew), self._corpus.tokens
        options = dict(zip(("window", "side", "weighting"), self._window, strict=True)) | {"whole": self._whole}
        crew.each([partial(_start, bands, options)] * workers, large=True)
        for wave in self._waves(bands, owners):
            own = [[bands[at] for at in wave if owners[at] == worker] for worker in range(workers)]
            results = crew.exchange(
                [partial(_count, owners[wave.start : wave.stop], workers)] * workers,
                [partial(_add_up, some, partial(finish, self._windows.unit)) for some in own],
            )
            yield from (results[owners[at]].pop(0) for at in wave)
            crew.run.report(Event("Counting", tokens * wave.stop // len(bands), tokens, "words"))
        crew.each([_stop] * workers)

    def _sizes(self) -> tuple[Longs, int]:
        """The most bytes that arrive for each row, and the room for those of a wave."""
        workers, memory = len(self._crew), min(means.memory for means in self._crew.means)
        most_bytes = _BYTES_A_CELL * np.minimum(self.pairs, workers * len(self.pairs)) + 8 * workers
        return most_bytes, max(int(memory * _WAVE_SHARE), 1)

    def fitting_bands(self) -> int:
        """Into how many equal bands the rows must be cut for one to fit a wave."""
        most_bytes, room = self._sizes()
        return -(-int(most_bytes.sum()) // room)

    def _waves(self, bands: list[range], owners: list[int]) -> list[range]:
        means, (most_bytes, room) = self._crew.means, self._sizes()
        edges, loads, taken = [0], np.zeros(len(means)), np.zeros(len(means))
        for at, (band, owner) in enumerate(zip(bands, owners, strict=True)):
            load = most_bytes[band.start : band.stop : band.step].sum()
            enough = len(means) * _ENOUGH_BYTES_A_PART if taken[owner] >= means[owner].threads else room
            if taken[owner] and loads[owner] + load > min(room, enough):
                edges.append(at)
                loads[:] = taken[:] = 0
            loads[owner] += load
            taken[owner] += 1
        return [range(*ends) for ends in itertools.pairwise([*edges, len(bands)])]


def _scaled(unit: float, _: Site, band: range, cells: Cells) -> tuple[range, Cells, Array]:
    return band, cells._replace(sums=cells.sums[:0]), cells.sums * unit


def cluster_matrix(crew: Crew, corpus: Corpus, *, window: int, side: Side, weighting: Weighting) -> "csr_array":
    counting = Counting(crew, corpus, window=window, side=side, weighting=weighting)

    def gather() -> "csr_array":
        counting.prepare()
        memory, threads = min(own.memory for own in crew.means), max(own.threads for own in crew.means)
        bands = consecutive_bands(counting.pairs, int(memory * _COUNTER_SHARE) // len(crew), threads)
        counted = counting.count(bands, [at % len(crew) for at in range(len(bands))], _scaled)
        return matrix_of(counted, len(corpus.words), crew.run)

    return crew.surviving(gather)
