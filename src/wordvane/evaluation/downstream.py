"""Downstream tasks: classifying texts by their mean word vectors, and predicting the next item of a sequence."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from wordvane.arrays import Array, Longs
from wordvane.errors import WordvaneError
from wordvane.evaluation.options import Scoring, column_names
from wordvane.evaluation.scores import Score, share, share_interval
from wordvane.evaluation.sets import numbered_lines
from wordvane.options import spelled
from wordvane.text.records import TABLE_FORMATS, read_columns
from wordvane.text.tokenizer import Key
from wordvane.training.recommending import split_sequence
from wordvane.vectors.alignment import frequency_ranks
from wordvane.vectors.vectors import Vectors

FOLDS = 5

_STEPS = 500
_TABLES = TABLE_FORMATS.keys() - {".tab"}  # which is read as lines with tabs in them
_FASTTEXT = "__label__"

Example = tuple[Any, str]  # a text or its tokens, and its label


@dataclass(frozen=True)
class LabelledSet:
    name: str
    texts: list[Any]
    labels: list[str]
    held_out: int  # this many of the last texts are the test; 0 asks for cross-validation


@dataclass(frozen=True)
class SequenceSet:
    name: str
    sequences: Sequence[str | list[Key]]


def _is_table(path: Path) -> bool:
    return any(suffix.lower() in _TABLES for suffix in path.suffixes[-2:])


def _plain_label(label: object) -> str:
    """One spelling for equal labels: in NFC, without fastText's prefix, and 1 for the 1.0 that pandas may write."""
    text = unicodedata.normalize("NFC", str(label)).strip().removeprefix(_FASTTEXT)
    return re.sub(r"^(-?\d+)\.0$", r"\1", text)


def _from_lines(path: Path, encoding: str) -> list[Example]:
    lines = numbered_lines(path, encoding)
    halves = [line.split("\t") for _, line in lines]
    if lines and all(len(parts) == 2 for parts in halves):
        label = min((0, 1), key=lambda side: len({parts[side] for parts in halves}))
        return [(parts[1 - label], parts[label].strip()) for parts in halves]
    examples = []
    for place, line in lines:
        first, *text = line.split(maxsplit=1)
        if text and text[0].startswith(_FASTTEXT):
            raise WordvaneError(f"{path}, line {place}: a text can have only one label here. Keep its main one.")
        examples.append(("".join(text), first))
    return examples


def _from_table(path: Path, options: Scoring) -> list[Example]:
    columns = [options.text_column or "text", options.label_column or "label"]
    examples = [(text, label.strip()) for text, label in read_columns(path, columns, options.encoding)]
    for text, label in examples:
        if text and not label:
            raise WordvaneError(f"{path}: the text {text!r:.60} has no label. Label it or remove it.")
    return [example for example in examples if example[1]]


def _examples(source: Path | Iterable[Any], options: Scoring) -> list[Example]:
    if not isinstance(source, Path):
        pairs = list(source)
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise WordvaneError(f"{spelled('labelled')} takes a file, or pairs of a text and its label.")
        for text, label in pairs:
            if label is None or (not isinstance(label, str) and str(label) in ("nan", "<NA>")):
                raise WordvaneError(f"The text {text!r:.60} has no label. Label it or remove it.")
        examples = [(text, label) for text, label in pairs]
    elif options.text_column or options.label_column or _is_table(source):
        examples = _from_table(source, options)
    else:
        examples = _from_lines(source, options.encoding)
    if not examples:
        raise WordvaneError(f"There are no labelled texts in {source if isinstance(source, Path) else 'the list'}.")
    plain = [(text, _plain_label(label)) for text, label in examples]
    return [(text, label.partition(":")[0] if options.coarse_labels else label) for text, label in plain]


def read_labelled(source: Path | Iterable[Any], options: Scoring) -> LabelledSet:
    """The training texts from a file or from pairs, followed by any held-out ones."""
    training = _examples(source, options)
    held_out = [] if options.labelled_test is None else _examples(options.labelled_test, options)
    name = source.name if isinstance(source, Path) else "labelled texts"
    labels = {label for _, label in training}
    if not 2 <= len(labels) <= len(training) / 2:
        raise WordvaneError(
            f"The {len(training):,} texts of {name} have {len(labels):,} different labels, such as "
            f"{training[0][1]!r:.40}. A classifier needs two or more, with several texts each. Start each line with "
            f"its label, or name a table's {spelled('label_column')}."
        )
    if held_out and not labels & {label for _, label in held_out}:
        raise WordvaneError(
            f"No label of {spelled('labelled_test')}, such as {held_out[0][1]!r:.40}, occurs in {name}. "
            "Label both alike."
        )
    if isinstance(options.labelled_test, Path):
        name = options.labelled_test.name
    return LabelledSet(
        name, [text for text, _ in training + held_out], [label for _, label in training + held_out], len(held_out)
    )


