"""The errors that a user's input or request can cause."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


class WordvaneError(Exception):
    """A mistake in the input or the request. The message names the cause and the remedy."""


class UnknownWordError(WordvaneError, KeyError):
    """An out-of-vocabulary word, for which there is no vector."""

    def __init__(self, word: object, suggest: Callable[[], Sequence[object]] = list) -> None:
        super().__init__(word)
        self.word = word
        self._suggest = suggest  # deferred, because code that only catches the error should not pay for it

    def __str__(self) -> str:
        nearest = ", ".join(map(repr, self._suggest()))
        message = f"{self.word!r} is not in the vocabulary." + (f" Nearest spellings: {nearest}." if nearest else "")
        if isinstance(self.word, str) and len(self.word.split()) > 1:
            message += " To compare texts, embed them first, as in similarity(*vectors.embed([a, b], weights='sif'))."
        return message

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.word, list(self._suggest()).copy)


class DivergedError(WordvaneError):
    """Training diverged: the weights are not finite, or the loss is far above that of untrained weights."""


@contextmanager
def file_errors(action: str, path: str | os.PathLike[str]) -> Iterator[None]:
    """Report an operating system error as `Cannot <action> <path>: <reason>.`"""
    try:
        yield
    except OSError as error:
        raise WordvaneError(f"Cannot {action} {path}: {error.strerror or error}.") from error


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or give the line that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise WordvaneError(
            f'This needs {module.partition(".")[0]}. In the wordvane folder, run: pip install ".[{extra}]"'
        ) from error
