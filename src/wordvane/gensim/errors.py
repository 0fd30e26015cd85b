"""Errors that are both a `WordvaneError` and the built-in type that a gensim program catches."""

from wordvane.errors import WordvaneError


class BadValueError(WordvaneError, ValueError):
    """An argument has a value that cannot be used."""


class BadTypeError(WordvaneError, TypeError):
    """An argument is of the wrong kind."""


class BadFileError(WordvaneError, ValueError, EOFError):
    """A file is damaged, cut short or of another format."""


class EmptyListError(WordvaneError, ZeroDivisionError):
    """A mean was asked of no words."""


class NoAttributeError(WordvaneError, AttributeError):
    """An object or a saved file does not have what was asked of it."""


class NoKeyError(WordvaneError, KeyError):
    """A key has no vector. Loops catch this often, so it is cheaper to make than an `UnknownWordError`."""


class NotReadyError(WordvaneError, RuntimeError):
    """A model lacks the vocabulary or the weights that a call needs."""


class UnsupportedError(WordvaneError, NotImplementedError):
    """gensim can do this, and wordvane cannot."""
