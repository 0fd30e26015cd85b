"""What a worker keeps between the tasks of one run."""

import gc
import hashlib
import sys
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from distributed import get_worker

from wordvane import machine
from wordvane.backends.cluster.store import Store
from wordvane.errors import WordvaneError
from wordvane.kernels.target import LANES
from wordvane.run import Run, RunOptions

if TYPE_CHECKING:
    from wordvane.backends.cluster.counting import Part
    from wordvane.backends.cluster.schedule import Host
    from wordvane.backends.cluster.vocabulary import Merged
    from wordvane.kernels.cooccurrence import Cells
    from wordvane.methods.blocks.cells import Blocks
    from wordvane.methods.blocks.objective import Objective

_SITES: "weakref.WeakValueDictionary[str, Site]" = weakref.WeakValueDictionary()
_least_memory_used = sys.maxsize  # by this process, at the start of a run


class WorkerLostError(Exception):
    """A worker has gone, and what it kept with it."""


class Means(NamedTuple):
    threads: int
    memory: int
    lanes: int
    headroom: int | None  # bytes that the run can take before Dask pauses the worker; None without a memory limit


class Parcel(NamedTuple):
    """Dask pickles this whole, with its arrays out of band. It would take a bare list apart and change its types."""

    content: Any


class Site:
    """A Dask actor, so that it is never copied or spilled, and goes when its client lets go of it or dies."""

    run: Run
    store: Store
    merged: "Merged"
    part: "Part"
    counted: "Iterator[Cells]"
    objective: "Objective"
    blocks: "Blocks"
    hosts: "dict[int, Host]"

    def __init__(self, name: str) -> None:
        self.lock, self.graph, self.done = threading.Lock(), 0, set[Hashable]()
        _SITES[name] = self

    def forget(self, *names: str) -> None:
        for name in names:
            vars(self).pop(name, None)


@cache
def installed_version() -> str:
    """Python's version, and a digest of wordvane's source, since two checkouts may have one version number."""
    package, digest = Path(str(resources.files("wordvane"))), hashlib.sha256()
    for name in sorted(file.relative_to(package).as_posix() for file in package.rglob("[!.]*.py")):
        digest.update(f"{name}\0{(package / name).read_text(encoding='utf-8')}\0".encode())  # reads CRLF as LF
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"wordvane with source digest {digest.hexdigest()[:12]} on Python {python}"


def _headroom(worker: Any) -> int | None:
    global _least_memory_used
    manager = worker.memory_manager
    if not manager.memory_limit:
        return None
    gc.collect()
    machine.return_freed_memory()
    # The state of an abandoned run may not have been freed yet, and must not count against this one.
    _least_memory_used = min(_least_memory_used, worker.monitor.get_process_memory())
    return max(int(manager.memory_limit * (manager.memory_pause_fraction or 1)) - _least_memory_used, 0)


def open_site(options: RunOptions, site: Site) -> Means:
    worker, stack = get_worker(), ExitStack()
    threads = min(options.threads or worker.state.nthreads, worker.state.nthreads)
    memory = options.memory or min(machine.free_memory(), worker.memory_manager.memory_limit or 1 << 62) // 2
    if headroom := _headroom(worker):
        memory = min(memory, headroom)
    try:
        site.run = stack.enter_context(replace(options, threads=threads, memory=memory).start())
    except WordvaneError as error:
        raise WordvaneError(f"On the worker {worker.address}: {error}") from error
    weakref.finalize(site, stack.close)
    site.store = Store(site.run)
    return Means(threads, site.run.memory, LANES, headroom)


def perform(name: str, graph: int, key: Hashable, job: Parcel, *inputs: Parcel) -> Parcel:
    """Run one job at a time, since each uses all the threads."""
    function: Callable[..., object] = job.content
    site = _SITES.get(name)
    if site is None or not (hasattr(site, "run") or getattr(function, "func", None) is open_site):
        raise WorkerLostError
    with site.lock:
        if graph > site.graph:
            site.graph, site.done = graph, set()
        # Jobs change the site, so one that Dask repeats to make up for a lost result, or starts late, must not run.
        if graph < site.graph or key in site.done:
            raise WorkerLostError
        site.done.add(key)
        return Parcel(function(site, *(given.content for given in inputs)))
