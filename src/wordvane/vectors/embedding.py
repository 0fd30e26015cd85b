"""One vector for each text, and how much of the texts the vocabulary covers."""

import itertools
import math
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np

from wordvane.arrays import Floats, Ids, Longs, sealed
from wordvane.errors import WordvaneError
from wordvane.options import checked, spelled
from wordvane.text.tokenizer import Key, Splitter
from wordvane.vectors.subwords import Subwords
from wordvane.vectors.texts import Numbered, Texts, number_texts
from wordvane.vectors.vocabulary import Vocabulary

_SHOWN_UNKNOWN = 5
_FEWEST_TO_JUDGE = 100  # words


@dataclass
class Coverage:
    """Counts of the known and the out-of-vocabulary words, which each `embed(texts, coverage=...)` adds to.

    Attributes:
        texts: the texts seen.
        zero_rows: the positions of those in which no word has a vector.
        words: the words in the texts, with repeats.
        known: those of them that are in the vocabulary.
        composed: those outside it that got a vector from their character n-grams.
        unknown: how often each of the other words occurred.

    Examples:
        >>> import wordvane
        >>> coverage = wordvane.Coverage()
        >>> rows = wordvane.Vectors(["cat", "dog"], [[4, 3], [3, 4]]).embed(["cat dog cat", "yak"], coverage=coverage)
        >>> coverage.share, coverage.zero_rows, dict(coverage.unknown)
        (0.75, [1], {'yak': 1})
    """

    texts: int = 0
    zero_rows: list[int] = field(default_factory=list, repr=False)
    words: int = 0
    known: int = 0
    composed: int = 0
    unknown: Counter[Key] = field(default_factory=Counter, repr=False)

    @property
    def share(self) -> float:
        """The share of the words that have a vector."""
        return (self.known + self.composed) / max(self.words, 1)

    def add(self, every: Numbered, used: Numbered, rows: int) -> None:
        """Count a batch, of which the words in `used` have a vector. `rows` is the size of the vocabulary."""
        self.zero_rows += (self.texts + np.flatnonzero(np.diff(used.starts) == 0)).tolist()
        self.texts += len(every.starts) - 1
        outside, composed = every.ids[every.ids >= rows], used.ids[used.ids >= rows]
        self.words += len(every.ids)
        self.known += len(every.ids) - len(outside)
        self.composed += len(composed)
        ids, counts = np.unique(outside[~np.isin(outside, composed)], return_counts=True)
        for place, count in zip((ids - rows).tolist(), counts.tolist(), strict=True):
            self.unknown[every.unknown[place]] += count

    def merge(self, later: "Coverage") -> None:
        """Add the counts of texts that came after these."""
        self.zero_rows += [self.texts + row for row in later.zero_rows]
        self.texts += later.texts
        self.words += later.words
        self.known += later.known
        self.composed += later.composed
        self.unknown += later.unknown

    def describe(self) -> dict[str, Any]:
        """List the facts that `wordvane embed --json` shows."""
        return {
            "texts": self.texts,
            "zero_rows": len(self.zero_rows),
            "words": self.words,
            "known": self.known,
            "composed": self.composed,
            "coverage": self.share,
            "commonest_unknown": [word for word, _ in self.unknown.most_common(_SHOWN_UNKNOWN)],
        }

    def __str__(self) -> str:
        text = f"{self.known + self.composed:,} of {self.words:,} words have a vector ({self.share:.1%})"
        text += f", {self.composed:,} of them from n-grams." if self.composed else "."
        if self.zero_rows:
            text += f" {len(self.zero_rows):,} of {self.texts:,} texts have no such word, and are all zeros."
        if self.unknown:
            commonest = ", ".join(f"{word!r:.40}" for word, _ in self.unknown.most_common(_SHOWN_UNKNOWN))
            text += f" Commonest unknown words: {commonest}."
        return text


class Tally:
    """The coverage of one call. Without a `Coverage` from the caller, it counts only what the warning needs."""

    def __init__(self, coverage: Coverage | None) -> None:
        if coverage is not None and not isinstance(coverage, Coverage):
            raise WordvaneError(f"coverage must be a wordvane.Coverage() to add to, not {coverage!r:.40}.")
        self._coverage = coverage
        self._found = self._words = 0

    def add(self, every: Numbered, used: Numbered, rows: int) -> None:
        if self._coverage is not None:
            self._coverage.add(every, used, rows)
        else:
            self._found += len(used.ids)
            self._words += len(every.ids)

    def merge(self, later: Coverage) -> None:
        if self._coverage is not None:
            self._coverage.merge(later)
        else:
            self._found += later.known + later.composed
            self._words += later.words

    def finish(self) -> None:
        """Warn if most words were unknown, which suggests the wrong vectors, language or tokenizer."""
        if self._words >= _FEWEST_TO_JUDGE and 2 * self._found < self._words:
            warnings.warn(
                "Fewer than half of the words have a vector. Check that the vectors and the tokenizer suit these "
                "texts; coverage=wordvane.Coverage() collects the unknown words.",
                stacklevel=3,
            )


Weights = Literal["mean", "sif"]

SIF_SMOOTHING = 1e-3
# Fewer words than this are added up by NumPy, so that a short text never waits for Numba. Both give the same bits.
KERNEL_WORDS = 1 << 14

