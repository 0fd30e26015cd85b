"""Small single calls beside gensim's, in microseconds, on a model so small that the call itself is the cost."""

import contextlib
import time
import timeit
import warnings
from collections.abc import Callable
from typing import Any

from benchmarks.harness import Contender, Setup, call

WORDS, DIM, BUCKETS, SECONDS_A_CALL = 1000, 50, 20_000, 0.1


def _missing(vectors: Any) -> None:
    with contextlib.suppress(KeyError):
        vectors["unheard"]


def _calls(library: str) -> dict[str, Callable[[], object]]:
    import numpy as np

    import wordvane
    from wordvane.text.tokenizer import Tokenizer
    from wordvane.vectors.subwords import Subwords

    words, rng = [f"word{row}" for row in range(WORDS)], np.random.default_rng(0)
    matrix, ngrams = (rng.standard_normal((rows, DIM), np.float32) for rows in (WORDS, BUCKETS))
    v = wordvane.Vectors(words, matrix, tokenizer=Tokenizer("words"))
    composing = wordvane.Vectors(words, matrix, subwords=Subwords(3, 6, BUCKETS, ngrams))
    some = words[::100]
    (a, b, c, *_), text = some, " ".join(some)
    if library == "gensim":
        v, composing = wordvane.to_gensim(v), wordvane.to_gensim(composing)
    alike = {
        "v[word]": lambda: v[a],
        "in": lambda: a in v,
        "KeyError": lambda: _missing(v),
        "from n-grams": lambda: composing["unheard"],
        "similarity": lambda: v.similarity(a, b),
        "most_similar": lambda: v.most_similar(a),
    }
    if library == "gensim":
        return alike | {
            "analogy": lambda: v.most_similar([b, c], [a]),
            "3CosMul": lambda: v.most_similar_cosmul([b, c], [a]),
            "among 10": lambda: v.most_similar_to_given(a, some),
            "odd one out": lambda: v.doesnt_match(some),
            "10 tokens": lambda: v.get_mean_vector(some, pre_normalize=False),
            "10-word text": lambda: v.get_mean_vector(text.split(), pre_normalize=False),
        }
    return alike | {
        "analogy": lambda: v.analogy(a, b, c),
        "3CosMul": lambda: v.analogy(a, b, c, rule="mul"),
        "among 10": lambda: v.most_similar(a, among=some, topn=1),
        "odd one out": lambda: v.odd_one_out(some),
        "10 tokens": lambda: v.embed([some]),
        "10-word text": lambda: v.embed([text]),
    }


def time_calls(library: str) -> dict[str, float]:
    """The best of five rounds for each call, in processor time. "seconds" is their sum."""
    warnings.simplefilter("ignore", DeprecationWarning)
    figures = {}
    for name, function in _calls(library).items():
        number = 1 + int(SECONDS_A_CALL / 5 / min(timeit.repeat(function, number=1)))
        figures[name] = 1e6 * min(timeit.repeat(function, timer=time.process_time, number=number)) / number
    return {"seconds": sum(figures.values()) / 1e6, **figures}


def cases(_: Setup) -> dict[str, list[Contender]]:
    return {"calls": [Contender(library, call(time_calls, library)) for library in ("wordvane", "gensim")]}
