"""Find the senses of a corpus's words from a sample of their occurrences, and label every occurrence."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from wordvane.arrays import Array, Floats, Ids, Longs, Mask, sealed
from wordvane.kernels.senses import ContextSettings, best_senses, count_documents, describe, sample_places
from wordvane.methods.senses.model import COMMON_WORDS, DOCUMENT_REACH, DOCUMENT_WEIGHT, WINDOW, Inventory
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.stream import id_spool
from wordvane.vectors.search import best_rows, row_norms, unit

_FEWEST_OCCURRENCES = 15  # of a sense

_CLUSTERS = 12
_ROUNDS = 6
_SAME_CONTEXTS = 0.5  # the cosine of two centres
_NEIGHBOURS = 6
# Any word's contexts fall into topics, even those of "the". A cluster is a sense only if the word is several times
# as likely there as words in general are. In a small corpus some topic does that for a stop word too.
_LIFT = 3.5
_STOP_WORD_SHARE = 1 / 500
# With very few topics and words, no lift can be that high and every word is that common. Clusters are then tight.
_TIGHT_LENGTH = 0.75  # of a word's centres, on average
_LARGE_SHARE, _LIFT_OF_LARGE = 0.4, 1.4
_GENERAL_SHARE = 1 / 3  # the other clusters together are one more sense if they make up this much

# A word's sample is the largest of these that it can fill, so that many words are clustered together.
_SAMPLE_SIZES = np.geomspace(2 * _FEWEST_OCCURRENCES + 10, 512, 24).round().astype(np.int64)
_BACKGROUND = 2048
_PLACES_A_PASS = 1 << 23
_FLOATS_A_TASK = 1 << 21
_WORDS_A_TASK = 32


class SenseLimits(NamedTuple):
    """The options of `Senses` that decide how finely a word is split."""

    max_senses: int
    merge_above: float


def _k_means(contexts: Floats, clusters: int) -> tuple[Floats, Floats]:
    """Spherical k-means. Returns a row of 0s and 1s for each cluster's members, and the sum of their contexts."""
    informative = contexts.any(axis=2)  # a word alone on its line has no context
    firsts = np.linspace(0, (informative.sum(axis=1) - 1).clip(0), clusters, axis=1).astype(int)
    firsts = np.take_along_axis(np.argsort(~informative, kind="stable"), firsts, 1)
    sums = np.take_along_axis(contexts, firsts[..., None], 1)
    for _ in range(_ROUNDS):
        nearest = np.where(informative, (contexts @ unit(sums).mT).argmax(axis=2), -1)
        members = (nearest[:, None] == np.arange(clusters)[:, None]).astype(np.float32)
        sums = members @ contexts
    return members, sums


def shifted(vectors: Floats, offsets: Floats) -> Floats:
    """Words' vectors, each moved towards what sets some of its contexts apart from its usual ones."""
    return np.asarray(vectors + row_norms(vectors)[:, None] * offsets)


def _merge(sums: Floats, above: float, *tallies: Floats) -> None:
    """Add up each word's two most alike clusters, in place, while the cosine of their sums is above the threshold."""
    while True:
        directions = unit(sums)
        cosines = np.triu(directions @ directions.mT, 1).reshape(len(sums), -1)
        words = np.flatnonzero(cosines.max(axis=1) > above)
        if not len(words):
            return
        kept, gone = np.divmod(cosines[words].argmax(axis=1), sums.shape[1])
        for table in (sums, *tallies):
            table[words, kept] += table[words, gone]
            table[words, gone] = 0


def _if_several(chosen: Mask) -> Mask:
    return np.asarray(chosen & (chosen.sum(axis=1, keepdims=True) > 1))


def _lifts(contexts: Floats, members: Floats, sums: Floats, background: Floats) -> Array:
    """The share of a word's contexts in the core of each cluster, over the share of all contexts there."""
    sizes = members.sum(axis=2)
    # A member's cosine with the others: with itself in the centre, every small cluster would look tight.
    dots, squares = sums @ contexts.mT, np.vecdot(sums, sums)[..., None]
    cosines = (dots - 1) / np.sqrt(np.maximum(squares - 2 * dots + 1, 1e-3))
    edges = np.vecdot(cosines, members) / sizes.clip(1) - 1e-3
    own = np.vecdot(members, cosines >= edges[..., None]) / sizes.sum(axis=1, keepdims=True).clip(1)
    usual, used = np.ones(sizes.shape), sizes > 0
    inside = np.count_nonzero(unit(sums[used]) @ background.T >= edges[used, None], axis=1)
    usual[used] = (inside + 1) / len(background)
    return np.asarray(own / usual)


