"""A matrix that is ready to be searched."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from wordvane import machine
from wordvane.arrays import Floats, Longs, sealed
from wordvane.vectors import search
from wordvane.vectors.search import Neighbours
from wordvane.vectors.sketch import Sketch, build_in_background

_FEW_QUERIES = 4  # these are quicker one by one than in blocks
# A smaller matrix stays in the CPU's cache, and narrower rows gain little.
_SKETCH_FROM_BYTES, _SKETCH_FROM_DIM = 16 << 20, 48
# A sketch is started once the queries have cost as much as it will: loading Numba, and 16 readings of the matrix.
_NUMBA_AS_BYTES, _SKETCH_AS_READINGS = 8 << 30, 16


class Space:
    """Read-only rows and their lengths. Any number of threads may search it at once."""

    def __init__(self, matrix: Floats, norms: Floats) -> None:
        self.matrix, self.norms, self._inverse_norms = sealed(matrix), sealed(norms), search.inverse(norms)
        self._is_large = matrix.nbytes >= _SKETCH_FROM_BYTES and matrix.shape[1] >= _SKETCH_FROM_DIM
        self._sketch: Sketch | None = None
        self._queries = itertools.count()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is read-only too, and has no sketch."""
        return Space, (self.matrix, self.norms)

    def cosines(self, directions: Sequence[Floats], among: Longs | None) -> list[Floats]:
        """The cosines of each unit vector with every row, or with the rows `among`."""
        if among is not None and len(among) <= len(self.matrix) // 8:  # only then is it cheaper to copy their rows
            rows, scales = self.matrix.take(among, 0), self._inverse_norms[among]
            return [np.vecdot(rows, direction) * scales for direction in directions]
        cosines = [products * self._inverse_norms for products in search.dot_products(self.matrix, directions)]
        return cosines if among is None else [line[among] for line in cosines]

    def nearest(self, query: Floats, topn: int, excluded: Sequence[int], among: Longs | None) -> Neighbours:
        """The rows with the highest cosines to one vector. `among` is ascending."""
        direction = search.unit(query)
        if among is None and self._is_large and topn < len(self.matrix) // 64:
            among = self._shortlist(direction, topn + len(excluded))
        cosines = self.cosines([direction], among)[0]
        best = search.best(cosines, topn, excluded, among)
        if len(best.scores) and not -1 <= best.scores.item(-1) <= best.scores.item(0) <= 1:
            return search.best(cosines.clip(-1, 1, out=cosines), topn, excluded, among)  # clipping makes new ties
        return best

    def _shortlist(self, direction: Floats, count: int) -> Longs:
        """Ascending rows that include the nearest `count`. Only those are then scored exactly."""
        size = self.matrix.nbytes
        if next(self._queries) == _NUMBA_AS_BYTES // size + _SKETCH_AS_READINGS and machine.free_memory() > size:
            build_in_background(self.matrix, self._inverse_norms, partial(setattr, self, "_sketch"))
        if self._sketch:
            ceilings = self._sketch.ceilings(direction)
        else:
            ceilings = self.cosines([direction], None)[0] + 2e-7 * len(direction)  # BLAS rounds in its own way
        floor = self.cosines([direction], search.best_rows(ceilings, count, ()))[0].min()
        return np.flatnonzero(ceilings >= floor)

    def nearest_each(self, queries: Floats, topn: int, excluded: Longs, among: Longs | None) -> Neighbours:
        """`nearest` for each query, but a zero query has no neighbours. `excluded` is that of `fill_nearest`."""
        best = search.unfilled(len(queries), min(topn, len(self.matrix if among is None else among)))
        if len(queries) > _FEW_QUERIES:
            search.fill_nearest(best, self.matrix, self._inverse_norms, queries, excluded, among)
        else:
            for line, query in enumerate(queries):
                rows, cosines = self.nearest(query, topn, excluded[excluded[:, 0] == line, 1].tolist(), among)
                best.rows[line, : len(rows)], best.scores[line, : len(rows)] = rows, cosines
        zero = (self.norms if queries is self.matrix else search.row_norms(queries)) == 0
        best.rows[zero], best.scores[zero] = -1, -np.inf
        return best
