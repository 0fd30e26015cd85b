"""Graphs: the walks follow node2vec's formula, and every way of giving a graph gives the same walks."""

import gzip
import io
import json
import zipfile

import numpy as np
import pytest
from scipy import io as scipy_io
from scipy import sparse
from support import purity, require_module

import wordvane
from wordvane import WordvaneError
from wordvane.methods.registry import METHODS
from wordvane.text import files

EDGES = [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (3, 4), (4, 5), (5, 0), (2, 5), (1, 4)]
WEIGHTS = [0.5, 2.0, 1.0, 3.0, 1.5, 1.0, 4.0, 0.25, 1.0, 2.0]
WEIGHTED = [(*edge, weight) for edge, weight in zip(EDGES, WEIGHTS, strict=True)]
NAMES = ["Ann", "Bob", "Cy", "Dee", "Eve", "Zoë"]
NAMED = [(NAMES[a], NAMES[b]) for a, b in EDGES]


def corpus(source, **options):
    return wordvane.Corpus(source, **{"graph": True, "progress": False, **options})


@pytest.fixture(scope="module")
def walks(read_lines):
    return lambda source, **options: read_lines(source, **{"graph": True, "walks": 3, "walk_length": 20, **options})


def lines(edges, pattern="{} {}"):
    return "".join(pattern.format(*edge) + "\n" for edge in edges)


def matrix_of(edges, *, directed=False):
    matrix = np.zeros((1 + max(max(edge[:2]) for edge in edges),) * 2)
    for source, target, *weight in edges:
        matrix[source, target] = weight[0] if weight else 1
    return matrix if directed else np.maximum(matrix, matrix.T)


def node2vec_chances(matrix, p, q):
    """[t, v, x] is the chance of going on to x after the step from t to v (Grover and Leskovec 2016, 3.2.2)."""
    bias = np.where(np.eye(len(matrix)), 1 / p, np.where(matrix > 0, 1, 1 / q))
    weights = bias[:, None, :] * matrix[None, :, :]
    return weights / np.maximum(weights.sum(axis=2, keepdims=True), 1e-300)


def assert_frequencies(counts, chances):
    """Within five standard deviations in every cell, and never where the chance is 0."""
    totals = counts.sum(axis=-1, keepdims=True)
    assert not counts[chances == 0].any()
    assert (np.abs(counts - totals * chances) <= 5 * np.sqrt(totals * chances * (1 - chances)) + 3).all()


@pytest.mark.parametrize(
    ("p", "q"),
    [(1, 1), (0.25, 0.25), (0.25, 4), (4, 0.25), (2, 3), (0.1, 1), (5, 1), (1e6, 1e3), (1e-6, 1e-6), (1, 1e-3)],
)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_transition_frequencies_follow_node2vec(p, q, weighted, directed):
    rng = np.random.default_rng(0)
    matrix = (rng.random((9, 9)) < 0.35) * (rng.uniform(0.2, 3, (9, 9)) if weighted else 1.0)
    matrix[np.arange(9), np.arange(1, 10) % 9] = matrix[3, 3] = 1  # a ring, and a loop
    matrix = matrix if directed else np.maximum(matrix, matrix.T)
    found = corpus(sparse.csr_array(matrix), p=p, q=q, walks=4000, walk_length=12)
    nodes = np.array(found.words)[found.ids.reshape(-1, 13)[:, :-1]]
    first, later = np.zeros((9, 9)), np.zeros((9, 9, 9))
    np.add.at(first, (nodes[:, 0], nodes[:, 1]), 1)
    np.add.at(later, (nodes[:, :-2], nodes[:, 1:-1], nodes[:, 2:]), 1)
    assert (first.sum(axis=1) == 4000).all()
    assert ((later.sum(axis=2) > 0) == (matrix > 0)).all()
    assert_frequencies(first, matrix / matrix.sum(axis=1, keepdims=True))
    assert_frequencies(later, node2vec_chances(matrix, p, q))


def test_walks_repeat_for_a_seed_at_any_number_of_threads():
    edges = np.random.default_rng(0).integers(3000, size=(9000, 2))
    one, many, other = (corpus(edges, p=0.5, q=2, **run) for run in ({"threads": 1}, {"threads": 5}, {"seed": 2}))
    assert one.fingerprint == many.fingerprint != other.fingerprint


