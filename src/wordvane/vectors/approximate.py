"""Approximate neighbours: FAISS proposes candidates, and their exact cosines order them.

The rows are grouped by k-means, and a query scans 4-bit codes of the nearest groups (IVF with PQ fast scan).
For a table of all neighbours that is several times quicker than HNSW, whose graph costs as much as the searches.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from wordvane import machine
from wordvane.arrays import Floats, Longs
from wordvane.errors import import_extra
from wordvane.vectors.search import Neighbours, Queries, Space, inverse, row_norms, unfilled, unit

# With fewer, the exact search is done before an index is built and tuned.
FEWEST_ROWS, FEWEST_QUERIES = 30_000, 10_000

_SAMPLE = 1000  # queries that choose the effort, and as many others that measure the recall
_TRAINING_ROWS_A_GROUP, _KMEANS_ROUNDS = 40, 6
_CODED_FROM_DIM = 32  # 4 bits for each of fewer dimensions cannot tell near neighbours apart
_PAIRED_FROM_DIM = 129  # from here on, two dimensions share a code
_FIRST_PROBES, _GROWTH = 8, 1.5
# Past these shares of all groups and of all rows, the exact search is quicker.
_MOST_PROBED, _MOST_RESCORED = 1 / 3, 1 / 100
_MOST_SPARE = 200  # further candidates, in place of those that a query excludes
_VALUES_A_BLOCK = 1 << 20
_TIE = 1e-6  # the rounding of a cosine


def import_faiss() -> Any:
    return import_extra("faiss", "ann")


@contextmanager
def _faiss_on_our_cores() -> Iterator[Any]:
    """OpenMP does not know of a container's quota."""
    faiss = import_faiss()
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(min(before, machine.cores()))
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(before)


class Effort(NamedTuple):
    probes: int  # groups that a query scans
    candidates: int  # rows that get an exact cosine


class ApproximateSearch:
    """An index of the rows that may answer some queries, and the effort at which it reaches the wanted recall.

    Attributes:
        effort: None if the exact search is quicker at that recall, and is used instead.
        recall: the share of the true neighbours that were found, for queries that had no part in choosing the effort.
    """

    def __init__(self, space: Space, queries: Queries, wanted: float) -> None:
        self._space, self._scales = space, inverse(space.norms)
        self.effort: Effort | None = None
        self.recall = 1.0
        rows = np.arange(len(space.matrix)) if queries.among is None else queries.among
        rows, lines = rows[space.norms[rows] > 0], np.flatnonzero(row_norms(queries.vectors))
        first = Effort(_FIRST_PROBES, 3 * queries.topn + 10)
        if len(rows) < FEWEST_ROWS or len(lines) < FEWEST_QUERIES or first.candidates > _MOST_RESCORED * len(rows):
            return
        random = np.random.default_rng(0)
        self._build(rows, random)
        tuning, held_out = map(queries.at, np.sort(random.choice(lines, (2, _SAMPLE), replace=False)))
        self.effort = self._least_effort(tuning, first, wanted)
        if self.effort:
            self.recall = float(_recalls(self.search(held_out), space.nearest_each(held_out)).mean())

    def _padded(self, vectors: Floats) -> Floats:
        """At unit length, where Euclidean distances rank as cosines do, and with a whole number of codes."""
        return np.pad(unit(vectors), ((0, 0), (0, self._index.d - vectors.shape[1])))

    def _build(self, rows: Longs, random: "np.random.Generator") -> None:
        matrix, groups = self._space.matrix, 2 * math.isqrt(len(rows))
        dim = matrix.shape[1]
        width = 2 if dim >= _PAIRED_FROM_DIM else 1
        codes = math.ceil(dim / width)
        with _faiss_on_our_cores() as faiss:
            storage = f"PQ{codes}x4fs" if dim >= _CODED_FROM_DIM else "Flat"
            self._index = index = faiss.index_factory(codes * width, f"IVF{groups},{storage}")
            index.cp.niter, index.cp.min_points_per_centroid = _KMEANS_ROUNDS, 1
            sample = random.choice(rows, min(_TRAINING_ROWS_A_GROUP * groups, len(rows)), replace=False)
            index.train(self._padded(matrix[sample]))
            for block in np.array_split(rows, len(rows) * dim // (8 * _VALUES_A_BLOCK) + 1):
                index.add_with_ids(self._padded(matrix[block]), block)

    def _least_effort(self, sample: Queries, effort: Effort, wanted: float) -> Effort | None:
        """Raise whichever of the two efforts gains more, until the recall is surely reached."""
        truth = self._space.nearest_each(sample)

        def sure_recall(tried: Effort) -> float:
            recalls = _recalls(self._search(sample, tried), truth)
            return float(recalls.mean() - 2 * recalls.std() / math.sqrt(len(recalls)))

        reached = sure_recall(effort)
        while reached < wanted:
            probes, candidates = (math.ceil(_GROWTH * amount) for amount in effort)
            steps = [effort._replace(probes=probes)] if probes <= _MOST_PROBED * self._index.nlist else []
            if candidates <= _MOST_RESCORED * self._index.ntotal:
                steps.append(effort._replace(candidates=candidates))
            if not steps:
                return None
            reached, effort = max((sure_recall(step), step) for step in steps)
        return effort

    def search(self, queries: Queries) -> Neighbours:
        return self._search(queries, self.effort) if self.effort else self._space.nearest_each(queries)

    def _search(self, queries: Queries, effort: Effort) -> Neighbours:
        size, (lines, excluded) = len(self._space.matrix), queries.excluded.T
        directions, spare = self._padded(queries.vectors), min(int(np.bincount(lines).max(initial=0)), _MOST_SPARE)
        self._index.nprobe = effort.probes
        with _faiss_on_our_cores():
            rows = self._index.search(directions, effort.candidates + spare)[1]
        rows.sort()  # so that ties are ordered by row
        scores = self._cosines(directions[:, : queries.vectors.shape[1]], rows)
        pairs = np.arange(len(rows))[:, None] * size + rows
        scores[(rows < 0) | np.isin(pairs, lines * size + excluded)] = -np.inf
        order = np.argsort(-scores, kind="stable")[:, : queries.topn]
        found = Neighbours(np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1))
        zero = ~directions.any(axis=1)
        found.rows[zero], found.scores[zero] = unfilled(1, queries.topn)
        if len(short := np.flatnonzero(np.isneginf(found.scores[:, -1]) & ~zero)):
            found.rows[short], found.scores[short] = self._space.nearest_each(queries.at(short))
        return found

    def _cosines(self, directions: Floats, rows: Longs) -> Floats:
        scores, height = self._scales[rows], _VALUES_A_BLOCK // (rows.shape[1] * directions.shape[1]) + 1
        for block in (slice(start, start + height) for start in range(0, len(rows), height)):
            scores[block] *= np.matvec(self._space.matrix.take(rows[block], 0), directions[block])
        return scores.clip(-1, 1, out=scores)


def _recalls(found: Neighbours, truth: Neighbours) -> Floats:
    """For each query, the share of its neighbours that are as near as the last true one. Ties are all correct."""
    return np.asarray((found.scores >= truth.scores[:, -1:] - _TIE).mean(axis=1), np.float32)
