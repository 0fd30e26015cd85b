"""wordvane similar, analogy and info."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter

from wordvane.api.files import as_vectors
from wordvane.cli.flags import check_table_output, with_load_flags
from wordvane.cli.labels import NO_LABELS, LabelFlags, Labels
from wordvane.cli.output import Json, print_json, print_note, print_table
from wordvane.errors import WordvaneError, spelling_hint
from wordvane.formats.writing import SURROGATES, writable_words
from wordvane.progress import Event, Report, reporting
from wordvane.tables import Batch, write_table
from wordvane.text.options import Reading
from wordvane.text.tokenizer import Key
from wordvane.vectors.batches import NeighbourTable
from wordvane.vectors.search import Rule
from wordvane.vectors.vectors import Ranking, Vectors
from wordvane.vectors.word_list import read_lines

ModelFile = Annotated[Path, Parameter(help="A file of word vectors.")]
Topn = Annotated[int, Parameter(help="How many words to list.")]
Among = Annotated[Path | None, Parameter(help="A file with a word on each line. Only these can answer.")]
Exclude = Annotated[list[str] | None, Parameter(negative=(), help="A word that cannot answer; repeat for several.")]
ExcludeList = Annotated[Path | None, Parameter(help="A file of such words, one on each line.")]
ListEncoding = Annotated[str, Parameter(help="Encoding of those files.")]

Answers = tuple[list[Key], NeighbourTable]  # some queries, and their neighbours


_UNLABELLED = Labels()
_MOST_NOTES = 5  # each searches the whole vocabulary


def ranking_records(ranking: Ranking, labels: Labels = _UNLABELLED) -> list[dict[str, object]]:
    return [{"word": word, "score": score, **labels.fields(word)} for word, score in ranking]


def print_ranking(ranking: Ranking, indent: str = "", labels: Labels = _UNLABELLED) -> None:
    print_table([(word, f"{score:.4f}", *labels.cells(word)) for word, score in ranking], indent)


def read_words(vectors: Vectors, file: Path | None, encoding: str) -> list[Key] | None:
    """The words of a file such as that of --among."""
    if file is None:
        return None
    lines = read_lines(file, Reading(encoding=encoding).encoding)
    words = [vectors.as_key(line.strip()) for line in lines if line.strip()]
    if unknown := [word for word in words if word not in vectors]:
        print_note(
            f"{len(unknown):,} of the {len(words):,} words in {file} have no vector, such as {unknown[0]!r:.40}."
        )
    return words


def read_excluded(vectors: Vectors, typed: list[str] | None, file: Path | None, encoding: str) -> list[Key]:
    """The words of --exclude and --exclude-list."""
    for word in typed or ():
        if vectors.as_key(word) not in vectors:
            if os.path.isfile(word):  # noqa: PTH113 (Path refuses a long word)
                raise WordvaneError(f"--exclude takes a word. For the file {word}, use --exclude-list.")
            print_note(f"{word!r:.40} of --exclude is not in the vocabulary.")
    return [*(typed or ()), *(read_words(vectors, file, encoding) or ())]


def note_composed(vectors: Vectors, words: Iterable[Key]) -> None:
    """Say which words get a vector from n-grams alone, since a slip of the finger gets confident neighbours too."""
    unknown = [word for word in dict.fromkeys(words) if word not in vectors]
    vectors[unknown]  # a word without a vector is an error, and needs no note
    for word in unknown[:_MOST_NOTES]:
        print_note(
            f"{word!r:.60} is not in the vocabulary, so its vector is built from its character n-grams."
            + spelling_hint(vectors.nearest_spellings(word))
        )
    if more := unknown[_MOST_NOTES:]:
        print_note(f"The same goes for {len(more):,} more of the words, such as {more[0]!r:.60}.")


def _searched(batches: Iterator[NeighbourTable], keys: list[Key], report: Report) -> Iterator[Answers]:
    """Each batch with its queries."""
    done = 0
    report(Event("Searching", 0, len(keys), "words"))
    for batch in batches:
        yield keys[done : done + len(batch.rows)], batch
        done += len(batch.rows)
        report(Event("Searching", done, len(keys), "words"))


def _noting_recall(batches: Iterator[NeighbourTable]) -> Iterator[NeighbourTable]:
    first = next(batches)
    print_note(f"Measured recall: {math.floor(1000 * first.recall) / 1000:.3f} of the true neighbours are found.")
    return itertools.chain([first], batches)


def _table(vectors: Vectors, answers: Iterable[Answers], labels: Labels) -> Iterator[Batch]:
    for keys, (rows, scores) in answers:
        lines, places = np.nonzero(rows >= 0)
        items, neighbours = [keys[line] for line in lines.tolist()], vectors.keys.at(rows[lines, places].tolist())
        titles = {"item_label": labels.column(items), "neighbour_label": labels.column(neighbours)} if labels else {}
        yield {"item": items, "rank": places + 1, "neighbour": neighbours, "score": scores[lines, places], **titles}


def _rankings(vectors: Vectors, batches: Iterable[NeighbourTable]) -> Iterator[Ranking]:
    for batch in batches:
        for rows, scores in zip(*batch, strict=True):
            yield list(zip(vectors.keys.at(rows[rows >= 0].tolist()), scores.tolist(), strict=False))


@with_load_flags
def similar(
    model: ModelFile,
    /,
    *words: Annotated[str, Parameter(help="The words to look up, each on its own.")],
    topn: Topn = 10,
    among: Among = None,
    exclude: Exclude = None,
    exclude_list: ExcludeList = None,
    every_word: Annotated[bool, Parameter(name="--all", negative=(), help="Look up every word of the model.")] = False,
    output: Annotated[Path | None, Parameter(alias="-o", help="A .csv, .tsv or .parquet file to write.")] = None,
    approximate: Annotated[
        bool, Parameter(alias="--no-exact", negative=(), help="Search a large model through an index, with --all.")
    ] = False,
    recall: Annotated[float | None, Parameter(help="The share of the true neighbours to find. Default: 0.95.")] = None,
    odd_one_out: Annotated[bool, Parameter(negative=(), help="Name the word that is least like the others.")] = False,
    encoding: ListEncoding = "utf-8",
    json: Json = False,
    labels: LabelFlags = NO_LABELS,
) -> None:
    if bool(words) == every_word:
        raise WordvaneError("Name a word to look up, or pass --all, but not both: wordvane similar MODEL WORD...")
    if odd_one_out and (every_word or among or exclude or exclude_list or output or approximate or recall is not None):
        raise WordvaneError(
            "--odd-one-out chooses among the words that you type. "
            "Leave out --all, --among, --exclude, --exclude-list, --approximate, --recall and -o."
        )
    if output and json:
        raise WordvaneError("Give -o or --json, but not both.")
    check_table_output(output, [model, *filter(None, [among, exclude_list]), *labels.files])
    vectors = as_vectors(model)
    titles = labels.read(vectors)
    keys = vectors.words if every_word else [vectors.as_key(word) for word in words]
    if not every_word:
        note_composed(vectors, keys)
    if odd_one_out:
        odd = vectors.odd_one_out(keys)
        print_json({"word": odd, **titles.fields(odd)}) if json else print_table([(odd, *titles.cells(odd))])
        return
    if output and output.suffix.lower() == ".parquet":
        writable_words(vectors, SURROGATES, "Parquet", empty=True)
    batches = vectors.neighbour_batches(
        None if every_word else keys,
        topn=topn,
        among=read_words(vectors, among, encoding),
        exclude=read_excluded(vectors, exclude, exclude_list, encoding),
        exact=not approximate,
        recall=recall,
    )
    if not every_word:  # as the model spells them, which is how their titles are listed
        keys = [key if (row := vectors.find(key)) is None else vectors.keys[row] for key in keys]
    if approximate:
        batches = _noting_recall(batches)
    if output:
        with reporting(every_word) as report:
            written = write_table(output, _table(vectors, _searched(batches, keys, report), titles))
        print_note(f"Saved {written:,} rows to {output}.")
        return
    rankings = zip(words or keys, keys, _rankings(vectors, batches), strict=True)
    if json:
        print_json({word: ranking_records(ranking, titles) for word, _, ranking in rankings})
        return
    headed = len(keys) > 1 or bool(titles)
    for word, key, ranking in rankings:
        if headed:
            print_table([(word, *titles.cells(key))])
        print_ranking(ranking, "  " if headed else "", titles)


@with_load_flags
def analogy(
    model: ModelFile,
    a: str,
    b: str,
    c: str,
    /,
    *,
    topn: Topn = 10,
    rule: Annotated[Rule, Parameter(help="3CosAdd or 3CosMul.")] = "add",
    among: Among = None,
    exclude: Exclude = None,
    exclude_list: ExcludeList = None,
    encoding: ListEncoding = "utf-8",
    json: Json = False,
    labels: LabelFlags = NO_LABELS,
) -> None:
    vectors = as_vectors(model)
    titles = labels.read(vectors)
    keys = [vectors.as_key(word) for word in (a, b, c)]
    note_composed(vectors, keys)
    allowed, excluded = read_words(vectors, among, encoding), read_excluded(vectors, exclude, exclude_list, encoding)
    ranking = vectors.analogy(*keys, topn=topn, rule=rule, among=allowed, exclude=excluded)
    if json:
        print_json(ranking_records(ranking, titles))
    else:
        print_ranking(ranking, labels=titles)


@with_load_flags
def info(model: ModelFile, /, *, json: Json = False) -> None:
    facts = as_vectors(model).describe()
    if json:
        print_json(facts)
        return
    if losses := facts.pop("losses", None):
        facts["loss"] = f"{losses[0]:.4g} in the first epoch, {losses[-1]:.4g} in the last"
    print_table((name, value) for name, value in facts.items() if value is not None)