def test_a_hub_needs_no_table_for_its_pairs_of_edges():
    star = np.column_stack([np.zeros(100_000, int), np.arange(1, 100_001)])
    found = corpus(star, p=4, q=0.5, walks=1, walk_length=6)
    assert (len(found.words), found.words[0], found.counts[0]) == (100_001, 0, 3 * 100_001)


def test_isolated_nodes_and_sinks_get_vectors(write, walks):
    path = write("edges.txt", "a b\nb c\nd\n")
    assert sorted(walks(path, directed=True, walks=1)) == [["a", "b", "c"], ["b", "c"], ["c"], ["d"]]
    model = wordvane.train(path, graph=True, directed=True, dim=8, progress=False)
    assert sorted(model.words) == ["a", "b", "c", "d"]
    assert np.linalg.norm(model.matrix, axis=1).all()


def adjacency_lines(colon="", between=" "):
    return "".join(
        between.join([f"{node}{colon}", *map(str, np.flatnonzero(row))]) + "\n"
        for node, row in enumerate(matrix_of(EDGES))
    )


PLAIN_FILES = {
    "spaces.txt": lines(EDGES),
    "tabs.edgelist": lines(EDGES, "{}\t{}"),
    "aligned": lines(EDGES, "  {}    {} \r"),
    "backwards.txt": lines(EDGES[::-1], "{1} {0}"),
    "both-ways-and-twice.txt": lines(EDGES) * 2 + lines(EDGES, "{1} {0}"),
    "snap.txt": "# Undirected graph: x.txt\n# Nodes: 6 Edges: 10\n# FromNodeId\tToNodeId\n" + lines(EDGES, "{}\t{}"),
    "konect.txt": "% sym unweighted\n% 10 6 6\n" + lines(EDGES) + "#7 8\n\n",
    "titled.txt": "Who knows whom, 2024\n\nfollower followed\n" + lines(EDGES),
    "networkx.txt": lines(EDGES, "{} {} {{}}"),
    "numpy.txt": lines(EDGES, "{:.18e} {:.18e}"),
    "commas.txt": lines(EDGES, "{}, {}"),
    "bare.csv": lines(EDGES, "{},{}"),
    "spaces.csv": lines(EDGES),
    "named.csv": "\ufeffTarget;Source;Type\n" + lines(EDGES, "{1};{0};Undirected"),
    "other-names.csv": "paper,cites\n" + lines(EDGES, "{}.0,{}"),
    "pandas.csv": ",0,1\n" + lines([(row, *edge) for row, edge in enumerate(EDGES)], "{},{},{}"),
    "joined.tsv": "u\tv\n" + lines(EDGES[:4], "{}\t{}") + "u\tv\n" + lines(EDGES[4:], "{}\t{}"),
    "times.csv": "a,b,when\n" + lines(EDGES, "{},{},1700000000"),
    "lists.csv": "node,friends\n" + lines([(n, [b for a, b in EDGES if a == n]) for n in range(6)], '{},"{}"'),
    "edges.jsonl": lines(EDGES, '{{"from": {}, "to": {}}}'),
    "pairs.json": json.dumps(EDGES),
    "adjacency.txt": "#script.py\n# GMT\n# \n" + adjacency_lines(),
    "colons.txt": adjacency_lines(":"),
    "adjacency.csv": adjacency_lines(between=","),
    "packed.txt.gz": gzip.compress(lines(EDGES).encode()),
}
WEIGHTED_FILES = {
    "spaces.txt": lines(WEIGHTED, "{} {} {}"),
    "halves.txt": lines([(a, b, w / 2) for a, b, w in WEIGHTED], "{0} {1} {2}\n{1} {0} {2}") + "0 4 0\n",
    "repeated.txt": lines([(a, b, w / 2) for a, b, w in WEIGHTED] * 2, "{} {} {}"),
    "networkx.txt": lines(WEIGHTED, "{} {} {{'colour': 'dark red', 'weight': np.float64({})}}"),
    "named.csv": "Weight,Source,Target\n" + lines(WEIGHTED, "{2},{0},{1}"),
    "german.csv": "von;nach;weight\n" + lines(WEIGHTED, "{};{};{}").replace(".", ","),
    "edges.jsonl": lines(WEIGHTED, '{{"source": {}, "target": {}, "weight": {}}}'),
}


