"""wordvane evaluate and compare."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import wordvane
from wordvane.api import comparing
from wordvane.cli.change import print_moves
from wordvane.cli.flags import check_output, with_flags, with_load_flags
from wordvane.cli.output import Json, print_json, print_table, printable
from wordvane.cli.query import ModelFile
from wordvane.evaluation.analogies import AnalogyScore, is_syntactic
from wordvane.evaluation.comparison import OVERLAP_WORDS, Comparison, Entry, shown_amount
from wordvane.evaluation.options import Scoring
from wordvane.evaluation.recommendations import RecommendationScore
from wordvane.evaluation.scores import Score
from wordvane.evaluation.similarity import SenseScore
from wordvane.explore.figures import figure_format, fonts, save_figure
from wordvane.explore.plots import first_scores, has_intervals, plot_comparison
from wordvane.methods.registry import METHODS
from wordvane.run import RunOptions
from wordvane.text.files import find_files
from wordvane.text.options import Reading


def _with_parts(score: Score) -> Iterator[tuple[str, Score]]:
    yield score.name, score
    if isinstance(score, SenseScore):
        yield from ((f"  {name}", part) for name, part in score.in_context.items())
    if not isinstance(score, AnalogyScore) or len(score.sections) == 1:
        return
    halves = {False: score.semantic, True: score.syntactic}
    if not all(half.cases for half in halves.values()):
        yield from ((f"  {name}", section) for name, section in score.sections.items())
        return
    for syntactic, half in halves.items():
        yield f"  {half.name}", half
        yield from ((f"    {name}", part) for name, part in score.sections.items() if is_syntactic(name) == syntactic)


def _row(name: str, score: Score) -> list[str]:
    interval = " to ".join(map(score.shown, score.interval)) if score.interval else "-"
    coverage = f"{score.scored:,} of {score.cases:,} ({score.coverage:.0%})"
    baseline = "" if score.baseline is None else score.shown(score.baseline)
    return [name, score.measure, score.shown(score.value), interval, coverage, baseline]


@with_load_flags
@with_flags({"Scoring": [Scoring]})
def evaluate(
    model: ModelFile,
    /,
    *sets: Annotated[
        Path, Parameter(help="Files or folders of analogies, or rated word pairs. Default: the standard sets.")
    ],
    json: Json = False,
    **options: Any,
) -> None:
    scores = wordvane.evaluate(model, *sets, **options)
    if json:
        print_json([score.as_dict() for score in scores])
        return
    if plain := [score for score in scores if not isinstance(score, RecommendationScore)]:
        baseline = "baseline" if any(score.baseline is not None for score in plain) else ""
        heading = ["test", "measure", "score", "95% interval", "coverage", baseline]
        print_table([heading, *(_row(*part) for score in plain for part in _with_parts(score))])
    if isinstance(scores[-1], RecommendationScore):
        print("\n" if plain else "", end="")
        _print_recommendations(scores[-1])


def _print_recommendations(score: RecommendationScore) -> None:
    seen = "left out" if score.seen_excluded else "allowed, except the last"
    print(f"{printable(score.name)}: the last item of {score.cases:,} sequences. Items of the history are {seen}.")
    rows = [
        [name, *_row(name, part)[2:4], f"{part.ndcg:.4f}", f"{part.catalogue_coverage:.1%}"]
        for name, part in {"recommend": score, **score.baselines}.items()
    ]
    print_table([["", score.measure, "95% interval", "NDCG", "catalogue coverage"], *rows])


def _cell(score: Score | None, common: Score) -> str:
    if score is None:
        return "-"
    low, high = score.interval or (0, 0)
    reach = f" ±{score.shown((high - low) / 2).rstrip('%')}" if score.interval else ""
    return score.shown(score.value) + reach + (f" ({score.coverage:.0%})" if score.coverage != common.coverage else "")


def _print_scores(entries: list[Entry]) -> None:
    tests = first_scores(entries)
    rows = [["", *(entry.name for entry in entries), "coverage" if tests else ""]]
    for name, common in tests.items():
        parts = {name: [entry.scores.get(name) for entry in entries]}
        if all(getattr(common, half, None) and getattr(common, half).cases for half in ("semantic", "syntactic")):
            parts |= {f"  {half}": [getattr(s, half, None) for s in parts[name]] for half in ("semantic", "syntactic")}
        for title, scores in parts.items():
            first = scores[0] or common
            note = f"{first.coverage:.0%}" + (f", baseline {first.shown(first.baseline)}" if first.baseline else "")
            rows.append([title, *(_cell(score, first) for score in scores), note])
    facts = [entry.as_dict() for entry in entries]
    for name in ("words", "dim", "megabytes", "seconds"):
        if any(fact[name] is not None for fact in facts):
            rows.append([name, *("-" if fact[name] is None else shown_amount(fact[name]) for fact in facts), ""])
    print_table(rows, "  ")


def _print_differences(comparison: Comparison) -> None:
    first = comparison.entries[0].name
    print(f"\nNeighbours in common, for the {min(OVERLAP_WORDS, comparison.shared_words):,} commonest words")
    shares = [[name, *(f"{share:.0%}" for share in row.values())] for name, row in comparison.overlap.items()]
    print_table([["", *comparison.overlap], *shares], "  ")
    for word, lists in comparison.neighbours.items():
        print(f"\nNearest to {printable(word)}")
        print_table([(name, ", ".join(str(near) for near, _ in found)) for name, found in lists.items()], "  ")
    for name, moves in comparison.moved.items():
        print(f"\nWords that moved from {printable(first)} to {printable(name)}")
        if moves:
            print_moves(moves, (first, name), indent="  ")
        else:
            print("  Of the words seen often enough to tell, none moved further than noise explains.")


def _print(comparison: Comparison) -> None:
    scored = ", with 95% intervals" if has_intervals(comparison.entries) else ""
    print(f"On the {comparison.shared_words:,} words that the models share{scored}")
    _print_scores(comparison.entries)
    _print_differences(comparison)


@with_load_flags
@with_flags(
    {"Scoring": [Scoring], "Method": METHODS.values(), "Reading": [Reading], "Running": [RunOptions]},
    ["encoding", "dim"],
    shown=[*Scoring.names(), "window", "epochs", "min_count", "column", "threads"],
)
def compare(
    *models: Annotated[str, Parameter(help=f"Model files, or with --corpus, methods: {', '.join(METHODS)}.")],
    corpus: Annotated[
        list[str] | None, Parameter(help="Text to train the methods on: a file, folder or glob. Can be repeated.")
    ] = None,
    dim: Annotated[
        list[int] | None,
        Parameter(negative=(), help="The vectors' size, or the number of topics. Repeat to try several."),
    ] = None,
    held_out: Annotated[
        list[str] | None,
        Parameter(negative=(), help="Documents for the perplexity of topic models. Default: a tenth of the corpus."),
    ] = None,
    encoding: Annotated[str | None, Parameter(help="Encoding of the corpus. Default: utf-8.")] = None,
    sets: Annotated[
        list[Path] | None, Parameter(name="--set", help="A file of analogies or rated pairs. Can be repeated.")
    ] = None,
    sets_encoding: Annotated[str, Parameter(help="Encoding of the sets, labelled texts and sequences.")] = "utf-8",
    wordnet: Annotated[bool, Parameter(negative=(), help="Add WordNet's path similarity as a baseline.")] = False,
    words: Annotated[
        list[str] | None, Parameter(name="--word", help="List this word's neighbours. Can be repeated.")
    ] = None,
    topn: Annotated[int, Parameter(help="How many neighbours to list and to compare.")] = 10,
    moved: Annotated[
        int, Parameter(help="List at most this many words whose meaning moved. `wordvane changes` ranks all.")
    ] = 10,
    plot: Annotated[Path | None, Parameter(help="Draw the table in this PNG, SVG or PDF file.")] = None,
    json: Json = False,
    **options: Any,
) -> None:
    files, unseen = (find_files(patterns) if patterns else None for patterns in (corpus, held_out))
    if plot:
        figure_format(plot)
        fonts()  # a missing extra is better known before training
        check_output(plot, [*map(Path, models), *(files or ()), *(unseen or ()), *(sets or ())])
    comparison = comparing.compare(
        models,
        corpus=files,
        held_out=unseen,
        sets=sets or (),
        sets_encoding=sets_encoding,
        wordnet=wordnet,
        words=words or (),
        topn=topn,
        moved=moved,
        **options | {name: value for name, value in {"encoding": encoding, "dim": dim}.items() if value},
    )
    try:
        print_json(comparison.as_dict()) if json else _print(comparison)
    finally:  # a closed pipe must not cost the plot
        if plot:
            save_figure(plot_comparison(comparison), plot)
