"""Skip-gram and CBOW, from text to a saved model."""

import time
from pathlib import Path
from typing import Any

from benchmarks.harness import Contender, Setup, call, wordvane
from benchmarks.quality import scoring
from benchmarks.training import ours

STANDARD = {"dim": 100, "window": 5, "negative": 5, "epochs": 5, "sample": 1e-3}
SHAPES = {"": {}, "-300": {"dim": 300}, "-wide": {"window": 10, "negative": 15}}


def train_gensim(corpus: str, path: str, options: dict[str, Any], short: bool, in_pieces: bool) -> dict[str, float]:
    from gensim.models.word2vec import LineSentence, Word2Vec

    model = Word2Vec(**options)
    text = {"corpus_iterable": LineSentence(corpus)} if in_pieces else {"corpus_file": corpus}
    model.build_vocab(**text)
    epochs, started = 1 if short else options["epochs"], time.perf_counter()
    model.train(**text, total_words=model.corpus_total_words, epochs=epochs)
    seconds = time.perf_counter() - started
    model.wv.save_word2vec_format(path, binary=True)
    return {"skipped_seconds": seconds * (options["epochs"] - epochs)}


def gensim(setup: Setup, method: str, options: dict[str, Any], *, in_pieces: bool = False) -> Contender:
    """In its fastest mode, `corpus_file`, unless long lines must be read `in_pieces`."""
    path = setup.scratch / "gensim.bin"
    theirs = {"vector_size" if key == "dim" else key: value for key, value in options.items()}
    theirs |= {"sg": method == "skipgram", "workers": setup.threads}
    command = call(train_gensim, setup.corpus, path, theirs, setup.short, in_pieces)
    return Contender("gensim", command, None if setup.short else scoring(path, setup))


def train_fasttext(corpus: str, path: str, threads: int, short: bool) -> dict[str, float]:
    import fasttext

    def seconds(epochs: int) -> float:
        started = time.perf_counter()
        model = fasttext.train_unsupervised(corpus, epoch=epochs, thread=threads, verbose=0)
        if not short:
            model.save_model(path)
        return time.perf_counter() - started

    if not short:
        return {"seconds": seconds(5)}
    set_up, one_epoch = seconds(0), seconds(1)
    return {"seconds": one_epoch, "skipped_seconds": 4 * (one_epoch - set_up)}


def phrases_gensim(corpus: str, path: str) -> None:
    from gensim.models.phrases import Phrases
    from gensim.models.word2vec import LineSentence

    frozen = Phrases(LineSentence(corpus)).freeze()
    with Path(path).open("w", encoding="utf-8") as file:
        file.writelines(" ".join(frozen[line]) + "\n" for line in LineSentence(corpus))


def compiled(setup: Setup, name: str, *flags: object) -> list[Contender]:
    """A program with word2vec.c's flags, if its path was given."""
    if name not in setup.programs:
        return []
    path = setup.scratch / f"{name}.bin"
    command = [setup.programs[name], "-train", setup.corpus, "-output", path, "-binary", 1, "-threads", setup.threads]
    command += ["-size", 100, "-window", 5, "-negative", 5, "-iter", 5, "-sample", 1e-3, "-min-count", 5, *flags]
    return [Contender(name, command, scoring(path, setup))]


def read_corpus(corpus: str, threads: int) -> dict[str, float]:
    import wordvane

    wordvane.Corpus(["load the kernels"] * 5, progress=False)
    started = time.perf_counter()
    wordvane.Corpus(corpus, threads=threads, progress=False)
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "MB/s": Path(corpus).stat().st_size / 1e6 / seconds}


def cases(setup: Setup) -> dict[str, list[Contender]]:
    found = {}
    for suffix, shape in SHAPES.items():
        options = STANDARD | shape
        # Skip-gram runs at gensim's rate, so that only the implementations differ.
        for method, rate in (("skipgram", {"learning_rate": 0.025}), ("cbow", {})):
            found[method + suffix] = [ours(setup, method, options | rate), gensim(setup, method, options)]
    found["cbow"] += compiled(setup, "word2vec", "-cbow", 1)
    found["defaults"] = [
        ours(setup, "skipgram", {}),
        *compiled(setup, "psgnscc"),
        ours(setup, "cbow", {}, "wordvane cbow"),
    ]
    found["reproducible"] = [
        ours(setup, "skipgram", STANDARD | {"reproducible": True}),
        gensim(setup, "skipgram", STANDARD),
        ours(setup, "skipgram", {"reproducible": True}, "wordvane at its defaults"),
    ]
    found["threads"] = [
        ours(setup, "skipgram", STANDARD),
        ours(setup, "skipgram", STANDARD | {"threads": 1}, "wordvane, 1 thread"),
    ]
    for method in ("skipgram", "cbow"):
        common = {key: value for key, value in STANDARD.items() if key != "negative"}
        found[f"{method}-hierarchical"] = [
            ours(setup, method, common | {"objective": "hierarchical"}),
            gensim(setup, method, common | {"hs": 1, "negative": 0}),
        ]
    path = setup.scratch / "fasttext.bin"
    fasttext = call(train_fasttext, setup.corpus, path, setup.threads, setup.short)
    found["subwords"] = [
        ours(setup, "skipgram", {"subwords": True}),
        Contender("fastText", fasttext, None if setup.short else scoring(path, setup)),
    ]
    found["position-weights"] = [
        ours(setup, "cbow", {"window": 10, "position_weights": True}),
        ours(setup, "cbow", {"window": 10}, "wordvane without them"),
    ]
    found["best"] = [ours(setup, None, {"preset": "best"})]
    phrases = wordvane(
        "phrases", setup.corpus, "-o", setup.scratch / "joined.txt", "--phrase-passes", 1, "--threads", setup.threads
    )
    found["phrases"] = [
        Contender("wordvane", phrases, prepare=phrases),
        Contender("gensim", call(phrases_gensim, setup.corpus, setup.scratch / "joined.txt")),
    ]
    found["read-text"] = [Contender("wordvane", call(read_corpus, setup.corpus, setup.threads))]
    similar = wordvane("similar", setup.scratch / "wordvane.safetensors", "the")
    found["similar"] = [Contender("wordvane", similar, prepare=ours(setup, "cbow", {"epochs": 1}).command)]
    return found
