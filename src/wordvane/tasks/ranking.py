"""Rank documents by BM25 and by the cosine of their vectors. Only building imports SciPy or Numba."""

import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.run import RunOptions
from wordvane.tasks.terms import stems
from wordvane.text.tokenizer import Key
from wordvane.vectors.file import Contents
from wordvane.vectors.search import Neighbours, Space, best, best_rows, inverse, row_norms, unit
from wordvane.vectors.vectors import Vectors

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

K1, B = 1.2, 0.75  # BM25's saturation of counts, and its normalisation of lengths

_MOST_TRAINING_WORDS = 20_000_000
_MOST_OTHER_WORDS = 100_000  # of given vectors, for the words that only queries and later documents have
_CENTRE_PRIOR = 100  # words; a few short documents should not be centred on themselves
_FIRST_GUESSES = 200  # documents whose scores set the bar for all others
_ROUNDING = 1e-5  # of a score
_BLOCK = 1 << 14  # documents at a time


class TermVectors(NamedTuple):
    """Term i has the vector matrix[rows[i]], or none if rows[i] is -1."""

    rows: Ids
    matrix: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0, np.int32), np.zeros((0, 0), np.float32))

    @classmethod
    def of(cls, terms: list[Key] | list[int], matrix: Floats, size: int) -> Self:
        rows = np.full(size, -1, np.int32)
        rows[np.array(terms, np.int64)] = np.arange(len(terms))
        return cls(rows, matrix)


def trained_vectors(counts: "csr_array", running: RunOptions) -> TermVectors:
    """Train skip-gram on each document's terms in random order.

    That ranks as well as the order of the text does, and an index can train again without keeping its texts.
    """
    from wordvane.api.training import train

    random, words = np.random.default_rng(running.seed), counts.sum(dtype=np.float64)
    order = random.permutation(np.flatnonzero(np.diff(counts.indptr)))
    order = order[: int(np.ceil(len(order) * _MOST_TRAINING_WORDS / words))]
    blocks = [order[start : start + _BLOCK] for start in range(0, len(order), _BLOCK)]
    repeated = counts[order].sum(axis=0) >= 2
    if repeated.sum() < 2 or (counts @ repeated.astype(np.float32))[order].max() < 2:  # no terms occur together
        return TermVectors.none()

    def documents() -> Iterator[list[int]]:
        for rows in blocks:
            block = counts[rows]
            lengths = block.sum(axis=1, dtype=np.float64).astype(np.int64)
            terms = np.repeat(block.indices, block.data.astype(np.int64))
            places = np.repeat(np.arange(len(rows)), lengths) + random.random(len(terms))
            shuffled = terms[places.argsort()].tolist()
            yield from (shuffled[start:stop] for start, stop in itertools.pairwise([0, *lengths.cumsum().tolist()]))

    model = train(documents(), items=False, min_count=2, window=10, add_context=True, **running.as_dict())
    return TermVectors.of(model.words, model.matrix, counts.shape[1])


def given_vectors(
    vectors: Vectors, counts: "csr_array", terms: dict[Key, int], words: dict[str, int], language: str
) -> TermVectors:
    """Give each term the vector of its first word in `vectors`, and add the terms of other common words to `terms`."""
    if not vectors.keys.are_text:
        raise WordvaneError(f"These {spelled('vectors')} are of integer items. Give vectors of words.")
    chosen: dict[int, int] = {}
    printable = (word if str(word).isprintable() else "" for word in vectors.words)
    for row, term in enumerate(stems(printable, language)):
        if term in terms or row < _MOST_OTHER_WORDS:
            chosen.setdefault(terms.setdefault(term, len(terms)), row)
    numbers, matrix = list(chosen), vectors.matrix[list(chosen.values())]
    if vectors.subwords and (missing := {term: word for word, term in words.items() if term not in chosen}):
        composed = vectors.subwords.vectors(list(missing.values()))
        found = row_norms(composed) > 0
        numbers, matrix = [*numbers, *itertools.compress(missing, found)], np.vstack([matrix, composed[found]])
    result, totals = TermVectors.of(numbers, matrix, len(terms)), counts.sum(axis=0, dtype=np.float64)
    share = totals[result.rows[: len(totals)] >= 0].sum() / totals.sum()
    advice = f"Give {spelled('vectors')} of the documents' language, or leave them out to train some."
    if not share:
        raise WordvaneError(f"No word of the documents has a vector. {advice}")
    if share < 0.5:
        warnings.warn(f"Only {share:.0%} of the documents' words have a vector. {advice}", stacklevel=4)
    return result


