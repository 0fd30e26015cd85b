"""wordvane embed."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from wordvane.cli.flags import with_flags, with_load_flags
from wordvane.cli.output import Json, print_json, print_note
from wordvane.cli.paths import check_output
from wordvane.cli.query import ModelFile
from wordvane.errors import WordvaneError
from wordvane.text.files import find_files
from wordvane.text.options import FINDING_RECORDS, Reading
from wordvane.vectors.embedding import Weights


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
