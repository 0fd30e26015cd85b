"""Run the GPU's checks and every case at each number of threads, and say what passes."""

import platform
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from benchmarks.harness import ROOT, Setup, print_table, results, wordvane
from benchmarks.scaling.cases import CASES, GENSIM, OURS
from wordvane import machine

THREADS = 1, 2, 4, 8, 16
TARGET = 10  # times the speed of one thread, at the last of those


def _cpu() -> str:
    with suppress(OSError, IndexError):
        return re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return platform.processor() or platform.machine()


def check_gpu(corpus: Path, sets: Path) -> tuple[str, bool | None]:
    """What was found, and whether it passes."""
    probe = [sys.executable, "-c", "import sys, torch, triton; sys.exit(not torch.cuda.is_available())"]
    if subprocess.run(probe, capture_output=True).returncode == 0:
        status = subprocess.run([sys.executable, "-m", "benchmarks.gpu", corpus, sets], cwd=ROOT).returncode
        return "see its table above", status == 0
    if shutil.which("nvidia-smi") and subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode == 0:
        return "there is one, but it needs the extra gpu, with a PyTorch built for CUDA", False
    return "there is none", None


def time_case(name: str, setups: list[Setup], repeats: int, peers: bool) -> float:
    """Print the case's table, and return our speed-up at the most threads."""
    rows, alone = {}, {}
    for setup in setups:
        print(f"Timing {name} on {setup.threads} of {setups[-1].threads} threads...", file=sys.stderr, flush=True)
        found = results([one for one in CASES[name](setup) if peers or one.name == OURS], repeats)
        for label, figures in found.items():
            figures["speed-up"] = alone.setdefault(label, figures["seconds"]) / figures["seconds"]
            if label.startswith(GENSIM):
                found[OURS]["times gensim"] = figures["seconds"] / found[OURS]["seconds"]
            rows[label, setup.threads] = figures
    ordered = sorted(rows, key=lambda row: row[0] != OURS)
    print_table(
        f"{name}, threads", {f"{label}, {threads}": rows[label, threads] for label, threads in ordered}, "speed-up"
    )
    return rows[OURS, setups[-1].threads]["speed-up"]


def verdict(speed_up: float, threads: int) -> tuple[str, bool | None]:
    found = f"{speed_up:.1f} times one thread, at {threads}"
    return found, speed_up >= TARGET if threads == THREADS[-1] else None


def main(
    corpus: Path,
    sets: Path,
    /,
    *cases: str,
    repeats: int = 1,
    short: bool = False,
    peers: bool = True,
    gpu: bool = True,
) -> int:
    """Check the GPU if there is one, and time each method at 1 to 16 threads beside gensim. Fails on a missed target.

    Args:
        corpus: Plain text, already lower-cased and split by spaces, since gensim does no tokenising.
        sets: The folder of evaluation sets.
        cases: Any of skipgram, cbow, subwords, glove, ppmi, svd, lda, doc2vec and reading. Default: all.
        repeats: Rounds to take the median of.
        short: Give gensim a part of the work, scale its time up, and do not score it.
        peers: With --no-peers, run wordvane alone.
        gpu: With --no-gpu, leave the GPU out.
    """
    if unknown := [name for name in cases if name not in CASES]:
        sys.exit(f"There is no case {unknown[0]!r}. The cases are: {', '.join(CASES)}.")
    if not corpus.is_file() or not sets.is_dir():
        sys.exit(f"{corpus} must be a file of text, and {sets} the folder of evaluation sets.")
    corpus, sets, counts = corpus.resolve(), sets.resolve(), [n for n in THREADS if n <= machine.cores()]
    print(f"{_cpu()}, with {machine.cores()} CPUs. {corpus.name}, {corpus.stat().st_size / 1e6:,.1f} MB.", flush=True)
    checks = {"GPU": check_gpu(corpus, sets)} if gpu else {}
    subprocess.run(wordvane("compile"), capture_output=True, check=True)  # or one thread would seem slow
    for name in cases or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            setups = [Setup(corpus, sets, Path(scratch), threads, {}, short) for threads in counts]
            try:
                checks[name] = verdict(time_case(name, setups, repeats, peers), counts[-1])
            except SystemExit as failure:  # hours of other cases should not be lost to one
                print(failure, file=sys.stderr)
                checks[name] = "a run failed", False
    print(f"\nThe target is {TARGET} times one thread, at {THREADS[-1]}.\n\n| Check | Found | Verdict |\n|---|---|---|")
    for name, (found, passed) in checks.items():
        print(f"| {name} | {found} | {'not judged' if passed is None else 'pass' if passed else 'FAIL'} |")
    return int(any(passed is False for _, passed in checks.values()))
