"""Senses beside skip-gram on SCWS, and the scoring of rated pairs beside gensim's."""

import time
from pathlib import Path

from benchmarks.harness import Contender, Setup, call, wordvane
from benchmarks.training import warm_up

SCWS = "scws-ratings.txt"
RESAMPLES = 2000


def scws(path: str, sets: str) -> dict[str, float]:
    """Spearman times 100."""
    import wordvane

    (score,) = wordvane.evaluate(path, Path(sets, SCWS))
    parts = {"one vector": score} | getattr(score, "in_context", {})
    return {name: 100 * part.value for name, part in parts.items()}


def gain(senses: str, skipgram: str, sets: str, half: str) -> dict[str, float]:
    """All scores on the odd lines, the even lines or all, and AvgSimC's lead with its paired 95% bootstrap interval.

    The settings were chosen on the odd lines.
    """
    import numpy as np

    import wordvane
    from wordvane.evaluation.sets import read_set
    from wordvane.evaluation.similarity import cosines_in_context, spearman

    model, plain, test = wordvane.load(senses), wordvane.load(skipgram), read_set(Path(sets, SCWS))
    lines = range(len(test.pairs))[{"odd": slice(0, None, 2), "even": slice(1, None, 2), "all": slice(None)}[half]]
    places = np.array([line for line in lines if all(word in model for word in test.pairs[line])])
    singles = [[vectors.similarity(*test.pairs[place]) for place in places] for vectors in (plain, model)]
    cosines, ratings = np.vstack([singles, cosines_in_context(model, test, places)]), np.array(test.ratings)[places]
    cosines[cosines > 1 - 1e-6] = 1

    def scores(chosen: np.ndarray) -> list[float]:
        return [100 * (spearman(line[chosen], ratings[chosen]) or 0) for line in cosines]

    figures = dict(zip(("skipgram", "one vector", "AvgSimC", "MaxSimC"), scores(np.arange(len(places))), strict=True))
    draws = np.array([*map(scores, np.random.default_rng(0).integers(len(places), size=(RESAMPLES, len(places))))])
    for column, name in enumerate(("skipgram", "one vector")):
        low, high = np.percentile(draws[:, 2] - draws[:, column], [2.5, 97.5])
        figures |= {f"lead on {name}": figures["AvgSimC"] - figures[name], f"{name} low": low, f"{name} high": high}
    return {"pairs": len(places), **figures}


def rate_pairs(program: str, path: str, sets: str) -> dict[str, float]:
    import wordvane
    import wordvane.api.evaluating

    vectors, file = wordvane.load(path, mmap=False), Path(sets, "MEN_dataset_natural_form_full")
    peer = wordvane.to_gensim(vectors) if program == "gensim" else None
    started = time.perf_counter()
    value = peer.evaluate_word_pairs(file, " ")[1][0] if peer else wordvane.evaluate(vectors, file)[0].value
    return {"seconds": time.perf_counter() - started, "MEN": value}


def train_missing(corpus: str, paths: dict[str, str], threads: int) -> None:
    import wordvane

    for method, path in paths.items():
        if not Path(path).exists():
            wordvane.train(corpus, method, threads=threads).save(path)


def cases(setup: Setup) -> dict[str, list[Contender]]:
    paths = {method: setup.scratch / f"scws-{method}.safetensors" for method in ("senses", "skipgram")}
    found = {
        "senses": [
            Contender(
                f"wordvane {method}",
                wordvane("train", setup.corpus, "-o", path, "--method", method, "--threads", setup.threads),
                call(scws, path, setup.sets) if setup.sets else None,
                warm_up(method=method),
            )
            for method, path in paths.items()
        ]
    }
    if setup.sets:
        both = call(train_missing, setup.corpus, paths, setup.threads)
        found["senses-gain"] = [
            Contender(f"wordvane, {half} lines", call(gain, *paths.values(), setup.sets, half), prepare=both)
            for half in ("odd", "even", "all")
        ]
        one = call(train_missing, setup.corpus, {"skipgram": paths["skipgram"]}, setup.threads)
        found["rated-pairs"] = [
            Contender(program, call(rate_pairs, program, paths["skipgram"], setup.sets), prepare=one)
            for program in ("wordvane", "gensim")
        ]
    return found
