"""Skip-gram and CBOW over slices of the id stream, a tile of ROWS positions at a time.

An argument that is None is compiled away, so a run pays only for the features that it uses.
"""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs, Mask
from wordvane.kernels.hierarchical import Tree, score_path, update_path
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.ngrams import Composed, Parts, compose, distribute
from wordvane.kernels.random import below, draw, happens, prefetch_draw, random_bits
from wordvane.kernels.registers import ROWS, load_weights, magnitude, store_weights
from wordvane.kernels.replicas import SyncSchedule, sync_due
from wordvane.kernels.simd import (
    LINE,
    Value,
    add,
    aligned_zeros,
    div,
    fetch_and_increment,
    fma,
    maximum,
    minimum,
    mul,
    prefetch,
    prefetch_to_read,
    select,
    splat,
)
from wordvane.kernels.target import LANES
from wordvane.kernels.tile import CAP, Tile, cap_rows, gather, loss, new_tile, plan_steps, scatter, score, update
from wordvane.kernels.windows import Subsampling, TokenBuffer, mean_repeats, new_token_buffer, read_tokens, read_window

# A thread's own rows: CBOW's hidden vectors, their changes, a sink for the changes of frozen words,
# and then its copies of hot rows and its composed words.
SCRATCH_ROWS = 2 * ROWS + 1

_TINY = 1e-20
SAFE_RATE = 0.001  # too small to overshoot even if a whole tile is one word
_NODE_PLACES = 4096
_NODES_PREFETCHED = 6  # from the leaf up; those nearer the root are in the cache anyway


class Plan(NamedTuple):
    """The settings and the layout of the weights, which are fixed for a run."""

    cbow: bool
    width: int  # floats that the arithmetic covers in a row
    stride: int  # floats from one row to the next
    output_base: int  # the offset of the first output row; input rows start at 0
    hot_inputs: int  # each thread copies this many input rows, and then this many output rows
    hot_outputs: int
    window: int
    fixed_window: bool
    negative: int
    shared: int  # noise words that stand in for all the negatives of a tile
    fresh: int  # how many of them the next tile replaces
    slice_length: int
    loss_chance: int  # of a tile to be counted in the loss


class Tables(NamedTuple):
    """Read-only arrays that all threads share."""

    keep: Subsampling
    band: Floats
    frozen: Mask  # its last value is that of all later words
    schedule: SyncSchedule


class Workspace(NamedTuple):
    """One thread's buffers."""

    base: int  # the offset of its own rows in the weights
    buffer: TokenBuffer
    inputs: Longs  # for each token of the buffer, its row
    receivers: Longs  # and the row that takes its changes
    tile: Tile
    context: Floats  # a table of pairs: the weight of each context word for each position
    shares: Floats  # the same, adding up to 1 for each position
    centres: Floats  # a table of pairs that matches each position with its own word
    drawn: Longs  # a slice's noise rows, or for hierarchical softmax each node's place in the tile
    due: Longs  # its place in the schedule


