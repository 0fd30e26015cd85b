"""wordvane train, phrases and help."""

import itertools
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from wordvane.backends.options import BackendOptions
from wordvane.cli.flags import CorpusPath, check_output, corpus_files, with_flags, with_load_flags
from wordvane.cli.output import Json, print_json, print_note, print_table
from wordvane.errors import WordvaneError
from wordvane.formats.word2vec import COMPRESSED
from wordvane.methods.registry import METHODS, MethodChoice
from wordvane.options import Options, checked
from wordvane.run import RunOptions
from wordvane.storage import atomic_write
from wordvane.text.options import Reading
from wordvane.text.phrases import PhraseOptions
from wordvane.training.options import ResumeOptions

# The options that all methods share, by the topic under which `wordvane help` lists them.
TOPICS: dict[str, list[type[Options]]] = {
    "Reading": [Reading],
    "Phrases": [PhraseOptions],
    "Resuming": [ResumeOptions],
    "Running": [RunOptions, BackendOptions],
}
_USUAL_OPTIONS = (
    "preset",
    "phrases",
    "dim",
    "window",
    "epochs",
    "subwords",
    "min_count",
    "column",
    "items",
    "update",
    "threads",
    "seed",
)
MethodName = Annotated[str | None, Parameter(help=f"{', '.join(METHODS)}. Default: skipgram.")]
# For the commands that train several models from nothing.
with_repeat_flags = with_flags(
    {
        "Recipe": [MethodChoice],
        "Method": METHODS.values(),
        "Reading": [Reading],
        "Phrases": [PhraseOptions],
        "Running": [RunOptions],
    },
    shown=_USUAL_OPTIONS,
)


@partial(with_load_flags, show=False)
@with_flags({"Recipe": [MethodChoice], "Method": METHODS.values(), **TOPICS}, shown=_USUAL_OPTIONS)
def train(
    *corpus: CorpusPath,
    output: Annotated[Path, Parameter(alias="-o", help="The model file to write.")],
    method: MethodName = None,
    state: Annotated[bool, Parameter(help="Save the context vectors and all that further training needs.")] = True,
    json: Json = False,
    **options: Any,
) -> None:
    from wordvane.api.training import train_to_file

    model = train_to_file(corpus_files(corpus), output, method, state=state, **options)
    if json:
        print_json(model.describe())
    elif options.get("progress", True):
        print_note(f"Saved {len(model):,} vectors of {model.dim} dimensions to {output}")


_NAMES = ", ".join([*map(str.lower, TOPICS), *METHODS, "all"])


def help_on(topic: Annotated[str, Parameter(help=f"One of: {_NAMES}.")] = "all", /) -> None:
    groups: dict[str, list[type[Options]]] = {
        f"Options of {name}": [kind] for name, kind in METHODS.items() if topic in (name, "all")
    }
    groups |= {title: kinds for title, kinds in TOPICS.items() if topic in (title.lower(), "all")}
    if not groups:
        raise WordvaneError(f"There is no help on {topic!r}. Name one of: {_NAMES}. For a command, add --help to it.")
    summary = (METHODS[topic].__doc__ or "").partition("\n")[0] if topic in METHODS else ""
    usage = (
        "Usage: wordvane train CORPUS... -o MODEL " + (f"--method {topic} " if topic in METHODS else "") + "[OPTIONS]"
    )
    for title, kinds in groups.items():

        def command(**_: Any) -> None:
            pass

        page = App(
            default_command=with_flags({title: kinds})(command), help=summary, usage=usage, help_format="plaintext"
        )
        page["--help"].show = page["--version"].show = False
        page.help_print([])
        usage = ""


@with_flags({"Phrases": [PhraseOptions], "Reading": [Reading], "Running": [RunOptions]}, without=["seed", "max_words"])
def phrases(
    *corpus: CorpusPath,
    output: Annotated[Path | None, Parameter(alias="-o", help="Also write the text with its phrases joined.")] = None,
    topn: Annotated[int | None, Parameter(help="List only this many, the commonest.")] = None,
    json: Json = False,
    **options: Any,
) -> None:
    from xopen import xopen

    from wordvane.api.corpora import join_phrases
    from wordvane.text.corpus import as_utf8

    files, topn = corpus_files(corpus), checked("topn", topn, int | None, at_least=0)
    if output:
        check_output(output, files)
    joined = join_phrases(files, **options)
    if output:
        packing: Any = output.suffix.lower()[1:] if output.suffix.lower() in COMPRESSED else None
        with atomic_write(output) as path, xopen(path, "wb", threads=0, format=packing) as file:
            file.writelines(as_utf8(joined))
    scores = joined.phrases.scores if joined.phrases else {}
    counted = zip(
        joined.words + joined.rare_words, [*joined.counts.tolist(), *joined.rare_counts.tolist()], strict=True
    )
    found = list(itertools.islice(((w, count, scores[w]) for w, count in counted if w in scores and count), topn))
    if json:
        print_json([{"phrase": phrase, "count": count, "score": score} for phrase, count, score in found])
    else:
        print_table(
            [("phrase", "count", "score"), *((phrase, count, f"{score:.4g}") for phrase, count, score in found)]
        )
