"""The scores that every trainer gets."""

from pathlib import Path

from benchmarks.harness import Command, Setup, call

SIMILARITY_SETS = {
    "WordSim": "wordsim353.tab",
    "SimLex": "SimLex-999.txt",
    "MEN": "MEN_dataset_natural_form_full",
    "Rare Words": "rw.txt",
}


def scores(path: str, sets: str) -> dict[str, float]:
    """Analogies among the 30,000 commonest words, and Spearman correlations over the known pairs."""
    import wordvane

    vectors = wordvane.load(path)
    (analogies,) = wordvane.evaluate(vectors, Path(sets, "questions-words.txt"), top_words=30_000)
    pairs = wordvane.evaluate(vectors, *(Path(sets, name) for name in SIMILARITY_SETS.values()))
    figures = {"analogy": 100 * (analogies.total.accuracy or 0), "semantic": 100 * (analogies.semantic.accuracy or 0)}
    return figures | {name: score.spearman or 0 for name, score in zip(SIMILARITY_SETS, pairs, strict=True)}


def scoring(path: Path, setup: Setup) -> Command | None:
    return call(scores, path, setup.sets) if setup.sets else None
