"""Doc2vec beside gensim's and tf-idf: speed and accuracy on IMDB, and quality on short texts and in search.

The sets are tasks/imdb, tasks/banking77 and tasks/scifact in the folder that holds the --sets folder. The defaults were
chosen on the training parts, and only the test parts are scored here.
"""

import gzip
import json
import re
import statistics
import time
from pathlib import Path
from typing import Any

from benchmarks.harness import Contender, Setup, call
from benchmarks.suites.search import ndcg, rows_of, scifact

GENSIM_EPOCHS, IMDB_TRAINING_TEXTS = 10, 25_000
OURS, TFIDF = "wordvane", "tf-idf"
VARIANTS = {
    OURS: {},
    f"{OURS}, train_words=False": {"train_words": False},
    f"{OURS}, train_words=True": {"train_words": True},
    f"{OURS}, min_count=2": {"min_count": 2},
}


def write_reviews(folder: str, path: str) -> None:
    """IMDB's training and then its test reviews, split into words, since gensim does no tokenising."""
    if Path(path).exists():
        return
    reviews = []
    for part in ("train", "test"):
        with gzip.open(Path(folder, f"{part}.jsonl.gz")) as file:
            reviews += map(json.loads, file)
    lines = (" ".join(re.findall(r"\w+(?:'\w+)*", one["text"].replace("<br />", " ").lower())) for one in reviews)
    Path(path).write_text("".join(f"{line}\n" for line in lines), "utf-8")
    Path(f"{path}.labels").write_text("\n".join(one["label"] for one in reviews))


def prepare_imdb(folder: str, path: str, threads: int) -> None:
    """Write the reviews, and fill the kernel cache."""
    import wordvane

    write_reviews(folder, path)
    wordvane.train(path, "doc2vec", epochs=1, threads=threads, progress=False)


def train_ours(path: str, output: str, threads: int, options: dict[str, Any]) -> dict[str, float]:
    import numpy as np

    import wordvane

    np.save(output, wordvane.train(path, "doc2vec", threads=threads, progress=False, **options).documents.matrix)
    return {"CPU seconds": time.process_time()}


def train_gensim(path: str, output: str, threads: int, epochs: int) -> dict[str, float]:
    """With `corpus_file`, which is gensim's fastest way to read."""
    import numpy as np
    from gensim.models import Doc2Vec

    model = Doc2Vec(dm=0, vector_size=100, sample=0, min_count=2, workers=threads)
    model.build_vocab(corpus_file=path)
    started, cpu_started, skipped = time.perf_counter(), time.process_time(), GENSIM_EPOCHS / epochs - 1
    model.train(
        corpus_file=path, total_examples=model.corpus_count, total_words=model.corpus_total_words, epochs=epochs
    )
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    np.save(output, model.dv.vectors)
    return {"skipped_seconds": skipped * seconds, "CPU seconds": time.process_time() + skipped * cpu_seconds}


def accuracy(known: Any, known_labels: list[str], asked: Any, asked_labels: list[str]) -> dict[str, float]:
    """Logistic regression on dense vectors, and a linear SVM on sparse ones."""
    from scipy.sparse import issparse
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    classifier = LinearSVC() if issparse(known) else LogisticRegression(max_iter=500)
    return {"accuracy": 100 * classifier.fit(known, known_labels).score(asked, asked_labels)}


def tfidf(known: list[str], asked: list[str], longest_ngram: int) -> tuple[Any, Any]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(ngram_range=(1, longest_ngram), sublinear_tf=True)
    return vectorizer.fit_transform(known), vectorizer.transform(asked)


def score_imdb(path: str, vectors: str | None) -> dict[str, float]:
    """The accuracy of the saved vectors, or else of tf-idf."""
    import numpy as np

    labels, cut = Path(f"{path}.labels").read_text().split(), IMDB_TRAINING_TEXTS
    if vectors:
        known, asked = np.split(np.load(vectors), [cut])
    else:
        texts = Path(path).read_text("utf-8").splitlines()
        known, asked = tfidf(texts[:cut], texts[cut:], 2)
    return accuracy(known, labels[:cut], asked, labels[cut:])


def trained_and_inferred(variant: str, known: list[str], asked: list[str], threads: int) -> tuple[Any, Any]:
    import wordvane

    model = wordvane.train(known, "doc2vec", threads=threads, progress=False, **VARIANTS[variant])
    return model.documents.matrix, model.embed(asked, threads=threads)


def banking77(variant: str, folder: str, threads: int) -> dict[str, float]:
    (known, known_labels), (asked, asked_labels) = (
        map(list, zip(*rows_of(Path(folder, f"{part}.csv"))[1:], strict=True)) for part in ("train", "test")
    )
    rows = tfidf(known, asked, 2) if variant == TFIDF else trained_and_inferred(variant, known, asked, threads)
    return accuracy(rows[0], known_labels, rows[1], asked_labels)


def search(variant: str, folder: str, threads: int) -> dict[str, float]:
    from sklearn.metrics.pairwise import cosine_similarity

    known, asked, relevant = scifact(Path(folder))
    rows = tfidf(known, asked, 1) if variant == TFIDF else trained_and_inferred(variant, known, asked, threads)
    found = (-cosine_similarity(rows[1], rows[0])).argsort()[:, :10].tolist()
    return {"nDCG@10": statistics.mean(map(ndcg, found, relevant))}


def imdb_contenders(setup: Setup, folder: Path) -> list[Contender]:
    path, output, threads = setup.scratch / "imdb.txt", setup.scratch / "imdb-{}.npy", setup.threads
    ours, alike, theirs = (str(output).format(name) for name in ("ours", "alike", "gensim"))
    settings = {"epochs": GENSIM_EPOCHS, "sample": 0, "min_count": 2}
    return [
        Contender(
            OURS,
            call(train_ours, path, ours, threads, {}),
            call(score_imdb, path, ours),
            call(prepare_imdb, folder, path, threads),
        ),
        Contender(
            f"{OURS}, gensim's settings",
            call(train_ours, path, alike, threads, settings),
            call(score_imdb, path, alike),
        ),
        Contender(
            "gensim",
            call(train_gensim, path, theirs, threads, 1 if setup.short else GENSIM_EPOCHS),
            None if setup.short else call(score_imdb, path, theirs),
        ),
        Contender(f"{TFIDF}, with its classifier", call(score_imdb, path, None)),
    ]


def cases(setup: Setup) -> dict[str, list[Contender]]:
    found = {}
    if setup.sets and (folder := setup.sets.parent / "tasks" / "imdb").is_dir():
        found["doc2vec-imdb"] = imdb_contenders(setup, folder)
    for name, task in {"banking77": banking77, "scifact": search}.items():
        if setup.sets and (folder := setup.sets.parent / "tasks" / name).is_dir():
            found[f"doc2vec-{name}"] = [
                Contender(variant, call(task, variant, folder, setup.threads)) for variant in (*VARIANTS, TFIDF)
            ]
    return found
