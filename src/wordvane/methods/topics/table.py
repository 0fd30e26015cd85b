"""The table of topics that PLSA and LDA train, and the two steps of EM on it.

Threads share out a piece's documents to infer their mixtures, and then the words to update the
topics. No sum depends on how they were shared out, so any number of threads gives the same bits.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.kernels.simd import round_up
from wordvane.kernels.target import LANES
from wordvane.kernels.topics import LEAST_COUNT, Batch, gather, infer, update
from wordvane.methods.svd.solver import require_memory
from wordvane.methods.topics.inference import cells_of, documents_a_piece, new_batch, padded, padded_zeros
from wordvane.methods.topics.options import LDA
from wordvane.methods.topics.start import first_table
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.documents import document_counts, even_cuts, weigh, word_weights

_PRODUCTS_A_PIECE = 1 << 26  # keeps Ctrl-C prompt
_PRODUCTS_A_TASK = 1 << 19  # less work than this is done sooner than handed to a thread
_FLOATS_A_BAND = 1 << 19


class Topics:
    """A corpus's weighted documents, and the expected count of each word in each topic."""

    def __init__(self, method: LDA, corpus: Corpus, run: Run) -> None:
        self.dim, self.run, self.tokens = method.dim, run, corpus.tokens
        words, self.width = len(corpus.words), round_up(method.dim, LANES)
        tables = 2 * 4 * words * self.width
        require_memory(tables, f"A table of {words:,} words by {self.dim:,} topics", run)
        self.spare_memory = run.memory - tables
        matrix = document_counts(corpus, replace(run, memory=self.spare_memory))
        weights = word_weights(matrix, method.term_weighting)
        weigh(matrix, method.term_weighting, weights)
        # The priors are counts, so the weighted corpus keeps the size of the real one.
        self.mass = float(corpus.counts.sum())
        scale = np.float32(self.mass / matrix.data.sum(dtype=np.float64))
        matrix.data *= scale
        self.word_weights, self.cells, self.documents = weights * scale, cells_of(matrix), matrix.shape[0]
        self.products = matrix.nnz * self.width
        # The corpus's counts stand in for the number of documents that have each word.
        self.word_work = np.concatenate([[0], np.minimum(corpus.counts, self.documents).cumsum()])
        band = _FLOATS_A_BAND // self.width
        self.bands = [slice(start, start + band) for start in range(0, words, band)]
        self.table = first_table(matrix, self.dim, run)
        self.sums = padded_zeros(words, self.dim)
        self.maximise(keep=1, gain=0, prior=method.word_prior or 0)
        self.expect(new_batch(self.cells, np.arange(0), self.dim), 0, 1)  # compiles before the loop holds Ctrl-C

    def pieces(self, batches: int) -> int:
        """The number of steps into which to divide each of an epoch's batches."""
        by_memory = self.documents / documents_a_piece(self.dim)
        by_time = min(self.products / _PRODUCTS_A_PIECE, self.documents / 16)
        return int(max(by_memory, by_time) / batches) + 1

    def expect(self, batch: Batch, topic_prior: float, rounds: int) -> Array:
        """Improve the mixtures and note their words' topics. Returns the documents' loss and mass."""
        prior, products = padded(topic_prior, self.dim), int(batch.places[-1]) * self.width
        self._share(
            lambda span: infer(self.table, self.scales, prior, self.cells, batch, *span, rounds),
            batch.places,
            min(products * rounds // _PRODUCTS_A_TASK, 4 * self.run.threads),
        )
        self._share(
            lambda span: gather(self.cells, batch, *span, self.sums),
            self.word_work,
            min(products // _PRODUCTS_A_TASK, 2 * self.run.threads),
        )
        return np.asarray(batch.logs.sum(axis=0) * (-1, 1))

    def _share(self, work: Callable[[tuple[int, int]], None], starts: Array, tasks: int) -> None:
        if tasks > 1 and self.run.threads > 1:
            self.run.map(work, even_cuts(starts, tasks))
        else:
            work((0, len(starts) - 1))

    def maximise(self, *, keep: float, gain: float, prior: float) -> None:
        """table = keep * table + gain * the counts expected since the last call + prior."""

        def work(rows: slice) -> Array:
            totals = np.zeros(self.width)
            update(self.table[rows], self.sums[rows], float(keep), float(gain), float(prior), totals)
            return totals

        parts = self.run.map(work, self.bands) if len(self.bands) > 1 else [work(self.bands[0])]
        self.totals = np.sum(parts, axis=0)[: self.dim]
        self.scales = padded(1 / self.totals, self.dim)

    def release(self, prior: float) -> dict[str, Floats]:
        """The model's arrays, with the largest topic first. They take the place of the tables."""
        sizes = np.maximum(self.totals - prior * len(self.table), 1e-9 * self.totals)
        order, shape = np.argsort(-sizes, kind="stable"), (len(self.table), self.dim)
        basis, vectors = (flat.ravel()[: shape[0] * shape[1]].reshape(shape) for flat in (self.table, self.sums))
        for rows in self.bands:
            counts = self.table[rows].take(order, axis=1)
            basis[rows] = counts * self.scales[order]
            counts = np.maximum(counts - np.float32(prior), LEAST_COUNT)
            vectors[rows] = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
        shares = (sizes[order] / sizes.sum()).astype(np.float32)
        return {"word": vectors, "basis": basis, "word_weights": self.word_weights, "shares": shares}