@pytest.mark.parametrize("name", PLAIN_FILES)
def test_files_of_one_graph_give_the_same_walks(name, write, walks):
    assert walks(write(name, PLAIN_FILES[name])) == walks(EDGES)


@pytest.mark.parametrize("name", WEIGHTED_FILES)
def test_files_of_one_weighted_graph_give_the_same_walks(name, write, walks):
    assert walks(write(name, WEIGHTED_FILES[name])) == walks(WEIGHTED) != walks(EDGES)


@pytest.mark.parametrize("name", ["spaces.txt", "snap.txt", "adjacency.txt", "named.csv"])
def test_files_of_many_blocks_give_the_same_walks(name, write, walks, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 100)
    text = PLAIN_FILES[name]
    more = text if name != "named.csv" else text.partition("\n")[2]
    assert walks(write(name, text + more * 9), adjacency=name == "adjacency.txt") == walks(EDGES)


def test_a_late_row_of_another_length_is_refused(write, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 100)
    with pytest.raises(WordvaneError, match=r"\['1', '2', '3'\].*--adjacency"):
        corpus(write("edges.txt", lines(EDGES) * 9 + "1 2 3\n"))


def test_names_are_kept_as_written(write, walks):
    expected = walks(NAMED)
    assert {node for walk in expected for node in walk} == set(NAMES)
    for name, text in {
        "a.txt": lines(NAMED),
        "a.csv": lines(NAMED, "{},{}"),
        "b.csv": "source,target\n" + lines(NAMED, '"{}","{}"'),
        "r.txt": '"from" "to"\n' + lines(NAMED, '"{}" "{}"'),
        "string.txt": "protein1 protein2\n" + lines(NAMED),
    }.items():
        assert walks(write(name, text)) == expected
    assert sorted(corpus(write("a.txt", "New York\tSão Paulo\nNew York\tRome\n")).words)[::2] == [
        "New York",
        "São Paulo",
    ]
    assert sorted(corpus(write("a.txt", "# tags\n#ai #ml\n#ml NA\n007 7\n")).words) == ["#ai", "#ml", "007", "7", "NA"]
    assert len(corpus(write("a.txt", "node1 node2\nnode3 node4\n")).words) == 4


def test_objects_of_one_graph_give_the_same_walks(walks):
    pandas = require_module("pandas")
    plain, weighted = walks(EDGES), walks(WEIGHTED)
    assert walks(iter(EDGES)) == walks(set(EDGES)) == walks(np.array(EDGES)) == walks(np.array(EDGES).T) == plain
    assert walks({node: [b for a, b in EDGES if a == node] for node in range(6)}) == plain
    assert walks(pandas.DataFrame(EDGES)) == walks(matrix_of(EDGES) > 0) == walks(WEIGHTED, weighted=False) == plain
    assert walks(np.array(WEIGHTED)) == walks(matrix_of(WEIGHTED)) == weighted
    assert walks({node: {b: w for a, b, w in WEIGHTED if a == node} for node in range(6)}) == weighted
    assert walks([(a, b, {"km": w}) for a, b, w in WEIGHTED], weight="km") == weighted
    assert walks([{"src": a, "dst": b, "weight": w} for a, b, w in WEIGHTED]) == weighted
    frame = pandas.DataFrame(WEIGHTED, columns=["x", "y", "km"])[["km", "y", "x"]]
    assert walks(frame, column=["x", "y"], weight="km", directed=True) == walks(WEIGHTED, directed=True) != weighted
    assert walks(pandas.DataFrame(matrix_of(EDGES), NAMES, NAMES)) == walks(NAMED)
    for kind in (sparse.csr_array, sparse.coo_matrix, sparse.lil_array):
        assert walks(kind(matrix_of(WEIGHTED))) == weighted
        assert walks(kind(matrix_of(WEIGHTED, directed=True))) == walks(WEIGHTED, directed=True)


