"""Count a corpus and weight the counts, a band of rows at a time."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, hstack

from wordvane.arrays import Array, Floats, Mask
from wordvane.kernels.cooccurrence import Cells
from wordvane.kernels.sparse import Band, Scaling, keep_positive
from wordvane.methods.svd.banded import Banded, Shelved, shelve
from wordvane.methods.svd.options import Factorised
from wordvane.methods.svd.solver import require_memory
from wordvane.methods.svd.weightings import Formula
from wordvane.run import Run
from wordvane.spilling import Shelf
from wordvane.text.cooccurrence import RESULT_SHARE, Counter
from wordvane.text.corpus import Corpus


def _applier(formula: Formula, rows: int, columns: int) -> Callable[[Band], Band]:
    scaling = Scaling(*map(partial(np.full, dtype=np.float64), (rows, columns) * 2, formula[:4]))

    def apply(band: Band) -> Band:
        out = Band(band.first, *map(np.empty_like, band[1:]))
        keep_positive(band, scaling, out)
        kept = slice(out.starts[-1])
        return out._replace(columns=out.columns[kept], values=formula.finish(out.values[kept]))

    return apply


def context_width(contexts: Mask) -> int:
    """The columns of one side: a column for each word up to the last that is a context."""
    return int(np.flatnonzero(contexts).max(initial=0)) + 1


def _counted(counter: Counter, contexts: Mask, shelf: Shelf, limit: int) -> Banded:
    select = _applier(Formula(counter.unit, contexts), len(contexts), len(contexts))

    def finish(rows: range, cells: Cells) -> Shelved:
        return shelve(select(Band(rows.start, cells.starts, cells.columns, cells.sums.astype(np.float32))), shelf)

    with closing(counter.count(counter.consecutive_bands(), finish)) as bands:
        return Banded.on_shelf(shelf, limit, list(bands), context_width(contexts))


def _side_by_side(parts: list[Banded]) -> Banded:
    """Matrices with the same bands, joined as they are fetched."""
    if len(parts) == 1:
        return parts[0]
    edges = parts[0].edges

    def fetch(at: int) -> tuple[Array, Floats]:
        joined = hstack([part.sparse(slice(edges[at], edges[at + 1])) for part in parts], "csr")
        return joined.indices.astype(np.int32, copy=False), joined.data

    shape = edges[-1], sum(part.shape[1] for part in parts)
    return Banded(shape, np.sum([part.starts for part in parts], 0), edges, fetch, sum(part.held for part in parts))


@contextmanager
def weighted_matrix(method: Factorised, corpus: Corpus, limit: int, run: Run) -> Iterator[Banded]:
    """A row for each word, and a block of columns for each of the method's sides. Past `limit` bytes it is on disk."""
    assert method.window is not None
    run = replace(run, memory=run.memory // 2)  # what counting frees is not all there for the solver to take
    contexts, share = method.context_mask(corpus), int(run.memory * RESULT_SHARE)
    raw, weighted = Shelf(share, run.temp_dir), Shelf(limit, run.temp_dir)
    try:
        counter = partial(Counter, corpus, run, window=method.window, weighting=method.weighting)
        counts = _side_by_side([_counted(counter(side=side), contexts, raw, share) for side in method.sides])
        weigh = _applier(method.formula(counts.margins()), *counts.shape)

        def work(ends: tuple[int, int]) -> Shelved:
            (band,) = counts.bands(slice(*ends))
            return shelve(weigh(band), weighted)

        matrix = Banded.on_shelf(weighted, limit, run.map(work, pairwise(counts.edges)), counts.shape[1])
        raw.clear()
        yield matrix
    finally:
        raw.clear()
        weighted.clear()


def weighted_counts(method: Factorised, corpus: Corpus, run: Run) -> csr_array:
    """The whole matrix in memory, with a column for every word on each side."""
    with weighted_matrix(method, corpus, run.memory // 3, run) as matrix:
        require_memory(matrix.held + 16 * matrix.cells, "Holding the weighted counts", run)
        whole = matrix.sparse()
    size, sides = len(corpus.words), len(method.sides)
    width = whole.shape[1] // sides
    if sides > 1:
        np.add(whole.indices, size - width, out=whole.indices, where=whole.indices >= width)
    whole.resize(size, sides * size)
    return whole
