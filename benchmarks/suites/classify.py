"""Classifying texts, beside tf-idf with a linear SVM and beside fastText. The data is in `tasks/`, next to the sets."""

import csv
import gzip
import json
import os
import random
import re
import time
from pathlib import Path
from typing import Any

from benchmarks.harness import Contender, Setup, call

# fastText's "tuned" settings: 25 epochs, bigrams, and these. Its own tutorial uses one-against-all for the tags.
TUNED = {"banking77": {"lr": 1.0}, "cooking": {"lr": 0.5, "loss": "ova"}, "imdb": {"lr": 0.5}}
EPOCHS, SHORT_EPOCHS = 25, 3
FEW_LABELS, DRAWS = 500, 3
COOKING_TRAINING = 12_404
BULK_CHARACTERS = 30_000_000  # the test texts are repeated up to about this size
COMPARED_TEXTS = 3000
# fastText's files to predict with: the data, its training options, and how it is quantised.
LIKE_LANGUAGE_ID = {"lr": 1.0, "loss": "hs", "dim": 16, "minn": 2, "maxn": 4, "wordNgrams": 1}
FILES = {
    "banking77": ("banking77", TUNED["banking77"], None),
    "cooking": ("cooking", TUNED["cooking"], None),
    "imdb": ("imdb", TUNED["imdb"], None),
    "subwords": ("banking77", LIKE_LANGUAGE_ID, None),
    "subwords-ftz": ("banking77", LIKE_LANGUAGE_ID, {"cutoff": 20_000, "qnorm": True}),
}

Examples = tuple[list[str], list[list[str]]]


def read(folder: str, name: str, part: str) -> Examples:
    root = Path(folder, name)
    if name == "banking77":
        with (root / f"{part}.csv").open(encoding="utf-8", newline="") as file:
            pairs = [(row["text"], [row["category"]]) for row in csv.DictReader(file)]
    elif name == "imdb":
        with gzip.open(root / f"{part}.jsonl.gz") as file:
            pairs = [(row["text"], [row["label"]]) for row in map(json.loads, file)]
    else:
        lines = (root / "cooking.stackexchange.txt").read_text("utf-8").strip().split("\n")
        lines = lines[:COOKING_TRAINING] if part == "train" else lines[COOKING_TRAINING:]
        pairs = [(re.sub(r"__label__\S+ ", "", line), re.findall(r"__label__(\S+)", line)) for line in lines]
    return [text for text, _ in pairs], [labels for _, labels in pairs]


def spaced(text: str) -> str:
    """As fastText's tutorial prepares text. This is never timed."""
    return " ".join(re.sub(r"([.!?,'/()])", r" \1 ", text.lower()).split())


def write_lines(folder: str, name: str, path: str) -> None:
    pairs = list(zip(*read(folder, name, "train"), strict=True))
    random.Random(0).shuffle(pairs)
    lines = (" ".join([*(f"__label__{label}" for label in labels), spaced(text)]) + "\n" for text, labels in pairs)
    Path(path).write_text("".join(lines), "utf-8")


def fit_wordvane(examples: Examples, unlabelled: list[str], threads: int) -> Any:
    import wordvane

    texts, labels = examples
    flat = labels if max(map(len, labels)) > 1 else [own[0] for own in labels]
    return wordvane.Classifier(threads=threads).fit(texts, flat, unlabelled)


