"""Combine several models of one vocabulary."""

import os
from collections.abc import Iterable

import numpy as np

from wordvane.api.evaluating import remarker
from wordvane.api.files import as_vectors
from wordvane.arrays import sealed
from wordvane.errors import WordvaneError
from wordvane.options import checked, spelled
from wordvane.progress import Report
from wordvane.storage import PathLike
from wordvane.vectors.alignment import is_lower_cased, shared_rows
from wordvane.vectors.combining import Combination, carried_subwords
from wordvane.vectors.vectors import Vectors


def _checked_weights(given: Iterable[float] | None, parts: int) -> list[float]:
    listed = [1] * parts if given is None else given if isinstance(given, Iterable) else [given]
    weights = [checked("weights", weight, float, above=0) for weight in listed]
    if len(weights) != parts:
        raise WordvaneError(f"There are {parts} models, so give {parts} weights, not {len(weights)}.")
    return weights


def combine(
    models: Iterable[Vectors | PathLike],
    *,
    weights: Iterable[float] | None = None,
    dim: int | None = None,
    progress: bool | Report = True,
) -> Vectors:
    """Join each word's vectors in several models, and cut them to `dim` dimensions by PCA.

    Each model's vectors are first centred, scaled to length 1 and multiplied by its weight. Only the words that all
    the models have are kept, in the first model's order. If one model is lower-cased, the others take part with the
    commonest spelling of each word. The first model that has subwords supplies the vectors of unseen words.

    Args:
        models: two or more `Vectors`, or paths that `load` takes.
        weights: a positive number for each model. Its share of a cosine goes by the square. Default: all equal.
        dim: the size of the result, at most the sum of the models' sizes. Default: that of the widest model.
        progress: whether to say on standard error that words were left out, or a function that receives the events.

    Returns:
        Plain `Vectors`, without a model's settings or training state.

    Examples:
        >>> import wordvane
        >>> first = wordvane.Vectors(["cat", "dog", "car"], [[4, 3], [3, 4], [-4, 3]])
        >>> second = wordvane.Vectors(["car", "dog", "cat"], [[0, 0, 1], [1, 1, 0], [1, 0, 0]])
        >>> both = wordvane.combine([first, second], weights=[1, 0.7], dim=2)
        >>> both.dim, both.most_similar("cat", topn=1)[0][0]
        (2, 'dog')
    """
    is_list = isinstance(models, Iterable) and not isinstance(models, str | os.PathLike | Vectors)
    if len(sources := list(models) if is_list else []) < 2:
        raise WordvaneError("Name two or more models to combine. In Python, pass a list: combine([first, second]).")
    scales, dim = _checked_weights(weights, len(sources)), checked("dim", dim, int | None, at_least=1)
    parts = list(map(as_vectors, sources))
    if (dim := dim or max(part.dim for part in parts)) > (width := sum(part.dim for part in parts)):
        raise WordvaneError(f"The models have {width} dimensions together, so {spelled('dim')} cannot be {dim}.")
    for part in parts:
        part.verify()

    words, rows = shared_rows(parts)
    order = np.argsort(rows[0])
    words, rows = [words[place] for place in order.tolist()], rows[:, order]
    if any(len(part) > len(words) for part in parts):
        sizes = " and ".join(f"{len(part):,}" for part in parts)
        remarker(progress)(f"The models have {sizes} words. Keeping the {len(words):,} that they share.")
    matrices = [part.matrix for part in parts]
    matrix = Combination.fit(matrices, scales, dim, rows).apply(matrices, rows)

    # Queries must be spelt as the words are. A file of another program knows neither its tokenizer nor its counts.
    leader = max(parts, key=lambda part: (is_lower_cased(part), part.counts is not None))
    counts = (part.counts[own] for part, own in zip(parts, rows, strict=True) if part.counts is not None)
    subwords = next((part.subwords for part in parts if part.subwords), None)
    return Vectors(
        words,
        sealed(matrix),
        counts=next(counts, None),
        tokenizer=leader.tokenizer,
        splitter=leader.splitter,
        phrases=leader.phrases and leader.phrases.within(words),
        subwords=subwords and carried_subwords(subwords, list(map(str, words)), matrix),
    )
