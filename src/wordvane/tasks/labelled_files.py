"""Files of texts to classify: tables, and fastText's lines that mark each label with __label__."""

import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.progress import Event, Report
from wordvane.tasks.classifier import Answers, Classifier
from wordvane.tasks.fasttext import LABEL_PREFIX
from wordvane.tasks.labels import Label, is_missing, plain_label
from wordvane.text.files import File, among, open_bytes
from wordvane.text.files import label as name_of
from wordvane.text.items import written_list
from wordvane.text.options import Reading
from wordvane.text.records import TABLE_FORMATS, open_file, plain_records, read_records, unpacked
from wordvane.text.tables.table import Table, as_list, fold, is_sequence, listed, row_texts

_MARKED = re.compile(rf"(?<!\S){LABEL_PREFIX}(\S*)")
_LABEL_NAMES = ("label", "labels", "category", "class", "tags")
_LINES_A_BATCH = 1024
_JOINER = "|"
# As databases, Excel and pandas write a missing value. NA, None and nan may be real labels.
_MISSING = ("NULL", "\\N", "#N/A", "<NA>", "NaN")


class Examples(NamedTuple):
    texts: list[str]
    labels: list[Any]  # a label for each text, or a list for each if any has several
    columns: tuple[str, ...]  # that held the texts


def _has_table_name(file: Path) -> bool:
    return not TABLE_FORMATS.keys().isdisjoint(map(str.lower, file.suffixes[-2:]))


def _starts_marked(file: File, reading: Reading) -> bool:
    """Whether the first line has a fastText label. A pipe cannot be read twice, so it is not asked."""
    if not isinstance(file, Path) or not file.is_file() or _has_table_name(file):
        return False
    with open_bytes(file) as stream:
        first = stream.readline(1 << 16).decode(reading.encoding, "ignore").removeprefix("\ufeff")
    return bool(_MARKED.search(first))


def _open(file: File, reading: Reading, others: Sequence[str]) -> Table | Iterator[str]:
    """A table, or the records of plain text. `others` are the columns that are wanted beside the text's."""
    if not (reading.column or others or reading.input_format) and _starts_marked(file, reading):
        reading = replace(reading, input_format="text")  # tabs or commas beside the labels do not make it a table
    # Every name helps to find the header, and shows that a file with an unknown suffix is a table.
    content = open_file(file, replace(reading, column=(*reading.column, *others)))
    return content if isinstance(content, Table) else plain_records(content, reading.unit)


def _named(table: Table, names: Iterable[str]) -> list[str]:
    """Those of the columns that the table has."""
    wanted = list(map(fold, names))
    return sorted((name for name in table.names if fold(name) in wanted), key=lambda name: wanted.index(fold(name)))


def _text_columns(table: Table, reading: Reading, usual: Sequence[str], others: Sequence[str]) -> list[str]:
    """The named columns, or those that training read, or the only one that can hold the text."""
    rest = [name for name in table.names if name not in others]
    if not reading.column and usual and len(_named(table, usual)) == len(usual):
        return _named(table, usual)
    if not reading.column and len(rest) == 1:
        return rest
    return table.choose(reading.column)


def _label_column(table: Table, label: str | None) -> str:
    if label is not None:
        return table.find(label)
    if len(found := _named(table, _LABEL_NAMES)) != 1:
        raise WordvaneError(
            f"Name the column of {table.label} that holds the labels with {spelled('label')}. "
            f"Its columns are: {listed(table.names)}."
        )
    return found[0]


def _cell_labels(cell: Any, separator: str | None, where: str) -> list[Label]:
    if isinstance(cell, str):
        written = written_list(cell)
        cell = written if written is not None else None if cell.strip() in _MISSING else cell
    if is_sequence(cell):
        parts = list(cell)
    elif isinstance(cell, str) and cell.lstrip().startswith(LABEL_PREFIX):
        parts = _MARKED.findall(cell)
    elif separator and (isinstance(cell, str) or is_missing(cell)):
        parts = [] if is_missing(cell) else list(filter(str.strip, cell.split(separator)))
    else:
        parts = [cell]
    return [plain_label(part.strip() if isinstance(part, str) else part, where) for part in parts]


def read_examples(
    files: list[Path], reading: Reading, label: str | None, separator: str | None, usual: Sequence[str] = ()
) -> Examples:
    """Texts with their labels. `separator` divides the labels in a cell, and `usual` are training's text columns."""
    texts: list[str] = []
    labels: list[list[Label]] = []
    columns: list[str] = []
    with among(files):
        for file in unpacked(files, reading):
            content = _open(file, reading, [] if label is None else [label])
            if not isinstance(content, Table):
                if separator:
                    raise WordvaneError(f"{spelled('label_separator')} applies to tables, not to {name_of(file)}.")
                pairs = _marked_lines(content, name_of(file))
            elif content.names:
                own = _label_column(content, label)
                columns = _text_columns(content, reading, usual, [own])
                pairs = _labelled_rows(content, columns, own, separator)
            else:
                continue
            for text, found in pairs:
                texts.append(text)
                labels.append(found)
    if not texts:
        raise WordvaneError(f"There are no labelled texts in {', '.join(map(name_of, files[:3]))}.")
    if len({isinstance(one, str) for own in labels for one in own}) > 1:  # as when CSV and JSON are read together
        labels = [list(map(str, own)) for own in labels]
    single = all(len(set(own)) == 1 for own in labels)
    return Examples(texts, [own[0] for own in labels] if single else labels, tuple(columns))


