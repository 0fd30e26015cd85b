"""Project vectors to two dimensions. Words are compared by cosine, so their lengths are ignored."""

from typing import Literal

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.errors import import_extra
from wordvane.vectors.search import unit

Projection = Literal["pca", "tsne"]


def _principal(rows: Array, count: int) -> Array:
    """Coordinates on the first principal components, with signs that do not depend on the LAPACK build."""
    centred = rows.astype(np.float64) - rows.mean(axis=0, dtype=np.float64)
    # Take whichever product is smaller: a map may have thousands of words, and word counts make very wide rows.
    wide = centred.shape[1] >= len(centred)
    variances, axes = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
    points = (axes * np.sqrt(np.abs(variances)) if wide else centred @ axes) * (variances > 1e-12)
    points = points * np.sign(points[np.abs(points).argmax(axis=0), range(points.shape[1])])
    return np.pad(points, [(0, 0), (0, count - points.shape[1])])


def pca(rows: Floats) -> tuple[Array, float]:
    """Project the rows by PCA. Returns the points, and the share of the variance that they keep."""
    directions = unit(rows)
    points, variance = _principal(directions, 2), float(directions.var(axis=0, dtype=np.float64).sum())
    return points, min(float(points.var(axis=0).sum()) / variance, 1) if variance > 1e-12 else 1


def tsne(rows: Floats, seed: int) -> Array:
    """Project the rows by t-SNE on cosine distances, starting from PCA."""
    start = pca(rows)[0]
    if len(rows) < 4 or not start.any():
        return start
    # A little noise separates words with equal vectors, and makes the layout depend on the seed.
    start = 1e-4 * (start / start.std() + np.random.default_rng(seed).normal(0, 0.1, start.shape))
    solver = import_extra("sklearn.manifold", "explore").TSNE(
        perplexity=min(30, len(rows) / 2.5),
        init=start,
        early_exaggeration=4,
        learning_rate=max(len(rows) / 16, 2),
        metric="cosine",
        method="exact" if len(rows) <= 200 else "barnes_hut",
    )
    return np.asarray(solver.fit_transform(rows), np.float64)


def along_arrows(rows: Floats, arrows: list[tuple[int, int]]) -> Array:
    """Points whose x runs along the mean of the arrows between rows, and whose y is the widest direction left."""
    directions = unit(rows)
    mean = unit(np.mean([directions[head] - directions[tail] for tail, head in arrows], axis=0))
    if not mean.any():
        return _principal(directions, 2)
    along = directions @ mean
    return np.column_stack([along - along.mean(), _principal(directions - np.outer(along, mean), 1)])


def turned_to_match(points: Array, rows: list[int], targets: Array) -> Array:
    """The points, rotated or reflected so that some of their rows best match `targets`."""
    if len(rows) < 3:
        return points
    left, _, right = np.linalg.svd((points[rows] - points[rows].mean(axis=0)).T @ (targets - targets.mean(axis=0)))
    return np.asarray(points @ left @ right)
