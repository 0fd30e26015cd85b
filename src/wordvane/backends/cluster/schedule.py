"""The order of the blocks in a sweep, and a worker's part in it.

The groups of words are divided among hosts, one for each worker at the start. For each sweep the groups of contexts
form new parties, and in each round every host has other parties as its guests. All orders are drawn anew for each
sweep: if contexts went round a fixed ring, the errors of neighbours would add up, and the vectors would be worse.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.methods.blocks.cells import Blocks
from wordvane.methods.blocks.objective import Objective, Visit
from wordvane.run import Run

Rows = dict[int, Floats]  # of some groups

GROUPS_A_THREAD = 2  # with fewer, the threads of a worker often wait for each other
_MOST_HOSTS_IN_HALVES = 16  # beyond that, twice the tasks cost more than the waiting does
_GOLDEN = (5**0.5 - 1) / 2


class Stay(NamedTuple):
    """One party at one host."""

    sweep: int
    turn: int  # among the host's stays of this sweep
    turns: int
    contexts: list[int]


class Schedule:
    """The same for a seed, whichever workers the hosts are on.

    Attributes:
        hosts: the groups of words of each, in proportion to the threads of its worker.
    """

    def __init__(self, groups: int, threads: Sequence[int], seed: int) -> None:
        self._groups, self._seed, count = groups, seed, min(len(threads), groups)
        shares = np.cumsum(threads[:count]) / sum(threads[:count])
        edges = np.rint(shares * (groups - count)).astype(int) + np.arange(1, count + 1)
        # Low groups have the commoner words, so spread them out.
        order = np.argsort(np.arange(groups) * _GOLDEN % 1, kind="stable")
        self.hosts: list[list[int]] = [own.tolist() for own in np.split(order, edges[:-1])]
        # With two parties in a round, one travels while the other is trained.
        in_halves = 1 < count <= _MOST_HOSTS_IN_HALVES and groups >= 2 * count * GROUPS_A_THREAD * max(threads)
        self._parties_a_round = 1 + in_halves
        self.largest_party = -(-groups // (count * self._parties_a_round))

    def turns(self, sweep: int) -> Iterator[list[Stay]]:
        """For each turn, the stay at each host."""
        rng, count, each = np.random.default_rng([self._seed, 4, sweep]), len(self.hosts), self._parties_a_round
        parties = [party.tolist() for party in np.array_split(rng.permutation(self._groups), count * each)]
        for turn, shift in enumerate(np.repeat(rng.permutation(count), each).tolist()):
            yield [
                Stay(sweep, turn, len(parties), parties[turn % each * count + (host + shift) % count])
                for host in range(count)
            ]


def diagonals(stay: Stay, words: list[int], seed: int) -> list[list[tuple[int, int]]]:
    """The places in `words` and in the party of a stay's blocks, in sets that share no row."""
    rng, size = np.random.default_rng([seed, 5, stay.sweep, stay.turn, words[0]]), max(len(words), len(stay.contexts))
    return [
        [(at, (at + shift) % size) for at in range(len(words)) if (at + shift) % size < len(stay.contexts)]
        for shift in rng.permutation(size).tolist()
    ]


class Host:
    """The rows of some groups of words, with room for a party of contexts.

    Attributes:
        resting: between sweeps, the rows of the contexts that it had last.
        losses: the sum of the sweep's losses, and their cases.
    """

    def __init__(self, objective: Objective, blocks: Blocks, run: Run, words: list[int], largest_party: int) -> None:
        self._objective, self._blocks, self._run, self._words = objective, blocks, run, words
        members = -(-objective.size // objective.groups)
        self._flat = objective.allocate((len(words) + largest_party) * members)
        self._slots = self._flat[: -objective.stride].reshape(-1, members, objective.stride)
        self.resting: Rows = {}
        self.losses: Array = np.zeros(2)
        objective.train(self._flat, blocks.get(words[0], 0)[:0], Visit(0, 0, 0, 0.0, 0, 0, 0))  # compiles

    def _views(self, groups: list[int], first_slot: int) -> Rows:
        size, step = self._objective.size, self._objective.groups
        return {group: self._slots[at, : len(range(group, size, step))] for at, group in enumerate(groups, first_slot)}

    @property
    def words(self) -> Rows:
        return self._views(self._words, 0)

    def train(self, stay: Stay, arrived: Rows) -> Rows:
        """Train all of the host's words with the party, and return its rows."""
        guests = self._views(stay.contexts, len(self._words))
        for group, rows in guests.items():
            rows[:] = arrived[group]
        steps, sweeps = diagonals(stay, self._words, self._run.seed), self._objective.epochs * self._objective.sweeps
        for step, blocks in enumerate(steps):
            progress = (stay.sweep + (stay.turn + step / len(steps)) / stay.turns) / sweeps
            results = np.zeros((len(self._words), 2))
            work = partial(self._train, stay, progress, iter(blocks), results)
            self._run.map(work, range(min(self._run.threads, len(blocks))))
            self.losses += results.sum(0)
        return {group: rows.copy() for group, rows in guests.items()}

    def _train(self, stay: Stay, progress: float, waiting: Iterator[tuple[int, int]], results: Array, _: int) -> None:
        objective, floats = self._objective, self._slots[0].size
        for at, guest in waiting:
            words, contexts = self._words[at], stay.contexts[guest]
            offsets = at * floats, (len(self._words) + guest) * floats
            visit = Visit(words, contexts, stay.sweep, progress, *offsets, objective.stride)
            results[at] = objective.train(self._flat, self._blocks.get(words, contexts), visit)
