"""Match the words of several models, and rotate one model's space into another's."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from wordvane.arrays import Array, Floats, Longs, sealed
from wordvane.errors import WordvaneError
from wordvane.text.tokenizer import Key
from wordvane.vectors.search import unit
from wordvane.vectors.vectors import Vectors

# Rarer words' vectors are mostly noise, and would blur the fit.
_ANCHORS_A_DIMENSION = 50


class SharedVectors(Vectors):
    """A model cut down for a comparison. Its order of words is that of all the models, whatever its own counts say."""


def by_frequency(vectors: Vectors) -> Longs | None:
    """The rows, commonest word first, or None if that is unknown.

    Without counts, the order of the rows stands for frequency, as in most published files, unless they are sorted.
    """
    if vectors.counts is not None and not isinstance(vectors, SharedVectors) and np.ptp(vectors.counts):
        return np.argsort(-vectors.counts, kind="stable")
    return None if vectors.keys.are_sorted else np.arange(len(vectors))


def frequency_ranks(vectors: Vectors) -> Longs | None:
    """Each row's place in `by_frequency`."""
    order = by_frequency(vectors)
    return None if order is None else np.argsort(order)


def lower_case_first(vectors: Vectors) -> Longs:
    """The rows in order of preference where frequencies are unknown: "apple", then "Apple", then "APPLE"."""
    return np.argsort([(word != word.lower()) + word.isupper() for word in map(str, vectors.words)], kind="stable")


def is_lower_cased(vectors: Vectors) -> bool:
    return all(isinstance(word, str) and word == word.lower() for word in vectors.words)


def _ranks_by_word(vectors: Vectors, order: Longs, *, fold: bool, as_text: bool) -> Mapping[Key, int]:
    """Each word's place in `order`. Of words that are then spelt alike, the first stands for all."""
    words = vectors.keys.at(order[::-1].tolist())
    spelt = (str(word).lower() for word in words) if fold else map(str, words) if as_text else words
    return dict(zip(spelt, reversed(range(len(order))), strict=True))


def shared_rows(models: Sequence[Vectors]) -> tuple[list[Key], Longs]:
    """The words that all the models have, commonest first, and a line of their rows for each model.

    If a model is lower-cased, the others' words are too, and their commonest spelling of each is used.
    """
    fold, as_text = any(map(is_lower_cased, models)), len({model.keys.are_text for model in models}) > 1
    known = [by_frequency(model) for model in models]
    orders = [lower_case_first(model) if order is None else order for model, order in zip(models, known, strict=True)]
    tables = [_ranks_by_word(*pair, fold=fold, as_text=as_text) for pair in zip(models, orders, strict=True)]
    words = [word for word in min(tables, key=len) if all(word in table for table in tables)]
    if len(words) < 2:
        examples = " and ".join(repr(model.keys[0])[:40] for model in models)
        raise WordvaneError(f"The models share {len(words)} words, which is too few. Their first are {examples}.")
    ranks = np.array([[table[word] for word in words] for table in tables], np.int64)
    rows = np.array([order[own] for order, own in zip(orders, ranks, strict=True)])
    ranked = ranks[[order is not None for order in known]]
    places = np.lexsort((ranked[0], ranked.sum(axis=0))) if len(ranked) else np.argsort(rows[0])
    return [words[place] for place in places.tolist()], rows[:, places]


def anchor_count(dim: int) -> int:
    return _ANCHORS_A_DIMENSION * dim


def procrustes(source: Array, target: Array) -> Floats:
    """The matrix R with orthonormal rows that brings source @ R nearest to the target, which is no narrower."""
    return nearest_rotation(source.T.astype(np.float64) @ target)


def nearest_rotation(products: Array) -> Floats:
    """`procrustes`, from source.T @ target."""
    left, _, right = np.linalg.svd(products, full_matrices=False)
    return np.asarray(left @ right, np.float32)


def align(
    source: Vectors, target: Vectors, anchors: Iterable[Key | tuple[Key, Key]] | Mapping[Key, Key] | None = None
) -> Vectors:
    """Rotate one model's vectors into another's space, by orthogonal Procrustes. Their cosines do not change.

    Args:
        source: the vectors to rotate.
        target: the vectors whose space is kept. They must have at least as many dimensions.
        anchors: the words to fit on, or pairs of a source word and a target word, as from a bilingual dictionary.
            Those without a vector are left out. Default: the commonest shared words.

    Returns:
        New `Vectors` with all the words of `source`.

    Examples:
        >>> import wordvane
        >>> old = wordvane.Vectors(["cat", "dog", "pet"], [[1, 0], [0, 1], [1, 1]])
        >>> new = wordvane.Vectors(["cat", "dog"], [[0, 1], [-1, 0]])
        >>> wordvane.align(old, new)["pet"].round().tolist()
        [-1.0, 1.0]
    """
    if not isinstance(source, Vectors) or not isinstance(target, Vectors) or isinstance(anchors, str):
        raise WordvaneError("align takes two Vectors, as wordvane.load gives them, and perhaps a list of words.")
    if source.dim > target.dim:
        raise WordvaneError(
            f"{source.dim} dimensions cannot be rotated into {target.dim} without loss. Align the other way round."
        )
    if anchors is None:
        rows = shared_rows([source, target])[1]
        if by_frequency(source) is not None or by_frequency(target) is not None:
            rows = rows[:, : anchor_count(target.dim)]
    else:
        listed = anchors.items() if isinstance(anchors, Mapping) else anchors
        pairs = [anchor if isinstance(anchor, tuple | list) else (anchor, anchor) for anchor in listed]
        if odd := [pair for pair in pairs if len(pair) != 2]:
            raise WordvaneError(f"An anchor is a word, or a pair of a source and a target word, not {odd[0]!r:.60}.")
        found = {(source.find(ours), target.find(theirs)) for ours, theirs in pairs}
        rows = np.array(sorted(pair for pair in found if None not in pair), np.int64).reshape(-1, 2).T
    if rows.shape[1] < min(source.dim, len(source)):
        raise WordvaneError(
            f"A rotation in {source.dim} dimensions needs at least that many anchors, "
            f"but both models have only {rows.shape[1]:,} of them. Give more."
        )
    rotation = procrustes(unit(source.matrix[rows[0]]), unit(target.matrix[rows[1]]))
    turned = source.with_matrix(source.matrix @ rotation)
    if source.subwords:
        old = source.subwords
        used, shared = deepcopy((old.used, old.shared))
        turned.subwords = replace(old, matrix=sealed(old.matrix @ rotation), used=used, shared=shared)
        turned.mapped = None
    return turned
