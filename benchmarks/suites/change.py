"""How well planted changes of meaning are found, between two halves of the corpus."""

import zlib
from collections import Counter
from pathlib import Path

from benchmarks.harness import Contender, Setup, call

_BANDS = ((20, 50), (50, 200), (200, 1000), (1000, 10_000))  # of the lesser count
_SHARES, _PAIRS = (1, 0.5, 0.25), 30  # of a pair's occurrences that are swapped; pairs in each band
# Runs of lines go to the halves in turn, so that they tell of different people and places, as real corpora do.
_LINES_A_RUN = 500
_FILES = ("before-1", "before-2", "after-1", "after-2")


def plant(corpus: str, folder: str, threads: int) -> None:
    """Train two seeds on each half. The ranking was chosen on words with an even checksum, so these have odd ones."""
    import json

    import numpy as np

    import wordvane

    halves = [], []
    for number, line in enumerate(Path(corpus).read_text("utf-8").splitlines()):
        halves[number // _LINES_A_RUN % 2].append(line)
    first, second = (Counter(word for line in half for word in line.split()) for half in halves)
    rng, swaps, odd = np.random.default_rng(1), {}, [word for word in second if zlib.crc32(word.encode()) % 2]
    for low, high in _BANDS:
        pool = [word for word in odd if low <= min(first[word], second[word]) < high]
        chosen = sorted(rng.permutation(pool)[: 2 * _PAIRS].tolist(), key=second.get)
        for place, (a, b) in enumerate(zip(chosen[::2], chosen[1::2], strict=False)):
            swaps[a], swaps[b] = ((other, _SHARES[place % len(_SHARES)]) for other in (b, a))
    changed = (
        " ".join(swaps[word][0] if word in swaps and rng.random() < swaps[word][1] else word for word in line.split())
        for line in halves[1]
    )
    texts = [wordvane.Corpus(text, threads=threads) for text in (halves[0], changed)]
    for seed, name in enumerate(_FILES):
        wordvane.train(texts[seed // 2], seed=seed, threads=threads).save(Path(folder, f"{name}.safetensors"))
    Path(folder, "planted.json").write_text(json.dumps({word: share for word, (_, share) in swaps.items()}))


def _by_cosine(first, second, *, less_usual: bool) -> list[str]:
    """Centred vectors after Procrustes, as they are or less the median distance of words that are as frequent."""
    import numpy as np

    from wordvane.evaluation.change import MIN_OCCURRENCES, among_peers
    from wordvane.evaluation.comparison import on_shared_words
    from wordvane.vectors.alignment import anchor_count, procrustes
    from wordvane.vectors.search import unit

    first, second = on_shared_words({"first": first, "second": second}).values()
    a, b = (unit(unit(model.matrix) - unit(model.matrix).mean(axis=0)) for model in (first, second))
    anchors = slice(anchor_count(first.dim))
    distances = 1 - (a @ procrustes(a[anchors], b[anchors]) * b).sum(axis=1)
    if less_usual:
        distances -= among_peers(distances, 1 / first.counts + 1 / second.counts)[0]
    known = np.minimum(first.counts, second.counts) >= MIN_OCCURRENCES
    return [first.words[row] for row in np.argsort(-distances) if known[row]]


def found(folder: str, ranking: str) -> dict[str, float]:
    import json

    import numpy as np

    import wordvane

    models = [wordvane.load(Path(folder, f"{name}.safetensors")) for name in _FILES]
    planted, figures = json.loads(Path(folder, "planted.json").read_text()), {}
    if "cosine" in ranking:
        words = _by_cosine(models[0], models[2], less_usual="usual" in ranking)
    else:
        seeds = 2 if "seeds" in ranking else 1
        moves = wordvane.changes(models[:seeds], models[2 : 2 + seeds], moved=None)
        words, clear = [move.word for move in moves], [move.word in planted for move in moves if move.clear]
        figures = {"clear": len(clear), "of those planted": sum(clear)}
        if seeds == 1:
            figures["clear between seeds"] = sum(move.clear for move in wordvane.changes(*models[:2], moved=None))

    def average_precision(shares: tuple[float, ...]) -> float:
        hits = np.array([word in planted for word in words if planted.get(word, shares[0]) in shares])
        return float((hits.cumsum() / np.arange(1, len(hits) + 1))[hits].mean())

    return {
        "ranked": len(words),
        "planted": sum(word in planted for word in words),
        "in the first 100": sum(word in planted for word in words[:100]),
        "average precision": average_precision(_SHARES),
        **{f"{share:.0%} swapped": average_precision((share,)) for share in _SHARES},
        **figures,
    }


def cases(setup: Setup) -> dict[str, list[Contender]]:
    rankings = ("wordvane, two models", "wordvane, two seeds of each", "cosine less the usual", "cosine")
    prepare = call(plant, setup.corpus, setup.scratch, setup.threads)
    return {
        "changes": [
            Contender(name, call(found, setup.scratch, name), prepare=None if place else prepare)
            for place, name in enumerate(rankings)
        ]
    }
