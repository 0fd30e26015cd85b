"""A map of words, analogy arrows and the loss curve, as Matplotlib figures."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvane.api.files import as_vectors
from wordvane.arrays import Array
from wordvane.errors import WordvaneError
from wordvane.explore import projection
from wordvane.explore.figures import COLOURS, GRID, INK, MUTED, fonts, label, new_figure, set_title
from wordvane.explore.labels import place_labels
from wordvane.explore.sources import Source, Sources, named_vectors
from wordvane.options import checked
from wordvane.text.tokenizer import Key
from wordvane.vectors.search import unit
from wordvane.vectors.vectors import Vectors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Words = Key | Iterable[Key] | Mapping[str, Iterable[Key]]

MOST_POINTS = 2000
MOST_ARROWS = 50
_COMMON_WORDS = 150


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
        rankings = zip(colours, vectors.most_similar_each(colours, topn=topn), strict=True)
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
    """A map on which similar words lie together.

    Args:
        words: those to draw, or a dict of named groups of them. Default: the commonest.
        topn: how many neighbours to add for each word (default: none, or some if there are under five words).
            Without `words`, how many of the commonest to draw (default: 150).
        seed: for t-SNE.
    """
    loaded, topn = as_vectors(vectors), checked("topn", topn, int | None, at_least=0)
    method, seed = checked("method", method, projection.Projection), checked("seed", seed, int, at_least=0)
    asked: set[Key] = set()
    if words is None:
        _check_size(min(count := _COMMON_WORDS if topn is None else topn, len(loaded)))
        colours, heading = dict.fromkeys(common_words(loaded, count), COLOURS[0]), "The commonest words"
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
    """An arrow for each pair, such as ("steal", "stolen") or "take:taken".

    The view is the one in which the arrows look most alike, so the caption tells how alike they really are.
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
    tails = {tail for tail, _ in arrows}
    colours = [COLOURS[place not in tails] for place in range(len(words))]
    axes.scatter(*points.T, s=30, c=colours, linewidths=0, zorder=3)
    shaft = {"arrowstyle": "-|>", "color": MUTED, "linewidth": 1.1, "shrinkA": 5, "shrinkB": 5, "mutation_scale": 13}
    for tail, head in arrows:
        axes.annotate("", points[head], points[tail], arrowprops=shaft)
    note = "Seen along the mean arrow."
    if len(arrows) > 1:
        offsets = unit(np.array([rows[head] - rows[tail] for tail, head in arrows]))
        agreement = (offsets @ offsets.T)[np.triu_indices(len(arrows), 1)].mean()
        note += f" In all {loaded.dim:,} dimensions, the mean cosine between arrows is {agreement:.2f}."
    styles = [{"color": colour, "size": 11} for colour in colours]
    _caption(axes, note, place_labels(axes, points, words, styles, words, arrows), len(words))
    return figure


def plot_loss(models: Sources, *, title: str | None = None) -> "Figure":
    """The mean loss of each epoch, for one model, a list of them or a dict of them by name."""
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
