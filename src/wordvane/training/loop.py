"""The training loop. Between short bursts of kernel work it handles progress, Ctrl-C and divergence."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wordvane.arrays import Array, contiguous_pieces, sealed
from wordvane.errors import DivergedError
from wordvane.options import spelled
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.training.interrupts import interrupts_held
from wordvane.training.model import Method, Model, Position, trained_model
from wordvane.training.trainer import Trainer
from wordvane.training.transitions import Transitions

if TYPE_CHECKING:
    from wordvane.text.corpus import Corpus

_BURST_SECONDS = 0.15


@dataclass
class Loop:
    method: Method
    corpus: "Corpus"
    run: Run
    trainer: Trainer
    position: Position = field(default_factory=Position)
    losses: list[float] = field(default_factory=list)
    origin: dict[str, str] = field(default_factory=dict)  # what the weights started from, unless it was random
    transitions: Transitions | None = None  # for every model that the loop makes, checkpoints included
    settled: bool = True  # whether the weights are those of `position`
    loss_total: float = 0.0  # of all the cases that this loop has counted

    def train(self, should_stop: Callable[[], bool] = bool) -> None:
        """Train to the last epoch, or until `should_stop`, which is asked after every burst, says so."""
        trainer, burst = self.trainer, 1
        trainer.advance(self.position.epoch, range(0))  # compiling is not progress, and can be interrupted at once
        self._report()
        while self.position.epoch < trainer.epochs:
            trainer.prepare(self.position.epoch)
            steps = range(self.position.step, min(self.position.step + burst, trainer.steps))
            started = time.perf_counter()
            with interrupts_held():  # so that the weights and the position agree
                self.settled = False
                self._advance(steps)
                self.settled = True
            fitting = int(len(steps) * _BURST_SECONDS / max(time.perf_counter() - started, 1e-6))
            burst = max(min(fitting, 4 * burst), 1)
            self._report()
            if should_stop():
                break

    def finish(self, should_stop: Callable[[], bool] = bool) -> Model:
        """Train as `train` does, and give the trainer's weights to a model."""
        self.train(should_stop)
        trainer = self.trainer
        if self.losses and self.losses[-1] > trainer.worst_loss:
            raise self._diverged()
        self.settled = False
        return self._model(trainer.release(), exact=self.position.epoch < trainer.epochs)

    def _advance(self, steps: range) -> None:
        epoch, total, cases = self.position.epoch, self.position.loss_sum, self.position.loss_cases
        for step_total, step_cases in self.trainer.advance(epoch, steps).tolist():
            total, cases = total + step_total, cases + step_cases
        if not math.isfinite(total):
            raise self._diverged()
        self.loss_total += total - self.position.loss_sum
        if steps.stop < self.trainer.steps:
            self.position = Position(epoch, steps.stop, total, cases)
        else:
            self.losses.append(total / cases if cases else self.losses[-1] if self.losses else 0.0)
            self.position = Position(epoch + 1)

    def _report(self) -> None:
        trainer, position = self.trainer, self.position
        done = position.epoch * trainer.work + position.step * trainer.work // trainer.steps
        detail = f"epoch {min(position.epoch + 1, trainer.epochs)}/{trainer.epochs}"
        detail += f", loss {self.losses[-1]:.4g}" if self.losses else ""
        self.run.report(Event("Training", done, trainer.epochs * trainer.work, trainer.unit, detail))

    def _diverged(self) -> DivergedError:
        return DivergedError(f"Training diverged: the loss rose instead of falling. Lower {spelled('learning_rate')}.")

    def model(self) -> Model:
        """A copy of the vectors as they are now, with all that is needed to resume."""
        weights = self.trainer.weights
        self.run.require_room(sum(part.nbytes for part in weights.values()), "The callback's copy of the model")
        return self._model({name: np.array(part, order="C") for name, part in weights.items()}, exact=True)

    def save(self, path: Path) -> None:
        """Write what `model` would give, from read-only views: `model_parts` copies only what it must change."""
        views = {name: sealed(part) for name, part in self.trainer.weights.items()}
        self.run.require_room(self.trainer.bytes_to_save(), "Saving")
        self._model(views, exact=True, centre=False).contents().write(path)

    def _model(self, state: dict[str, Array], *, exact: bool, centre: bool = True) -> Model:
        for weights in state.values():
            if not all(math.isfinite(np.vdot(piece, piece)) for piece in contiguous_pieces(np.atleast_1d(weights))):
                raise self._diverged()
        parts, counts = self.trainer.model_parts(state, exact=exact), self.trainer.model_counts(self.corpus)
        if centre:
            self.trainer.centre(parts)
        model = trained_model(
            self.method, self.corpus, self.run, parts, counts=counts, losses=self.losses, position=self.position
        )
        model.origin |= self.origin | ({"steps_an_epoch": self.trainer.steps} if self.position.step else {})
        model.transitions = self.transitions
        return model
