"""The CPU that Numba compiles for: the shape of its register tile, and whose machine code it can run."""

import os
import platform
from typing import NamedTuple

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


class Cpu(NamedTuple):
    """LLVM's name for a CPU, and its features, as in "+avx2,-avx512f"."""

    name: str
    features: str


_V2 = "+cmov,+cx8,+cx16,+fxsr,+mmx,+sahf,+popcnt,+crc32,+sse,+sse2,+sse3,+ssse3,+sse4.1,+sse4.2"
_V3 = f"{_V2},+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"
_V4 = f"{_V3},+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl,+prfchw"

# Families that between them hold nearly every server of this architecture, the most capable first. Each lists all the
# features that its name implies, since `runnable` goes by those.
FAMILIES = (
    (Cpu("x86-64-v4", _V4), Cpu("x86-64-v3", _V3))
    if platform.machine().lower() in ("x86_64", "amd64")
    else (Cpu("generic", ""),)
)


def runnable(cpu: Cpu) -> list[Cpu]:
    """The CPU itself, and then the families of which it has every feature."""
    features = {"", *cpu.features.split(",")}
    return [cpu, *(family for family in FAMILIES if features.issuperset(family.features.split(",")))]
