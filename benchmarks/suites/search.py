"""Search beside bm25s: ranking quality on three kinds of data, and a million short documents.

The sets are tasks/scifact, tasks/banking77 and tasks/stsb in the folder that holds the --sets folder. The defaults
were chosen on the training parts, and only the test parts are scored here.
"""

import csv
import gzip
import itertools
import json
import math
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.harness import Contender, Setup, call, wordvane

DOCUMENTS, WORDS_A_DOCUMENT, QUERIES = 1_000_000, 12, 300
OURS, OUR_BM25, PEER = "wordvane", "wordvane, BM25 alone", "bm25s with stems"

Task = tuple[list[str], list[str], list[set[int]]]  # documents, queries, and the relevant documents of each query


def rows_of(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def scifact(folder: Path) -> Task:
    with gzip.open(folder / "corpus.jsonl.gz") as file:
        papers = list(map(json.loads, file))
    row = {paper["_id"]: place for place, paper in enumerate(papers)}
    claims = {one["_id"]: one["text"] for one in map(json.loads, (folder / "queries.jsonl").read_bytes().splitlines())}
    relevant = defaultdict(set)
    for claim, *_, paper, grade in map(str.split, (folder / "qrels-test.tsv").read_text().splitlines()):
        if grade.isdecimal() and int(grade):
            relevant[claim].add(row[paper])
    return [f"{one['title']}\n{one['text']}" for one in papers], [claims[one] for one in relevant], [*relevant.values()]


def banking77(folder: Path) -> Task:
    """Each test question searches the training questions for those of its intent."""
    known, asked = rows_of(folder / "train.csv")[1:], rows_of(folder / "test.csv")[1:]
    by_intent = defaultdict(set)
    for row, (_, intent) in enumerate(known):
        by_intent[intent].add(row)
    return [text for text, _ in known], [text for text, _ in asked], [by_intent[intent] for _, intent in asked]


def stsb(folder: Path) -> Task:
    """The first sentence of each test pair rated 4 or more searches the second sentences of all parts for its own."""
    parts = [rows_of(folder / f"stsb-en-{part}.csv") for part in ("train", "dev", "test")]
    documents = list(dict.fromkeys(second for part in parts for _, second, _ in part))
    row, relevant = {text: place for place, text in enumerate(documents)}, defaultdict(set)
    for first, second, rating in parts[-1]:
        if float(rating) >= 4 and first not in row:
            relevant[first].add(row[second])
    return documents, list(relevant), list(relevant.values())


def searcher(library: str, documents: list[str], threads: int) -> tuple[Any, Callable[[str], list[int]]]:
    """An index, and the function from a query to the rows of its ten best documents."""
    if library == PEER:
        import bm25s
        import Stemmer

        options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
        index = bm25s.BM25()
        index.index(bm25s.tokenize(documents, **options), show_progress=False)

        def search(query: str) -> list[int]:
            words = bm25s.tokenize(query, return_ids=False, **options)
            return index.retrieve(words, k=10, show_progress=False)[0][0].tolist()

        return index, search
    from wordvane import Index

    ours = Index(documents, vectors=library == OURS, threads=threads, progress=False)
    ours.warm_up()  # which counts as indexing
    return ours, lambda query: [row for row, _ in ours.search(query)]


def ndcg(found: list[int], relevant: set[int]) -> float:
    gains = [1 / math.log2(rank + 2) for rank in range(10)]
    return sum(gain for gain, row in zip(gains, found, strict=False) if row in relevant) / sum(gains[: len(relevant)])


TASKS = {"scifact": scifact, "banking77": banking77, "stsb": stsb}


def quality(library: str, folder: str, threads: int) -> dict[str, float]:
    documents, queries, relevant = TASKS[Path(folder).name](Path(folder))
    search = searcher(library, documents, threads)[1]
    return {"nDCG@10": statistics.mean(map(ndcg, map(search, queries), relevant))}


def write_documents(corpus: str, path: str) -> None:
    """Consecutive runs of the corpus's words. A short corpus is read again."""

    def words() -> Any:
        while True:
            with Path(corpus).open(encoding="utf-8") as file:
                yield from (word for line in file for word in line.split())

    if not Path(path).exists():
        stream = words()
        with Path(path).open("w", encoding="utf-8") as file:
            file.writelines(" ".join(itertools.islice(stream, WORDS_A_DOCUMENT)) + "\n" for _ in range(DOCUMENTS))


def million(library: str, path: str, saved: str, threads: int) -> dict[str, float]:
    """Time the indexing, and then queries of one to eight words from random documents."""
    with Path(path).open(encoding="utf-8") as file:
        documents = list(file)
    chance = random.Random(1)
    queries = [" ".join(text.split()[: chance.randint(1, 8)]) for text in chance.sample(documents, QUERIES)]
    started = time.perf_counter()
    index, search = searcher(library, documents, threads)
    figures, times = {"seconds": time.perf_counter() - started, "CPU seconds": time.process_time()}, []
    for query in queries:
        started = time.perf_counter()
        search(query)
        times.append(1000 * (time.perf_counter() - started))
    figures["CPU ms a query"] = 1000 * (time.process_time() - figures["CPU seconds"]) / QUERIES
    index.save(saved)
    size = sum(file.stat().st_size for file in [Path(saved), *Path(saved).glob("*")]) / 1e6
    slow = statistics.quantiles(times, n=20)[-1]
    return figures | {"median query ms": statistics.median(times), "95th centile ms": slow, "file MB": size}


def prepare_million(library: str, corpus: str, path: str, saved: str | None, threads: int) -> None:
    """Write the documents and fill the kernel cache, or with `saved` make that index unless it is there."""
    write_documents(corpus, path)
    if saved is None:
        searcher(library, Path(path).read_text("utf-8").splitlines()[:10_000], threads)
    elif not Path(saved).exists():
        million(library, path, saved, threads)


def open_and_search(saved: str, query: str) -> None:
    import bm25s
    import Stemmer

    words = bm25s.tokenize(query, stopwords="en", stemmer=Stemmer.Stemmer("english"), return_ids=False)
    bm25s.BM25.load(saved, mmap=True).retrieve(words, k=10)


def cases(setup: Setup) -> dict[str, list[Contender]]:
    found, libraries, threads = {}, (OURS, OUR_BM25, PEER), setup.threads
    for name in TASKS:
        if setup.sets and (folder := setup.sets.parent / "tasks" / name).is_dir():
            runs = {library: call(quality, library, folder, threads) for library in libraries}
            found[f"search-{name}"] = [
                Contender(library, run, prepare=run if library == OURS else None) for library, run in runs.items()
            ]
    path, query = setup.scratch / "million.txt", "the history of the french language"
    saved = {library: setup.scratch / f"index-{place}.safetensors" for place, library in enumerate(libraries)}
    found["search-million"] = [
        Contender(
            library,
            call(million, library, path, saved[library], threads),
            prepare=call(prepare_million, library, setup.corpus, path, None, threads),
        )
        for library in libraries
    ]
    commands = {OURS: wordvane("search", saved[OURS], query), PEER: call(open_and_search, saved[PEER], query)}
    found["search-million-command"] = [
        Contender(library, command, prepare=call(prepare_million, library, setup.corpus, path, saved[library], threads))
        for library, command in commands.items()
    ]
    return found
