"""Keep a run's work: save checkpoints, resume from them, and save a finished model somewhere even if its file fails."""

import hashlib
import json
import os
import re
import secrets
import tempfile
import time
import warnings
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wordvane.errors import DivergedError, WordvaneError, file_errors
from wordvane.options import spelled
from wordvane.storage import is_tensor_file
from wordvane.training.file import read_model_file
from wordvane.training.interrupts import interrupts_held, terminations_raised
from wordvane.training.loop import Loop
from wordvane.training.model import Method, Model, Position, origin_of
from wordvane.training.options import ResumeOptions

Methods = Mapping[str, type[Method]]

_LONGEST_GAP = 600  # seconds between checkpoints inside a long epoch
_TRAINING_FOR_EACH_SAVE = 20  # timed checkpoints take at most this small a share of the run
_OTHER_INPUTS = {
    "corpus_words": "another corpus",
    "corpus_fingerprint": "another corpus, or one read with other options",
    "pretrained": "other pretrained vectors or frozen words",
    "updated": "another starting model or other frozen words",
}


def _settings_of(loop: Loop) -> dict[str, Any]:
    return {"method": loop.method.name, **loop.method.as_dict(), **origin_of(loop.corpus, loop.run), **loop.origin}


def _identity(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that make two runs the same."""
    return {name: value for name, value in settings.items() if value is not None and name != "steps_an_epoch"}


def _difference(saved: Model, loop: Loop) -> str | None:
    """What the checkpoint was trained with that this run is not."""
    then, now = _identity(saved.settings), _identity(_settings_of(loop))
    for name in (*_OTHER_INPUTS, *now, *then):
        if then.get(name) != now.get(name):
            return _OTHER_INPUTS.get(name) or f"{spelled(name)} {then.get(name)!r}, not {now.get(name)!r}"
    return None


def _spare_name(path: Path, settings: Mapping[str, Any]) -> Path:
    """Where a run's checkpoint waits while another run has its name. The run can find it again from its settings."""
    digest = hashlib.sha256(json.dumps(_identity(settings), sort_keys=True, default=str).encode()).hexdigest()
    return path.with_name(f"{path.name}.{digest[:8]}")


def is_checkpoint_name(file: Path, checkpoint: Path) -> bool:
    """Whether `file` is that checkpoint, or one that was moved out of its way."""
    return bool(re.fullmatch(re.escape(os.path.realpath(checkpoint)) + r"(\.[0-9a-f]{8})?", os.path.realpath(file)))


def _inode(path: Path) -> int | None:
    """None for a file that is missing or empty."""
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_ino if status.st_size else None
    return None


def read_checkpoint(path: Path, methods: Methods, *, verify: bool = False) -> Model | None:
    """None if there is none yet. Any other file is refused, since saving would replace it."""
    if (inode := _inode(path)) is None:
        return None
    try:
        if not is_tensor_file(path):
            raise WordvaneError(f"{path} is not a checkpoint.")
        saved = read_model_file(path, methods, mmap=os.name != "nt", verify=verify)  # Windows cannot move a mapped file
        if not isinstance(saved, Model) or saved.position is None:
            raise WordvaneError(f"{path} was saved without its training state, so it is not a checkpoint.")
    except WordvaneError as error:
        if _inode(path) != inode:  # another run has just moved it
            return None
        remedy = f"It would be overwritten, so move it, or name another {spelled('checkpoint')}."
        raise WordvaneError(f"{error} {remedy}") from error
    return saved


def _move(source: Path, target: Path) -> None:
    with file_errors("move", source), suppress(FileNotFoundError):  # another run may have moved it first
        source.replace(target)


def _move_aside(loop: Loop, path: Path, methods: Methods) -> None:
    """If `path` holds another run's checkpoint, give that a name of its own."""
    saved, target = read_checkpoint(path, methods), Path(os.path.realpath(path))
    if saved is not None and (difference := _difference(saved, loop)):
        _move(target, spare := _spare_name(target, saved.settings))
        warnings.warn(
            f"{path} was trained with {difference}. It is now {spare.name}, where that run will find it if it is "
            "repeated.",
            stacklevel=2,
        )


def _claim(loop: Loop, path: Path, methods: Methods, *, must_resume: bool) -> Model | None:
    """Make `path` this run's own, and return its checkpoint if it has one."""
    target = Path(os.path.realpath(path))
    own_spare = _spare_name(target, _settings_of(loop))
    saved = read_checkpoint(path, methods) if must_resume and not own_spare.exists() else None
    if saved is not None and (difference := _difference(saved, loop)):
        raise WordvaneError(
            f"Cannot resume: {path} was trained with {difference}. Repeat that run's options, or start anew."
        )
    _move_aside(loop, path, methods)
    if _inode(path) is None:
        _move(own_spare, target)
    saved = read_checkpoint(path, methods, verify=True)
    return None if saved is None or _difference(saved, loop) else saved


def _resume(loop: Loop, saved: Model, options: ResumeOptions) -> bool:
    """Resume if asked to, or if starting anew would only repeat the checkpoint's work."""
    assert saved.position is not None
    position = saved.position
    # A callback expects every epoch.
    if not options.resume and (options.resume is False or options.callback or position.epoch >= loop.trainer.epochs):
        return False
    loop.trainer.restore(saved)
    # Another device cuts an epoch into other steps.
    step = position.step * loop.trainer.steps // saved.origin.get("steps_an_epoch", loop.trainer.steps)
    loop.position, loop.losses = replace(position, step=step), saved.losses
    return True


class _Supervisor:
    def __init__(self, loop: Loop, options: ResumeOptions, methods: Methods) -> None:
        self.loop, self.options, self.methods = loop, options, methods
        self.tried_at, self.saving_took, self.saved_position = time.monotonic(), 0.0, loop.position

    def save(self) -> None:
        """A checkpoint is there to protect the run, so its failure must not end it."""
        if not self.options.checkpoint or self.loop.position == self.saved_position:
            return
        started = time.monotonic()
        with interrupts_held():
            try:
                _move_aside(self.loop, self.options.checkpoint, self.methods)  # another run may share the name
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
                self.loop.run.remark(f"The run so far is in {self.options.checkpoint}. Add --resume to continue.")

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


def supervise(loop: Loop, options: ResumeOptions, methods: Methods) -> Model:
    """Train to the end, or until the callback says stop. The checkpoint may hold a run of any of the `methods`."""
    path = options.checkpoint
    saved = _claim(loop, path, methods, must_resume=bool(options.resume)) if path else None
    if saved is not None:
        if _resume(loop, saved, options):
            loop.run.remark(f"Resuming after {loop.position.epoch} of {loop.trainer.epochs} epochs, from {path}.")
        else:
            loop.run.remark(f"Starting anew. {path} holds this same run, and will be replaced.")
    elif options.resume:
        loop.run.remark(f"There is no {path} yet, so this run starts from the beginning.")
    del saved
    supervisor = _Supervisor(loop, options, methods)
    with terminations_raised() if path else nullcontext():
        try:
            return loop.finish(supervisor.should_stop)
        except DivergedError:
            raise
        except BaseException:
            supervisor.save_on_exit()
            raise


def _spare_folders(temp_dir: Path | None) -> list[str | Path]:
    folders: list[str | Path] = [temp_dir] if temp_dir else []
    folders.append(os.path.expanduser("~"))  # noqa: PTH111
    with suppress(OSError):  # it looks for a folder with room, and may find none
        folders.append(tempfile.gettempdir())
    return folders


def save_or_rescue(model: Model, path: Path, *, state: bool, temp_dir: Path | None) -> None:
    """Save to `path`, or else to another folder, which the error then names."""
    name = f"wordvane-rescued-{secrets.token_hex(4)}.safetensors"
    with interrupts_held():
        try:
            model.save(path, state=state)
        except WordvaneError as error:
            for folder in _spare_folders(temp_dir):
                try:
                    model.save(Path(folder, name), state=state)
                except WordvaneError:
                    continue
                raise WordvaneError(f"{error} The model was saved to {Path(folder, name)} instead.") from error
            raise
