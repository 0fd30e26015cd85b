"""The style that all plots share, and how they are saved."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordvane.errors import WordvaneError, import_extra
from wordvane.storage import PathLike, atomic_write
from wordvane.text.showing import visible

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, MUTED, GRID = "#1d2430", "#667085", "#e4e7ec"
# Okabe and Ito's hues, which stay apart for colour-blind readers, darkened to be read as text on white.
COLOURS = ("#0068a5", "#c85200", "#00805e", "#b0548a", "#9a6b00", "#3d8fc0", "#6a51a3", "#4d4d4d")

_FORMATS = ("png", "svg", "pdf")
_FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Hiragino Sans", "Microsoft YaHei", "Malgun Gothic"),
    *("WenQuanYi Zen Hei", "Noto Sans Devanagari", "Noto Sans Thai", "Nirmala UI", "Arial Unicode MS"),
)


def label(word: object, longest: int = 40) -> str:
    """A user's word or name as Matplotlib must be given it to draw it as it is: `$x$` is not mathematics."""
    text = visible(str(word))
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")


@cache
def fonts() -> list[str]:
    """Matplotlib's own font, then those installed here for the scripts that it lacks. Pass it as `fontfamily`."""
    installed = import_extra("matplotlib.font_manager", "explore").get_font_names()
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed)]


def _as_png(figure: "Figure") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()


def new_figure(
    width: float = 8, height: float = 5, *, rows: int = 1, columns: int = 1, **subplots: Any
) -> tuple["Figure", Any]:
    """A figure, in inches, and its axes as `Figure.subplots` gives them. It needs no screen and no pyplot."""
    figure = import_extra("matplotlib.figure", "explore").Figure((width, height), 110, layout="constrained")
    import_extra("matplotlib.backends.backend_agg", "explore").FigureCanvasAgg(figure)
    figure._repr_png_ = lambda: _as_png(figure)  # a notebook then shows it, even before pyplot is imported
    figure.set_facecolor("white")
    figure.get_layout_engine().set(w_pad=0.12, h_pad=0.12)
    panels = figure.subplots(rows, columns, **subplots)
    for axes in figure.axes:
        axes.set(facecolor="white", axisbelow=True)
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GRID)
        axes.tick_params(color=GRID, labelcolor=MUTED, labelsize=9, labelfontfamily=fonts())
        axes.xaxis.label.set(color=MUTED, size=10)
        axes.yaxis.label.set(color=MUTED, size=10)
    return figure, panels


def set_title(axes: Any, title: str) -> None:
    axes.set_title(title, loc="left", color=INK, fontsize=12, fontweight="bold", fontfamily=fonts(), pad=10)


def figure_format(path: PathLike) -> str:
    """The format that a file's name stands for. Call it before the work, to fail early."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in _FORMATS:
        raise WordvaneError(f"The name {path} does not tell the format. End it in .png, .svg or .pdf.")
    return suffix


@contextmanager
def missing_glyphs(action: Any) -> Iterator[None]:
    """Treat Matplotlib's warnings about characters that no font has as "ignore" or "error"."""
    with warnings.catch_warnings():
        warnings.filterwarnings(action, r"Glyph \d+ .*missing from")
        yield


def save_figure(figure: "Figure", path: PathLike) -> None:
    """Write PNG, SVG or PDF, by the file's suffix. An earlier file stays whole until the new one is."""
    kind = figure_format(path)
    # An SVG holds its words as text, which the viewer's fonts draw.
    style = import_extra("matplotlib", "explore").rc_context({"svg.fonttype": "none"})
    with atomic_write(path) as temporary, style, missing_glyphs("ignore" if kind == "svg" else "error"):
        try:
            figure.savefig(temporary, format=kind, dpi=160)
        except UserWarning as warning:
            raise WordvaneError(
                f"No font here can draw every word: {warning} Save as .svg, or install the Noto Sans fonts."
            ) from warning
