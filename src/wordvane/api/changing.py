"""Find the words whose meaning differs between two corpora."""

import itertools
import os
from collections.abc import Iterable
from typing import Any

from wordvane.api.evaluating import remarker
from wordvane.api.files import as_vectors
from wordvane.api.repeating import Repeats
from wordvane.errors import WordvaneError
from wordvane.evaluation.change import MIN_OCCURRENCES, Change, Move
from wordvane.evaluation.comparison import on_shared_words, shared_word
from wordvane.options import checked, spelled
from wordvane.text.tokenizer import Key
from wordvane.training.model import Method
from wordvane.vectors.vectors import Vectors

_SEEDS = 2


def _loaded(given: Any) -> list[Vectors]:
    sources = [given] if isinstance(given, str | os.PathLike | Vectors) or not isinstance(given, Iterable) else [*given]
    if not sources or not all(isinstance(source, str | os.PathLike | Vectors) for source in sources):
        raise WordvaneError(f"Each side is a model, its file or a list of those. For text, pass {spelled('corpora')}.")
    try:
        return list(map(as_vectors, sources))
    except WordvaneError as error:
        raise WordvaneError(f"{error} If this is text to train on, pass {spelled('corpora')}.") from error


def _trained(sources: list[Any], seeds: int, repeats: Repeats) -> list[list[Vectors]]:
    corpora = list(map(repeats.read, sources))  # a fault in the second must not cost the training on the first
    sides: list[list[Vectors]] = [[], []]
    for number, (side, _) in enumerate(itertools.product(range(2), range(seeds))):
        sides[side].append(repeats.train(corpora[side], number, 2 * seeds))
    return sides


def changes(
    before: Any,
    after: Any,
    *,
    corpora: bool = False,
    method: Method | str | None = None,
    seeds: int | None = None,
    moved: int | None = 30,
    words: Iterable[Key] = (),
    topn: int = 10,
    min_occurrences: int = MIN_OCCURRENCES,
    **options: Any,
) -> list[Move]:
    """Rank words by how far their meaning moved, beyond what their counts and another seed would give.

    Args:
        before: a model or its file, or a list of models that were trained on one corpus with different seeds.
        after: the same for the other corpus.
        corpora: with True, `before` and `after` are what `train` reads, and models are trained on each.
        method: the method to train. Default: skip-gram.
        seeds: how many models to train on each corpus. Default: 2.
        moved: how many words to return. None gives all.
        words: return these words, whatever their ranks.
        topn: how many neighbours to list on each side.
        min_occurrences: rank only the words that occur this often in both corpora.
        **options: `progress`, and with `corpora` the options of `train`.

    Returns:
        A `Move` for each word, the most changed first. Some word is always first: its `clear` says if that means much.

    Examples:
        >>> import numpy as np, wordvane
        >>> old = np.random.default_rng(0).normal(size=(100, 5))
        >>> new = np.r_[old[:99], -old[99:]]
        >>> first, second = wordvane.changes(*(wordvane.Vectors(range(100), rows) for rows in (old, new)), moved=2)
        >>> first.word, first.clear, second.clear
        (99, True, False)
    """
    topn, moved = checked("topn", topn, int, at_least=1), checked("moved", moved, int | None, at_least=0)
    words, seeds = checked("words", words, tuple[Key, ...]), checked("seeds", seeds, int | None, at_least=1)
    min_occurrences = checked("min_occurrences", min_occurrences, int, at_least=1)
    if checked("corpora", corpora, bool):
        sides = _trained([before, after], seeds or _SEEDS, Repeats.of(method, options))
    else:
        for name, value in {"method": method, "seeds": seeds, **options}.items():
            if value is not None and name != "progress":
                raise WordvaneError(f"changes has no option {spelled(name)}, or needs {spelled('corpora')} to use it.")
        sides = [_loaded(before), _loaded(after)]
    shared = list(on_shared_words({str(place): model for place, model in enumerate(sides[0] + sides[1])}).values())
    change = Change(shared[: len(sides[0])], shared[len(sides[0]) :], min_occurrences)
    too_rare = f"seen often enough in both corpora. Lower {spelled('min_occurrences')} from {min_occurrences:,}."
    if not change.ranks:
        raise WordvaneError(f"No word was {too_rare}")
    asked = []
    for word in words:
        try:
            if (key := shared_word(shared[0], word)) not in change.ranks:
                raise WordvaneError(f"{word!r} was not {too_rare}")
            asked.append(key)
        except WordvaneError as error:
            if not corpora:
                raise
            remarker(options.get("progress", True))(str(error))  # one mistyped word must not cost all the training
    listed = sorted(set(asked), key=change.ranks.__getitem__) if words else itertools.islice(change.ranks, moved)
    return change.moves(listed, topn)
