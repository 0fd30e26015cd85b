"""The shape of a register tile on the processor that Numba compiles for."""

import llvmlite.binding as llvm
from numba import config


def _features() -> list[str]:
    chosen = config.CPU_FEATURES
    return str(llvm.get_host_cpu_features().flatten() if chosen is None else chosen).split(",")


# Floats in a vector: one AVX-512 or AVX2 register, or two NEON registers.
LANES = 16 if "+avx512f" in _features() else 8
