"""One epoch beside gensim on inputs that nothing was tuned to, made from the start of the corpus."""

import itertools
import random
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.harness import Contender, Setup, call
from benchmarks.suites.word2vec import STANDARD, gensim
from benchmarks.training import ours, train_briefly

WORDS, ITEMS = 2_000_000, 1_000_000


def prepare(corpus: str, path: str, length: int | None, options: dict[str, Any]) -> None:
    """Write lines of this many words, or with no length distinct items, and fill the cache of kernels."""
    if length:
        with Path(corpus).open(encoding="utf-8") as file:
            words = list(itertools.islice(itertools.chain.from_iterable(map(str.split, file)), WORDS))
    else:
        words, length = [f"i{number}" for number in random.Random(1).sample(range(ITEMS), ITEMS)], 10
    lines = (" ".join(words[start : start + length]) + "\n" for start in range(0, len(words), length))
    Path(path).write_text("".join(lines), "utf-8")
    train_briefly(options)


def _race(setup: Setup, length: int | None, method: str = "skipgram", **changes: int) -> list[Contender]:
    path, options = setup.scratch / "unusual.txt", STANDARD | {"epochs": 1} | changes
    first = call(prepare, setup.corpus, path, length, options)
    setup = replace(setup, corpus=path, sets=None)
    # From `corpus_file`, each of gensim's threads trains on only 10,000 words of one endless line.
    peer = gensim(setup, method, options, in_pieces=length == WORDS)
    return [replace(ours(setup, method, options), prepare=first), peer]


def cases(setup: Setup) -> dict[str, list[Contender]]:
    return {
        "unusual-short-lines": _race(setup, 3),
        "unusual-one-line": _race(setup, WORDS),
        "unusual-million-items": _race(setup, None, "cbow", min_count=1),
        **{f"unusual-dim-{dim}": _race(setup, 100, dim=dim) for dim in (7, 50, 300)},
    }
