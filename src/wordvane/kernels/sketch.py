"""Dot products with rows that were rounded to bytes."""

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.kernels.jit import kernel


@kernel
def rounded_dots(codes: Array, vector: Array, out: Floats) -> None:
    """out = codes @ vector, for int8 codes and an int16 vector whose products add up within an int32."""
    for row in range(len(codes)):
        total = np.int32(0)
        for k in range(len(vector)):
            total = np.int32(total + np.int32(codes[row, k]) * np.int32(vector[k]))
        out[row] = total
