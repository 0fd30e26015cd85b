"""What all plots share: their style, the placing of labels so that none overlap, and saving."""

import io
import warnings
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvane.arrays import Array
from wordvane.errors import WordvaneError, import_extra
from wordvane.storage import PathLike, atomic_write
from wordvane.text.tokenizer import visible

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

# The sides to try, best first, and the gaps to try, in points. A label past the first gap gets a leader line.
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)])
_GAPS = np.array([4.5, 11, 19, 28, 40])
_DOT, _MARGIN = 2.5, 1.0


def label(word: object, longest: int = 40) -> str:
    """A user's word, shortened and escaped so that Matplotlib draws it literally, and `$x$` not as mathematics."""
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
    """Give the axes a title in the shared style."""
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
    """Write PNG, SVG or PDF, by the file's suffix. An earlier file stays whole until the new one is.

    Args:
        figure: what a plotting function returned.
        path: the file to write.
    """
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


def _overlaps(boxes: Array, others: Array) -> Array:
    """For each box (left, bottom, right, top), whether it meets any of the others."""
    (left, bottom, right, top), theirs = boxes.T[:, :, None], others.T
    return np.asarray(((left < theirs[2]) & (bottom < theirs[3]) & (right > theirs[0]) & (top > theirs[1])).any(axis=1))


def _candidates(point: Array, size: Array) -> tuple[Array, Array]:
    """The boxes that a label could fill, and the spot on each that is nearest its point."""
    sides = np.tile(_SIDES, (len(_GAPS), 1))
    anchors = point + sides / np.linalg.norm(sides, axis=1, keepdims=True) * np.repeat(_GAPS, len(_SIDES))[:, None]
    corners = anchors + (sides - 1) * size / 2
    return np.hstack([corners, corners + size]), anchors


def _near(boxes: Array, spot: Array, reach: Array) -> Array:
    """The only boxes that a label can meet."""
    return np.asarray(boxes[((boxes[:, :2] < spot + reach) & (boxes[:, 2:] > spot - reach)).all(axis=1)])


def _boxes_around(points: Array, radius: float) -> Array:
    return np.hstack([points - radius, points + radius])


def place_labels(
    axes: Any,
    points: Array,
    words: Sequence[object],
    styles: Sequence[dict[str, Any]],
    asked: Container[object],
    lines: Sequence[tuple[int, int]] = (),
) -> int:
    """Label as many points as there is room for, in order, clear of the lines between points. Returns how many.

    Call it last: it fixes the figure's layout.
    """
    figure = axes.figure
    with missing_glyphs("ignore"):
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        pixels = figure.dpi / 72
        spots, frame = axes.transData.transform(points) / pixels, axes.bbox.extents / pixels
        strokes = [_boxes_around(np.linspace(spots[tail], spots[head], 150), 1) for tail, head in lines]
        taken, dots, placed = np.vstack([np.empty((0, 4)), *strokes]), _boxes_around(spots, _DOT), 0
        for point, spot, word, style in zip(points, spots, words, styles, strict=True):
            text = axes.annotate(
                label(word), point, (0, 0), textcoords="offset points", ha="center", va="center", **style
            )
            text.set_fontfamily(fonts())
            size = text.get_window_extent().size / pixels + [2 * _MARGIN, 0]
            (boxes, anchors), reach = _candidates(spot, size), size + _GAPS[-1] + 1
            nearby = _near(taken, spot, reach)
            free = (boxes[:, :2] >= frame[:2]).all(axis=1) & (boxes[:, 2:] <= frame[2:]).all(axis=1)
            free &= ~_overlaps(boxes, nearby)
            leaders = np.linspace(spot, anchors, 8, axis=1)[:, 2:]
            crossed = _overlaps(_boxes_around(leaders[len(_SIDES) :].reshape(-1, 2), 0.5), nearby)
            free[len(_SIDES) :] &= ~crossed.reshape(-1, leaders.shape[1]).any(axis=1)
            clear = free & ~_overlaps(boxes, _near(dots, spot, reach))
            # A word that was asked for by name may cover a dot rather than go unlabelled.
            choices = np.flatnonzero(clear if clear.any() or word not in asked else free)
            if not len(choices):
                text.remove()
                continue
            choice, placed = choices[0], placed + 1
            text.xyann = tuple((boxes[choice, :2] + boxes[choice, 2:]) / 2 - spot)
            taken = np.vstack([taken, boxes[choice]])
            if choice >= len(_SIDES):
                taken = np.vstack([taken, _boxes_around(leaders[choice], 0.5)])
                ends = axes.transData.inverted().transform(np.array([spot, anchors[choice]]) * pixels)
                axes.plot(*ends.T, color=MUTED, linewidth=0.5, alpha=0.6, zorder=1, scalex=False, scaley=False)
    return placed