def classify(features: Array, labels: Longs, unlabelled: Array) -> Longs:
    """Multinomial logistic regression on standardised features, with a unit Gaussian prior on the weights."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    classes, targets = np.unique(labels, return_inverse=True)
    mean, spread = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    spread[spread == 0] = 1
    standard = (features - mean) / spread
    # The same problem on uncorrelated axes, where it takes far fewer steps.
    variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
    stretch = 1 / np.sqrt(variances.clip(0) + 10 / len(standard))
    inputs = np.column_stack([standard @ (axes * stretch), np.ones(len(standard))])
    prior, cases = np.append(stretch**2, 0)[:, None], np.arange(len(inputs))

    def loss(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(-1, len(classes))
        logs = log_softmax(inputs @ weights, axis=1)
        errors = np.exp(logs)
        errors[cases, targets] -= 1
        value = (prior * weights**2).sum() / 2 - logs[cases, targets].sum()
        return value / len(cases), (inputs.T @ errors + prior * weights).ravel() / len(cases)

    start = np.zeros(inputs.shape[1] * len(classes))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS, "gtol": 1e-5})
    weights = found.x.reshape(-1, len(classes))
    scores = (unlabelled - mean) / spread @ (axes * stretch) @ weights[:-1] + weights[-1]
    return np.asarray(classes[scores.argmax(axis=1)])


def _folds(test: LabelledSet, labels: Longs) -> Longs:
    """Stratified folds. Copies of a text stay together, or the classifier would have seen its test."""
    order = np.random.default_rng(0).permutation(len(labels))
    texts = [unicodedata.normalize("NFC", str(text)) for text in test.texts]
    by_text: dict[str, int] = {}
    for place in order[np.argsort(labels[order], kind="stable")].tolist():
        by_text.setdefault(texts[place], len(by_text) % FOLDS)
    return np.array([by_text[text] for text in texts])


def score_classification(vectors: Vectors, test: LabelledSet) -> Score:
    """Accuracy on the held-out texts, or by cross-validation. Texts without a known word are not scored."""
    features, labels = vectors.embed(test.texts), np.unique(test.labels, return_inverse=True)[1]
    known = features.any(axis=1)
    folds = np.arange(len(labels)) >= len(labels) - test.held_out if test.held_out else _folds(test, labels)
    right, by_majority = [], []
    for fold in [1] if test.held_out else range(FOLDS):
        training, testing = known & (folds != fold), known & (folds == fold)
        if training.any() and testing.any():
            right += (classify(features[training], labels[training], features[testing]) == labels[testing]).tolist()
            by_majority += (labels[testing] == Counter(labels[training].tolist()).most_common(1)[0][0]).tolist()
    return Score(
        name=test.name,
        measure="accuracy",
        value=share(np.array(right, bool)),
        interval=share_interval(np.array(right, bool)),
        scored=len(right),
        cases=test.held_out or len(labels),
        baseline=share(np.array(by_majority, bool)),
    )


def _table_sequences(path: Path, columns: list[str], encoding: str) -> list[list[Key]]:
    """Read the table as training does: as events in these columns, or else with a sequence in each row."""
    from wordvane.text.corpus import Corpus

    names: dict[str, Any] = dict(zip(("group_by", "column", "order_by"), columns, strict=False))
    corpus = Corpus(path, **names, items=True, encoding=encoding, min_count=1, progress=False)
    runs = itertools.groupby(corpus.ids.tolist(), lambda number: number >= 0)
    return [[corpus.words[number] for number in run] for is_sequence, run in runs if is_sequence]


def read_sequences(source: Path | Iterable[str | Iterable[Key]], options: Scoring) -> SequenceSet:
    """A file with a sequence on each line, a table of events, or the sequences themselves."""
    if not isinstance(source, Path):
        items = list(source)
        if not all(isinstance(item, Iterable) for item in items):
            raise WordvaneError(f"{spelled('sequences')} takes a file, or a list of lists such as [[1, 2], [3, 4]].")
        return SequenceSet("sequences", [item if isinstance(item, str) else list(item) for item in items])
    if options.event_columns:
        return SequenceSet(source.name, _table_sequences(source, column_names(options.event_columns), options.encoding))
    if _is_table(source):
        try:
            return SequenceSet(source.name, _table_sequences(source, [], options.encoding))
        except WordvaneError as error:
            if not source.is_file() or "--encoding" in str(error):
                raise
            raise WordvaneError(
                f"{source} is a table whose rows are not plainly sequences. If each row is an event, name its "
                f"{spelled('event_columns')}, such as user,item,time. If each line is a sequence, remove any header "
                "or end the file's name in .txt."
            ) from error
    return SequenceSet(source.name, [line for _, line in numbered_lines(source, options.encoding)])


def sequence_keys(vectors: Vectors, sequence: str | list[Key], as_key: Callable[[Key], Key]) -> list[Key]:
    keys = list(map(as_key, split_sequence(vectors, sequence) if isinstance(sequence, str) else sequence))
    return vectors.phrases.join(keys) if vectors.phrases else keys


def score_next_items(vectors: Vectors, test: SequenceSet, topn: int) -> Score:
    """How often the next item is among the neighbours of the one before. Each step to a different item is a case."""
    as_key, row_of = cache(vectors.as_key), cache(lambda item: -1 if (row := vectors.find(item)) is None else row)
    steps = [
        (number, row_of(item), row_of(following))
        for number, sequence in enumerate(test.sequences)
        for item, following in itertools.pairwise(sequence_keys(vectors, sequence, as_key))
        if item != following
    ]
    if not steps:
        raise WordvaneError(
            f"No sequence of {test.name} has two different items. Put one on each line, with spaces between its items."
        )
    table = np.array(steps)
    sequences, current, following = table[(table >= 0).all(axis=1)].T
    asked, places = np.unique(current, return_inverse=True)
    neighbours = vectors.neighbours([vectors.keys[row] for row in asked.tolist()], topn=topn).rows
    hits = np.zeros(len(following), bool)
    for column in neighbours.T:
        hits |= column[places] == following
    ranks = frequency_ranks(vectors)
    return Score(
        name=test.name,
        measure=f"hit rate at {topn}",
        value=share(hits),
        interval=share_interval(hits, groups=sequences),
        scored=len(hits),
        cases=len(steps),
        baseline=None if ranks is None else share(ranks[following] - (ranks[current] < ranks[following]) < topn),
    )
