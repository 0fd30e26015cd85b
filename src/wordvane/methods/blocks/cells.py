"""Store a corpus's co-occurrence counts as blocks."""

import numpy as np

from wordvane.arrays import Array
from wordvane.kernels.cooccurrence import Cells
from wordvane.methods.blocks.objective import Objective
from wordvane.run import Run
from wordvane.spilling import Shelf
from wordvane.text.cooccurrence import RESULT_SHARE, Counter
from wordvane.text.corpus import Corpus


class Blocks:
    """The blocks of some word groups. Those that do not fit in memory are kept on disk, and read at every visit.

    Attributes:
        cells: the number of non-zero counts in the blocks.
        untrained_loss: the sum of their losses with all weights 0.
    """

    def __init__(self, objective: Objective, run: Run) -> None:
        self._objective = objective
        vector_bytes = 8 * objective.size * objective.dim  # which cannot go to disk
        self._buffers = Shelf(max(int(run.memory * RESULT_SHARE) - vector_bytes, 0), run.temp_dir)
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
    text = corpus.draft()
    text.ids = objective.text_to_count(corpus.ids, 0, run)
    counter = Counter(text, run, window=objective.window, side=objective.side, weighting=objective.weighting)
    objective.divide(counter.pairs)
    blocks = Blocks(objective, run)
    list(counter.count(objective.bands(), lambda band, counts: blocks.put(band.start, counts, counter.unit)))
    return blocks
