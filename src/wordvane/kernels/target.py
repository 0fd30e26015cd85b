"""The shape of a register tile on the CPU that Numba compiles for."""

import os

import llvmlite.binding as llvm
from numba import config

from wordvane.errors import WordvaneError


def _lanes() -> int:
    """WORDVANE_LANES lets tests choose either shape on any CPU, since LLVM splits vectors that are too wide."""
    if forced := os.environ.get("WORDVANE_LANES"):
        if forced not in ("8", "16"):
            raise WordvaneError(f"WORDVANE_LANES must be 8 or 16, not {forced!r}. Unset it to follow the CPU.")
        return int(forced)
    features = llvm.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return 16 if "+avx512f" in str(features).split(",") else 8


# Floats in a vector: one AVX-512 or AVX2 register, or two NEON registers.
LANES = _lanes()
