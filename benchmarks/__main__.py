"""python -m benchmarks CORPUS: wordvane beside its peers."""

import pkgutil
import tempfile
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path

import cyclopts

from benchmarks import suites
from benchmarks.harness import Setup, from_checkout, race


def main(
    corpus: Path,
    /,
    *cases: str,
    sets: Path | None = None,
    program: dict[str, Path] | None = None,
    beside: Path | None = None,
    threads: int = 2,
    repeats: int = 1,
    short: bool = False,
    peers: bool = True,
    names: bool = False,
) -> None:
    """Run wordvane and its peers in turn, and print time, peak memory and quality side by side.

    Args:
        corpus: Plain text, already lower-cased and split by spaces, since the peers do no tokenising.
        cases: Names of cases, or globs of them. Default: all.
        sets: The folder of evaluation sets. Without it, nothing is scored.
        program: A compiled peer, as --program.NAME PATH.
        beside: Another checkout of wordvane, to run each case's first contender from too.
        threads: Threads for every contender.
        repeats: Rounds to take the median of.
        short: Give slow peers a part of the work, such as one epoch, and scale their time up.
        peers: With --no-peers, run wordvane alone.
        names: List the cases, and run none.
    """
    programs = {name: path.resolve() for name, path in (program or {}).items()}
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(corpus.resolve(), sets and sets.resolve(), Path(scratch), threads, programs, short)
        for suite in pkgutil.iter_modules(suites.__path__):
            for name, contenders in import_module(f"{suites.__name__}.{suite.name}").cases(setup).items():
                if cases and not any(fnmatch(name, pattern) for pattern in cases):
                    continue
                if names:
                    print(name)
                    continue
                chosen = [c for c in contenders if peers or c.name.startswith("wordvane")]
                race(name, chosen + ([from_checkout(chosen[0], beside.resolve())] if beside else []), repeats)


cyclopts.run(main)
