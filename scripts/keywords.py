"""Write keywords.pyi, from which editors and mypy learn the options that the dataclasses declare."""

import subprocess
import sys
import textwrap
import types
from collections.abc import Callable
from pathlib import Path
from typing import Literal, get_args, get_origin

import wordvane
from wordvane.options import alternatives, explain_option, hints

STUB = Path(__file__).parent.parent / "src/wordvane/keywords.pyi"
FUNCTIONS = {
    "CorpusKeywords": wordvane.Corpus.__init__,
    "PhraseKeywords": wordvane.join_phrases,
    "CountKeywords": wordvane.cooccurrences,
    "TrainKeywords": wordvane.train,
}
IN_THE_OVERLOADS = {"update"}  # it decides the type of train's result
HEAD = """# Written by `make keywords` from the option dataclasses. Do not edit.

from collections.abc import Callable, Iterable
from os import PathLike
from typing import Any, Literal, TypedDict
"""


def accepted(hint, imports):
    """The types that `checked` converts to this one."""
    if get_origin(hint) is Literal:
        return [f"Literal[{', '.join(map(repr, get_args(hint)))}]"]
    if hint is Path:
        return ["str", "PathLike[str]"]
    if get_origin(hint) is tuple:
        return ["str", "int", "Iterable[str | int]"]
    if get_origin(hint) is Callable:
        return ["Callable[[Any], Any]"]
    if hint is types.NoneType:
        return ["None"]
    if hint.__module__ != "builtins":
        imports.add(f"from {hint.__module__} import {hint.__name__}")
    return [hint.__name__]


def stub():
    imports, body, shared = set(), [], {}
    for title, function in FUNCTIONS.items():
        body.append(f"class {title}({'CorpusKeywords' if shared else 'TypedDict'}, total=False):")
        for name, owners in function.options.items():
            if name not in shared and name not in IN_THE_OVERLOADS:
                kinds = [kind for owner in owners for kind in alternatives(hints(owner)[name])]
                names = dict.fromkeys(text for kind in kinds for text in accepted(kind, imports))
                body.append(f"    {name}: {' | '.join(sorted(names, key='None'.__eq__))}")
                text = "\n    ".join(textwrap.wrap(explain_option(name, owners), 110))
                body.append(f'    """{text}"""')
        shared = shared or function.options
    text = "\n".join([HEAD, *sorted(imports), "", *body])
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", STUB]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    if "--check" not in sys.argv:
        STUB.write_text(stub(), "utf-8")
    elif STUB.read_text("utf-8") != stub():
        sys.exit(f"{STUB.name} is out of date. Run: make keywords")
