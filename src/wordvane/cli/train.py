"""wordvane train."""

import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import wordvane
from wordvane.backends.placement import Placement
from wordvane.cli.flags import with_flags
from wordvane.cli.output import Json, print_json, printable
from wordvane.cli.paths import CorpusPath, check_output, corpus_files
from wordvane.methods.continuing import Continuing
from wordvane.methods.method import IterativeMethod
from wordvane.methods.presets import Preset
from wordvane.methods.registry import METHODS, method_named
from wordvane.run import RunOptions
from wordvane.text.phrasing import Phrasing
from wordvane.text.reading import Reading

_SECONDS_BETWEEN_CHECKPOINTS = 60


@with_flags(
    {
        "Method": METHODS.values(),
        "Reading": [Reading],
        "Phrases": [Phrasing],
        "Going on": [Continuing],
        "Running": [RunOptions, Placement],
    }
)
def train(
    *corpus: CorpusPath,
    output: Annotated[Path, Parameter(alias="-o", help="The model file to write.")],
    method: Annotated[str | None, Parameter(help=f"{', '.join(METHODS)}. Default: skipgram.")] = None,
    preset: Annotated[Preset | None, Parameter(help="Trade some speed for quality.")] = None,
    phrases: Annotated[bool, Parameter(negative=(), help="Join pairs such as 'new york' first.")] = False,
    state: Annotated[bool, Parameter(help="Save the context vectors and all that further training needs.")] = True,
    json: Json = False,
    **options: Any,
) -> None:
    files = corpus_files(corpus)
    check_output(output, files + [options[name] for name in ("pretrained", "freeze_list") if name in options])
    own_checkpoint = "checkpoint" not in options and issubclass(method_named(method or "skipgram"), IterativeMethod)
    if own_checkpoint:
        options["checkpoint"] = output.with_name(output.name + ".checkpoint")
        options.setdefault("checkpoint_every", _SECONDS_BETWEEN_CHECKPOINTS)
    if "checkpoint" in options:
        check_output(
            options["checkpoint"], files + [options[name] for name in ("pretrained", "update") if name in options]
        )
    model = wordvane.train(files, method, preset=preset, phrases=phrases, **options)
    model.save(output, state=state)
    if own_checkpoint:
        options["checkpoint"].unlink(missing_ok=True)
    if json:
        print_json(model.describe())
    elif options.get("progress", True):
        print(f"Saved {len(model):,} vectors of {model.dim} dimensions to {printable(output)}", file=sys.stderr)
