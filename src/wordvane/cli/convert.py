"""wordvane convert."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from wordvane.api.files import convert as convert_file
from wordvane.cli.flags import with_flags, with_load_flags
from wordvane.cli.query import ModelFile
from wordvane.formats.registry import ExportFormat
from wordvane.run import RunOptions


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
