"""The neighbours of many queries, exact or approximate, a batch at a time."""

from collections.abc import Iterator

import numpy as np

from wordvane.arrays import Floats, Longs
from wordvane.errors import WordvaneError
from wordvane.options import checked, spelled
from wordvane.vectors import approximate
from wordvane.vectors.search import Neighbours, Queries, Space

_RECALL = 0.95
_MOST_QUERIES, _FEWEST_QUERIES, _NEIGHBOURS_A_BATCH = 8192, 64, 1 << 19


class NeighbourTable(Neighbours):
    """The pair `rows, scores`. Its `recall` is the measured share of the true neighbours, and 1 if it is exact."""

    recall = 1.0

    @classmethod
    def of(cls, rows: Longs, scores: Floats, recall: float) -> "NeighbourTable":
        table = cls(rows, scores)
        table.recall = recall
        return table


def wanted_recall(exact: bool, recall: float | None) -> float | None:
    """The recall to reach, or None for the exact search. A missing library shows here, whatever the size."""
    if checked("exact", exact, bool):
        if recall is not None:
            raise WordvaneError(f"{spelled('recall')} applies only with exact=False (--approximate).")
        return None
    approximate.import_faiss()
    return _RECALL if recall is None else float(checked("recall", recall, float, above=0, below=1))


def search_in_batches(space: Space, queries: Queries, recall: float | None) -> Iterator[NeighbourTable]:
    """There is always a batch, if only an empty one."""
    index = approximate.ApproximateSearch(space, queries, recall) if recall else None
    search, measured = (index.search, index.recall) if index else (space.nearest_each, 1.0)
    size, step = len(queries.vectors), min(max(_NEIGHBOURS_A_BATCH // queries.topn, _FEWEST_QUERIES), _MOST_QUERIES)
    if size <= step:
        yield NeighbourTable.of(*search(queries), measured)
        return
    for start in range(0, size, step):
        yield NeighbourTable.of(*search(queries.at(np.arange(start, min(start + step, size)))), measured)


def joined(batches: Iterator[NeighbourTable]) -> NeighbourTable:
    tables = list(batches)
    if len(tables) == 1:
        return tables[0]
    rows, scores = map(np.concatenate, zip(*tables, strict=True))
    return NeighbourTable.of(rows, scores, tables[0].recall)
