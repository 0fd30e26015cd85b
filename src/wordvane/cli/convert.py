"""wordvane convert."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wordvane.api.files import Format, export
from wordvane.cli.paths import check_output
from wordvane.cli.query import ModelFile


def convert(
    source: ModelFile,
    target: Annotated[Path, Parameter(help="The file to write.")],
    /,
    *,
    to: Annotated[Format | None, Parameter(help="The format. Default: by the target's suffix.")] = None,
) -> None:
    check_output(target, [source])
    export(source, target, to)
