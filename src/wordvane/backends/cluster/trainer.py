"""Train on blocks across the workers. Words and blocks stay where they are, and contexts go round the ring."""

import copy
import itertools
import time
from collections.abc import Hashable
from functools import partial
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from wordvane.arrays import Array, Floats, Longs, Mask
from wordvane.backends.cluster.counting import Counting
from wordvane.backends.cluster.crew import Crew, Job
from wordvane.backends.cluster.ring import Arc, Stage, members_of, ring_of
from wordvane.backends.cluster.site import Site
from wordvane.errors import WordvaneError
from wordvane.kernels.cooccurrence import Cells
from wordvane.methods.blocks.cells import Blocks
from wordvane.methods.blocks.objective import Objective
from wordvane.methods.trainer import Trainer, squeeze_in_place
from wordvane.text.corpus import Corpus

_GROUPS_A_THREAD = 3  # with fewer, the threads of a worker mostly wait for each other
_MOST_WORKERS_IN_HALVES = 16  # beyond that, twice the tasks cost more than the waiting does
# The client fetches the weights now and then, since a lost worker sets the run back to them.
_LEAST_SECONDS_BETWEEN_COPIES, _TRAINING_FOR_EACH_COPY = 30.0, 20


def _objective(method: Any, outline: object, seed: int, frozen: Mask | None, _: Site) -> Objective:
    objective: Objective = method.on_blocks(outline, seed, frozen)
    return objective


def _divided(objective: Objective, pairs: Longs, fewest: int, _: Site) -> Objective:
    objective.divide(pairs, fewest)
    return objective


def _open_blocks(objective: Objective, site: Site) -> None:
    site.objective = copy.deepcopy(objective)  # arrays from the network may be unaligned or read-only
    site.blocks = Blocks(site.objective, site.run)


def _deal(unit: float, site: Site, band: range, cells: Cells) -> None:
    site.blocks.put(band.start, cells, unit)


def _open_arc(places: range, most_guests: int, site: Site) -> tuple[int, float]:
    site.arc = Arc(site.objective, site.blocks, site.run, places, most_guests)
    return site.blocks.cells, site.blocks.untrained_loss


def _take(rows: Floats, site: Site) -> None:
    site.arc.words[:], site.arc.home[:] = rows


def _give(site: Site) -> tuple[Floats, Floats]:
    return site.arc.words, site.arc.home


def _host(sweep: int, contexts: range, stage: Stage, site: Site, *inputs: Floats | None) -> Floats | None:
    return site.arc.host(sweep, contexts, stage, None if stage == "leaving" else inputs[0])


def _losses(site: Site, _: None) -> Array:
    losses, site.arc.losses = site.arc.losses, np.zeros_like(site.arc.losses)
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
        crew.run.require_room(16 * objective.size * objective.stride, "The weights and a copy from the workers")
        self._flat = objective.allocate(2 * objective.size)
        self._rows = self._flat[: -objective.stride].reshape(2, objective.size, objective.stride)
        self._weights = objective.initialize(*self._rows)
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
        self._counting.prepare(self._objective)
        threads = [means.threads for means in crew.means]
        if not self._divided:
            fewest = sum(_GROUPS_A_THREAD * own if own > 1 else 1 for own in threads)
            # On a worker, which has loaded its kernels already.
            (self._objective,) = crew.each(
                [partial(_divided, self._objective, self._counting.pairs, fewest)], large=True
            )
            self._divided = True
        objective = self._objective
        self._share_out(threads[: objective.groups])
        crew.each([partial(_open_blocks, objective)] * len(self._arcs), large=True)
        turns = sorted(
            (at / len(arc), worker, arc[at]) for worker, arc in enumerate(self._arcs) for at in range(len(arc))
        )
        bands, ring = objective.bands(), ring_of(objective.groups)
        list(self._counting.count([bands[ring[place]] for *_, place in turns], [turn[1] for turn in turns], _deal))
        most_guests = max(len(party) for parties in self._parties for party in parties)
        cells, losses = zip(*crew.each([partial(_open_arc, arc, most_guests) for arc in self._arcs]), strict=True)
        self._term, self._reached = crew.term, None
        return sum(cells), sum(losses)

    def _share_out(self, threads: list[int]) -> None:
        """Give each worker an arc. Its contexts travel in two parties, one being trained while the other is sent."""
        workers, shares = len(threads), np.cumsum([0, *threads]) / sum(threads)
        edges = np.rint(shares * (self._objective.groups - workers)).astype(int) + np.arange(workers + 1)
        self._arcs = [range(*ends) for ends in itertools.pairwise(edges.tolist())]
        least = 2 * _GROUPS_A_THREAD * max(threads) if 1 < workers <= _MOST_WORKERS_IN_HALVES else np.inf
        self._parties = [
            [arc[: len(arc) // 2], arc[len(arc) // 2 :]] if len(arc) >= least else [arc] for arc in self._arcs
        ]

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
            self._crew.each([partial(_take, self._rows_of(arc)) for arc in self._arcs], large=True)
            self._reached = self._copied
        losses = np.zeros(2)
        while self._reached < self._asked:
            losses = self._sweep(self._reached)
            self._reached += 1
        return losses

    def _sweep(self, sweep: int) -> Array:
        workers = len(self._arcs)
        jobs: dict[Hashable, Job] = {}
        for worker in range(workers):
            before: tuple[Hashable, ...] = ()
            for turn in range(workers + 1):
                stage: Stage = "leaving" if turn == 0 else "returning" if turn == workers else "passing"
                for party in self._parties[(worker + turn) % workers]:
                    arriving = ((party.start, turn - 1),) if turn else ()
                    jobs[party.start, turn] = Job(worker, partial(_host, sweep, party, stage), arriving + before)
                    before = ((party.start, turn),)
            jobs[worker] = Job(worker, _losses, before)
        return np.asarray(np.concatenate(self._crew.graph(jobs, range(workers))).sum(0))

    def _groups_of(self, arc: range) -> list[Floats]:
        """For each place, a view of the client's word and context rows."""
        groups = self._objective.groups
        return [self._rows[:, group::groups] for group in ring_of(groups)[arc.start : arc.stop]]

    def _rows_of(self, arc: range) -> Floats:
        rows = np.zeros((2, len(arc), members_of(self._objective), self._objective.stride), np.float32)
        for at, group in enumerate(self._groups_of(arc)):
            rows[:, at, : group.shape[1]] = group
        return rows

    def _copy(self) -> None:
        def fetch() -> list[tuple[Floats, Floats]]:
            self._catch_up()
            return self._crew.each([_give] * len(self._arcs))

        started = time.monotonic()
        if self._asked > self._copied:
            fetched = self._crew.surviving(fetch)  # all or nothing
            for arc, sides in zip(self._arcs, fetched, strict=True):
                for at, group in enumerate(self._groups_of(arc)):
                    group[0], group[1] = (side[at, : group.shape[1]] for side in sides)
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
        states = {name: part.copy() for name, part in weights.items() if name not in ("word", "context")}
        return squeeze_in_place(self._flat, {name: weights[name] for name in ("word", "context")}) | states
