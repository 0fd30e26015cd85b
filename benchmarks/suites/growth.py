"""Every method through the command, on a hundredth of the corpus, on a tenth, on all of it, and on ten copies."""

import itertools
import subprocess
import time
from pathlib import Path

from benchmarks.harness import Contender, Setup, call, wordvane
from benchmarks.training import warm_up

SIZES = {"hundredth": 0.01, "tenth": 0.1, "whole": 1, "tenfold": 10}
# The work of an epoch should follow the text. The automatic number of epochs would hide that.
EPOCHS = dict.fromkeys(("skipgram", "cbow", "glove", "plsa", "lda", "senses"), 1)
METHODS = (*EPOCHS, "svd", "ppmi", "hal", "coals", "hellinger", "lsa")


def resized(corpus: str, scratch: str, size: str) -> Path:
    path, share = Path(scratch, f"{size}.txt"), SIZES[size]
    if not path.exists():
        with path.open("wb") as out:
            for _ in range(max(round(share), 1)):
                with Path(corpus).open("rb") as lines:
                    out.writelines(itertools.islice(lines, 0, None, max(round(1 / share), 1)))
    return path


def seconds_by_size(corpus: str, scratch: str, method: str, threads: int) -> dict[str, float]:
    """`min_count` grows with the copies, so that they have the vocabulary of the whole."""
    figures = {}
    for size, share in SIZES.items():
        flags = ["--method", method, "--threads", threads, "--min-count", 5 * max(round(share), 1)]
        flags += ["--epochs", EPOCHS[method]] if method in EPOCHS else []
        command = wordvane("train", resized(corpus, scratch, size), "-o", Path(scratch, "growth.safetensors"), *flags)
        started = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True)
        figures[size] = time.perf_counter() - started
    return figures | {"seconds": sum(figures.values())}


def cases(setup: Setup) -> dict[str, list[Contender]]:
    return {
        "growth": [
            Contender(
                f"wordvane {method}",
                call(seconds_by_size, setup.corpus, setup.scratch, method, setup.threads),
                prepare=warm_up(method=method),
            )
            for method in METHODS
        ]
    }
