"""Exact search by cosine: the arithmetic, an int8 copy that rules out most rows, and the matrix that uses both."""

import itertools
import math
import os
import sys
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np

from wordvane import machine
from wordvane.arrays import Array, Floats, Longs, sealed

Rule = Literal["add", "mul"]

_MUL_EPSILON = 1e-6
_LOWEST = float(np.finfo(np.float32).min)
# A block of scores, 8 MB, is still in the CPU's cache when it is searched.
_QUERIES_A_BLOCK = 1024
_CANDIDATES_A_BLOCK = 2048
_BYTES_A_THREAD = 16 << 20
_MOST_THREADS = 16  # more add no memory bandwidth
_LONG_ROW = 160  # for shorter rows, a call for each costs more than it saves


class Neighbours(NamedTuple):
    """A line for each query, best first. One with too few candidates ends in the row -1 and the score -inf."""

    rows: Longs
    scores: Floats


class Queries(NamedTuple):
    """Many queries that are searched for together."""

    vectors: Floats
    topn: int
    excluded: Longs  # pairs of a query's number, ascending, and a row that may not answer it
    among: Longs | None  # the rows that may answer, ascending; None stands for all

    def at(self, lines: Longs) -> "Queries":
        """Some of the queries, by their ascending numbers."""
        near = self.excluded[slice(*(bisect_left(self.excluded[:, 0], line) for line in (lines[0], lines[-1] + 1)))]
        places = lines.searchsorted(near[:, 0])
        excluded = np.column_stack([places, near[:, 1]])[lines[places] == near[:, 0]]
        return self._replace(vectors=self.vectors[lines], excluded=excluded)


def row_norms(matrix: Floats) -> Floats:
    norms: Floats = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return norms


def inverse(norms: Array) -> Floats:
    """1 / norm, and 0 for an all-zero vector, whose cosines are then 0."""
    return np.asarray(np.divide(1, norms, out=np.zeros(np.shape(norms), np.float32), where=norms > 0))


def unit(vectors: Array) -> Floats:
    """Each vector along the last axis at length 1, or still zero."""
    if vectors.ndim == 1:
        length = math.sqrt(vectors.dot(vectors))
        return np.asarray(vectors * (length and 1 / length), np.float32)
    return np.asarray(vectors * inverse(np.linalg.norm(vectors, axis=-1, keepdims=True)), np.float32)


