"""The one training loop. Between short bursts of kernel work it looks after everything else."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvane.arrays import Array
from wordvane.errors import DivergedError
from wordvane.methods.method import Method
from wordvane.methods.model import Model, origin_of
from wordvane.methods.trainer import Position, Trainer
from wordvane.options import spelled
from wordvane.progress import Event
from wordvane.run import Run

if TYPE_CHECKING:
    from wordvane.text.corpus import Corpus

_BURST_SECONDS = 0.15


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Delay Ctrl-C to the end of the block, so that weights and position agree. A second one is not delayed."""
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, signal.default_int_handler))
    try:
        yield
    finally:
        interrupted = signal.signal(signal.SIGINT, signal.default_int_handler) is signal.default_int_handler
    if interrupted:
        raise KeyboardInterrupt


@dataclass
class Loop:
    method: Method
    corpus: "Corpus"
    run: Run
    trainer: Trainer
    position: Position = field(default_factory=Position)
    losses: list[float] = field(default_factory=list)
    origin: dict[str, str] = field(default_factory=dict)  # what the weights started from, if not from chance
    amend: Callable[[dict[str, Any]], None] | None = None  # may change the parts of each model made
    settled: bool = True  # whether the weights are those of `position`

    def finish(self, should_stop: Callable[[], bool] = bool) -> Model:
        """Train to the last epoch, or until `should_stop`, which is asked after every burst, says so."""
        trainer, burst = self.trainer, 1
        trainer.advance(self.position.epoch, range(0))  # compiling is not progress, and can be interrupted at once
        self._report()
        while self.position.epoch < trainer.epochs:
            steps = range(self.position.step, min(self.position.step + burst, trainer.steps))
            started = time.perf_counter()
            with _interrupts_held():
                self.settled = False
                self._advance(steps)
                self.settled = True
            fitting = int(len(steps) * _BURST_SECONDS / max(time.perf_counter() - started, 1e-6))
            burst = max(min(fitting, 4 * burst), 1)
            self._report()
            if should_stop():
                break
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
        """A copy of the vectors as they are now, with all that is needed to go on."""
        copies = {name: np.array(weights, order="C") for name, weights in self.trainer.weights.items()}
        return self._model(copies, exact=True)

    def _model(self, state: dict[str, Array], *, exact: bool) -> Model:
        for weights in state.values():
            if not math.isfinite(np.vdot(weights, weights)):
                raise self._diverged()
        parts = self.trainer.model_parts(state, exact=exact)
        parts["origin"] = origin_of(self.corpus, self.run) | self.origin
        if self.amend:
            self.amend(parts)
        return Model.trained(self.method, self.corpus, self.run, **parts, losses=self.losses, position=self.position)
