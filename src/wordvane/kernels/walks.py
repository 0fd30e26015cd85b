"""Random walks on a graph: DeepWalk's, and node2vec's without a table for each pair of edges.

A node2vec step proposes a neighbour by the weight of its edge alone, and accepts it in proportion to its bias
(rejection sampling). If going back has the largest bias, its excess is drawn separately, so a small p costs nothing.
"""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Ids, Longs
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.pieces import DOCUMENT_END, LINE_END
from wordvane.kernels.random import below, random_bits
from wordvane.kernels.simd import prefetch_to_read, select

_TOGETHER = 32  # walks that advance in turn, so that their cache misses overlap
_LEAST_TRIALS = 16
_DRAWS_A_STEP = 1 << 40


class Graph(NamedTuple):
    """The edges that leave node i are those from starts[i] to starts[i + 1], in order of their targets."""

    starts: Longs
    targets: Ids
    cumulative: Array  # the running share of its node's weight at each edge; empty if all edges weigh the same
    directed: bool


@kernel
def accumulate(starts: Longs, weights: Array) -> None:
    """Turn positive weights into `Graph.cumulative`, in place."""
    for node in range(len(starts) - 1):
        total = 0.0
        for edge in range(starts[node], starts[node + 1]):
            total += weights[edge]
            weights[edge] = total
        for edge in range(starts[node], starts[node + 1]):
            weights[edge] /= total


@inline
def _fraction(bits: np.uint64) -> float:
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@inline
def _last_at_most(values: Array, first: int, size: int, value: float) -> int:
    """Among `size` sorted values from `first` on, the place of the last that is at most `value`, or else `first`."""
    while size > 1:
        half = size >> 1
        first = select(values[np.uint64(first + half)] <= value, first + half, first)
        size -= half
    return first


@inline
def _find_edge(graph: Graph, source: int, target: int) -> int:
    """The edge's place, or -1. The source must have an edge."""
    first = graph.starts[np.uint64(source)]
    edge = _last_at_most(graph.targets, first, graph.starts[np.uint64(source + 1)] - first, target)
    return edge if graph.targets[np.uint64(edge)] == target else -1


@inline
def _linked(graph: Graph, source: int, target: int) -> bool:
    starts, one, other = graph.starts, np.uint64(source), np.uint64(target)
    # Without direction either node's edges will do, and the shorter list avoids a hub.
    swap = (
        not graph.directed
        and starts[np.uint64(target + 1)] - starts[other] < starts[np.uint64(source + 1)] - starts[one]
    )
    return _find_edge(graph, select(swap, target, source), select(swap, source, target)) >= 0


@inline
def _propose(graph: Graph, first: int, degree: int, bits: np.uint64) -> int:
    """One of a node's edges, in proportion to its weight."""
    if not len(graph.cumulative):
        return first + below(bits, degree)
    point = _fraction(bits)
    edge = _last_at_most(graph.cumulative, first, degree, point)
    return min(edge + (graph.cumulative[np.uint64(edge)] <= point), first + degree - 1)


@inline
def _share(graph: Graph, first: int, degree: int, edge: int) -> float:
    """The chance that `_propose` gives this edge."""
    if not len(graph.cumulative):
        return 1 / degree
    return float(graph.cumulative[edge] - (graph.cumulative[edge - 1] if edge > first else 0.0))


@inline
def _exact_step(graph: Graph, previous: int, first: int, degree: int, back: float, away: float, key: int) -> int:
    """Weigh every edge. Each replaces the choice so far with the chance of its share in the total so far."""
    total, chosen = 0.0, previous
    for edge in range(first, first + degree):
        target = np.int64(graph.targets[edge])
        bias = back if target == previous else 1.0 if _linked(graph, previous, target) else away
        weight = bias * _share(graph, first, degree, edge)
        total += weight
        if _fraction(random_bits(key, edge - first)) * total <= weight:
            chosen = target
    return chosen


@inline
def _biased_step(graph: Graph, previous: int, node: int, back: float, away: float, key: int, place: int) -> int:
    first = graph.starts[np.uint64(node)]
    degree = graph.starts[np.uint64(node + 1)] - first
    least, most, excess = min(away, 1.0), max(away, 1.0), 0.0
    if back > most:
        edge = _find_edge(graph, node, previous) if graph.directed or len(graph.cumulative) else first
        excess = (back - most) * _share(graph, first, degree, edge) if edge >= 0 else 0.0
    for trial in range(max(degree, _LEAST_TRIALS)):
        height = _fraction(random_bits(key, place + 2 * trial + 1)) * (most + excess)
        if excess > 0 and height >= most:
            return previous
        target = np.int64(graph.targets[np.uint64(_propose(graph, first, degree, random_bits(key, place + 2 * trial)))])
        if target == previous:
            if height < back:
                return target
        elif height < least or (away != 1 and _linked(graph, previous, target) == (away < 1)):
            return target
    # With an extreme p or q nearly all proposals fail. Failures say nothing about the outcome, so this stays exact.
    return _exact_step(graph, previous, first, degree, back, away, np.int64(random_bits(key, place - 1)))


@kernel
def walk(graph: Graph, origins: Ids, p: float, q: float, seed: int, number: int, out: Ids) -> None:
    """Fill each row of `out` with a walk from its origin, DOCUMENT_END, and then LINE_END as padding.

    `number` is that of the first walk. A walk depends only on the seed, its number and its origin.
    """
    starts, targets, length = graph.starts, graph.targets, out.shape[1] - 1
    back, away, biased = 1 / p, 1 / q, p != 1 or q != 1
    for top in range(0, len(origins), _TOGETHER):
        bottom = min(top + _TOGETHER, len(origins))
        for row in range(top, bottom):
            out[row, 0] = origins[row]
        for step in range(1, length + 1):
            place = step * _DRAWS_A_STEP
            for row in range(top, bottom):
                node = np.int64(out[row, step - 1])
                if node >= 0:
                    first = starts[np.uint64(node)]
                    bits = random_bits(np.int64(random_bits(seed, number + row)), place)
                    edge = first + below(bits, starts[np.uint64(node + 1)] - first)
                    prefetch_to_read(targets, edge)
                    if len(graph.cumulative):
                        prefetch_to_read(graph.cumulative, edge)
            for row in range(top, bottom):
                node = np.int64(out[row, step - 1])
                if node < 0:
                    out[row, step] = LINE_END
                    continue
                first = starts[np.uint64(node)]
                degree, key = starts[np.uint64(node + 1)] - first, np.int64(random_bits(seed, number + row))
                if step == length or not degree:
                    out[row, step] = DOCUMENT_END
                    continue
                if biased and step > 1 and degree > 1:
                    node = _biased_step(graph, np.int64(out[row, step - 2]), node, back, away, key, place)
                else:
                    node = np.int64(targets[np.uint64(_propose(graph, first, degree, random_bits(key, place)))])
                out[row, step] = node
                prefetch_to_read(starts, node)
