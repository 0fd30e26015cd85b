"""Matplotlib figures: a map of words, analogy arrows, the loss curve and a comparison of models."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wordvane.api.files import as_vectors
from wordvane.arrays import Array
from wordvane.errors import WordvaneError
from wordvane.evaluation.comparison import Comparison, Entry, shown_amount
from wordvane.evaluation.scores import Interval, Score
from wordvane.explore import projection
from wordvane.explore.figures import COLOURS, GRID, INK, MUTED, fonts, label, new_figure, place_labels, set_title
from wordvane.options import checked
from wordvane.storage import PathLike
from wordvane.text.tokenizer import Key
from wordvane.vectors.search import unit
from wordvane.vectors.vectors import Vectors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Source = Vectors | PathLike
Sources = Source | Iterable[Source] | Mapping[str, Source]

Words = Key | Iterable[Key] | Mapping[str, Iterable[Key]]

MOST_POINTS = 2000
MOST_ARROWS = 50
_COMMON_WORDS = 150

_MOST_COLUMNS = 3
_NEUTRAL = "#98a2b3"


def named_vectors(sources: Sources) -> dict[str, Vectors]:
    """Load the sources, and name each as given, or after its file or method. All names differ."""
    if isinstance(sources, Mapping):
        return {str(name): as_vectors(source) for name, source in sources.items()}
    listed = [sources] if isinstance(sources, Vectors | str | os.PathLike) else list(sources)
    short = [s.describe().get("method", "vectors") if isinstance(s, Vectors) else Path(s).stem for s in listed]
    full = [name if isinstance(s, Vectors) else os.fspath(s) for name, s in zip(short, listed, strict=True)]
    numbered = [f"{name} ({place})" for place, name in enumerate(short, 1)]
    names = next(names for names in (short, full, numbered) if len(set(names)) == len(names))
    return dict(zip(names, map(as_vectors, listed), strict=True))


def _listed(words: Key | Iterable[Key]) -> list[Key]:
    return [words] if isinstance(words, str) or not isinstance(words, Iterable) else list(words)


def _spelling(vectors: Vectors, word: Key) -> Key:
    row = vectors.find(word)
    return word if row is None else vectors.keys[row]


def common_words(vectors: Vectors, count: int) -> list[Key]:
    """The commonest words, or without counts the first."""
    if vectors.counts is None:
        return vectors.keys.at(range(min(count, len(vectors))))
    return vectors.keys.at(np.argsort(-vectors.counts, kind="stable")[:count].tolist())


def _check_size(count: int) -> None:
    if not 2 <= count <= MOST_POINTS:
        raise WordvaneError(
            f"A map shows 2 to {MOST_POINTS:,} words, not {count:,}. Change the words or topn (--topn)."
        )


def _colours(vectors: Vectors, groups: list[list[Key]], topn: int) -> dict[Key, str]:
    """Each word to draw with its group's colour: the words asked for, then their neighbours, nearest first."""
    colours: dict[Key, str] = {}
    for group, colour in zip(groups, itertools.cycle(COLOURS)):
        for word in group:
            colours.setdefault(word, colour)
    if topn:
        _check_size(len(colours) * (1 + min(topn, len(vectors) - 1)))
        rankings = zip(colours, vectors.most_similar_each(list(colours), topn=topn), strict=True)
        near = [(score, other, word) for word, ranking in rankings for other, score in ranking]
        for _, other, word in sorted(near, key=lambda found: -found[0]):
            colours.setdefault(other, colours[word])
    return colours


def _canvas(points: Array, title: str, width: float, height: float, margin: float) -> tuple["Figure", Any]:
    """Axes with no scale, since only distances mean anything."""
    figure, axes = new_figure(width, height)
    set_title(axes, title)
    axes.set(xticks=[], yticks=[], xlabel=" ")
    axes.spines[:].set(visible=True, color=GRID)
    reach = np.maximum(np.ptp(points, axis=0), np.ptp(points, axis=0).max() / 10 or 1) * (0.5 + margin)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    axes.set(xlim=middle[0] + reach[0] * np.array([-1, 1]), ylim=middle[1] + reach[1] * np.array([-1, 1]))
    return figure, axes


def _caption(axes: Any, text: str, labelled: int, words: int) -> None:
    rest = f" {labelled:,} of {words:,} words have room for a label." if labelled < words else ""
    axes.set_xlabel(text + rest, loc="left", fontsize=9, labelpad=6)


