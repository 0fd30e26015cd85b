"""What the intervals of `resample` cover, judged by models of other random lines of the same corpus."""

from pathlib import Path

from benchmarks.harness import Contender, Setup, call

_LINES, _OTHER_SAMPLES, _WORDS, _RARE = 4000, 10, 150, 20
_PAIRS = ("random, common", "random, rare", "in one line, rare", "neighbours, common", "neighbours, rare")


def _samples(corpus: str) -> list[list[str]]:
    import numpy as np

    lines = Path(corpus).read_text("utf-8").splitlines()
    order = np.random.default_rng(1).permutation(len(lines))[: _LINES * (_OTHER_SAMPLES + 1)]
    return [[lines[at] for at in part] for part in np.array_split(order, _OTHER_SAMPLES + 1)]


def train(corpus: str, folder: str, threads: int) -> None:
    import wordvane

    first, *others = _samples(corpus)
    wordvane.resample(first, threads=threads).save(Path(folder, "resamples.safetensors"))
    for number, lines in enumerate(others):
        wordvane.train(lines, seed=100 + number, threads=threads).save(Path(folder, f"other-{number}.safetensors"))


def covered(corpus: str, folder: str, kind: str) -> dict[str, float]:
    """The cosine to cover is the mean over the other samples, for the pairs that at least half of them have."""
    import numpy as np

    import wordvane

    resamples, rng = wordvane.Resamples.load(Path(folder, "resamples.safetensors")), np.random.default_rng(0)
    others = [wordvane.load(path) for path in Path(folder).glob("other-*.safetensors")]
    whole = resamples.whole
    words = [word for word, count in zip(whole, whole.counts, strict=True) if (count < _RARE) == ("rare" in kind)]
    if "neighbours" in kind:
        found = [near for word in rng.choice(words, _WORDS, replace=False) for near in resamples.most_similar(word)]
    else:
        pools = [words] * 10 * _WORDS
        if "line" in kind:
            pools = [sorted(set(line.split()) & set(words)) for line in _samples(corpus)[0][: 10 * _WORDS]]
        found = [
            resamples.similarity(*(pool[at] for at in rng.choice(len(pool), 2, replace=False)))
            for pool in pools
            if len(pool) > 1
        ]
    rows = []
    for pair in found:
        cosines = [
            model.similarity(pair.word, pair.other) for model in others if pair.word in model and pair.other in model
        ]
        if pair.low is not None and 2 * len(cosines) >= len(others):
            truth = np.mean(cosines)
            rows.append((pair.whole, pair.mean, truth, (pair.high - pair.low) / 2, pair.low <= truth <= pair.high))
    names = ("whole", "mean", "other samples", "half width", "covered")
    return {"pairs": len(rows), **dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True))}


def cases(setup: Setup) -> dict[str, list[Contender]]:
    prepare = call(train, setup.corpus, setup.scratch, setup.threads)
    return {
        "intervals": [
            Contender(
                f"wordvane: {kind}",
                call(covered, setup.corpus, setup.scratch, kind),
                prepare=None if place else prepare,
            )
            for place, kind in enumerate(_PAIRS)
        ]
    }