def test_saved_matrices_and_several_files(tmp_path, walks):
    matrix = sparse.csr_array(matrix_of(WEIGHTED))
    sparse.save_npz(tmp_path / "a.npz", matrix)
    np.save(tmp_path / "a.npy", np.array(EDGES))
    scipy_io.mmwrite(tmp_path / "a.mtx", matrix)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("1.txt", lines(EDGES[:5]))
        archive.writestr("2.csv", "from,to\n" + lines(EDGES[5:], "{},{}"))
    assert walks(tmp_path / "a.npz") == walks(WEIGHTED)
    assert walks(tmp_path / "a.npy") == walks(tmp_path / "a.zip") == walks(EDGES)
    assert walks(tmp_path / "a.mtx") == walks([(a + 1, b + 1, w) for a, b, w in WEIGHTED])
    with pytest.raises(WordvaneError, match=r"has weights, but .* has none"):
        corpus([tmp_path / "a.npz", tmp_path / "a.npy"])


def test_networkx_graphs(walks):
    networkx = require_module("networkx")
    assert walks(networkx.Graph(NAMED)) == walks(networkx.MultiGraph(NAMED * 2)) == walks(NAMED)
    directed = networkx.DiGraph([(a, b, {"weight": w}) for a, b, w in WEIGHTED])
    assert walks(directed) == walks(WEIGHTED, directed=True)
    assert walks(directed, directed=False, weighted=False) == walks(EDGES)
    grid = networkx.grid_2d_graph(2, 2)
    grid.add_node("alone")
    assert sorted(corpus(grid).words) == ["(0, 0)", "(0, 1)", "(1, 0)", "(1, 1)", "alone"]
    assert sorted(corpus(networkx.Graph([("1", "2")])).words) == ["1", "2"]


def test_three_numbers_a_line_need_a_flag(write, walks):
    rows = [(a, b, int(4 * w)) for a, b, w in WEIGHTED]
    path = write("edges.txt", lines(rows, "{} {} {}"))
    with pytest.raises(WordvaneError, match=r"'0 1 2'.*--weighted.*--no-weighted.*--adjacency"):
        corpus(path)
    assert walks(path, weighted=True) == walks(path, weight=3) == walks(WEIGHTED)
    assert walks(path, weighted=False) == walks(path, column=[1, 2]) == walks(EDGES)
    assert walks(path, adjacency=True) == walks(EDGES + [(a, w) for a, _, w in rows])


def test_a_doubtful_header_needs_a_flag(write, walks):
    path = write("edges.csv", "person,friend\n" + lines(NAMED, "{},{}"))
    with pytest.raises(WordvaneError, match=r"--header.*--no-header"):
        corpus(path)
    assert walks(path, header=True) == walks(path, column=["person", "friend"]) == walks(NAMED)
    assert walks(path, header=False) == walks([("person", "friend"), *NAMED])


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "", "no edge"),
        ("a.txt", "1\n2\n", "no edge"),
        ("a.txt", "1 1\n", "no edge"),
        ("a.csv", "source,target\n", "no edge"),
        ("a.txt", "1 2 0.5\n2 3 -1\n", "weight '-1'"),
        ("a.txt", "1 2 0.5\n2 3\n", "weight ''"),
        ("a.txt", "1 2 5\n2 3\n3 4 7\n", "several ways"),
        ("a.txt", "a b 1700000000\nb c 1700000001\n", "several ways"),
        ("a.txt", "New York Boston\nBoston Los Angeles\nRome Paris\n", "--delimiter"),
        ("a.csv", "source,target,weight\n1,2,nan\n", "weight 'nan'"),
        ("a.csv", 'source,target,weight\n1,2,"1,200"\n', "decimals or thousands"),
        ("a.csv", "source,target,value\n1,2,3\n", "'value'.*--weight"),
        ("a.csv", "id,user,friend\n1,2,3\n2,3,4\n", "--column"),
        ("a.csv", "source,target\n1,2\n,3\n", "no source"),
        ("a.csv", "source,target\n1,2\n2,3\n#REF!,3\n", "spreadsheet error"),
        ("a.csv", "source;target\n1;2\n2;4.000\n", "thousands mark"),
        ("a.csv", "source,target,weight\na,b,2\nTotal,,2\n", "if the row is a total"),
        ("a.graphml", "<graphml/>", "networkx.read_graphml"),
        ("a.npz", npz(x=np.zeros(2)), "not a sparse matrix"),
        ("a.npz", npz(format="csr", shape=[2, 2], data=[1], indices=[9], indptr=[0, 1, 1]), "not a sparse matrix"),
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 5\n1 2 1\n", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused(name, content, message, write):
    with pytest.raises(WordvaneError, match=message):
        corpus(write(name, content))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (sparse.csr_array(np.ones((2, 5))), {}, "square"),
        (sparse.csr_array(np.triu(matrix_of(EDGES))), {}, "--no-directed"),
        (sparse.csr_array(-matrix_of(EDGES)), {}, "weight -1"),
        (np.array([[0, 1], [1, 0]]), {}, "adjacency=True"),
        ([(1, "1")], {}, "one name"),
        (["a b"], {}, "must be a pair"),
        (7, {}, "A graph is"),
        (EDGES, {"weighted": True}, "no third column"),
        (EDGES, {"memory": 100}, "--memory"),
        (EDGES, {"p": 0}, "at least"),
        (EDGES, {"column": "a"}, "two names"),
        (EDGES, {"keep_case": True}, "does not apply"),
        (EDGES, {"delimiter": ","}, "does not apply"),
        (EDGES, {"items": False}, "does not apply"),
    ],
)
def test_bad_graphs_and_options_are_refused(source, options, message):
    with pytest.raises(WordvaneError, match=message):
        corpus(source, **options)


