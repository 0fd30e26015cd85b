"""wordvane recommend and retire."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from cyclopts import Parameter

from wordvane.api.files import as_vectors
from wordvane.cli.flags import check_output, check_table_output, with_flags
from wordvane.cli.labels import NO_LABELS, LabelFlags, Labels
from wordvane.cli.output import Json, print_json, print_note, print_table
from wordvane.cli.query import read_excluded, read_words
from wordvane.errors import WordvaneError
from wordvane.tables import write_table
from wordvane.text.files import find_files
from wordvane.text.options import Reading
from wordvane.text.tokenizer import Key
from wordvane.training.model import Model
from wordvane.training.recommending import item_rows
from wordvane.vectors.file import check_model_name
from wordvane.vectors.vectors import Ranking

if TYPE_CHECKING:
    from wordvane.api.recommending import Named

ModelFile = Annotated[Path, Parameter(help="A model from `wordvane train`.")]
Answer = tuple[tuple[Any, ...], Ranking]  # the cells that name a history, and its recommendations

_FINDING_HISTORIES = {"column", "group_by", "order_by", "time_format", "header", "delimiter", "quotes", "sheet"}
_FINDING_HISTORIES |= {"input_format", "members", "encoding"}
_ROWS_A_BATCH = 100_000
_FEW_ITEMS = 100  # a file with more, of which the model knows none, was misread


def _opened(path: Path, *, mmap: bool = True) -> Model:
    model = as_vectors(path, mmap=mmap)
    if not isinstance(model, Model):
        raise WordvaneError(
            f"{path} holds only vectors, and this command needs a model from `wordvane train`. "
            "For the items nearest to one, use `wordvane similar`."
        )
    return model


def _note_unknown(model: Model, items: Sequence[Key], where: str) -> None:
    if unknown := [item for item, row in zip(items, item_rows(model, items, where), strict=True) if row is None]:
        print_note(f"The model lacks {len(unknown):,} of the {len(items):,} items {where}, such as {unknown[0]!r:.40}.")


@with_flags({"Reading --histories": [Reading]}, without=set(Reading.names()) - _FINDING_HISTORIES)
def recommend(
    model: ModelFile,
    /,
    *items: Annotated[str, Parameter(help="One history, the oldest item first.")],
    histories: Annotated[
        str | None, Parameter(help="A file with a history in each line or row, or a table of events; - for a pipe.")
    ] = None,
    id: Annotated[str | None, Parameter(help="The column that names each row. Default: numbers from 0.")] = None,  # noqa: A002
    topn: Annotated[int, Parameter(help="How many items to list for each history.")] = 10,
    exclude: Annotated[
        list[str] | None, Parameter(negative=(), help="An item to leave out; repeat for several.")
    ] = None,
    exclude_list: Annotated[Path | None, Parameter(help="A file of such items, one on each line.")] = None,
    exclude_seen: Annotated[
        bool, Parameter(negative=(), help="Leave out each history's own items, and not only its last.")
    ] = False,
    among: Annotated[Path | None, Parameter(help="A file with an item on each line. Only these can answer.")] = None,
    output: Annotated[Path | None, Parameter(alias="-o", help="A .csv, .tsv or .parquet file to write.")] = None,
    json: Json = False,
    labels: LabelFlags = NO_LABELS,
    **options: Any,
) -> None:
    if bool(items) == (histories is not None):
        raise WordvaneError("Name the items of one history, or a file of --histories: wordvane recommend MODEL ITEM...")
    for name in () if histories else (options.keys() - {"encoding"}) | ({"id"} if id else set()):
        raise WordvaneError(f"--{name.replace('_', '-')} applies only with --histories.")
    if output and json:
        raise WordvaneError("Give -o or --json, but not both.")
    reading, files = Reading(**options), find_files([] if histories is None else [histories])
    check_table_output(output, [model, *files, *labels.files, *filter(None, [exclude_list, among])])
    opened = _opened(model)
    titles = labels.read(opened)
    ask = partial(
        opened.recommend_each,
        topn=topn,
        exclude=read_excluded(opened, exclude, exclude_list, reading.encoding),
        exclude_seen=exclude_seen,
        among=read_words(opened, among, reading.encoding),
    )
    batches: Iterable[list[Answer]]
    if files:
        from wordvane.api.recommending import read_histories

        columns, named = read_histories(files, opened, reading, id)
        batches = _answered(opened, named, ask, _ROWS_A_BATCH // max(topn, 10) + 1)
    else:
        _note_unknown(opened, items, "of the history")
        columns, batches = ["history"], [[((0,), ask([items])[0])]]

    if output:
        rows = write_table(output, (_table(columns, batch, titles) for batch in itertools.chain(batches, [[]])))
        print_note(f"Saved {rows:,} rows to {output}.")
    elif json:
        records = [
            {
                "history": _plain(names[0]) if len(names) == 1 else list(map(_plain, names)),
                "items": [{"item": item, "score": score, **titles.fields(item)} for item, score in ranking],
            }
            for names, ranking in itertools.chain.from_iterable(batches)
        ]
        print_json(records if files else records[0]["items"])
    else:
        for names, ranking in itertools.chain.from_iterable(batches):
            if files:
                print_table([names])
            print_table([(item, f"{score:.4f}", *titles.cells(item)) for item, score in ranking], "  " if files else "")


def _plain(cell: object) -> object:
    return cell if cell is None or isinstance(cell, int | str) else str(cell)


def _answered(
    model: Model, histories: Iterator["Named"], ask: Callable[[Iterable[Any]], list[Ranking]], size: int
) -> Iterator[list[Answer]]:
    total = cold = items = 0
    example = None
    while batch := list(itertools.islice(histories, size)):
        names, lists = zip(*batch, strict=True)
        for history in lists:
            if all(row is None for row in item_rows(model, history, "A history")):
                cold, items, example = cold + 1, items + len(history), history[0] if len(history) else example
        total += len(batch)
        if cold == total and items > _FEW_ITEMS:
            raise WordvaneError(
                f"No item of --histories, such as {example!r:.40}, is in the model, whose items are such as "
                f"{model.keys[0]!r:.40}. Name the --column that holds them."
            )
        yield list(zip(names, ask(lists), strict=True))
    if cold:
        print_note(f"{cold:,} of the {total:,} histories have no known item, and get the most popular ones.")


def _table(columns: list[str], answers: list[Answer], titles: Labels) -> dict[str, Any]:
    items = [item for _, ranking in answers for item, _ in ranking]
    table: dict[str, Any] = {
        "rank": [rank for _, ranking in answers for rank in range(1, len(ranking) + 1)],
        "item": items,
        "score": np.array([score for _, ranking in answers for _, score in ranking], np.float32),
        **({"label": titles.column(items)} if titles else {}),
    }
    return {
        f"history_{name}" if name in table else name: [names[place] for names, ranking in answers for _ in ranking]
        for place, name in enumerate(columns)
    } | table


def retire(
    model: ModelFile,
    /,
    *items: Annotated[str, Parameter(help="The items to remove.")],
    listed: Annotated[Path | None, Parameter(name="--list", help="A file of such items, one on each line.")] = None,
    output: Annotated[Path, Parameter(alias="-o", help="The model to write. It may be the one that is read.")],
    encoding: Annotated[str, Parameter(help="Encoding of the list.")] = "utf-8",
) -> None:
    if not items and not listed:
        raise WordvaneError("Name the items to retire, or a --list of them: wordvane retire MODEL ITEM... -o MODEL")
    check_model_name(output)
    check_output(output, filter(None, [listed]))
    opened = _opened(model, mmap=False)  # it may be saved over
    _note_unknown(opened, items, "named")
    smaller = opened.without([*items, *(read_words(opened, listed, encoding) or ())])
    smaller.save(output)
    print_note(f"Retired {len(opened) - len(smaller):,} items, and saved the other {len(smaller):,} to {output}.")
