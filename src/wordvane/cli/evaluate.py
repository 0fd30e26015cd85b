"""wordvane evaluate."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import wordvane
from wordvane.cli.flags import with_flags
from wordvane.cli.output import Json, print_json, print_table
from wordvane.cli.query import ModelFile
from wordvane.evaluation.analogies import AnalogyScore, is_syntactic
from wordvane.evaluation.options import Scoring
from wordvane.evaluation.scores import Score
from wordvane.evaluation.similarity import SenseScore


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
    baseline = "baseline" if any(score.baseline is not None for score in scores) else ""
    heading = ["test", "measure", "score", "95% interval", "coverage", baseline]
    print_table([heading, *(_row(*part) for score in scores for part in _with_parts(score))])