def new_workspace(plan: Plan, base: int, due: int, longest_path: int) -> Workspace:
    span, buffer = 2 * plan.window + ROWS, new_token_buffer(plan.slice_length, plan.window)
    return Workspace(
        base=base,
        buffer=buffer,
        inputs=np.zeros_like(buffer.words),
        receivers=np.zeros_like(buffer.words),
        tile=new_tile(span * max(longest_path, 2) + plan.shared + ROWS * _NODES_PREFETCHED),
        context=aligned_zeros(span * ROWS),
        shares=aligned_zeros(span * ROWS),
        centres=aligned_zeros(ROWS * ROWS),
        drawn=np.zeros(max((plan.slice_length // ROWS + 3) * plan.fresh + plan.shared, _NODE_PLACES), np.int64),
        due=np.full(LINE, due, np.int64),
    )


@inline
def own_row(plan: Plan, work: Workspace, copy: int) -> int:
    return work.base + (SCRATCH_ROWS + 2 * copy) * plan.stride


@inline
def output_row(plan: Plan, work: Workspace, index: int) -> int:
    copy = own_row(plan, work, plan.hot_inputs + index)
    return select(index < plan.hot_outputs, copy, plan.output_base + index * plan.stride)


@inline
def column_sums(pairs: Floats, count: int) -> Value:
    sums = splat(0.0)
    for r in range(count):
        sums = add(sums, load_weights(pairs, r * ROWS))
    return sums


@inline
def _average_context(weights: Floats, plan: Plan, work: Workspace, low: int, span: int, sums: Value) -> Value:
    """Make each position's hidden vector the mean of its context. Returns 1 for positions that have one."""
    tile = work.tile
    inverse = div(splat(1.0), maximum(sums, splat(_TINY)))
    for r in range(span):
        store_weights(work.shares, r * ROWS, mul(load_weights(work.context, r * ROWS), inverse))
    cases = minimum(mul(sums, splat(1 / _TINY)), splat(1.0))
    store_weights(tile.step_sum, 0, cases)
    for j in range(ROWS):
        tile.inputs[j], tile.receivers[j] = work.base + j * plan.stride, work.base + (ROWS + j) * plan.stride
        work.centres[j * ROWS + j] = tile.step_sum[j]
    gather(weights, plan.width, work.inputs[low:], work.shares, span, tile)
    return cases


@inline
def words_and_noise(plan: Plan, work: Workspace, targets: Longs, pairs: Floats, cases: Value, noise: int) -> int:
    """List the targets, then the shared noise words, weighted to make `negative` for each case."""
    tile, count = work.tile, len(targets)
    for r in range(count):
        tile.outputs[np.uint64(r)] = output_row(plan, work, targets[np.uint64(r)])
        store_weights(tile.positive, r * ROWS, load_weights(pairs, r * ROWS))
        store_weights(tile.seen, r * ROWS, load_weights(pairs, r * ROWS))
    shared = plan.shared + (count + plan.shared) % 2
    weights = mul(cases, splat(np.float32(plan.negative) / np.float32(shared)))
    for k in range(shared):
        tile.outputs[np.uint64(count + k)] = work.drawn[np.uint64(noise + k)]
        store_weights(tile.positive, (count + k) * ROWS, splat(0.0))
        store_weights(tile.seen, (count + k) * ROWS, weights)
    return count + shared


@inline
def _path_nodes(plan: Plan, work: Workspace, tree: Tree, targets: Longs, pairs: Floats) -> int:
    """List the nodes on the targets' paths, each once."""
    tile, places, count = work.tile, work.drawn, 0
    for r in range(len(targets)):
        weights = load_weights(pairs, r * ROWS)
        for at in range(np.uint64(tree.starts[targets[r]]), np.uint64(tree.starts[targets[r] + 1])):
            node, label = tree.paths[at] >> 1, np.float32(tree.paths[at] & 1)
            row, slot = output_row(plan, work, node), np.uint64(node % _NODE_PLACES)
            store_weights(tile.positive, count * ROWS, splat(0.0))
            store_weights(tile.seen, count * ROWS, splat(0.0))
            tile.outputs[np.uint64(count)] = row
            listed = (places[slot] < count) & (tile.outputs[np.uint64(places[slot])] == row)
            place = select(listed, places[slot], count)
            places[slot] = place
            count += not listed
            store_weights(
                tile.positive, place * ROWS, fma(weights, splat(label), load_weights(tile.positive, place * ROWS))
            )
            store_weights(tile.seen, place * ROWS, add(weights, load_weights(tile.seen, place * ROWS)))
    # The count must be even. The filler has no weight, and so no effect.
    tile.outputs[count] = tile.outputs[0]
    store_weights(tile.positive, count * ROWS, splat(0.0))
    store_weights(tile.seen, count * ROWS, splat(0.0))
    return count + count % 2


@inline
def _learn_own_paths(
    weights: Floats, plan: Plan, work: Workspace, tree: Tree, start: int, size: int, rate: float, counted: bool
) -> float:
    """Hierarchical CBOW, a position at a time. Returns the loss, if it is counted."""
    tile, words, summed = work.tile, work.buffer.words, 0.0
    for j in range(ROWS):
        tile.input_step_sum[j] = 0
        if work.centres[j * ROWS + j] == 0:
            continue
        first, count = tree.starts[words[start + j]], 0
        for at in range(np.uint64(first), np.uint64(tree.starts[words[start + j] + 1])):
            tile.outputs[np.uint64(count)] = output_row(plan, work, tree.paths[at] >> 1)
            tile.positive[np.uint64(count)], tile.seen[np.uint64(count)] = tree.paths[at] & 1, 1
            count += 1
        for r in range(np.uint64(count), np.uint64(count + LANES)):
            tile.outputs[r], tile.positive[r], tile.seen[r] = tile.inputs[j], 0, 0
        # The next word's deepest nodes are fetched now, and the paths of later words, for their turn.
        prefetch(tree.starts, words[min(start + j + 4, size - 1)])
        prefetch(tree.paths, tree.starts[words[min(start + j + 2, size - 1)]])
        coming = tree.starts[words[min(start + j + 1, size - 1)]]
        tile.upcoming[0] = work.inputs[np.uint64(start + ROWS + plan.window + j)]
        for k in range(1, _NODES_PREFETCHED + 2):
            tile.upcoming[k] = output_row(plan, work, tree.paths[min(coming + k - 1, len(tree.paths) - 1)] >> 1)
        score_path(weights, plan.width, tile, j, count)
        if counted:
            summed += loss(tile, (count + ROWS - 1) // ROWS)
        update_path(weights, plan.width, tile, j, count, rate)
    return summed


@inline
def look_ahead(plan: Plan, work: Workspace, tree: Tree | None, start: int, noise: int) -> int:
    """List the rows that the next tile is the first to touch."""
    upcoming, count = work.tile.upcoming, ROWS
    input_lead, output_lead = (plan.window, 0) if plan.cbow else (0, plan.window)
    for j in range(ROWS):
        upcoming[j] = work.inputs[np.uint64(start + ROWS + input_lead + j)]
        word = work.buffer.words[np.uint64(start + ROWS + output_lead + j)]
        if tree is None:
            upcoming[np.uint64(count)] = output_row(plan, work, word)
            count += 1
        elif 0 <= word < len(tree.starts) - 1:  # past the buffer's end there may be anything
            for at in range(tree.starts[word], min(tree.starts[word] + _NODES_PREFETCHED, tree.starts[word + 1])):
                upcoming[np.uint64(count)] = output_row(plan, work, tree.paths[np.uint64(at)] >> 1)
                count += 1
    for k in range(plan.fresh):
        upcoming[np.uint64(count + k)] = work.drawn[np.uint64(noise + plan.shared + 1 + k)]
    return count + plan.fresh


@kernel
def train_slices(
    weights: Floats,
    ids: Ids,
    plan: Plan,
    tables: Tables,
    work: Workspace,
    noise: Array | None,
    tree: Tree | None,
    parts: Parts | None,
    composed: Composed | None,
    seed: int,
    starts: Longs,
    rates: Floats,
    next_slice: Longs,
    losses: Array,
) -> None:
    """Train on slices until the threads have taken them all. losses[i] gets (sum, cases) of slice i."""
    tile, words = work.tile, work.buffer.words
    sink, composed_base = work.base + 2 * ROWS * plan.stride, own_row(plan, work, plan.hot_inputs + plan.hot_outputs)
    following = fetch_and_increment(next_slice)
    while following < len(starts):
        task, following = following, fetch_and_increment(next_slice)
        work.due[0] = sync_due(weights, tables.schedule, own_row(plan, work, 0), plan.stride, work.due[0])
        stop = min(starts[task] + plan.slice_length, len(ids))
        first, last, size = read_tokens(ids, starts[task], stop, plan.window, tables.keep, seed, work.buffer)
        slice_seed = np.int64(random_bits(seed + 1, starts[task]))
        draws = ((last - first) // ROWS + 3) * plan.fresh + plan.shared
        if noise is not None:
            for k in range(draws):
                prefetch_draw(noise, random_bits(slice_seed, k))
        if parts is not None:
            distinct = compose(weights, plan.stride, parts, composed, composed_base, words, size, work.inputs)
        for at in range(np.uint64(size)):
            word = words[at]
            if parts is None:
                work.inputs[at] = select(word < plan.hot_inputs, own_row(plan, work, word), word * plan.stride)
            work.receivers[at] = select(
                tables.frozen[np.uint64(min(word, len(tables.frozen) - 1))], sink, work.inputs[at]
            )
        if noise is not None:
            for k in range(draws):
                work.drawn[k] = output_row(plan, work, draw(noise, random_bits(slice_seed, k)))

        # A tile adds up the steps of its positions, so a run of one word multiplies the rate by the tile's size.
        # CAP keeps that finite but not accurate, since it cuts large errors more than small ones.
        rate = rates[task] / max(mean_repeats(words, size), np.float32(1))
        rate = max(rate, min(rates[task], np.float32(SAFE_RATE)))
        next_text = starts[min(following, len(starts) - 1)] - LINE
        for turn, start in enumerate(range(first, last, ROWS)):
            prefetch_to_read(ids, next_text + min(turn * LINE, plan.slice_length + 2 * LINE))
            bits, live = random_bits(slice_seed + 1, turn), min(ROWS, last - start)
            # Opposite draws for the two sides keep every tile the same size.
            left = plan.window if plan.fixed_window else 1 + below(bits, plan.window)
            right = plan.window if plan.fixed_window else plan.window + 1 - left
            low, span = read_window(work.buffer, size, start, live, left, right, tables.band, work.context)
            cases = sums = column_sums(work.context, span)
            if magnitude(cases) == 0:
                continue
            counted = happens(bits, plan.loss_chance)
            if plan.cbow:
                cases = _average_context(weights, plan, work, low, span, sums)
                targets, pairs = words[start : start + live], work.centres
            else:
                for j in range(ROWS):
                    at_input = np.uint64(start + min(j, live - 1))
                    tile.inputs[j], tile.receivers[j] = work.inputs[at_input], work.receivers[at_input]
                targets, pairs = words[low : low + span], work.context
            if counted:
                losses[task, 1] += magnitude(cases)
            if tree is not None and plan.cbow:
                losses[task, 0] += _learn_own_paths(weights, plan, work, tree, start, size, rate, counted)
            else:
                if tree is None:
                    count = words_and_noise(plan, work, targets, pairs, cases, turn * plan.fresh)
                else:
                    count = _path_nodes(plan, work, tree, targets, pairs)
                upcoming = look_ahead(plan, work, tree, start, turn * plan.fresh)
                matched = np.int64(plan.cbow and live == ROWS)
                score(weights, plan.width, tile, matched, count)
                if counted:
                    losses[task, 0] += loss(tile, count)
                plan_steps(tile, count, rate)
                update(weights, plan.width, tile, matched, count, upcoming)
            if plan.cbow:
                step_sum = load_weights(tile.input_step_sum, 0)
                if magnitude(mul(sums, step_sum)) > CAP:
                    cap_rows(work.inputs[low:], work.context, step_sum, span, tile)
                scatter(weights, plan.width, work.receivers[low:], work.context, span, tile)
        if parts is not None:
            distribute(weights, plan.stride, parts, composed, composed_base, distinct)
