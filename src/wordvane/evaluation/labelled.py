"""Read texts with their labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wordvane.errors import WordvaneError
from wordvane.evaluation.grid import is_table, read_lines
from wordvane.evaluation.options import Scoring
from wordvane.options import spelled
from wordvane.text.records import read_columns

_FASTTEXT = "__label__"

Example = tuple[Any, str]  # a text or its tokens, and its label


@dataclass(frozen=True)
class LabelledSet:
    name: str
    texts: list[Any]
    labels: list[str]
    held_out: int  # this many of the last texts are the test; 0 asks for cross-validation


def _from_lines(path: Path, encoding: str) -> list[Example]:
    lines = read_lines(path, encoding)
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
        examples = [(text, str(label)) for text, label in pairs]
    elif options.text_column or options.label_column or is_table(source):
        examples = _from_table(source, options)
    else:
        examples = _from_lines(source, options.encoding)
    if not examples:
        raise WordvaneError(f"There are no labelled texts in {source if isinstance(source, Path) else 'the list'}.")
    return [(text, label.partition(":")[0] if options.coarse_labels else label) for text, label in examples]


def read_labelled(source: Path | Iterable[Any], options: Scoring) -> LabelledSet:
    learnt = _examples(source, options)
    asked = [] if options.labelled_test is None else _examples(options.labelled_test, options)
    name = source.name if isinstance(source, Path) else "labelled texts"
    labels = {label for _, label in learnt}
    if not 2 <= len(labels) <= len(learnt) / 2:
        raise WordvaneError(
            f"The {len(learnt):,} texts of {name} have {len(labels):,} different labels, such as {learnt[0][1]!r:.40}. "
            "A classifier needs two or more, with several texts each. Start each line with its label, "
            f"or name a table's {spelled('label_column')}."
        )
    if asked and not labels & {label for _, label in asked}:
        raise WordvaneError(
            f"No label of {spelled('labelled_test')}, such as {asked[0][1]!r:.40}, occurs in {name}. Label both alike."
        )
    if isinstance(options.labelled_test, Path):
        name = options.labelled_test.name
    return LabelledSet(name, [text for text, _ in learnt + asked], [label for _, label in learnt + asked], len(asked))
