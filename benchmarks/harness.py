"""Run contenders in turn as whole processes, and print what they took.

This process imports nothing large, since a child's peak memory starts from its parent's.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Command = list[object]
ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Setup:
    corpus: Path
    sets: Path | None
    scratch: Path
    threads: int
    programs: dict[str, Path]  # compiled peers, by name
    short: bool  # slow peers do a part of the work, and their time is scaled up


@dataclass(frozen=True)
class Contender:
    """A command may end its output with a JSON object of figures, which become columns.

    Three figures are special: "seconds" replaces the process's time, where a case times one step alone.
    "skipped_seconds" is added to it, for the work that a short run left out, and "left_out_seconds" is subtracted.
    """

    name: str
    command: Command
    score: Command | None = None  # run afterwards, untimed
    prepare: Command | None = None  # run first, untimed: makes inputs or fills the kernel cache


def call(function: Callable[..., object], *arguments: object) -> Command:
    """The command that calls a module-level function in a new process, and prints what it returns.

    Arguments travel as JSON, so paths arrive as strings.
    """
    code = f"import json, sys; from {function.__module__} import {function.__name__} as function"
    code += "; print(json.dumps(function(*json.loads(sys.argv[1])) or {}))"
    return [sys.executable, "-c", code, json.dumps(arguments, default=str)]


def wordvane(*arguments: object) -> Command:
    return [sys.executable, "-m", "wordvane", *arguments]


def from_checkout(contender: Contender, checkout: Path) -> Contender:
    """The same contender, with the wordvane of another checkout."""
    prefix: Command = ["env", f"PYTHONPATH={checkout / 'src'}"]
    prepare = contender.prepare and prefix + contender.prepare
    return Contender(f"{contender.name} of {checkout.name}", prefix + contender.command, contender.score, prepare)


def _run(command: Command) -> tuple[float, float, dict[str, float]]:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors, cwd=ROOT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{errors.read().decode(errors='replace')[-2000:]}")
        last = output.read().strip().rpartition(b"\n")[2]
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return seconds, megabytes, json.loads(last) if last.startswith(b'{"') else {}


def _measure(contender: Contender) -> dict[str, float]:
    seconds, megabytes, figures = _run(contender.command)
    figures = {"seconds": seconds, "peak MB": megabytes, **figures}
    figures["seconds"] += figures.get("skipped_seconds", 0) - figures.pop("left_out_seconds", 0)
    return figures


def results(contenders: list[Contender], repeats: int) -> dict[str, dict[str, float]]:
    """Each contender's median figures, and its scores."""
    for contender in contenders:
        if contender.prepare:
            _run(contender.prepare)
    runs: dict[str, list[dict[str, float]]] = {contender.name: [] for contender in contenders}
    rows = {}
    for left in reversed(range(repeats)):
        for contender in contenders:
            (own := runs[contender.name]).append(_measure(contender))
            if not left:  # scored at once, since another contender may save to the same file
                figures = {key: statistics.median(run[key] for run in own) for key in own[0]}
                label = contender.name + (" (scaled up)" if figures.pop("skipped_seconds", 0) else "")
                rows[label] = figures | (_run(contender.score)[2] if contender.score else {})
    return rows


def race(name: str, contenders: list[Contender], repeats: int) -> None:
    """Print each contender's figures, and its time as a multiple of the first one's."""
    rows = results(contenders, repeats)
    ours = next(iter(rows.values()))["seconds"]
    print_table(
        name, {label: figures | {"ratio": figures["seconds"] / ours} for label, figures in rows.items()}, "ratio"
    )


def print_table(name: str, rows: dict[str, dict[str, float]], *first: str) -> None:
    """The seconds, the `first` columns, and then all the others."""
    columns = list(dict.fromkeys(["seconds", *first, *(key for figures in rows.values() for key in figures)]))
    print(f"\n| {name} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for label, figures in rows.items():
        cells = (_number(figures[column]) if column in figures else "" for column in columns)
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
