"""Train on blocks across the workers. Word rows and blocks stay on their worker, and context rows move.

The word groups are divided into partitions, one for each worker at the start. A sweep visits every block once. For each
sweep the context groups are divided anew, and at each turn every word partition trains with other context groups. The
order is random: if contexts went round a fixed ring, the errors of neighbours would add up, and give worse vectors.
"""

import copy
import time
from collections import ChainMap, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Longs, Mask
from wordvane.backends.cluster.counting import ClusterCounter, Window
from wordvane.backends.cluster.pool import Task, WorkerPool
from wordvane.backends.cluster.worker import WorkerState
from wordvane.errors import WordvaneError
from wordvane.kernels.cooccurrence import Cells
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.training.blocks import Blocks, Objective, Visit, fresh_weights, released_weights
from wordvane.training.trainer import Trainer

Rows = dict[int, Floats]  # the weights of some groups, by group

_GROUPS_PER_THREAD = 2  # with fewer, the threads of a worker often wait for each other
_MOST_PARTITIONS_TO_OVERLAP = 16  # beyond that, twice the tasks cost more than waiting for the network does
_GOLDEN = (5**0.5 - 1) / 2
# The client fetches the weights now and then, since a lost worker sets the run back to them.
_LEAST_SECONDS_BETWEEN_COPIES, _TRAINING_FOR_EACH_COPY = 30.0, 20
# A worker holds its words, a buffer for contexts, and contexts as they arrive and as they leave.
_COPIES_OF_A_SHARE = 4


class Turn(NamedTuple):
    """The context groups that one word partition trains with next."""

    sweep: int
    number: int  # within the sweep
    turns: int  # in the sweep
    contexts: list[int]


