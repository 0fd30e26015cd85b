"""The processors and the memory that this process may use."""

import ctypes
import math
import os
import re
import sys
from pathlib import Path

_UNKNOWN_MEMORY = 8 << 30


def _numbers(path: str, pattern: str) -> list[int]:
    """The groups of `pattern` in one of Linux's files; none on other systems or where no limit is set."""
    try:
        found = re.search(pattern, Path(path).read_text())
    except OSError:
        return []
    return [int(number) for number in found.groups()] if found else []


def cores() -> int:
    """The processors available, within a container's quota."""
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if quota := _numbers("/sys/fs/cgroup/cpu.max", r"^(\d+) (\d+)"):
        count = min(count, math.ceil(quota[0] / quota[1]))
    return count


def free_memory() -> int:
    """Bytes that can be taken without swapping, within a container's limit."""
    limits = [1024 * size for size in _numbers("/proc/meminfo", r"MemAvailable: +(\d+)")]
    limits += _numbers("/sys/fs/cgroup/memory.max", r"^(\d+)")
    if sys.platform == "darwin":
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2)
    return min(limits, default=_UNKNOWN_MEMORY)


def return_freed_memory() -> None:
    """glibc keeps freed blocks for itself, where they count against the process until it is asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
