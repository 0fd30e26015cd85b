"""The commands that write vectors to a file: convert, combine, embed and fetch."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from wordvane.api import combining
from wordvane.api.fetching import fetch_file, fetched_path, list_pretrained, open_fetched
from wordvane.api.files import convert as convert_file
from wordvane.api.files import export
from wordvane.cli.flags import check_output, with_flags, with_load_flags
from wordvane.cli.output import Json, print_json, print_note, print_table
from wordvane.cli.query import ModelFile
from wordvane.errors import WordvaneError
from wordvane.formats.catalogue import CATALOGUE, Pretrained
from wordvane.formats.registry import ExportFormat, choose_format
from wordvane.run import RunOptions
from wordvane.text.files import find_files
from wordvane.text.options import FINDING_RECORDS, Reading
from wordvane.vectors.embedding import Weights


@with_load_flags
@with_flags({"Running": [RunOptions]}, without=("seed", "memory", "temp_dir"))
def convert(
    source: ModelFile,
    target: Annotated[Path, Parameter(help="The file or folder to write.")],
    /,
    *,
    to: Annotated[ExportFormat | None, Parameter(help="The format. Default: by the target's suffix.")] = None,
    words: Annotated[Path | None, Parameter(help="A file of the words to keep, one on each line.")] = None,
    normalize: Annotated[bool, Parameter(negative=(), help="Scale each vector to length 1.")] = False,
    **options: Any,
) -> None:
    convert_file(source, target, to, words, normalize=normalize, **options)


@with_load_flags
def combine(
    *models: Annotated[Path, Parameter(help="Two or more models or files of vectors.")],
    output: Annotated[Path, Parameter(alias="-o", help="The file to write, in the format of its suffix.")],
    weights: Annotated[
        list[float] | None, Parameter(name="--weight", help="Repeat for each model, in order. Default: all equal.")
    ] = None,
    dim: Annotated[int | None, Parameter(help="The size of the result. Default: that of the widest model.")] = None,
    json: Json = False,
) -> None:
    choose_format(output, None)
    check_output(output, models)
    combined = combining.combine(models, weights=weights, dim=dim)
    export(combined, output)
    if json:
        print_json(combined.describe())
    else:
        print_note(f"Saved {len(combined):,} vectors of {combined.dim} dimensions to {output}")


@with_load_flags
@with_flags({"Reading": [Reading]}, without=set(Reading.names()) - {*FINDING_RECORDS, "items"})
def embed(
    model: ModelFile,
    /,
    *texts: Annotated[str, Parameter(help="Files, folders or globs of text or tables; - for standard input.")],
    output: Annotated[Path, Parameter(alias="-o", help="The .npy or .parquet file to write.")],
    id: Annotated[  # noqa: A002
        list[str] | None, Parameter(help="A column to copy to the Parquet file; repeat for several.")
    ] = None,
    weights: Annotated[Weights, Parameter(help="With sif, common words count less.")] = "mean",
    progress: Annotated[bool, Parameter(help="Show progress on standard error.")] = True,
    json: Json = False,
    **options: Any,
) -> None:
    from wordvane.api.embedding import embed_files

    if not texts:
        raise WordvaneError("Name the texts to embed: wordvane embed MODEL TEXTS... -o OUTPUT")
    files = find_files(texts)
    check_output(output, [model, *files])
    coverage = embed_files(model, files, output, Reading(**options), ids=id or (), weights=weights, progress=progress)
    if json:
        print_json(coverage.describe())
    else:
        print_note(f"Saved {coverage.texts:,} rows to {output}. {coverage}")


def _facts(entry: Pretrained, folder: Path | None) -> dict[str, object]:
    path = fetched_path(entry.name, folder)
    return entry._asdict() | {"address": entry.address, "path": str(path) if path.exists() else None}


def _print_list(folder: Path | None) -> None:
    entries = list_pretrained()
    rows = [("name", "words", "dim", "download", "licence", "fetched")]
    for entry in entries:
        sizes = f"{entry.words:,}", str(entry.dim), f"{entry.size / 1e6:,.0f} MB"
        rows.append((entry.name, *sizes, entry.licence, "yes" if fetched_path(entry.name, folder).exists() else ""))
    print_table(rows)
    for family, entry in {entry.name.rpartition("-")[0]: entry for entry in entries}.items():
        print(f"\n{family}: {entry.corpus}\n  Credit: {entry.credit}")


def fetch(
    name: Annotated[str | None, Parameter(help="The vectors to download. Without a name, all are listed.")] = None,
    /,
    *,
    folder: Annotated[
        Path | None, Parameter(help="Where to keep them. Default: WORDVANE_VECTORS, or else your cache folder.")
    ] = None,
    progress: Annotated[bool, Parameter(help="Show progress on standard error.")] = True,
    json: Json = False,
) -> None:
    if name is not None:
        open_fetched(path := fetch_file(name, folder, progress))
        print_json(_facts(CATALOGUE[name], folder)) if json else print(path)
    elif json:
        print_json([_facts(entry, folder) for entry in list_pretrained()])
    else:
        _print_list(folder)
