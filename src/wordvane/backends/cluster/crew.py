"""The workers of one run, as its client sees them.

Dask orders the jobs and moves their results from worker to worker. Its recomputation is not used: it would trace lost
weights back to the start of the run, and could only do so if no job changed anything in place.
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

from wordvane.backends.cluster.site import Means, Parcel, Site, WorkerLostError, installed_version, open_site, perform
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.run import Run, RunOptions

Result = TypeVar("Result")
Function = Callable[..., Any]  # takes the worker's site, and then the results of the job's inputs

PATIENCE = 60.0  # seconds to wait for a first worker
_POLL_SECONDS = 0.5
_MOST_PAUSED_SECONDS = 20.0  # with no task running on the worker, so that none can free memory by finishing
_CONNECT_SECONDS = 5.0  # to find out whether the client can reach the workers
_NO_TIMEOUT = 1e9
_MOST_LOSSES = 8  # in a row, with nothing gained in between


class Job(NamedTuple):
    worker: int
    function: Function
    inputs: tuple[Hashable, ...] = ()


def _pick(to: int, _: Site, parts: list[object]) -> object:
    return parts[to]


def _receive(function: Function, count: int, site: Site, *parts: object) -> object:
    return function(site, parts[:count])


class Crew:
    """Runs jobs on the workers, and notices when one is lost.

    Attributes:
        means: of each worker, by its number.
        term: counts the times that the workers were chosen. Their numbers, and all that they keep, last one term.
    """

    def __init__(self, client: Any, options: RunOptions, run: Run, *, patient: bool = True) -> None:
        self.client, self.options, self.run, self.patient = client, options, run, patient
        self.addresses: list[str] = []
        self.means: list[Means] = []
        self.term = self._graphs = 0
        self._name, self._scheduler, self._whole = "", client.scheduler.address, False
        self._sites: list[Any] = []
        self._direct = False

    def __len__(self) -> int:
        return len(self.addresses)

    def close(self) -> None:
        self._sites.clear()

    def surviving(self, action: Callable[[], Result]) -> Result:
        """Do the action, and after the loss of a worker do it again with those that there are then."""
        for _ in range(_MOST_LOSSES):
            try:
                if not self._whole:
                    self._muster()
                return action()
            except WorkerLostError:
                self._whole = False
                self.run.remark("A worker was lost. Making up for it on the others...")
        raise WordvaneError(
            f"Workers keep dying. Their logs say why; if they run out of memory, lower {spelled('memory')}."
        )

    def dealt(self, sizes: Sequence[int]) -> list[list[int]]:
        """The items of each worker, in proportion to its threads."""
        loads, threads = np.zeros(len(self)), np.array([means.threads for means in self.means])
        hands: list[list[int]] = [[] for _ in loads]
        for item in sorted(range(len(sizes)), key=lambda item: -sizes[item]):
            worker = np.argmin((loads + sizes[item]) / threads)
            hands[worker].append(item)
            loads[worker] += sizes[item]
        return hands

    def each(self, functions: Sequence[Function], *, large: bool = False) -> list[Any]:
        """Run a function on each of the first workers. `large` ones are kept out of the scheduler's graph."""
        jobs: dict[Hashable, Job] = {worker: Job(worker, function) for worker, function in enumerate(functions)}
        return self.graph(jobs, list(jobs), large=large)

    def exchange(self, send: Sequence[Function], receive: Sequence[Function]) -> list[Any]:
        """Every worker makes a list of one part for each worker, and then receives the list of those made for it."""
        jobs: dict[Hashable, Job] = {("send", at): Job(at, function) for at, function in enumerate(send)}
        for at, to in itertools.product(range(len(self)), repeat=2):
            jobs[at, to] = Job(at, partial(_pick, to), (("send", at),))
        for to, function in enumerate(receive):
            # Its outgoing parts are inputs too, or the others might have to wait for them until it is done.
            incoming, outgoing = (
                [(at, to) for at in range(len(self))],
                [(to, at) for at in range(len(self)) if at != to],
            )
            jobs[to] = Job(to, partial(_receive, function, len(self)), (*incoming, *outgoing))
        return self.graph(jobs, range(len(receive)))

    def graph(
        self,
        jobs: Mapping[Hashable, Job],
        wanted: Sequence[Hashable],
        *,
        large: bool = False,
        report: Callable[[int], None] = lambda _: None,
    ) -> list[Any]:
        """The results of the wanted jobs. `report` is told now and then how many of them are done."""
        futures: list[Any] = []
        try:
            parcels = self._await(
                self._compute(jobs, wanted, large, futures), lambda: report(sum(future.done() for future in futures))
            )
            return [parcel.content for parcel in parcels]
        finally:
            futures.clear()

    async def _compute(
        self, jobs: Mapping[Hashable, Job], wanted: Sequence[Hashable], large: bool, futures: list[Any]
    ) -> Any:
        self._graphs += 1
        keys = {name: (f"{self._name}-{self._graphs}", number) for number, name in enumerate(jobs)}
        places = {keys[name]: [self.addresses[job.worker]] for name, job in jobs.items()}
        parcels = [Parcel(job.function) for job in jobs.values()]
        if large:
            sent = (
                self.client.scatter([parcel], to, direct=self._direct, timeout=_NO_TIMEOUT, hash=False)
                for parcel, to in zip(parcels, places.values(), strict=True)
            )
            parcels = [future for (future,) in await asyncio.gather(*sent)]
        tasks = {}
        for (name, job), parcel in zip(jobs.items(), parcels, strict=True):
            call = partial(perform, self._name, self._graphs, keys[name])
            start = (call, parcel) if large else (partial(call, parcel),)
            tasks[keys[name]] = (*start, *(keys[other] for other in job.inputs))
        with dask.annotate(workers=places.get):
            futures += self.client.get(tasks, [keys[name] for name in wanted], sync=False)
        return await self.client.gather(futures, direct=self._direct)

    def _await(self, work: Coroutine[Any, Any, Result], meanwhile: Callable[[], None] = lambda: None) -> Result:
        """Wait for the work, and poll the workers, since Dask would wait for ever for one that is lost or paused."""
        pending = self._started(work)
        paused_since: dict[str, float] = {}
        try:
            while not wait([pending], _POLL_SECONDS).done:
                self._check_paused(self._check_roll(), paused_since)
                meanwhile()
            try:
                return pending.result()
            except (WordvaneError, WorkerLostError, MemoryError):
                raise
            except Exception:
                time.sleep(_POLL_SECONDS)  # for the scheduler to hear of a death
                self._check_roll()
                raise
        finally:
            pending.cancel()

    def _started(self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        loop = getattr(self.client.loop, "asyncio_loop", None)
        if self.client.status != "running" or loop is None:
            work.close()
            raise self._scheduler_lost()
        return asyncio.run_coroutine_threadsafe(work, loop)

    def _present(self) -> dict[str, Any]:
        """The scheduler's record of each worker, by address."""

        async def ask() -> Any:
            return await self.client.scheduler.identity()

        pending = self._started(ask())
        while not wait([pending], _POLL_SECONDS).done and self.client.status == "running":
            pass
        if pending.cancel() or pending.exception():
            raise self._scheduler_lost()
        return dict(pending.result()["workers"])

    def _check_roll(self) -> dict[str, Any]:
        if not set(self.addresses) <= set(present := self._present()):
            raise WorkerLostError
        return present

    def _check_paused(self, records: dict[str, Any], paused_since: dict[str, float]) -> None:
        now = time.monotonic()
        for address in self.addresses:
            record, metrics = records[address], records[address]["metrics"]
            if record["status"] != "paused" or metrics.get("task_counts", {}).get("executing"):
                paused_since.pop(address, None)
            elif now - paused_since.setdefault(address, now) > _MOST_PAUSED_SECONDS:
                raise WordvaneError(
                    f"Dask has paused the worker {address}, which uses {metrics['memory'] / 1e6:,.0f} MB of its limit "
                    f"of {record['memory_limit'] / 1e6:,.0f} MB. Start it with a higher --memory-limit, add workers, "
                    f"or lower {spelled('memory')}."
                )

    def _scheduler_lost(self) -> WordvaneError:
        return WordvaneError(
            f"The scheduler at {self._scheduler} was lost. Start the cluster again and repeat the run; "
            f"with {spelled('resume')} it goes on from the last checkpoint."
        )

    def _muster(self) -> None:
        """Start afresh on every worker that there is now."""
        deadline = time.monotonic() + PATIENCE * self.patient
        if not (present := sorted(self._present())) and self.patient:
            self.run.remark(f"Waiting for a worker to join {self._scheduler}...")
        while not present:
            if time.monotonic() > deadline:
                raise WordvaneError(
                    f"The cluster at {self._scheduler} has no workers{' left' * bool(self.term)}. "
                    + ("Start some, and repeat the run." if self.patient else f"Try a lower {spelled('memory')}.")
                )
            time.sleep(_POLL_SECONDS)
            present = sorted(self._present())
        self.close()
        self.addresses, self.term, self._name = present, self.term + 1, f"wordvane{uuid.uuid4().hex}"
        self._await(self._check_versions())
        self._direct = self.client.direct_to_workers
        if self._direct is None:
            self._direct = self._await(self._reaches_workers())
            if not self._direct:
                self.run.remark("This machine cannot reach the workers, so the weights pass through the scheduler.")
        self._sites = [
            self.client.submit(Site, self._name, key=f"{self._name}-site-{at}", workers=[address], actor=True)
            for at, address in enumerate(present)
        ]
        self._await(self._sites_made())
        self.means = self.each([partial(open_site, self.options)] * len(present))
        self._whole = True

    async def _sites_made(self) -> None:
        while not all(site.done() for site in self._sites):  # Dask's `wait` needs a default client
            await asyncio.sleep(0.005)
        await self.client.gather([site for site in self._sites if site.status != "finished"])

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
