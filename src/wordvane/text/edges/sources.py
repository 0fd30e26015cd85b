"""Everything that a graph can be made from."""

import io
import itertools
import operator
import os
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from wordvane.arrays import Array
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.edges.collector import Collector, EdgeList
from wordvane.text.edges.layout import named_columns, unnamed_columns
from wordvane.text.edges.rows import node_reader, read_grid, read_text
from wordvane.text.files import File, among, find_files, format_suffix, label, seekable_copy
from wordvane.text.options import FOR_FILES, Reading
from wordvane.text.records import open_file, unpacked
from wordvane.text.sequences import BLOCK_ITEMS
from wordvane.text.sources import Source, as_table, is_from, mapped_array
from wordvane.text.tables.grid import Grid
from wordvane.text.tables.objects import Objects
from wordvane.text.tables.table import SAMPLE_ROWS, Table, as_list, is_missing, is_sequence

_FOR_NETWORKX = {".graphml": "graphml", ".gml": "gml", ".gexf": "gexf", ".net": "pajek"}
_BYTES_A_NODE = 3  # as a multiple of an edge's


def read_edges(source: Source, reading: Reading, run: Run) -> EdgeList:
    edges = Collector(run)
    if isinstance(source, str | os.PathLike):
        _read_files(edges, [source], reading)
    else:
        _read_object(edges, source, reading)
    return edges.finish(directed=reading.directed)


def _as_it_is(node: object) -> object:
    """Python's objects keep their types, but for the floats that integers become beside a weight or NaN."""
    return None if is_missing(node) else int(node) if isinstance(node, float) and node.is_integer() else node


def _read_object(edges: Collector, source: Any, reading: Reading) -> None:
    is_sparse = "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(source)
    is_networkx, table = is_from(source, "networkx", "Graph"), as_table(source)
    is_array = getattr(source, "ndim", None) == 2
    if not (is_sparse or is_networkx or table or is_array or isinstance(source, Mapping)):
        if not isinstance(source, Iterable) or isinstance(source, bytes):
            raise WordvaneError(
                "A graph is a path, a table or list of edges, a dict of neighbours, a SciPy or NumPy matrix, or a "
                f"NetworkX graph, not {type(source).__name__}."
            )
        rest = iter(source)
        head = list(itertools.islice(rest, 1))
        source = itertools.chain(head, rest)
        if head and isinstance(head[0], os.PathLike):
            _read_files(edges, source, reading)
            return
        if head and isinstance(head[0], Mapping):
            table = Objects(_batches(source), "The graph")
    reading.refuse("a graph in memory", *FOR_FILES, "header")
    edges.start("The graph", _as_it_is)
    if is_sparse:
        _read_matrix(edges, source, "The matrix", reading)
    elif is_networkx:
        edges.directed = source.is_directed()
        edges.codes(list(source))
        _read_attributed(edges, source.edges(data=True), reading)
    elif is_from(source, "pandas", "DataFrame") and len(source) > 3 and list(source.index) == list(source.columns):
        _read_matrix(edges, source.to_numpy(), "The data frame", reading, list(source.index))
    elif table:
        _read_table(edges, table, reading)
    elif is_array:
        _read_array(edges, np.asarray(source), "The array", reading)
    elif isinstance(source, Mapping):
        edges.codes(list(source))
        _read_attributed(edges, _listed_edges(source, reading.weight or "weight"), reading)
    else:
        _read_tuples(edges, source, "The graph", reading)


def _batches(rows: Iterable[Any]) -> Iterator[list[Any]]:
    rest = iter(rows)
    return iter(lambda: list(itertools.islice(rest, BLOCK_ITEMS)), [])


def _listed_edges(neighbours: Mapping[Any, Any], name: str) -> Iterator[tuple[Any, Any, Mapping[str, Any]]]:
    for node, others in neighbours.items():
        if isinstance(others, Mapping):
            yield from (
                (node, other, one if isinstance(one, Mapping) else {name: one}) for other, one in others.items()
            )
        elif isinstance(others, Iterable) and not isinstance(others, str | bytes):
            yield from ((node, other, {}) for other in others)
        else:
            raise WordvaneError(f"The neighbours of {node!r:.40} must be a list or a dict, not {others!r:.40}.")


