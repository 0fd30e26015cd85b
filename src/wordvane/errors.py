"""The errors that a user's input or request can cause."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


class WordvaneError(Exception):
    """A mistake in the input or the request. The message names the cause and the remedy."""


def spelling_hint(words: Sequence[object]) -> str:
    """The sentence that follows the news of an unknown word, if there is anything to suggest."""
    return f" Nearest spellings: {', '.join(map(repr, words))}." if words else ""


class UnknownWordError(WordvaneError, KeyError):
    """An out-of-vocabulary word, for which there is no vector."""

    def __init__(self, word: object, suggest: Callable[[], Sequence[object]] = list) -> None:
        super().__init__(word)
        self.word = word
        self._suggest = suggest  # deferred, because code that only catches the error should not pay for it

    def __str__(self) -> str:
        suggested, parts = self._suggest(), str(self.word).lower().split()
        own = [word for word in suggested if len(parts) > 1 and str(word).lower() in parts]
        message = f"{self.word!r} is not in the vocabulary." + spelling_hint([w for w in suggested if w not in own])
        if own:
            message += (
                f" Its words are: {', '.join(map(repr, own))}. Look them up separately, or train with phrases "
                "(--phrases), which gives a common phrase a vector of its own."
            )
        if len(parts) > 1 and (own or not suggested):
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
