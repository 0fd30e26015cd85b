"""Random numbers that depend on only a seed and a position, so that any thread draws the same ones."""

import numpy as np

from wordvane.arrays import Array, Longs
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.simd import prefetch_to_read

CERTAIN = 1 << 31  # a probability is an integer out of this


@inline
def random_bits(seed: int, place: int) -> np.uint64:
    """SplitMix64's output at any position in its sequence."""
    bits = np.uint64(seed) + np.uint64(place) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def below(bits: np.uint64, limit: int) -> int:
    """An integer in [0, limit) from the upper half of the bits."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@inline
def happens(bits: np.uint64, chance: int) -> bool:
    """True `chance` times out of CERTAIN, from the lower half of the bits."""
    return (bits & np.uint64(CERTAIN - 1)) < np.uint64(chance)


@inline
def draw(table: Array, bits: np.uint64) -> int:
    """One draw from an alias table."""
    slot = np.uint64(below(bits, len(table)))
    alias = np.uint64(table[slot, 1])
    return np.int64(slot if happens(bits, table[slot, 0]) else alias)


@inline
def prefetch_draw(table: Array, bits: np.uint64) -> None:
    prefetch_to_read(table, 2 * below(bits, len(table)))


def alias_table(weights: Array) -> Array:
    """Rows of (chance, alias), from which `draw` picks indices in proportion to their weights."""
    shares = weights * (len(weights) / weights.sum())
    table = np.empty((len(weights), 2), np.uint32)
    table[:, 0], table[:, 1] = CERTAIN, np.arange(len(weights))
    _pair_up(shares, np.flatnonzero(shares < 1), np.flatnonzero(shares >= 1), table)
    return table


@kernel
def _pair_up(shares: Array, small: Longs, large: Longs, table: Array) -> None:
    donor = 0
    for first in small:
        short = first
        while donor < len(large):
            table[short, 0], table[short, 1] = shares[short] * CERTAIN, large[donor]
            shares[large[donor]] -= 1 - shares[short]
            if shares[large[donor]] >= 1:
                break
            short = large[donor]
            donor += 1