def _marked_lines(lines: Iterable[str], name: str) -> Iterator[tuple[str, list[Label]]]:
    for number, line in enumerate(lines, 1):
        parts = _MARKED.split(line)
        if len(parts) > 1:
            yield "".join(parts[::2]).strip(), [plain_label(one, f"line {number:,} of {name}") for one in parts[1::2]]
        elif line.strip():
            raise WordvaneError(
                f"Line {number:,} of {name} has no label: {line!r:.60}. Start each line with one, as in "
                f"'{LABEL_PREFIX}spam Buy now', or give a table and name its {spelled('label')} column."
            )


def _labelled_rows(
    table: Table, columns: list[str], label: str, separator: str | None
) -> Iterator[tuple[str, list[Label]]]:
    if label in columns:
        raise WordvaneError(
            f"The column {label!r} of {table.label} cannot hold both the texts and the labels. "
            f"Choose among {listed(table.names)} with {spelled('column')} and {spelled('label')}."
        )
    rows = (
        row
        for *cells, labels in table.batches([*columns, label])
        for row in zip(row_texts(cells, table.label), as_list(labels), strict=True)
    )
    for number, (text, cell) in enumerate(rows, 1):
        if not is_missing(cell) or text.strip():
            yield text, _cell_labels(cell, separator, f"record {number:,} of {table.label} ({text!r:.40})")


def read_unlabelled(files: list[Path], reading: Reading, columns: Sequence[str]) -> Iterator[str]:
    """Plain text, or tables, of which the labelled texts' columns are read if they have them."""
    for file in files:
        if _has_table_name(file):
            for texts, _ in _records([file], Reading(encoding=reading.encoding, header=reading.header), (), columns):
                yield from texts
        else:
            yield from map(_unmarked, read_records([file], Reading(encoding=reading.encoding)))


def _unmarked(line: str) -> str:
    return _MARKED.sub("", line) if LABEL_PREFIX in line else line


def _records(
    files: list[Path], reading: Reading, ids: Sequence[str], usual: Sequence[str]
) -> Iterator[tuple[list[str], dict[str, list[Any]]]]:
    """Some texts at a time, with the columns that are carried: `ids`, or else one that the first file names id."""
    with among(files):
        for number, file in enumerate(unpacked(files, reading)):
            content = _open(file, reading, ids)
            if not isinstance(content, Table):
                while lines := list(itertools.islice(content, _LINES_A_BATCH)):
                    yield list(map(_unmarked, lines)), {}
            elif content.names:
                ids = ids or (_named(content, ["id"])[:1] if number == 0 else ())
                carried = [content.find(name) for name in ids]
                columns = _text_columns(content, reading, usual, carried)
                for batch in content.batches([*columns, *carried]):
                    cells = map(as_list, batch[len(columns) :])
                    yield row_texts(batch[: len(columns)], content.label), dict(zip(ids, cells, strict=True))


def predict_files(
    classifier: Classifier,
    files: list[Path],
    reading: Reading,
    *,
    ids: Sequence[str],
    topn: int,
    explain: bool,
    report: Report,
) -> Iterator[dict[str, Any]]:
    """Columns of predictions, with one row for each record of the files. Memory stays bounded."""
    waiting: deque[tuple[list[str], dict[str, list[Any]]]] = deque()

    def batches() -> Iterator[list[str]]:
        for texts, carried in _records(files, reading, ids, classifier.columns_):
            start = 0
            for batch in filter(None, classifier.batches(texts)):
                waiting.append((batch, {name: cells[start : start + len(batch)] for name, cells in carried.items()}))
                start += len(batch)
                yield batch

    done = 0
    report(Event("Predicting", 0, None, "texts"))
    for answers in classifier.answer_batches(batches(), topn):
        texts, carried = waiting.popleft()
        columns = answer_columns(classifier, texts, answers, explain=explain)
        for name in carried.keys() & columns:
            raise WordvaneError(f"The predictions have a column {name!r} of their own. Rename yours to carry it.")
        yield carried | columns
        report(Event("Predicting", done := done + len(texts), None, "texts"))
    if not done:
        raise WordvaneError(f"There are no records in {', '.join(map(name_of, files[:3]))}.")
    report(Event("Predicting", done, done, "texts"))


def answer_columns(classifier: Classifier, texts: list[str], answers: Answers, *, explain: bool) -> dict[str, Any]:
    """label and probability, then label_2 and so on; `labels` where there can be several; and `words` to explain."""
    columns: dict[str, Any] = {}
    for rank in range(answers.top.shape[1]):
        suffix = f"_{rank + 1}" if rank else ""
        columns[f"label{suffix}"] = classifier.classes_[answers.top[:, rank]].tolist()
        columns[f"probability{suffix}"] = np.ascontiguousarray(answers.probabilities[:, rank])
    if answers.chosen is not None:
        names = list(map(str, classifier.classes_.tolist()))
        columns["labels"] = [_JOINER.join(map(names.__getitem__, own)) for own in answers.chosen]
    if explain:
        found = (classifier.explain(text, label, topn=5) for text, label in zip(texts, columns["label"], strict=True))
        columns["words"] = [_JOINER.join(word for word, _ in evidence) for evidence in found]
    return columns
