"""wordvane train."""

import time
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import wordvane
from wordvane.backends.placement import Placement
from wordvane.cli.flags import with_flags
from wordvane.cli.output import Json, print_json, print_note
from wordvane.cli.paths import CorpusPath, check_output, corpus_files
from wordvane.methods.checkpoints import is_checkpoint_name
from wordvane.methods.continuing import Continuing
from wordvane.methods.method import IterativeMethod
from wordvane.methods.presets import Preset
from wordvane.methods.registry import METHODS, method_named
from wordvane.methods.rescue import save_or_rescue
from wordvane.options import Options, checked
from wordvane.run import RunOptions
from wordvane.storage import check_apart
from wordvane.text.options import Reading
from wordvane.text.phrasing import Phrasing
from wordvane.vectors.file import check_model_name

_SECONDS_BETWEEN_CHECKPOINTS = 60
_REPLACEABLE = ("update", "checkpoint")  # the options whose file may be the output too

# The options that all methods share, by the topic under which `wordvane help` lists them.
TOPICS: dict[str, list[type[Options]]] = {
    "Reading": [Reading],
    "Phrases": [Phrasing],
    "Resuming": [Continuing],
    "Running": [RunOptions, Placement],
}
USUAL_OPTIONS = ("dim", "window", "epochs", "subwords", "min_count", "column", "items", "update", "threads", "seed")


@with_flags({"Method": METHODS.values(), **TOPICS}, shown=USUAL_OPTIONS)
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
    files, started = corpus_files(corpus), time.monotonic()
    own_checkpoint = "checkpoint" not in options and issubclass(method_named(method or "skipgram"), IterativeMethod)
    if own_checkpoint:
        options["checkpoint"] = checked("output", f"{output}.checkpoint", Path)
        options.setdefault("checkpoint_every", _SECONDS_BETWEEN_CHECKPOINTS)
        # A stopped run may have left it in a folder of the corpus.
        files = [file for file in files if not is_checkpoint_name(file, options["checkpoint"])]
    inputs = files + [path for name, path in options.items() if isinstance(path, Path) and name not in _REPLACEABLE]
    check_output(output, inputs)
    check_model_name(output)
    if "checkpoint" in options:
        check_apart(options["checkpoint"], inputs)
    model = wordvane.train(files, method, preset=preset, phrases=phrases, **options)
    save_or_rescue(model, output, state=state, temp_dir=options.get("temp_dir"), seconds=time.monotonic() - started)
    if own_checkpoint:
        options["checkpoint"].unlink(missing_ok=True)
    if json:
        print_json(model.describe())
    elif options.get("progress", True):
        print_note(f"Saved {len(model):,} vectors of {model.dim} dimensions to {output}")
