"""Train a method of the SVD family: count co-occurrences, weight them a band of rows at a time, and factorise."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, hstack

from wordvane.arrays import Array, Floats, Mask
from wordvane.errors import WordvaneError
from wordvane.kernels.cooccurrence import Cells
from wordvane.kernels.sparse import Band, Scaling, keep_positive
from wordvane.methods.svd.matrix import BandedMatrix, StoredBand, store_band
from wordvane.methods.svd.options import CountOptions, Formula
from wordvane.methods.svd.solver import require_memory, reserve, unsigned_svd, with_fixed_signs
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.spilling import SpillStore
from wordvane.text.cooccurrence import RESULT_SHARE, Counter
from wordvane.text.corpus import Corpus
from wordvane.training.model import Model, ModelParts, trained_model

_NOISE = 1e-5  # of a row's length: a shorter projection is rounding error
_FILTERS = f"{spelled('contexts')}, {spelled('ignore_commonest')} and {spelled('stop_words')}"


def _applier(formula: Formula, rows: int, columns: int) -> Callable[[Band], Band]:
    scaling = Scaling(*map(partial(np.full, dtype=np.float64), (rows, columns) * 2, formula[:4]))

    def apply(band: Band) -> Band:
        out = Band(band.first, *map(np.empty_like, band[1:]))
        keep_positive(band, scaling, out)
        kept = slice(out.starts[-1])
        return out._replace(columns=out.columns[kept], values=formula.finish(out.values[kept]))

    return apply


def context_width(contexts: Mask) -> int:
    """The number of columns of one side: one for each word up to the last that is a context."""
    return int(np.flatnonzero(contexts).max(initial=0)) + 1


def _counted(counter: Counter, contexts: Mask, shelf: SpillStore, limit: int) -> BandedMatrix:
    select = _applier(Formula(counter.unit, contexts), len(contexts), len(contexts))

    def finish(rows: range, cells: Cells) -> StoredBand:
        return store_band(select(Band(rows.start, cells.starts, cells.columns, cells.sums.astype(np.float32))), shelf)

    with closing(counter.count(counter.consecutive_bands(), finish)) as bands:
        return BandedMatrix.from_stored(shelf, limit, list(bands), context_width(contexts))


def _side_by_side(parts: list[BandedMatrix]) -> BandedMatrix:
    """Matrices with the same bands, joined as they are fetched."""
    if len(parts) == 1:
        return parts[0]
    edges = parts[0].edges

    def fetch(at: int) -> tuple[Array, Floats]:
        joined = hstack([part.sparse(slice(edges[at], edges[at + 1])) for part in parts], "csr")
        return joined.indices.astype(np.int32, copy=False), joined.data

    shape = edges[-1], sum(part.shape[1] for part in parts)
    return BandedMatrix(
        shape, np.sum([part.starts for part in parts], 0), edges, fetch, sum(part.held for part in parts)
    )


@contextmanager
def weighted_matrix(method: CountOptions, corpus: Corpus, limit: int, run: Run) -> Iterator[BandedMatrix]:
    """A row for each word, and a block of columns for each of the method's sides. Past `limit` bytes it is on disk."""
    assert method.window is not None
    run = replace(run, memory=run.memory // 2)  # malloc keeps some of what counting frees, so the solver cannot use it
    contexts, share = method.context_mask(corpus), int(run.memory * RESULT_SHARE)
    raw, weighted = SpillStore(share, run.temp_dir), SpillStore(limit, run.temp_dir)
    try:
        counter = partial(Counter, corpus, run, window=method.window, weighting=method.weighting)
        counts = _side_by_side([_counted(counter(side=side), contexts, raw, share) for side in method.sides])
        weigh = _applier(method.formula(counts.margins()), *counts.shape)

        def work(ends: tuple[int, int]) -> StoredBand:
            (band,) = counts.bands(slice(*ends))
            return store_band(weigh(band), weighted)

        matrix = BandedMatrix.from_stored(weighted, limit, run.map(work, pairwise(counts.edges)), counts.shape[1])
        raw.clear()
        yield matrix
    finally:
        raw.clear()
        weighted.clear()


def weighted_counts(method: CountOptions, corpus: Corpus, run: Run) -> csr_array:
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


def fit(method: CountOptions, corpus: Corpus, run: Run) -> Model:
    """Train a model with resolved options."""
    size, dim, contexts = len(corpus.words), method.dim, method.context_mask(corpus)
    _check_sizes(dim, size, int(contexts.sum()), len(method.sides))
    width = context_width(contexts)
    columns = width * len(method.sides)
    # The matrix can spill to disk, so it leaves half to the corpus and to what malloc keeps from counting.
    spare = max(run.memory // 2 - reserve(0, size, columns, size * columns, dim, run), 0)
    with weighted_matrix(method, corpus, spare, run) as matrix:
        if not matrix.cells:
            raise WordvaneError(
                f"No pair of words has a weight above 0 in {method.name}, so there is nothing to factorise. "
                f"Use more text, or options that drop fewer pairs: {_FILTERS}, or ppmi's {spelled('shift')}."
            )
        squares = matrix.margins().row_squares
        words, values, sides = with_fixed_signs(*unsigned_svd(matrix, dim, run))

    empty = np.einsum("wd,wd,d->w", words, words, values**2) <= _NOISE**2 * squares
    words[empty] = 0
    if empty.any():
        run.remark(
            f"{empty.sum():,} of {size:,} words, such as {corpus.words[empty.argmax()]!r}, have vectors of zeros: "
            "they share no context with the words that the dimensions describe."
        )
    if not values[-1]:
        run.remark(f"The weighted counts have only {np.count_nonzero(values):,} dimensions; the rest are zeros.")
    scales: Floats = values**method.power
    words *= scales
    sides *= scales
    if sides.shape != words.shape or len(method.sides) > 1:
        blocks, sides = sides.reshape(-1, width, dim), np.zeros(words.shape, np.float32)
        blocks.sum(0, out=sides[:width])
    parts = ModelParts(words, sides, {"singular_values": values})
    return trained_model(method, corpus, run, parts, counts=corpus.counts)


def _check_sizes(dim: int, words: int, contexts: int, sides: int) -> None:
    if dim > words:
        raise WordvaneError(
            f"A vocabulary of {words:,} words allows at most {words:,} dimensions, not {dim:,}. "
            f"Lower {spelled('dim')} or {spelled('min_count')}, or use more text."
        )
    if not contexts:
        raise WordvaneError(f"None of the {words:,} words is left as a context by {_FILTERS}. Keep more of them.")
    if dim > contexts * sides:
        raise WordvaneError(
            f"{_FILTERS} leave {contexts:,} of the words as contexts, which allows at most {contexts * sides:,} "
            f"dimensions, not {dim:,}. Keep more contexts, or lower {spelled('dim')}."
        )