def _read_attributed(edges: Collector, triples: Iterable[Any], reading: Reading) -> None:
    """Edges with a dict of attributes each. As in NetworkX, a missing weight is 1."""
    reading.refuse("edges with attributes", "column", "adjacency")
    name, found, parts = reading.weight or "weight", False, []
    for batch in _batches(triples):
        sources, targets, attributes = map(list, zip(*batch, strict=True))
        found = reading.weighted is not False and (found or any(name in one for one in attributes))
        weights = [one.get(name, 1) for one in attributes] if found else np.ones(len(batch))
        parts.append((edges.codes(sources), edges.codes(targets), weights))
    if not found and parts and (reading.weight or reading.weighted):
        raise WordvaneError(f"No edge has the attribute {name!r}. Name that of the weights with {spelled('weight')}.")
    for first, second, weights in parts:
        if not (first.all() and second.all()):
            raise WordvaneError("A node of the graph is None or NaN. Remove its edges, or give it a name.")
        edges.add_codes(first, second, weights if found else None)


def _read_tuples(edges: Collector, rows: Iterable[Any], name: str, reading: Reading) -> None:
    batches: Iterator[list[Any]] = map(_checked_rows, _batches(rows))
    head = next(batches, [])
    batches = itertools.chain([head], batches)
    if head and len(head[0]) == 3 and isinstance(head[0][2], Mapping):
        _read_attributed(edges, map(_checked_triple, itertools.chain.from_iterable(batches)), reading)
        return
    columns = unnamed_columns([list(map(str, row)) for row in head], name, reading)
    for batch in filter(None, batches):
        if columns is None:
            edges.add([row[0] for row in batch], [list(row[1:]) for row in batch])
            continue
        places = [at for at in columns if at is not None]
        if reading.weighted is None and not reading.column and len(longest := max(batch, key=len)) > len(places):
            raise WordvaneError(
                f"{name} has {longest!r:.60} among edges of {len(places)} values. Correct it, or pass "
                f"{spelled('adjacency')} if a row is a node and its neighbours."
            )
        # A tuple is one node, as in NetworkX's grids, and a list is several.
        cells = [[row[at] if at < len(row) else None for row in batch] for at in places]
        edges.add(*([str(cell) if type(cell) is tuple else cell for cell in column] for column in cells))


def _checked_rows(rows: list[Any]) -> list[Any]:
    for row in itertools.filterfalse(is_sequence, rows):
        raise WordvaneError(
            f"An edge must be a pair such as ('a', 'b'), not {row!r:.40}. To read files, pass a path or Path objects."
        )
    return list(filter(len, rows))


def _checked_triple(row: Any) -> Any:
    if len(row) != 3 or not isinstance(row[2], Mapping):
        raise WordvaneError(f"The first edge has a dict of attributes, but {row!r:.60} has none. Give each edge one.")
    return row


def _read_table(edges: Collector, table: Table, reading: Reading) -> None:
    """A table whose cells have types."""
    if not table.names:
        return
    sample = table.sample()
    if len(sample) == 1 and any(map(is_sequence, sample[0])):  # such as a JSON array of pairs
        edges.start(table.label, node_reader([], table.label, typed=True))
        rows = itertools.chain.from_iterable(as_list(cells) for (cells,) in table.batches(table.names))
        _read_tuples(edges, rows, table.label, reading)
        return
    columns = named_columns(table.names, sample, table.label, reading)
    if not any(map(is_sequence, sample[columns.target])):
        reading.refuse(f"{table.label}, which has no column of lists", *["adjacency"] if reading.adjacency else [])
    edges.start(table.label, node_reader(sample[columns.source] + sample[columns.target], table.label, typed=True))
    for batch in table.batches([table.names[at] for at in columns if at is not None]):
        edges.add(*batch)


def _read_array(edges: Collector, array: Array, name: str, reading: Reading) -> None:
    """A square array is an adjacency matrix. Any other has an edge in each row, or like PyG's in each column."""
    if array.ndim != 2:
        raise WordvaneError(f"{name} has {array.ndim} dimensions, but a list of edges or a matrix has 2.")
    is_square = array.shape[0] == array.shape[1] and array.dtype.kind in "biuf"
    if is_square and len(array) <= 3 and reading.adjacency is None:
        raise WordvaneError(
            f"{name} may be an adjacency matrix or {len(array)} edges. Pass adjacency=True or adjacency=False."
        )
    if is_square and reading.adjacency is not False:
        _read_matrix(edges, array, name, reading)
        return
    array = array.T if len(array) == 2 and array.shape[1] > 3 and not reading.adjacency else array
    head = [[str(_as_it_is(cell)) for cell in row] for row in array[:SAMPLE_ROWS].tolist()]
    if (columns := unnamed_columns(head, name, reading)) is None:
        edges.add(array[:, 0], list(array[:, 1:]))
        return
    for start in range(0, len(array), BLOCK_ITEMS):
        edges.add(*(array[start : start + BLOCK_ITEMS, at] for at in columns if at is not None))


