"""The options of scoring."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wordvane.errors import WordvaneError
from wordvane.options import Options, option, spelled
from wordvane.text.options import Reading
from wordvane.vectors.search import Rule


@dataclass(frozen=True, kw_only=True)
class Scoring(Options):
    """The options of `evaluate`, which `compare` shares."""

    standard: bool | None = option(None, "Use the standard English sets. Default: if no other test is named.")
    top_words: int | None = option(
        None, "For analogies and pairs, use only this many of the commonest words. Default: 300,000.", at_least=1
    )
    rule: Rule = option("add", "Answer analogies by 3CosAdd or 3CosMul.")
    columns: str | None = option(
        None, "Headings or numbers of a set's two words and rating, or four words, such as 1,2,4. Default: found."
    )
    labelled: Path | Iterable[Any] | None = option(
        None, "Score a linear classifier on these texts: a table, or lines that start with their label.", flag=Path
    )
    labelled_test: Path | Iterable[Any] | None = option(
        None, "Held-out texts for the classifier. Default: cross-validate.", flag=Path
    )
    text_column: str | None = option(None, "The column of the labelled texts. Default: text.")
    label_column: str | None = option(None, "The column of their labels. Default: label.")
    coarse_labels: bool = option(False, "Cut each label at its colon, as for TREC's six classes.")
    sequences: Path | Iterable[Any] | None = option(
        None, "Score the next-item hit rate on these sequences, one on each line.", flag=Path
    )
    event_columns: str | None = option(
        None, "If they are a table of events: the columns of the sequence, the item and perhaps the time, as a,b,c."
    )
    hits_at: int = option(10, "The next item must be among this many recommendations.", at_least=1)
    exclude_seen: bool | None = option(
        None, "Leave a history's own items out of its recommendations. Default: if histories hardly repeat items."
    )
    encoding: str = option("utf-8", "Encoding of the test files, such as cp1252 or utf-16.")

    def __post_init__(self) -> None:
        super().__post_init__()
        Reading(encoding=self.encoding)
        for name in ("labelled_test", "text_column", "label_column", "coarse_labels"):
            if self.labelled is None and getattr(self, name) is not None and getattr(self, name) is not False:
                raise WordvaneError(f"{spelled(name)} needs the texts to learn from. Pass {spelled('labelled')}.")
        if self.exclude_seen is not None and self.sequences is None:
            raise WordvaneError(f"{spelled('exclude_seen')} applies only with {spelled('sequences')}.")
        if self.event_columns is not None and not isinstance(self.sequences, Path):
            raise WordvaneError(f"{spelled('event_columns')} needs a table. Name one with {spelled('sequences')}.")
        for name, fewest, example in (("columns", 3, "1,2,4"), ("event_columns", 2, "user,item,time")):
            given = getattr(self, name)
            names = column_names(given)
            if given is not None and (len(set(names)) < len(names) or len(names) not in (fewest, fewest + 1)):
                raise WordvaneError(
                    f"{spelled(name)} names {fewest} or {fewest + 1} columns, such as {example}, not {given!r}."
                )


def column_names(listed: str | None) -> list[str]:
    return [name.strip() for name in listed.split(",")] if listed else []
