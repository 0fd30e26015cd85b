"""The code that runs on a Dask worker: the state of one run, and the entry point of its tasks."""

import gc
import hashlib
import sys
import threading
import weakref
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from distributed import get_worker

from wordvane import machine
from wordvane.errors import WordvaneError
from wordvane.kernels.target import LANES
from wordvane.run import Run, RunOptions

Value = TypeVar("Value")

_STATES: "weakref.WeakValueDictionary[str, WorkerState]" = weakref.WeakValueDictionary()
_KERNEL_BYTES = 100_000_000  # about what Numba and the loaded kernels add to a process
_least_memory_used = sys.maxsize  # by this process, at the start of a run


class WorkerLostError(Exception):
    """A worker has gone, and its state with it."""


class WorkerInfo(NamedTuple):
    """A worker's resources for one run."""

    threads: int
    memory: int  # bytes of working memory
    lanes: int  # floats in one of its CPU's SIMD vectors
    headroom: int | None  # bytes that the run can take before Dask pauses the worker; None without a memory limit


class Payload(NamedTuple):
    """A wrapper that Dask pickles whole, with its arrays out of band. It would take a bare list apart."""

    content: Any


class WorkerState:
    """What a worker keeps between the tasks of one run. Each stage stores one object here, under its type.

    It is a Dask actor, so it is never copied or spilled, and it is freed when its client releases it or dies.
    """

    run: Run

    def __init__(self, name: str) -> None:
        self.lock, self.graph, self.done = threading.Lock(), 0, set[Hashable]()
        self._values: dict[type, object] = {}
        _STATES[name] = self

    def put(self, value: object) -> None:
        self._values[type(value)] = value

    def get(self, kind: type[Value]) -> Value:
        return cast(Value, self._values[kind])

    def drop(self, kind: type) -> None:
        del self._values[kind]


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
    pause_at = int(manager.memory_limit * (manager.memory_pause_fraction or 1))
    return max(pause_at - _least_memory_used - _KERNEL_BYTES, 0)


def start_run(options: RunOptions, state: WorkerState) -> WorkerInfo:
    """The first task on each worker. It starts the threads, and chooses the working memory."""
    worker, stack = get_worker(), ExitStack()
    threads = min(options.threads or worker.state.nthreads, worker.state.nthreads)
    memory = options.memory or min(machine.free_memory(), worker.memory_manager.memory_limit or 1 << 62) // 2
    try:
        run = stack.enter_context(replace(options, threads=threads, memory=memory).start())
    except WordvaneError as error:
        raise WordvaneError(f"On the worker {worker.address}: {error}") from error
    weakref.finalize(state, stack.close)
    headroom = _headroom(worker)
    state.run = replace(run, memory=min(run.memory, headroom or run.memory))
    return WorkerInfo(threads, state.run.memory, LANES, headroom)


def run_task(name: str, graph: int, key: Hashable, task: Payload, *inputs: Payload) -> Payload:
    """Call a task's function with the named run's state. Tasks run one at a time, since each uses all the threads."""
    function: Callable[..., object] = task.content
    state = _STATES.get(name)
    if state is None or not (hasattr(state, "run") or getattr(function, "func", None) is start_run):
        raise WorkerLostError
    with state.lock:
        if graph > state.graph:
            state.graph, state.done = graph, set()
        # Tasks change the state, so one that Dask repeats to replace a lost result, or starts late, must not run.
        if graph < state.graph or key in state.done:
            raise WorkerLostError
        state.done.add(key)
        return Payload(function(state, *(given.content for given in inputs)))
