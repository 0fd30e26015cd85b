"""Exact cosine search."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from wordvane.arrays import Array, Floats, Longs

Rule = Literal["add", "mul"]

_MUL_EPSILON = 1e-6


def row_norms(matrix: Floats) -> Floats:
    norms: Floats = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return norms


def inverse(norms: Array) -> Floats:
    """1 / norm, and 0 for an all-zero vector, whose cosines are then 0."""
    return np.asarray(np.divide(1, norms, out=np.zeros(np.shape(norms), np.float32), where=norms > 0))


def unit(vectors: Array) -> Floats:
    """Each vector along the last axis at length 1, or still zero."""
    return np.asarray(vectors * inverse(np.linalg.norm(vectors, axis=-1, keepdims=True)), np.float32)


def analogy_scores(a: Floats, b: Floats, c: Floats, rule: Rule) -> Floats:
    """How well words answer "a is to b as c is to ?", from their cosines to a, b and c."""
    if rule == "add":
        return b - a + c
    return np.asarray((b + 1) * (c + 1) / (2 * np.maximum(a + 1, 0) + 4 * _MUL_EPSILON))


def best_rows(scores: Floats, topn: int, barred: Iterable[int]) -> Longs:
    """The rows with the highest scores, best first, ties by row. Overwrites the barred scores."""
    scores[list(barred)] = -np.inf
    last = len(scores) - min(topn, len(scores))
    rows = np.flatnonzero((scores >= np.partition(scores, last)[last]) & (scores > -np.inf))
    return rows[np.argsort(-scores[rows], kind="stable")[:topn]]
