"""The document-term matrix: counting it, and weighting it.

A topic model weights new texts with this module, so Numba and SciPy are imported only for counting.
"""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.progress import Event
from wordvane.spilling import Spool

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from wordvane.run import Run
    from wordvane.text.corpus import Corpus

TermWeighting = Literal["log-entropy", "tfidf", "count"]

_CHUNK = 1 << 19  # non-zero entries at a time, so that temporary arrays stay small


def number_of_documents(corpus: "Corpus") -> int:
    """The number of documents that have a word."""
    from wordvane.kernels.pieces import DOCUMENT_END
    from wordvane.text.stream import parts

    return sum(int(np.count_nonzero(part == DOCUMENT_END)) for part in parts(corpus.ids))


def _counted_parts(corpus: "Corpus") -> Iterator[tuple[int, Ids, Floats, Longs]]:
    """For each part of the corpus: its length, and the words, counts and ends of the documents that end in it."""
    from wordvane.kernels.stream import count_documents, new_tally
    from wordvane.text.stream import parts

    vocabulary, longest = len(corpus.words), len(next(parts(corpus.ids)))
    words, counts = np.empty(longest + vocabulary, np.int32), np.empty(longest + vocabulary, np.float32)
    tally, ends = new_tally(vocabulary), np.empty(longest, np.int64)
    for part in parts(corpus.ids):
        finished = count_documents(part, tally, words, counts, ends)
        size = ends[finished - 1] if finished else 0
        yield len(part), words[:size], counts[:size], ends[:finished]


def document_frequencies(corpus: "Corpus") -> Longs:
    """For each word of the vocabulary, the number of documents in which it occurs."""
    frequencies = np.zeros(len(corpus.words), np.int64)
    for _, words, _, _ in _counted_parts(corpus):
        frequencies += np.bincount(words, minlength=len(frequencies))
    return frequencies


def document_counts(corpus: "Corpus", run: "Run") -> "csr_array":
    """A row of float32 counts for each document that has a word, with sorted indices.

    The counts move to mapped temporary files if they outgrow a quarter of the memory.
    """
    from scipy.sparse import csr_array

    words, counts, starts = (Spool(kind, run.memory // 8, run.temp_dir) for kind in (np.int32, np.float32, np.int64))
    starts.append(np.zeros(1, np.int64))
    run.report(Event("Counting", 0, corpus.tokens, "words"))
    read = 0
    for length, new_words, new_counts, ends in _counted_parts(corpus):
        if len(ends):
            starts.append(ends + words.size)
            words.append(new_words)
            counts.append(new_counts)
        read += length
        done = read * corpus.tokens // len(corpus.ids)
        run.report(Event("Counting", done, corpus.tokens, "words", f"{starts.size - 1:,} documents"))
    # SciPy would otherwise copy the words to the width of the starts.
    narrow = starts.finish().astype(np.int32 if words.size < 2**31 else np.int64)
    return csr_array((counts.finish(), words.finish(), narrow), shape=(starts.size - 1, len(corpus.words)))


def record_counts(corpus: "Corpus", run: "Run") -> "csr_array":
    """As `document_counts`, with a row of zeros for each record that has no word."""
    from scipy.sparse import csr_array

    counts, empty = document_counts(corpus, run), corpus.empty_records
    documents_before = empty - np.arange(len(empty))
    starts = np.insert(counts.indptr, documents_before, counts.indptr[documents_before])
    return csr_array((counts.data, counts.indices, starts), shape=(len(starts) - 1, len(corpus.words)))


def even_cuts(starts: Array, parts: int) -> list[tuple[int, int]]:
    """Up to `parts` spans that cover the rows, and hold about equally many entries. `starts` is as in a CSR matrix."""
    inner = np.searchsorted(starts, np.linspace(starts[0], starts[-1], parts + 1)[1:-1])
    return list(itertools.pairwise(sorted({0, *inner.tolist(), len(starts) - 1})))


def _chunks(matrix: "csr_array") -> Iterator[tuple[Array, Floats, Array]]:
    """Views of the words and values of some whole documents at a time, and those documents' lengths."""
    for first, stop in even_cuts(matrix.indptr, matrix.nnz // _CHUNK + 1):
        cells = slice(matrix.indptr[first], matrix.indptr[stop])
        yield matrix.indices[cells], matrix.data[cells], np.diff(matrix.indptr[first : stop + 1])


def word_weights(counts: "csr_array", weighting: TermWeighting) -> Floats:
    """The global weight of each word: lower for one that is spread over many documents, and never 0."""
    documents, vocabulary = counts.shape
    if weighting == "count":
        return np.ones(vocabulary, np.float32)
    if weighting == "tfidf":
        spread = sum(np.bincount(words, minlength=vocabulary) for words, _, _ in _chunks(counts))
        return np.asarray(1 + np.log((1 + documents) / (1 + spread)), np.float32)
    totals, logs = np.zeros((2, vocabulary))
    for words, values, _ in _chunks(counts):
        totals += np.bincount(words, values, vocabulary)
        repeats = np.flatnonzero(values > 1)
        logs += np.bincount(words[repeats], values[repeats] * np.log(values[repeats], dtype=np.float64), vocabulary)
    entropy = np.log(totals) - logs / totals
    return np.asarray(1 - entropy / np.log(documents + 1), np.float32)


def weigh(counts: "csr_array", weighting: TermWeighting, weights: Floats, *, unit_length: bool = False) -> None:
    """Turn counts into weighted values, in place. No document's values depend on another's."""
    for words, values, lengths in _chunks(counts):
        if weighting == "log-entropy":
            np.log1p(values, out=values)
        values *= weights[words]
        if unit_length:
            lengths = lengths[lengths > 0]
            values /= np.repeat(np.sqrt(np.add.reduceat(values * values, lengths.cumsum() - lengths)), lengths)
