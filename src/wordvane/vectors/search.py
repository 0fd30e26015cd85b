"""Exact cosine search."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple

import numpy as np

from wordvane import machine
from wordvane.arrays import Array, Floats, Longs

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