@pytest.mark.parametrize(
    "option",
    [
        {"p": 1},
        {"q": 2},
        {"walks": 10},
        {"walk_length": 5},
        {"directed": False},
        {"weighted": True},
        {"weight": "w"},
        {"adjacency": True},
    ],
)
def test_graph_options_need_graph(option):
    with pytest.raises(WordvaneError, match=r"applies only with graph \(--graph\)"):
        wordvane.train(EDGES, progress=False, **option)


@pytest.fixture(scope="module")
def communities():
    """Four groups of twelve nodes, with few edges between the groups."""
    rng, nodes = np.random.default_rng(0), [f"g{group}w{member}" for group in range(4) for member in range(12)]
    return [(a, b) for a in nodes for b in nodes if a < b and rng.random() < (0.7 if a[:2] == b[:2] else 0.01)]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_communities(method, communities):
    is_neural = method in ("nnlm", "hlbl", "rnnlm")
    if is_neural:
        require_module("torch")
    options = {"walk_length": 20, "dim": 8, "threads": 1, "progress": False} | ({"epochs": 3} if is_neural else {})
    model = wordvane.train(communities, method, graph=True, **options)
    assert len(model) == 48
    assert purity(model) > (0.4 if is_neural else 0.8)


def test_an_update_walks_as_the_model_did_and_adds_nodes(communities, tmp_path):
    options = {"threads": 1, "progress": False}
    wordvane.train(communities, graph=True, q=0.5, walk_length=20, dim=16, **options).save(
        path := tmp_path / "m.safetensors"
    )
    grown = [*communities, *(("g2w99", f"g2w{member}") for member in range(5))]
    model = wordvane.train(grown, update=path, **options)
    assert (len(model), model.most_similar("g2w99")[0][0][:2]) == (49, "g2")
    assert purity(model) > 0.9
    explicit = wordvane.train(grown, update=path, graph=True, q=0.5, walk_length=20, **options)
    assert np.array_equal(model.matrix, explicit.matrix)
    assert len(wordvane.train(corpus(grown), update=path, **options)) == 49
    assert len(wordvane.train([["g0w1", "g0w2", "x"]] * 9, update=path, graph=False, **options)) == 49


def test_the_command(cli, write, tmp_path):
    path, output = write("edges.txt", lines(WEIGHTED, "{} {} {}")), tmp_path / "m.safetensors"
    result = cli("train", path, "--graph", "--p", "0.5", "--q", "2", "--directed", "--threads", "1", "-o", output)
    assert "6 nodes and 10 edges (directed, weighted)" in result.err
    expected = wordvane.train(path, graph=True, p=0.5, q=2, directed=True, threads=1, progress=False)
    assert np.array_equal(wordvane.load(output).matrix, expected.matrix)
