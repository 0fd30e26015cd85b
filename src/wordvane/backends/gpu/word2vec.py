# mypy: disable-error-code="untyped-decorator"
"""Skip-gram and CBOW on a GPU. The text is streamed to it, and it does the sub-sampling and draws the noise words.

A task of the kernel is three matrix products between POSITIONS inputs and OUTPUTS outputs. The first BLOCK outputs are
true words: for skip-gram a block of the window, and for CBOW the positions' own. The rest are noise words, which the
positions share. Pairs are weighted to match word2vec's expectation. A tile of positions has several tasks if its window
spans several blocks, or if it needs more noise words.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
import triton
import triton.language as tl

from wordvane.arrays import Floats, Ids, Mask, sealed
from wordvane.backends.gpu.device import Gpu, GpuTrainer, add_to_rows, load_rows
from wordvane.kernels import tile
from wordvane.kernels.random import CERTAIN, alias_table
from wordvane.kernels.simd import round_up
from wordvane.kernels.windows import shuffle_lines
from wordvane.methods.word2vec import Word2Vec
from wordvane.methods.word2vec.sampling import Sampling, randomize
from wordvane.run import Run
from wordvane.text.corpus import Corpus

MOST_PROGRAMS_PER_MULTIPROCESSOR = 2
_IDS_PER_STEP = 1 << 22  # if a tile is one task
_WINDOWS_PER_SLICE = 1024  # pairs that straddle two slices are lost, but the cuts move in every epoch
_MOST_CONCURRENT_RATE = 0.5  # the most for a row's rate times the pairs that other programs are training it on
_SECTOR = 8  # floats that the GPU's memory moves as one
_SLICE_END = np.array([-1], np.int32)

POSITIONS = tl.constexpr(16)
BLOCK = tl.constexpr(32)
NOISE = tl.constexpr(32)
OUTPUTS = tl.constexpr(64)
_COLUMNS = tl.constexpr(64)  # of a row, held at once; more would not fit the registers
_CAP = tl.constexpr(tile.CAP)
SAFE_RATE = tl.constexpr(0.001)  # too small to overshoot even if a whole tile is one word


class _Tile(NamedTuple):
    """Where a task is in the text."""

    words: tl.tensor
    lines: tl.tensor
    length: tl.tensor
    start: tl.tensor
    window: tl.tensor
    slope: tl.tensor


@triton.jit
def _read(array: tl.tensor, places: tl.tensor, length: tl.tensor, outside: tl.constexpr) -> tl.tensor:
    return tl.load(array + places, (places >= 0) & (places < length), outside)


@triton.jit
def _context(at: _Tile, block: tl.tensor, count: tl.constexpr) -> tl.tensor:
    """The words of a block of the window, and the weight of each for each position."""
    own = at.start + tl.arange(0, POSITIONS)
    places = at.start - at.window + block * BLOCK + tl.arange(0, count)
    distance = tl.abs(places[:, None] - own[None, :])
    together = _read(at.lines, places, at.length, -1)[:, None] == _read(at.lines, own, at.length, -2)[None, :]
    chance = tl.clamp((at.window + 1 - distance).to(tl.float32) * at.slope, 0.0, 1.0)
    return _read(at.words, places, at.length, 0), tl.where(together & (distance > 0), chance, 0.0)


@triton.jit
def _shrinkage(words: tl.tensor, step_sum: tl.tensor) -> tl.tensor:
    """The factor that keeps each word's total step, over all of its occurrences, within the cap."""
    summed = tl.sum(tl.where(words[:, None] == words[None, :], step_sum[None, :], 0.0), 1)
    return 1 / tl.maximum(summed / _CAP, 1.0)


@triton.jit
def _rate_for_repeats(at: _Tile, rate: tl.tensor) -> tl.tensor:
    """A tile adds up its positions' steps, so the rate is divided by how often a position's word is at the others."""
    own = _read(at.words, at.start + tl.arange(0, POSITIONS), at.length, -1)
    equal = tl.where((own[:, None] == own[None, :]) & (own >= 0)[:, None], 1.0, 0.0)
    others = tl.sum(tl.sum(equal, 1)) / POSITIONS - 1
    return tl.maximum(rate / tl.maximum(others, 1.0), tl.minimum(rate, SAFE_RATE))


