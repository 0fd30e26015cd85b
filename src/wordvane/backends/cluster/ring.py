"""The order of the blocks in a sweep, and a worker's part in it.

The groups stand in a ring. In a sweep, the words at place p meet the contexts at p, p + 1 and so on, so the contexts at
c meet the words at c, c - 1 and so on. That fixes the order of all that touches a row, and so the result, however the
ring is divided.

A worker keeps the words and the blocks of an arc of the ring. Its own contexts first meet the words at or below their
place, and leave for the worker below. All other contexts pass through, and at last its own return for the rest.
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.methods.blocks.cells import Blocks
from wordvane.methods.blocks.objective import Objective, Visit
from wordvane.run import Run

Stage = Literal["leaving", "passing", "returning"]

_GOLDEN = (5**0.5 - 1) / 2


def ring_of(groups: int) -> list[int]:
    """The group at each place. Low groups have the commoner words, so every arc gets its share of them."""
    return list(np.argsort(np.arange(groups) * _GOLDEN % 1, kind="stable").tolist())


def members_of(objective: Objective) -> int:
    """Rows for each group. The smaller groups leave one unused."""
    return -(-objective.size // objective.groups)


class Arc:
    """Rows come as arrays of places x members x floats.

    Attributes:
        words: the rows of its places.
        home: between sweeps, the context rows of its places.
        losses: for each of its places, the sum of the sweep's losses and their cases.
    """

    def __init__(self, objective: Objective, blocks: Blocks, run: Run, places: range, most_guests: int) -> None:
        self.objective, self.blocks, self.run, self.places = objective, blocks, run, places
        self.ring, members = ring_of(objective.groups), members_of(objective)
        self.flat = objective.allocate((len(places) + most_guests) * members)
        rows = self.flat[: -objective.stride].reshape(-1, members, objective.stride)
        self.words, self.guests = rows[: len(places)], rows[len(places) :]
        self.home: Floats = np.zeros_like(self.words)
        self.losses: Array = np.zeros((len(places), 2))
        objective.train(self.flat, blocks.get(self.ring[places[0]], 0)[:0], Visit(0, 0, 0, 0.0, 0, 0, 0))  # compiles

    def host(self, sweep: int, contexts: range, stage: Stage, rows: Floats | None) -> Floats | None:
        """Train the contexts at some places, and return their rows if they travel on."""
        guests, own = (
            self.guests[: len(contexts)],
            slice(*(end - self.places.start for end in (contexts[0], contexts.stop))),
        )
        guests[:] = self.home[own] if rows is None else rows
        first, last = self.places[0], self.places[-1]
        tours = [
            range(place if stage == "leaving" else last, place if stage == "returning" else first - 1, -1)
            for place in contexts
        ]
        _in_file(tours, partial(self._train, sweep, contexts), self.run)
        if stage != "returning":
            return guests.copy()
        self.home[own] = guests
        return None

    def _train(self, sweep: int, contexts: range, guest: int, place: int) -> None:
        objective, at, floats = self.objective, place - self.places.start, self.words[0].size
        groups, words, others = objective.groups, self.ring[place], self.ring[contexts[guest]]
        progress = (sweep + (contexts[guest] - place) % groups / groups) / (objective.epochs * objective.sweeps)
        visit = Visit(
            words, others, sweep, progress, at * floats, (len(self.places) + guest) * floats, objective.stride
        )
        self.losses[at] += objective.train(self.flat, self.blocks.get(words, others), visit)


def _in_file(tours: list[range], visit: Callable[[int, int], None], run: Run) -> None:
    """Take each guest down its tour of places on the threads, never overtaking the guests before it."""
    waiting, moved = iter(range(len(tours))), threading.Condition()
    next_places = [tour.start for tour in tours]

    def move(guest: int, place: int) -> None:
        with moved:
            next_places[guest] = place
            moved.notify_all()

    def work(_: int) -> None:
        for guest in waiting:
            try:
                for place in tours[guest]:
                    with moved:
                        while guest and next_places[guest - 1] >= place:
                            moved.wait()
                    visit(guest, place)
                    move(guest, place - 1)
            finally:
                move(guest, -1)

    run.map(work, range(min(run.threads, len(tours))))
