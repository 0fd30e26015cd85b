"""Options as frozen dataclasses, from which flags, help, validation and saved settings all follow."""

import dataclasses
import difflib
import inspect
import math
import numbers
import operator
import os
import textwrap
import types
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, Union, get_args, get_origin, get_type_hints

from wordvane.errors import WordvaneError

_BOUNDS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}
_DESCRIPTIONS = {int: "a whole number", float: "a finite number", bool: "True or False", str: "text", Path: "a path"}
_REFUSED = object()
_HELP_WIDTH = 110
# What to write in place of gensim's arguments.
_FROM_GENSIM = {
    **dict.fromkeys(("vector_size", "size", "num_topics"), "dim"),
    **dict.fromkeys(("sentences", "corpus_file", "corpus_iterable"), "the first argument"),
    **dict.fromkeys(("max_final_vocab", "max_vocab_size"), "max_words"),
    **dict.fromkeys(("iter", "passes"), "epochs"),
    "sg": 'method="skipgram" or method="cbow"',
    "hs": 'objective="hierarchical"',
    "alpha": "learning_rate",
    "min_alpha": "learning_rate alone, which falls to nearly 0 by itself",
    "workers": "threads",
    "ns_exponent": "negative_exponent",
    "shrink_windows": "fixed_window, its opposite",
    "min_n": "shortest_ngram, with subwords=True",
    "max_n": "longest_ngram, with subwords=True",
    "bucket": "buckets, with subwords=True",
    "callbacks": "callback, a function of the model",
    "compute_loss": "the model's losses, which are always kept",
}

Function = TypeVar("Function", bound=Callable[..., Any])


def option(default: object, help: str, *, flag: object = None, **bounds: float) -> Any:  # noqa: A002
    """Declare an option. `bounds` are at_least, above, at_most and below.

    `flag` is its type on the command line where that differs from its annotation, or False for none. A switch that
    is off by default, but that a preset turns on, says `flag=bool` to get its --no- form.
    """
    return dataclasses.field(default=default, metadata={"help": help, "flag": flag, "bounds": bounds})


def spelled(name: str) -> str:
    """An option's name for a message that both Python and the command line show."""
    return f"{name} (--{name.replace('_', '-')})"


hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def alternatives(hint: object) -> tuple[Any, ...]:
    if isinstance(hint, types.UnionType):
        return hint.__args__
    return get_args(hint) if get_origin(hint) is Union else (hint,)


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
    if (value is None and types.NoneType in kinds) or (type(value) in (bool, int, str) and type(value) is kinds[0]):
        result: object = value  # most options are so, and short calls check dozens
    else:
        result = next((made for kind in kinds if (made := _convert(value, kind)) is not _REFUSED), _REFUSED)
    if result is _REFUSED:
        wanted = " or ".join(_describe(kind) for kind in kinds if kind is not types.NoneType)
        raise WordvaneError(f"{spelled(name)} must be {wanted}, not {value!r}.")
    for bound, limit in bounds.items():
        if isinstance(result, int | float) and not _BOUNDS[bound](result, limit):
            raise WordvaneError(f"{spelled(name)} must be {bound.replace('_', ' ')} {limit:,}, not {value!r}.")
    return result


class _NoSuchKeyword(WordvaneError, TypeError):  # noqa: N818
    """Python's own error for an unknown keyword is a TypeError."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """The base of every group of options. None means "choose for me" unless the help says otherwise."""

    def __new__(cls, *_: object, **given: object) -> Self:
        known = cls.names()
        refuse_rest({name: None for name in given if name not in known}, cls.__name__, known, _NoSuchKeyword)
        return super().__new__(cls)

    def __init_subclass__(cls) -> None:
        """List the options in the docstring. `dataclass` has not run yet, so the class's own are still fields."""
        super().__init_subclass__()
        fields = {field.name: field for field in dataclasses.fields(cls)}
        fields |= {name: field for name, field in vars(cls).items() if isinstance(field, dataclasses.Field)}
        lines = [_entry(name, _help_of(field)) for name, field in fields.items()]
        if cls.__doc__ and lines:
            cls.__doc__ = "\n".join([inspect.cleandoc(cls.__doc__), "", "Args:", *lines])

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


def refuse_rest(
    given: Mapping[str, object], owner: str, known: Iterable[str], error: type[WordvaneError] = WordvaneError
) -> None:
    """Raise for an option that nothing took, since it would be ignored."""
    for name in given:
        names = list(known)
        if name in _FROM_GENSIM:
            advice = f" That is gensim's name: use {_FROM_GENSIM[name]}."
        else:
            advice = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, names, 1, 0.75))
        raise error(f"{owner} has no option {spelled(name)}.{advice} Its options are: {', '.join(names)}.")


def owners_by_option(groups: Iterable[type[Options]]) -> dict[str, list[type[Options]]]:
    """Each option's name, with the dataclasses that declare it."""
    owners = defaultdict(list)
    for group in groups:
        for name in group.names():
            owners[name].append(group)
    return dict(owners)


def _help_of(field: dataclasses.Field[Any]) -> str:
    is_unset = field.default is None or field.default is False or field.default == ()
    default = "on" if field.default is True else field.default
    return str(field.metadata["help"]) + ("" if is_unset else f" Default: {default}.")


def explain_option(name: str, owners: list[type[Options]], *, name_methods: bool = True) -> str:
    """An option's help and default: those of each method that declares it, or else of its first owner."""
    methods = defaultdict(list)
    for owner in owners:
        methods[_help_of(owner.__dataclass_fields__[name])].append(getattr(owner, "name", ""))
    if not name_methods or not hasattr(owners[0], "name"):
        return next(iter(methods))
    return " ".join(f"[{', '.join(names)}] {text}" for text, names in methods.items())


def _entry(name: str, text: str) -> str:
    line = f"    {name}: {text}"
    return line if len(line) <= _HELP_WIDTH else textwrap.fill(line, _HELP_WIDTH, subsequent_indent=" " * 8)


def takes_options(*groups: type[Options], without: Iterable[str] = ()) -> Callable[[Function], Function]:
    """Show the options of these dataclasses in place of a function's `**options`, for `help()` and notebooks.

    Editors and mypy read them from `keywords.pyi`, which `make keywords` writes from the same declarations.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        parameters = dict(list(signature.parameters.items())[:-1])
        options = {name: owners for name, owners in owners_by_option(groups).items() if name not in without}
        for name, owners in options.items():
            defaults = {owner.__dataclass_fields__[name].default for owner in owners}
            default = defaults.pop() if len(defaults) == 1 else None
            parameters[name] = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        entries = "\n".join(_entry(name, explain_option(name, owners)) for name, owners in options.items())
        function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n\nKeyword Args:\n{entries}"
        vars(function).update(__signature__=signature.replace(parameters=[*parameters.values()]), options=options)
        return function

    return decorate