def _read_matrix(edges: Collector, matrix: Any, name: str, reading: Reading, nodes: list[Any] | None = None) -> None:
    """Entry (i, j) is the weight of the edge from i to j. It is directed unless it is symmetric."""
    from scipy import sparse

    reading.refuse("a matrix", "column", "weight", *["adjacency"] if reading.adjacency is False else [])
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise WordvaneError(
            f"{name} has the shape {matrix.shape}, but an adjacency matrix is square. If its rows and columns are two "
            "kinds of node, pass scipy.sparse.block_array([[None, matrix], [matrix.T, None]])."
        )
    if matrix.dtype.kind not in "biuf":
        raise WordvaneError(f"{name} must hold real numbers, not {matrix.dtype}.")
    edges.require_room(_BYTES_A_NODE * matrix.shape[0])
    rows = sparse.csr_array(matrix.astype(np.float64), copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    entries = rows.tocoo()
    codes = edges.codes(np.arange(matrix.shape[0]) if nodes is None else nodes)
    edges.add_codes(codes[entries.row], codes[entries.col], None if reading.weighted is False else entries.data)
    if reading.directed is None and (rows != rows.T).nnz:
        if any(one(entries.row, entries.col).all() for one in (operator.le, operator.ge)):
            raise WordvaneError(
                f"{name} is triangular, so it may be a directed graph or half of an undirected one. "
                "Pass --directed (directed=True) or --no-directed (directed=False)."
            )
        edges.directed = True


@contextmanager
def _matrix_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (
        ValueError,
        LookupError,
        OSError,
        EOFError,
        OverflowError,
        RuntimeError,  # zipfile's, for a password or an unknown method
        TypeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise WordvaneError(f"{name} is damaged, or is not a sparse matrix ({error!s:.200}).") from error


def _saved_matrix(file: File) -> Any:
    from scipy import sparse

    with seekable_copy(file) as copy, _matrix_errors(label(file)):
        matrix = sparse.load_npz(copy)
        if hasattr(matrix, "check_format"):  # SciPy's own loops trust the indices
            matrix.check_format()
        return matrix


def _read_matrix_market(edges: Collector, blocks: Iterator[bytes], name: str, reading: Reading) -> None:
    from scipy.io import mminfo, mmread

    with _matrix_errors(name):
        data = b"".join([*blocks, b"\n"])  # SciPy crashes if the file ends in a stray character, even a space
        if (entries := mminfo(io.BytesIO(data))[2]) > 2 * len(data):  # SciPy would make room for them all first
            raise ValueError(f"it is too short for its {entries:,} entries")
        matrix = mmread(io.BytesIO(data), spmatrix=False)
    edges.start(name, _as_it_is)
    edges.require_room(_BYTES_A_NODE * matrix.shape[0])
    _read_matrix(edges, matrix, name, reading, list(range(1, matrix.shape[0] + 1)))  # as the file numbers them


def _read_file(edges: Collector, file: File, reading: Reading) -> None:
    name, suffix = label(file), "" if reading.input_format else format_suffix(file)
    if suffix in _FOR_NETWORKX:
        raise WordvaneError(
            f"{name} is not a list of edges. In Python, pass networkx.read_{_FOR_NETWORKX[suffix]}(path) as the graph."
        )
    if suffix in (".npy", ".npz"):
        reading.refuse(f"the array {name}", "encoding", "header", "sheet", "delimiter", "quotes")
        edges.start(name, _as_it_is)
        if suffix == ".npy":
            _read_array(edges, mapped_array(file), name, reading)
        else:
            _read_matrix(edges, _saved_matrix(file), name, reading)
    elif isinstance(content := open_file(file, reading), Grid):
        read_grid(edges, content, reading)
    elif isinstance(content, Table):
        _read_table(edges, content, reading)
    else:
        head = next(content, b"")
        read = _read_matrix_market if head.startswith(b"%%MatrixMarket") else read_text
        read(edges, itertools.chain([head], content), name, reading)


def _read_files(edges: Collector, patterns: Iterable[Any], reading: Reading) -> None:
    """The edges of all the files make one graph."""
    paths: list[Path] = find_files(patterns)
    with among(paths):
        for path in paths:
            for file in [path] if path.suffix.lower() == ".npz" else unpacked([path], reading):  # which is a zip file
                _read_file(edges, file, reading)
