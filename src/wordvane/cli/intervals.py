"""wordvane resample and intervals."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from wordvane.api import resampling
from wordvane.cli.flags import CorpusPath, check_output, check_table_output, corpus_files
from wordvane.cli.output import Json, print_json, print_note, print_table
from wordvane.cli.train import MethodName, with_repeat_flags
from wordvane.errors import WordvaneError
from wordvane.evaluation.intervals import Resamples, Similarity
from wordvane.formats.task_files import check_task_name
from wordvane.tables import write_table


@with_repeat_flags
def resample(
    *corpus: CorpusPath,
    output: Annotated[Path, Parameter(alias="-o", help="The file to write, for `wordvane intervals`.")],
    method: MethodName = None,
    models: Annotated[int, Parameter(help="How many resamples to train.")] = resampling.MODELS,
    draw: Annotated[
        Literal["document", "line"] | int | None,
        Parameter(
            show_choices=False,
            help="What is drawn: document, line, or passages of this many words. Default: documents, if there are 20.",
        ),
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    files = corpus_files(corpus)
    check_task_name(output)
    check_output(output, files)
    found = resampling.resample(files, method, models=models, draw=draw, **options)
    found.save(output)
    if json:
        print_json({**found.whole.describe(), "models": len(found), "units": found.units})
    elif options.get("progress", True):
        print_note(f"Saved the models of {len(found)} resamples of {found.units} to {output}")


def _row(found: Similarity, models: int) -> list[object]:
    return [
        found.word,
        found.other,
        "-" if found.mean is None else f"{found.mean:.3f}",
        "-" if found.low is None else f"{found.low:.3f} to {found.high:.3f}",
        f"{found.whole:.3f}",
        f"{found.models} of {models}",
        "" if found.in_top is None else f"{found.in_top:.0%}",
    ]


def intervals(
    resamples: Annotated[Path, Parameter(help="A file that `wordvane resample` wrote.")],
    /,
    *words: Annotated[str, Parameter(help="The words to look up, each on its own.")],
    others: Annotated[
        list[str] | None,
        Parameter(name="--with", help="Give the similarity to this word instead of neighbours. Can be repeated."),
    ] = None,
    topn: Annotated[int, Parameter(help="How many neighbours to count in each resample, and to list.")] = 10,
    level: Annotated[float, Parameter(help="The chance that another resample falls in the interval.")] = 0.95,
    output: Annotated[Path | None, Parameter(alias="-o", help="A .csv, .tsv or .parquet file to write.")] = None,
    json: Json = False,
) -> None:
    if not words:
        raise WordvaneError("Name the words to look up: wordvane intervals RESAMPLES WORD...")
    if output and json:
        raise WordvaneError("Give either -o for a table, or --json.")
    check_table_output(output, [resamples])
    loaded = Resamples.load(resamples)
    keys, partners = (list(map(loaded.whole.as_key, typed or ())) for typed in (words, others))
    if partners:
        found = [loaded.similarity(word, other, level=level) for word in keys for other in partners]
    else:
        found = [near for word in keys for near in loaded.most_similar(word, topn=topn, level=level)]
    if output:
        columns = {field.name: [getattr(pair, field.name) for pair in found] for field in fields(Similarity)}
        print_note(f"Saved {write_table(output, [columns]):,} rows to {output}")
    elif json:
        print_json(list(map(asdict, found)))
    else:
        heading = ["word", "other", "mean", f"{100 * level:g}% interval", "whole", "models"]
        print_table([[*heading, "" if partners else f"in top {topn}"], *(_row(pair, len(loaded)) for pair in found)])
