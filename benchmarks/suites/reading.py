"""Tables and integer arrays to ids. The inputs are made from the corpus, or drawn at random."""

import csv
import json
import time
from pathlib import Path
from typing import Any

from benchmarks.harness import Contender, Setup, call

FIELDS = ["id", "created", "status", "text"]
WORDS_A_ROW = {"": 1_000_000, "-short": 16}  # a paragraph to a row, or the length of a tweet
WALKS = (1_000_000, 40)
NODES = {"": 100_000, "-large": 1_000_000}
EVENTS = 5_000_000


def write_table(corpus: str, path: str, words_a_row: int, most_bytes: int) -> None:
    with Path(corpus).open(encoding="utf-8") as source:
        lines = map(str.split, source.readlines(most_bytes))
    texts = (words[at : at + words_a_row] for words in lines for at in range(0, len(words), words_a_row))
    # The comma makes CSV quote the cell.
    rows = ([number, "2024-01-31", "open", " ".join(text) + ","] for number, text in enumerate(texts))
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        if path.endswith(".csv"):
            csv.writer(file).writerow(FIELDS)
            csv.writer(file).writerows(rows)
        else:
            file.writelines(json.dumps(dict(zip(FIELDS, row, strict=True))) + "\n" for row in rows)


def timed_read(source: Any, threads: int, **options: Any) -> float:
    import wordvane

    for warm_up in (["load the kernels"] * 5, [[1, 2]]):
        wordvane.Corpus(warm_up, progress=False)
    started = time.perf_counter()
    wordvane.Corpus(source, threads=threads, progress=False, **options)
    return time.perf_counter() - started


def read_table(path: str, threads: int) -> dict[str, float]:
    seconds = timed_read(path, threads)
    return {"seconds": seconds, "MB/s": Path(path).stat().st_size / 1e6 / seconds}


def read_walks(nodes: int, threads: int) -> dict[str, float]:
    import numpy as np

    walks = np.random.default_rng(0).integers(nodes, size=WALKS)
    seconds = timed_read(walks, threads)
    return {"seconds": seconds, "M items/s": walks.size / 1e6 / seconds}


def read_events(threads: int) -> dict[str, float]:
    import numpy as np
    import pyarrow

    draw = np.random.default_rng(0).integers
    sizes = {"user": EVENTS // 20, "time": 2**40, "item": 100_000}
    table = pyarrow.table({name: draw(size, size=EVENTS) for name, size in sizes.items()})
    seconds = timed_read(table, threads, group_by="user", order_by="time")
    return {"seconds": seconds, "M items/s": EVENTS / 1e6 / seconds}


def cases(setup: Setup) -> dict[str, list[Contender]]:
    found = {}
    for kind in ("csv", "jsonl"):
        for suffix, words in WORDS_A_ROW.items():
            path = setup.scratch / f"table.{kind}"
            prepare = call(write_table, setup.corpus, path, words, 40_000_000 if setup.short else -1)
            found[f"read-{kind}{suffix}"] = [
                Contender("wordvane", call(read_table, path, setup.threads), None, prepare)
            ]
    for suffix, nodes in NODES.items():
        found[f"read-walks{suffix}"] = [Contender("wordvane", call(read_walks, nodes, setup.threads))]
    found["read-events"] = [Contender("wordvane", call(read_events, setup.threads))]
    return found
