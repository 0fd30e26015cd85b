"""Neighbour queries and the analogy test, on vectors that are already loaded."""

import statistics
import time
from pathlib import Path
from typing import Any

from benchmarks.harness import Contender, Setup, call, wordvane

WORDS, DIM, QUERIES = 400_000, 300, 1000
SHORT_STEP = 10  # with --short, gensim does every tenth query or question


def make_vectors(path: str) -> None:
    import numpy as np

    import wordvane
    from wordvane.vectors.search import Sketch

    Sketch(np.ones((1, 1), np.float32), np.ones(1, np.float32)).ceilings(np.ones(1, np.float32))  # compiles its kernel
    if not Path(path).exists():
        matrix = np.random.default_rng(0).standard_normal((WORDS, DIM), np.float32)
        wordvane.Vectors([f"word{row}" for row in range(WORDS)], matrix).save(path)


def _ready(library: str, path: str, threads: int) -> tuple[Any, list[str]]:
    """Either library's vectors after a first query, which is when gensim computes its norms."""
    from threadpoolctl import threadpool_limits

    import wordvane

    vectors = wordvane.load(path)
    words = vectors.words
    if library == "gensim":
        vectors = wordvane.to_gensim(vectors)
    threadpool_limits(threads)
    vectors.most_similar(words[0])
    return vectors, words


def _timed(started: float, step: int = 1) -> dict[str, float]:
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "skipped_seconds": seconds * (step - 1)}


def many_queries(library: str, path: str, threads: int, step: int, together: bool) -> dict[str, float]:
    """One by one, our time includes making the sketch that speeds up the later ones."""
    vectors, words = _ready(library, path, threads)
    queries, started = words[:: len(words) // QUERIES][:QUERIES], time.perf_counter()
    step = 1 if library == "wordvane" else step
    if library == "wordvane" and together:
        vectors.most_similar_each(queries)
        return _timed(started)
    for word in queries[::step]:
        vectors.most_similar(word)
    return _timed(started, step)


def one_query(library: str, path: str, threads: int) -> dict[str, float]:
    """The median of the first few, which read the whole matrix."""
    vectors, words = _ready(library, path, threads)
    times = []
    for word in words[:: len(words) // 25]:
        started = time.perf_counter()
        vectors.most_similar(word)
        times.append(time.perf_counter() - started)
    return {"seconds": statistics.median(times)}


def analogies(library: str, path: str, threads: int, questions: str, step: int) -> dict[str, float]:
    from wordvane import evaluate

    vectors, _ = _ready(library, path, threads)
    if library == "wordvane":
        started = time.perf_counter()
        (score,) = evaluate(vectors, questions)
        return _timed(started) | {"accuracy": 100 * score.value}
    lines, part = Path(questions).read_text().splitlines(keepends=True), Path(path).with_name("some-questions.txt")
    part.write_text("".join(line for place, line in enumerate(lines) if line[0] == ":" or place % step == 0))
    started = time.perf_counter()
    accuracy, _ = vectors.evaluate_word_analogies(str(part))
    return _timed(started, step) | ({"accuracy": 100 * accuracy} if step == 1 else {})


def cases(setup: Setup) -> dict[str, list[Contender]]:
    large, trained = setup.scratch / "random.safetensors", setup.scratch / "for-analogies.safetensors"
    step = SHORT_STEP if setup.short else 1

    def both(prepare: list[object], function: Any, path: Path, *rest: object) -> list[Contender]:
        ours, theirs = (call(function, library, path, setup.threads, *rest) for library in ("wordvane", "gensim"))
        return [Contender("wordvane", ours, prepare=prepare), Contender("gensim", theirs)]

    found = {
        "queries-1000": both(call(make_vectors, large), many_queries, large, step, True),
        "queries-one-by-one": both(call(make_vectors, large), many_queries, large, step, False),
        "queries-one": both(call(make_vectors, large), one_query, large),
    }
    if setup.sets:
        # Real vectors, since a question takes less work the sooner it is known to be lost.
        training = wordvane("train", setup.corpus, "-o", trained, "--threads", setup.threads)
        found["queries-analogies"] = both(training, analogies, trained, setup.sets / "questions-words.txt", step)
    return found
