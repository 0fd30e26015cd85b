"""The options for checkpoints, resuming and fine-tuning."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from wordvane.errors import WordvaneError
from wordvane.options import Options, option, spelled
from wordvane.storage import check_apart, check_writable
from wordvane.text.tokenizer import Key
from wordvane.training.model import Model
from wordvane.vectors.vectors import Vectors
from wordvane.vectors.word_list import read_lines


@dataclass(frozen=True, kw_only=True)
class ResumeOptions(Options):
    checkpoint: Path | None = option(None, "Save the run to this file after each epoch and when it is stopped.")
    checkpoint_every: float | None = option(None, "Save every so many seconds instead of each epoch.", at_least=0)
    resume: bool | None = option(
        None, "Resume from the checkpoint, if there is one yet. Default: if it holds this same run, unfinished."
    )
    update: Path | Vectors | None = option(
        None, "Fine-tune this model on new text. Its words keep their ids.", flag=Path
    )
    pretrained: Path | Vectors | None = option(None, "Start each word from its vector in this file.", flag=Path)
    keep_vocabulary: bool = option(False, "Keep every pretrained word, including those that are not in the corpus.")
    freeze: tuple[Key, ...] = option(
        (), "A word whose starting vector must not change; repeatable.", flag=tuple[str, ...]
    )
    freeze_list: Path | None = option(None, "A file of such words, one on each line.")
    freeze_all: bool = option(False, "Freeze every word that has a starting vector.")
    callback: Callable[[Model], object] | None = option(
        None, "Gets the model after each epoch; True stops.", flag=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.update is not None and self.pretrained is not None:
            raise WordvaneError(f"Give {spelled('update')} or {spelled('pretrained')}, not both.")
        if self.freezes and self.update is None and self.pretrained is None:
            raise WordvaneError(
                f"Freezing keeps starting vectors, so it needs {spelled('pretrained')} or {spelled('update')}."
            )
        if self.keep_vocabulary and self.pretrained is None:
            raise WordvaneError(f"{spelled('keep_vocabulary')} applies only with {spelled('pretrained')}.")
        if (self.resume or self.checkpoint_every is not None) and not self.checkpoint:
            raise WordvaneError(f"Name the file to save to and resume from with {spelled('checkpoint')}.")
        if self.checkpoint:
            self._check_replaceable(self.checkpoint)

    def _check_replaceable(self, path: Path) -> None:
        check_writable(path)
        check_apart(path, [start for start in (self.update, self.pretrained) if isinstance(start, Path)])

    @property
    def freezes(self) -> bool:
        return bool(self.freeze or self.freeze_list or self.freeze_all)

    def frozen_words(self) -> list[Key] | None:
        """None stands for all the words that have a starting vector."""
        listed = read_lines(self.freeze_list) if self.freeze_list else []
        return None if self.freeze_all else [*self.freeze, *filter(None, map(str.strip, listed))]
