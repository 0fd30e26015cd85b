"""wordvane compile."""

from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from wordvane.cli.output import Json, print_json, print_note, printable
from wordvane.compiling import precompile

_NAMES = "Methods, best, corpora, formats, queries, recommend, classify or search. Default: all that need no PyTorch."
_PORTABLE = "Also compile for the common families of CPUs, for an image that will run on other machines."


def compile_kernels(
    *names: Annotated[str, Parameter(help=_NAMES)],
    portable: Annotated[bool, Parameter(help=_PORTABLE, negative=())] = False,
    progress: Annotated[bool, Parameter(help="Show progress.")] = True,
    json: Json = False,
) -> None:
    compiled = precompile(*names, portable=portable, progress=progress)
    if json:
        print_json(asdict(compiled) | {"folder": str(compiled.folder)})
        return
    print(printable(f"{compiled.kernels} kernels for {', '.join(compiled.cpus)} are in {compiled.folder}"))
    if not portable:
        print_note("Any other kind of CPU will compile its own. For an image that runs elsewhere, add --portable.")
