"""Skip-gram and CBOW: stream the text to the card, and thin it and draw its noise there."""

from typing import Any, NamedTuple

import numpy as np
import torch

from wordvane.arrays import Floats, Ids, Mask, sealed
from wordvane.backends.gpu.card import Card
from wordvane.backends.gpu.resident import CardTrainer
from wordvane.backends.gpu.tiles import BLOCK, NOISE, POSITIONS, train_tiles
from wordvane.kernels.chance import CERTAIN, alias_table
from wordvane.kernels.simd import round_up
from wordvane.kernels.windows import shuffle_lines
from wordvane.methods.word2vec.options import CBOW, Word2Vec
from wordvane.methods.word2vec.sampling import Sampling, randomize
from wordvane.run import Run
from wordvane.text.corpus import Corpus

PROGRAMS_A_PROCESSOR = 2
_IDS_A_STEP = 1 << 22  # if a tile is one task
_WINDOWS_A_SLICE = 1024  # pairs that straddle two slices are lost, but the cuts move in every epoch
_CROWD_STRAIN = 0.5  # the most for a row's rate times the pairs that other programs are training it on
_SECTOR = 8  # floats that the card's memory moves as one
_CUT = np.array([-1], np.int32)


class _Batch(NamedTuple):
    words: torch.Tensor
    lines: torch.Tensor
    order: torch.Tensor
    noise: torch.Tensor


class Word2VecOnCard(CardTrainer):
    """A step is a random share of the corpus's slices, whose tiles are trained in random order."""

    kernel = train_tiles

    def __init__(self, method: Word2Vec, corpus: Corpus, run: Run, frozen: Mask | None, card: Card) -> None:
        assert method.epochs is not None
        super().__init__(card, run, len(corpus.words), round_up(method.dim, _SECTOR))
        self.sampling = sampling = Sampling(method, corpus)
        self.ids, self.cbow, self._shuffled = (
            corpus.ids,
            isinstance(method, CBOW),
            sampling.room_to_shuffle(corpus.ids, run),
        )
        self.epochs, self.work, self.adds_context = method.epochs, corpus.tokens, bool(method.add_context)
        self.worst_loss = sampling.worst_loss
        self.weights = {"word": self.host[: self.size, : method.dim], "context": self.host[self.size :, : method.dim]}
        randomize(self.weights["word"], run.seed)

        self.blocks = -(-(POSITIONS.value + 2 * sampling.window) // BLOCK.value)
        self.cases = 1 if self.cbow else sampling.pairs_a_token  # that a position makes
        parts = 1 if self.cbow else self.blocks
        self.repeats = -(-sampling.shared_noise(self.cases) // (parts * NOISE.value))
        self.tasks_a_tile = parts * self.repeats
        self.steps = -(-len(self.ids) * self.tasks_a_tile // _IDS_A_STEP)
        self.choose_programs(sampling.uses.sum() / POSITIONS.value * self.tasks_a_tile, PROGRAMS_A_PROCESSOR)
        self._cut_for = -1
        with card.in_use():
            self.limits = torch.from_numpy(self._rate_limits(frozen)).to(card.device)
            self.keep = torch.from_numpy(np.append(sampling.chances.astype(np.int64), 0)).to(card.device)
            self.aliases = torch.from_numpy(alias_table(sampling.noise).T.astype(np.int64, order="C")).to(card.device)

    def _rate_limits(self, frozen: Mask | None) -> Floats:
        """Steps that are taken at once from the same vector add up, and overshoot unless each is shortened."""
        sampling = self.sampling
        others = (self.programs - 1) * POSITIONS.value / self.tasks_a_tile
        shares = sampling.uses / sampling.uses.sum()
        crowds = others * np.r_[shares * sampling.pairs_a_token, (shares + sampling.noise) / 2 * self.cases]
        limits = _CROWD_STRAIN / np.maximum(crowds, 1e-20)
        if frozen is not None:
            limits[: self.size][frozen] = 0
        return np.asarray(limits, np.float32)

    def _slices(self, epoch: int, step: int) -> list[Ids]:
        """The step's text, with a line end after each slice."""
        if self._cut_for != epoch:
            rng, length = np.random.default_rng([self.run.seed, epoch]), _WINDOWS_A_SLICE * self.sampling.window
            self._edges = np.r_[0, rng.integers(length) + 1 : len(self.ids) : length, len(self.ids)]
            self._order, self._cut_for = rng.permutation(len(self._edges) - 1), epoch
            if self._shuffled is not None:
                shuffle_lines(self.ids, int(rng.integers(1 << 62)), self._shuffled)
        ids = self.ids if self._shuffled is None else sealed(self._shuffled)
        chosen = self._order[step :: self.steps]
        bounds = zip(self._edges[chosen].tolist(), self._edges[chosen + 1].tolist(), strict=True)
        return [_CUT, *(part for start, stop in bounds for part in (ids[start:stop], _CUT))]

    def idle_arguments(self) -> dict[str, Any]:
        ids = torch.zeros(1, dtype=torch.int32, device=self.card.device)
        return self._arguments(_Batch(ids, ids, ids, ids), 0, 0, ids.float())

    def train(self, epoch: int, step: int, losses: torch.Tensor) -> None:
        ids, chance = self.feed.send(self._slices(epoch, step)), self.reseed(epoch, step)
        ends = ids < 0
        keep = self.keep[torch.where(ends, self.size, ids.clamp(max=self.size))]
        lines = ends.cumsum(0, dtype=torch.int32)
        kept = torch.nonzero(torch.randint(CERTAIN, ids.shape, **chance) < keep)[:, 0]
        if tasks := -(-len(kept) // POSITIONS.value) * self.tasks_a_tile:
            slots = torch.randint(self.size, (tasks * NOISE.value,), **chance)
            stays = torch.randint(CERTAIN, slots.shape, **chance) < self.aliases[0][slots]
            noise, order = torch.where(stays, slots, self.aliases[1][slots].int()), torch.randperm(tasks, **chance)
            batch = _Batch(ids[kept], lines[kept], order, noise)
            arguments = self._arguments(batch, tasks, epoch * self.steps + step, self.limits)
            self.card.launch(self.kernel, self.programs, **arguments, losses=losses)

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
