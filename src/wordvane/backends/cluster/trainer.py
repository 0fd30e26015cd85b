"""Train on blocks across the workers. Words and blocks stay where they are, and contexts travel."""

import copy
import time
from collections import ChainMap, defaultdict
from collections.abc import Hashable, Iterable
from functools import partial
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from wordvane.arrays import Array, Longs, Mask
from wordvane.backends.cluster.counting import Counting
from wordvane.backends.cluster.crew import Crew, Function, Job
from wordvane.backends.cluster.schedule import GROUPS_A_THREAD, Host, Rows, Schedule, Stay
from wordvane.backends.cluster.site import Site
from wordvane.errors import WordvaneError
from wordvane.kernels.cooccurrence import Cells
from wordvane.methods.blocks.cells import Blocks
from wordvane.methods.blocks.objective import Objective
from wordvane.methods.blocks.trainer import fresh_weights, released_weights
from wordvane.methods.trainer import Trainer
from wordvane.options import spelled
from wordvane.text.corpus import Corpus

# The client fetches the weights now and then, since a lost worker sets the run back to them.
_LEAST_SECONDS_BETWEEN_COPIES, _TRAINING_FOR_EACH_COPY = 30.0, 20
# A worker holds its words, a buffer for contexts, and contexts as they arrive and as they leave.
_COPIES_OF_A_SHARE = 4


def _objective(method: Any, outline: object, seed: int, frozen: Mask | None, _: Site) -> Objective:
    objective: Objective = method.on_blocks(outline, seed, frozen)
    return objective


def divided(objective: Objective, pairs: Longs, fewest: int, fitting: int, _: Site | None = None) -> Objective:
    objective.divide(pairs, fewest, fitting)
    return objective


def _open_blocks(objective: Objective, site: Site) -> None:
    site.objective = copy.deepcopy(objective)  # arrays from the network may be unaligned or read-only
    site.blocks = Blocks(site.objective, site.run)


def _deal(unit: float, site: Site, band: range, cells: Cells) -> None:
    site.blocks.put(band.start, cells, unit)


def _open_hosts(words: dict[int, list[int]], largest_party: int, site: Site) -> tuple[int, float]:
    site.hosts = {at: Host(site.objective, site.blocks, site.run, own, largest_party) for at, own in words.items()}
    return site.blocks.cells, site.blocks.untrained_loss


def _take(host: int, words: Rows, contexts: Rows, site: Site) -> None:
    for group, rows in site.hosts[host].words.items():
        rows[:] = words[group]
    site.hosts[host].resting = contexts


def _give(host: int, site: Site) -> tuple[Rows, Rows]:
    return site.hosts[host].words, site.hosts[host].resting


def _wake(host: int, groups: list[int], site: Site) -> Rows:
    return {group: site.hosts[host].resting.pop(group) for group in groups}


def _train(host: int, stay: Stay, sources: int, site: Site, *inputs: Rows) -> Rows:
    return site.hosts[host].train(stay, dict(ChainMap(*inputs[:sources])))


def _rest(host: int, site: Site, *parties: Rows) -> Array:
    own = site.hosts[host]
    own.resting = dict(ChainMap(*parties))
    losses, own.losses = own.losses, np.zeros(2)
    return losses


