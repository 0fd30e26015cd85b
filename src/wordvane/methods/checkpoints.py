"""Run the loop with checkpoints and a callback, and resume it."""

import time
from pathlib import Path

import numpy as np

from wordvane.errors import WordvaneError
from wordvane.methods.continuing import Continuing
from wordvane.methods.file import read_model_file
from wordvane.methods.loop import Loop
from wordvane.methods.model import Model, origin_of
from wordvane.options import spelled

_LONGEST_GAP = 600  # seconds between checkpoints inside a long epoch
_TRAINING_FOR_EACH_SAVE = 20  # timed checkpoints take at most this small a share of the run
_OTHER_INPUTS = {
    "corpus_words": "another corpus",
    "corpus_fingerprint": "another corpus, or one read with other options",
    "pretrained": "other pretrained vectors or frozen words",
    "updated": "another starting model or other frozen words",
}


def _resume(loop: Loop, path: Path) -> None:
    saved = read_model_file(path, mmap=False)  # Windows cannot replace a mapped file
    if not isinstance(saved, Model) or saved.position is None:
        raise WordvaneError(f"{path} was saved without its training state, so it cannot be resumed.")
    now = {"method": loop.method.name, **loop.method.as_dict(), **origin_of(loop.corpus, loop.run), **loop.origin}
    for name in (*_OTHER_INPUTS, *now):
        if saved.settings.get(name) != now.get(name):
            reason = _OTHER_INPUTS.get(name) or f"{spelled(name)} {saved.settings.get(name)!r}, not {now[name]!r}"
            raise WordvaneError(
                f"Cannot resume: {path} was trained with {reason}. Repeat that run's options, or start anew."
            )
    loop.trainer.restore(saved)
    loop.position, loop.losses = saved.position, saved.losses
    loop.run.remark(f"Resuming after {saved.position.epoch} of {loop.trainer.epochs} epochs.")


class _Supervisor:
    def __init__(self, loop: Loop, options: Continuing) -> None:
        self.loop, self.options = loop, options
        self.saved_at, self.saving_took, self.saved_position = time.monotonic(), 0.0, loop.position

    def save(self, model: Model | None = None) -> None:
        if self.options.checkpoint and self.loop.position != self.saved_position:
            started = time.monotonic()
            (model or self.loop.model()).save(self.options.checkpoint)
            self.saved_at, self.saved_position = time.monotonic(), self.loop.position
            self.saving_took = self.saved_at - started

    def should_stop(self) -> bool:
        epoch_ended, every, callback = (
            self.loop.position.step == 0,
            self.options.checkpoint_every,
            self.options.callback,
        )
        model = self.loop.model() if epoch_ended and callback else None
        gap = max(_LONGEST_GAP if every is None else every, _TRAINING_FOR_EACH_SAVE * self.saving_took)
        if (epoch_ended and every is None) or time.monotonic() - self.saved_at >= gap:
            self.save(model)
        answer = callback(model) if callback and model else None
        # A callback that happens to return its score has not asked to stop.
        if stop := isinstance(answer, bool | np.bool_) and bool(answer):
            self.save(model)
        return stop


def supervise(loop: Loop, options: Continuing) -> Model:
    """Train to the end, or until the callback says stop."""
    if options.checkpoint and options.checkpoint.exists():
        if options.resume:
            _resume(loop, options.checkpoint)
        else:
            loop.run.remark(f"Starting anew, and replacing {options.checkpoint} in time. --resume would go on from it.")
    elif options.resume:
        loop.run.remark(f"There is no {options.checkpoint} yet, so this run starts from the beginning.")
    supervisor = _Supervisor(loop, options)
    try:
        return loop.finish(supervisor.should_stop)
    except KeyboardInterrupt:
        if options.checkpoint and loop.settled:
            supervisor.save()
            if options.checkpoint.exists():
                loop.run.remark(f"The run so far is in {options.checkpoint}. Add --resume to go on.")
        raise
