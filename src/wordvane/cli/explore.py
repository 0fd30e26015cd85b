"""wordvane explore."""

import os
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wordvane.cli.output import print_note
from wordvane.cli.query import ModelFile
from wordvane.explore.server import USUAL_PORTS, Server
from wordvane.progress import is_terminal


def _someone_is_watching() -> bool:
    """Without a desktop, `webbrowser` would start a text browser over this terminal."""
    desktop = sys.platform in ("darwin", "win32") or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
    return desktop and is_terminal(sys.stdout)


def explore(
    model: ModelFile,
    other: Annotated[Path | None, Parameter(help="A second file, to show beside the first.")] = None,
    /,
    *,
    port: Annotated[
        int | None, Parameter(help=f"The port, or 0 for any. Default: the first free one from {USUAL_PORTS[0]}.")
    ] = None,
    browser: Annotated[bool, Parameter(help="Open the page, if run from a terminal on a desktop.")] = True,
) -> None:
    server = Server([model, other] if other else [model], port=port)
    with suppress(KeyboardInterrupt):  # the usual way to stop, so not a failure
        print(server.url, flush=True)
        print_note("Open that address in a browser on this machine. Press Ctrl-C to stop.")
        if browser and _someone_is_watching():
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.run()