def _idf(frequencies: Array, documents: int) -> Floats:
    return np.asarray(np.log1p((documents - frequencies + 0.5) / (frequencies + 0.5)), np.float32)


@dataclass(frozen=True)
class Ranker:
    """An inverted index and vectors. The postings of term i are the span starts[i] : starts[i + 1].

    Attributes:
        documents: the document of each posting.
        counts: how often the term occurs there.
        weights: its BM25 weight there.
        vector_rows: each term's row of `term_vectors`, or -1.
        centre: the weighted mean of the term vectors, which is subtracted from each.
        document_vectors: a row for each document, of length 1 or 0. Without vectors there are no columns.
    """

    starts: Longs
    documents: Ids
    counts: Floats
    weights: Floats
    vector_rows: Ids
    term_vectors: Floats
    centre: Floats
    document_vectors: Floats

    @classmethod
    def build(cls, counts: "csr_array", vectors: TermVectors) -> Self:
        size, terms = counts.shape
        postings, lengths = counts.tocsc(), counts.sum(axis=1, dtype=np.float64)
        frequencies = np.diff(postings.indptr)
        idf = _idf(frequencies, size)
        weights = (K1 * (1 - B + B * lengths / lengths.mean())).astype(np.float32)[postings.indices]
        weights += postings.data
        np.divide(postings.data, weights, out=weights)
        weights *= np.repeat(idf, frequencies)

        rows = np.pad(vectors.rows, (0, terms - len(vectors.rows)), constant_values=-1)
        known = np.flatnonzero(rows >= 0)
        matrix, factors = vectors.matrix[rows[known]], np.sqrt(idf[known])
        mass = postings.sum(axis=0)[known] * factors
        centre = np.asarray(mass @ matrix / (mass.sum() + _CENTRE_PRIOR), np.float32)
        matrix -= centre
        matrix *= factors[:, None]
        sums = counts[:, known] @ matrix
        sums *= inverse(row_norms(sums))[:, None]
        starts, documents = postings.indptr.astype(np.int64), postings.indices.astype(np.int32, copy=False)
        return cls(starts, documents, postings.data, weights, rows, vectors.matrix, centre, sums)

    def pack(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def unpack(cls, contents: Contents, size: int, terms: int) -> Self:
        starts, centre = contents.tensor("starts", np.int64, terms + 1), contents.tensor("centre", np.float32, None)
        return cls(
            starts,
            contents.tensor("documents", np.int32, starts[-1]),
            contents.tensor("counts", np.float32, starts[-1]),
            contents.tensor("weights", np.float32, starts[-1]),
            contents.tensor("vector_rows", np.int32, terms),
            contents.tensor("term_vectors", np.float32, None, len(centre)),
            centre,
            contents.tensor("document_vectors", np.float32, size, len(centre)),
        )

    def __len__(self) -> int:
        return len(self.document_vectors)

    def count_matrix(self) -> "csc_array":
        from scipy.sparse import csc_array

        return csc_array((self.counts, self.documents, self.starts), shape=(len(self), len(self.vector_rows)))

    def document_terms(self, document: int) -> tuple[Longs, Floats]:
        """A document's terms, and their counts."""
        places = np.flatnonzero(self.documents == document)
        return self.starts.searchsorted(places, "right") - 1, self.counts[places]

    @cached_property
    def _space(self) -> Space:
        return Space(self.document_vectors, np.ones(len(self), np.float32))

    def warm_up(self) -> None:
        self._space.warm_up()

    def _bm25(self, terms: Longs, counts: Floats, excluded: list[int]) -> Floats:
        """Each document's BM25 score, as a share of the best."""
        scores = np.zeros(len(self), np.float32)
        spans = map(slice, self.starts[terms].tolist(), self.starts[terms + 1].tolist())
        for span, count in zip(spans, counts.tolist(), strict=True):
            np.add.at(scores, self.documents[span], self.weights[span] if count == 1 else count * self.weights[span])
        scores[excluded] = 0
        scores /= scores.max() or 1
        return scores

    def _query_vector(self, terms: Longs, counts: Floats) -> tuple[Floats, float]:
        """The query's direction, and the share of its idf that the terms with a vector make up."""
        idf = _idf(self.starts[terms + 1] - self.starts[terms], len(self))
        known = self.vector_rows[terms] >= 0
        total = (counts * np.sqrt(idf))[known] @ (self.term_vectors[self.vector_rows[terms[known]]] - self.centre)
        return unit(total), float(counts[known] @ idf[known] / (counts @ idf)) if total.any() else 0.0

    def _blended(self, bm25: Floats, direction: Floats, weight: float, rows: Longs | None) -> Floats:
        cosines = self._space.cosines([direction], rows)[0].clip(0, 1)
        return np.asarray(weight * cosines + (1 - weight) * (bm25 if rows is None else bm25[rows]), np.float32)

    def _candidates(self, bm25: Floats, direction: Floats, weight: float, topn: int, excluded: list[int]) -> Longs:
        """Ascending rows that include the best `topn`, found without reading most documents' vectors if possible."""
        guesses = topn + _FIRST_GUESSES

        def able_to_beat(rows: Longs, most_cosine: float) -> Longs:
            scores = np.sort(self._blended(bm25, direction, weight, rows))
            bar = scores[-topn] if len(scores) >= topn else 0
            return np.flatnonzero((1 - weight) * bm25 >= bar - weight * most_cosine - _ROUNDING)

        first = _best_matches(bm25, guesses)
        if len(rows := able_to_beat(first, 1)) <= len(self) // 16:
            return rows
        # No other document has a higher cosine than the last of the nearest.
        nearest, cosines = self._space.nearest(direction, guesses, excluded, None)
        rows = able_to_beat(np.union1d(first, nearest), max(cosines.item(-1), 0))
        return np.union1d(nearest, rows[bm25[rows] > 0])

    def rank(self, terms: Longs, counts: Floats, topn: int, vector_weight: float, excluded: list[int]) -> Neighbours:
        """The documents with the highest scores above 0, best first, and ties by row."""
        bm25 = self._bm25(terms, counts, excluded)
        direction, share = self._query_vector(terms, counts) if len(self.centre) else (self.centre, 0.0)
        # The vector knows nothing of a rare name or code, and must not outvote the document that has it.
        if not (weight := vector_weight * share):
            rows = _best_matches(bm25, topn)[: topn if vector_weight < 1 else 0]
            return Neighbours(rows, bm25[rows])
        weight /= weight + 1 - vector_weight
        is_large = len(self) > 16 * (topn + _FIRST_GUESSES)
        among = self._candidates(bm25, direction, weight, topn, excluded) if is_large else None
        rows, scores = best(self._blended(bm25, direction, weight, among), topn, excluded, among)
        return Neighbours(rows[scores > 0], scores[scores > 0].clip(max=1))


def _best_matches(bm25: Floats, topn: int) -> Longs:
    """The rows with the highest scores above 0, best first."""
    if np.count_nonzero(matching := bm25 > 0) > max(topn, len(bm25) // 16):
        return best_rows(bm25, topn, ())
    rows = np.flatnonzero(matching)  # sorting out all the zeros, which tie, would be slow
    return rows[best_rows(bm25[rows], topn, ())] if len(rows) else rows
