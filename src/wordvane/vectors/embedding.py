"""One vector for each text."""

import itertools
import math
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from wordvane.arrays import Floats, Ids, Longs, sealed
from wordvane.errors import WordvaneError
from wordvane.options import checked, spelled
from wordvane.text.tokenizer import Key, Splitter
from wordvane.vectors.coverage import Coverage, Tally
from wordvane.vectors.numbering import Numbered, number_texts
from wordvane.vectors.texts import Texts

if TYPE_CHECKING:
    from wordvane.vectors.vectors import Vectors

Weights = Literal["mean", "sif"]

SIF_SMOOTHING = 1e-3
# Fewer words than this are added up by NumPy, so that a short text never waits for Numba. Both give the same bits.
KERNEL_WORDS = 1 << 14

_WEIGHTS = get_args(Weights)
_ORDER_SAMPLE, _SORTED_BY_CHANCE = 200, 10  # words


def embed(
    vectors: "Vectors",
    texts: Texts,
    *,
    weights: Weights = "mean",
    tokenizer: Splitter | None = None,
    coverage: Coverage | None = None,
) -> Floats:
    """Exactly one row for each text: the mean of its words' vectors, or zeros if no word has one.

    A row never depends on the other texts.

    Args:
        texts: strings, which are split as they were in training, or lists of tokens. None and NaN are empty texts.
        weights: "sif" multiplies each vector by a / (a + the word's frequency), so that common words count less.
        tokenizer: a function from a line to its tokens, in place of the model's own rules.
        coverage: a tally to which the known and unknown words are added.
    """
    if weights not in _WEIGHTS:
        checked("weights", weights, Weights)
    parts, tally, matrix = [], Tally(coverage), vectors.matrix
    for batch in number_texts(vectors, texts, tokenizer):
        used, extra = _with_vectors(vectors, batch) if batch.unknown else (batch, matrix[:0])
        tally.add(batch, used, len(matrix))
        ids = used.ids
        if len(extra):  # renumber the composed words as the rows of `extra`
            outside = ids >= len(vectors)
            ids = ids.copy()
            ids[outside] = len(vectors) + np.unique(ids[outside], return_inverse=True)[1]
        factors = _sif_weights(vectors, ids) if weights == "sif" else None
        parts.append(_means(ids, used.starts, factors, matrix, extra))
    tally.finish()
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def text_rows(
    vectors: "Vectors", texts: Texts, tokenizer: Splitter | None = None, coverage: Coverage | None = None
) -> tuple[Ids, Longs]:
    """The rows of the vocabulary's words in each text, in order: text i has rows[starts[i] : starts[i + 1]]."""
    rows, lengths, tally = [], [np.zeros(1, np.int64)], Tally(coverage)
    for batch in number_texts(vectors, texts, tokenizer):
        known = batch.only(batch.ids < len(vectors))
        tally.add(batch, known, len(vectors))
        rows.append(known.ids)
        lengths.append(np.diff(known.starts))
    tally.finish()
    return np.concatenate(rows), np.concatenate(lengths).cumsum()


def split_text(vectors: "Vectors", text: str | Iterable[Key], tokenizer: Splitter | None = None) -> list[Key]:
    """The tokens of one text, unknown ones included, made as they were in training."""
    batch, size = next(number_texts(vectors, [text], tokenizer)), len(vectors)
    return [vectors.keys[row] if row < size else batch.unknown[row - size] for row in batch.ids.tolist()]


def _sif_weights(vectors: "Vectors", ids: Ids) -> Floats:
    """The smooth inverse frequency (Arora, Liang and Ma 2017) of each word. An unseen one has the weight 1."""
    if vectors.counts is not None:
        shares = vectors.counts.take(ids, mode="clip") / max(vectors.total_count, 1)
    else:
        first = map(vectors.keys.__getitem__, range(min(len(vectors), _ORDER_SAMPLE)))
        if len(vectors) > _SORTED_BY_CHANCE and all(itertools.starmap(operator.lt, itertools.pairwise(first))):
            raise WordvaneError(
                f"{spelled('weights')} 'sif' needs the words' counts, or words listed commonest first, but these "
                "are in sorted order. Use 'mean', or give the counts: Vectors(words, matrix, counts=...)."
            )
        # Published files list the commonest words first, and frequencies follow Zipf's law.
        shares = 1 / (ids + 1) / (math.log(len(vectors)) + np.euler_gamma)
    return np.asarray(SIF_SMOOTHING / (SIF_SMOOTHING + shares * (ids < len(vectors))), np.float32)


def _with_vectors(vectors: "Vectors", batch: Numbered) -> tuple[Numbered, Floats]:
    """The words that have a vector, and the vectors of those that are composed from n-grams, by ascending id."""
    extra = vectors.matrix[:0]
    kept = batch.ids < len(vectors)
    if vectors.subwords and not kept.all():
        ids, places = np.unique(batch.ids[~kept], return_inverse=True)
        words = [vectors.tokenizer.normalize(str(batch.unknown[place])) for place in (ids - len(vectors)).tolist()]
        composed = vectors.subwords.vectors(words)
        found = np.count_nonzero(composed, axis=1) > 0
        kept[~kept], extra = found[places], composed[found]
    return batch.only(kept), extra


def _means(ids: Ids, starts: Longs, weights: Floats | None, matrix: Floats, extra: Floats) -> Floats:
    out = np.zeros((len(starts) - 1, matrix.shape[1]), np.float32)
    if weights is None and not len(extra) and len(ids) <= len(out) and (sizes := np.diff(starts)).max(initial=0) <= 1:
        out[sizes == 1] = matrix[ids]  # a list of words, not of texts
    elif len(ids) >= KERNEL_WORDS:
        from wordvane.kernels.means import weighted_means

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
