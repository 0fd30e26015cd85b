"""Each main method and gensim's counterpart, timed after the imports, which gain nothing from threads."""

import pkgutil
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Command, Contender, Setup, call
from benchmarks.quality import scoring
from benchmarks.suites import doc2vec, topics, word2vec
from benchmarks.training import train_briefly

OURS, GENSIM = "wordvane", "gensim"
MOST_HALVES = 4000


def train_ours(corpus: str, path: str, options: dict[str, Any]) -> dict[str, float]:
    import wordvane

    train_briefly(options)
    wordvane.Corpus(corpus, threads=options["threads"], progress=False)  # the reader's kernels, and the file's pages
    started = time.perf_counter()
    wordvane.train(corpus, progress=False, **options).save(path)
    return {"seconds": time.perf_counter() - started}


def after_import(name: str, *arguments: object) -> dict[str, float]:
    import gensim.models  # noqa: F401

    function, started = pkgutil.resolve_name(name), time.perf_counter()
    figures = function(*arguments) or {}
    return {
        "seconds": time.perf_counter() - started,
        "skipped_seconds": figures.get("skipped_seconds", 0),
    }


def _gensim(setup: Setup, score: Command | None, function: Callable[..., object], *arguments: object) -> Contender:
    command = call(after_import, f"{function.__module__}:{function.__name__}", *arguments)
    return Contender(GENSIM, command, None if setup.short else score)


def _ours(
    setup: Setup, method: str, score: Callable[[Path], Command | None] | None = None, **options: Any
) -> Contender:
    path, options = setup.scratch / "ours.safetensors", {"method": method, "threads": setup.threads, **options}
    return Contender(
        OURS, call(train_ours, setup.corpus, path, options), score(path) if score else scoring(path, setup)
    )


def _word2vec(method: str, setup: Setup) -> list[Contender]:
    path, options = setup.scratch / "gensim.bin", dict(word2vec.STANDARD)
    ours = _ours(setup, method, **options)
    options |= {"vector_size": options.pop("dim"), "sg": method == "skipgram", "workers": setup.threads}
    arguments = setup.corpus, path, options, setup.short, False
    return [ours, _gensim(setup, scoring(path, setup), word2vec.train_gensim, *arguments)]


def subwords_gensim(corpus: str, path: str, threads: int, epochs: int, skipped: int) -> dict[str, float]:
    from gensim.models.fasttext import FastText, save_facebook_model

    model = FastText(sg=1, workers=threads)
    model.build_vocab(corpus_file=corpus)
    started = time.perf_counter()
    model.train(corpus_file=corpus, total_words=model.corpus_total_words, epochs=epochs)
    seconds = time.perf_counter() - started
    save_facebook_model(model, path)
    return {"skipped_seconds": seconds / epochs * skipped}


def _subwords(setup: Setup) -> list[Contender]:
    path, epochs = setup.scratch / "gensim-subwords.bin", word2vec.STANDARD["epochs"]
    done = 1 if setup.short else epochs
    return [
        _ours(setup, "skipgram", subwords=True, **word2vec.STANDARD),
        _gensim(setup, scoring(path, setup), subwords_gensim, setup.corpus, path, setup.threads, done, epochs - done),
    ]


def _alone(method: str, setup: Setup) -> list[Contender]:
    return [_ours(setup, method)]


def _lda(setup: Setup) -> list[Contender]:
    training, held_out, path = (setup.scratch / name for name in ("training.txt", "held-out.txt", "gensim.npz"))
    score, part = lambda model: call(topics.perplexity, model, held_out), topics.SHORT_PART if setup.short else 1
    ours = _ours(replace(setup, corpus=training), "lda", score, dim=topics.TOPICS, tokenizer="whitespace")
    return [
        replace(ours, prepare=call(topics.split_corpus, setup.corpus, training, held_out, 1)),
        _gensim(setup, score(path), topics.lda_gensim, training, path, setup.threads, part),
    ]


def write_halves(corpus: str, path: str) -> None:
    """Each half of each line becomes a document."""
    with Path(corpus).open("rb") as lines, Path(path).open("wb") as halves:
        for words in map(bytes.split, lines):
            if middle := len(words) // 2:
                halves.write(b" ".join(words[:middle]) + b"\n" + b" ".join(words[middle:]) + b"\n")


def other_half_found(path: str) -> dict[str, float]:
    """How often a first half's nearest second half is its own, among the first documents."""
    import numpy as np

    import wordvane

    rows = (np.load(path) if path.endswith(".npy") else wordvane.load(path).documents.matrix)[:MOST_HALVES]
    rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    nearest = (rows[::2] @ rows[1::2].T).argmax(axis=1)
    return {"other half found, %": 100 * float(np.mean(nearest == np.arange(len(nearest))))}


def _doc2vec(setup: Setup) -> list[Contender]:
    halves, path = setup.scratch / "halves.txt", setup.scratch / "gensim.npy"
    score, epochs = partial(call, other_half_found), doc2vec.GENSIM_EPOCHS
    ours = _ours(
        replace(setup, corpus=halves), "doc2vec", score, epochs=epochs, sample=0, min_count=2, train_words=False
    )
    return [
        replace(ours, prepare=call(write_halves, setup.corpus, halves)),
        _gensim(setup, score(path), doc2vec.train_gensim, halves, path, setup.threads, 1 if setup.short else epochs),
    ]


def read_gensim(corpus: str) -> None:
    """It counts words on one thread, whatever it is given."""
    from gensim.models import Word2Vec

    Word2Vec().scan_vocab(corpus_file=corpus)


def _reading(setup: Setup) -> list[Contender]:
    command = call(word2vec.read_corpus, setup.corpus, setup.threads)
    return [Contender(OURS, command, prepare=command), _gensim(setup, None, read_gensim, setup.corpus)]


# Ours comes first. gensim has no GloVe, and does not factorise co-occurrence counts.
CASES: dict[str, Callable[[Setup], list[Contender]]] = {
    "skipgram": partial(_word2vec, "skipgram"),
    "cbow": partial(_word2vec, "cbow"),
    "subwords": _subwords,
    **{method: partial(_alone, method) for method in ("glove", "ppmi", "svd")},
    "lda": _lda,
    "doc2vec": _doc2vec,
    "reading": _reading,
}
