"""The cells that GloVe fits, shuffled into blocks."""

import math

import numpy as np

from wordvane.arrays import Array
from wordvane.kernels.cooccurrence import Cells
from wordvane.kernels.glove import CELL, MOST_MEMBERS, deal
from wordvane.methods.glove.options import GloVe
from wordvane.run import Run
from wordvane.spilling import Shelf
from wordvane.text.cooccurrence import RESULT_SHARE, Counter
from wordvane.text.corpus import Corpus

_FLOATS_A_BLOCK = 4_000_000  # cells, at most, times dimensions
_CELLS_A_GROUP = 1 << 22  # at most; a group is shuffled in memory
_PAIRS_A_GROUP = 1 << 26  # keeps Ctrl-C prompt while counting
_FEWEST_MEMBERS = 16


def _groups(counter: Counter, dim: int) -> int:
    """How many groups to divide the words into. Threads and memory have no say, since the result depends on it."""
    size, cells = len(counter.most_cells), int(counter.most_cells.sum())
    wanted = max(
        math.isqrt(cells * dim // _FLOATS_A_BLOCK), cells // _CELLS_A_GROUP, int(counter.pairs.sum()) // _PAIRS_A_GROUP
    )
    # An odd number spreads the rows of a group over all of the cache.
    return max(min(wanted, size // _FEWEST_MEMBERS), size // MOST_MEMBERS + 1) | 1


class Blocks:
    """Counts a corpus. What outgrows the memory is kept on disk, and read again in every epoch.

    Attributes:
        cells: how many counts are not 0.
        untrained_loss: their mean loss with all weights 0.
    """

    def __init__(self, method: GloVe, corpus: Corpus, run: Run) -> None:
        counter = Counter(corpus, run, window=method.window, side=method.side, weighting=method.weighting)
        self.groups = groups = _groups(counter, method.dim)
        vector_bytes = 8 * len(corpus.words) * method.dim  # which cannot go to disk
        self._shelf = Shelf(max(int(run.memory * RESULT_SHARE) - vector_bytes, 0), run.temp_dir)
        self._edges = np.zeros((groups, groups + 1), np.int64)
        seeds = np.random.default_rng(run.seed).integers(1 << 62, size=groups).tolist()

        def shelve(band: range, cells: Cells) -> tuple[int, float]:
            targets = cells.sums.astype(np.float32)
            np.log(np.multiply(targets, np.float32(counter.unit), out=targets), out=targets)
            weights = targets - np.float32(math.log(method.x_max))
            np.exp(np.multiply(np.minimum(weights, 0, out=weights), method.alpha, out=weights), out=weights)
            out, edges = np.empty(len(targets), CELL), self._edges[band.start]
            deal(
                cells.starts, cells.columns, targets, weights, seeds[band.start], edges, np.zeros(groups, np.int64), out
            )
            return self._shelf.put(out.view(np.uint8)), float(np.einsum("i,i,i", weights, targets, targets)) / 2

        bands = [range(group, len(corpus.words), groups) for group in range(groups)]
        self._numbers, losses = zip(*counter.count(bands, shelve), strict=True)
        self.cells = int(self._edges[:, -1].sum())
        self.untrained_loss = sum(losses) / max(self.cells, 1)

    def get(self, words: int, contexts: int) -> Array:
        """The cells of one group of words with one group of contexts."""
        start, stop = self._edges[words, contexts : contexts + 2].tolist()
        return self._shelf.get(self._numbers[words], slice(start * CELL.itemsize, stop * CELL.itemsize)).view(CELL)

    def clear(self) -> None:
        self._shelf.clear()