def plot_map(
    vectors: Source,
    words: Words | None = None,
    *,
    method: projection.Projection = "pca",
    topn: int | None = None,
    seed: int = 1,
    title: str | None = None,
) -> "Figure":
    """Draw a map on which similar words lie together.

    Args:
        vectors: `Vectors`, or a file of them.
        words: those to draw, or a dict of named groups of them. Default: the commonest.
        method: "pca" or "tsne".
        topn: how many neighbours to add for each word (default: none, or some if there are under five words).
            Without `words`, how many of the commonest to draw (default: 150).
        seed: the seed of t-SNE.
        title: the heading.

    Examples:
        >>> import wordvane
        >>> vectors = wordvane.Vectors(["cat", "dog", "car"], [[1.0, 0.1], [0.9, 0.3], [0.0, 1.0]])
        >>> figure = wordvane.plot_map(vectors, title="Pets and cars")
        >>> figure.axes[0].get_title(loc="left")
        'Pets and cars'
    """
    loaded, topn = as_vectors(vectors), checked("topn", topn, int | None, at_least=0)
    method, seed = checked("method", method, projection.Projection), checked("seed", seed, int, at_least=0)
    asked: set[Key] = set()
    if words is None:
        _check_size(min(count := _COMMON_WORDS if topn is None else topn, len(loaded)))
        colours = dict.fromkeys(common_words(loaded, count), COLOURS[0])
        heading = "The first words" if loaded.counts is None else "The commonest words"
    else:
        given = words.values() if isinstance(words, Mapping) else [words]
        groups = [[_spelling(loaded, word) for word in _listed(group)] for group in given]
        asked = {word for group in groups for word in group}
        if topn is None:
            topn = 48 // len(asked) if 0 < len(asked) < 5 and not isinstance(words, Mapping) else 0
        if topn and not isinstance(words, Mapping):
            groups = [[word] for word in groups[0]]
        colours, heading = _colours(loaded, groups, topn), "Words and their neighbours" if topn else "A map of words"
    _check_size(len(colours))
    if method == "pca":
        points, kept = projection.pca(loaded[list(colours)])
        note = f"PCA, keeping {kept:.0%} of the variance."
    else:
        points, note = projection.tsne(loaded[list(colours)], seed), "t-SNE: only short distances mean much."
    width = float(np.clip(np.sqrt(len(colours)), 8, 14))
    figure, axes = _canvas(points, heading if title is None else label(title, 90), width, width * 0.72, 0.08)
    bold = [bool(topn) and word in asked for word in colours]
    axes.scatter(*points.T, s=np.where(bold, 34, 14), c=list(colours.values()), linewidths=0, alpha=0.85, zorder=2)
    if isinstance(words, Mapping):
        marks = [axes.scatter([], [], s=30, color=colour) for _, colour in zip(words, itertools.cycle(COLOURS))]
        style = {"frameon": False, "handletextpad": 0, "labelcolor": INK, "prop": {"family": fonts(), "size": 10}}
        axes.legend(marks, map(label, words), loc="upper left", bbox_to_anchor=(1, 1), **style)
    one_colour = len(set(colours.values())) == 1
    styles = [
        {"color": INK if one_colour else colour, **({"fontweight": "bold", "size": 11} if heavy else {"size": 9})}
        for colour, heavy in zip(colours.values(), bold, strict=True)
    ]
    _caption(axes, note, place_labels(axes, points, list(colours), styles, asked), len(colours))
    return figure


def split_pair(pair: str | Sequence[Key]) -> list[Key]:
    """The two words of `a:b`, or of a tuple."""
    words = _listed(pair.split(":") if isinstance(pair, str) else pair)
    if len(words) != 2:
        raise WordvaneError(f"An arrow joins two words, as in steal:stolen, and {pair!r:.60} is not such a pair.")
    return words


