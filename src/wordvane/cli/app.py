"""The list of commands, and how errors reach the user."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cyclopts import App, Group, Parameter, Token, convert

from wordvane import __version__
from wordvane.cli.output import print_note, printable
from wordvane.errors import WordvaneError
from wordvane.progress import is_terminal
from wordvane.training.interrupts import Terminated, terminations_raised


class Command(NamedTuple):
    target: str  # its module is imported only when it runs
    group: str
    summary: str
    examples: tuple[str, ...]
    more: str = ""
    subcommands: tuple[tuple[str, str], ...] = ()  # names and summaries; `target` is then their module


_MORE_OPTIONS = (
    "More options:\n"
    "  wordvane help METHOD    a method's own, as in: wordvane help glove\n"
    "  wordvane help reading   tokenizers, encodings, tables and event logs\n"
    "  wordvane help phrases   how phrases are found\n"
    "  wordvane help resuming  checkpoints, fine-tuning and pretrained vectors\n"
    "  wordvane help running   memory, progress, GPUs and clusters"
)
_TRAIN, _QUERY, _USE, _SCORE, _LEARN = "Train", "Query a model", "Use vectors", "Evaluate and explore", "Learn"
COMMANDS = {
    "train": Command(
        "train:train",
        _TRAIN,
        "Train word vectors.",
        ("corpus.txt -o model.safetensors", "reviews.csv --column text --method glove -o glove.safetensors"),
        _MORE_OPTIONS,
    ),
    "phrases": Command("train:phrases", _TRAIN, "Find phrases such as 'new york'.", ("corpus.txt -o joined.txt",)),
    "retire": Command(
        "recommend:retire",
        _TRAIN,
        "Remove items from a model, which stays trainable.",
        ("items.safetensors 17 -o smaller.safetensors",),
    ),
    "compile": Command(
        "compile:compile_kernels",
        _TRAIN,
        "Compile the kernels ahead of time, as for a container image.",
        ("cbow",),
        "In a Dockerfile:\n  RUN wordvane compile --portable",
    ),
    "similar": Command("query:similar", _QUERY, "List the nearest words.", ("model.safetensors cat --topn 5",)),
    "analogy": Command("query:analogy", _QUERY, "A is to B as C is to what?", ("model.safetensors man king woman",)),
    "info": Command("query:info", _QUERY, "Show what a model holds and how it was trained.", ("model.safetensors",)),
    "topics": Command(
        "models:topics",
        _QUERY,
        "List the words of each topic.",
        ("lda.safetensors --topn 5", "lda.safetensors --corpus corpus.txt"),
    ),
    "senses": Command(
        "models:senses",
        _QUERY,
        "List the senses of a word, and tell which one a sentence means.",
        ('senses.safetensors cat --sentence "the cat sat on the mat"',),
    ),
    "documents": Command(
        "models:documents",
        _QUERY,
        "List the nearest documents of a doc2vec model, or write their vectors.",
        ('doc2vec.safetensors 17 --text "the cat sat on the mat"', "doc2vec.safetensors -o documents.npy"),
    ),
    "predict": Command("models:predict", _QUERY, "List the likeliest next words.", ("rnnlm.safetensors the cat",)),
    "recommend": Command(
        "recommend:recommend",
        _QUERY,
        "List the items likely to come next after a history.",
        ("items.safetensors 17 52", "items.safetensors --histories histories.txt -o recommended.csv"),
    ),
    "embed": Command(
        "files:embed",
        _USE,
        "Write one vector for each line or record of a file.",
        ("model.safetensors reviews.csv --column text -o reviews.npy",),
    ),
    "index": Command(
        "search:index",
        _USE,
        "Make a search index of the lines or records of files.",
        ("articles.csv --column text --id url --keep title -o index.safetensors",),
    ),
    "search": Command(
        "search:search",
        _USE,
        "Find the documents of an index that match a query.",
        ('index.safetensors "why do cats purr" --topn 5', "index.safetensors --queries questions.txt -o found.csv"),
    ),
    "fetch": Command(
        "files:fetch",
        _USE,
        "List well-known pretrained vectors, or download some by name.",
        ("",),
        "With a name, it prints the path of the file, which other commands take:\n"
        '  wordvane similar "$(wordvane fetch glove-wiki-gigaword-100)" cat',
    ),
    "classify": Command(
        "classify",
        _USE,
        "Train a text classifier, predict labels with it, or test it.",
        (
            "train tickets.csv --column text --label category -o classifier.safetensors",
            "predict classifier.safetensors new.csv --id ticket -o labels.csv",
            "test classifier.safetensors held-out.csv --label category",
        ),
        subcommands=(
            ("train", "Learn from labelled texts."),
            ("predict", "Give one row of labels and probabilities for each record."),
            ("test", "Report the accuracy, and each class's precision, recall and F1."),
        ),
    ),
    "convert": Command("files:convert", _USE, "Write vectors in another format.", ("model.safetensors model.bin",)),
    "combine": Command(
        "files:combine",
        _USE,
        "Join several models of one vocabulary into better vectors.",
        ("model.safetensors glove.safetensors --weight 1 --weight 0.7 -o combined.safetensors",),
    ),
    "wordnet": Command(
        "wordnet:wordnet",
        _USE,
        "Look words up in WordNet, or retrofit vectors to it.",
        ("dog cat", "--retrofit model.safetensors -o retrofitted.safetensors"),
    ),
    "evaluate": Command(
        "evaluate:evaluate",
        _SCORE,
        "Score vectors on analogies, rated pairs and downstream tasks.",
        ("model.safetensors pairs.txt",),
    ),
    "perplexity": Command(
        "models:perplexity", _SCORE, "Score a model on held-out text.", ("rnnlm.safetensors held-out.txt",)
    ),
    "compare": Command(
        "evaluate:compare",
        _SCORE,
        "Compare saved models, or methods on one corpus.",
        ("skipgram glove --corpus corpus.txt --set pairs.txt", "lda --corpus corpus.txt --dim 20 --dim 50"),
        _MORE_OPTIONS,
    ),
    "bias": Command(
        "bias:bias",
        _SCORE,
        "Test word lists for bias (WEAT), or rank words on an axis.",
        (
            "model.safetensors -x math law -y art dance -a he -b she",
            "model.safetensors --lists four-lists.json",
            "model.safetensors -a he man -b she woman --words jobs.txt",
        ),
    ),
    "changes": Command(
        "change:changes",
        _SCORE,
        "Rank the words whose meaning differs between two corpora.",
        ("model.safetensors glove.safetensors --moved 50", "corpus.txt held-out.txt --corpora -o changes.csv"),
        _MORE_OPTIONS,
    ),
    "resample": Command(
        "intervals:resample",
        _SCORE,
        "Train models on resampled documents, for intervals.",
        ("corpus.txt -o resamples.safetensors --models 20",),
        _MORE_OPTIONS,
    ),
    "intervals": Command(
        "intervals:intervals",
        _SCORE,
        "Show how sure neighbours and similarities are.",
        ("resamples.safetensors cat", "resamples.safetensors cat --with dog --with king"),
    ),
    "plot": Command(
        "explore:plot",
        _SCORE,
        "Draw a map of words, analogy arrows or the loss curve.",
        ("model.safetensors cat king -o map.png",),
    ),
    "explore": Command("explore:explore", _SCORE, "Explore one or two models in the browser.", ("model.safetensors",)),
    "demo": Command("learn:demo", _LEARN, "Train on text that comes with Python, and ask a few questions.", ("",)),
    "explain": Command("learn:explain", _LEARN, "Show every number of one training step.", ("--method cbow",)),
    "help": Command("train:help_on", _LEARN, "List the training options of a method or a topic.", ("glove", "reading")),
}


def _without_rounding(hint: Any, tokens: Sequence[Token]) -> Any:
    """cyclopts would round 0.9 to 1 for a flag that takes a whole number."""
    value = convert(hint, tokens)
    for number, token in zip(value if isinstance(value, list) else [value], tokens, strict=False):
        if type(number) is int and "." in token.value and not float(token.value).is_integer():
            raise ValueError("It must be a whole number.")
    return value


def build() -> App:
    app = App(
        name="wordvane",
        help="Turn text into word vectors, and answer questions with them.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative_iterable=(), converter=_without_rounding),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    groups = {title: Group.create_ordered(title) for title in dict.fromkeys(c.group for c in COMMANDS.values())}
    app["--help"].group = app["--version"].group = groups[_LEARN]
    for place, (name, command) in enumerate(COMMANDS.items()):
        examples = "\n".join(["Example:", *(f"  wordvane {name} {arguments}" for arguments in command.examples)])
        target, epilogue = f"wordvane.cli.{command.target}", f"{examples}\n\n{command.more}".strip()
        shown: dict[str, Any] = {"help": command.summary, "group": groups[command.group], "sort_key": place}
        if not command.subcommands:
            app.command(target, name=name, help_epilogue=epilogue, **shown)
            continue
        app.command(parent := App(name=name, help_epilogue=epilogue, **shown))
        for order, (subcommand, summary) in enumerate(command.subcommands):
            parent.command(f"{target}:{name}_{subcommand}", name=subcommand, help=summary, sort_key=order)
    return app


def _run(arguments: list[str] | None) -> str | int | None:
    """What went wrong, as a message or an exit status."""
    try:
        build()(arguments)
        sys.stdout.flush()
    except WordvaneError as error:
        return f"wordvane: {printable(error)}"
    except MemoryError:
        return "wordvane: There is not enough memory. Lower --dim, --max-words or --threads, or raise --min-count."
    except Terminated as stop:
        print_note(f"wordvane: Stopped by {stop.signal.name}.")
        return 128 + stop.signal
    except KeyboardInterrupt:
        print_note("wordvane: Interrupted.")
        return 130
    except BrokenPipeError:
        return 141
    except OSError as error:  # such as a full disk behind standard output
        return f"wordvane: {printable(error)}."
    return None


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write a file or a pipe in its legacy code page, which lacks most of the world's words.
            as_it_is = is_terminal(stream) or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=None if as_it_is else "utf-8", errors="backslashreplace")
    with terminations_raised(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: print_note(f"wordvane: {message}")
        if failure := _run(arguments):
            sys.exit(failure)


def script() -> None:
    """`main` as a process of its own."""
    # Importing makes many objects and little garbage, and at exit there is no need to look for any.
    gc.set_threshold(100_000)
    sys.stdout, sys.stderr = (stream or Path(os.devnull).open("w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    try:
        main()
    finally:
        gc.freeze()
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # Python flushes again on exit, and would complain and change the status
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
