"""The client's side of a run: it sends tasks to the workers, and recovers when one is lost.

Dask orders the tasks and moves their results from worker to worker. Its recomputation is not used: it would trace lost
weights back to the start of the run, and could only do so if no task changed anything in place.
"""

import asyncio
import itertools
import time
import uuid
from collections.abc import Callable, Coroutine, Hashable, Mapping, Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, NamedTuple, TypeVar

import dask
import numpy as np
from distributed.comm import connect

from wordvane.backends.cluster.worker import (
    Payload,
    WorkerInfo,
    WorkerLostError,
    WorkerState,
    installed_version,
    run_task,
    start_run,
)
from wordvane.errors import WordvaneError
from wordvane.machine import return_freed_memory
from wordvane.options import spelled
from wordvane.run import Run, RunOptions

Result = TypeVar("Result")
Part = TypeVar("Part")

_POLL_SECONDS = 0.5
_FIRST_WORKER_SECONDS = 60.0  # to wait for one to join
_MOST_PAUSED_SECONDS = 20.0  # with no task running on the worker, so that none can free memory by finishing
_CONNECT_SECONDS = 5.0  # to find out whether the client can reach the workers
_NO_TIMEOUT = 1e9
_MOST_LOSSES = 8  # in a row, with no progress in between


class Task(NamedTuple):
    """A call on one worker. The function takes the `WorkerState`, and then the results of the tasks in `inputs`."""

    worker: int
    function: Callable[..., object]
    inputs: tuple[Hashable, ...] = ()


class _Status(NamedTuple):
    """What the scheduler last heard from a worker."""

    stalled: bool  # paused, with no task running
    memory: int
    memory_limit: int


def _pick(to: int, _: WorkerState, parts: list[object]) -> object:
    return parts[to]


def _receive(function: Callable[..., object], count: int, state: WorkerState, *parts: object) -> object:
    return function(state, parts[:count])