def fit_sklearn(examples: Examples) -> Any:
    """A function from texts to their likeliest labels."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    (texts, labels), tfidf = examples, TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    if max(map(len, labels)) == 1:
        return make_pipeline(tfidf, LinearSVC()).fit(texts, [own[0] for own in labels]).predict
    tags = MultiLabelBinarizer()
    pipeline = make_pipeline(tfidf, OneVsRestClassifier(LinearSVC())).fit(texts, tags.fit_transform(labels))
    return lambda asked: tags.classes_[pipeline.decision_function(asked).argmax(axis=1)]


def fit_fasttext(lines: str, threads: int, options: dict[str, Any]) -> Any:
    import fasttext

    return fasttext.train_supervised(lines, thread=threads, verbose=0, **{"epoch": EPOCHS, "wordNgrams": 2} | options)


def fasttext_top(model: Any, texts: list[str]) -> tuple[list[list[str]], list[Any]]:
    return model.f.multilinePredict([f"{text}\n" for text in texts], 1, 0.0, "strict")


def quality(guesses: Any, truth: list[list[str]], confidences: Any = None) -> dict[str, float]:
    """Accuracy or precision at 1, and the expected calibration error over ten bins of equal size. Both in per cent."""
    import numpy as np

    right = np.array([guess in own for guess, own in zip(guesses, truth, strict=True)])
    figures = {"right %": 100 * right.mean()}
    if confidences is not None:
        confidences = np.ravel(confidences).astype(float)
        bins = np.array_split(np.argsort(confidences), 10)
        figures["calibration error %"] = 100 * np.mean([abs(right[at].mean() - confidences[at].mean()) for at in bins])
    return figures


def wordvane_quality(classifier: Any, test: Examples) -> dict[str, float]:
    guesses, confidences = zip(*(top[0] for top in classifier.predict_top(test[0], 1)), strict=True)
    return quality(guesses, test[1], confidences)


def train(library: str, folder: str, name: str, lines: str, threads: int, epochs: int) -> dict[str, float]:
    """The time runs from before the library is imported and the file is read until the model is trained."""
    started = time.perf_counter()
    if library == "fastText":
        model = fit_fasttext(lines, threads, TUNED[name] | {"epoch": epochs})
    else:
        examples = read(folder, name, "train")
        model = fit_wordvane(examples, [], threads) if library == "wordvane" else fit_sklearn(examples)
    figures, test = {"seconds": time.perf_counter() - started}, read(folder, name, "test")
    if library != "fastText":
        return figures | (wordvane_quality(model, test) if library == "wordvane" else quality(model(test[0]), test[1]))
    if epochs < EPOCHS:
        return figures | {"skipped_seconds": figures["seconds"] * (EPOCHS / epochs - 1)}
    labels, confidences = fasttext_top(model, list(map(spaced, test[0])))
    return figures | quality([own[0].removeprefix("__label__") for own in labels], test[1], confidences)


def few_labels(library: str, folder: str, name: str, threads: int) -> dict[str, float]:
    """The mean of a few random draws of labelled texts. The other training texts are unlabelled."""
    import statistics

    (texts, labels), test, results = read(folder, name, "train"), read(folder, name, "test"), []
    for seed in range(DRAWS):
        order = random.Random(seed).sample(range(len(texts)), len(texts))
        drawn = [texts[at] for at in order[:FEW_LABELS]], [labels[at] for at in order[:FEW_LABELS]]
        if library == "wordvane":
            results.append(
                wordvane_quality(fit_wordvane(drawn, [texts[at] for at in order[FEW_LABELS:]], threads), test)
            )
        else:
            results.append(quality(fit_sklearn(drawn)(test[0]), test[1]))
    return {key: statistics.fmean(result[key] for result in results) for key in results[0]}


def make_models(folder: str, case: str, lines: str, ours: str, theirs: str, threads: int) -> None:
    """Also fills the kernel cache. A few epochs are enough for fastText, since they do not change its speed later."""
    import wordvane

    name, options, quantising = FILES[case]
    write_lines(folder, name, lines)
    model = fit_fasttext(lines, threads, options | {"epoch": SHORT_EPOCHS if name == "imdb" else EPOCHS})
    if quantising:
        model.quantize(**quantising)
    model.save_model(theirs)
    if case == name:
        fit_wordvane(read(folder, name, "train"), [], threads).save(ours)
    for path in (ours, theirs) if case == name else (theirs,):
        wordvane.Classifier.load(path).predict(read(folder, name, "test")[0][:100])


def predict(library: str, folder: str, name: str, path: str, threads: int) -> dict[str, float]:
    """The likeliest label of each text, with its probability. "seconds" includes loading the model."""
    texts = list(map(spaced, read(folder, name, "test")[0]))
    texts *= max(BULK_CHARACTERS // sum(map(len, texts)), 1)
    started = time.perf_counter()
    if library == "fastText":
        import fasttext

        model = fasttext.load_model(path)
        loaded = time.perf_counter()
        fasttext_top(model, texts)
    else:
        import wordvane

        model = wordvane.Classifier.load(path, threads=threads)
        model.predict(texts[:1])
        loaded = time.perf_counter()
        list(model.answer_batches(model.batches(texts)))
    now = time.perf_counter()
    return {"seconds": now - started, "of which loading": loaded - started, "texts/s": len(texts) / (now - loaded)}


def agreement(folder: str, name: str, path: str) -> dict[str, float]:
    """The largest difference from any probability that fastText gives, and the share of equal first labels."""
    import fasttext

    import wordvane

    texts = list(map(spaced, read(folder, name, "test")[0][:COMPARED_TEXTS]))
    theirs, ours = fasttext.load_model(path), wordvane.Classifier.load(path)
    columns, worst = {f"__label__{label}": place for place, label in enumerate(ours.classes_)}, 0.0
    for text, row in zip(texts, ours.predict_proba(texts).tolist(), strict=True):
        worst = max(
            worst, *(abs(row[columns[label]] - p) for p, label in theirs.f.predict(f"{text}\n", -1, 0, "strict"))
        )
    first = quality([f"__label__{label}" for label in ours.predict(texts)], fasttext_top(theirs, texts)[0])
    return {"largest difference": worst, "same label %": first["right %"]}


def cases(setup: Setup) -> dict[str, list[Contender]]:
    if not setup.sets or not (folder := setup.sets.parent / "tasks").is_dir():
        return {}
    found, threads = {}, setup.threads
    # With fewer than 10 threads, fastText leaves a part of its matrix as malloc gave it. This makes that zeros.
    zeroed = ["env", "MALLOC_PERTURB_=255"] if os.name == "posix" else []
    warm = call(few_labels, "wordvane", folder, "banking77", threads)
    for name in TUNED:
        lines, epochs = setup.scratch / f"{name}.txt", SHORT_EPOCHS if setup.short else EPOCHS
        run = {
            one: call(train, one, folder, name, lines, threads, epochs) for one in ("wordvane", "tf-idf", "fastText")
        }
        found[f"classify-{name}"] = [
            Contender("wordvane", run["wordvane"], prepare=warm),
            Contender("tf-idf and LinearSVC", run["tf-idf"]),
            Contender("fastText, tuned", [*zeroed, *run["fastText"]], prepare=call(write_lines, folder, name, lines)),
        ]
    for name in ("banking77", "imdb"):
        found[f"classify-{name}-{FEW_LABELS}"] = [
            Contender("wordvane", call(few_labels, "wordvane", folder, name, threads)),
            Contender("tf-idf and LinearSVC", call(few_labels, "tf-idf", folder, name, threads)),
        ]
    ours, theirs, lines = (setup.scratch / name for name in ("classifier.safetensors", "fasttext.bin", "lines.txt"))
    for case, (name, _, _) in FILES.items():
        own = [Contender("wordvane", call(predict, "wordvane", folder, name, ours, threads))] if case == name else []
        found[f"classify-predict-{case}"] = [
            *own,
            Contender(
                "wordvane, fastText's file",
                call(predict, "wordvane", folder, name, theirs, threads),
                score=call(agreement, folder, name, theirs),
                prepare=[*zeroed, *call(make_models, folder, case, lines, ours, theirs, threads)],
            ),
            Contender("fastText", call(predict, "fastText", folder, name, theirs, threads)),
        ]
    return found
