"""wordvane demo and explain."""

import csv
import os
import shutil
import sysconfig
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter

import wordvane
from wordvane.arrays import Array
from wordvane.cli.output import Json, print_json, print_table, printable
from wordvane.errors import WordvaneError
from wordvane.methods.word2vec import explanation
from wordvane.methods.word2vec.explanation import Architecture, Explanation
from wordvane.storage import check_writable
from wordvane.text.files import read_text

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


def _read_table(path: Path | None) -> Array | None:
    if path is None:
        return None
    text = "".join(read_text(path))
    delimiter = next((mark for mark in ";\t," if mark in text), " ")
    rows = csv.reader(map(str.strip, text.splitlines()), delimiter=delimiter, skipinitialspace=True)
    try:
        return np.array([[cell.replace(",", ".") for cell in row] for row in rows if any(row)], np.float64)
    except (ValueError, csv.Error) as error:
        raise WordvaneError(
            f"{path} must hold rows of numbers, all equally long, and nothing else ({error})."
        ) from error


def _show(title: str, rows: dict[str, Array], columns: list[str] | None = None) -> None:
    print(f"\n{printable(title)}")
    header = [["", *(f" {column}" for column in columns)]] if columns else []
    print_table(header + [[name, *(f"{value + 0: .4f}" for value in values)] for name, values in rows.items()], "  ")


def _print(step: Explanation) -> None:
    words, used = step.words, {word: step.words.index(word) for word in step.inputs}

    def by_dimension(matrix: Array) -> dict[str, Array]:
        return {str(number): row for number, row in enumerate(matrix, 1)}

    print(printable(f"{step.method}: from {', '.join(step.inputs)}, predict {', '.join(step.targets)}"))
    _show("Input weights W, a row for each word", dict(zip(words, step.input_weights, strict=True)))
    _show("Output weights W', a column for each word", by_dimension(step.output_weights), words)
    _show("1. One-hot input (the mean, for several words)", {"x": step.one_hot}, words)
    _show("2. Hidden layer: h = x W", {"h": step.hidden})
    _show("3. Scores and softmax: u = h W', p = exp(u) / sum(exp(u))", {"u": step.scores, "p": step.softmax}, words)
    _show("4. Loss: the mean of -log p over the targets", {"loss": np.array([step.loss])})
    _show("5. Error: e = p - y, where y marks the targets", {"y": step.target, "e": step.error}, words)
    _show("6. Gradient for W': the outer product of h and e", by_dimension(step.output_gradient), words)
    _show("7. Gradient for W: W' e, shared by the input rows", {w: step.input_gradient[row] for w, row in used.items()})
    new_rows = {word: step.new_input_weights[row] for word, row in used.items()}
    _show(f"8. The input rows after a step of {step.learning_rate:g} against the gradient", new_rows)
    _show("9. W' after that step", by_dimension(step.new_output_weights), words)
    _show("10. Probabilities", {"before": step.softmax, "after": step.new_softmax}, words)
    print(f"\nThe loss went from {step.loss:.4f} to {step.new_loss:.4f}.")


def explain(
    *sentences: Annotated[str, Parameter(help="Sentences, each in quotes. Default: the classic three.")],
    method: Architecture = "skipgram",
    word: Annotated[str | None, Parameter(help="The centre word. Default: the middle of the first sentence.")] = None,
    context: Annotated[
        tuple[str, ...], Parameter(help="A context word; repeat it for several.", show_default=False)
    ] = (),
    window: Annotated[int | None, Parameter(help="Take the context from this many words on each side.")] = None,
    input_weights: Annotated[Path | None, Parameter(help="A table with a row for each word, sorted.")] = None,
    output_weights: Annotated[Path | None, Parameter(help="A table with a column for each word, sorted.")] = None,
    dim: Annotated[int | None, Parameter(help="Dimension of random weights. Default: 3.")] = None,
    learning_rate: float = 0.1,
    seed: int = 1,
    json: Json = False,
) -> None:
    step = explanation.explain(
        sentences,
        method=method,
        word=word,
        context=context,
        window=window,
        input_weights=_read_table(input_weights),
        output_weights=_read_table(output_weights),
        dim=dim,
        learning_rate=learning_rate,
        seed=seed,
    )
    if json:
        print_json({name: np.asarray(value).tolist() for name, value in asdict(step).items()})
    else:
        _print(step)
