"""The top 10 of each of a million items, approximately and exactly."""

import time
from pathlib import Path

from benchmarks.harness import Contender, Setup, call

ITEMS, COPIES, SHARED_WORDS, SAMPLE = 1_000_000, 16, 1000, 8192


def make_items(corpus: str, path: str, threads: int, items: int) -> None:
    """Train a catalogue with a long tail: each use of a word, but for the commonest, is one of its copies at random."""
    import numpy as np

    import wordvane

    if Path(path).exists():
        return
    words = np.asarray(wordvane.Corpus(corpus, min_count=1, progress=False).ids, np.int64)
    words = words[words >= 0][: 20 * items]
    copies = np.random.default_rng(0).integers(COPIES, size=len(words)) * (words >= SHARED_WORDS)
    sessions = (words * COPIES + copies)[: len(words) // 100 * 100].reshape(-1, 100)
    model = wordvane.train(sessions, items=False, min_count=1, max_words=items, dim=100, epochs=5, threads=threads)
    model.with_matrix(model.matrix).save(path)


def all_neighbours(path: str, threads: int, exact: bool) -> dict[str, float]:
    """The exact search answers a sample of the queries. The approximate one includes building and tuning its index."""
    import numpy as np
    from threadpoolctl import threadpool_limits

    import wordvane
    from wordvane.vectors.approximate import import_faiss

    import_faiss()
    threadpool_limits(threads)
    vectors = wordvane.load(path, mmap=False)
    sample = np.random.default_rng(1).choice(len(vectors), SAMPLE, replace=False)[: SAMPLE if exact else SAMPLE // 4]
    queries = [vectors.words[row] for row in sample]
    started = time.perf_counter()
    truth = vectors.neighbours(queries).rows
    seconds = time.perf_counter() - started
    if exact:
        return {"items": len(vectors), "seconds": seconds, "skipped_seconds": seconds * (len(vectors) / SAMPLE - 1)}
    started = time.perf_counter()
    found = vectors.neighbours(exact=False)
    seconds = time.perf_counter() - started
    checked = (found.rows[sample][:, :, None] == truth[:, None]).any(axis=1).mean()
    return {"items": len(vectors), "seconds": seconds, "reported recall": found.recall, "checked recall": checked}


def cases(setup: Setup) -> dict[str, list[Contender]]:
    path = setup.scratch / "items.safetensors"
    prepare = call(make_items, setup.corpus, path, setup.threads, ITEMS)
    return {
        "neighbours-million": [
            Contender("wordvane, approximate", call(all_neighbours, path, setup.threads, False), prepare=prepare),
            Contender("wordvane, exact", call(all_neighbours, path, setup.threads, True)),
        ]
    }
