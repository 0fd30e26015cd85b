"""Skip-gram and CBOW over slices of the id stream, a tile of ROWS positions at a time.

An argument that is None is compiled away, so a run pays only for the features that it uses.
"""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs, Mask
from wordvane.kernels import cbow
from wordvane.kernels.cbow import CHANGES, OWN_CHANGE, Positions, Windows
from wordvane.kernels.hierarchical import Tree, score_path, update_path
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.ngrams import Composed, Parts, compose, distribute, refresh_due
from wordvane.kernels.random import draw, happens, prefetch_draw, random_bits
from wordvane.kernels.registers import (
    ROWS,
    load_packed,
    load_quads,
    load_weights,
    magnitude,
    store_packed,
    store_weights,
    zero_block,
)
from wordvane.kernels.replicas import SyncSchedule, sync_due
from wordvane.kernels.simd import (
    LINE,
    Value,
    add,
    aligned_zeros,
    fetch_and_increment,
    fma,
    mul,
    prefetch,
    prefetch_to_read,
    select,
    splat,
)
from wordvane.kernels.target import LANES
from wordvane.kernels.tile import Tile, loss, new_tile, plan_steps, score, update
from wordvane.kernels.windows import (
    Subsampling,
    TokenBuffer,
    column_sums,
    mean_repeats,
    new_token_buffer,
    reaches,
    read_tokens,
    read_window,
)

# A thread's own rows: doc2vec's hidden vectors, their changes, a sink for the changes of frozen words, and then its
# copies of hot rows, its composed words and its position weights.
SCRATCH_ROWS = 2 * ROWS + 1

# Position weights are in every case, so they learn from only one slice in this many, and at a share of the rate.
_SLICES_FOR_POSITIONS = 8
POSITION_RATE = 0.003
_NODE_PLACES = 4096
_NODES_PREFETCHED = 6  # from the leaf up; those nearer the root are in the cache anyway


class Plan(NamedTuple):
    """The settings and the layout of the weights, which are fixed for a run."""

    dim: int
    width: int  # floats that the arithmetic covers in a row
    stride: int  # floats from one row to the next
    output_base: int  # the offset of the first output row; input rows start at 0
    input_stride: int  # floats from one word's input row to the next word's
    hot_inputs: int  # each thread copies this many input rows, and then this many output rows
    hot_outputs: int
    window: int
    fixed_window: bool
    negative: int
    shared: int  # noise words that stand in for all the negatives of a tile
    fresh: int  # how many of them the next tile replaces
    slice_length: int
    largest_divisor: float  # of the learning rate, where tiles repeat a word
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
    outputs: Longs  # and its output row
    tile: Tile
    context: Floats  # a table of pairs: the weight of each context word for each position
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
        outputs=np.zeros_like(buffer.words),
        tile=new_tile(span * max(longest_path, 2) + plan.shared + ROWS * _NODES_PREFETCHED, plan.dim),
        context=aligned_zeros(span * ROWS),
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
def _list_rows(words: Longs, size: int, hot: int, copies: int, stride: int, base: int, step: int, rows: Longs) -> None:
    """Each word's row: this thread's copy if it is among the `hot` ones, and else the shared one."""
    for at in range(np.uint64(size)):
        word = words[at]
        rows[at] = (copies if word < hot else base) + word * (2 * stride if word < hot else step)