def in_parts(work: Callable[[Array, Array], object], matrix: Array, out: Array) -> None:
    """Call `work` on matching runs of rows, on as many threads as the matrix is worth."""
    threads = max(min(machine.cores(), matrix.nbytes // _BYTES_A_THREAD, _MOST_THREADS), 1)
    own, *others = zip(np.array_split(matrix, threads), np.array_split(out, threads), strict=True)
    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(work, *part) for part in others]
        work(*own)
    for future in running:
        future.result()


def dot_products(matrix: Floats, vectors: Sequence[Floats]) -> list[Floats]:
    """matrix @ each vector. A large matrix is read faster row after row than by BLAS, which interleaves its rows."""
    if matrix.nbytes < 2 * _BYTES_A_THREAD or matrix.shape[1] < _LONG_ROW:
        return [matrix @ vector for vector in vectors]
    stacked, products = np.array(vectors), np.empty((len(matrix), len(vectors)), np.float32)
    in_parts(lambda rows, out: np.vecdot(rows[:, None], stacked, out=out), matrix, products)
    return list(products.T)


def analogy_scores(a: Floats, b: Floats, c: Floats, rule: Rule) -> Floats:
    """How well words answer "a is to b as c is to ?", from their cosines to a, b and c."""
    if rule == "add":
        return b - a + c
    return np.asarray((b + 1) * (c + 1) / (2 * np.maximum(a + 1, 0) + 4 * _MUL_EPSILON))


def best_rows(scores: Floats, topn: int, excluded: Iterable[int]) -> Longs:
    """The rows with the highest scores, best first, ties by row. Overwrites the excluded scores."""
    for row in excluded:
        scores[row] = -np.inf
    topn = min(topn, len(scores))
    # The best of a sample set a threshold that few rows pass, which is far cheaper than partitioning them all.
    rows = (scores >= _threshold(scores[:: math.isqrt(len(scores) // topn) // 2 + 1], topn)).nonzero()[0]
    if len(rows) > 2 * topn + 200:
        rows = rows[(passed := scores[rows]) >= _threshold(passed, topn)]
    return rows[(-scores[rows]).argsort(kind="stable")[:topn]]


def _threshold(scores: Floats, topn: int) -> float:
    """The lowest of the best scores, but above that of an excluded row."""
    ordered = scores.copy()
    ordered.partition(-topn)
    return max(ordered.item(-topn), _LOWEST)


def best(scores: Floats, topn: int, excluded: Sequence[int], among: Longs | None) -> Neighbours:
    """`best_rows` and their scores, where `scores` are those of the ascending rows `among`, or of all rows."""
    if among is None:
        rows = best_rows(scores, topn, excluded)
        return Neighbours(rows, scores[rows])
    spots = zip(among.searchsorted(excluded).tolist(), excluded, strict=True)
    places = best_rows(scores, topn, [place for place, row in spots if place < len(among) and among[place] == row])
    return Neighbours(among[places], scores[places])


def unfilled(queries: int, topn: int) -> Neighbours:
    return Neighbours(np.full((queries, topn), -1, np.int64), np.full((queries, topn), -np.inf, np.float32))


def fill_nearest(
    best: Neighbours, matrix: Floats, scales: Floats, queries: Floats, excluded: Longs, among: Longs | None
) -> None:
    """Fill a table with the nearest rows to each query by cosine, ties by row.

    Args:
        scales: the inverse norms of the matrix's rows.
        excluded: pairs of a query's number, ascending, and a row that may not answer it.
        among: the rows that may answer, ascending. None stands for all.
    """
    excluded = np.asfortranarray(excluded)  # searching a column with gaps would copy it
    candidates = np.arange(len(matrix)) if among is None else among
    width = max(_CANDIDATES_A_BLOCK * min(_QUERIES_A_BLOCK // (8 * len(queries)) or 1, 8), best.rows.shape[1])
    scratch = np.empty(min(len(queries), _QUERIES_A_BLOCK) * width, np.float32)
    for first in range(0, len(queries), _QUERIES_A_BLOCK):
        lines = slice(first, first + _QUERIES_A_BLOCK)
        directions = unit(queries[lines])
        own_lines, own_rows = excluded[slice(*excluded[:, 0].searchsorted([lines.start, lines.stop]))].T
        for start in range(0, len(candidates), width):
            rows = candidates[start : start + width]
            block = slice(start, start + width) if among is None else rows
            scores = scratch[: len(directions) * len(rows)].reshape(len(directions), len(rows))
            # Scale whichever is smaller: the block of the matrix, or its scores.
            if len(directions) > matrix.shape[1]:
                np.matmul(directions, (matrix[block] * scales[block, None]).T, out=scores)
            else:
                np.matmul(directions, matrix[block].T, out=scores)
                scores *= scales[block]
            columns = np.searchsorted(rows, own_rows).clip(max=len(rows) - 1)
            here = np.flatnonzero(rows[columns] == own_rows)
            scores[own_lines[here] - first, columns[here]] = -np.inf
            _merge(Neighbours(best.rows[lines], best.scores[lines]), scores, rows)
    np.clip(best.scores, -1, 1, out=best.scores, where=best.rows >= 0)


def _merge(best: Neighbours, scores: Floats, rows: Longs) -> None:
    """Update the best so far with the scores of later rows. Very few of those beat the last of the best."""
    topn = best.rows.shape[1]
    lines = np.flatnonzero((highest := scores.max(axis=1)) > best.scores[:, -1])
    if not len(lines):
        return
    scores = scores[lines]
    if highest.max() > 1:  # by rounding, which must not order equal vectors
        np.minimum(scores, 1, out=scores)
    passing = scores > best.scores[lines, -1:]
    if np.count_nonzero(passing) > 4 * topn * len(lines):
        passing &= scores >= np.partition(scores, -topn)[:, -topn, None]
    line, column = np.divmod(np.flatnonzero(passing), len(rows))
    places = topn + np.arange(len(line)) - np.searchsorted(line, line)
    all_rows, all_scores = unfilled(len(lines), int(places.max(initial=topn)) + 1)
    all_rows[:, :topn], all_scores[:, :topn] = best.rows[lines], best.scores[lines]
    all_rows[line, places], all_scores[line, places] = rows[column], scores[line, column]
    order = np.argsort(-all_scores, kind="stable")[:, :topn]
    best.rows[lines] = np.take_along_axis(all_rows, order, 1)
    best.scores[lines] = np.take_along_axis(all_scores, order, 1)


_LEVELS = 127
_PADDING = 64  # columns, so that the kernel's loop has no remainder
_VALUES_A_BLOCK = 1 << 18

# A fork waits for a build, since the child would inherit a half-imported Numba and locks that nobody releases.
_BUILDING = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_BUILDING.acquire, after_in_parent=_BUILDING.release, after_in_child=_BUILDING.release)


class _CancelledError(Exception):
    """The program is ending, and should not wait for the sketch."""


class Sketch:
    """The rows at unit length, each quantised to whole multiples of its own step."""

    def __init__(self, matrix: Floats, inverse_norms: Floats, check: Callable[[], None] = lambda: None) -> None:
        size, dim = matrix.shape
        self._codes, self._steps = np.zeros((size, dim + -dim % _PADDING), np.int8), np.empty(size, np.float32)
        height = _VALUES_A_BLOCK // dim + 1
        for block in (slice(start, start + height) for start in range(0, size, height)):
            check()
            units = matrix[block] * inverse_norms[block, None]
            self._steps[block] = np.abs(units).max(axis=1) / _LEVELS
            units *= inverse(self._steps[block])[:, None]
            self._codes[block, :dim] = np.rint(units, out=units)

    def ceilings(self, direction: Floats) -> Floats:
        """For each row, a number that its cosine with a unit vector cannot exceed."""
        from wordvane.kernels.queries import rounded_dots

        sizes, dim = np.abs(direction), len(direction)
        scale = min(32_000 / sizes.max(initial=1e-9), 2**30 / _LEVELS / sizes.sum(initial=1e-9))  # to int16; to int32
        rounded, ceilings = np.zeros(self._codes.shape[1], np.int16), np.empty(len(self._codes), np.float32)
        rounded[:dim] = np.rint(direction * scale)
        in_parts(lambda codes, out: rounded_dots(codes, rounded, out), self._codes, ceilings)
        # Each code and each rounded value is off by at most a half. The rest covers the rounding of float32.
        ceilings += scale * sizes.sum() * (0.501 + 2e-5 * dim) + 0.51 * _LEVELS * dim
        ceilings *= self._steps
        ceilings /= scale
        return ceilings


def _check_still_running() -> None:
    if not threading.main_thread().is_alive():
        raise _CancelledError


_FEW_QUERIES = 4  # these are quicker one by one than in blocks
# A smaller matrix stays in the CPU's cache, and narrower rows gain little.
_SKETCH_FROM_BYTES, _SKETCH_FROM_DIM = 16 << 20, 48
# A sketch is started once the queries have cost as much as it will: loading Numba, and 16 readings of the matrix.
_NUMBA_AS_BYTES, _SKETCH_AS_READINGS = 8 << 30, 16


class Space:
    """Read-only rows and their lengths. Any number of threads may search it at once."""

    def __init__(self, matrix: Floats, norms: Floats) -> None:
        self.matrix, self.norms, self._inverse_norms = sealed(matrix), sealed(norms), inverse(norms)
        self._is_large = matrix.nbytes >= _SKETCH_FROM_BYTES and matrix.shape[1] >= _SKETCH_FROM_DIM
        self._sketch: Sketch | None = None
        self._queries, self._builds = itertools.count(), itertools.count()  # next() is safe among threads

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is read-only too, and has no sketch."""
        return Space, (self.matrix, self.norms)

    def warm_up(self) -> None:
        """Make the sketch and load its kernel now, if the matrix is large enough to gain from one."""
        if not self._is_large:
            return
        with _BUILDING, suppress(MemoryError, _CancelledError):  # queries then go on without a sketch
            if self._sketch or machine.free_memory() <= self.matrix.nbytes:
                return
            sketch = Sketch(self.matrix, self._inverse_norms, _check_still_running)
            _check_still_running()
            from wordvane.kernels.queries import rounded_dots

            rounded_dots(np.zeros((2, _PADDING), np.int8), np.zeros(_PADDING, np.int16), np.empty(2, np.float32))
            self._sketch = sketch

    def cosines(self, directions: Sequence[Floats], among: Longs | None) -> list[Floats]:
        """The cosines of each unit vector with every row, or with the rows `among`."""
        if among is not None and len(among) <= len(self.matrix) // 8:  # only then is it cheaper to copy their rows
            rows, scales = self.matrix.take(among, 0), self._inverse_norms[among]
            return [np.vecdot(rows, direction) * scales for direction in directions]
        cosines = [products * self._inverse_norms for products in dot_products(self.matrix, directions)]
        return cosines if among is None else [line[among] for line in cosines]

    def nearest(self, query: Floats, topn: int, excluded: Sequence[int], among: Longs | None) -> Neighbours:
        """The rows with the highest cosines to one vector. `among` is ascending."""
        direction = unit(query)
        if among is None and self._is_large and topn + len(excluded) < len(self.matrix) // 64:
            among = self._shortlist(direction, topn + len(excluded))
        cosines = self.cosines([direction], among)[0]
        found = best(cosines, topn, excluded, among)
        if len(found.scores) and not -1 <= found.scores.item(-1) <= found.scores.item(0) <= 1:
            return best(cosines.clip(-1, 1, out=cosines), topn, excluded, among)  # clipping makes new ties
        return found

    def _shortlist(self, direction: Floats, count: int) -> Longs:
        """Ascending rows that include the nearest `count`. Only those are then scored exactly."""
        due = _SKETCH_AS_READINGS + (0 if "numba" in sys.modules else _NUMBA_AS_BYTES // self.matrix.nbytes)
        if not self._sketch and next(self._queries) >= due and not next(self._builds):
            threading.Thread(target=self.warm_up, name="wordvane-sketch", daemon=False).start()
        if self._sketch:
            ceilings = self._sketch.ceilings(direction)
        else:
            ceilings = self.cosines([direction], None)[0] + 2e-7 * len(direction)  # BLAS rounds in its own way
        floor = self.cosines([direction], best_rows(ceilings, count, ()))[0].min()
        return np.flatnonzero(ceilings >= floor)

    def nearest_each(self, asked: Queries) -> Neighbours:
        """`nearest` for each query, but a zero query has no neighbours."""
        queries, topn, excluded, among = asked
        best = unfilled(len(queries), min(topn, len(self.matrix if among is None else among)))
        if not best.rows.size:
            return best
        if len(queries) > _FEW_QUERIES:
            fill_nearest(best, self.matrix, self._inverse_norms, queries, excluded, among)
        else:
            for line, query in enumerate(queries):
                rows, cosines = self.nearest(query, topn, excluded[excluded[:, 0] == line, 1].tolist(), among)
                best.rows[line, : len(rows)], best.scores[line, : len(rows)] = rows, cosines
        zero = row_norms(queries) == 0
        best.rows[zero], best.scores[zero] = -1, -np.inf
        return best
