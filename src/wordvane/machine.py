"""The CPU cores and the memory that this process may use."""

import ctypes
import math
import os
import re
import sys
from functools import cache
from pathlib import Path

_PROC, _CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")
_UNKNOWN_MEMORY = 8 << 30


def _matches(path: Path, pattern: str) -> list[str]:
    """The matches of `pattern` in one of Linux's files; nothing on other systems or where no limit is set."""
    try:
        return re.findall(pattern, path.read_text(errors="surrogateescape"), re.MULTILINE)
    except OSError:
        return []


def _numbers(path: Path, pattern: str = r"^\d+") -> list[int]:
    return [int(number) for number in _matches(path, pattern)]


def _control_groups(controller: str) -> list[Path]:
    """The folders of this process's group and of those above it, which all limit it, in cgroup v2 and v1."""
    folders = []
    for root, names in ((_CGROUPS, ""), (_CGROUPS / controller, rf"(?:\w+,)*{controller}(?:,\w+)*")):
        for own in map(Path, _matches(_PROC / "self/cgroup", rf"^\d+:{names}:/(.*)")):
            folders += [root / group for group in (own, *own.parents)]
    return folders


@cache
def _cpu_quotas() -> list[int]:
    quotas = []
    for group in _control_groups("cpu"):
        allowed = _numbers(group / "cpu.max") + _numbers(group / "cpu.cfs_quota_us")
        periods = _numbers(group / "cpu.max", r" (\d+)") + _numbers(group / "cpu.cfs_period_us")
        quotas += [math.ceil(time / period) for time in allowed for period in periods]
    return quotas


def cores() -> int:
    """The number of CPU cores available, within a container's quota."""
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min([count, *_cpu_quotas()])


def memory_left() -> int | None:
    """Bytes that Linux can still give this process, within a container's limit and `ulimit -v`. None elsewhere."""
    rooms = [1024 * size for size in _numbers(_PROC / "meminfo", r"^MemAvailable: +(\d+)")]
    for limit in _numbers(_PROC / "self/limits", r"^Max address space +(\d+)"):
        rooms.append(limit - 1024 * sum(_numbers(_PROC / "self/status", r"^VmSize:\s+(\d+)")))
    for group in _control_groups("memory"):
        # A group's own figure for its use includes cached files, which can be evicted.
        for name, used in (("memory.max", "(?:anon|shmem)"), ("memory.limit_in_bytes", "total_(?:rss|shmem)")):
            for limit in _numbers(group / name):
                rooms.append(limit - sum(_numbers(group / "memory.stat", rf"^{used} (\d+)")))
    return max(min(rooms), 0) if rooms else None


def free_memory() -> int:
    """Bytes that can be taken without swapping, or a cautious guess."""
    if sys.platform == "darwin":
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2
    left = memory_left()
    return _UNKNOWN_MEMORY if left is None else left


def is_in_memory(folder: Path) -> bool:
    """Whether Linux keeps the files of this folder in memory. False elsewhere."""
    if sys.platform == "linux":
        device = folder.stat().st_dev
        mount = rf"^\d+ \d+ {os.major(device)}:{os.minor(device)} .* - (?:tmpfs|ramfs) "
        return bool(_matches(_PROC / "self/mountinfo", mount))
    return False


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def return_freed_memory() -> None:
    """glibc keeps freed blocks for itself, where they count against the process until it is asked."""
    if sys.platform == "linux" and (trim := getattr(_c_library(), "malloc_trim", None)):
        trim(0)
