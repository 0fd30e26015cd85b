"""A trainer whose weights stay on the card until somebody looks at them."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch

from wordvane.arrays import Array, Floats
from wordvane.backends.gpu.card import Card, Feed
from wordvane.errors import WordvaneError
from wordvane.methods.trainer import Trainer
from wordvane.options import spelled
from wordvane.run import Run

WORKING_BYTES = 1 << 30  # on the card, for the steps under way

# Programs that run at once learn nothing from each other, so a short run gets fewer of them.
_FEWEST_WAVES = 10_000


class CardTrainer(Trainer):
    """The rows of the contexts follow those of the words, in one matrix."""

    kernel: Any
    programs: int
    _views: dict[str, Array]

    def __init__(self, card: Card, run: Run, size: int, stride: int) -> None:
        self.card, self.run, self.size = card, run, size
        needed, free = 8 * size * stride + WORKING_BYTES, card.free_bytes()
        if needed > free:
            raise WordvaneError(
                f"The vectors need {needed / 1e9:.1f} GB on the GPU, which has {free / 1e9:.1f} GB free. "
                f"Lower {spelled('dim')} or {spelled('max_words')}."
            )
        run.require_room(16 * size * stride, "The weights and the finished model")
        self.host: Floats = np.zeros((2 * size, stride), np.float32)
        self._host_is_current = True
        with card.in_use():
            self.rows = torch.empty(self.host.shape, dtype=torch.float32, device=card.device)
            self.feed, self.chance = Feed(card.device, run), torch.Generator(card.device)

    def choose_programs(self, tasks_per_epoch: float, most_per_multiprocessor: int) -> None:
        """Size the grid so that all of its programs run at once, as the limits on each row's rate assume."""
        with self.card.in_use():
            occupancy = self.card.occupancy(self.kernel, **self.idle_arguments(), losses=self._no_losses(1))
        fitting = min(occupancy, most_per_multiprocessor) * self.card.processors
        self.programs = max(int(min(fitting, tasks_per_epoch * self.epochs / _FEWEST_WAVES)), 1)

    @property
    def weights(self) -> dict[str, Array]:
        """The caller may write to them, so the next step starts from the host's copy."""
        if not self._host_is_current:
            torch.from_numpy(self.host).copy_(self.rows)
            self._host_is_current = True
        return self._views

    @weights.setter
    def weights(self, views: dict[str, Array]) -> None:
        self._views = views

    def reseed(self, *place: int) -> dict[str, Any]:
        """Returns the arguments with which PyTorch draws on the card."""
        self.chance.manual_seed(int(np.random.default_rng([self.run.seed, 3, *place]).integers(1 << 62)))
        return {"generator": self.chance, "device": self.card.device, "dtype": torch.int32}

    def advance(self, epoch: int, steps: range) -> Array:
        with self.card.in_use():
            if self._host_is_current:
                self.rows.copy_(torch.from_numpy(self.host))
                self._host_is_current = False
            # A tensor for each step, since a view's alignment could call for another compilation.
            losses = [self._no_losses(self.programs) for _ in steps]
            if not steps:
                return np.zeros((0, 2))
            for step, step_losses in zip(steps, losses, strict=True):
                self.train(epoch, step, step_losses)
            return np.asarray(torch.stack(losses).double().sum(1).cpu().numpy())

    def _no_losses(self, programs: int) -> torch.Tensor:
        return torch.zeros((programs, 2), dtype=torch.float32, device=self.card.device)

    @abstractmethod
    def idle_arguments(self) -> dict[str, Any]:
        """The kernel's arguments, except `losses`, for a launch that compiles it and trains nothing."""

    @abstractmethod
    def train(self, epoch: int, step: int, losses: torch.Tensor) -> None:
        """Queue a step, in which each program reports the sum of its losses and the number of their cases."""

    def release(self) -> dict[str, Array]:
        weights = super().release()
        del self.rows
        return weights
