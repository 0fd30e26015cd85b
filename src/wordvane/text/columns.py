"""The text of each record, together with other columns of its row, such as an id."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.files import among, label
from wordvane.text.items import item_column, with_lists
from wordvane.text.options import Reading
from wordvane.text.records import Remark, open_file, read_records
from wordvane.text.tables.table import Table, as_list, is_sequence, row_texts


def read_with_columns(
    files: list[Path], reading: Reading, others: Sequence[str], *, lists: bool = False, remark: Remark | None = None
) -> Iterator[tuple[Any, ...]]:
    """For each record of `read_records`, its text and then its cells of the columns `others`, in their own types."""
    if not others:
        yield from zip(read_records(files, reading, lists=lists, remark=remark))
        return
    for file in files:
        with among(files):
            # Every name helps to find the header, and shows that a file with an unknown suffix is a table.
            table = open_file(file, replace(reading, column=(*reading.column, *others)))
            if not isinstance(table, Table):
                raise WordvaneError(f"{label(file)} is plain text, so it has no column {others[0]!r}.")
            if table.names:
                yield from itertools.chain.from_iterable(_rows(table, reading, others, lists, remark))


def _rows(
    table: Table, reading: Reading, others: Sequence[str], lists: bool, remark: Remark | None
) -> Iterator[Iterator[tuple[Any, ...]]]:
    carried, texts = list(map(table.find, others)), table.choose(reading.column or item_column(table, reading))
    if reading.items and len(texts) > 1:
        raise WordvaneError(f"To keep the column {others[0]!r}, the items must be in one {spelled('column')}.")
    more = [name for name in dict.fromkeys(carried) if name not in texts]  # a column may be both read and carried
    names, batches = [*texts, *more], table.text_batches(texts, remark, more)
    for batch in batches if reading.items is False or len(texts) > 1 else with_lists(table, texts, batches):
        cells = dict(zip(names, map(as_list, batch), strict=True))
        first = cells[texts[0]]
        has_lists = lists and len(texts) == 1 and any(map(is_sequence, first))
        joined = first if has_lists else row_texts([cells[name] for name in texts], table.label)
        yield zip(joined, *(cells[name] for name in carried), strict=True)