class WorkerPool:
    """The pool of workers of one run.

    Attributes:
        addresses: each worker's address. Its index here is its number.
        workers: each worker's resources.
        generation: how often the workers have been chosen. Their numbers and their state last for one generation.
    """

    def __init__(self, client: Any, options: RunOptions, run: Run, *, wait_for_workers: bool = True) -> None:
        self.client, self.options, self.run, self._waits = client, options, run, wait_for_workers
        self.addresses: list[str] = []
        self.workers: list[WorkerInfo] = []
        self.generation = self._graphs = 0
        self._name, self._scheduler = "", client.scheduler.address
        self._ready = self._direct = False
        self._states: list[Any] = []

    def __len__(self) -> int:
        return len(self.addresses)

    def close(self) -> None:
        """Free the run's state on the workers."""
        self._states.clear()

    def with_recovery(self, action: Callable[[], Result]) -> Result:
        """Call the action. If a worker is lost, start a new generation and call it again."""
        for _ in range(_MOST_LOSSES):
            try:
                if not self._ready:
                    self._start_generation()
                return action()
            except WorkerLostError:
                self._ready = False
                self.run.remark("A worker was lost. Repeating its work on the others...")
        raise WordvaneError(
            f"Workers keep dying. Their logs say why; if they run out of memory, lower {spelled('memory')}."
        )

    def assign(self, sizes: Sequence[int]) -> list[list[int]]:
        """Divide items of these sizes among the workers, in proportion to their threads. Returns each one's items."""
        loads, threads = np.zeros(len(self)), np.array([worker.threads for worker in self.workers])
        assigned: list[list[int]] = [[] for _ in loads]
        for item in sorted(range(len(sizes)), key=lambda item: -sizes[item]):
            worker = np.argmin((loads + sizes[item]) / threads)
            assigned[worker].append(item)
            loads[worker] += sizes[item]
        return assigned

    def run_each(
        self, functions: Sequence[Callable[[WorkerState], Result]], *, on: Sequence[int] = (), large: bool = False
    ) -> list[Result]:
        """Run function i on worker `on[i]`, by default on worker i, and return the results."""
        tasks: dict[Hashable, Task] = {
            at: Task(on[at] if on else at, function) for at, function in enumerate(functions)
        }
        return self.run_graph(tasks, list(tasks), large=large)

    def all_to_all(
        self,
        send: Sequence[Callable[[WorkerState], Sequence[Part]]],
        receive: Sequence[Callable[[WorkerState, Sequence[Part]], Result]],
    ) -> list[Result]:
        """On each worker, `send` makes one part for every worker, and `receive` gets the parts made for it."""
        tasks: dict[Hashable, Task] = {("send", at): Task(at, function) for at, function in enumerate(send)}
        for at, to in itertools.product(range(len(self)), repeat=2):
            tasks[at, to] = Task(at, partial(_pick, to), (("send", at),))
        for to, function in enumerate(receive):
            incoming = [(at, to) for at in range(len(self))]
            # Its outgoing parts are inputs too, or the others might have to wait for them until it is done.
            outgoing = [(to, at) for at in range(len(self)) if at != to]
            tasks[to] = Task(to, partial(_receive, function, len(self)), (*incoming, *outgoing))
        return self.run_graph(tasks, range(len(receive)))

    def run_graph(
        self,
        tasks: Mapping[Hashable, Task],
        wanted: Sequence[Hashable],
        *,
        large: bool = False,
        report: Callable[[int], None] = lambda _: None,
    ) -> list[Any]:
        """Run the tasks, and return the results of the wanted ones.

        Args:
            large: the functions carry much data, which is then sent apart from the scheduler's graph.
            report: called now and then with the number of wanted tasks that are done.
        """
        futures: list[Any] = []
        try:
            payloads = self._await(
                self._compute(tasks, wanted, large, futures), lambda: report(sum(future.done() for future in futures))
            )
            return [payload.content for payload in payloads]
        finally:
            futures.clear()

    async def _compute(
        self, tasks: Mapping[Hashable, Task], wanted: Sequence[Hashable], large: bool, futures: list[Any]
    ) -> Any:
        self._graphs += 1
        keys = {name: (f"{self._name}-{self._graphs}", number) for number, name in enumerate(tasks)}
        places = {keys[name]: [self.addresses[task.worker]] for name, task in tasks.items()}
        payloads = [Payload(task.function) for task in tasks.values()]
        if large:
            sent = (
                self.client.scatter([payload], to, direct=self._direct, timeout=_NO_TIMEOUT, hash=False)
                for payload, to in zip(payloads, places.values(), strict=True)
            )
            payloads = [future for (future,) in await asyncio.gather(*sent)]
        graph = {}
        for (name, task), payload in zip(tasks.items(), payloads, strict=True):
            call = partial(run_task, self._name, self._graphs, keys[name])
            start = (call, payload) if large else (partial(call, payload),)
            graph[keys[name]] = (*start, *(keys[other] for other in task.inputs))
        with dask.annotate(workers=places.get):
            futures += self.client.get(graph, [keys[name] for name in wanted], sync=False)
        results = list(futures)
        gathering = asyncio.ensure_future(self.client.gather(results, direct=self._direct))
        try:
            return await asyncio.shield(gathering)
        except asyncio.CancelledError:
            # Dask logs tracebacks if a gather is cancelled, so it is ended by releasing its futures.
            for future in results:
                future.release()
            await asyncio.gather(gathering, return_exceptions=True)
            raise

    def _await(self, work: Coroutine[Any, Any, Result], meanwhile: Callable[[], None] = lambda: None) -> Result:
        """Wait for the work, and poll the workers, since Dask would wait for ever for one that is lost or paused."""
        pending = self._submit(work)
        paused_since: dict[str, float] = {}
        try:
            while not wait([pending], _POLL_SECONDS).done:
                self._check_paused(self._check_alive(), paused_since)
                meanwhile()
            try:
                return pending.result()
            except (WordvaneError, WorkerLostError, MemoryError):
                raise
            except Exception:
                time.sleep(_POLL_SECONDS)  # for the scheduler to hear of a death
                self._check_alive()
                raise
        finally:
            pending.cancel()

    def _submit(self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        loop = getattr(self.client.loop, "asyncio_loop", None)
        if self.client.status != "running" or loop is None:
            work.close()
            raise self._scheduler_lost()
        return asyncio.run_coroutine_threadsafe(work, loop)

    def _statuses(self) -> dict[str, _Status]:
        """The status of every worker that the scheduler knows, by address."""

        async def ask() -> Any:
            return await self.client.scheduler.identity()

        pending = self._submit(ask())
        while not wait([pending], _POLL_SECONDS).done and self.client.status == "running":
            pass
        if pending.cancel() or pending.exception():
            raise self._scheduler_lost()
        return {
            address: _Status(
                record["status"] == "paused" and not record["metrics"].get("task_counts", {}).get("executing"),
                record["metrics"].get("memory", 0),
                record["memory_limit"],
            )
            for address, record in pending.result()["workers"].items()
        }

    def _check_alive(self) -> dict[str, _Status]:
        if not set(self.addresses) <= set(statuses := self._statuses()):
            raise WorkerLostError
        return statuses

    def _check_paused(self, statuses: dict[str, _Status], paused_since: dict[str, float]) -> None:
        now = time.monotonic()
        for address in self.addresses:
            if not (status := statuses[address]).stalled:
                paused_since.pop(address, None)
            elif address not in paused_since:
                paused_since[address] = now
                self._submit(self._free_memory(address))
            elif now - paused_since[address] > _MOST_PAUSED_SECONDS:
                raise WordvaneError(
                    f"Dask has paused the worker {address}, which uses {status.memory / 1e6:,.0f} MB of its limit "
                    f"of {status.memory_limit / 1e6:,.0f} MB. Start it with a higher --memory-limit, add workers, "
                    f"or lower {spelled('memory')}."
                )

    async def _free_memory(self, address: str) -> None:
        """Dask counts memory that the allocator has not returned to the system, so returning it may end a pause."""
        await self.client.run(return_freed_memory, workers=[address], on_error="ignore")

    def _scheduler_lost(self) -> WordvaneError:
        return WordvaneError(
            f"The scheduler at {self._scheduler} was lost. Start the cluster again and repeat the run; "
            f"with {spelled('resume')} it continues from the last checkpoint."
        )

    def _wait_for_a_worker(self) -> list[str]:
        deadline = time.monotonic() + _FIRST_WORKER_SECONDS * self._waits
        if not (present := self._statuses()) and self._waits:
            self.run.remark(f"Waiting for a worker to join {self._scheduler}...")
        while not present:
            if time.monotonic() > deadline:
                raise WordvaneError(
                    f"The cluster at {self._scheduler} has no workers{' left' * bool(self.generation)}. "
                    + ("Start some, and repeat the run." if self._waits else f"Try a lower {spelled('memory')}.")
                )
            time.sleep(_POLL_SECONDS)
            present = self._statuses()
        return sorted(present)

    def _start_generation(self) -> None:
        """Give every worker that the cluster has now an empty state."""
        self.addresses = self._wait_for_a_worker()
        self.close()
        self.generation, self._name = self.generation + 1, f"wordvane{uuid.uuid4().hex}"
        self._await(self._check_versions())
        self._direct = self.client.direct_to_workers
        if self._direct is None:
            self._direct = self._await(self._reaches_workers())
            if not self._direct:
                self.run.remark("This machine cannot reach the workers, so the weights pass through the scheduler.")
        self._states = [
            self.client.submit(WorkerState, self._name, key=f"{self._name}-state-{at}", workers=[address], actor=True)
            for at, address in enumerate(self.addresses)
        ]
        self._await(self._states_made())
        self.workers = self.run_each([partial(start_run, self.options)] * len(self))
        self._ready = True

    async def _states_made(self) -> None:
        while not all(state.done() for state in self._states):  # Dask's `wait` needs a default client
            await asyncio.sleep(0.005)
        await self.client.gather([state for state in self._states if state.status != "finished"])

    async def _reaches_workers(self) -> bool:
        """Whether the client can connect to every worker. Through a tunnel it may reach only the scheduler."""

        async def reach(address: str) -> None:
            comm = await connect(address, timeout=_CONNECT_SECONDS, **self.client.connection_args)
            await comm.close()

        return not any(await asyncio.gather(*map(reach, self.addresses), return_exceptions=True))

    async def _check_versions(self) -> None:
        # A module's function is pickled by name. A nested one would be sent as bytecode, which crashes another Python.
        answers = await self.client.run(installed_version, workers=self.addresses, on_error="return")
        found = {f"worker {address}": answer for address, answer in answers.items()}
        try:
            found[f"scheduler {self._scheduler}"] = await self.client.run_on_scheduler(installed_version)
        except Exception as error:  # Dask reports a failed import as a plain Exception
            found[f"scheduler {self._scheduler}"] = error
        for who, answer in found.items():
            if isinstance(answer, OSError):  # a broken connection
                raise answer
            if isinstance(answer, Exception):
                answer = f"no wordvane, or another one ({answer})"
            if answer != installed_version():
                raise WordvaneError(
                    f"The {who} has {answer}, and this machine has {installed_version()}. Install the same version of "
                    "Python and of wordvane on every machine of the cluster, and restart the scheduler and the workers."
                )
