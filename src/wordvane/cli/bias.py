"""wordvane bias."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wordvane.api.bias import PERMUTATIONS, TOP_WORDS, measure_bias
from wordvane.cli.flags import check_table_output, with_load_flags
from wordvane.cli.output import Json, print_json, print_note, print_table, printable
from wordvane.cli.query import ListEncoding, ModelFile, print_ranking
from wordvane.evaluation.bias import Associations, FoundWords, Weat
from wordvane.evaluation.word_lists import Words
from wordvane.options import checked
from wordvane.tables import Batch, write_table

_MISSING_SHOWN = 5
Typed = list[str] | None


def _list_flag(name: str, text: str) -> Parameter:
    return Parameter(name=name, help=text, consume_multiple=True)


def _coverage_row(role: str, found: FoundWords) -> tuple[str, ...]:
    more = len(found.missing) - _MISSING_SHOWN
    return (
        role if found.name == role else f"{role}: {found.name}",
        f"{len(found.words)} of {len(found.words) + len(found.missing)}",
        "-" if found.median_count is None else f"{found.median_count:,.0f}",
        ", ".join(map(str, found.missing[:_MISSING_SHOWN])) + (f" and {more} more" if more > 0 else ""),
    )


def _print_test(test: Weat) -> None:
    x, y, a, b = (test.lists[role].name for role in "XYAB")
    toward, away = (a, b) if test.effect_size >= 0 else (b, a)
    splits = f"all {test.permutations:,} splits" if test.exact else f"{test.permutations:,} random splits"
    print_table(
        [
            ("effect size", f"{test.effect_size:.2f}", f"beside {y}, {x} leans to {toward} and away from {away}"),
            ("p, one-sided", f"{test.p_value:.2g}", f"for a lean to {a}, over {splits}"),
            ("p, two-sided", f"{test.p_two_sided:.2g}", ""),
        ]
    )


def _print_ends(result: Associations, topn: int) -> None:
    for role, ranking in zip("AB", result.ends(topn), strict=True):
        print(f"Leaning to {printable(result.lists[role].name)}")
        print_ranking(ranking, "  ")


def _table(result: Associations) -> Batch:
    words = [word for word, _ in result.ranking]
    table: Batch = {"word": words, "score": [score for _, score in result.ranking]}
    if isinstance(result, Weat):
        names = {word: result.lists[role].name for role in "XY" for word in result.lists[role].words}
        return {**table, "list": [names[word] for word in words]}
    return table


@with_load_flags
def bias(
    model: ModelFile,
    /,
    *,
    x: Annotated[Typed, _list_flag("-x", "The first targets: words, a file, or a name from --lists.")] = None,
    y: Annotated[Typed, _list_flag("-y", "The second targets.")] = None,
    a: Annotated[Typed, _list_flag("-a", "The first attributes, or one end of the axis.")] = None,
    b: Annotated[Typed, _list_flag("-b", "The second attributes, or the other end.")] = None,
    lists: Annotated[Path | None, Parameter(help="Named lists: JSON, a table, or lines of 'name: word, word'.")] = None,
    words: Annotated[Typed, _list_flag("--words", "The words to rank on the axis. Default: the commonest.")] = None,
    top_words: Annotated[int | None, Parameter(help=f"How many of those to rank. Default: {TOP_WORDS:,}.")] = None,
    topn: Annotated[int | None, Parameter(help="Words to show at each end. Default: 10, or all of --words.")] = None,
    permutations: Annotated[
        int | None, Parameter(help=f"Random splits, if there are too many to try all. Default: {PERMUTATIONS:,}.")
    ] = None,
    seed: Annotated[int | None, Parameter(help="The seed of those splits. Default: 0.")] = None,
    output: Annotated[
        Path | None, Parameter(alias="-o", help="A .csv, .tsv or .parquet file for every word's association.")
    ] = None,
    encoding: ListEncoding = "utf-8",
    json: Json = False,
) -> None:
    typed = {"x": x, "y": y, "a": a, "b": b, "words": words}
    given: dict[str, Words] = {role: ",".join(parts) for role, parts in typed.items() if parts}
    numbers = {"top_words": top_words, "permutations": permutations, "seed": seed}
    checked("topn", topn, int | None, at_least=1)
    check_table_output(output, [model, *filter(None, [lists]), *(Path(str(text)) for text in given.values())])
    options = {name: number for name, number in numbers.items() if number is not None}
    result = measure_bias(model, given, lists, encoding, **options)
    if output:
        print_note(f"Saved {write_table(output, [_table(result)]):,} rows to {output}.")
    is_test = isinstance(result, Weat)
    shown = topn or (len(result.ranking) if words or is_test else 10)
    if json:
        to_a, to_b = result.ends(shown)
        print_json(replace(result, ranking=to_a + to_b[::-1]).as_dict())
        return
    if isinstance(result, Weat):
        _print_test(result)
    if topn or not is_test:
        _print_ends(result, shown)
    print()
    print_table(
        [("list", "words used", "median count", "missing"), *map(_coverage_row, result.lists, result.lists.values())]
    )
