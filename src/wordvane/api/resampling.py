"""Train models on resampled documents."""

from typing import Any, Literal

import numpy as np

from wordvane.api.repeating import Repeats
from wordvane.arrays import Floats
from wordvane.evaluation.intervals import FEWEST_MODELS, Resamples
from wordvane.options import checked
from wordvane.spilling import Spool
from wordvane.training.model import Method
from wordvane.vectors.search import unit
from wordvane.vectors.vectors import Vectors

MODELS = 20


def _in_rows_of(whole: Vectors, model: Vectors) -> Floats:
    """The model's direction for each word of `whole`, or zeros."""
    rows = np.array([model.keys.rows.get(word, -1) for word in whole.words])
    directions = unit(model.matrix[rows])
    directions[rows < 0] = 0
    return directions


def resample(
    source: Any,
    method: Method | str | None = None,
    *,
    models: int = MODELS,
    draw: Literal["document", "line"] | int | None = None,
    **options: Any,
) -> Resamples:
    """Train on the corpus, and on many draws of its documents with replacement, to see how sure a similarity is.

    This is the bootstrap of Antoniak and Mimno (2018). The text is read once, and each model has its own seed.

    Args:
        source: what `train` reads, or a `Corpus`.
        method: a method's name or its options. Default: skip-gram.
        models: how many resamples to train.
        draw: what is drawn whole: "document", "line", or passages of this many words. Default: documents, or if
            there are under 20 of those, lines, or else passages.
        **options: those of `train` for the method, the text, phrases and the run.

    Examples:
        >>> import wordvane
        >>> texts = ["the cat chased a mouse", "the dog chased a mouse", "banks raise interest rates"] * 50
        >>> found = wordvane.resample(texts, models=5, dim=16, threads=1, progress=False)
        >>> found.similarity("cat", "dog").low > found.similarity("cat", "rates").high
        True
    """
    from wordvane.text.resampling import choose_units, resampled

    models = checked("models", models, int, at_least=FEWEST_MODELS)
    draw = checked("draw", draw, Literal["document", "line"] | int | None, at_least=2)
    repeats = Repeats.of(method, options)
    corpus = repeats.read(source)
    with repeats.running.start() as run:
        units = choose_units(corpus, draw, run)
    whole, directions, known = repeats.train(corpus, 0, models + 1), [], []
    for number in range(1, models + 1):
        with repeats.running.start() as run:
            drawn = resampled(corpus, units, np.random.default_rng([run.seed, number]), run)
        matrix = _in_rows_of(whole, repeats.train(drawn, number, models + 1))
        kept = Spool(np.float32, run.memory // (2 * models), run.temp_dir)
        kept.append(matrix.ravel())
        directions.append(kept.finish().reshape(matrix.shape))
        known.append(matrix.any(axis=1))
    return Resamples(whole, directions, np.array(known), str(units))
