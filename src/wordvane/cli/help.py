"""wordvane help: the options that `wordvane train --help` leaves out."""

from typing import Annotated, Any

from cyclopts import App, Parameter

from wordvane.cli.flags import with_flags
from wordvane.cli.train import TOPICS
from wordvane.errors import WordvaneError
from wordvane.methods.registry import METHODS
from wordvane.options import Options

_NAMES = ", ".join([*map(str.lower, TOPICS), *METHODS, "all"])


def help_on(topic: Annotated[str, Parameter(help=f"One of: {_NAMES}.")] = "all", /) -> None:
    groups: dict[str, list[type[Options]]] = {
        f"Options of {name}": [kind] for name, kind in METHODS.items() if topic in (name, "all")
    }
    groups |= {title: kinds for title, kinds in TOPICS.items() if topic in (title.lower(), "all")}
    if not groups:
        raise WordvaneError(f"There is no help on {topic!r}. Name one of: {_NAMES}. For a command, add --help to it.")
    summary = (METHODS[topic].__doc__ or "").partition("\n")[0] if topic in METHODS else ""
    usage = (
        "Usage: wordvane train CORPUS... -o MODEL " + (f"--method {topic} " if topic in METHODS else "") + "[OPTIONS]"
    )
    for title, kinds in groups.items():

        def command(**_: Any) -> None:
            pass

        page = App(
            default_command=with_flags({title: kinds})(command), help=summary, usage=usage, help_format="plaintext"
        )
        page["--help"].show = page["--version"].show = False
        page.help_print([])
        usage = ""
