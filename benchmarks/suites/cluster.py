"""Training on local Dask workers of one thread each: the gain in time, the scores, and what a sweep costs."""

import time
from pathlib import Path

from benchmarks.harness import Contender, Setup, call, wordvane
from benchmarks.quality import scoring

METHODS = ("glove", "skipgram")


def warm_up(method: str) -> None:
    import wordvane

    lines = [" ".join(f"w{line * word % 97}" for word in range(12)) for line in range(500)]
    wordvane.train(lines, method, cluster="local", workers=2, epochs=1)
    wordvane.train(Path(__file__), method, cluster="local", workers=1, epochs=1, min_count=1)


def _training(setup: Setup, method: str, workers: int | None, epochs: int | None = None) -> Contender:
    path = setup.scratch / f"{method}-{workers}.safetensors"
    flags = (
        ["--cluster", "local", "--workers", workers, "--threads", workers] if workers else ["--threads", setup.threads]
    )
    command = wordvane("train", setup.corpus, "-o", path, "--method", method, *flags)
    name = f"{workers} worker{'s' * (workers > 1)}" if workers else "one machine"
    return Contender(
        f"wordvane, {name}",
        command + (["--epochs", epochs] if epochs else []),
        scoring(path, setup),
        call(warm_up, method),
    )


def costs(corpus: str, method: str, workers: int, epochs: int | None = 3) -> dict[str, float]:
    """The bytes that the workers send and the CPU time that they take, all together, for each stage."""
    import wordvane
    from wordvane.backends.cluster.local import local_cluster

    def meters(dask_worker) -> tuple[float, float]:
        return dask_worker.transfer_outgoing_bytes_total / 1e6, time.process_time()

    def note(event) -> None:
        if event.unit and (event.done == event.total or event.stage == "Training"):
            megabytes, seconds = map(sum, zip(*client.run(meters).values(), strict=True))
            marks.setdefault(event.stage, []).append((megabytes, seconds, time.process_time(), event.total))

    marks: dict[str, list[tuple[float, ...]]] = {}
    with local_cluster([1] * workers) as client:
        wordvane.train(Path(__file__), method, cluster=client, epochs=1, min_count=1, progress=False)  # loads kernels
        note(wordvane.progress.Event("Start", 0, 0, "words"))
        model = wordvane.train(corpus, method, cluster=client, epochs=epochs, progress=note)
    (start,), (read,), counted, training = (marks[stage] for stage in ("Start", "Reading", "Counting", "Training"))
    first, last, sweeps = training[1], training[-1], len(training) - 2  # the first sweep includes handing out the rows
    return {
        "million words": model.origin["corpus_words"] / 1e6,
        "MB of context rows": model.context_vectors.nbytes / 1e6,
        "reading CPU s": read[1] - start[1],
        "counting CPU s": counted[-1][1] - read[1],
        "counting MB": counted[-1][0] - read[0],
        "sweeps an epoch": (sweeps + 1) / len(model.losses),
        "million cells or words": last[3] / len(model.losses) / 1e6,
        "sweep CPU s": (last[1] - first[1]) / sweeps,
        "sweep MB": (last[0] - first[0]) / sweeps,
        "sweep scheduler CPU s": (last[2] - first[2]) / sweeps,
    }


def growth(corpus: str, scratch: str, window: int, parts: int) -> dict[str, float]:
    """The vocabulary and the cells of every `parts`th line."""
    import itertools

    import wordvane

    sample = Path(scratch, "sample.txt")
    with Path(corpus).open("rb") as lines, sample.open("wb") as kept:
        kept.writelines(itertools.islice(lines, 0, None, parts))
    read = wordvane.Corpus(sample, progress=False)
    cells = wordvane.cooccurrences(read, window=window, progress=False).nnz
    return {"million words": read.tokens / 1e6, "vocabulary": len(read.words), "million cells": cells / 1e6}


def same_counts(corpus: str, workers: int) -> dict[str, float]:
    import numpy as np

    import wordvane

    options = {"window": 10, "weighting": "harmonic", "progress": False}
    spread = wordvane.cooccurrences(corpus, cluster="local", workers=workers, **options)
    alone = wordvane.cooccurrences(corpus, **options)
    same = all(np.array_equal(getattr(spread, part), getattr(alone, part)) for part in ("indptr", "indices", "data"))
    return {"million cells": spread.nnz / 1e6, "same": same}


def cases(setup: Setup) -> dict[str, list[Contender]]:
    corpus, found = setup.corpus, {}
    for method in METHODS:
        found[f"cluster-{method}"] = [_training(setup, method, workers) for workers in (2, 1)]
        found[f"cluster-{method}-scores"] = [
            _training(setup, method, workers, 2 if setup.short else None) for workers in (None, 4, 16)
        ]
    found["cluster-counts"] = [
        Contender(f"wordvane, {count} workers", call(same_counts, corpus, count)) for count in (2, 4)
    ]
    found["cluster-costs"] = [
        Contender(f"wordvane, {method} on {workers}", call(costs, corpus, method, workers))
        for method in METHODS
        for workers in (1, 2, 4, 16)
    ]
    found["cluster-growth"] = [
        Contender(f"wordvane, 1/{parts}", call(growth, corpus, setup.scratch, 10, parts)) for parts in (1, 4, 16)
    ]
    return found
