"""Train LSA by a truncated SVD, and PLSA and LDA by EM on a table of words by topics.

In EM, threads divide a chunk's documents to infer their mixtures, and then the words to update the topics.
No sum depends on that division, so any number of threads gives the same bits.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_array, vstack
from threadpoolctl import threadpool_limits

from wordvane.arrays import Array, Floats
from wordvane.errors import WordvaneError
from wordvane.kernels.simd import round_up
from wordvane.kernels.target import LANES
from wordvane.kernels.topics import MIN_COUNT, Batch, gather, infer, update
from wordvane.methods.svd.solver import require_memory, truncated_svd
from wordvane.methods.topics.inference import document_terms, documents_per_chunk, new_batch, padded, padded_zeros
from wordvane.methods.topics.options import FILTERS, LDAOptions, LSAOptions, PLSAOptions, TopicOptions
from wordvane.options import spelled
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.spilling import Spool
from wordvane.text.corpus import Corpus
from wordvane.text.documents import document_counts, even_cuts, weigh, word_weights
from wordvane.training.loop import Loop
from wordvane.training.model import Model, ModelParts, trained_model
from wordvane.training.trainer import Trainer

_PRODUCTS_PER_CHUNK = 1 << 26  # keeps Ctrl-C prompt
_PRODUCTS_PER_TASK = 1 << 19  # less work than this is done sooner than handed to a thread
_FLOATS_PER_BAND = 1 << 19

_AFFINITY, _NOISE = 0.05, 0.02  # shares of a word's weight. A firmer start predicts new text worse.
_WORDS_PER_TOPIC, _MIN_WORDS = 10, 5000
_ENTRIES_PER_TOPIC, _MIN_ENTRIES = 5000, 500_000
_DOCUMENTS_PER_TOPIC = 10

# Few rounds at first let the topics separate slowly, before rare words are tied to them.
_FIRST_ROUNDS, _MAX_ROUNDS, _UPDATES_PER_ROUND = 3, 8, 12
_DECAY = 0.6  # the step size is (update + 2) ** -_DECAY
_PLSA_ROUNDS = 2


class TopicTable:
    """A corpus's weighted documents, and the expected count of each word in each topic."""

    def __init__(self, method: LDAOptions, corpus: Corpus, run: Run) -> None:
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
        self.word_weights, self.terms, self.documents = weights * scale, document_terms(matrix), matrix.shape[0]
        self.products = matrix.nnz * self.width
        # The corpus's counts stand in for the number of documents that have each word.
        self.word_work = np.concatenate([[0], np.minimum(corpus.counts, self.documents).cumsum()])
        band = _FLOATS_PER_BAND // self.width
        self.bands = [slice(start, start + band) for start in range(0, words, band)]
        self.table = initial_table(matrix, self.dim, run)
        self.sums = padded_zeros(words, self.dim)
        self.maximise(keep=1, gain=0, prior=method.word_prior or 0)
        self.expect(new_batch(self.terms, np.arange(0), self.dim), 0, 1)  # compiles before the loop holds Ctrl-C

    def chunks(self, batches: int) -> int:
        """The number of steps into which to divide each of an epoch's batches."""
        by_memory = self.documents / documents_per_chunk(self.dim)
        by_time = min(self.products / _PRODUCTS_PER_CHUNK, self.documents / 16)
        return int(max(by_memory, by_time) / batches) + 1

    def expect(self, batch: Batch, topic_prior: float, rounds: int) -> Array:
        """The E-step: improve the batch's mixtures and add up expected counts. Returns its loss and weight."""
        prior, products = padded(topic_prior, self.dim), int(batch.places[-1]) * self.width
        self._in_parallel(
            lambda span: infer(self.table, self.scales, prior, self.terms, batch, *span, rounds),
            batch.places,
            min(products * rounds // _PRODUCTS_PER_TASK, 4 * self.run.threads),
        )
        self._in_parallel(
            lambda span: gather(self.terms, batch, *span, self.sums),
            self.word_work,
            min(products // _PRODUCTS_PER_TASK, 2 * self.run.threads),
        )
        return np.asarray(batch.logs.sum(axis=0) * (-1, 1))

    def _in_parallel(self, work: Callable[[tuple[int, int]], None], starts: Array, tasks: int) -> None:
        if tasks > 1 and self.run.threads > 1:
            self.run.map(work, even_cuts(starts, tasks))
        else:
            work((0, len(starts) - 1))

    def maximise(self, *, keep: float, gain: float, prior: float) -> None:
        """The M-step: table = keep * table + gain * the counts expected since the last call + prior."""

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
            counts = np.maximum(counts - np.float32(prior), MIN_COUNT)
            vectors[rows] = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
        shares = (sizes[order] / sizes.sum()).astype(np.float32)
        return {"word": vectors, "basis": basis, "word_weights": self.word_weights, "shares": shares}


def initial_table(matrix: csr_array, topics: int, run: Run) -> Floats:
    """The table that EM starts from: each word's weight, spread almost evenly over the topics.

    From a random start, EM often ends with some topics merged, some split and some unused.
    """
    rng = np.random.default_rng(run.seed)
    affinities = _affinities(_sample(matrix, topics, rng), topics, run)
    table = padded_zeros(matrix.shape[1], topics)
    rng.random(dtype=np.float32, out=table)
    table *= _NOISE / topics
    table += (1 - _AFFINITY - _NOISE / 2) / topics
    table[: len(affinities), :topics] += _AFFINITY * affinities
    table *= matrix.sum(axis=0)[:, None]
    return table


def _sample(matrix: csr_array, topics: int, rng: np.random.Generator) -> csr_array:
    """The commonest words of some of the documents."""
    documents, words = matrix.shape[0], max(_WORDS_PER_TOPIC * topics, _MIN_WORDS)
    wanted = max(
        documents * max(_ENTRIES_PER_TOPIC * topics, _MIN_ENTRIES) // matrix.nnz, _DOCUMENTS_PER_TOPIC * topics
    )
    chosen = np.sort(rng.choice(documents, min(wanted, documents), replace=False))
    parts = np.array_split(chosen, len(chosen) * matrix.nnz // documents // _MIN_ENTRIES + 1)
    return vstack([matrix[part][:, :words] for part in parts], "csr")


def _affinities(sample: csr_array, topics: int, run: Run) -> Floats:
    """Each word's affinity to each topic. A row adds up to 1, or to 0 if nothing is known.

    The leading singular vectors span the topics. Pivoted QR picks a word for each, and the
    vectors are rotated so that those words lie along the axes (Damle, Minden and Ying 2019).
    """
    # Adding the mean keeps rare words and short documents from taking topics of their own.
    by_word, by_document = (np.sqrt(sums + sums.mean()) for sums in (sample.sum(axis=0), sample.sum(axis=1)))
    sample.data /= by_word[sample.indices] * by_document.repeat(np.diff(sample.indptr))
    vectors = truncated_svd(sample, topics, run)[2]
    with threadpool_limits(1, "blas"):
        anchors = qr(vectors.T, mode="r", pivoting=True)[1][:topics]
        left, _, right = np.linalg.svd(vectors[anchors].T)
        squares = np.maximum(vectors @ (left @ right), 0) ** 2
    return np.asarray(squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-20))


class _TopicTrainer(Trainer):
    topics: TopicTable
    word_prior = 0.0

    def release(self) -> dict[str, Array]:
        return self.topics.release(self.word_prior)

    def model_parts(self, weights: dict[str, Array], *, exact: bool) -> ModelParts:
        return ModelParts(weights.pop("word"), parameters=weights)


class LDATrainer(_TopicTrainer):
    """After each batch of documents, the topics move a decreasing step towards what that batch suggests."""

    def __init__(self, method: LDAOptions, corpus: Corpus, run: Run) -> None:
        assert method.epochs is not None
        assert method.topic_prior is not None
        assert method.word_prior is not None
        self.topic_prior, self.word_prior = method.topic_prior, method.word_prior
        self.topics = TopicTable(method, corpus, run)
        self.batches = method.batches(corpus.counts, self.topics.documents)
        self.chunks = self.topics.chunks(self.batches)
        self.epochs, self.steps, self.work = method.epochs, self.batches * self.chunks, corpus.tokens
        self.batch_mass = 0.0

    def advance(self, epoch: int, steps: range) -> Array:
        topics, losses = self.topics, np.zeros((len(steps), 2))
        for place, step in enumerate(steps):
            if step == 0:
                self.order = np.random.default_rng([topics.run.seed, epoch]).permutation(topics.documents)
            documents = self.order[step * topics.documents // self.steps : (step + 1) * topics.documents // self.steps]
            updates = epoch * self.batches + step // self.chunks
            rounds = min(_FIRST_ROUNDS + updates // _UPDATES_PER_ROUND, _MAX_ROUNDS)
            batch = new_batch(topics.terms, np.sort(documents), topics.dim)
            losses[place] = topics.expect(batch, self.topic_prior, rounds)
            self.batch_mass += losses[place, 1]
            if (step + 1) % self.chunks == 0 and self.batch_mass:
                rate = (updates + 2) ** -_DECAY
                topics.maximise(keep=1 - rate, gain=rate * topics.mass / self.batch_mass, prior=rate * self.word_prior)
                self.batch_mass = 0.0
        return losses


class PLSATrainer(_TopicTrainer):
    """EM over the whole corpus. Mixtures carry over between epochs, so the likelihood cannot fall."""

    def __init__(self, method: PLSAOptions, topics: TopicTable) -> None:
        assert method.epochs is not None
        self.topics, self.epochs, self.steps, self.work = topics, method.epochs, topics.chunks(1), topics.tokens
        self.first_mixtures = Spool(np.float32, topics.spare_memory // 2, topics.run.temp_dir)

    def advance(self, epoch: int, steps: range) -> Array:
        topics, losses = self.topics, np.zeros((len(steps), 2))
        for place, step in enumerate(steps):
            first, stop = step * topics.documents // self.steps, (step + 1) * topics.documents // self.steps
            batch = new_batch(topics.terms, np.arange(first, stop), topics.dim)
            if epoch:
                losses[place] = topics.expect(batch._replace(mixtures=self.mixtures[first:stop]), 0, _PLSA_ROUNDS)
            else:
                losses[place] = topics.expect(batch, 0, _MAX_ROUNDS)
                self.first_mixtures.append(batch.mixtures.ravel())
            if step + 1 == self.steps:
                topics.maximise(keep=0, gain=1, prior=0)
                if not epoch:
                    self.mixtures: Floats = self.first_mixtures.finish().reshape(-1, topics.width)
        return losses


def pruned(method: TopicOptions, corpus: Corpus, run: Run) -> Corpus:
    """The corpus with only the words that the resolved options keep in its vocabulary."""
    kept = method.vocabulary_mask(corpus)
    if kept.all():
        return corpus
    corpus = corpus.with_vocabulary([corpus.words[row] for row in np.flatnonzero(kept).tolist()], run)
    if not corpus.has_pairs:
        raise WordvaneError(f"No line has two of the words that {FILTERS} leave. Keep more words.")
    return corpus


def fit_lda(method: LDAOptions, corpus: Corpus, run: Run) -> Model:
    """Train LDA with resolved options."""
    return Loop(method, corpus, run, LDATrainer(method, corpus, run)).finish()


def fit_plsa(method: PLSAOptions, start: LDAOptions, corpus: Corpus, run: Run) -> Model:
    """Train PLSA from the topics of half a run of LDA, since EM from random topics is slow and merges some."""
    trainer = LDATrainer(start, corpus, run)
    total = -(-trainer.epochs // 2) * trainer.steps
    for done in range(total):
        epoch, step = divmod(done, trainer.steps)
        trainer.advance(epoch, range(step, step + 1))
        run.report(Event("Choosing a start", done + 1, total, "steps"))
    return Loop(method, corpus, run, PLSATrainer(method, trainer.topics)).finish()


def fit_lsa(method: LSAOptions, corpus: Corpus, run: Run) -> Model:
    """Train LSA with resolved options."""
    matrix, weighting = document_counts(corpus, run), method.term_weighting
    weights = word_weights(matrix, weighting)
    weigh(matrix, weighting, weights, unit_length=weighting != "count")
    squares = np.einsum("i,i->", matrix.data, matrix.data, dtype=np.float64)
    values, basis = truncated_svd(matrix, method.dim, run)[1:]
    del matrix
    if not values.all():
        raise WordvaneError(
            f"The documents repeat each other, and have only {np.count_nonzero(values):,} independent topics, "
            f"not {method.dim:,}. Lower {spelled('dim')}, or use more varied text."
        )
    # A topic is listed by its words, so its sign is chosen to make its strongest word positive.
    basis *= np.where(basis.max(axis=0) >= -0.999 * basis.min(axis=0), np.float32(1), np.float32(-1))
    parameters = {
        "basis": basis,
        "word_weights": weights,
        "shares": (values**2 / squares).astype(np.float32),
        "singular_values": values,
    }
    parts = ModelParts(basis * values**method.power, parameters=parameters)
    return trained_model(method, corpus, run, parts, counts=corpus.counts)
