"""The same gensim program under `wordvane.gensim` and under gensim: training on token lists, and single calls."""

import contextlib
import time
import timeit
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.harness import Contender, Setup, call
from benchmarks.quality import scoring

LIBRARIES = {"wordvane": "wordvane.gensim.models", "gensim": "gensim.models"}
MODELS = {"skipgram": ("Word2Vec", {"sg": 1}), "cbow": ("Word2Vec", {}), "fasttext": ("FastText", {})}
FIRST_WORDS = 4_000_000  # the cases that start with whole- take the whole corpus
SIZES = {"calls": (1000, 50), "calls-large": (100_000, 100)}
SECONDS_A_CALL = 0.1


def token_lists(corpus: str, most: int | None) -> list[list[str]]:
    sentences, words = [], 0
    with Path(corpus).open(encoding="utf-8") as file:
        for line in file:
            sentences.append(line.split())
            if most and (words := words + len(sentences[-1])) >= most:
                break
    return sentences


def train(library: str, model: str, corpus: str, most: int | None, workers: int, path: str) -> dict[str, float]:
    """The time of the one call, with every default. A tiny call before it loads the library's compiled code."""
    name, options = MODELS[model]
    kind, sentences = getattr(import_module(LIBRARIES[library]), name), token_lists(corpus, most)
    kind(sentences[:20], vector_size=4, min_count=1, workers=workers, **options)
    started, processor = time.perf_counter(), time.process_time()
    trained = kind(sentences, workers=workers, **options)
    figures = {"seconds": time.perf_counter() - started, "CPU seconds": time.process_time() - processor}
    trained.wv.save_word2vec_format(path, binary=True)
    return figures


def _missing(kv: Any) -> None:
    with contextlib.suppress(KeyError):
        kv["unheard"]


def _calls(library: str, size: int, dim: int) -> dict[str, Callable[[], object]]:
    import numpy as np

    models = import_module(LIBRARIES[library])
    words = [f"word{row}" for row in range(size)]
    model = models.Word2Vec(vector_size=dim, min_count=1)
    model.build_vocab_from_freq(dict(zip(words, range(size, 0, -1), strict=True)))
    model.wv.vectors = model.syn1neg = np.random.default_rng(0).standard_normal((size, dim), np.float32) / 10
    lines = [words[start : start + 20] for start in range(0, 1000, 10)] * 3
    ngrams = models.FastText(lines, vector_size=dim, min_count=1, bucket=20_000, epochs=1).wv
    documents = [models.doc2vec.TaggedDocument(line, [tag]) for tag, line in enumerate(lines)]
    doc2vec = models.Doc2Vec(documents, dm=0, vector_size=dim, min_count=1)
    phrases = models.Phrases(lines, min_count=2, threshold=30)
    frozen, preprocess = (
        phrases.freeze(),
        import_module(LIBRARIES[library].replace("models", "utils")).simple_preprocess,
    )
    kv, some = model.wv, words[:1000:100]
    (a, b, c, *_), vector, text = some, kv.vectors[7].copy(), "The quick brown fox, aged 12, jumps over a lazy dog." * 3
    return {
        "model.wv": lambda: model.wv,
        "vectors": lambda: kv.vectors,
        "key_to_index": lambda: kv.key_to_index[a],
        "index_to_key": lambda: kv.index_to_key[5],
        "len": lambda: len(kv),
        "in": lambda: a in kv,
        "not in": lambda: "unheard" in kv,
        "kv[word]": lambda: kv[a],
        "kv[row]": lambda: kv[5],
        "kv[10 words]": lambda: kv[some],
        "KeyError": lambda: _missing(kv),
        "get_index": lambda: kv.get_index(a),
        "get_vecattr": lambda: kv.get_vecattr(a, "count"),
        "set_vecattr": lambda: kv.set_vecattr(a, "count", 7),
        "unit vector": lambda: kv.get_vector(a, norm=True),
        "get_mean_vector": lambda: kv.get_mean_vector(some),
        "similarity": lambda: kv.similarity(a, b),
        "n_similarity": lambda: kv.n_similarity(some[:5], some[5:]),
        "most_similar": lambda: kv.most_similar(a),
        "similar_by_vector": lambda: kv.similar_by_vector(vector),
        "analogy": lambda: kv.most_similar([b, c], [a]),
        "3CosMul": lambda: kv.most_similar_cosmul([b, c], [a]),
        "to_given": lambda: kv.most_similar_to_given(a, some),
        "doesnt_match": lambda: kv.doesnt_match(some),
        "distances": lambda: kv.distances(a, some),
        "rank": lambda: kv.rank(a, b),
        "predict_output_word": lambda: model.predict_output_word(some),
        "fastText word": lambda: ngrams[a],
        "from n-grams": lambda: ngrams["unheard"],
        "dv[tag]": lambda: doc2vec.dv[5],
        "infer_vector": lambda: doc2vec.infer_vector(lines[0]),
        "phrases[tokens]": lambda: phrases[lines[0]],
        "frozen[tokens]": lambda: frozen[lines[0]],
        "simple_preprocess": lambda: preprocess(text),
        "kv[word] = vector": lambda: kv.__setitem__(c, vector),
    }


def time_calls(library: str, size: int, dim: int) -> dict[str, float]:
    """Microseconds of processor time for each call, as the best of five rounds. "seconds" is their sum."""
    warnings.simplefilter("ignore", DeprecationWarning)
    figures = {}
    for name, function in _calls(library, size, dim).items():
        number = 1 + int(SECONDS_A_CALL / 5 / min(timeit.repeat(function, number=1, repeat=3)))
        figures[name] = 1e6 * min(timeit.repeat(function, timer=time.process_time, number=number)) / number
    return {"seconds": sum(figures.values()) / 1e6, **figures}


def cases(setup: Setup) -> dict[str, list[Contender]]:
    def training(library: str, model: str, most: int | None) -> Contender:
        path = setup.scratch / f"{library}.bin"
        return Contender(
            library, call(train, library, model, setup.corpus, most, setup.threads, path), scoring(path, setup)
        )

    found = {
        f"{prefix}compat-{model}": [training(library, model, most) for library in LIBRARIES]
        for prefix, most in (("", FIRST_WORDS), ("whole-", None))
        for model in MODELS
    }
    return found | {
        f"compat-{name}": [Contender(library, call(time_calls, library, *size)) for library in LIBRARIES]
        for name, size in SIZES.items()
    }