class ClusterTrainer(Trainer):
    """A step is a sweep, and one graph of jobs. The client's weights are a copy, brought up to date when asked for."""

    def __init__(self, crew: Crew, method: Any, corpus: Corpus, frozen: Mask | None) -> None:
        self._crew, self._term = crew, 0
        outline = SimpleNamespace(
            words=range(len(corpus.words)), counts=corpus.counts, tokens=corpus.tokens, lines=corpus.lines
        )
        make = partial(_objective, method, outline, crew.run.seed, frozen)
        objective = self._objective = crew.surviving(partial(self._make, make))
        crew.run.require_room(16 * objective.size * objective.stride, "The weights and a copy from the workers")
        self._counting = Counting(
            crew, corpus, window=objective.window, side=objective.side, weighting=objective.weighting
        )
        # Sweeps that the client's weights and those of the workers have behind them, and that the loop has asked for.
        self._copied = self._asked = 0
        self._reached: int | None = None
        self._started = self._divided = False
        cells, untrained_loss = crew.surviving(self._count)
        objective = self._objective
        self.epochs, self.steps = objective.epochs, objective.sweeps
        self.adds_context, (self.work, self.unit) = objective.adds_context, objective.work(cells)
        self.worst_loss = objective.worst_loss(untrained_loss / max(cells, 1))
        self._flat, self._rows, self._weights = fresh_weights(objective)
        self._copy_due = 0.0

    def _make(self, make: Any) -> Objective:
        """On the processor with the widest vectors, since the others can work on its rows and not the reverse."""
        lanes = [means.lanes for means in self._crew.means]
        self._lanes = max(lanes)
        (objective,) = self._crew.graph({0: Job(lanes.index(self._lanes), make)}, [0], large=True)
        return cast(Objective, objective)

    def _count(self) -> tuple[int, float]:
        """Deal the blocks to this term's workers. Returns the cells, and the sum of their untrained losses."""
        crew = self._crew
        if any(means.lanes > self._lanes for means in crew.means):
            raise WordvaneError("A worker with another kind of processor has joined. Repeat the run to take it on.")
        self._check_memory()
        self._counting.prepare(self._objective)
        threads = [means.threads for means in crew.means]
        if not self._divided:
            fewest = sum(GROUPS_A_THREAD * own if own > 1 else 1 for own in threads)
            divide = partial(divided, self._objective, self._counting.pairs, fewest, self._counting.fitting_bands())
            (self._objective,) = crew.each([divide], large=True)  # a worker has loaded its kernels already
            self._schedule, self._divided = Schedule(self._objective.groups, threads, crew.run.seed), True
        hosts, bands = self._schedule.hosts, self._objective.bands()
        hands = crew.dealt([len(words) for words in hosts])
        self._workers = {host: worker for worker, hand in enumerate(hands) for host in hand}
        crew.each([partial(_open_blocks, self._objective)] * len(crew), large=True)
        turns = sorted(
            (at / len(words), self._workers[host], group)
            for host, words in enumerate(hosts)
            for at, group in enumerate(words)
        )
        list(self._counting.count([bands[group] for *_, group in turns], [turn[1] for turn in turns], _deal))
        largest = self._schedule.largest_party
        opened = crew.each([partial(_open_hosts, {host: hosts[host] for host in hand}, largest) for hand in hands])
        self._term, self._reached = crew.term, None
        return sum(cells for cells, _ in opened), sum(loss for _, loss in opened)

    def _check_memory(self) -> None:
        """Refuse, before counting, weights that would make Dask pause a worker."""
        crew, objective = self._crew, self._objective
        shares = [means.threads for means in crew.means]
        if self._divided:
            sizes = [len(words) for words in self._schedule.hosts]
            shares = [sum(sizes[host] for host in hand) for hand in crew.dealt(sizes)]
        for address, means, share in zip(crew.addresses, crew.means, shares, strict=True):
            needed = _COPIES_OF_A_SHARE * 4 * objective.size * objective.stride * share / sum(shares)
            if means.headroom is not None and needed > means.headroom:
                raise WordvaneError(
                    f"The weights would take {needed / 1e6:,.0f} MB on the worker {address}, but its memory limit "
                    f"leaves {means.headroom / 1e6:,.0f} MB before Dask pauses it. Start it with a higher "
                    f"--memory-limit, add workers, or lower {spelled('dim')} or {spelled('max_words')}."
                )

    def _on_hosts(self, functions: Iterable[Function], *, large: bool = False) -> list[Any]:
        jobs: dict[Hashable, Job] = {at: Job(self._workers[at], function) for at, function in enumerate(functions)}
        return self._crew.graph(jobs, list(jobs), large=large)

    def advance(self, epoch: int, steps: range) -> Array:
        totals = np.zeros((len(steps), 2))
        for step, total in zip(steps, totals, strict=True):
            if not self._started:
                self._started, self._copied = True, epoch * self.steps + step
                self._copy_due = time.monotonic() + _LEAST_SECONDS_BETWEEN_COPIES
            if time.monotonic() > self._copy_due:
                self._copy()
            self._asked = epoch * self.steps + step + 1
            total[:] = self._crew.surviving(self._catch_up)
        return totals

    def _catch_up(self) -> Array:
        """Bring the workers to where the loop is, from the client's copy if need be. Returns the last losses."""
        if self._term != self._crew.term:
            self._count()
        if self._reached is None:
            hosts = list(enumerate(self._schedule.hosts))
            self._on_hosts(
                (partial(_take, at, self._side(0, own), self._side(1, own)) for at, own in hosts), large=True
            )
            self._resting = {group: at for at, own in hosts for group in own}  # the host of each group of contexts
            self._reached = self._copied
        losses = np.zeros(2)
        while self._reached < self._asked:
            losses = self._sweep(self._reached)
            self._reached += 1
        return losses

    def _sweep(self, sweep: int) -> Array:
        jobs: dict[Hashable, Job] = {}
        makers: dict[int, tuple[str, int, int]] = {}  # the latest job of each party, by its first group
        wakings: defaultdict[int, list[Hashable]] = defaultdict(list)
        trainings = []
        for stays in self._schedule.turns(sweep):
            for host, stay in enumerate(stays):
                party = stay.contexts[0]
                sources: list[Hashable] = [makers[party]] if party in makers else []
                gathered = defaultdict(list)
                for group in [] if sources else stay.contexts:
                    gathered[self._resting[group]].append(group)
                for at, groups in gathered.items():
                    jobs[name := ("wake", at, party)] = Job(self._workers[at], partial(_wake, at, groups))
                    sources.append(name)
                    wakings[at].append(name)
                makers[party] = "train", host, stay.turn
                trainings.append((host, stay, sources))
        for host, stay, sources in trainings:
            # A host first sends off all that rests with it, since the others would wait for it otherwise.
            before = [("train", host, stay.turn - 1)] if stay.turn else wakings[host]
            inputs = (*sources, *before)
            jobs["train", host, stay.turn] = Job(self._workers[host], partial(_train, host, stay, len(sources)), inputs)
        for host, worker in self._workers.items():
            jobs[host] = Job(worker, partial(_rest, host), tuple(last for last in makers.values() if last[1] == host))
        losses = self._crew.graph(jobs, range(len(self._workers)))
        self._resting = {group: host for host, stay, _ in trainings for group in stay.contexts}
        return np.asarray(np.sum(losses, axis=0))

    def _side(self, side: int, groups: list[int]) -> Rows:
        return {group: self._rows[side, group :: self._objective.groups].copy() for group in groups}

    def _copy(self) -> None:
        def fetch() -> list[tuple[Rows, Rows]]:
            self._catch_up()
            return self._on_hosts(partial(_give, host) for host in range(len(self._workers)))

        started = time.monotonic()
        if self._asked > self._copied:
            fetched = self._crew.surviving(fetch)  # all or nothing
            for sides in fetched:
                for mine, theirs in zip(self._rows, sides, strict=True):
                    for group, rows in theirs.items():
                        mine[group :: self._objective.groups] = rows
            self._copied = self._asked
            gap = max(_LEAST_SECONDS_BETWEEN_COPIES, _TRAINING_FOR_EACH_COPY * (time.monotonic() - started))
            self._copy_due = time.monotonic() + gap

    @property
    def weights(self) -> dict[str, Array]:  # type: ignore[override]
        """Changes to them count only before the first step."""
        self._copy()
        return self._weights

    def release(self) -> dict[str, Array]:
        weights = self.weights
        self._crew.close()
        return released_weights(self._flat, weights)
