"""Add a batch's changes to rows that other threads have moved since the batch read them."""

import numpy as np

from wordvane.arrays import Floats, Longs
from wordvane.kernels.jit import kernel

_TINY = 1e-30


@kernel
def merge_changes(weights: Floats, rows: Longs, before: Floats, changes: Floats, converged: Floats) -> None:
    """Add changes[i] to weights[rows[i]], less what has been done in its direction since that row was before[i].

    converged[i], from 0 to 1, is how much of the way to its optimum a change goes. One that goes only a part of the
    way leaves room for the changes of others.
    """
    for i in range(len(rows)):
        row, old, change = weights[rows[i]], before[i], changes[i]
        moved, length = np.float32(0), np.float32(_TINY)
        for k in range(len(row)):
            moved += (row[k] - old[k]) * change[k]
            length += change[k] * change[k]
        left = np.float32(1) - min(max(converged[i] * moved / length, np.float32(0)), np.float32(1))
        for k in range(len(row)):
            row[k] += left * change[k]
