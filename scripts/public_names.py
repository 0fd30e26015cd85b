"""The public names and their members, which the reference shows and which must have docstrings."""

import functools
import inspect

import wordvane
from wordvane.methods.registry import METHODS
from wordvane.training.model import Method

_FOR_USERS = {"weighted_counts"}


@functools.cache
def public():
    """The names of `wordvane`, and the classes of the models that `train` returns, by their import paths."""
    exported = {f"wordvane.{name}": getattr(wordvane, name) for name in dir(wordvane) if not name.startswith("_")}
    names = {name: value for name, value in exported.items() if callable(value)}
    for kind in [method.model_type for method in METHODS.values()]:
        if kind not in names.values():
            names[f"{kind.__module__}.{kind.__name__}"] = kind
    return names


def public_bases(kind):
    return [base for base in kind.__mro__[1:] if base in public().values()]


def members(kind):
    """The methods and properties of a class, except those that a public base class already shows."""
    shown = {owner for base in public_bases(kind) for owner in base.__mro__}
    owners = [owner for owner in kind.__mro__ if owner.__module__.startswith("wordvane") and owner not in shown]
    found = [name for owner in owners for name, value in vars(owner).items() if _is_member(name, value)]
    if issubclass(kind, Method):  # its other members are for `train` to call
        found = [name for name in found if name in _FOR_USERS]
    return list(dict.fromkeys(found))


def _is_member(name, value):
    kinds = property | functools.cached_property | classmethod | staticmethod
    return not name.startswith("_") and (inspect.isfunction(value) or isinstance(value, kinds))


def _section_of(value):
    if not inspect.isclass(value):
        return "Functions"
    kinds = {wordvane.Vectors: "Vectors and models", Method: "Training methods", Exception: "Errors"}
    return next((title for kind, title in kinds.items() if issubclass(value, kind)), "Other classes")


def sections():
    titles = ["Functions", "Vectors and models", "Other classes", "Training methods", "Errors"]
    return {title: {name: value for name, value in public().items() if _section_of(value) == title} for title in titles}
