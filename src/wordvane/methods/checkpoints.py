"""Run the loop with checkpoints and a callback, and resume it."""

import os
import time
import warnings
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from wordvane.errors import DivergedError, WordvaneError
from wordvane.methods.continuing import Continuing
from wordvane.methods.file import read_model_file
from wordvane.methods.interrupts import interrupts_held, terminations_raised
from wordvane.methods.loop import Loop
from wordvane.methods.model import Model, origin_of
from wordvane.methods.trainer import Position
from wordvane.options import spelled

_LONGEST_GAP = 600  # seconds between checkpoints inside a long epoch
_TRAINING_FOR_EACH_SAVE = 20  # timed checkpoints take at most this small a share of the run
_OTHER_INPUTS = {
    "corpus_words": "another corpus",
    "corpus_fingerprint": "another corpus, or one read with other options",
    "pretrained": "other pretrained vectors or frozen words",
    "updated": "another starting model or other frozen words",
}


def _same_run(loop: Loop, path: Path) -> tuple[Model, Position]:
    """The checkpoint, or an error that says why this run cannot go on from it."""
    saved = read_model_file(path, mmap=os.name != "nt", verify=True)  # Windows cannot replace a mapped file
    if not isinstance(saved, Model) or saved.position is None:
        raise WordvaneError(f"{path} was saved without its training state, so it cannot be resumed.")
    now = {"method": loop.method.name, **loop.method.as_dict(), **origin_of(loop.corpus, loop.run), **loop.origin}
    for name in (*_OTHER_INPUTS, *now):
        if saved.settings.get(name) != now.get(name):
            reason = _OTHER_INPUTS.get(name) or f"{spelled(name)} {saved.settings.get(name)!r}, not {now[name]!r}"
            raise WordvaneError(
                f"Cannot resume: {path} was trained with {reason}. Repeat that run's options, or start anew."
            )
    return saved, saved.position


def _resume(loop: Loop, path: Path, options: Continuing) -> bool:
    """Go on from the checkpoint if asked to, or if starting anew would only repeat its work."""
    if not options.resume and (options.resume is False or options.callback):  # a callback expects every epoch
        return False
    try:
        saved, position = _same_run(loop, path)
    except WordvaneError:
        if options.resume:
            raise
        return False
    if not options.resume and position.epoch >= loop.trainer.epochs:
        return False
    loop.trainer.restore(saved)
    # Another device cuts an epoch into other steps.
    step = position.step * loop.trainer.steps // saved.origin.get("steps_an_epoch", loop.trainer.steps)
    loop.position, loop.losses = replace(position, step=step), saved.losses
    return True


class _Supervisor:
    def __init__(self, loop: Loop, options: Continuing) -> None:
        self.loop, self.options = loop, options
        self.tried_at, self.saving_took, self.saved_position = time.monotonic(), 0.0, loop.position

    def save(self) -> None:
        """A checkpoint is there to protect the run, so its failure must not end it."""
        if not self.options.checkpoint or self.loop.position == self.saved_position:
            return
        started = time.monotonic()
        with interrupts_held():
            try:
                self.loop.save(self.options.checkpoint)
                self.saved_position = self.loop.position
            except DivergedError:
                raise
            except WordvaneError as error:
                warnings.warn(f"A checkpoint was not saved. {error}", stacklevel=2)
            except MemoryError:
                warnings.warn("A checkpoint was not saved. There is not enough memory.", stacklevel=2)
        self.tried_at = time.monotonic()
        self.saving_took = self.tried_at - started

    def save_on_exit(self) -> None:
        try:
            if self.loop.settled:
                self.save()
        finally:  # another Ctrl-C may have waited for the save
            if self.saved_position != Position():
                self.loop.run.remark(f"The run so far is in {self.options.checkpoint}. Add --resume to go on.")

    def should_stop(self) -> bool:
        epoch_ended, every = self.loop.position.step == 0, self.options.checkpoint_every
        gap = max(_LONGEST_GAP if every is None else every, _TRAINING_FOR_EACH_SAVE * self.saving_took)
        if (epoch_ended and every is None) or time.monotonic() - self.tried_at >= gap:
            self.save()
        answer = self.options.callback(self.loop.model()) if epoch_ended and self.options.callback else None
        # A callback that happens to return its score has not asked to stop.
        if stop := isinstance(answer, bool | np.bool_) and bool(answer):
            self.save()
        return stop


def supervise(loop: Loop, options: Continuing) -> Model:
    """Train to the end, or until the callback says stop."""
    path = options.checkpoint
    if path and path.exists():
        if _resume(loop, path, options):
            loop.run.remark(f"Resuming after {loop.position.epoch} of {loop.trainer.epochs} epochs, from {path}.")
        else:
            loop.run.remark(f"Starting anew, and replacing {path} in time.")
    elif options.resume:
        loop.run.remark(f"There is no {path} yet, so this run starts from the beginning.")
    supervisor = _Supervisor(loop, options)
    with terminations_raised() if path else nullcontext():
        try:
            return loop.finish(supervisor.should_stop)
        except DivergedError:
            raise
        except BaseException:
            supervisor.save_on_exit()
            raise
