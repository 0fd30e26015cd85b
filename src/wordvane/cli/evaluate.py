"""wordvane evaluate."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import wordvane
from wordvane.cli.output import Json, print_json, print_table
from wordvane.cli.query import ModelFile
from wordvane.evaluation.analogies import Accuracy, AnalogyScore
from wordvane.evaluation.similarity import SimilarityScore
from wordvane.evaluation.vocabulary import TOP_WORDS
from wordvane.vectors.search import Rule


def _accuracy_row(name: str, part: Accuracy) -> tuple[str, ...]:
    value = "-" if part.accuracy is None else f"{part.accuracy:.1%}"
    return name, "accuracy", value, f"{part.answered:,} of {part.questions:,} ({part.coverage:.0%})"


def _rows(score: AnalogyScore | SimilarityScore) -> list[tuple[str, ...]]:
    if isinstance(score, SimilarityScore):
        value = "-" if score.spearman is None else f"{score.spearman:.3f}"
        return [(score.name, "Spearman", value, f"{score.scored:,} of {score.pairs:,} ({score.coverage:.0%})")]
    parts = {"  semantic": score.semantic, "  syntactic": score.syntactic} if score.syntactic.questions else {}
    return [_accuracy_row(name, part) for name, part in {score.name: score.total, **parts}.items()]


def evaluate(
    model: ModelFile,
    /,
    *sets: Annotated[Path, Parameter(help="Files of analogies or of rated word pairs.")],
    top_words: Annotated[int, Parameter(help="Use only this many of the commonest words.")] = TOP_WORDS,
    rule: Annotated[Rule, Parameter(help="3CosAdd or 3CosMul.")] = "add",
    encoding: Annotated[str, Parameter(help="Encoding of the sets.")] = "utf-8",
    json: Json = False,
) -> None:
    scores = wordvane.evaluate(model, *sets, top_words=top_words, rule=rule, encoding=encoding)
    if json:
        print_json([asdict(score) for score in scores])
    else:
        print_table([("set", "measure", "score", "coverage"), *(row for score in scores for row in _rows(score))])
