"""What further training keeps and what it gains: on a small text, and on a large one."""

import csv
from pathlib import Path

from benchmarks.harness import Contender, Setup, call, wordvane

METHODS = {
    "skipgram": (),
    "cbow": ("--method", "cbow"),
    "glove": ("--method", "glove"),
    "subwords": ("--subwords", "--epochs", 3),
}


def _analogies(model, sets: str) -> float:
    import wordvane

    return 100 * wordvane.evaluate(model, Path(sets, "questions-words.txt"), top_words=30_000)[0].value


def small_text(path: str, sets: str, start: str, threads: int) -> dict[str, float]:
    """Banking77's training queries are the new text. Its task is scored by logistic regression on mean vectors."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    import wordvane

    parts = []
    for name in ("train", "test"):
        with Path(sets).with_name("tasks").joinpath("banking77", f"{name}.csv").open(newline="") as file:
            parts += zip(*list(csv.reader(file))[1:], strict=True)
    texts, labels, test_texts, test_labels = map(list, parts)
    before = wordvane.load(path)
    options = {"update": before}
    if start == "pretrained":  # as from a published file: no counts and no context vectors
        options = {"pretrained": wordvane.Vectors(before.words, before.matrix), "keep_vocabulary": True}
    figures = {}
    for name, model in (("before", before), ("after", wordvane.train(texts, **options, threads=threads))):
        classifier = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=500))
        accuracy = classifier.fit(model.embed(texts), labels).score(model.embed(test_texts), test_labels)
        figures |= {f"analogy {name}": _analogies(model, sets), f"Banking77 {name}": 100 * accuracy}
    return figures


def second_half(corpus: str, sets: str, method: str, threads: int) -> dict[str, float]:
    import wordvane

    lines = Path(corpus).read_text("utf-8").splitlines()
    before = wordvane.train(lines[: len(lines) // 2], method, threads=threads)
    after = wordvane.train(lines[len(lines) // 2 :], update=before, threads=threads)
    return {"analogy before": _analogies(before, sets), "analogy after": _analogies(after, sets)}


def cases(setup: Setup) -> dict[str, list[Contender]]:
    if not setup.sets or not setup.sets.with_name("tasks").is_dir():
        return {}
    path, threads = setup.scratch / "earlier.safetensors", setup.threads
    found = {
        f"updates-small-{name}": [
            Contender(
                f"wordvane {start}",
                call(small_text, path, setup.sets, start, threads),
                prepare=wordvane("train", setup.corpus, "-o", path, *flags) if start == "update" else None,
            )
            for start in ("update", "pretrained")[: 2 if name == "skipgram" else 1]
        ]
        for name, flags in METHODS.items()
    }
    return found | {
        "updates-large": [
            Contender(f"wordvane {method}", call(second_half, setup.corpus, setup.sets, method, threads))
            for method in ("skipgram", "cbow", "glove")
        ],
    }
