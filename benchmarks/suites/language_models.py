"""The neural language models, with their defaults, on the first 25,000 lines. The next 2,000 are held out."""

import itertools
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import Contender, Setup, call
from benchmarks.quality import scores
from benchmarks.training import ours

TRAINING_LINES, TEST_LINES = 25_000, 2_000
READING = {"max_words": 10_000, "tokenizer": "whitespace"}
CASES = {"nnlm": {}, "rnnlm": {}, "hlbl": {}, "hlbl-random": {"tree": "random"}}


def split(corpus: str, training: str, test: str) -> None:
    import wordvane

    with Path(corpus).open("rb") as file:
        lines = list(itertools.islice(file, TRAINING_LINES + TEST_LINES))
    cut = len(lines) * TRAINING_LINES // (TRAINING_LINES + TEST_LINES)
    Path(training).write_bytes(b"".join(lines[:cut]))
    Path(test).write_bytes(b"".join(lines[cut:]))
    wordvane.Corpus(test)  # fills the cache of kernels


def quality(path: str, test: str, sets: str | None) -> dict[str, float]:
    import wordvane

    return {"perplexity": wordvane.load(path).perplexity(test)} | (scores(path, sets) if sets else {})


def cases(setup: Setup) -> dict[str, list[Contender]]:
    training, test = setup.scratch / "training.txt", setup.scratch / "test.txt"
    score = call(quality, setup.scratch / "wordvane.safetensors", test, setup.sets)
    prepare, part = call(split, setup.corpus, training, test), replace(setup, corpus=training)
    return {
        name: [Contender("wordvane", ours(part, name.partition("-")[0], READING | options).command, score, prepare)]
        for name, options in CASES.items()
    }
