"""The list of commands, and how errors reach the user."""

import gc
import io
import os
import sys
import warnings
from pathlib import Path

from cyclopts import App, Parameter

from wordvane import __version__
from wordvane.cli.output import print_note, printable
from wordvane.errors import WordvaneError
from wordvane.methods.interrupts import Terminated, terminations_raised
from wordvane.progress import is_terminal

# A command's module is imported only when it runs.
COMMANDS = {
    "demo": ("demo:demo", "Train on text that is already on this machine, and ask a few questions."),
    "train": ("train:train", "Train word vectors."),
    "similar": ("query:similar", "List the nearest words."),
    "analogy": ("query:analogy", "A is to B as C is to what?"),
    "evaluate": ("evaluate:evaluate", "Score vectors on analogies, rated pairs and later tasks."),
    "info": ("query:info", "Show what a model holds and how it was trained."),
    "convert": ("convert:convert", "Write vectors in another format."),
    "phrases": ("phrases:phrases", "Find phrases such as 'new york'."),
    "explain": ("explain:explain", "Show every number of one training step."),
    "embed": ("embed:embed", "Write one vector for each line or record of a file."),
    "topics": ("topics:topics", "List the words of each topic."),
    "senses": ("senses:senses", "List the senses of a word, and tell which one a sentence means."),
    "predict": ("language:predict", "List the likeliest next words."),
    "perplexity": ("language:perplexity", "Score a language model on held-out text."),
    "compare": ("compare:compare", "Compare saved models, or methods on one corpus."),
    "wordnet": ("wordnet:wordnet", "Look words up in WordNet, or retrofit vectors to it."),
    "plot": ("plot:plot", "Draw a map of words, analogy arrows or the loss curve."),
    "explore": ("explore:explore", "Explore one or two models in the browser."),
}


def build() -> App:
    app = App(
        name="wordvane",
        help="Turn text into word vectors, and answer questions with them.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative_iterable=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for place, (name, (target, summary)) in enumerate(COMMANDS.items()):
        app.command(f"wordvane.cli.{target}", name=name, help=summary, sort_key=place)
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