_WEIGHTS = get_args(Weights)


def mean_vectors(
    vocabulary: Vocabulary,
    matrix: Floats,
    subwords: Subwords | None,
    texts: Texts,
    weights: Weights,
    tokenizer: Splitter | None,
    tally: Tally,
) -> Floats:
    """The weighted mean of each text's word vectors, as `Vectors.embed` describes it."""
    if weights not in _WEIGHTS:
        checked("weights", weights, Weights)
    parts = []
    for batch in number_texts(vocabulary, texts, tokenizer):
        used, extra = _with_vectors(vocabulary, matrix, subwords, batch) if batch.unknown else (batch, matrix[:0])
        tally.add(batch, used, len(matrix))
        ids = used.ids
        if len(extra):  # renumber the composed words as the rows of `extra`
            outside = ids >= len(vocabulary)
            ids = ids.copy()
            ids[outside] = len(vocabulary) + np.unique(ids[outside], return_inverse=True)[1]
        factors = _sif_weights(vocabulary, ids) if weights == "sif" else None
        parts.append(_means(ids, used.starts, factors, matrix, extra))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def text_rows(
    vocabulary: Vocabulary, texts: Texts, tokenizer: Splitter | None = None, coverage: Coverage | None = None
) -> tuple[Ids, Longs]:
    """The rows of the vocabulary's words in each text, in order: text i has rows[starts[i] : starts[i + 1]]."""
    rows, lengths, tally = [], [np.zeros(1, np.int64)], Tally(coverage)
    for batch in number_texts(vocabulary, texts, tokenizer):
        known = batch.only(batch.ids < len(vocabulary))
        tally.add(batch, known, len(vocabulary))
        rows.append(known.ids)
        lengths.append(np.diff(known.starts))
    tally.finish()
    return np.concatenate(rows), np.concatenate(lengths).cumsum()


def split_text(vocabulary: Vocabulary, text: str | Iterable[Key], tokenizer: Splitter | None = None) -> list[Key]:
    """The tokens of one text, unknown ones included, made as they were in training."""
    batch, size = next(number_texts(vocabulary, [text], tokenizer)), len(vocabulary)
    return [vocabulary.keys[row] if row < size else batch.unknown[row - size] for row in batch.ids.tolist()]


def _sif_weights(vocabulary: Vocabulary, ids: Ids) -> Floats:
    """The smooth inverse frequency (Arora, Liang and Ma 2017) of each word. An unseen one has the weight 1."""
    if vocabulary.counts is not None:
        shares = vocabulary.counts.take(ids, mode="clip") / max(vocabulary.total_count, 1)
    else:
        if vocabulary.keys.are_sorted:
            raise WordvaneError(
                f"{spelled('weights')} 'sif' needs the words' counts, or words listed commonest first, but these "
                "are in sorted order. Use 'mean', or give the counts: Vectors(words, matrix, counts=...)."
            )
        # Published files list the commonest words first, and frequencies follow Zipf's law.
        shares = 1 / (ids + 1) / (math.log(len(vocabulary)) + np.euler_gamma)
    return np.asarray(SIF_SMOOTHING / (SIF_SMOOTHING + shares * (ids < len(vocabulary))), np.float32)


def _with_vectors(
    vocabulary: Vocabulary, matrix: Floats, subwords: Subwords | None, batch: Numbered
) -> tuple[Numbered, Floats]:
    """The words that have a vector, and the vectors of those that are composed from n-grams, by ascending id."""
    extra = matrix[:0]
    kept = batch.ids < len(vocabulary)
    if subwords and not kept.all():
        ids, places = np.unique(batch.ids[~kept], return_inverse=True)
        words = [
            vocabulary.tokenizer.normalize(str(batch.unknown[place])) for place in (ids - len(vocabulary)).tolist()
        ]
        composed = subwords.vectors(words)
        found = np.count_nonzero(composed, axis=1) > 0
        kept[~kept], extra = found[places], composed[found]
    return batch.only(kept), extra


def _means(ids: Ids, starts: Longs, weights: Floats | None, matrix: Floats, extra: Floats) -> Floats:
    out = np.zeros((len(starts) - 1, matrix.shape[1]), np.float32)
    if weights is None and not len(extra) and len(ids) <= len(out) and (sizes := np.diff(starts)).max(initial=0) <= 1:
        out[sizes == 1] = matrix[ids]  # single words, as from embedding_matrix, need no Numba
    elif len(ids) >= KERNEL_WORDS:
        from wordvane.kernels.queries import weighted_means

        factors = np.ones(len(ids), np.float32) if weights is None else weights
        weighted_means(ids, starts, factors, sealed(matrix), sealed(extra), np.empty(matrix.shape[1]), out)
    else:
        for text, (start, stop) in enumerate(itertools.pairwise(starts.tolist())):
            if stop > start:
                rows = ids[start:stop]
                terms = matrix.take(rows, 0, mode="clip")
                if len(extra):
                    terms[rows >= len(matrix)] = extra[rows[rows >= len(matrix)] - len(matrix)]
                if weights is not None:
                    terms = np.multiply(terms, weights[start:stop, None], dtype=np.float64)
                out[text] = np.add.reduce(terms, dtype=np.float64) * (1 / (stop - start))
    return out
