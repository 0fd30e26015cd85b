"""Draw a corpus of the same size from a corpus's documents, with replacement."""

from typing import Literal, NamedTuple

import numpy as np

from wordvane.arrays import Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.stream import PART_IDS, StreamWriter, parts, release, renumber_all

FEWEST_UNITS = 20
_LONGEST_PASSAGE, _SHORTEST_PASSAGE = 1000, 20
_PASSAGES = 100  # at least, if the text allows


class Units(NamedTuple):
    """The stretches of a corpus that are drawn whole."""

    name: str  # in the plural
    edges: Longs  # where each starts in the ids, and where the last ends

    def __str__(self) -> str:
        return f"{len(self.edges) - 1:,} {self.name}"

    @property
    def effective(self) -> float:
        """Their number, with those that are far shorter than the rest counting for little (Kish's formula)."""
        lengths = np.diff(self.edges).astype(float)
        return float(lengths.sum() ** 2 / lengths.dot(lengths))


def _edges(ids: Ids, *, lines: bool) -> Longs:
    ends = (np.flatnonzero(part < 0 if lines else part == DOCUMENT_END) for part in parts(ids))
    return np.concatenate([[0], *(found + place * PART_IDS + 1 for place, found in enumerate(ends))])


def _passages(ids: Ids, length: int) -> Units:
    """Each ends with a line, unless the next end of a line is more than another passage away."""
    lines, cuts = _edges(ids, lines=True), np.arange(0, len(ids), length)
    following = lines[lines.searchsorted(cuts)]
    cuts = np.where(following - cuts < length, following, cuts)
    return Units(f"passages of about {length:,} words", np.unique(np.append(cuts, len(ids))))


def choose_units(corpus: Corpus, draw: Literal["document", "line"] | int | None, run: Run) -> Units:
    """The units that were asked for, or else the largest of which there are enough."""
    for name in ("document", "line"):
        if draw in (None, name):
            units = Units(f"{name}s", _edges(corpus.ids, lines=name == "line"))
            if draw or units.effective >= FEWEST_UNITS:
                break
    else:
        fitting = min(max(corpus.tokens // _PASSAGES, _SHORTEST_PASSAGE), _LONGEST_PASSAGE)
        units = _passages(corpus.ids, draw if isinstance(draw, int) else fitting)
    if len(units.edges) <= 2 or (draw is None and len(units.edges) <= FEWEST_UNITS):
        remedy = f"Leave out {spelled('draw')}, or give a smaller one." if draw else "Use more text."
        raise WordvaneError(f"Too few {units.name} to resample: the corpus has {len(units.edges) - 1}. {remedy}")
    run.remark(f"Resampling {units}.")
    if units.effective < FEWEST_UNITS:
        run.remark("They are few, or a few hold most of the text, so the intervals will be rough.")
    if corpus.reading.graph:
        run.remark("These are walks, so the intervals show the luck of walks and training, not doubt about edges.")
    return units


def _drawn(ids: Ids, edges: Longs, chosen: Longs, distinct: int, run: Run) -> tuple[Ids, Longs]:
    """The chosen units one after the other, each as a document, and the count of each id."""
    starts, lengths, writer = edges[chosen], np.diff(edges)[chosen] + 1, StreamWriter(run)
    ends = np.cumsum(lengths)  # with one more end mark for each, which the writer drops where there is one already
    for first in range(0, int(ends[-1]), PART_IDS):
        places = np.arange(first, min(first + PART_IDS, ends[-1]))
        owners = ends.searchsorted(places, "right")
        left = ends[owners] - places
        part = ids.take(starts[owners] + lengths[owners] - left, mode="clip")
        part[left == 1] = DOCUMENT_END
        writer.append(part, distinct)
        release(ids)
    return writer.finish()


def resampled(corpus: Corpus, units: Units, rng: np.random.Generator, run: Run) -> Corpus:
    """As many units as there are, drawn with replacement.

    The vocabulary is those of the corpus's words that were drawn at all. Applying `min_count` again would keep a
    rare word only where it was lucky, and let in words that are only duplicated.
    """
    words, size = np.array(corpus.words + corpus.rare_words, object), len(units.edges) - 1
    ids, counts = _drawn(corpus.ids, units.edges, rng.integers(size, size=size), len(words), run)
    kept = (counts > 0) & (np.arange(len(words)) < len(corpus.words))
    order, known, drawn = np.lexsort((-counts, ~kept)), int(kept.sum()), np.count_nonzero(counts)
    lines, has_pairs = renumber_all(ids, np.argsort(order).astype(np.int32), known, run)
    if not has_pairs or known < 2:
        raise WordvaneError("In one resample, no two words of the vocabulary occur together. Use more text.")
    return corpus.replace(
        words=words[order[:known]].tolist(),
        counts=counts[order[:known]],
        rare_words=words[order[known:drawn]].tolist(),
        rare_counts=counts[order[known:drawn]],
        stream=ids,
        lines=lines,
        has_pairs=has_pairs,
        empty_records=np.zeros(0, np.int64),
    )
