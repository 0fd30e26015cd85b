"""A comparison as small bar charts: one for each test, then overlap, time and size."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from wordvane.evaluation.comparison import Comparison, shown_amount
from wordvane.evaluation.scores import Interval, Score
from wordvane.explore.figures import COLOURS, GRID, INK, MUTED, fonts, label, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_COLUMNS = 3
_NEUTRAL = "#98a2b3"


class _Bar(NamedTuple):
    value: float
    text: str
    interval: Interval | None = None


class _Panel(NamedTuple):
    title: str
    unit: str
    bars: list[_Bar | None]  # for each model
    baseline: float | None = None


def _score_bar(score: Score | None) -> _Bar | None:
    if score is None or score.value is None:
        return None
    return _Bar(score.value, score.shown(score.value), score.interval)


def _panels(comparison: Comparison) -> Iterator[_Panel]:
    entries, first = comparison.entries, comparison.entries[0]
    for name, score in first.scores.items():
        unit = f"{score.measure}, {score.coverage:.0%} covered" + ("; dashed: baseline" if score.baseline else "")
        yield _Panel(label(name), unit, [_score_bar(entry.scores.get(name)) for entry in entries], score.baseline)
    figures = {
        ("Neighbours in common", f"with {label(first.name)}", "{:.0%}".format): [
            comparison.overlap[first.name].get(entry.name) for entry in entries
        ],
        ("Training time", "seconds", shown_amount): [entry.seconds for entry in entries],
        ("Size", "megabytes of vectors", shown_amount): [entry.megabytes for entry in entries],
    }
    for (title, unit, shown), values in figures.items():
        if any(value is not None for value in values):
            yield _Panel(title, unit, [None if value is None else _Bar(value, shown(value)) for value in values])


def _draw(axes: Any, panel: _Panel, colours: list[str]) -> None:
    ends = [end for bar in panel.bars if bar for end in (bar.value, *(bar.interval or ()))] + [0, panel.baseline or 0]
    span = max(ends) - min(ends) or 1
    for place, (bar, colour) in enumerate(zip(panel.bars, colours, strict=True)):
        end = 0.0
        if bar:
            axes.barh(place, bar.value, 0.66, color=colour, alpha=0.85)
            end = max(0, bar.value, *(bar.interval or ()))
        if bar and bar.interval:
            axes.plot(bar.interval, [place, place], color=INK, linewidth=1.1, solid_capstyle="butt")
        ground = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        text, ink = (bar.text, INK) if bar else ("n/a", MUTED)
        axes.text(end + 0.025 * span, place, text, va="center", size=9, color=ink, bbox=ground)
    if panel.baseline:
        axes.axvline(panel.baseline, color=INK, linewidth=0.9, linestyle=(0, (3, 2)))
    axes.axvline(0, color=GRID, linewidth=1, zorder=0)
    axes.set(xlim=(1.08 * min(ends), max(ends) + 0.24 * span), xticks=[])
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.tick_params(length=0, labelcolor=INK)
    axes.set_title(panel.title, loc="left", color=INK, size=11, weight="bold", fontfamily=fonts(), pad=19)
    style = {"textcoords": "offset points", "size": 8.5, "color": MUTED, "fontfamily": fonts()}
    axes.annotate(panel.unit, (0, 1), (0, 5), "axes fraction", **style)


def plot_comparison(comparison: Comparison) -> "Figure":
    """Draw the table of `compare`. A line across a bar's end is its 95% interval."""
    panels, entries = list(_panels(comparison)), comparison.entries
    names = [label(entry.name) for entry in entries]
    rows = math.ceil(len(panels) / _MOST_COLUMNS)
    columns = math.ceil(len(panels) / rows)
    width, height = 3.1 * columns + 0.08 * max(map(len, names)) + 0.3, rows * (0.75 + 0.27 * len(names)) + 0.45
    figure, grid = new_figure(width, height, rows=rows, columns=columns, sharey=True, squeeze=False)
    colours = [COLOURS[place % len(COLOURS)] if entry.vectors else _NEUTRAL for place, entry in enumerate(entries)]
    for axes, panel in zip(grid.flat, panels, strict=False):
        _draw(axes, panel, colours)
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    grid[0, 0].set_yticks(range(len(names)), names)
    grid[0, 0].set_ylim(len(names) - 0.5, -0.5)
    note = f"On the {comparison.shared_words:,} words that the models share."
    note += " Lines are 95% intervals." if entries[0].scores else ""
    figure.supxlabel(note, x=0.99, ha="right", size=8.5, color=MUTED)
    return figure
