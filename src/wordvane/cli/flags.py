"""What commands share: flags made from option dataclasses, and checks on the paths that they are given."""

import functools
import inspect
import types
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

from cyclopts import Group, Parameter

from wordvane.api.files import loading_with
from wordvane.errors import WordvaneError
from wordvane.formats.reading import LoadOptions
from wordvane.options import Options, alternatives, explain_option, hints, owners_by_option
from wordvane.storage import check_apart, check_writable
from wordvane.tables import check_table_name
from wordvane.text.files import find_files

Command = TypeVar("Command", bound=Callable[..., None])

_LOAD_FLAGS = {"encoding": "model_encoding"}


def _flag(name: str, owners: list[type[Options]], group: Group, text: str | None) -> inspect.Parameter:
    """A flag that takes the values of all its owners. Without a `text` it is left out of the help."""
    fields = [owner.__dataclass_fields__[name] for owner in owners]
    kinds: dict[Any, None] = {}
    for owner, field in zip(owners, fields, strict=True):
        kinds |= dict.fromkeys(alternatives(field.metadata["flag"] or hints(owner)[name]))
    choices = dict.fromkeys(choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind))
    merged = [kind for kind in kinds if get_origin(kind) is not Literal] + ([Literal[*choices]] if choices else [])
    hint: Any = Union[*merged, types.NoneType]
    can_turn_off = bool in kinds and any(field.default is not False or field.metadata["flag"] for field in fields)
    parameter = Parameter(
        help=text,
        show=text is not None,
        group=group,
        show_default=False,
        show_choices=all(get_origin(kind) is Literal or kind is types.NoneType for kind in kinds),
        negative=f"--no-{name.replace('_', '-')}" if can_turn_off else (),
    )
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[hint, parameter])


def with_flags(
    groups: Mapping[str, Iterable[type[Options]]], without: Iterable[str] = (), *, shown: Collection[str] | None = None
) -> Callable[[Command], Command]:
    """Put a flag for each option of the dataclasses in place of a command's `**options`.

    Only the flags that the user gives are passed, so the defaults stay with the dataclasses.

    Args:
        groups: the dataclasses, by the heading that they have in the help.
        without: options that get no flag.
        shown: the only options that the help lists, each as its first owner explains it. Default: all.
    """

    def decorate(command: Command) -> Command:
        parameters = list(inspect.signature(command).parameters.values())[:-1]
        for title, members in groups.items():
            kinds, group = list(members), Group.create_ordered(title)
            for name, owners in owners_by_option(kinds).items():
                if name not in without and owners[0].__dataclass_fields__[name].metadata["flag"] is not False:
                    text = explain_option(name, owners, name_methods=shown is None and len(kinds) > 1)
                    parameters.append(_flag(name, owners, group, text if shown is None or name in shown else None))
        return _with_parameters(command, parameters)

    return decorate


def _with_parameters(command: Command, parameters: list[inspect.Parameter]) -> Command:
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def with_load_flags(command: Command, *, show: bool = True) -> Command:
    """Add the options of `load`, for every file of vectors that the command opens with `as_vectors`.

    The encoding is `--model-encoding`, and also `--encoding` unless that is taken by a text that the command reads.
    """
    parameters = inspect.signature(command).parameters
    fields, group = LoadOptions.__dataclass_fields__, Group.create_ordered("Loading vectors")
    names = {_LOAD_FLAGS.get(name, name): name for name, field in fields.items() if field.metadata["flag"] is not False}
    flags = [
        _flag(name, [LoadOptions], group, explain_option(name, [LoadOptions]) if show else None).replace(name=flag)
        for flag, name in names.items()
    ]

    if "encoding" not in parameters:
        flags = [
            flag.replace(annotation=Annotated[flag.annotation, Parameter(alias="--encoding")])
            if flag.name == _LOAD_FLAGS["encoding"]
            else flag
            for flag in flags
        ]

    @functools.wraps(command)
    def loading(*arguments: Any, **options: Any) -> None:
        with loading_with({name: options.pop(flag) for flag, name in names.items() if flag in options}):
            command(*arguments, **options)

    return cast(Command, _with_parameters(loading, [*parameters.values(), *flags]))


CorpusPath = Annotated[str, Parameter(help="Files, folders or globs, compressed or not; - for standard input.")]


def corpus_files(patterns: Sequence[str]) -> list[Path]:
    if not patterns:
        raise WordvaneError("Name the text to read: a file, a folder, a glob, or - for standard input.")
    return find_files(patterns)


def check_output(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    check_writable(output)
    check_apart(output, inputs)


def check_table_output(output: Path | None, inputs: Iterable[Path]) -> None:
    """The same for a table of results, if one is asked for."""
    if output:
        check_table_name(output)
        check_output(output, inputs)
