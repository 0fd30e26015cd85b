"""What a method fits to blocks of co-occurrence counts.

Word i is in group i % groups, as member i // groups. A block holds the cells of one group of words with one group of
contexts, so its rows fit the cache, and blocks that share no group can be trained at once.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.cooccurrence import Cells
from wordvane.kernels.simd import aligned_zeros
from wordvane.run import Run
from wordvane.text.cooccurrence import Side, Weighting

_MOST_MEMBERS = (1 << 16) - 1  # a cell names its members in 16 bits, and one value is kept as a mark
_FEWEST_MEMBERS = 16
_FLOATS_A_BLOCK = 4_000_000  # cells, at most, times dimensions
_CELLS_A_GROUP = 1 << 22  # a group is split into blocks in memory
_PAIRS_A_GROUP = 1 << 26  # keeps Ctrl-C prompt while counting
# Blocks grow with the square of the groups, and each costs some Python. So past this many groups, blocks stay large.
_HARMLESS_GROUPS, _CELLS_A_BLOCK = 256, 1 << 16


class Dealt(NamedTuple):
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
    def deal(self, group: int, counts: Cells, unit: float) -> Dealt:
        """Turn a group's rows of counts into its blocks. `unit` is what 1 stands for in the sums."""

    @abstractmethod
    def initialize(self, words: Floats, contexts: Floats) -> dict[str, Array]:
        """Fill two zeroed matrices of `size` x `stride`, and return the views that are a trainer's `weights`."""

    @abstractmethod
    def train(self, flat: Floats, cells: Array, visit: Visit) -> tuple[float, float]:
        """Change the rows of the block's two groups, and no others. Returns the sum of the losses, and the cases."""

    @abstractmethod
    def work(self, cells: int) -> tuple[int, str]:
        """What to show as an epoch's work, and its unit."""

    @abstractmethod
    def worst_loss(self, untrained: float) -> float:
        """The loss above which a run has diverged, from the mean of the cells' untrained losses."""
