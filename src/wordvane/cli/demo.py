"""wordvane demo."""

import os
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import wordvane
from wordvane.cli.output import print_table
from wordvane.storage import check_writable

_MODEL = Path("wordvane-demo.safetensors")
_LEFT_OUT = {"site-packages", "dist-packages", "test", "tests", "idle_test", "encodings"}
_WORDS = ("red", "monday", "socket", "error", "january")
_ANALOGIES = (("first", "last", "start"), ("read", "write", "reader"), ("encode", "decode", "encoder"))


def _standard_library() -> Iterator[str]:
    for folder, subfolders, names in os.walk(sysconfig.get_path("stdlib")):
        subfolders[:] = sorted(set(subfolders) - _LEFT_OUT)
        yield from (Path(folder, name).read_text("utf-8", "replace") for name in sorted(names) if name.endswith(".py"))


def _first_words(ranking: list[tuple[str | int, float]]) -> str:
    return ", ".join(str(word) for word, _ in ranking)


def demo() -> None:
    check_writable(_MODEL)
    print("Training skip-gram on the source of Python's standard library.", flush=True)
    model = wordvane.train(_standard_library())
    model.save(_MODEL)
    print("\nNearest words")
    print_table([(word, _first_words(model.most_similar(word, topn=6))) for word in _WORDS if word in model], "  ")
    print("\nAnalogies")
    questions = [words for words in _ANALOGIES if all(word in model for word in words)]
    answers = [(f"{a} is to {b} as {c} is to", _first_words(model.analogy(a, b, c, topn=3))) for a, b, c in questions]
    print_table(answers, "  ")
    command = "wordvane" if shutil.which("wordvane") else Path(sysconfig.get_path("scripts"), "wordvane")
    print("\nNext, try")
    for arguments in (f"similar {_MODEL} thread", f"analogy {_MODEL} x y width", "train my.txt -o my.safetensors"):
        print(f"  {command} {arguments}")
