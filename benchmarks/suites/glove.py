"""GloVe and its counting, beside Stanford's programs (--program.glove: the folder that their makefile builds)."""

import os
import re
import subprocess
import time
from pathlib import Path

from benchmarks.harness import Contender, Setup, call
from benchmarks.quality import scores, scoring
from benchmarks.training import ours, warm_up

WINDOW, EPOCHS, BUDGET = 10, 15, "300MB"
STANDARD = {"dim": 100, "window": WINDOW, "x_max": 10, "epochs": EPOCHS, "tokenizer": "whitespace"}
_CELLS_A_PIECE = 1 << 22
_WARM_UP = warm_up(method="glove", memory=1)  # so that it spills


def _stanford(build: str, scratch: str, name: str, source: object, target: str, *flags: object) -> str:
    """Run one of Stanford's programs in the scratch folder, and return its log."""
    with Path(scratch, str(source)).open("rb") as given, Path(scratch, target).open("wb") as made:
        command = [Path(build, name), "-verbose", "0", *map(str, flags)]
        return subprocess.run(
            command, stdin=given, stdout=made, stderr=subprocess.PIPE, cwd=scratch, check=True
        ).stderr.decode()


def count_stanford(build: str, corpus: str, scratch: str) -> dict[str, float]:
    _stanford(build, scratch, "vocab_count", corpus, "vocab.txt", "-min-count", 5)
    started = time.perf_counter()
    _stanford(build, scratch, "cooccur", corpus, "counts.bin", "-vocab-file", "vocab.txt", "-window-size", WINDOW)
    _stanford(build, scratch, "shuffle", "counts.bin", "shuffled.bin", "-seed", 1)
    return {"seconds": time.perf_counter() - started}


def train_stanford(build: str, corpus: str, scratch: str, threads: int, short: bool) -> dict[str, float]:
    figures = {"counting seconds": count_stanford(build, corpus, scratch)["seconds"]}
    flags = ["-input-file", "shuffled.bin", "-vocab-file", "vocab.txt", "-save-file", "stanford", "-vector-size", 100]
    flags += ["-x-max", 10, "-threads", threads, "-seed", 1]

    def timed(epochs: int) -> tuple[float, str]:
        started = time.perf_counter()
        log = _stanford(build, scratch, "glove", os.devnull, "glove.log", *flags, "-iter", epochs)
        return time.perf_counter() - started, log

    seconds, log = timed(1 if short else EPOCHS)
    if not short:
        return figures | {"loss": float(re.findall(r"cost: (\S+)", log)[-1])}
    overhead, _ = timed(0)  # starting and saving, which a full run does only once
    return figures | {"skipped_seconds": (seconds - overhead) * (EPOCHS - 1) - overhead}


def _counts(corpus: str, threads: int, memory: str | None):
    import wordvane

    options = {"threads": threads, "memory": memory, "progress": False}
    read = wordvane.Corpus(corpus, tokenizer="whitespace", **options)
    return read.words, wordvane.cooccurrences(read, window=WINDOW, weighting="harmonic", **options)


def count(corpus: str, threads: int, memory: str | None) -> dict[str, float]:
    return {"million cells": _counts(corpus, threads, memory)[1].nnz / 1e6}


def difference_from_stanford(corpus: str, scratch: str, threads: int) -> dict[str, float]:
    """The greatest relative difference between a cell of Stanford's and ours, in millionths."""
    import numpy as np

    words, matrix = _counts(corpus, threads, None)
    index = {word: at for at, word in enumerate(words)}
    lines = Path(scratch, "vocab.txt").read_bytes().decode().split("\n")[:-1]
    ids = np.array([0, *(index[line.rpartition(" ")[0]] for line in lines)], np.int32)
    records, worst = np.memmap(Path(scratch, "counts.bin"), "<i4,<i4,<f8", "r"), 0.0
    for start in range(0, len(records), _CELLS_A_PIECE):
        piece = records[start : start + _CELLS_A_PIECE]
        worst = max(worst, np.abs(matrix[ids[piece["f0"]], ids[piece["f1"]]] / piece["f2"] - 1).max())
    return {"million cells": len(records) / 1e6, "extra cells": len(records) - matrix.nnz, "millionths": 1e6 * worst}


def same_counts(corpus: str, threads: int) -> dict[str, float]:
    import numpy as np

    tight, free = (_counts(corpus, threads, memory)[1] for memory in (BUDGET, None))
    return {"same": all(np.array_equal(getattr(tight, a), getattr(free, a)) for a in ("indptr", "indices", "data"))}


def quality(path: str, sets: str | None, same_as: str | None) -> dict[str, float]:
    import wordvane

    model = wordvane.load(path)
    figures = {"loss": model.losses[-1]} | (scores(path, sets) if sets else {})
    return figures | ({"same": model.matrix.tobytes() == wordvane.load(same_as).matrix.tobytes()} if same_as else {})


def _glove(setup: Setup, name: str, options: dict[str, object], same_as: str | None = None) -> Contender:
    path, other = (stem and setup.scratch / f"{stem}.safetensors" for stem in (name, same_as))
    command = ours(setup, "glove", options, name).command
    return Contender(name, command, call(quality, path, None if same_as else setup.sets, other), _WARM_UP)


def cases(setup: Setup) -> dict[str, list[Contender]]:
    corpus, scratch, threads = setup.corpus, setup.scratch, setup.threads
    counting = Contender("wordvane", call(count, corpus, threads, None), prepare=_WARM_UP)
    tight = f"wordvane, {BUDGET}"
    found = {
        "glove": [_glove(setup, "wordvane", STANDARD), _glove(setup, tight, STANDARD | {"memory": BUDGET}, "wordvane")],
        "glove-defaults": [_glove(setup, "wordvane", {})],
        "counting": [
            counting,
            Contender(tight, call(count, corpus, threads, BUDGET), call(same_counts, corpus, threads)),
        ],
    }
    if build := setup.programs.get("glove"):
        score = None if setup.short else scoring(scratch / "stanford.txt", setup)
        found["glove"].append(
            Contender("Stanford", call(train_stanford, build, corpus, scratch, threads, setup.short), score)
        )
        difference = call(difference_from_stanford, corpus, scratch, threads)
        found["counting"].append(Contender("Stanford", call(count_stanford, build, corpus, scratch), difference))
    return found
