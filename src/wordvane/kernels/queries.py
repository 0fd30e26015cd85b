"""Loops over finished vectors: the means of texts, and dot products with an int8 copy."""

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.jit import kernel
from wordvane.kernels.simd import LINE, prefetch

_AHEAD = 4  # words


@kernel
def weighted_means(
    ids: Ids, starts: Longs, weights: Floats, matrix: Floats, extra: Floats, sums: Array, out: Floats
) -> None:
    """out[i] is the mean of weight times vector over ids[starts[i] : starts[i + 1]], or zeros.

    Ids past `matrix` continue in `extra`. `sums` is a float64 row of scratch: products are exact in it, so
    fusing them changes nothing, and a text of any length loses no precision.
    """
    dim = len(sums)
    for text in range(len(out)):
        for k in range(dim):
            sums[k] = 0
        for at in range(starts[text], starts[text + 1]):
            coming = np.int64(ids[min(at + _AHEAD, len(ids) - 1)]) * dim
            for k in range(0, dim, LINE):
                prefetch(matrix, coming + k)
            row, weight = ids[at], np.float64(weights[at])
            if row < len(matrix):
                for k in range(dim):
                    sums[k] += weight * matrix[row, k]
            else:
                for k in range(dim):
                    sums[k] += weight * extra[row - len(matrix), k]
        scale = 1 / max(starts[text + 1] - starts[text], 1)
        for k in range(dim):
            out[text, k] = sums[k] * scale


@kernel
def rounded_dots(codes: Array, vector: Array, out: Floats) -> None:
    """out = codes @ vector, for int8 codes and an int16 vector whose products add up within an int32."""
    for row in range(len(codes)):
        total = np.int32(0)
        for k in range(len(vector)):
            total = np.int32(total + np.int32(codes[row, k]) * np.int32(vector[k]))
        out[row] = total
