"""Places in an open-addressed hash table, whose capacity is a power of two."""

import numpy as np

from wordvane.kernels.jit import inline

MIXER = 0x9E3779B97F4A7C15


@inline
def home(key: int | np.uint64, capacity: int) -> np.uint64:
    mixed = np.uint64(key) * np.uint64(MIXER)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(MIXER)
    return (mixed >> np.uint64(32)) & np.uint64(capacity - 1)


@inline
def following(slot: np.uint64, capacity: int) -> np.uint64:
    return (slot + np.uint64(1)) & np.uint64(capacity - 1)
