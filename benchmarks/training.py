"""wordvane's training command as a contender."""

from typing import Any

from benchmarks.harness import Command, Contender, Setup, call, wordvane
from benchmarks.quality import scoring


def train_briefly(options: dict[str, Any]) -> None:
    import wordvane

    # Enough distinct words and lines for the SVD's iterative solver.
    corpus = wordvane.Corpus([f"w{n} w{n + 1} w{2 * n}" for n in range(400)] * 5)
    wordvane.train(corpus, **{name: options[name] for name in options.keys() - {"tokenizer", "min_count"}} | {"dim": 2})


def warm_up(**options: Any) -> Command:
    """The command that fills the cache with the kernels that these options use."""
    return call(train_briefly, options)


def ours(setup: Setup, method: str | None, options: dict[str, Any], name: str = "wordvane") -> Contender:
    path = setup.scratch / f"{name}.safetensors"
    options = {"threads": setup.threads, **options} | ({"method": method} if method else {})
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    command = wordvane("train", setup.corpus, "-o", path, *flags)
    return Contender(name, command, scoring(path, setup), warm_up(**options))
