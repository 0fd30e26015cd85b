"""What a run costs besides its arithmetic: compiling, reading, starting and saving."""

import os
import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import Contender, Setup, call
from benchmarks.suites.word2vec import read_corpus

FIRST_RUN_WORDS, WIDE_VOCABULARY = 160_000, 800_000


def write_inputs(corpus: str, small: str, wide: str) -> None:
    with Path(corpus).open(encoding="utf-8") as lines, Path(small).open("w", encoding="utf-8") as out:
        words = 0
        while words < FIRST_RUN_WORDS and (line := lines.readline()):
            words += len(line.split())
            out.write(line)
    tokens = [f"word{number}" for number in range(WIDE_VOCABULARY)] * 5
    random.Random(0).shuffle(tokens)
    Path(wide).write_text("".join(" ".join(tokens[at : at + 80]) + "\n" for at in range(0, len(tokens), 80)))


def first_run(corpus: str, path: str, threads: int) -> None:
    with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        from wordvane.cli.app import main

        main(["train", corpus, "-o", path, "--threads", str(threads)])


def outside(corpus: str, path: str, threads: int) -> dict[str, float]:
    """The process's time, less that from the first to the last report of reading, and of training."""
    import wordvane

    times: dict[str, list[float]] = {}
    model = wordvane.train(
        corpus,
        dim=300,
        epochs=1,
        threads=threads,
        progress=lambda event: times.setdefault(event.stage, []).append(time.perf_counter()),
    )
    model.save(path)
    reading, training = (times[stage][-1] - times[stage][0] for stage in ("Reading", "Training"))
    return {"left_out_seconds": reading + training, "reading": reading, "training": training}


def cases(setup: Setup) -> dict[str, list[Contender]]:
    small, wide, path = (setup.scratch / name for name in ("small.txt", "wide.txt", "overheads.safetensors"))
    inputs, threads = call(write_inputs, setup.corpus, small, wide), setup.threads
    reading = Contender("wordvane", call(read_corpus, setup.corpus, threads))
    return {
        "first-run": [Contender("wordvane", call(first_run, small, path, threads), prepare=inputs)],
        "start-and-save": [Contender("wordvane", call(outside, wide, path, threads), prepare=inputs)],
        "read-threads": [
            reading,
            replace(reading, name="wordvane, 1 thread", command=call(read_corpus, setup.corpus, 1)),
        ],
    }
