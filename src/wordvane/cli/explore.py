"""wordvane plot and explore."""

import os
import sys
import threading
import webbrowser
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from wordvane.api.files import as_vectors
from wordvane.cli.flags import check_output, with_load_flags
from wordvane.cli.labels import NO_LABELS, LabelFlags
from wordvane.cli.output import print_note
from wordvane.cli.query import ModelFile
from wordvane.errors import WordvaneError
from wordvane.explore.figures import figure_format, save_figure
from wordvane.explore.plots import named_vectors, plot_analogies, plot_loss, plot_map, split_pair
from wordvane.explore.projection import Projection
from wordvane.explore.server import USUAL_PORTS, Server
from wordvane.progress import is_terminal


@with_load_flags
def plot(
    model: ModelFile,
    /,
    *words: Annotated[str, Parameter(help="The words to map. Default: the commonest.")],
    output: Annotated[Path, Parameter(alias="-o", help="The picture to write: .png, .svg or .pdf.")],
    method: Annotated[Projection | None, Parameter(help="How the map is made. Default: pca.")] = None,
    topn: Annotated[int | None, Parameter(help="Neighbours of each word; with no words, how many to map.")] = None,
    seed: Annotated[int | None, Parameter(help="The seed of t-SNE.")] = None,
    analogies: Annotated[bool, Parameter(negative=(), help="Draw arrows: the words are pairs, as take:taken.")] = False,
    loss: Annotated[
        bool, Parameter(negative=(), help="Draw the loss curve. More models may follow the first.")
    ] = False,
    title: Annotated[str | None, Parameter(help="The heading.")] = None,
) -> None:
    given = {"method": method, "topn": topn, "seed": seed}
    map_options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if analogies + loss + bool(map_options) > 1:
        raise WordvaneError("Choose one plot: --analogies, --loss, or the map, which has --method, --topn and --seed.")
    models = [model, *map(Path, words)] if loss else [model]
    figure_format(output)
    check_output(output, models)
    if loss:
        figure = plot_loss(models, title=title)
    elif analogies:
        vectors = as_vectors(model)
        pairs = [[vectors.as_key(word) for word in split_pair(pair)] for pair in words]
        figure = plot_analogies(vectors, pairs, title=title)
    else:
        vectors = as_vectors(model)
        figure = plot_map(vectors, [vectors.as_key(word) for word in words] or None, title=title, **map_options)
    save_figure(figure, output)


def _someone_is_watching() -> bool:
    """Without a desktop, `webbrowser` would start a text browser over this terminal."""
    desktop = sys.platform in ("darwin", "win32") or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
    return desktop and is_terminal(sys.stdout)


@with_load_flags
def explore(
    model: ModelFile,
    other: Annotated[Path | None, Parameter(help="A second file, to show beside the first.")] = None,
    /,
    *,
    port: Annotated[
        int | None, Parameter(help=f"The port, or 0 for any. Default: the first free one from {USUAL_PORTS[0]}.")
    ] = None,
    browser: Annotated[bool, Parameter(help="Open the page, if run from a terminal on a desktop.")] = True,
    labels: LabelFlags = NO_LABELS,
) -> None:
    models = named_vectors([model, other] if other else [model])
    titles = {key: title for vectors in models.values() for key, title in labels.read(vectors).items()}
    server = Server(models, labels=titles, port=port)
    with suppress(KeyboardInterrupt), ExitStack() as stack:  # Ctrl-C is the usual way to stop, so not a failure
        print(server.url, flush=True)
        print_note("Open that address in a browser on this machine. Press Ctrl-C to stop.")
        if browser and _someone_is_watching():
            page = stack.enter_context(server.launch_page())
            threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        server.run()
