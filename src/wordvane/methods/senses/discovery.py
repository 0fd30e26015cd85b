"""Find the senses of a corpus's words from a sample of their occurrences, and label every occurrence."""

import copy
import itertools
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from wordvane.arrays import Array, Floats, Ids, Longs, Mask, sealed
from wordvane.kernels.senses import Describer, best_senses, count_passages, describe, sample_places
from wordvane.methods.senses.clustering import FEWEST_OCCURRENCES, Clustering
from wordvane.methods.senses.inventory import DOCUMENT_REACH, DOCUMENT_WEIGHT, WINDOW, Inventory
from wordvane.methods.senses.options import Senses
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.stream import id_spool
from wordvane.vectors.search import unit

# A word's sample is the largest of these that it can fill, so that many words are clustered together.
_SAMPLE_SIZES = np.geomspace(2 * FEWEST_OCCURRENCES + 10, 512, 24).round().astype(np.int64)
_BACKGROUND = 2048
_PLACES_A_PASS = 1 << 23
_FLOATS_A_TASK = 1 << 21
_WORDS_A_TASK = 32


def context_features(corpus: Corpus, vectors: Floats) -> Floats:
    """Each word's direction times its idf, less the part that all contexts share."""
    latest, spread = np.zeros((2, len(vectors)), np.int64)
    passages = count_passages(corpus.ids, 2 * DOCUMENT_REACH, latest, spread)
    idf = np.log((1 + passages) / spread.clip(1))
    idf /= idf.max()
    features = unit(vectors)
    features -= np.einsum("i,ij->j", corpus.counts * idf / np.vecdot(corpus.counts, idf), features)
    features *= idf[:, None]
    return features


def contexts_at(ids: Ids, places: Longs, features: Floats) -> Floats:
    """`Inventory.describe` for places in the stream. Those that follow each other closely share work."""
    contexts = np.empty((len(places), features.shape[1]), np.float32)
    scratch = np.empty(features.shape[1], np.float32)
    describe(ids, places, Describer(sealed(features), WINDOW, DOCUMENT_REACH, DOCUMENT_WEIGHT, scratch), contexts)
    return contexts


def _samples(corpus: Corpus, sizes: Longs, run: Run) -> Iterator[tuple[Longs, Longs]]:
    """Words with samples of one size, and a row of places for each. Few are held at a time."""
    most = max(min(_PLACES_A_PASS, run.memory // 64), _PLACES_A_PASS // 32)
    edges = [0, *np.flatnonzero(np.diff(sizes.cumsum() // most)) + 1, len(sizes)]
    for first, stop in itertools.pairwise(edges):
        own = sizes[first:stop]
        starts, seen = np.r_[0, own.cumsum()], np.zeros(len(own), np.int64)
        places = np.empty(starts[-1], np.int64)
        sample_places(corpus.ids, int(first), corpus.counts[first:stop].copy(), starts, seen, places)
        for size in np.unique(own[own > 0]):
            words = np.flatnonzero(own == size)
            yield first + words, places[starts[words, None] + np.arange(size)]


def find_senses(method: Senses, corpus: Corpus, vectors: Floats, frozen: Mask, run: Run) -> Inventory:
    features, dim = context_features(corpus, vectors), vectors.shape[1]
    anywhere = np.sort(np.random.default_rng(run.seed).integers(len(corpus.ids), size=_BACKGROUND))
    background = contexts_at(corpus.ids, anywhere[corpus.ids[anywhere] >= 0], features)
    clustering = Clustering(method, vectors, corpus.counts, background)
    sizes = np.r_[0, _SAMPLE_SIZES][np.searchsorted(_SAMPLE_SIZES, corpus.counts, "right")] * ~frozen

    def cluster(task: tuple[Longs, Longs]) -> tuple[Longs, Floats]:
        words, places = task
        return clustering.centres(words, contexts_at(corpus.ids, places.ravel(), features).reshape(*places.shape, dim))

    parts, done, total = [(np.empty(0, np.int64), features[:0])], 0, int(sizes.sum())
    run.report(Event("Finding senses", 0, total, "contexts"))
    with threadpool_limits(1, "blas"):
        for words, places in _samples(corpus, sizes, run):
            step = min(max(_FLOATS_A_TASK // (places.shape[1] * dim), 1), _WORDS_A_TASK)
            tasks = [(words[at : at + step], places[at : at + step]) for at in range(0, len(words), step)]
            for at in range(0, len(tasks), 4 * run.threads):
                some = tasks[at : at + 4 * run.threads]
                parts += run.map(cluster, some)
                done += sum(sampled.size for _, sampled in some)
                run.report(Event("Finding senses", done, total, "contexts"))
    owners, centres = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(owners, kind="stable")
    return Inventory(features, owners[order], centres[order])


def sense_rows(owners: Longs, words: int) -> Longs:
    """The row of each sense in training. A word's first sense takes the word's, and the others follow all words."""
    further = np.diff(owners, prepend=-1) == 0
    return np.where(further, words + further.cumsum() - 1, owners)


def relabel(corpus: Corpus, inventory: Inventory, run: Run) -> Corpus:
    """The same text, with `sense_rows` for its vocabulary and each occurrence as its nearest sense."""
    words = len(corpus.words)
    rows, starts = sense_rows(inventory.owners, words), np.searchsorted(inventory.owners, np.arange(words + 1))
    size, ambiguous = words + int(np.count_nonzero(rows >= words)), np.r_[np.diff(starts) > 0, False]
    centres, biases = sealed(inventory.centres), -np.vecdot(inventory.centres, inventory.centres) / 2
    step = max(_FLOATS_A_TASK // max(centres.shape[1], 64), 1)

    def label(start: int) -> Array:
        ids = corpus.ids[start : start + step]
        places = np.flatnonzero(ambiguous[np.minimum(ids.view(np.uint32), words)])
        senses, contexts = np.empty(len(places), np.int64), contexts_at(corpus.ids, start + places, inventory.features)
        best_senses(ids[places], contexts, starts, centres, biases, senses)
        labels = np.where(ids < words, ids, size)
        labels[places] = rows[senses]
        return labels

    spool, counts = id_spool(run), np.zeros(size + 1, np.int64)
    detail = f"{len(rows):,} senses of {np.count_nonzero(ambiguous):,} words"
    run.report(Event("Labelling", 0, corpus.tokens, "words", detail))
    stride = 8 * run.threads * step
    for first in range(0, len(corpus.ids), stride):
        labels = np.concatenate(run.map(label, range(first, min(first + stride, len(corpus.ids)), step)))
        np.add.at(counts, labels[labels >= 0], 1)
        spool.append(labels)
        run.report(Event("Labelling", spool.size * corpus.tokens // len(corpus.ids), corpus.tokens, "words", detail))
    result = copy.copy(corpus)
    vars(result).pop("fingerprint", None)
    result.words, result.rare_words, result.ids = list(range(size)), [size], sealed(spool.finish())
    result.counts, result.rare_counts = sealed(counts[:size]), sealed(counts[size:])
    return result
