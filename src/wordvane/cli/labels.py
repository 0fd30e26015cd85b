"""The --labels flag: titles from a table, to show beside a model's ids."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from wordvane.cli.output import print_note
from wordvane.errors import WordvaneError
from wordvane.text.files import label
from wordvane.text.options import Reading
from wordvane.text.tables.table import Table, as_list, as_texts, holds_text, is_missing, listed
from wordvane.text.tokenizer import Key
from wordvane.vectors.vocabulary import Vocabulary

_ID_NAME = re.compile(r".*(?:id|key|code|sku|asin|isbn)|item|word|node", re.IGNORECASE)
_TITLE_NAMES = ("title", "name", "label", ".*title", ".*name", ".*label", ".*description")  # the likeliest first
_ROW_NUMBERS = re.compile(r"|Unnamed: 0|index|__index_level_0__")  # as pandas names them
_WHOLE_FLOAT = re.compile(r"-?[0-9]+\.0")  # pandas writes ids so if one is missing
_READING_FLAG = re.compile(r"--(?=(?:encoding|delimiter|sheet|column|no-header|quotes|no-quotes)\b)")


class Labels:
    """The title of each id. It is false, and changes nothing, if --labels was not given."""

    def __init__(self, titles: dict[Key, str] | None = None) -> None:
        self._titles = titles or {}

    def __bool__(self) -> bool:
        return bool(self._titles)

    def items(self) -> Iterable[tuple[Key, str]]:
        """Each id that has a title, with its title."""
        return self._titles.items()

    def column(self, keys: Iterable[Key]) -> list[str | None]:
        """The titles, for a table. None stands for an id that has none."""
        return list(map(self._titles.get, keys))

    def cells(self, key: Key) -> tuple[str, ...]:
        """What to add to a printed row."""
        return (self._titles.get(key, ""),) if self else ()

    def fields(self, key: Key) -> dict[str, str | None]:
        """What to add to a JSON record."""
        return {"label": self._titles.get(key)} if self else {}


@Parameter(name="*", group=Group.create_ordered("Titles"))
@dataclass(frozen=True, kw_only=True)
class LabelFlags:
    """A command takes `labels: LabelFlags = NO_LABELS`, and calls `labels.read(vectors)`."""

    file: Annotated[Path | None, Parameter(name="--labels", help="A table of ids and titles, such as movies.csv.")] = (
        None
    )
    labels_id: Annotated[str | None, Parameter(help="Its column of ids. Default: the one with the model's.")] = None
    labels_column: Annotated[str | None, Parameter(help="Its column of titles. Default: found by name.")] = None
    # The reader's errors name these when a file needs them.
    labels_encoding: Annotated[str, Parameter(show=False)] = "utf-8"
    labels_delimiter: Annotated[str | None, Parameter(show=False)] = None
    labels_sheet: Annotated[str | None, Parameter(show=False)] = None
    labels_header: Annotated[bool | None, Parameter(show=False, negative="--labels-no-header")] = None
    labels_quotes: Annotated[bool | None, Parameter(show=False, negative="--labels-no-quotes")] = None

    @property
    def files(self) -> list[Path]:
        """The inputs that an output must not replace."""
        return [self.file] if self.file else []

    def read(self, vocabulary: Vocabulary) -> Labels:
        """The titles of the vocabulary's words. An id that is listed again keeps its first title."""
        if self.file is None:
            if self != NO_LABELS:
                raise WordvaneError("The --labels-... flags describe the table of titles. Name it with --labels.")
            return Labels()
        try:
            table = self._open(self.file)
            titles = self._titles(table, vocabulary)
        except WordvaneError as error:
            raise WordvaneError(_READING_FLAG.sub("--labels-", str(error))) from error
        if missing := len(vocabulary) - len(titles):
            print_note(f"{missing:,} of the model's {len(vocabulary):,} ids have no title in {table.label}.")
        return Labels(titles)

    def _open(self, file: Path) -> Table:
        from wordvane.text.records import open_file

        reading = Reading(
            column=tuple(filter(None, (self.labels_id, self.labels_column))),
            encoding=self.labels_encoding,
            delimiter=self.labels_delimiter,
            sheet=self.labels_sheet,
            header=self.labels_header,
            quotes=self.labels_quotes,
        )
        table = open_file(file, reading)
        if not isinstance(table, Table) or len(table.names) < 2:
            raise WordvaneError(
                f"{label(file)} is not a table with a column of ids and one of titles. "
                "If it is, say what divides its cells with --delimiter."
            )
        table.choose(table.names[:1])  # refuses a first row that is data, not names
        return table

    def _titles(self, table: Table, vocabulary: Vocabulary) -> dict[Key, str]:
        sample = dict(zip(table.names, table.sample(), strict=True))
        named = table.find(self.labels_column) if self.labels_column else None
        ids = table.find(self.labels_id) if self.labels_id else _id_column(table, sample, vocabulary, named)
        names = list(dict.fromkeys([ids, named or _title_column(table, sample, ids)]))
        titles: dict[int, str] = {}
        for columns in table.batches(names):
            for cell, title in zip(as_list(columns[0]), as_texts(columns[-1], table.label), strict=True):
                if title.strip() and (row := _row(vocabulary, cell)) is not None:
                    titles.setdefault(row, title.strip())
        if not titles:
            raise WordvaneError(
                f"No id of the model, such as {vocabulary.keys[0]!r:.40}, has a title in {table.label}, whose column "
                f"{ids!r} was read as the ids. Choose the columns with --labels-id and --labels-column."
            )
        return dict(zip(vocabulary.keys.at(titles), titles.values(), strict=True))


NO_LABELS = LabelFlags()


def _row(vocabulary: Vocabulary, cell: Any) -> int | None:
    if is_missing(cell):
        return None
    text = str(cell).strip()
    row = vocabulary.find(vocabulary.as_key(text))
    return vocabulary.find(vocabulary.as_key(text[:-2])) if row is None and _WHOLE_FLOAT.fullmatch(text) else row


def _id_column(table: Table, sample: dict[str, list[Any]], vocabulary: Vocabulary, titles: str | None) -> str:
    """The column with by far the most of the model's ids. Names decide first, as small numbers match by chance."""
    others = [name for name in sample if name != titles]
    names = [name for name in others if not _ROW_NUMBERS.fullmatch(name)] if len(sample) > 2 else others
    known = {name: len({_row(vocabulary, cell) for cell in sample[name]} - {None}) for name in others}
    likely = [name for name in names if _ID_NAME.fullmatch(name)]
    names = [name for name in likely if known[name]] or [name for name in names if known[name]] or likely or others[:1]
    if not likely and len(names) == 1:  # the unnamed column may be an index of real ids
        names += [name for name in others if name not in names and known[name] > known[names[0]]]
    most = max(known[name] for name in names)
    close = [name for name in names if 2 * known[name] >= most]
    if len(close) > 1:
        raise WordvaneError(f"The ids in {table.label} may be any of {listed(close)}. Choose one with --labels-id.")
    return close[0]


def _title_column(table: Table, sample: dict[str, list[Any]], ids: str) -> str:
    others = [name for name in sample if name != ids and not _ROW_NUMBERS.fullmatch(name)]
    by_name = ([name for name in others if re.fullmatch(pattern, name, re.IGNORECASE)] for pattern in _TITLE_NAMES)
    found = next(filter(None, by_name), None) or [name for name in others if holds_text(sample[name])] or others
    if len(found) != 1:
        raise WordvaneError(
            f"The titles in {table.label} may be any of {listed(found or table.names)}. "
            "Choose one with --labels-column."
        )
    return found[0]
