"""wordvane index and search."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from wordvane.cli.flags import CorpusPath, check_output, check_table_output, corpus_files, with_flags
from wordvane.cli.output import Json, print_json, print_note, print_table
from wordvane.errors import WordvaneError
from wordvane.formats.task_files import check_task_name
from wordvane.run import RunOptions
from wordvane.text.files import find_files
from wordvane.text.options import FINDING_RECORDS, Reading
from wordvane.text.tokenizer import Key

if TYPE_CHECKING:
    from wordvane.tasks.search import Index

_NOT_FINDING = set(Reading.names()) - set(FINDING_RECORDS)
_SHOWN_CHARACTERS = 100  # of a cell, in the terminal

Answer = tuple[Key, list[dict[str, Any]]]  # a query or its id, and its results


@with_flags({"Reading": [Reading], "Running": [RunOptions]}, without={*_NOT_FINDING, "memory", "temp_dir"})
def index(
    *documents: CorpusPath,
    output: Annotated[Path, Parameter(alias="-o", help="The index file to write.")],
    id: Annotated[str | None, Parameter(help="The column of the ids. Default: positions from 0.")] = None,  # noqa: A002
    keep: Annotated[
        list[str] | None, Parameter(help="A column to show with the results; repeat for several. Default: a snippet.")
    ] = None,
    vectors: Annotated[Path | None, Parameter(help="Word vectors. Default: train them on the documents.")] = None,
    no_vectors: Annotated[bool, Parameter(negative=(), help="Rank by BM25 alone.")] = False,
    language: Annotated[str | None, Parameter(help="The language of the stems, or none. Default: english.")] = None,
    update: Annotated[Path | None, Parameter(help="An index to add the documents to.")] = None,
    **options: Any,
) -> None:
    from wordvane.tasks.search import Index

    files = corpus_files(documents)
    check_task_name(output)
    check_output(output, [*files, *filter(None, [vectors])])
    if vectors and no_vectors:
        raise WordvaneError("Give --vectors or --no-vectors, but not both.")
    if update is None:
        chosen = False if no_vectors else vectors
        made = Index.from_files(files, id=id, keep=keep, vectors=chosen, language=language or "english", **options)
    elif keep or vectors or no_vectors or language:
        raise WordvaneError("With --update, the index's own columns, vectors and language apply. Leave them out.")
    else:
        made = Index.load(update)
        made.add_files(files, id=id, **options)
    made.save(output)
    print_note(f"Saved an index of {len(made):,} documents to {output}.")


@with_flags({"Reading --queries": [Reading]}, without=_NOT_FINDING)
def search(
    index: Annotated[Path, Parameter(help="A file from `wordvane index`.")],
    /,
    *query: Annotated[str, Parameter(help="The words to search for.")],
    like: Annotated[str | None, Parameter(help="Find the documents that are like the one with this id.")] = None,
    queries: Annotated[str | None, Parameter(help="A file with a query in each line or row; - for a pipe.")] = None,
    id: Annotated[str | None, Parameter(help="The column of that file's ids. Default: none.")] = None,  # noqa: A002
    topn: Annotated[int, Parameter(help="How many documents to list.")] = 10,
    vector_weight: Annotated[
        float | None, Parameter(help="0 is BM25 alone, 1 vectors alone. Default: 0.5; for given vectors 0.25.")
    ] = None,
    output: Annotated[Path | None, Parameter(alias="-o", help="A .csv, .tsv or .parquet file to write.")] = None,
    json: Json = False,
    **options: Any,
) -> None:
    from wordvane.tables import write_table
    from wordvane.tasks.search import Index

    if bool(query) + (like is not None) + (queries is not None) != 1:
        raise WordvaneError('Give one of a query, --like ID or --queries FILE, as in: wordvane search INDEX "a query"')
    if queries is None and (options or id):
        raise WordvaneError(f"--{next(iter(options), 'id').replace('_', '-')} applies only with --queries.")
    if output and json:
        raise WordvaneError("Give -o or --json, but not both.")
    files = find_files([] if queries is None else [queries])
    check_table_output(output, [index, *files])
    opened, text = Index.load(index), " ".join(query) if query else None
    answers: Iterable[Answer]
    if files:
        answers = opened.results_for_files(files, id=id, topn=topn, vector_weight=vector_weight, **options)
    else:
        answers = [(text or like or "", opened.results(text, like=like, topn=topn, vector_weight=vector_weight))]
    if output:
        print_note(f"Saved {write_table(output, _batches(opened, answers)):,} rows to {output}.")
    elif json:
        records = [{"query": asked, "results": results} for asked, results in answers]
        print_json(records if files else records[0]["results"])
    else:
        for asked, results in answers:
            if files:
                print_table([[asked]])
            rows = [(one["id"], f"{one['score']:.4f}", *map(_shown, one["columns"].values())) for one in results]
            print_table(rows, "  " if files else "")
            if not rows:
                print_note(f"No document matches {asked!r:.80}.")


def _shown(cell: object) -> str:
    text = "" if cell is None else " ".join(str(cell).split())
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 3] + "..."


def _batches(index: "Index", answers: Iterable[Answer], size: int = 10_000) -> Iterator[dict[str, list[Any]]]:
    """A row for each result. Kept values are text, since a column of JSON may mix types."""
    names = ["query", "rank", "id", "score"]
    for name in index.columns:
        while name in names:
            name = f"document_{name}"
        names.append(name)
    rows: list[list[Any]] = []
    for asked, results in answers:
        for rank, one in enumerate(results, 1):
            kept = (None if cell is None else str(cell) for cell in one["columns"].values())
            rows.append([asked, rank, one["id"], round(one["score"], 6), *kept])
        if len(rows) >= size:
            yield dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
            rows = []
    yield {name: [row[place] for row in rows] for place, name in enumerate(names)}