@inline
def read_slice(
    weights: Floats,
    ids: Ids,
    plan: Plan,
    tables: Tables,
    work: Workspace,
    noise: Array | None,
    seed: int,
    start: int,
    rate: float,
) -> tuple[int, int, int, int, float]:
    """Fill the buffer, list its tokens' rows and draw the noise.

    Returns what `read_tokens` does, and the slice's seed and learning rate.
    """
    work.due[0] = sync_due(weights, tables.schedule, own_row(plan, work, 0), plan.stride, work.due[0])
    stop, slice_seed = min(start + plan.slice_length, len(ids)), np.int64(random_bits(seed + 1, start))
    if noise is not None:  # for as many tiles as there can be, so that the table has arrived when it is needed
        for k in range(((stop - start) // ROWS + 3) * plan.fresh + plan.shared):
            bits = random_bits(slice_seed, k)
            work.drawn[np.uint64(k)] = bits
            prefetch_draw(noise, bits)
    first, last, size = read_tokens(ids, start, stop, plan.window, tables.keep, seed, work.buffer)
    words, sink, frozen = work.buffer.words, work.base + 2 * ROWS * plan.stride, tables.frozen
    _list_rows(words, size, plan.hot_inputs, own_row(plan, work, 0), plan.stride, 0, plan.input_stride, work.inputs)
    if noise is not None:
        copies = own_row(plan, work, plan.hot_inputs)
        _list_rows(words, size, plan.hot_outputs, copies, plan.stride, plan.output_base, plan.stride, work.outputs)
    for at in range(np.uint64(size)):
        work.receivers[at] = work.inputs[at]
    if len(frozen) > 1 or frozen[0]:
        for at in range(np.uint64(size)):
            work.receivers[at] = select(frozen[np.uint64(min(words[at], len(frozen) - 1))], sink, work.inputs[at])
    if noise is not None:
        for k in range(np.uint64(((last - first) // ROWS + 3) * plan.fresh + plan.shared)):
            work.drawn[k] = output_row(plan, work, draw(noise, np.uint64(work.drawn[k])))
            prefetch(weights, work.drawn[k])
    for at in range(np.uint64(size)):  # all at once, the pages of the rows are looked up in parallel
        prefetch(weights, work.inputs[at])
        prefetch(weights, work.outputs[at])
    # A tile adds up the steps of its positions, so a run of one word multiplies the rate by the tile's size.
    # CAP keeps that finite but not accurate, since it cuts large errors more than small ones.
    return (
        first,
        last,
        size,
        slice_seed,
        np.float32(rate / min(max(mean_repeats(words, size), 1.0), plan.largest_divisor)),
    )


@inline
def words_and_noise(
    plan: Plan, work: Workspace, first: int, count: int, pairs: Floats, cases: Value, noise: int
) -> int:
    """List `count` tokens from `first`, then the shared noise words, weighted to make `negative` for each case."""
    tile = work.tile
    for r in range(count):
        tile.outputs[np.uint64(r)] = work.outputs[np.uint64(first + r)]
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
    weights: Floats,
    plan: Plan,
    work: Workspace,
    tree: Tree,
    own: Windows,
    start: int,
    size: int,
    rate: float,
    counted: bool,
) -> float:
    """Hierarchical CBOW, a position at a time. Returns the loss, if it is counted."""
    tile, words, summed = work.tile, work.buffer.words, 0.0
    for column in range(0, plan.width, LANES):
        store_packed(own.hidden, column * ROWS, load_quads(tile.quads, column * ROWS))
        store_packed(own.changes, column * CHANGES + OWN_CHANGE * LANES, zero_block())
    for j in range(ROWS):
        tile.input_step_sum[j] = 0
        if own.scales[j] == 0:
            continue
        first, count = tree.starts[words[start + j]], 0
        for at in range(np.uint64(first), np.uint64(tree.starts[words[start + j] + 1])):
            tile.outputs[np.uint64(count)] = output_row(plan, work, tree.paths[at] >> 1)
            tile.positive[np.uint64(count)], tile.seen[np.uint64(count)] = tree.paths[at] & 1, 1
            count += 1
        for r in range(np.uint64(count), np.uint64(count + LANES)):
            tile.outputs[r], tile.positive[r], tile.seen[r] = work.base, 0, 0
        # The next word's deepest nodes are fetched now, and the paths of later words, for their turn.
        prefetch(tree.starts, words[min(start + j + 4, size - 1)])
        prefetch(tree.paths, tree.starts[words[min(start + j + 2, size - 1)]])
        coming = tree.starts[words[min(start + j + 1, size - 1)]]
        tile.upcoming[0] = work.inputs[np.uint64(start + ROWS + plan.window + j)]
        for k in range(1, _NODES_PREFETCHED + 2):
            tile.upcoming[k] = output_row(plan, work, tree.paths[min(coming + k - 1, len(tree.paths) - 1)] >> 1)
        score_path(weights, plan.width, tile, own, j, count)
        if counted:
            summed += loss(tile, (count + ROWS - 1) // ROWS)
        update_path(weights, plan.width, tile, own, j, count, rate)
    for column in range(0, plan.width, LANES):
        cbow.store_changes(own, column, load_packed(own.changes, column * CHANGES + OWN_CHANGE * LANES))
    return summed


@inline
def look_ahead(plan: Plan, work: Workspace, tree: Tree | None, inputs: int, outputs: int, noise: int) -> int:
    """List the rows that the next tile is the first to touch. This tile's last ROWS of each kind start as given."""
    upcoming, count = work.tile.upcoming, ROWS
    for j in range(ROWS):
        upcoming[j] = work.inputs[np.uint64(inputs + ROWS + j)]
        word = work.buffer.words[np.uint64(outputs + ROWS + j)]
        if tree is None:
            upcoming[np.uint64(count)] = work.outputs[np.uint64(outputs + ROWS + j)]
            count += 1
        elif 0 <= word < len(tree.starts) - 1:  # past the buffer's end there may be anything
            for at in range(tree.starts[word], min(tree.starts[word] + _NODES_PREFETCHED, tree.starts[word + 1])):
                upcoming[np.uint64(count)] = output_row(plan, work, tree.paths[np.uint64(at)] >> 1)
                count += 1
    for k in range(plan.fresh):
        upcoming[np.uint64(count + k)] = work.drawn[np.uint64(noise + plan.shared + 1 + k)]
    return count + plan.fresh


class Place(NamedTuple):
    """Where a tile is in its slice, and what was drawn for it."""

    start: int
    live: int  # positions; only a slice's last tile has fewer than ROWS
    left: int
    right: int
    noise: int  # where its noise words begin in `drawn`
    counted: bool  # in the loss
    teaches_positions: bool


@inline
def _skipgram_tile(
    weights: Floats, plan: Plan, band: Floats, work: Workspace, tree: Tree | None, at: Place, rate: float, losses: Array
) -> None:
    tile, start = work.tile, at.start
    low, span = read_window(work.buffer, start, at.live, at.left, at.right, band, work.context)
    cases = column_sums(work.context, span)
    if magnitude(cases) == 0:
        return
    for j in range(ROWS):
        token = np.uint64(start + min(j, at.live - 1))
        tile.inputs[j], tile.receivers[j] = work.inputs[token], work.receivers[token]
    if tree is None:
        count = words_and_noise(plan, work, low, span, work.context, cases, at.noise)
    else:
        count = _path_nodes(plan, work, tree, work.buffer.words[low : low + span], work.context)
    upcoming = look_ahead(plan, work, tree, start, start + plan.window, at.noise)
    score(weights, plan.width, tile, 0, count)
    if at.counted:
        losses[0] += loss(tile, count)
        losses[1] += magnitude(cases)
    plan_steps(tile, count, rate)
    update(weights, plan.width, tile, 0, count, upcoming)


@inline
def _cbow_tile(
    weights: Floats,
    plan: Plan,
    work: Workspace,
    tree: Tree | None,
    own: Windows,
    positions: Positions | None,
    at: Place,
    size: int,
    rate: float,
    losses: Array,
) -> None:
    tile, width, start = work.tile, plan.width, at.start
    low, span, cases = cbow.find_windows(work.buffer, start, at.live, at.left, at.right, own)
    if magnitude(cases) == 0:
        return
    rows, targets, before = work.inputs[low:], work.outputs[start:], start - low
    if positions is not None:
        cbow.list_positions(span, before, own, positions)
    # The rows of later tiles are prefetched in three parts, so that memory is busy all the time.
    fresh, coming = (
        work.drawn[at.noise + plan.shared + 1 :][: plan.fresh],
        work.inputs[start + plan.window + 2 * ROWS :],
    )
    scores = cbow.average(weights, width, rows, span, before, targets, fresh, own, positions, tile)
    if at.counted:
        losses[1] += magnitude(cases)
    noise, count, chunk = work.drawn[at.noise :], plan.shared + plan.shared % 2, width
    if tree is None:
        cbow.score_against_noise(weights, noise, count, plan.negative, scores, cases, tile)
        if at.counted:
            losses[0] += loss(tile, count + 1)
        cbow.plan_capped_steps(noise, count, targets, rate, tile)
        chunk = cbow.CHUNK
    else:
        losses[0] += _learn_own_paths(weights, plan, work, tree, own, start, size, rate, at.counted)
    cbow.cap_words(rows, span, own, tile)
    for first in range(0, width, chunk):
        part, columns, receivers = weights[first:], min(chunk, width - first), work.receivers[low:]
        if tree is None:
            cbow.update_outputs(weights, first, first + columns, noise, count, targets, own, tile)
        if positions is None:
            cbow.spread(part, columns, receivers, span, before, coming, own, tile)
        else:
            if at.teaches_positions:
                share = POSITION_RATE * _SLICES_FOR_POSITIONS
                cbow.learn_positions(part, columns, rows, span, share, own, positions, tile)
            cbow.spread_weighted(part, columns, receivers, span, coming, own, positions, tile)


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
    windows: Windows | None,
    positions: Positions | None,
    seed: int,
    first_step: int,
    starts: Longs,
    rates: Floats,
    next_slice: Longs,
    losses: Array,
) -> None:
    """Train on slices until the threads have taken them all. losses[i] gets (sum, cases) of slice i.

    It is CBOW if `windows` is given. `first_step` counts the slices of the run that came before these.
    """
    following = fetch_and_increment(next_slice)
    while following < len(starts):
        task, following = following, fetch_and_increment(next_slice)
        first, last, size, slice_seed, rate = read_slice(
            weights, ids, plan, tables, work, noise, seed, starts[task], rates[task]
        )
        if parts is not None:
            refresh_due(weights, plan.stride, parts, composed, first_step + task)
            distinct = compose(
                weights, plan.stride, parts, composed, work.buffer.words, size, work.inputs, work.receivers
            )
        if positions is not None:
            cbow.copy_positions(weights, positions)
        teaches = (first_step + task) % _SLICES_FOR_POSITIONS == 0
        next_text, own_losses = starts[min(following, len(starts) - 1)] - LINE, losses[task]
        for turn in range((last - first + ROWS - 1) // ROWS):
            prefetch_to_read(ids, next_text + min(turn * LINE, plan.slice_length + 2 * LINE))
            start, bits = first + turn * ROWS, random_bits(slice_seed + 1, turn)
            live, counted = min(ROWS, last - start), happens(bits, plan.loss_chance)
            left, right = reaches(bits, plan.window, plan.fixed_window)
            at = Place(start, live, left, right, turn * plan.fresh, counted, teaches)
            if windows is None:
                _skipgram_tile(weights, plan, tables.band, work, tree, at, rate, own_losses)
            else:
                _cbow_tile(weights, plan, work, tree, windows, positions, at, size, rate, own_losses)
        if positions is not None and teaches:
            cbow.return_positions(weights, positions)
        if parts is not None:
            distribute(weights, plan.stride, parts, composed, distinct)
