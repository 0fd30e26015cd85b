"""Save a model that exists nowhere else."""

import os
import secrets
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

from wordvane.errors import WordvaneError
from wordvane.methods.interrupts import interrupts_held
from wordvane.methods.model import Model

_SECONDS_BETWEEN_TRIES = 10
_LONGEST_WAIT = 3600


def _spare_folders(temp_dir: Path | None) -> list[str | Path]:
    folders: list[str | Path] = [temp_dir] if temp_dir else []
    folders.append(os.path.expanduser("~"))  # noqa: PTH111
    with suppress(OSError):  # it looks for a folder with room, and may find none
        folders.append(tempfile.gettempdir())
    return folders


def save_or_rescue(model: Model, path: Path, *, state: bool, temp_dir: Path | None, seconds: float) -> None:
    """Save to `path`, or else to another folder, which the error then names.

    If no folder takes the model, keep trying for as many `seconds` as it took to train.
    """
    deadline = time.monotonic() + min(seconds, _LONGEST_WAIT)
    name = f"wordvane-rescued-{secrets.token_hex(4)}.safetensors"
    while True:
        with interrupts_held():
            try:
                model.save(path, state=state)
                return
            except WordvaneError as error:
                failure = error
            for folder in _spare_folders(temp_dir):
                try:
                    model.save(Path(folder, name), state=state)
                except WordvaneError:
                    continue
                raise WordvaneError(f"{failure} The model was saved to {Path(folder, name)} instead.") from failure
        if time.monotonic() + _SECONDS_BETWEEN_TRIES > deadline:
            raise failure
        warnings.warn(f"{failure} The model is still in memory, and is saved as soon as that is mended.", stacklevel=2)
        time.sleep(_SECONDS_BETWEEN_TRIES)
