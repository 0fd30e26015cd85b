"""A vector for each text, beside a loop over gensim's get_mean_vector."""

import itertools
import time
from pathlib import Path
from typing import Any

from benchmarks.harness import Contender, Setup, call

WORDS, WORDS_A_TEXT, WORDS_IN_SHORT_TEXT = 3_000_000, 30, 10
SHORT_SHARE = 5  # in a short run gensim embeds one text in this many


def read_words(corpus: str) -> list[str]:
    with Path(corpus).open(encoding="utf-8") as file:
        return list(itertools.islice((word for line in file for word in line.split()), WORDS))


def make_vectors(corpus: str, path: str, dim: int) -> None:
    """Random vectors for the corpus's vocabulary, since their values do not affect the time."""
    import numpy as np

    import wordvane

    read = wordvane.Corpus(corpus, progress=False)
    matrix = np.random.default_rng(1).standard_normal((len(read.words), dim), np.float32)
    wordvane.Vectors(read.words, matrix, counts=read.counts, tokenizer=read.tokenizer).save(path)


def embedder(library: str, path: str) -> Any:
    """The function to time, with the vocabulary indexed and the kernels loaded."""
    import numpy as np

    import wordvane

    vectors = wordvane.load(path, mmap=False)
    if library == "wordvane":
        vectors.embed([" ".join(vectors.words[:100])] * 2000)
        return vectors.embed
    mean = wordvane.to_gensim(vectors).get_mean_vector
    # gensim is spared all tokenising but str.split, and the normalising that it does by default.
    return lambda texts: np.array(
        [mean(text.split() if isinstance(text, str) else text, pre_normalize=False) for text in texts]
    )


def embed_all(library: str, corpus: str, path: str, kind: str, share: int) -> dict[str, float]:
    words, embed = read_words(corpus), embedder(library, path)
    size = WORDS_IN_SHORT_TEXT if kind == "one" else WORDS_A_TEXT
    texts = [words[start : start + size] for start in range(0, len(words), size * share)]
    given = texts if kind == "tokens" else [" ".join(text) for text in texts]
    calls = [[text] for text in given[:20_000]] if kind == "one" else [given]
    started = time.perf_counter()
    for batch in calls:
        embed(batch)
    seconds = time.perf_counter() - started
    figures = {"seconds": seconds, "texts/s": sum(map(len, calls)) / seconds}
    return figures | {"skipped_seconds": seconds * (share - 1)}


def cases(setup: Setup) -> dict[str, list[Contender]]:
    found = {}
    for kind, dim in (("texts", 100), ("tokens", 100), ("one", 100), ("texts", 300)):
        path = setup.scratch / f"embed-{dim}.safetensors"
        share = SHORT_SHARE if setup.short and kind != "one" else 1
        prepare = call(make_vectors, setup.corpus, path, dim)
        found[f"embed-{kind}" + ("" if dim == 100 else f"-{dim}")] = [
            Contender("wordvane", call(embed_all, "wordvane", setup.corpus, path, kind, 1), prepare=prepare),
            Contender("gensim", call(embed_all, "gensim", setup.corpus, path, kind, share)),
        ]
    return found
