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


def is_lower_cased(vectors: Vectors) -> bool:
    return all(isinstance(word, str) and word == word.lower() for word in vectors.words)


def _rows_by_word(vectors: Vectors, *, fold: bool, as_text: bool) -> Mapping[Key, int]:
    if not fold and not as_text:
        return vectors.keys.rows
    spell = str.lower if fold else str
    return {spell(str(vectors.words[row])): row for row in reversed(range(len(vectors)))}


def shared_rows(models: Sequence[Vectors]) -> tuple[list[Key], Longs]:
    """The words that all the models have, commonest first, and a line of their rows for each model.

    If a model is lower-cased, the others' words are too, and their first spelling of each is used.
    """
    fold, as_text = any(map(is_lower_cased, models)), len({model.keys.are_text for model in models}) > 1
    tables = [_rows_by_word(model, fold=fold, as_text=as_text) for model in models]
    words = [word for word in min(tables, key=len) if all(word in table for table in tables)]
    if len(words) < 2:
        examples = " and ".join(repr(model.keys[0])[:40] for model in models)
        raise WordvaneError(f"The models share {len(words)} words, which is too few. Their first are {examples}.")
    rows = np.array([[table[word] for word in words] for table in tables], np.int64)
    order = np.lexsort((rows[0], rows.sum(axis=0)))
    return [words[place] for place in order.tolist()], rows[:, order]


def anchor_count(dim: int) -> int:
    return _ANCHORS_A_DIMENSION * dim


def procrustes(source: Array, target: Array) -> Floats:
    """The matrix R with orthonormal rows that brings source @ R nearest to the target, which is no narrower."""
    left, _, right = np.linalg.svd(source.T.astype(np.float64) @ target, full_matrices=False)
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
        rows = shared_rows([source, target])[1][:, : anchor_count(target.dim)]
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