class _Clustering:
    """Clusters the contexts of many words at once, along the first axis. `background` samples all contexts."""

    def __init__(self, limits: SenseLimits, vectors: Floats, counts: Longs, background: Floats) -> None:
        self.limits, self.vectors, self.counts, self.background = limits, vectors, counts, background
        self.stop_words = counts > _STOP_WORD_SHARE * counts.sum()
        self.common = unit(vectors[:COMMON_WORDS])
        self.common_part = self.common.mean(axis=0)

    def centres(self, words: Longs, contexts: Floats) -> tuple[Longs, Floats]:
        """From a sample of each word's contexts: the word and the mean context of each sense, if it has several."""
        sample, most = contexts.shape[1], self.limits.max_senses
        members, sums = _k_means(contexts, min(max(_CLUSTERS, most), sample // _FEWEST_OCCURRENCES + 1))
        _merge(sums, _SAME_CONTEXTS, members)
        sizes = members.sum(axis=2)
        total = sizes.sum(axis=1, keepdims=True)
        enough = sizes >= _FEWEST_OCCURRENCES * np.maximum(sample / self.counts[words, None], 0.5)
        tight = np.linalg.norm(sums, axis=2).sum(axis=1, keepdims=True) >= _TIGHT_LENGTH * total
        bars = np.where(tight & (sizes >= _LARGE_SHARE * total), _LIFT_OF_LARGE, _LIFT)
        real = enough & (_lifts(contexts, members, sums, self.background) >= bars)
        # Short or barely trained vectors make any clusters tight, but most of a stop word's still have no lift.
        specific = np.vecdot(sizes, real)[:, None] > (1 - _GENERAL_SHARE) * total
        real &= (tight & specific) | ~self.stop_words[words, None]

        rest = (~real).astype(np.float32)
        sums, sizes = np.concatenate([sums, rest[:, None] @ sums], 1), np.column_stack([sizes, np.vecdot(rest, sizes)])
        real = _if_several(np.hstack([real, sizes[:, -1:] >= np.maximum(_GENERAL_SHARE * total, _FEWEST_OCCURRENCES)]))
        sizes *= real

        # Different contexts need not mean different senses: "large" has the same neighbours in any subject.
        offsets = sums[real] / sizes[real, None] - (contexts.sum(axis=1) / total.clip(1))[np.nonzero(real)[0]]
        meanings = np.zeros_like(sums)
        meanings[real] = sizes[real, None] * self._neighbourhoods(words[np.nonzero(real)[0]], offsets)
        _merge(meanings, self.limits.merge_above, sums, sizes)
        real = _if_several((sizes > 0) & (np.argsort(np.argsort(-sizes, kind="stable")) < most))
        return words[np.nonzero(real)[0]], sums[real] / sizes[real, None]

    def _neighbourhoods(self, words: Longs, offsets: Floats) -> Floats:
        """The direction of the nearest words to each word in a kind of context."""
        cosines = shifted(self.vectors[words], offsets) @ self.common.T
        nearest = [
            self.common[best_rows(line, _NEIGHBOURS, [word] if word < len(line) else [])].mean(axis=0)
            for word, line in zip(words.tolist(), cosines, strict=True)
        ]
        return unit(np.reshape(nearest, offsets.shape) - self.common_part)


def context_features(corpus: Corpus, vectors: Floats) -> Floats:
    """Each word's direction times its idf, less the part that all contexts share."""
    latest, frequencies = np.zeros((2, len(vectors)), np.int64)
    documents = count_documents(corpus.ids, 2 * DOCUMENT_REACH, latest, frequencies)
    idf = np.log((1 + documents) / frequencies.clip(1))
    idf /= idf.max()
    features = unit(vectors)
    features -= np.einsum("i,ij->j", corpus.counts * idf / np.vecdot(corpus.counts, idf), features)
    features *= idf[:, None]
    return features


def contexts_at(ids: Ids, places: Longs, features: Floats) -> Floats:
    """`Inventory.describe` for places in the stream. Those that follow each other closely share work."""
    contexts = np.empty((len(places), features.shape[1]), np.float32)
    scratch = np.empty(features.shape[1], np.float32)
    describe(ids, places, ContextSettings(sealed(features), WINDOW, DOCUMENT_REACH, DOCUMENT_WEIGHT, scratch), contexts)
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


def find_senses(limits: SenseLimits, corpus: Corpus, vectors: Floats, frozen: Mask, run: Run) -> Inventory:
    features, dim = context_features(corpus, vectors), vectors.shape[1]
    anywhere = np.sort(np.random.default_rng(run.seed).integers(len(corpus.ids), size=_BACKGROUND))
    background = contexts_at(corpus.ids, anywhere[corpus.ids[anywhere] >= 0], features)
    clustering = _Clustering(limits, vectors, corpus.counts, background)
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
    return corpus.replace(
        words=list(range(size)),
        counts=counts[:size],
        rare_words=[size],
        rare_counts=counts[size:],
        stream=spool.finish(),
    )