def plot_analogies(vectors: Source, pairs: Iterable[str | Sequence[Key]], *, title: str | None = None) -> "Figure":
    """Draw an arrow for each pair of words.

    The view is the one in which the arrows look most alike, so the caption tells how alike they really are.

    Args:
        vectors: `Vectors`, or a file of them.
        pairs: up to 50 pairs, such as ("steal", "stolen") or "take:taken".
        title: the heading.
    """
    loaded = as_vectors(vectors)
    given = pairs.items() if isinstance(pairs, Mapping) else [pairs] if isinstance(pairs, str) else pairs
    ends = list(dict.fromkeys(tuple(_spelling(loaded, word) for word in split_pair(pair)) for pair in given))
    if not 1 <= len(ends) <= MOST_ARROWS:
        raise WordvaneError(f"Give 1 to {MOST_ARROWS} pairs of words, such as steal:stolen take:taken.")
    words = list(dict.fromkeys(itertools.chain(*ends)))
    rows, arrows = unit(loaded[words]), [(words.index(tail), words.index(head)) for tail, head in ends]
    points = projection.along_arrows(rows, arrows)
    heading = f"{label(ends[0][0])} is to {label(ends[0][1])} as …" if title is None else label(title, 90)
    figure, axes = _canvas(points, heading, 8, float(np.clip(3 + len(ends) * 0.4, 4, 11)), 0.18)
    # Each arrow has the colour of its words, so that the eye keeps to it where two cross.
    shafts = dict(zip(arrows, itertools.cycle(COLOURS)))
    colours = [next(colour for arrow, colour in shafts.items() if place in arrow) for place in range(len(words))]
    axes.scatter(*points.T, s=30, c=colours, linewidths=0, zorder=3)
    shaft = {"arrowstyle": "-|>", "linewidth": 1.1, "shrinkA": 5, "shrinkB": 5, "mutation_scale": 13}
    for (tail, head), colour in shafts.items():
        axes.annotate("", points[head], points[tail], arrowprops={**shaft, "color": colour})
    note = "Seen along the mean arrow."
    if len(arrows) > 1:
        offsets = unit(np.array([rows[head] - rows[tail] for tail, head in arrows]))
        agreement = (offsets @ offsets.T)[np.triu_indices(len(arrows), 1)].mean()
        note += f" In all {loaded.dim:,} dimensions, the mean cosine between arrows is {agreement:.2f}."
    styles = [{"color": colour, "size": 11} for colour in colours]
    _caption(axes, note, place_labels(axes, points, words, styles, words, arrows), len(words))
    return figure


def plot_loss(models: Sources, *, title: str | None = None) -> "Figure":
    """Draw the mean training loss of each epoch.

    Args:
        models: a model or its file, a list of them, or a dict of them by the names to show.
        title: the heading.
    """
    histories = {name: vectors.describe().get("losses") for name, vectors in named_vectors(models).items()}
    if not histories:
        raise WordvaneError("Give at least one model.")
    figure, axes = new_figure(7, 4.2)
    for name, losses in histories.items():
        if not losses:
            raise WordvaneError(f"{name} has no loss history. Only models that wordvane trained in epochs have one.")
        axes.plot(range(1, len(losses) + 1), losses, marker="o" if len(losses) <= 30 else "", markersize=4)
    heading = "Training loss" + (f" of {label(next(iter(histories)))}" if len(histories) == 1 else "")
    set_title(axes, heading if title is None else label(title, 90))
    axes.set(xlabel="Epoch", ylabel="Mean loss")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(axis="y", color=GRID)
    if len(histories) > 1:
        axes.legend(axes.lines, map(label, histories), frameon=False, labelcolor=INK, prop={"family": fonts()})
    return figure


class _Bar(NamedTuple):
    value: float
    text: str
    interval: Interval | None = None


class _Panel(NamedTuple):
    title: str
    unit: str
    bars: list[_Bar | None]  # for each model
    baseline: float | None = None


def first_scores(entries: Sequence[Entry]) -> dict[str, Score]:
    """The rows of a comparison's table: each test, with the score of the first model that has one."""
    scores: dict[str, Score] = {}
    for entry in entries:
        for name, score in entry.scores.items():
            scores.setdefault(name, score)
    return scores


def has_intervals(entries: Sequence[Entry]) -> bool:
    """Whether any score has a confidence interval."""
    return any(score.interval for entry in entries for score in entry.scores.values())


def _score_bar(score: Score | None) -> _Bar | None:
    if score is None or score.value is None:
        return None
    return _Bar(score.value, score.shown(score.value), score.interval)


def _panels(comparison: Comparison) -> Iterator[_Panel]:
    entries, first = comparison.entries, comparison.entries[0]
    for name, score in first_scores(entries).items():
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
    """Draw a bar chart for each row of a comparison. A line across a bar's end is its 95% interval.

    Args:
        comparison: what `compare` returned.
    """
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
    note += " Lines are 95% intervals." if has_intervals(entries) else ""
    figure.supxlabel(note, x=0.99, ha="right", size=8.5, color=MUTED)
    return figure
