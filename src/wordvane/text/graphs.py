"""A graph as a corpus: its random walks are the lines."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from wordvane.arrays import Array, Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.kernels.walks import Graph, accumulate, walk
from wordvane.options import spelled
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.text.edges.collector import EdgeList
from wordvane.text.edges.sources import read_edges
from wordvane.text.numbering import Numbered
from wordvane.text.options import FOR_TEXT, Reading
from wordvane.text.sources import Source
from wordvane.text.stream import StreamWriter
from wordvane.text.tokenizer import Tokenizer

WALKS, WALK_LENGTH = 10, 80

_IDS_A_TASK = 1 << 18


def read_walks(source: Source, reading: Reading, run: Run) -> Numbered:
    """The walks depend on the graph and the seed, and not on its format, the order of its edges or the threads."""
    reading.refuse("a graph", *FOR_TEXT, "unit", "keep_markup", "group_by", "pad")
    run.report(Event("Reading", 0, None, "words"))
    edges = read_edges(source, reading, run)
    nodes, graph = edges.nodes, _as_graph(edges)
    del edges
    run.remark(_description(graph))
    if nodes and isinstance(nodes[0], str):
        names = list(itertools.filterfalse(str.isdecimal, map(str, nodes)))
        if 0 < len(names) < len(nodes) / 10:
            run.remark(f"Nearly all nodes are numbers, but {names[0]!r:.40} is not, so all of them are strings.")
    stream, size = StreamWriter(run), 0
    for ids in _walks(graph, reading, run):
        stream.append(ids, len(nodes))
        size += len(ids)
        run.report(Event("Reading", size, None, "words"))
    return Numbered(*stream.finish(), nodes, Tokenizer("tokens", items=True))


def _merged(pairs: Longs, weights: Array | None) -> tuple[Longs, Array | None]:
    """The distinct pairs in order, with the sum of each one's weights."""
    if weights is None:
        pairs.sort()
        return pairs[np.r_[True, pairs[1:] != pairs[:-1]][: len(pairs)]], None
    order = np.argsort(pairs)
    pairs = pairs[order]
    firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
    return pairs[firsts], np.add.reduceat(weights[order], firsts)


def _as_graph(edges: EdgeList) -> Graph:
    size, weights = len(edges.nodes), edges.weights
    pairs = edges.sources.astype(np.int64) << 32 | edges.targets
    if weights is not None:
        pairs, weights = pairs[weights > 0], weights[weights > 0]
        weights /= 2.0 ** min(np.frexp(weights.max(initial=0))[1], 1023)  # exact, and no sum can overflow
    pairs, weights = _merged(pairs, weights)
    if not edges.directed:
        mirrored = (pairs & 0xFFFFFFFF) << 32 | pairs >> 32
        # Edges that are all listed both ways must not outweigh the loops, which are listed once.
        if weights is None or not all(map(np.array_equal, _merged(mirrored, weights), (pairs, weights))):  # type: ignore[arg-type]
            other = mirrored != pairs
            both = None if weights is None else np.concatenate([weights, weights[other]])
            pairs, weights = _merged(np.concatenate([pairs, mirrored[other]]), both)
    starts = np.searchsorted(pairs, np.arange(size + 1, dtype=np.int64) << 32)
    if weights is None or not len(weights) or weights.min() == weights.max():
        weights = np.zeros(0)
    else:
        accumulate(starts, np.maximum(weights, np.finfo(float).tiny, out=weights))
    return Graph(starts, pairs.astype(np.int32), weights, edges.directed)


def _loops(graph: Graph) -> int:
    sources = np.repeat(np.arange(len(graph.starts) - 1, dtype=np.int32), np.diff(graph.starts))
    return int(np.count_nonzero(sources == graph.targets))


def _description(graph: Graph) -> str:
    edges = len(graph.targets) if graph.directed else (len(graph.targets) + _loops(graph)) // 2
    kind = f"{'' if graph.directed else 'un'}directed, {'' if len(graph.cumulative) else 'un'}weighted"
    text = f"The graph has {len(graph.starts) - 1:,} nodes and {edges:,} edge{'s' * (edges != 1)} ({kind})."
    linked = np.diff(graph.starts) > 0
    if graph.directed:
        linked[graph.targets] = True
    alone = len(linked) - np.count_nonzero(linked)
    return text + (f" Nodes without an edge, whose vectors learn nothing: {alone:,}." if alone else "")


def check_walks(tokens: int, lines: int, nodes: int) -> None:
    """Refuse the walks of a graph that has nothing to learn from."""
    if tokens == lines or nodes < 2:
        raise WordvaneError(
            f"The graph has no edge between two nodes. Put two nodes on each line, or name the {spelled('delimiter')} "
            "that divides them. An edge of weight 0 does not count."
        )


def _walk_from(graph: Graph, reading: Reading, seed: int, task: tuple[int, Ids]) -> Ids:
    number, origins = task
    out = np.empty((len(origins), (reading.walk_length or WALK_LENGTH) + 1), np.int32)
    walk(graph, origins, reading.p or 1.0, reading.q or 1.0, seed, number, out)
    return out.reshape(-1)


def _walks(graph: Graph, reading: Reading, run: Run) -> Iterator[Ids]:
    """Each round has one walk from every node, in a new random order."""
    size, rng = len(graph.starts) - 1, np.random.default_rng(run.seed)
    work = partial(_walk_from, graph, reading, int(rng.integers(1 << 62)))
    step = _IDS_A_TASK // (reading.walk_length or WALK_LENGTH) + 1
    work((0, np.zeros(0, np.int32)))  # compiles, on the thread that Ctrl-C reaches
    rounds, together = reading.walks or WALKS, step * run.threads * 4 // max(size, 1) + 1
    for first in range(0, rounds, together):
        origins = np.concatenate([rng.permutation(size) for _ in range(min(together, rounds - first))]).astype(np.int32)
        tasks = [(first * size + start, origins[start : start + step]) for start in range(0, len(origins), step)]
        for start in range(0, len(tasks), 4 * run.threads):
            yield from run.map(work, tasks[start : start + 4 * run.threads])
