"""One vector for each text."""

import itertools
import math
import operator
from collections.abc import Iterable
from typing import Literal, get_args

import numpy as np

from wordvane.arrays import Floats, Ids, Longs, sealed
from wordvane.errors import WordvaneError
from wordvane.options import checked, spelled
from wordvane.text.tokenizer import Key, Splitter
from wordvane.vectors.coverage import Coverage, Tally
from wordvane.vectors.numbering import Numbered, number_texts
from wordvane.vectors.subwords import Subwords
from wordvane.vectors.texts import Texts
from wordvane.vectors.vocabulary import Vocabulary

Weights = Literal["mean", "sif"]

SIF_SMOOTHING = 1e-3
# Fewer words than this are added up by NumPy, so that a short text never waits for Numba. Both give the same bits.
KERNEL_WORDS = 1 << 14

_WEIGHTS = get_args(Weights)
_ORDER_SAMPLE, _SORTED_BY_CHANCE = 200, 10  # words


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
        first = map(vocabulary.keys.__getitem__, range(min(len(vocabulary), _ORDER_SAMPLE)))
        if len(vocabulary) > _SORTED_BY_CHANCE and all(itertools.starmap(operator.lt, itertools.pairwise(first))):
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
