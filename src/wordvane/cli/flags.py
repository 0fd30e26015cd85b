"""Command-line flags made from option dataclasses."""

import dataclasses
import inspect
import types
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from cyclopts import Group, Parameter

from wordvane.options import Options, alternatives, hints

Command = TypeVar("Command", bound=Callable[..., None])


def _flag(name: str, owners: list[type[Options]], group: Group, *, in_all: bool) -> inspect.Parameter:
    fields = [owner.__dataclass_fields__[name] for owner in owners]
    kinds: dict[Any, None] = {}
    by_default = defaultdict(list)
    for owner, field in zip(owners, fields, strict=True):
        kinds |= dict.fromkeys(alternatives(field.metadata["flag"] or hints(owner)[name]))
        by_default[field.default].append(getattr(owner, "name", ""))
    choices = dict.fromkeys(choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind))
    merged = [kind for kind in kinds if get_origin(kind) is not Literal] + ([Literal[*choices]] if choices else [])
    hint: Any = Union[*merged, types.NoneType]
    notes = []
    for default, names in by_default.items():
        whose = "" if in_all and len(by_default) == 1 else ", ".join(names)
        value = "" if default is None or default is False or default == () else "on" if default is True else default
        notes.append(f"{whose or 'default'}: {value}" if value != "" else whose)
    note = "; ".join(filter(None, notes))
    parameter = Parameter(
        help=fields[0].metadata["help"] + (f" ({note})" if note else ""),
        group=group,
        show_default=False,
        show_choices=all(get_origin(kind) is Literal or kind is types.NoneType for kind in kinds),
        negative=f"--no-{name.replace('_', '-')}"
        if bool in kinds and any(field.default is not False for field in fields)
        else (),
    )
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[hint, parameter])


def with_flags(groups: dict[str, Iterable[type[Options]]], without: Iterable[str] = ()) -> Callable[[Command], Command]:
    """Put a flag for each option of the dataclasses in place of a command's `**options`.

    Only the flags that the user gives are passed, so the defaults stay with the dataclasses.
    """

    def decorate(command: Command) -> Command:
        parameters = list(inspect.signature(command).parameters.values())[:-1]
        for title, members in groups.items():
            kinds, group, owners = list(members), Group.create_ordered(title), defaultdict(list)
            for kind in kinds:
                for field in dataclasses.fields(kind):
                    if field.metadata["flag"] is not False and field.name not in without:
                        owners[field.name].append(kind)
            parameters += [_flag(name, own, group, in_all=len(own) == len(kinds)) for name, own in owners.items()]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate
