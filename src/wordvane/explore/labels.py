"""Write words beside their points so that none covers another."""

from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from wordvane.arrays import Array
from wordvane.explore.figures import MUTED, fonts, label, missing_glyphs

# The sides to try, best first, and the gaps to try, in points. A label past the first gap gets a leader line.
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)])
_GAPS = np.array([4.5, 11, 19, 28, 40])
_DOT, _MARGIN = 2.5, 1.0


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


def _specks(points: Array, radius: float) -> Array:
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
        strokes = [_specks(np.linspace(spots[tail], spots[head], 150), 1) for tail, head in lines]
        taken, dots, placed = np.vstack([np.empty((0, 4)), *strokes]), _specks(spots, _DOT), 0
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
            crossed = _overlaps(_specks(leaders[len(_SIDES) :].reshape(-1, 2), 0.5), nearby)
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
                taken = np.vstack([taken, _specks(leaders[choice], 0.5)])
                ends = axes.transData.inverted().transform(np.array([spot, anchors[choice]]) * pixels)
                axes.plot(*ends.T, color=MUTED, linewidth=0.5, alpha=0.6, zorder=1, scalex=False, scaley=False)
    return placed
