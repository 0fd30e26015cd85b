"""Train on blocks of co-occurrence counts, which threads or machines can do at once without locks.

Word i is in group i % groups, as member i // groups. A block holds the cells of one group of words with one group of
contexts, so its rows fit the cache, and blocks that share no group can be trained at once.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.cooccurrence import Cells
from wordvane.kernels.simd import aligned_zeros
from wordvane.run import Run
from wordvane.spilling import SpillStore
from wordvane.text.cooccurrence import RESULT_SHARE, Counter, Side, Weighting
from wordvane.text.corpus import Corpus
from wordvane.training.trainer import Trainer, squeeze_in_place

_MOST_MEMBERS = (1 << 16) - 1  # a cell names its members in 16 bits, and one value is kept as a mark
_FEWEST_MEMBERS = 16
_FLOATS_A_BLOCK = 4_000_000  # cells, at most, times dimensions
_CELLS_A_GROUP = 1 << 22  # a group is split into blocks in memory
_PAIRS_A_GROUP = 1 << 26  # keeps Ctrl-C prompt while counting
# Blocks grow with the square of the groups, and each costs some Python. So past this many groups, blocks stay large.
_HARMLESS_GROUPS, _CELLS_A_BLOCK = 256, 1 << 16


class GroupBlocks(NamedTuple):
    """The blocks of one group of words. That of context group g is cells[edges[g] : edges[g + 1]]."""

    cells: Array
    edges: Longs
    untrained_loss: float  # summed over the cells


class Visit(NamedTuple):
    """One pass over one block."""

    words: int  # its groups
    contexts: int
    sweep: int  # counted through the whole run; a sweep visits every block once
    progress: float  # of the whole run, from 0 to 1
    word_offset: int  # in the weights, of the first row of each of the two groups
    context_offset: int
    gap: int  # from the row of one member of a group to the next


class Objective(ABC):
    """A method's loss and update on blocks. It holds neither text nor weights, so it is cheap to send to a worker."""

    cell: np.dtype[Any]
    size: int  # of the vocabulary
    dim: int
    stride: int  # floats in a row of weights
    epochs: int
    adds_context: bool
    window: int
    side: Side
    weighting: Weighting
    groups: int
    sweeps: int = 1  # in an epoch

    def text_to_count(self, ids: Ids, shard: int, run: Run) -> Ids:
        """The ids whose co-occurrences are counted. An objective may sub-sample or shuffle them."""
        return ids

    def divide(self, pairs: Longs, fewest: int = 1, fitting: int = 1) -> None:
        """Choose the groups from a bound on each word's counted pairs.

        The result of training depends on the groups, so on one machine they do not depend on its threads or memory. A
        cluster needs `fewest` groups to keep its threads busy, and `fitting` for one group's counts to fit a worker.
        """
        cells = int(np.minimum(pairs, self.size).sum())
        by_cache = math.isqrt(cells * self.dim // _FLOATS_A_BLOCK)
        wanted = max(by_cache, cells // _CELLS_A_GROUP, int(pairs.sum()) // _PAIRS_A_GROUP)
        wanted = max(min(wanted, max(fitting, _HARMLESS_GROUPS, math.isqrt(cells // _CELLS_A_BLOCK))), fewest)
        # An odd number spreads the rows of a group over all of the cache.
        self.groups = max(min(wanted, self.size // _FEWEST_MEMBERS), self.size // _MOST_MEMBERS + 1) | 1

    def bands(self) -> list[range]:
        """The words of each group."""
        return [range(group, self.size, self.groups) for group in range(self.groups)]

    def allocate(self, rows: int) -> Floats:
        """Zeroed weights. `train` needs the spare row at their end."""
        return aligned_zeros((rows + 1) * self.stride)

    @abstractmethod
    def deal(self, group: int, counts: Cells, unit: float) -> GroupBlocks:
        """Turn a group's rows of counts into its blocks. `unit` is what 1 stands for in the sums."""

    @abstractmethod
    def initialize(self, words: Floats, contexts: Floats) -> dict[str, Array]:
        """Fill two zeroed matrices of `size` x `stride`, and return the views that are a trainer's `weights`."""

    @abstractmethod
    def train(self, flat: Floats, cells: Array, visit: Visit) -> tuple[float, float]:
        """Change the rows of the block's two groups, and no others. Returns the sum of the losses, and the cases."""

    def finish(self, weights: dict[str, Array]) -> None:  # noqa: B027
        """Change the weights in place, as part of a run's last step, so that no resumed run can do it twice."""

    @abstractmethod
    def work(self, cells: int) -> tuple[int, str]:
        """What to show as an epoch's work, and its unit."""

    @abstractmethod
    def worst_loss(self, untrained: float) -> float:
        """The loss above which a run has diverged, from the mean of the cells' untrained losses."""


class Blocks:
    """The blocks of some word groups. Those that do not fit in memory are kept on disk, and read at every visit.

    Attributes:
        cells: the number of non-zero counts in the blocks.
        untrained_loss: the sum of their losses with all weights 0.
    """

    def __init__(self, objective: Objective, run: Run) -> None:
        self._objective = objective
        vector_bytes = 8 * objective.size * objective.dim  # which cannot go to disk
        self._buffers = SpillStore(max(int(run.memory * RESULT_SHARE) - vector_bytes, 0), run.temp_dir)
        self._groups: dict[int, tuple[int, Array, float]] = {}

    def put(self, group: int, counts: Cells, unit: float) -> None:
        """Split a word group's counts into blocks, and store them. It is thread-safe."""
        cells, edges, loss = self._objective.deal(group, counts, unit)
        self._groups[group] = self._buffers.put(cells.view(np.uint8)), edges, loss

    def get(self, words: int, contexts: int) -> Array:
        """The cells of one group of words with one group of contexts."""
        number, edges, _ = self._groups[words]
        start, stop = (edges[contexts : contexts + 2] * self._objective.cell.itemsize).tolist()
        return self._buffers.get(number, slice(start, stop)).view(self._objective.cell)

    @property
    def cells(self) -> int:
        return sum(int(edges[-1]) for _, edges, _ in self._groups.values())

    @property
    def untrained_loss(self) -> float:
        return sum(self._groups[group][2] for group in sorted(self._groups))

    def clear(self) -> None:
        self._buffers.clear()


def count_blocks(objective: Objective, corpus: Corpus, run: Run) -> Blocks:
    """Count a corpus, divide its words into groups, and store all their blocks."""
    text = corpus.replace(stream=objective.text_to_count(corpus.ids, 0, run))
    counter = Counter(text, run, window=objective.window, side=objective.side, weighting=objective.weighting)
    objective.divide(counter.pairs)
    blocks = Blocks(objective, run)
    list(counter.count(objective.bands(), lambda band, counts: blocks.put(band.start, counts, counter.unit)))
    return blocks


class BlockWeights(NamedTuple):
    """Three views of the same weights."""

    flat: Floats
    rows: Floats  # 2 x size x stride: the words, and then the contexts
    named: dict[str, Array]  # a trainer's `weights`


def fresh_weights(objective: Objective) -> BlockWeights:
    """Allocate and initialize the weights."""
    flat = objective.allocate(2 * objective.size)
    rows = flat[: -objective.stride].reshape(2, objective.size, objective.stride)
    return BlockWeights(flat, rows, objective.initialize(*rows))


def released_weights(flat: Floats, weights: dict[str, Array]) -> dict[str, Array]:
    """The weights as contiguous arrays. The vectors reuse the memory of `flat`."""
    vectors = {name: weights[name] for name in ("word", "context")}
    states = {name: part.copy() for name, part in weights.items() if name not in vectors}
    return squeeze_in_place(flat, vectors) | states


class BlockTrainer(Trainer):
    """A step pairs every group of words with a different group of contexts, so the order of its blocks is free."""

    def __init__(self, objective: Objective, corpus: Corpus, run: Run) -> None:
        self.objective, self.run, self.blocks = objective, run, count_blocks(objective, corpus, run)
        self.epochs, self.steps = objective.epochs, objective.sweeps * objective.groups
        self.adds_context, (self.work, self.unit) = objective.adds_context, objective.work(self.blocks.cells)
        self.worst_loss = objective.worst_loss(self.blocks.untrained_loss / max(self.blocks.cells, 1))
        self.flat, _, self.weights = fresh_weights(objective)

    def advance(self, epoch: int, steps: range) -> Array:
        objective, groups = self.objective, self.objective.groups
        if not steps:
            objective.train(self.flat, self.blocks.get(0, 0)[:0], Visit(0, 0, 0, 0.0, 0, 0, 0))  # compiles
        totals = np.zeros((len(steps), 2))
        for step, total in zip(steps, totals, strict=True):
            done = epoch * self.steps + step
            rng = np.random.default_rng([self.run.seed, 2, done // groups])
            # In a scattered order, because neighbouring groups have neighbouring rows, which CPUs fetch together.
            shifts, order = rng.permutation(groups).tolist(), rng.permutation(groups).tolist()
            results = np.zeros((groups, 2))
            work = partial(self._train, done, shifts[step % groups], iter(order), results)
            self.run.map(work, range(min(self.run.threads, groups)))
            total[:] = results.sum(0)
            if done + 1 == self.epochs * self.steps:
                objective.finish(self.weights)
        return totals

    def _train(self, done: int, shift: int, waiting: Iterator[int], results: Array, _thread: int) -> None:
        objective, groups, stride = self.objective, self.objective.groups, self.objective.stride
        when = done // groups, done / (self.epochs * self.steps)
        for words in waiting:
            contexts = (words + shift) % groups
            visit = Visit(words, contexts, *when, words * stride, (objective.size + contexts) * stride, groups * stride)
            results[words] = objective.train(self.flat, self.blocks.get(words, contexts), visit)

    def release(self) -> dict[str, Array]:
        self.blocks.clear()
        return released_weights(self.flat, self.weights)