class Schedule:
    """The order of the blocks. It depends on the seed, and not on which worker holds a partition.

    Attributes:
        partitions: the word groups of each partition, in proportion to the threads of its first worker.
        most_contexts: the most context groups in a turn.
    """

    def __init__(self, groups: int, threads: Sequence[int], seed: int) -> None:
        self._groups, self._seed, count = groups, seed, min(len(threads), groups)
        shares = np.cumsum(threads[:count]) / sum(threads[:count])
        edges = np.rint(shares * (groups - count)).astype(int) + np.arange(1, count + 1)
        # Low groups have the commoner words, so spread them out.
        order = np.argsort(np.arange(groups) * _GOLDEN % 1, kind="stable")
        self.partitions: list[list[int]] = [own.tolist() for own in np.split(order, edges[:-1])]
        # With two turns in a round, the contexts of one are sent while those of the other are trained.
        overlap = 1 < count <= _MOST_PARTITIONS_TO_OVERLAP and groups >= 2 * count * _GROUPS_PER_THREAD * max(threads)
        self._turns_per_round = 1 + overlap
        self.most_contexts = -(-groups // (count * self._turns_per_round))

    def turns(self, sweep: int) -> Iterator[list[Turn]]:
        """Yield the turns of a sweep in order, each time one for every partition."""
        rng, count = np.random.default_rng([self._seed, 4, sweep]), len(self.partitions)
        each = self._turns_per_round
        contexts = [part.tolist() for part in np.array_split(rng.permutation(self._groups), count * each)]
        for number, shift in enumerate(np.repeat(rng.permutation(count), each).tolist()):
            yield [
                Turn(sweep, number, len(contexts), contexts[number % each * count + (partition + shift) % count])
                for partition in range(count)
            ]


def diagonals(turn: Turn, words: list[int], seed: int) -> list[list[tuple[int, int]]]:
    """A turn's blocks, in sets that share no row. A block is an index in `words` and one in `turn.contexts`."""
    rng, size = np.random.default_rng([seed, 5, turn.sweep, turn.number, words[0]]), max(len(words), len(turn.contexts))
    return [
        [(at, (at + shift) % size) for at in range(len(words)) if (at + shift) % size < len(turn.contexts)]
        for shift in rng.permutation(size).tolist()
    ]


class Partition:
    """On a worker, the rows of some word groups, with a buffer for the context rows of one turn.

    Attributes:
        contexts: between sweeps, the context rows that it trained last.
        losses: the sum of the sweep's losses, and the number of their cases.
    """

    def __init__(self, objective: Objective, blocks: Blocks, run: Run, words: list[int], most_contexts: int) -> None:
        self._objective, self._blocks, self._run, self._words = objective, blocks, run, words
        members = -(-objective.size // objective.groups)
        self._flat = objective.allocate((len(words) + most_contexts) * members)
        self._slots = self._flat[: -objective.stride].reshape(-1, members, objective.stride)
        self.contexts: Rows = {}
        self.losses: Array = np.zeros(2)
        objective.train(self._flat, blocks.get(words[0], 0)[:0], Visit(0, 0, 0, 0.0, 0, 0, 0))  # compiles

    def _views(self, groups: list[int], first_slot: int) -> Rows:
        size, step = self._objective.size, self._objective.groups
        return {group: self._slots[at, : len(range(group, size, step))] for at, group in enumerate(groups, first_slot)}

    @property
    def words(self) -> Rows:
        return self._views(self._words, 0)

    def train(self, turn: Turn, received: Rows) -> Rows:
        """Train all of the partition's words with the turn's contexts, and return the new context rows."""
        contexts = self._views(turn.contexts, len(self._words))
        for group, rows in contexts.items():
            rows[:] = received[group]
        steps, sweeps = diagonals(turn, self._words, self._run.seed), self._objective.epochs * self._objective.sweeps
        for step, blocks in enumerate(steps):
            progress = (turn.sweep + (turn.number + step / len(steps)) / turn.turns) / sweeps
            results = np.zeros((len(self._words), 2))
            work = partial(self._train, turn, progress, iter(blocks), results)
            self._run.map(work, range(min(self._run.threads, len(blocks))))
            self.losses += results.sum(0)
        return {group: rows.copy() for group, rows in contexts.items()}

    def _train(self, turn: Turn, progress: float, waiting: Iterator[tuple[int, int]], results: Array, _: int) -> None:
        objective, floats = self._objective, self._slots[0].size
        for word_slot, context_slot in waiting:
            words, contexts = self._words[word_slot], turn.contexts[context_slot]
            offsets = word_slot * floats, (len(self._words) + context_slot) * floats
            visit = Visit(words, contexts, turn.sweep, progress, *offsets, objective.stride)
            results[word_slot] = objective.train(self._flat, self._blocks.get(words, contexts), visit)


class _WorkerModel(NamedTuple):
    """A worker's part of the model."""

    objective: Objective
    blocks: Blocks
    partitions: dict[int, Partition]


class _CorpusSummary(NamedTuple):
    """What an objective reads of a corpus, without the text or the spellings."""

    words: range
    counts: Longs
    tokens: int
    lines: int


class _BlockTotals(NamedTuple):
    cells: int
    untrained_loss: float


class _Weights(NamedTuple):
    words: Rows
    contexts: Rows


def _make_objective(method: Any, corpus: _CorpusSummary, seed: int, frozen: Mask | None, _: WorkerState) -> Objective:
    objective: Objective = method.on_blocks(corpus, seed, frozen)
    return objective


def _divide(objective: Objective, pairs: Longs, fewest: int, fitting: int, _: WorkerState) -> Objective:
    objective.divide(pairs, fewest, fitting)
    return objective


def _new_model(objective: Objective, state: WorkerState) -> None:
    objective = copy.deepcopy(objective)  # arrays from the network may be unaligned or read-only
    state.put(_WorkerModel(objective, Blocks(objective, state.run), {}))


def _store_blocks(unit: float, state: WorkerState, band: range, cells: Cells) -> None:
    state.get(_WorkerModel).blocks.put(band.start, cells, unit)


def _new_partitions(words: dict[int, list[int]], most_contexts: int, state: WorkerState) -> _BlockTotals:
    objective, blocks, partitions = state.get(_WorkerModel)
    for number, groups in words.items():
        partitions[number] = Partition(objective, blocks, state.run, groups, most_contexts)
    return _BlockTotals(blocks.cells, blocks.untrained_loss)


def _set_weights(number: int, weights: _Weights, state: WorkerState) -> None:
    partition = state.get(_WorkerModel).partitions[number]
    for group, rows in partition.words.items():
        rows[:] = weights.words[group]
    partition.contexts = weights.contexts


def _get_weights(number: int, state: WorkerState) -> _Weights:
    partition = state.get(_WorkerModel).partitions[number]
    return _Weights(partition.words, partition.contexts)


def _send_contexts(number: int, groups: list[int], state: WorkerState) -> Rows:
    return {group: state.get(_WorkerModel).partitions[number].contexts.pop(group) for group in groups}


def _train_turn(number: int, turn: Turn, sources: int, state: WorkerState, *inputs: Rows) -> Rows:
    """The first `sources` inputs hold the contexts. The others only order the tasks."""
    return state.get(_WorkerModel).partitions[number].train(turn, dict(ChainMap(*inputs[:sources])))


def _end_sweep(number: int, state: WorkerState, *contexts: Rows) -> Array:
    partition = state.get(_WorkerModel).partitions[number]
    partition.contexts = dict(ChainMap(*contexts))
    losses, partition.losses = partition.losses, np.zeros(2)
    return losses


class ClusterTrainer(Trainer):
    """Runs each sweep as one step and one task graph. The client's weights are a copy, refreshed when they are read."""

    def __init__(self, pool: WorkerPool, method: Any, corpus: Corpus, frozen: Mask | None) -> None:
        self._pool, self._generation = pool, 0
        summary = _CorpusSummary(range(len(corpus.words)), corpus.counts, corpus.tokens, corpus.lines)
        objective = self._objective = pool.with_recovery(partial(self._new_objective, method, summary, frozen))
        pool.run.require_room(16 * objective.size * objective.stride, "The weights and a copy from the workers")
        self._counter = ClusterCounter(pool, corpus, Window(objective.window, objective.side, objective.weighting))
        # The sweeps that the client's weights include, that the loop has asked for, and that the workers have done.
        self._copied = self._asked = 0
        self._reached: int | None = None
        self._started = self._divided = False
        totals = pool.with_recovery(self._count)
        objective = self._objective
        self.epochs, self.steps = objective.epochs, objective.sweeps
        self.adds_context, (self.work, self.unit) = objective.adds_context, objective.work(totals.cells)
        self.worst_loss = objective.worst_loss(totals.untrained_loss / max(totals.cells, 1))
        self._flat, self._rows, self._weights = fresh_weights(objective)
        self._copy_due = 0.0

    def _new_objective(self, method: Any, corpus: _CorpusSummary, frozen: Mask | None) -> Objective:
        """Make it on the CPU with the widest SIMD vectors, since the others can use its rows and not the reverse."""
        lanes = [worker.lanes for worker in self._pool.workers]
        self._lanes = max(lanes)
        make = partial(_make_objective, method, corpus, self._pool.run.seed, frozen)
        return self._pool.run_each([make], on=[lanes.index(self._lanes)], large=True)[0]

    def _count(self) -> _BlockTotals:
        """Count the corpus on this generation's workers, and leave each block with the partition of its words."""
        pool = self._pool
        if any(worker.lanes > self._lanes for worker in pool.workers):
            raise WordvaneError("A worker with another kind of CPU has joined. Repeat the run to include it.")
        self._check_memory()
        self._counter.prepare(self._objective)
        threads = [worker.threads for worker in pool.workers]
        if not self._divided:
            fewest = sum(_GROUPS_PER_THREAD * own if own > 1 else 1 for own in threads)
            divide = partial(_divide, self._objective, self._counter.pairs, fewest, self._counter.fitting_bands())
            (self._objective,) = pool.run_each([divide], large=True)  # a worker has loaded its kernels already
            self._schedule, self._divided = Schedule(self._objective.groups, threads, pool.run.seed), True
        partitions, bands = self._schedule.partitions, self._objective.bands()
        assigned = pool.assign([len(words) for words in partitions])
        owners = {partition: worker for worker, own in enumerate(assigned) for partition in own}
        self._owners = [owners[partition] for partition in range(len(partitions))]
        pool.run_each([partial(_new_model, self._objective)] * len(pool), large=True)
        interleaved = sorted(
            (at / len(words), owner, group)
            for owner, words in zip(self._owners, partitions, strict=True)
            for at, group in enumerate(words)
        )
        ordered = [bands[group] for _, _, group in interleaved]
        list(self._counter.count(ordered, [owner for _, owner, _ in interleaved], _store_blocks))
        most = self._schedule.most_contexts
        totals = pool.run_each([partial(_new_partitions, {at: partitions[at] for at in own}, most) for own in assigned])
        self._generation, self._reached = pool.generation, None
        return _BlockTotals(sum(own.cells for own in totals), sum(own.untrained_loss for own in totals))

    def _check_memory(self) -> None:
        """Refuse, before counting, weights that would make Dask pause a worker."""
        pool, objective = self._pool, self._objective
        shares = [worker.threads for worker in pool.workers]
        if self._divided:
            sizes = [len(words) for words in self._schedule.partitions]
            shares = [sum(sizes[partition] for partition in own) for own in pool.assign(sizes)]
        for address, worker, share in zip(pool.addresses, pool.workers, shares, strict=True):
            needed = _COPIES_OF_A_SHARE * 4 * objective.size * objective.stride * share / sum(shares)
            if worker.headroom is not None and needed > worker.headroom:
                raise WordvaneError(
                    f"The weights would take {needed / 1e6:,.0f} MB on the worker {address}, but its memory limit "
                    f"leaves {worker.headroom / 1e6:,.0f} MB before Dask pauses it. Start it with a higher "
                    f"--memory-limit, add workers, or lower {spelled('dim')} or {spelled('max_words')}."
                )

    def advance(self, epoch: int, steps: range) -> Array:
        totals = np.zeros((len(steps), 2))
        for step, total in zip(steps, totals, strict=True):
            if not self._started:
                self._started, self._copied = True, epoch * self.steps + step
                self._copy_due = time.monotonic() + _LEAST_SECONDS_BETWEEN_COPIES
            if time.monotonic() > self._copy_due:
                self._copy()
            self._asked = epoch * self.steps + step + 1
            total[:] = self._pool.with_recovery(self._catch_up)
            if self._asked == self.epochs * self.steps:
                self._objective.finish(self.weights)
        return totals

    def _catch_up(self) -> Array:
        """Run the sweeps that the workers lack, from the client's copy if need be. Returns the last one's losses."""
        if self._generation != self._pool.generation:
            self._count()
        if self._reached is None:
            partitions = list(enumerate(self._schedule.partitions))
            setters = [partial(_set_weights, at, self._weights_of(groups)) for at, groups in partitions]
            self._pool.run_each(setters, on=self._owners, large=True)
            del setters  # a copy of all the weights
            self._holders = {group: at for at, groups in partitions for group in groups}  # of each context group
            self._reached = self._copied
        losses = np.zeros(2)
        while self._reached < self._asked:
            losses = self._sweep(self._reached)
            self._reached += 1
        return losses

    def _sweep(self, sweep: int) -> Array:
        tasks: dict[Hashable, Task] = {}
        latest: dict[int, tuple[str, int, int]] = {}  # the last task to train a turn's contexts, by their first group
        sends: defaultdict[int, list[Hashable]] = defaultdict(list)
        trainings = []
        for turns in self._schedule.turns(sweep):
            for partition, turn in enumerate(turns):
                first = turn.contexts[0]
                sources: list[Hashable] = [latest[first]] if first in latest else []
                held = defaultdict(list)
                for group in [] if sources else turn.contexts:
                    held[self._holders[group]].append(group)
                for at, groups in held.items():
                    tasks[name := ("send", at, first)] = Task(self._owners[at], partial(_send_contexts, at, groups))
                    sources.append(name)
                    sends[at].append(name)
                latest[first] = "train", partition, turn.number
                trainings.append((partition, turn, sources))
        for partition, turn, sources in trainings:
            # A partition first sends all the contexts that it holds, since the others would wait for them otherwise.
            before = [("train", partition, turn.number - 1)] if turn.number else sends[partition]
            train = partial(_train_turn, partition, turn, len(sources))
            tasks["train", partition, turn.number] = Task(self._owners[partition], train, (*sources, *before))
        for partition, owner in enumerate(self._owners):
            last_turns = tuple(name for name in latest.values() if name[1] == partition)
            tasks[partition] = Task(owner, partial(_end_sweep, partition), last_turns)
        losses = self._pool.run_graph(tasks, range(len(self._owners)))
        self._holders = {group: partition for partition, turn, _ in trainings for group in turn.contexts}
        return np.asarray(np.sum(losses, axis=0))

    def _weights_of(self, groups: list[int]) -> _Weights:
        step = self._objective.groups
        return _Weights(*({group: side[group::step].copy() for group in groups} for side in self._rows))

    def _copy(self) -> None:
        """Bring the client's weights up to date."""

        def fetch() -> list[_Weights]:
            self._catch_up()
            return self._pool.run_each([partial(_get_weights, at) for at in range(len(self._owners))], on=self._owners)

        started = time.monotonic()
        if self._asked > self._copied:
            fetched = self._pool.with_recovery(fetch)  # all or nothing
            for sides in fetched:
                for mine, theirs in zip(self._rows, sides, strict=True):
                    for group, rows in theirs.items():
                        mine[group :: self._objective.groups] = rows
            self._copied = self._asked
            gap = max(_LEAST_SECONDS_BETWEEN_COPIES, _TRAINING_FOR_EACH_COPY * (time.monotonic() - started))
            self._copy_due = time.monotonic() + gap

    @property
    def weights(self) -> dict[str, Array]:  # type: ignore[override]
        """The client's copy. Writing to it has an effect only before the first step, or after the last."""
        self._copy()
        return self._weights

    def release(self) -> dict[str, Array]:
        weights = self.weights
        self._pool.close()
        return released_weights(self._flat, weights)
