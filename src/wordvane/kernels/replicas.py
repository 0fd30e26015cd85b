"""Combine what threads change at once: private copies of the most used rows, and batches that read stale rows.

A row that threads write in turn moves between their caches each time, which on CPUs with several core clusters takes
longer than the arithmetic. So a thread trains its own copy of such a row, and exchanges the change with the shared one
after several uses.
"""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Longs
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.simd import LINE, fma, load, prefetch, splat, store, sub
from wordvane.kernels.target import LANES

_MOST_COPIES = 1024
_USES_FOR_EACH_THREAD = 2000
_USES_BETWEEN_EXCHANGES = 16
_CYCLE = 1024  # slices after which the schedule repeats
_PREFETCH_LEAD = 3


class SyncSchedule(NamedTuple):
    """Copy i stands for the shared row at offsets[i]. In a thread's space its last exchanged value follows it."""

    offsets: Longs
    order: Longs  # copies to exchange, each as often as its use needs
    per_slice: int
    gain: float  # the share of a copy's change that the shared row takes


def hot_rows(uses_in_run: Array, threads: int) -> int:
    """How many of the first rows to copy. Copies learn more slowly, so only rows with updates to spare qualify."""
    busy = uses_in_run[:_MOST_COPIES] >= _USES_FOR_EACH_THREAD * threads
    return int(np.logical_and.accumulate(busy).sum()) if threads > 1 else 0


def sync_schedule(offsets: Longs, uses_in_slice: Array, threads: int) -> SyncSchedule:
    exchanges = np.ceil(np.minimum(uses_in_slice / _USES_BETWEEN_EXCHANGES, 1) * _CYCLE).astype(np.int64)
    copies = np.repeat(np.arange(len(offsets)), exchanges)
    turns = np.arange(len(copies)) - (np.cumsum(exchanges) - exchanges)[copies]
    order = copies[np.argsort((turns + copies * 0.618034 % 1) / exchanges[copies])]
    # A dozen uses take a copy as far as its gradient leads. The sum of many threads' changes would
    # overshoot and diverge, so the shared row takes little more than their mean.
    return SyncSchedule(offsets, order, -(-len(order) // _CYCLE), 1 / (threads - 0.5))


@inline
def _sync(weights: Floats, shared: int, copy: int, stride: int, gain: float) -> None:
    for column in range(0, stride, LANES):
        change = sub(load(weights, copy + column), load(weights, copy + stride + column))
        value = fma(change, splat(gain), load(weights, shared + column))
        store(weights, shared + column, value)
        store(weights, copy + column, value)
        store(weights, copy + stride + column, value)


@inline
def sync_due(weights: Floats, schedule: SyncSchedule, base: int, stride: int, at: int) -> int:
    """Make one slice's exchanges from place `at` in the order. Returns the next place."""
    for _ in range(schedule.per_slice):
        coming = schedule.order[(at + _PREFETCH_LEAD) % len(schedule.order)]
        for column in range(0, stride, LINE):
            prefetch(weights, schedule.offsets[coming] + column)
            prefetch(weights, base + (2 * coming + 1) * stride + column)
        copy = schedule.order[at]
        _sync(weights, schedule.offsets[copy], base + 2 * copy * stride, stride, schedule.gain)
        at = at + 1 if at + 1 < len(schedule.order) else 0
    return at


@kernel
def sync_all(weights: Floats, schedule: SyncSchedule, base: int, stride: int) -> None:
    """Exchange every copy with its shared row."""
    for copy in range(len(schedule.offsets)):
        _sync(weights, schedule.offsets[copy], base + 2 * copy * stride, stride, schedule.gain)


_TINY = 1e-30


@kernel
def merge_changes(weights: Floats, rows: Longs, before: Floats, changes: Floats, converged: Floats) -> None:
    """Add changes[i] to weights[rows[i]], less what has been done in its direction since that row was before[i].

    converged[i], from 0 to 1, is how much of the way to its optimum a change goes. One that goes only a part of the
    way leaves room for the changes of others.
    """
    for i in range(len(rows)):
        row, old, change = weights[rows[i]], before[i], changes[i]
        moved, length = np.float32(0), np.float32(_TINY)
        for k in range(len(row)):
            moved += (row[k] - old[k]) * change[k]
            length += change[k] * change[k]
        left = np.float32(1) - min(max(converged[i] * moved / length, np.float32(0)), np.float32(1))
        for k in range(len(row)):
            row[k] += left * change[k]