@triton.jit
def _damping(limits: tl.tensor, words: tl.tensor, rate: tl.tensor) -> tl.tensor:
    return tl.minimum(tl.load(limits + words) / rate, 1.0)


@triton.jit
def _mean_context(
    weights: tl.tensor, at: _Tile, blocks: tl.tensor, totals: tl.tensor, columns: tl.tensor, width: tl.tensor
) -> tl.tensor:
    mean = tl.zeros((POSITIONS, _COLUMNS), tl.float32)
    for block in range(blocks):
        words, pairs = _context(at, block, BLOCK)
        rows = load_rows(weights, words.to(tl.int64) * width, tl.sum(pairs, 1) > 0, columns, width)
        mean = tl.dot(tl.trans(pairs / tl.maximum(totals, 1e-20)[None, :]), rows, mean)
    return mean


@triton.jit(do_not_specialize=["length", "tasks", "size", "quads", "window", "blocks", "repeats"])
def train_tiles(
    weights: tl.tensor,
    changed: tl.tensor,  # takes the changes; `weights` itself, except in checks
    limits: tl.tensor,  # the highest rate for each row
    words: tl.tensor,
    lines: tl.tensor,  # equal for the words of one line
    order: tl.tensor,  # of the tasks
    noise: tl.tensor,  # NOISE words for each turn
    losses: tl.tensor,
    length: tl.int32,
    tasks: tl.int32,
    size: tl.int32,
    quads: tl.int32,  # a row's floats over 4, which tells the compiler that it can move 4 at once
    window: tl.int32,
    slope: tl.float32,  # by which a pair's weight rises with each place from the window's edge, up to 1
    blocks: tl.int32,
    repeats: tl.int32,  # tasks that share the same pairs, each with other noise words
    negative: tl.float32,
    first_rate: tl.float32,
    last_rate: tl.float32,
    cbow: tl.constexpr,
) -> None:
    width, slots, positions = quads * 4, tl.arange(0, OUTPUTS), tl.arange(0, POSITIONS)
    is_noise = slots >= BLOCK
    loss, counted = tl.zeros((OUTPUTS,), tl.float32), tl.zeros((POSITIONS,), tl.float32)
    for turn in range(tl.program_id(0), tasks, tl.num_programs(0)):
        task = tl.load(order + turn)
        drawn = tl.load(noise + turn * NOISE + slots - BLOCK, is_noise, 0)
        at = _Tile(words, lines, length, task // (repeats if cbow else blocks * repeats) * POSITIONS, window, slope)
        rate = _rate_for_repeats(at, first_rate + (last_rate - first_rate) * (turn / tasks))
        if cbow:
            totals = tl.zeros((POSITIONS,), tl.float32)
            for block in range(blocks):
                totals += tl.sum(_context(at, block, BLOCK)[1], 0)
            targets = _read(words, at.start + slots, length, 0)
            positive = tl.where((slots[:, None] == positions[None, :]) & (totals > 0)[None, :], 1.0 / repeats, 0.0)
        else:
            targets, pairs = _context(at, task % blocks, OUTPUTS)
            positive = tl.where(is_noise[:, None], 0.0, pairs / repeats)
            inputs = _read(words, at.start + positions, length, 0)
            input_rows, input_damping = inputs.to(tl.int64) * width, _damping(limits, inputs, rate)
        cases = tl.sum(positive, 0)
        seen = tl.where(is_noise[:, None], cases[None, :] * (negative / NOISE), positive)
        outputs = size + tl.where(is_noise, drawn, targets)
        output_rows, output_damping = outputs.to(tl.int64) * width, _damping(limits, outputs, rate)
        live_inputs, live_outputs = cases > 0, tl.sum(seen, 1) > 0

        scores = tl.zeros((OUTPUTS, POSITIONS), tl.float32)
        for first in range(0, width, _COLUMNS):
            columns = first + tl.arange(0, _COLUMNS)[None, :]
            output = load_rows(weights, output_rows, live_outputs, columns, width)
            if cbow:
                hidden = _mean_context(weights, at, blocks, totals, columns, width)
            else:
                hidden = load_rows(weights, input_rows, live_inputs, columns, width)
            scores = tl.dot(output, tl.trans(hidden), scores)

        small = tl.exp(-tl.abs(scores))
        loss += tl.sum(seen * (tl.maximum(scores, 0.0) + tl.log(1 + small)) - positive * scores, 1)
        counted += cases
        steps = rate * (positive - seen * tl.where(scores > 0, 1.0, small) / (1 + small))
        step_sum = tl.sum(tl.abs(steps), 0)
        shrinkage = _shrinkage(positions if cbow else inputs, step_sum)
        steps *= shrinkage[None, :]
        steps *= _shrinkage(outputs, tl.sum(tl.abs(steps), 1))[:, None]

        for first in range(0, width, _COLUMNS):
            columns = first + tl.arange(0, _COLUMNS)[None, :]
            change = tl.dot(tl.trans(steps), load_rows(weights, output_rows, live_outputs, columns, width))
            if cbow:
                hidden = _mean_context(weights, at, blocks, totals, columns, width)
            else:
                hidden = load_rows(weights, input_rows, live_inputs, columns, width)
            tl.debug_barrier()  # every thread has read the rows before any changes them
            if cbow:
                for block in range(blocks):
                    near, pairs = _context(at, block, BLOCK)
                    scale = _shrinkage(near, tl.sum(pairs * (step_sum * shrinkage)[None, :], 1))
                    scale *= _damping(limits, near, rate)
                    moved = (tl.sum(pairs, 1) > 0) & (scale > 0)
                    shared_out = tl.dot(pairs * scale[:, None], change)
                    add_to_rows(changed, near.to(tl.int64) * width, moved, columns, width, shared_out)
            else:
                moved = live_inputs & (input_damping > 0)
                add_to_rows(changed, input_rows, moved, columns, width, change * input_damping[:, None])
            pulls = tl.dot(steps * output_damping[:, None], hidden)
            add_to_rows(changed, output_rows, live_outputs, columns, width, pulls)
        tl.debug_barrier()  # the next task sees these changes
    tl.store(losses + 2 * tl.program_id(0), tl.sum(loss))
    tl.store(losses + 2 * tl.program_id(0) + 1, tl.sum(counted))


class _Batch(NamedTuple):
    words: torch.Tensor
    lines: torch.Tensor
    order: torch.Tensor
    noise: torch.Tensor


class GpuWord2VecTrainer(GpuTrainer):
    """A step is a random share of the corpus's slices, whose tiles are trained in random order."""

    kernel = train_tiles

    def __init__(self, method: Word2Vec, corpus: Corpus, run: Run, frozen: Mask | None, gpu: Gpu) -> None:
        assert method.epochs is not None
        super().__init__(gpu, run, len(corpus.words), round_up(method.dim, _SECTOR))
        self.sampling = sampling = Sampling(method, corpus)
        self.ids, self.cbow, self._shuffled = (
            corpus.ids,
            method.is_cbow,
            sampling.room_to_shuffle(corpus.ids, run),
        )
        self.epochs, self.work, self.adds_context = method.epochs, corpus.tokens, bool(method.add_context)
        self.context_weight = method.added_context
        self.worst_loss = sampling.worst_loss
        self.weights = {"word": self.host[: self.size, : method.dim], "context": self.host[self.size :, : method.dim]}
        randomize(self.weights["word"], run.seed)

        self.blocks = -(-(POSITIONS.value + 2 * sampling.window) // BLOCK.value)
        self.cases = 1 if self.cbow else sampling.pairs_a_token  # that a position makes
        parts = 1 if self.cbow else self.blocks
        self.repeats = -(-sampling.shared_noise(self.cases) // (parts * NOISE.value))
        self.tasks_per_tile = parts * self.repeats
        self.steps = -(-len(self.ids) * self.tasks_per_tile // _IDS_PER_STEP)
        self.choose_programs(
            sampling.uses.sum() / POSITIONS.value * self.tasks_per_tile, MOST_PROGRAMS_PER_MULTIPROCESSOR
        )
        self._sliced_epoch = -1
        with gpu.in_use():
            self.limits = torch.from_numpy(self._rate_limits(frozen)).to(gpu.device)
            self.keep = torch.from_numpy(np.append(sampling.chances.astype(np.int64), 0)).to(gpu.device)
            self.aliases = torch.from_numpy(alias_table(sampling.noise).T.astype(np.int64, order="C")).to(gpu.device)

    def _rate_limits(self, frozen: Mask | None) -> Floats:
        """The highest learning rate of each row. Concurrent steps from one vector add up, and would overshoot."""
        sampling = self.sampling
        others = (self.programs - 1) * POSITIONS.value / self.tasks_per_tile
        shares = sampling.uses / sampling.uses.sum()
        contention = others * np.r_[shares * sampling.pairs_a_token, (shares + sampling.noise) / 2 * self.cases]
        limits = _MOST_CONCURRENT_RATE / np.maximum(contention, 1e-20)
        if frozen is not None:
            limits[: self.size][frozen] = 0
        return np.asarray(limits, np.float32)

    def _slices(self, epoch: int, step: int) -> list[Ids]:
        """The step's text, with a line end after each slice."""
        if self._sliced_epoch != epoch:
            rng, length = np.random.default_rng([self.run.seed, epoch]), _WINDOWS_PER_SLICE * self.sampling.window
            self._edges = np.r_[0, rng.integers(length) + 1 : len(self.ids) : length, len(self.ids)]
            self._order, self._sliced_epoch = rng.permutation(len(self._edges) - 1), epoch
            if self._shuffled is not None:
                shuffle_lines(self.ids, int(rng.integers(1 << 62)), self._shuffled)
        ids = self.ids if self._shuffled is None else sealed(self._shuffled)
        chosen = self._order[step :: self.steps]
        bounds = zip(self._edges[chosen].tolist(), self._edges[chosen + 1].tolist(), strict=True)
        return [_SLICE_END, *(part for start, stop in bounds for part in (ids[start:stop], _SLICE_END))]

    def idle_arguments(self) -> dict[str, Any]:
        ids = torch.zeros(1, dtype=torch.int32, device=self.gpu.device)
        return self._arguments(_Batch(ids, ids, ids, ids), 0, 0, ids.float())

    def train(self, epoch: int, step: int, losses: torch.Tensor) -> None:
        ids = self.prefetcher.send(self._slices(epoch, step))
        self.reseed(epoch, step)
        ends = ids < 0
        keep = self.keep[torch.where(ends, self.size, ids.clamp(max=self.size))]
        lines = ends.cumsum(0, dtype=torch.int32)
        kept = torch.nonzero(self.random_integers(CERTAIN, len(ids)) < keep)[:, 0]
        if tasks := -(-len(kept) // POSITIONS.value) * self.tasks_per_tile:
            slots = self.random_integers(self.size, tasks * NOISE.value)
            stays = self.random_integers(CERTAIN, len(slots)) < self.aliases[0][slots]
            noise, order = torch.where(stays, slots, self.aliases[1][slots].int()), self.random_order(tasks)
            batch = _Batch(ids[kept], lines[kept], order, noise)
            arguments = self._arguments(batch, tasks, epoch * self.steps + step, self.limits)
            self.gpu.launch(self.kernel, self.programs, **arguments, losses=losses)

    def _arguments(self, batch: _Batch, tasks: int, done: int, limits: torch.Tensor) -> dict[str, Any]:
        sampling = self.sampling
        first_rate, last_rate = sampling.rates(np.array([done, done + 1]) / (self.epochs * self.steps)).tolist()
        return dict(
            weights=self.rows,
            changed=self.rows,
            limits=limits,
            **batch._asdict(),
            length=len(batch.words),
            tasks=tasks,
            size=self.size,
            quads=self.rows.shape[1] // 4,
            window=sampling.window,
            slope=1.0 if sampling.fixed_window else 1 / sampling.window,
            blocks=self.blocks,
            repeats=self.repeats,
            negative=float(sampling.negative),
            first_rate=first_rate,
            last_rate=last_rate,
            cbow=self.cbow,
        )
