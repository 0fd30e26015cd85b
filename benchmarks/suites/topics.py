"""LSA, PLSA and LDA, from text to a saved model."""

import itertools
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.harness import Contender, Setup, call
from benchmarks.quality import scoring
from benchmarks.training import ours

TOPICS, MIN_COUNT = 100, 5
HELD_OUT_EVERY, MOST_HELD_OUT = 20, 2000  # lines
SHORT_PART = 20  # in a short run, slow peers train on one document or sweep in this many
SWEEPS = 100


def count_sklearn(corpus: str) -> tuple[list[str], Any]:
    """The vocabulary that wordvane would choose, commonest first, and the documents' counts of it."""
    import numpy as np
    from sklearn.feature_extraction.text import CountVectorizer

    vectorizer = CountVectorizer(analyzer=str.split, dtype=np.float32)
    with Path(corpus).open(encoding="utf-8") as lines:
        counts = vectorizer.fit_transform(lines)
    totals = counts.sum(axis=0).A1
    kept = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals >= MIN_COUNT)]
    return vectorizer.get_feature_names_out()[kept].tolist(), counts[:, kept]


def lsa_sklearn(corpus: str, path: str, threads: int) -> None:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfTransformer
    from threadpoolctl import threadpool_limits

    import wordvane

    words, counts = count_sklearn(corpus)
    with threadpool_limits(threads):
        model = TruncatedSVD(TOPICS, random_state=1).fit(TfidfTransformer().fit_transform(counts))
    wordvane.Vectors(words, model.components_.T).save(path)


def split_corpus(corpus: str, training: str, held_out: str, every: int) -> None:
    with Path(corpus).open("rb") as lines, Path(training).open("wb") as kept, Path(held_out).open("wb") as held:
        for number, line in enumerate(itertools.islice(lines, 0, None, every)):
            (kept if number % HELD_OUT_EVERY else held).write(line)


def _finish(path: str, words: list[str], topics: Any, seconds: float, part: int) -> dict[str, float]:
    import numpy as np

    np.savez(path, words=np.frombuffer("\n".join(words).encode(), np.uint8), topics=topics)
    return {"skipped_seconds": seconds * (part - 1)}


def lda_gensim(corpus: str, path: str, threads: int, part: int) -> dict[str, float]:
    from collections import Counter

    from gensim.corpora import Dictionary
    from gensim.models import LdaMulticore

    texts = [line.split() for line in Path(corpus).read_text("utf-8").splitlines()]
    words = Dictionary([[word for word, count in Counter(itertools.chain(*texts)).items() if count >= MIN_COUNT]])
    model = LdaMulticore(None, TOPICS, words, workers=threads, eval_every=None, random_state=1)
    started = time.perf_counter()
    model.update([words.doc2bow(text) for text in texts[::part]])
    seconds = time.perf_counter() - started
    return _finish(path, [words[at] for at in range(len(words))], model.get_topics(), seconds, part)


def lda_sklearn(corpus: str, path: str, threads: int, part: int) -> dict[str, float]:
    from sklearn.decomposition import LatentDirichletAllocation

    words, counts = count_sklearn(corpus)
    counts = counts[::part]
    # One online pass, in batches as large as gensim's. Unlike `fit`, `partial_fit` does not score the corpus.
    model = LatentDirichletAllocation(
        TOPICS, batch_size=2000, learning_offset=1, total_samples=counts.shape[0], n_jobs=threads, random_state=1
    )
    if part > 1:
        model.partial_fit(counts[:2])  # setting up is not scaled up
    started = time.perf_counter()
    model.partial_fit(counts)
    return _finish(path, words, model.components_, time.perf_counter() - started, part)


def lda_tomotopy(corpus: str, path: str, threads: int, part: int) -> dict[str, float]:
    import tomotopy

    model = tomotopy.LDAModel(k=TOPICS, min_cf=MIN_COUNT, seed=1)
    with Path(corpus).open(encoding="utf-8") as lines:
        for line in lines:
            model.add_doc(line.split())
    model.train(0)
    started = time.perf_counter()
    model.train(SWEEPS // part, workers=threads)
    seconds = time.perf_counter() - started
    return _finish(path, list(model.used_vocabs), [model.get_topic_word_dist(k) for k in range(TOPICS)], seconds, part)


def perplexity(path: str, held_out: str) -> dict[str, float]:
    """Document completion: fit each held-out line's mixture on its even words, and predict the odd ones."""
    import numpy as np

    import wordvane

    if path.endswith(".npz"):
        saved = np.load(path)
        words, topics = saved["words"].tobytes().decode().split("\n"), saved["topics"]
    else:
        model = wordvane.load(path)
        words, topics = model.words, model.topic_words
    chances = np.ascontiguousarray((topics / topics.sum(axis=1, keepdims=True, dtype=np.float64)).T)
    rows = {word: row for row, word in enumerate(words)}
    lines, logs = Path(held_out).read_text("utf-8").splitlines(), []
    for line in lines[:: len(lines) // MOST_HELD_OUT + 1]:
        text = chances[[rows[word] for word in line.split() if word in rows]]
        mixture = np.full(len(topics), 1 / len(topics))
        for _ in range(30):
            mixture = 0.1 + mixture * (1 / (text[::2] @ mixture) @ text[::2])
            mixture /= mixture.sum()
        logs.append(np.log(text[1::2] @ mixture))
    return {"perplexity": float(np.exp(-np.concatenate(logs).mean()))}


def lda_race(setup: Setup, every: int, part: int) -> list[Contender]:
    """All train on one line in `every`, less the held-out ones. A peer that did a `part` of its work is not scored."""
    training, held_out = setup.scratch / "training.txt", setup.scratch / "held-out.txt"
    contenders = []
    for name, options in {"wordvane": {}, "wordvane, counts": {"term_weighting": "count"}}.items():
        score = call(perplexity, setup.scratch / f"{name}.safetensors", held_out)
        contender = ours(replace(setup, corpus=training), "lda", {"tokenizer": "whitespace", **options}, name)
        contenders.append(replace(contender, score=score))
    contenders[0] = replace(contenders[0], prepare=call(split_corpus, setup.corpus, training, held_out, every))
    for name, peer in {"gensim": lda_gensim, "scikit-learn": lda_sklearn, "tomotopy": lda_tomotopy}.items():
        path = setup.scratch / f"{name}.npz"
        score = call(perplexity, path, held_out) if part == 1 else None
        contenders.append(Contender(name, call(peer, training, path, setup.threads, part), score))
    return contenders


def cases(setup: Setup) -> dict[str, list[Contender]]:
    path = setup.scratch / "scikit-learn.safetensors"
    return {
        "lsa": [
            ours(setup, "lsa", {"term_weighting": "tfidf"}),
            Contender("scikit-learn", call(lsa_sklearn, setup.corpus, path, setup.threads), scoring(path, setup)),
        ],
        "lda": lda_race(setup, 1, SHORT_PART if setup.short else 1),
        "lda-tenth": lda_race(setup, 10, 1),
        "topics-defaults": [ours(setup, method, {}, f"wordvane {method}") for method in ("lsa", "plsa", "lda")],
    }
