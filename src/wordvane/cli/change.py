"""wordvane changes."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from wordvane.api import changing
from wordvane.cli.flags import check_table_output, with_load_flags
from wordvane.cli.output import Json, print_json, print_note, print_table
from wordvane.cli.train import MethodName, with_repeat_flags
from wordvane.errors import WordvaneError
from wordvane.evaluation.change import MIN_OCCURRENCES, Move, as_columns
from wordvane.tables import write_table
from wordvane.text.files import find_files

_PRINTED_WORDS, _PRINTED_NEIGHBOURS, _NEIGHBOURS = 30, 4, 10


def print_moves(moves: Sequence[Move], sides: tuple[str, str], neighbours: int | None = None, indent: str = "") -> None:
    rows = [
        [
            move.rank,
            move.word,
            f"{move.score:.1f}" + (" *" if move.clear else ""),
            f"{move.distance:.2f}",
            f"{move.usual:.2f}",
            " / ".join("-" if count is None else f"{count:,}" for count in (move.count_before, move.count_after)),
            *(", ".join(map(str, near[: neighbours or _PRINTED_NEIGHBOURS])) for near in (move.before, move.after)),
        ]
        for move in moves
    ]
    print_table([["rank", "word", "score", "distance", "usual", "counts", *sides], *rows], indent)


@with_load_flags
@with_repeat_flags
def changes(
    before: Annotated[str, Parameter(help="A model of the first corpus, or with --corpora its file, folder or glob.")],
    after: Annotated[str, Parameter(help="The same for the second corpus.")],
    /,
    *,
    also_before: Annotated[
        list[str] | None, Parameter(help="Another seed's model of the first corpus, or more text. Can be repeated.")
    ] = None,
    also_after: Annotated[list[str] | None, Parameter(help="The same for the second corpus.")] = None,
    corpora: Annotated[bool, Parameter(negative=(), help="The two are text: train models on each.")] = False,
    method: MethodName = None,
    seeds: Annotated[int | None, Parameter(help="How many models to train on each corpus. Default: 2.")] = None,
    moved: Annotated[
        int | None, Parameter(help=f"How many words to list. Default: {_PRINTED_WORDS}, or with -o all.")
    ] = None,
    words: Annotated[
        list[str] | None, Parameter(name="--word", help="List this word, whatever its rank. Can be repeated.")
    ] = None,
    topn: Annotated[
        int | None,
        Parameter(help=f"Neighbours on each side. Default: {_PRINTED_NEIGHBOURS}; in JSON and files {_NEIGHBOURS}."),
    ] = None,
    min_occurrences: Annotated[
        int, Parameter(help="Rank only the words that occur this often in both corpora.")
    ] = MIN_OCCURRENCES,
    output: Annotated[Path | None, Parameter(alias="-o", help="A .csv, .tsv or .parquet file to write.")] = None,
    json: Json = False,
    **options: Any,
) -> None:
    if output and json:
        raise WordvaneError("Give either -o for a table, or --json.")
    named = [before, *(also_before or ())], [after, *(also_after or ())]
    first, second = (find_files(side) if corpora else list(map(Path, side)) for side in named)
    check_table_output(output, first + second)
    moves = changing.changes(
        first,
        second,
        corpora=corpora,
        method=method,
        seeds=seeds,
        moved=_PRINTED_WORDS if moved is None and not output else moved,
        words=words or (),
        topn=_NEIGHBOURS if topn is None else topn,
        min_occurrences=min_occurrences,
        **options,
    )
    if output:
        print_note(f"Saved {write_table(output, [as_columns(moves)]):,} words to {output}")
    elif json:
        print_json(list(map(asdict, moves)))
    else:
        print_moves(moves, ("before", "after"), topn)
        some = any(move.clear for move in moves)
        print(f"{'* These' if some else 'None of these'} moved further than another run on one text would explain.")
