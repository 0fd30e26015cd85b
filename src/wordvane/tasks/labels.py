"""Check the labels that users give, and score predictions against them."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from wordvane.errors import WordvaneError

Label = str | int | float
Layout = Literal["one", "lists", "indicators"]  # a label for each text, a list of them, or a row of 0 and 1

_SEVERAL = (list, tuple, set, frozenset, np.ndarray)
# Among many labels of which some are rare, one that is seen once is only rarer. Elsewhere it is a mistake.
_MANY_LABELS, _RARE = 10, 4
_ZERO_FRACTION = re.compile(r"(?<=[0-9])\.0+\Z")


class Labels(NamedTuple):
    lists: list[list[Label]]  # each text's labels
    layout: Layout
    columns: int = 0  # of an indicator matrix


def is_missing(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return (
        value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value)
    )


def plain_label(value: Any, where: str) -> Label:
    """The label as a Python string or number. `where` names its text."""
    if isinstance(value, np.generic):
        value = value.item()
    if is_missing(value):
        raise WordvaneError(f"The label of {where} is missing. Label the text, or leave it out.")
    if not isinstance(value, str | int | float):
        raise WordvaneError(f"The label of {where} must be a string or a number, not {value!r:.40}.")
    return int(value) if isinstance(value, float) and value.is_integer() else value


def read_labels(labels: Any, texts: int) -> Labels:
    if isinstance(labels, str | bytes | Mapping | set) or not isinstance(labels, Iterable):
        raise WordvaneError(f"Pass a list with the label or labels of each text, not {labels!r:.40}.")
    if len(getattr(labels, "shape", ())) == 2:
        matrix = np.asarray(labels.toarray() if hasattr(labels, "toarray") else labels)
        if matrix.shape[1] > 1 and matrix.dtype.kind in "biuf" and np.isin(matrix, (0, 1)).all():
            _check_count(len(matrix), texts)
            return Labels([[*np.flatnonzero(row).tolist()] for row in matrix], "indicators", matrix.shape[1])
        if matrix.dtype.kind in "iuf" and (np.diff(np.sort(matrix, axis=1), axis=1) == 0).any():
            raise WordvaneError(
                "A matrix of labels must hold only 0 and 1, with a column for each label. Pass matrix > 0, "
                "or a list of labels for each text. For several separate targets, train a classifier for each."
            )
        labels = matrix[:, 0] if matrix.shape[1] == 1 else matrix
    values = labels.to_pylist() if hasattr(labels, "to_pylist") else list(labels)
    _check_count(len(values), texts)
    lists = [
        list(dict.fromkeys(plain_label(one, f"text {number:,}") for one in _each(value)))
        for number, value in enumerate(values, 1)
    ]
    if not any(isinstance(value, _SEVERAL) for value in values):
        return Labels(lists, "one")
    if _are_indicators(values, lists):
        return read_labels(np.array([list(value) for value in values]), texts)
    return Labels(lists, "lists")


def _each(value: Any) -> Iterable[Any]:
    return value if isinstance(value, _SEVERAL) else [value]


def _are_indicators(values: list[Any], lists: list[list[Label]]) -> bool:
    """Rows of 0 and 1 that have one length. As lists of labels they would make no sense."""
    sizes = {len(value) if isinstance(value, list | tuple | np.ndarray) else 0 for value in values}
    return len(sizes) == 1 and min(sizes) > 1 and all(label in (0, 1) for own in lists for label in own)


def _check_count(labels: int, texts: int) -> None:
    if labels != texts:
        advice = " Pass texts that have no label as unlabelled=." if texts > labels else ""
        raise WordvaneError(f"There are {texts:,} texts but {labels:,} labels. Give one for each text.{advice}")


def find_classes(labels: Labels) -> list[Label]:
    """The labels to learn, in order."""
    counts = Counter(label for own in labels.lists for label in own)
    if len({isinstance(label, str) for label in counts}) > 1:
        text, number = (next(label for label in counts if isinstance(label, str) is kind) for kind in (True, False))
        raise WordvaneError(f"The labels mix strings and numbers, such as {text!r:.40} and {number}. Use one kind.")
    if len(counts) < 2:
        found = f"The only label is {next(iter(counts))!r:.40}" if counts else "There are no labelled texts"
        raise WordvaneError(f"{found}. A classifier needs texts of two classes or more.")
    once = [label for label, count in counts.items() if count == 1]
    listed = ", ".join(f"{label!r:.40}" for label in once[:5]) + (" and more" if len(once) > 5 else "")
    if 2 * len(once) > counts.total() and labels.layout != "indicators":
        raise WordvaneError(
            f"Most labels are seen only once: {listed}. A classifier needs two texts or more of each class. "
            "Check that these are the labels, and not the texts or their ids."
        )
    if once and labels.layout == "one":
        message = f"{'A label is' if len(once) == 1 else f'{len(once):,} labels are'} seen only once: {listed}."
        if len(counts) < _MANY_LABELS or not any(1 < count <= _RARE for count in counts.values()):
            raise WordvaneError(f"{message} Correct the spelling, add another text of the class, or leave it out.")
        warnings.warn(f"{message} One text teaches little, so add more.", stacklevel=3)
    return list(range(labels.columns)) or sorted(counts)


def _value(spelling: str) -> str:
    """What 1, 1.0, True and TRUE have in common."""
    return {"true": "1", "false": "0"}.get(spelling.lower()) or _ZERO_FRACTION.sub("", spelling)


def score_labels(answers: Iterable[tuple[list[Any], Any, list[Any]]], classes: Iterable[Any]) -> dict[str, Any]:
    """The report of `Classifier.evaluate`, from each text's true labels, likeliest label and given labels.

    Labels are compared as text, since a file does not tell 1 from "1". One that is not a class may be another
    spelling of one, such as 1.0 for 1 or TRUE for True.
    """
    known = list(map(str, classes))
    spellings = {_value(label): label for label in known} | {label: label for label in known}

    def as_class(label: str) -> str:
        return spellings.get(label) or spellings.get(_value(label), label)

    true, given, right = Counter[str](), Counter[str](), Counter[str]()
    texts = exact = first_right = 0
    for labels, likeliest, chosen in answers:
        truth, answer = set(map(as_class, map(str, labels))), set(map(str, chosen))
        true.update(truth)
        given.update(answer)
        right.update(truth & answer)
        texts, exact, first_right = texts + 1, exact + (truth == answer), first_right + (str(likeliest) in truth)
    if not texts:
        raise WordvaneError("There are no labelled texts to test on.")
    if true and not true.keys() & set(known):
        raise WordvaneError(
            f"None of these labels, such as {next(iter(true))!r:.40}, is one of the classifier's, such as "
            f"{known[0]!r:.40}. Label the texts as in training."
        )
    each = {
        label: {
            "precision": right[label] / max(given[label], 1),
            "recall": right[label] / max(true[label], 1),
            "f1": 2 * right[label] / (given[label] + true[label]),
            "texts": true[label],
        }
        for label in dict.fromkeys([*known, *sorted(true)])
        if true[label] or given[label]
    }
    return {
        "texts": texts,
        "accuracy": exact / texts,
        "precision_at_1": first_right / texts,
        "micro_f1": 2 * right.total() / max(given.total() + true.total(), 1),
        "macro_f1": sum(scores["f1"] for scores in each.values()) / max(len(each), 1),
        "classes": each,
    }
