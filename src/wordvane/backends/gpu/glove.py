# mypy: disable-error-code="untyped-decorator"
"""GloVe on a GPU. As many cells as fit stay there, and the rest are streamed.

The kernel takes the CPU's AdaGrad step, on rows of the same layout, for BATCH cells at once.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
import triton
import triton.language as tl

from wordvane.arrays import Array, Mask
from wordvane.backends.gpu.device import WORKING_BYTES, Gpu, GpuTrainer, add_to_rows, load_rows
from wordvane.kernels import glove
from wordvane.methods.glove import GloVe
from wordvane.methods.glove.objective import GloVeObjective
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.training.blocks import count_blocks

MOST_PROGRAMS_PER_MULTIPROCESSOR = 4
BATCH = tl.constexpr(16)
_COLUMNS = tl.constexpr(128)  # of a row, held at once

# All the steps under way on a row may together undo this many times their mean error, through its bias and through
# its vector. The second is a bound, which only parallel vectors reach.
BIAS_GAIN = tl.constexpr(0.5)
VECTOR_GAIN = tl.constexpr(1.0)

_BIAS, _FROZEN = tl.constexpr(glove.BIAS), tl.constexpr(glove.FROZEN)
_BIAS_SQUARES, _VECTOR_SQUARES = tl.constexpr(glove.BIAS_SQUARES), tl.constexpr(glove.VECTOR_SQUARES)


@triton.jit
def _dots(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.sum(tl.sum(a * b, 0), 1)


@triton.jit
def _field(state: tl.tensor, field: tl.constexpr) -> tl.tensor:
    return tl.sum(tl.where(tl.arange(0, 4)[None, :] == field, state, 0.0), 1)


@triton.jit
def _state_places(rows: tl.tensor, width: tl.tensor) -> tl.tensor:
    return rows[:, None] + width + tl.arange(0, 4)[None, :]


@triton.jit
def _take_step(
    places: tl.tensor,
    live: tl.tensor,
    state: tl.tensor,
    contention: tl.tensor,
    other_norm: tl.tensor,
    slope: tl.tensor,
    scale: tl.tensor,
    rate: tl.tensor,
    share: tl.tensor,
) -> tl.tensor:
    """Change one side's state, and return the multiple of the other side's vector to add to its own."""
    bias_step = tl.minimum(tl.rsqrt(_field(state, _BIAS_SQUARES)), BIAS_GAIN / tl.maximum(contention, 1e-20))
    step = rate * tl.rsqrt(_field(state, _VECTOR_SQUARES))
    step = tl.minimum(step, VECTOR_GAIN / tl.maximum(contention * other_norm, 1e-20))
    field, square = tl.arange(0, 4)[None, :], slope * slope
    change = tl.where(field == _BIAS, (-slope * scale * bias_step)[:, None], 0.0)
    change = tl.where(field == _BIAS_SQUARES, square[:, None], change)
    change = tl.where(field == _VECTOR_SQUARES, (square * share * other_norm)[:, None], change)
    tl.atomic_add(places, change, live[:, None], sem="relaxed")
    return (-slope * scale * step)[:, None]


@triton.jit(do_not_specialize=["count", "quads", "stride_quads"])
def train_cells(
    weights: tl.tensor,
    changed: tl.tensor,  # takes the changes; `weights` itself, except in checks
    contention: tl.tensor,  # for each row, the expected weight of its other cells under way
    words: tl.tensor,
    contexts: tl.tensor,  # their rows
    targets: tl.tensor,
    cell_weights: tl.tensor,
    losses: tl.tensor,
    count: tl.int32,
    quads: tl.int32,  # floats over 4, which tells the compiler that it can move 4 at once
    stride_quads: tl.int32,
    rate: tl.float32,
    share: tl.float32,
    most_gain: tl.float32,
) -> None:
    width, stride = quads * 4, stride_quads * 4
    # In this shape 8 threads share a cell. Were it a whole warp, 32 would repeat the work on its state.
    columns = 32 * tl.arange(0, _COLUMNS // 32)[:, None, None] + tl.arange(0, 32)[None, None, :]
    loss, counted = tl.zeros((BATCH,), tl.float32), tl.zeros((BATCH,), tl.float32)
    for start in range(tl.program_id(0) * BATCH, count, tl.num_programs(0) * BATCH):
        cells = start + tl.arange(0, BATCH)
        live = cells < count
        word, context = tl.load(words + cells, live, 0), tl.load(contexts + cells, live, 0)
        target, weight = tl.load(targets + cells, live, 0.0), tl.load(cell_weights + cells, live, 0.0)
        p, q = word.to(tl.int64) * stride, context.to(tl.int64) * stride
        u, v = load_rows(weights, p, live, columns, width), load_rows(weights, q, live, columns, width)
        word_state = tl.load(weights + _state_places(p, width), cache_modifier=".cg")
        context_state = tl.load(weights + _state_places(q, width), cache_modifier=".cg")
        word_contention, context_contention = tl.load(contention + word), tl.load(contention + context)
        uv, uu, vv = _dots(u, v), _dots(u, u), _dots(v, v)
        for first in range(_COLUMNS, width, _COLUMNS):
            a, b = (
                load_rows(weights, p, live, first + columns, width),
                load_rows(weights, q, live, first + columns, width),
            )
            uv, uu, vv = uv + _dots(a, b), uu + _dots(a, a), vv + _dots(b, b)

        error = uv + _field(word_state, _BIAS) + _field(context_state, _BIAS) - target
        slope = error * weight
        loss, counted = loss + slope * error / 2, counted + live.to(tl.float32)
        gain = tl.rsqrt(_field(word_state, _VECTOR_SQUARES)) * vv
        gain += tl.rsqrt(_field(context_state, _VECTOR_SQUARES)) * uu
        scale = most_gain / tl.maximum(gain * weight, most_gain)
        moved = live & (_field(word_state, _FROZEN) == 0)

        tl.debug_barrier()  # every thread has read the rows before any changes them
        word_places, context_places = changed + _state_places(p, width), changed + _state_places(q, width)
        word_step = _take_step(word_places, live, word_state, word_contention, vv, slope, scale, rate, share)
        context_step = _take_step(
            context_places, live, context_state, context_contention, uu, slope, scale, rate, share
        )
        add_to_rows(changed, p, moved, columns, width, word_step * v)
        add_to_rows(changed, q, live, columns, width, context_step * u)
        for first in range(_COLUMNS, width, _COLUMNS):
            a, b = (
                load_rows(weights, p, live, first + columns, width),
                load_rows(weights, q, live, first + columns, width),
            )
            tl.debug_barrier()
            add_to_rows(changed, p, moved, first + columns, width, word_step * b)
            add_to_rows(changed, q, live, first + columns, width, context_step * a)
        tl.debug_barrier()  # the next batch sees these changes
    tl.store(losses + 2 * tl.program_id(0), tl.sum(loss))
    tl.store(losses + 2 * tl.program_id(0) + 1, tl.sum(counted))


class _Cells(NamedTuple):
    words: torch.Tensor
    contexts: torch.Tensor
    targets: torch.Tensor
    cell_weights: torch.Tensor


class GpuGloVeTrainer(GpuTrainer):
    """A step pairs each group of words with the group of contexts some shift further on, and mixes their blocks."""

    kernel = train_cells

    def __init__(self, method: GloVe, corpus: Corpus, run: Run, frozen: Mask | None, gpu: Gpu) -> None:
        self.objective = objective = GloVeObjective(method, len(corpus.words), run.seed, frozen)
        super().__init__(gpu, run, objective.size, objective.stride)
        self.blocks = count_blocks(objective, corpus, run)
        self.epochs, self.steps, self.adds_context = objective.epochs, objective.groups, objective.adds_context
        self.work, self.unit = objective.work(self.blocks.cells)
        self.worst_loss = objective.worst_loss(self.blocks.untrained_loss / max(self.work, 1))
        self.weights = objective.initialize(self.host[: self.size], self.host[self.size :])
        self.choose_programs(self.work / BATCH.value, MOST_PROGRAMS_PER_MULTIPROCESSOR)
        self.held: dict[int, _Cells] = {}

    def _fetch(self, shift: int) -> _Cells:
        groups = self.steps
        blocks = [self.blocks.get(group, (group + shift) % groups) for group in range(groups)]
        sizes = np.array([len(block) for block in blocks], np.int32)
        sent, count = self.prefetcher.send([sizes, *(block.view(np.int32) for block in blocks)]), int(sizes.sum())
        self.reseed(shift)
        order = self.random_order(count)
        group = torch.searchsorted(sent[:groups].cumsum(0, dtype=torch.int32), order, right=True, out_int32=True)
        members, targets, weights = (field[order] for field in sent[groups:].view(count, 3).unbind(1))
        words = (members & 0xFFFF) * groups + group
        contexts = (members >> 16 & 0xFFFF) * groups + (group + shift) % groups + self.size
        return _Cells(words, contexts, targets.view(torch.float32), weights.view(torch.float32))

    @cached_property
    def _contention(self) -> torch.Tensor:
        """For each row, the expected weight of its other cells that are being trained at the same time.

        This takes a pass over all cells, and keeps those that fit on the GPU.
        """
        totals = torch.zeros(2 * self.size, dtype=torch.float64, device=self.gpu.device)
        room = 0.8 * (self.gpu.free_bytes() - WORKING_BYTES)  # the rest is for the gaps between allocations
        for shift in range(self.steps):
            cells = self._fetch(shift)
            for rows in (cells.words, cells.contexts):
                totals.index_add_(0, rows, cells.cell_weights.double())
            if (room := room - sum(field.nbytes for field in cells)) >= 0:
                self.held[shift] = cells
        others = min(self.programs * BATCH.value, -(-self.work // self.steps)) - 1
        return (totals * (others / max(self.work, 1))).float()

    def idle_arguments(self) -> dict[str, Any]:
        ids = torch.zeros(1, dtype=torch.int32, device=self.gpu.device)
        return self._arguments(_Cells(ids, ids, ids.float(), ids.float()), 0, ids.float())

    def train(self, epoch: int, step: int, losses: torch.Tensor) -> None:
        contention = self._contention  # first, since it fills `held`
        shift = int(np.random.default_rng([self.run.seed, 2, epoch]).permutation(self.steps)[step])
        cells = self.held.get(shift) or self._fetch(shift)
        if count := len(cells.words):
            self.gpu.launch(self.kernel, self.programs, **self._arguments(cells, count, contention), losses=losses)

    def _arguments(self, cells: _Cells, count: int, contention: torch.Tensor) -> dict[str, Any]:
        plan = self.objective.plan
        return dict(
            weights=self.rows,
            changed=self.rows,
            contention=contention,
            **cells._asdict(),
            count=count,
            quads=plan.width // 4,
            stride_quads=self.objective.stride // 4,
            rate=float(plan.rate),
            share=float(plan.share),
            most_gain=float(plan.most_gain),
        )

    def release(self) -> dict[str, Array]:
        self.blocks.clear()
        self.held.clear()
        return super().release()
