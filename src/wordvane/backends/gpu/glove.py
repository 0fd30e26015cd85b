"""GloVe: keep as many cells on the card as fit, and stream the rest."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from wordvane.arrays import Array, Mask
from wordvane.backends.gpu.card import Card
from wordvane.backends.gpu.cells import BATCH, train_cells
from wordvane.backends.gpu.resident import WORKING_BYTES, CardTrainer
from wordvane.methods.blocks.cells import count_blocks
from wordvane.methods.glove.objective import GloVeObjective
from wordvane.methods.glove.options import GloVe
from wordvane.run import Run
from wordvane.text.corpus import Corpus

PROGRAMS_A_PROCESSOR = 4


class _Cells(NamedTuple):
    words: torch.Tensor
    contexts: torch.Tensor
    targets: torch.Tensor
    cell_weights: torch.Tensor


class GloVeOnCard(CardTrainer):
    """A step pairs each group of words with the group of contexts some shift further on, and mixes their blocks."""

    kernel = train_cells

    def __init__(self, method: GloVe, corpus: Corpus, run: Run, frozen: Mask | None, card: Card) -> None:
        self.objective = objective = GloVeObjective(method, len(corpus.words), run.seed, frozen)
        super().__init__(card, run, objective.size, objective.stride)
        self.blocks = count_blocks(objective, corpus, run)
        self.epochs, self.steps, self.adds_context = objective.epochs, objective.groups, objective.adds_context
        self.work, self.unit = objective.work(self.blocks.cells)
        self.worst_loss = objective.worst_loss(self.blocks.untrained_loss / max(self.work, 1))
        self.weights = objective.initialize(self.host[: self.size], self.host[self.size :])
        self.choose_programs(self.work / BATCH.value, PROGRAMS_A_PROCESSOR)
        self.held: dict[int, _Cells] = {}

    def _fetch(self, shift: int) -> _Cells:
        groups = self.steps
        blocks = [self.blocks.get(group, (group + shift) % groups) for group in range(groups)]
        sizes = np.array([len(block) for block in blocks], np.int32)
        sent, count = self.feed.send([sizes, *(block.view(np.int32) for block in blocks)]), int(sizes.sum())
        order = torch.randperm(count, **self.reseed(shift))
        group = torch.searchsorted(sent[:groups].cumsum(0, dtype=torch.int32), order, right=True, out_int32=True)
        members, targets, weights = (field[order] for field in sent[groups:].view(count, 3).unbind(1))
        words = (members & 0xFFFF) * groups + group
        contexts = (members >> 16 & 0xFFFF) * groups + (group + shift) % groups + self.size
        return _Cells(words, contexts, targets.view(torch.float32), weights.view(torch.float32))

    @cached_property
    def _crowds(self) -> torch.Tensor:
        """This takes a pass over all cells, in which those that fit stay on the card."""
        totals = torch.zeros(2 * self.size, dtype=torch.float64, device=self.card.device)
        room = 0.8 * (self.card.free_bytes() - WORKING_BYTES)  # the rest is for the gaps between allocations
        for shift in range(self.steps):
            cells = self._fetch(shift)
            for rows in (cells.words, cells.contexts):
                totals.index_add_(0, rows, cells.cell_weights.double())
            if (room := room - sum(field.nbytes for field in cells)) >= 0:
                self.held[shift] = cells
        others = min(self.programs * BATCH.value, -(-self.work // self.steps)) - 1
        return (totals * (others / max(self.work, 1))).float()

    def idle_arguments(self) -> dict[str, Any]:
        ids = torch.zeros(1, dtype=torch.int32, device=self.card.device)
        return self._arguments(_Cells(ids, ids, ids.float(), ids.float()), 0, ids.float())

    def train(self, epoch: int, step: int, losses: torch.Tensor) -> None:
        crowds = self._crowds  # first, since it fills `held`
        shift = int(np.random.default_rng([self.run.seed, 2, epoch]).permutation(self.steps)[step])
        cells = self.held.get(shift) or self._fetch(shift)
        if count := len(cells.words):
            self.card.launch(self.kernel, self.programs, **self._arguments(cells, count, crowds), losses=losses)

    def _arguments(self, cells: _Cells, count: int, crowds: torch.Tensor) -> dict[str, Any]:
        plan = self.objective.plan
        return dict(
            weights=self.rows,
            changed=self.rows,
            crowds=crowds,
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
