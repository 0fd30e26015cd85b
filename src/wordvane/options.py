"""Options as frozen dataclasses, from which flags, help, validation and saved settings all follow."""

import dataclasses
import math
import numbers
import operator
import os
import types
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self, Union, get_args, get_origin, get_type_hints

from wordvane.errors import WordvaneError

_BOUNDS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}
_DESCRIPTIONS = {int: "a whole number", float: "a finite number", bool: "True or False", str: "text", Path: "a path"}
_REFUSED = object()


def option(default: object, help: str, *, flag: object = None, **bounds: float) -> Any:  # noqa: A002
    """Declare an option. `bounds` are at_least, above, at_most and below.

    `flag` is its type on the command line where that differs from its annotation, or False for none.
    """
    return dataclasses.field(default=default, metadata={"help": help, "flag": flag, "bounds": bounds})


def spelled(name: str) -> str:
    """An option's name for a message that both Python and the command line show."""
    return f"{name} (--{name.replace('_', '-')})"


hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def alternatives(hint: object) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, types.UnionType) else (hint,)


def _convert(value: Any, hint: Any) -> object:
    if get_origin(hint) is Literal:
        return value if isinstance(value, str) and value in get_args(hint) else _REFUSED
    if hint in (int, float):
        number = isinstance(value, numbers.Integral if hint is int else numbers.Real) and not isinstance(value, bool)
        return hint(value) if number and (hint is int or math.isfinite(value)) else _REFUSED
    if hint is Path:
        return Path(os.path.expanduser(value)) if isinstance(value, str | os.PathLike) else _REFUSED  # noqa: PTH111
    if get_origin(hint) is tuple:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(value) if several else (value,) if isinstance(value, str) else _REFUSED
    return value if isinstance(value, get_origin(hint) or hint) else _REFUSED


def _describe(hint: Any) -> str:
    if get_origin(hint) is Literal:
        return " or ".join(map(repr, get_args(hint)))
    if get_origin(hint) is tuple:
        return "a list"
    return _DESCRIPTIONS.get(hint, f"a {(get_origin(hint) or hint).__name__}")


def checked(name: str, value: object, hint: object, **bounds: float) -> Any:
    """The value as a plain instance of `hint`, or an error that says what the option takes."""
    kinds = alternatives(hint)
    result = next((made for kind in kinds if (made := _convert(value, kind)) is not _REFUSED), _REFUSED)
    if result is _REFUSED:
        wanted = " or ".join(_describe(kind) for kind in kinds if kind is not types.NoneType)
        raise WordvaneError(f"{spelled(name)} must be {wanted}, not {value!r}.")
    for bound, limit in bounds.items():
        if isinstance(result, int | float) and not _BOUNDS[bound](result, limit):
            raise WordvaneError(f"{spelled(name)} must be {bound.replace('_', ' ')} {limit:,}, not {value!r}.")
    return result


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """The base of every group of options. None means "choose for me" unless the help says otherwise."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            hint, bounds = hints(type(self))[field.name], field.metadata["bounds"]
            object.__setattr__(self, field.name, checked(field.name, getattr(self, field.name), hint, **bounds))

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def own(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Remove this group's options from `given`, and return them."""
        return {name: given.pop(name) for name in cls.names() if name in given}

    @classmethod
    def take(cls, given: dict[str, Any]) -> Self:
        return cls(**cls.own(given))

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.names()}


def refuse_rest(given: Mapping[str, object], owner: str, known: Iterable[str]) -> None:
    """An option that nothing took would be ignored, so it is an error."""
    for name in given:
        raise WordvaneError(f"{owner} has no option {spelled(name)}. Its options are: {', '.join(known)}.")
