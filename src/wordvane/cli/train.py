"""wordvane train."""

import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import wordvane
from wordvane.cli.flags import with_flags
from wordvane.cli.output import Json, print_json, printable
from wordvane.cli.paths import check_output
from wordvane.errors import WordvaneError
from wordvane.methods.registry import METHODS
from wordvane.run import RunOptions
from wordvane.text.files import find_files
from wordvane.text.reading import Reading


@with_flags({"Method": METHODS.values(), "Reading": [Reading], "Running": [RunOptions]})
def train(
    *corpus: Annotated[str, Parameter(help="Files, folders or globs, compressed or not; - for standard input.")],
    output: Annotated[Path, Parameter(alias="-o", help="The model file to write.")],
    method: Annotated[str, Parameter(help=", ".join(METHODS) + ".")] = "skipgram",
    state: Annotated[bool, Parameter(help="Save the context vectors and all that further training needs.")] = True,
    json: Json = False,
    **options: Any,
) -> None:
    if not corpus:
        raise WordvaneError("Name the text to train on: wordvane train CORPUS... -o MODEL")
    files = find_files(corpus)
    check_output(output, files)
    model = wordvane.train(files, method, **options)
    model.save(output, state=state)
    if json:
        print_json(model.describe())
    elif options.get("progress", True):
        print(f"Saved {len(model):,} vectors of {model.dim} dimensions to {printable(output)}", file=sys.stderr)
