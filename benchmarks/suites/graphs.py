"""Graphs: node classification beside PecanPy, and how time and memory grow with the edges.

The sets are in tasks/graphs, in the folder that holds the --sets folder. PecanPy needs NumPy 1, so install it in an
environment of its own, and give its command as --program.pecanpy PATH.
"""

import time
from pathlib import Path

from benchmarks.harness import Contender, Setup, call, wordvane

SPLITS = 3
EDGES_A_NODE, HUB = 10, 100_000
# PecanPy's defaults. Its 80 steps visit 81 nodes.
AS_PECANPY = ["--dim", 128, "--window", 10, "--epochs", 1, "--walks", 10, "--walk-length", 81]


def f1_scores(vectors: str, labels: str) -> dict[str, float]:
    """One-against-rest logistic regression on half of the nodes, given each other node's number of labels."""
    import numpy as np
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import MultiLabelBinarizer

    import wordvane

    if vectors.endswith(".npz"):
        with np.load(vectors) as saved:
            nodes, matrix = saved["IDs"].tolist(), saved["data"]
    else:
        model = wordvane.load(vectors)
        nodes, matrix = list(map(str, model.words)), model.matrix
    row_of, rows = dict(zip(nodes, matrix, strict=True)), list(map(str.split, Path(labels).read_text().splitlines()))
    features = np.array([row_of[node] for node, *_ in rows])
    truth = MultiLabelBinarizer().fit_transform([row[1:] for row in rows])
    scores = []
    for split in range(SPLITS):
        known, asked = np.array_split(np.random.default_rng(split).permutation(len(rows)), 2)
        classifier = OneVsRestClassifier(LogisticRegression(max_iter=1000)).fit(features[known], truth[known])
        ranks = np.argsort(np.argsort(-classifier.decision_function(features[asked])))
        guessed = ranks < truth[asked].sum(axis=1, keepdims=True)
        scores.append([f1_score(truth[asked], guessed, average=kind, zero_division=0) for kind in ("micro", "macro")])
    return dict(zip(["micro F1", "macro F1"], np.mean(scores, axis=0).tolist(), strict=True))


def write_edge_list(lists: str, path: str) -> None:
    """Each edge of an adjacency list once, with a tab, as PecanPy reads them."""
    rows = map(str.split, Path(lists).read_text().splitlines())
    edges = dict.fromkeys(tuple(sorted([node, other])) for node, *others in rows for other in others)
    Path(path).write_text("".join(f"{source}\t{target}\n" for source, target in edges))


def write_random_graph(edges: int, path: str) -> None:
    """Degrees follow a power law, and node 0 is a hub besides."""
    import numpy as np

    rng, nodes = np.random.default_rng(0), edges // EDGES_A_NODE
    sources, targets = rng.integers(nodes, size=edges), (nodes * rng.random(edges) ** 1.5).astype(int)
    sources[:HUB], targets[:HUB] = 0, 1 + rng.permutation(nodes - 1)[:HUB]
    with Path(path).open("w") as file:
        for part in np.array_split(rng.permutation(edges), 100):
            file.writelines(map("{} {}\n".format, sources[part].tolist(), targets[part].tolist()))


def read_and_walk(path: str, edges: int, threads: int) -> dict[str, float]:
    """Two walks from each node. More would only repeat the work."""
    import wordvane

    options = {"graph": True, "p": 0.25, "q": 4, "walks": 2, "threads": threads, "progress": False}
    wordvane.Corpus([(0, 1), (1, 2)], **options)
    started, cpu = time.perf_counter(), time.process_time()
    wordvane.Corpus(path, **options)
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    return {"seconds": seconds, "CPU seconds a million edges": cpu / edges * 1e6}


def classification(setup: Setup, name: str, lists: Path, labels: Path, bias: float) -> list[Contender]:
    edges, biases = setup.scratch / f"{name}.edg", ["--p", bias, "--q", bias]

    def ours(title: str, number: int, *flags: object) -> Contender:
        model = setup.scratch / f"{name}{number}.safetensors"
        command = wordvane("train", edges, "--graph", "--threads", setup.threads, "-o", model, *flags)
        # The first writes the edges, and the second fills the kernel cache.
        prepare = [*command, "--walks", 1, "--epochs", 1] if number else call(write_edge_list, lists, edges)
        return Contender(title, command, call(f1_scores, model, labels), prepare)

    contenders = [ours("wordvane at PecanPy's settings", 0, *biases, *AS_PECANPY), ours("wordvane's defaults", 1)]
    if "pecanpy" in setup.programs:
        output = setup.scratch / f"{name}.npz"
        command = [setup.programs["pecanpy"], "--input", edges, "--output", output, "--mode", "SparseOTF", *biases]
        contenders.append(Contender("PecanPy", [*command, "--workers", setup.threads], call(f1_scores, output, labels)))
    return contenders


def cases(setup: Setup) -> dict[str, list[Contender]]:
    found: dict[str, list[Contender]] = {"graph-walks": []}
    for edges in (1_250_000, 2_500_000, 5_000_000, 10_000_000):
        path = setup.scratch / f"edges{edges}.txt"
        command, prepare = call(read_and_walk, path, edges, setup.threads), call(write_random_graph, edges, path)
        found["graph-walks"].append(Contender(f"wordvane, {edges:,} edges", command, prepare=prepare))
    if setup.sets and (folder := setup.sets.parent / "tasks" / "graphs").is_dir():
        found["graph-blogcatalog"] = classification(
            setup, "bc", folder / "bc_adjlist.txt", folder / "bc_labels.txt", 0.25
        )
        found["graph-cora"] = classification(setup, "cora", folder / "cora_edgelist.txt", folder / "cora_labels.txt", 1)
    return found
