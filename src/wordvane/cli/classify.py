"""wordvane classify."""

import itertools
import json as json_module
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from cyclopts import Parameter

import wordvane
from wordvane.cli.flags import check_output, check_table_output, corpus_files, with_flags
from wordvane.cli.output import Json, print_json, print_note, print_table, printable
from wordvane.errors import WordvaneError
from wordvane.formats.task_files import check_task_name
from wordvane.progress import reporting
from wordvane.tables import write_table
from wordvane.text.files import find_files
from wordvane.text.options import FINDING_RECORDS, Reading

ClassifierFile = Annotated[Path, Parameter(help="A saved classifier, or a supervised fastText model (.bin or .ftz).")]
LabelledFiles = Annotated[str, Parameter(help="Tables, or lines with __label__ tokens; - for standard input.")]
LabelColumn = Annotated[
    str | None, Parameter(help="The column of labels. Default: the one named label, labels, category, class or tags.")
]
Separator = Annotated[str | None, Parameter(help="What divides a text's labels in a cell, such as ',' or '|'.")]
Threads = Annotated[int | None, Parameter(help="Threads to use. Default: every core.")]
Progress = Annotated[bool, Parameter(help="Show progress on standard error.")]

# A classifier gets each text as it is written, so that a file and a list in Python give the same answers.
_reading_flags = with_flags(
    {"Reading": [Reading]}, without={"keep_markup", *set(Reading.names()) - set(FINDING_RECORDS)}
)


@_reading_flags
def classify_train(
    *labelled: LabelledFiles,
    output: Annotated[Path, Parameter(alias="-o", help="The classifier file to write.")],
    label: LabelColumn = None,
    label_separator: Separator = None,
    unlabelled: Annotated[
        tuple[str, ...], Parameter(help="More texts of the same kind, without labels.", show_default=False)
    ] = (),
    vectors: Annotated[Path | None, Parameter(help="Word vectors to use. Default: trained on the texts.")] = None,
    tokenizer: Annotated[
        Literal["words", "whitespace"], Parameter(help="'words' lower-cases and drops punctuation.")
    ] = "words",
    keep_case: Annotated[bool, Parameter(negative=(), help="Do not lower-case.")] = False,
    segment: Annotated[
        bool | None, Parameter(help="Split Chinese, Japanese and Thai into words. Default: if the texts need it.")
    ] = None,
    threads: Threads = None,
    seed: Annotated[int, Parameter(help="Seed of all random choices.")] = 1,
    progress: Progress = True,
    json: Json = False,
    **options: Any,
) -> None:
    from wordvane.tasks.labelled_files import read_examples, read_unlabelled

    files, more, reading = corpus_files(labelled), find_files(unlabelled), Reading(**options)
    check_output(output, [*files, *more, *filter(None, [vectors])])
    check_task_name(output)
    examples = read_examples(files, reading, label, label_separator)
    classifier = wordvane.Classifier(
        vectors,
        tokenizer=tokenizer,
        keep_case=keep_case,
        segment=segment,
        threads=threads,
        seed=seed,
        progress=progress,
    )
    classifier.fit(examples.texts, examples.labels, read_unlabelled(more, reading, examples.columns))
    classifier.columns_ = examples.columns
    classifier.save(output)
    classes, held_out = classifier.classes_.tolist(), classifier.held_out_
    if json:
        summary = {"texts": len(examples.texts), "classes": classes, "multilabel": classifier.multilabel}
        print_json(summary | {"held_out": held_out, "settings": classifier.settings_})
    elif progress:
        measure = "precision_at_1" if classifier.multilabel else "accuracy"
        print_note(f"Saved a classifier of {len(classes):,} classes, from {len(examples.texts):,} texts, to {output}")
        if held_out:
            name = measure.replace("_", " ").capitalize()
            print_note(f"{name} on {held_out['texts']:,} held-out texts: {held_out[measure]:.1%}")


@_reading_flags
def classify_predict(
    classifier: ClassifierFile,
    /,
    *texts: Annotated[str, Parameter(help="Files, folders or globs of text or tables; - for standard input.")],
    output: Annotated[
        Path | None, Parameter(alias="-o", help="The .csv, .tsv or .parquet file to write. Default: print the rows.")
    ] = None,
    text: Annotated[tuple[str, ...], Parameter(help="A text to label, in place of files.", show_default=False)] = (),
    ids: Annotated[
        tuple[str, ...],
        Parameter(name="--id", help="A column to copy to the output. Default: one named id.", show_default=False),
    ] = (),
    topn: Annotated[int, Parameter(help="How many of the likeliest labels to give.")] = 1,
    explain: Annotated[bool, Parameter(negative=(), help="Add the words that speak most for the label.")] = False,
    threads: Threads = None,
    progress: Progress = True,
    json: Json = False,
    **options: Any,
) -> None:
    from wordvane.tasks.labelled_files import answer_columns, predict_files

    if bool(texts) == bool(text) or (text and (ids or options)):
        raise WordvaneError('Name the files to label, or else give --text "a text" with no options for reading.')
    files = find_files(texts)
    check_table_output(output, [classifier, *files])
    loaded = wordvane.Classifier.load(classifier, threads=threads)
    with reporting(progress and bool(output)) as report:
        if text:
            answers = next(loaded.answer_batches([list(text)], topn))
            batches: Iterable[dict[str, Any]] = [answer_columns(loaded, list(text), answers, explain=explain)]
        else:
            reading = Reading(**options)
            batches = predict_files(loaded, files, reading, ids=ids, topn=topn, explain=explain, report=report)
        if not output:
            _print_rows(batches, json)
            return
        rows = write_table(output, batches)
    if json:
        print_json({"texts": rows})
    elif progress:
        print_note(f"Saved {rows:,} rows to {output}")


def _print_rows(batches: Iterable[dict[str, Any]], json: bool) -> None:
    """A line for each row as soon as it is known: tab-separated, or as an element of a JSON array."""
    openings = itertools.chain("[", itertools.repeat(","))
    for batch in batches:
        columns = [
            one.astype(float).round(6).tolist() if isinstance(one, np.ndarray) else one for one in batch.values()
        ]
        for row in zip(*columns, strict=True):
            if json:
                print(next(openings), json_module.dumps(dict(zip(batch, row, strict=True)), default=str))
            else:
                print("\t".join(map(printable, row)))
    if json:
        print("]")


@_reading_flags
def classify_test(
    classifier: ClassifierFile,
    /,
    *labelled: LabelledFiles,
    label: LabelColumn = None,
    label_separator: Separator = None,
    threads: Threads = None,
    json: Json = False,
    **options: Any,
) -> None:
    from wordvane.tasks.labelled_files import read_examples

    files, loaded = corpus_files(labelled), wordvane.Classifier.load(classifier, threads=threads)
    examples = read_examples(files, Reading(**options), label, label_separator, loaded.columns_)
    report = loaded.evaluate(examples.texts, examples.labels)
    if json:
        print_json(report)
        return
    rows = [
        (name, *(f"{scores[measure]:.3f}" for measure in ("precision", "recall", "f1")), f"{scores['texts']:,}")
        for name, scores in report["classes"].items()
    ]
    print_table([("class", "precision", "recall", "F1", "texts"), *rows])
    several = loaded.multilabel or isinstance(examples.labels[0], list)
    measures = {"precision at 1": "precision_at_1", "micro F1": "micro_f1"} if several else {"accuracy": "accuracy"}
    totals = [f"{name} {report[key]:.3f}" for name, key in (measures | {"macro F1": "macro_f1"}).items()]
    print(f"\n{report['texts']:,} texts: {', '.join(totals)}")
