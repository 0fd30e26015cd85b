"""From the contexts of words to the centres of their senses. Many words are done at once, along the first axis."""

import numpy as np

from wordvane.arrays import Array, Floats, Longs, Mask
from wordvane.methods.senses.inventory import FAMILIAR_WORDS
from wordvane.methods.senses.options import Senses
from wordvane.vectors.search import best_rows, row_norms, unit

FEWEST_OCCURRENCES = 15  # of a sense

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


def _k_means(contexts: Floats, clusters: int) -> tuple[Floats, Floats]:
    """Spherical k-means. Returns a row of 0s and 1s for each cluster's members, and the sum of their contexts."""
    telling = contexts.any(axis=2)  # a word alone on its line says nothing
    firsts = np.linspace(0, (telling.sum(axis=1) - 1).clip(0), clusters, axis=1).astype(int)
    firsts = np.take_along_axis(np.argsort(~telling, kind="stable"), firsts, 1)
    sums = np.take_along_axis(contexts, firsts[..., None], 1)
    for _ in range(_ROUNDS):
        nearest = np.where(telling, (contexts @ unit(sums).mT).argmax(axis=2), -1)
        members = (nearest[:, None] == np.arange(clusters)[:, None]).astype(np.float32)
        sums = members @ contexts
    return members, sums


def leaning(vectors: Floats, offsets: Floats) -> Floats:
    """Words' vectors, each moved towards what sets some of its contexts apart from its usual ones."""
    return np.asarray(vectors + row_norms(vectors)[:, None] * offsets)


def _merge(sums: Floats, above: float, *tallies: Floats) -> None:
    """Add up each word's two most alike clusters, in place, while the cosine of their sums is above the bar."""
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


class Clustering:
    """Finds senses, given the vectors of all words and a sample of the contexts of all words."""

    def __init__(self, method: Senses, vectors: Floats, counts: Longs, background: Floats) -> None:
        self.method, self.vectors, self.counts, self.background = method, vectors, counts, background
        self.stop_words = counts > _STOP_WORD_SHARE * counts.sum()
        self.familiar = unit(vectors[:FAMILIAR_WORDS])
        self.common_part = self.familiar.mean(axis=0)

    def centres(self, words: Longs, contexts: Floats) -> tuple[Longs, Floats]:
        """From a sample of each word's contexts: the word and the mean context of each sense, if it has several."""
        sample, most = contexts.shape[1], self.method.max_senses
        members, sums = _k_means(contexts, min(max(_CLUSTERS, most), sample // FEWEST_OCCURRENCES + 1))
        _merge(sums, _SAME_CONTEXTS, members)
        sizes = members.sum(axis=2)
        total = sizes.sum(axis=1, keepdims=True)
        enough = sizes >= FEWEST_OCCURRENCES * np.maximum(sample / self.counts[words, None], 0.5)
        tight = np.linalg.norm(sums, axis=2).sum(axis=1, keepdims=True) >= _TIGHT_LENGTH * total
        bars = np.where(tight & (sizes >= _LARGE_SHARE * total), _LIFT_OF_LARGE, _LIFT)
        real = enough & (_lifts(contexts, members, sums, self.background) >= bars)
        # Short or barely trained vectors make any clusters tight, but most of a stop word's still have no lift.
        specific = np.vecdot(sizes, real)[:, None] > (1 - _GENERAL_SHARE) * total
        real &= (tight & specific) | ~self.stop_words[words, None]

        rest = (~real).astype(np.float32)
        sums, sizes = np.concatenate([sums, rest[:, None] @ sums], 1), np.column_stack([sizes, np.vecdot(rest, sizes)])
        real = _if_several(np.hstack([real, sizes[:, -1:] >= np.maximum(_GENERAL_SHARE * total, FEWEST_OCCURRENCES)]))
        sizes *= real

        # Unlike contexts need not be unlike meanings: "large" has the same neighbours in any subject.
        offsets = sums[real] / sizes[real, None] - (contexts.sum(axis=1) / total.clip(1))[np.nonzero(real)[0]]
        meanings = np.zeros_like(sums)
        meanings[real] = sizes[real, None] * self._neighbourhoods(words[np.nonzero(real)[0]], offsets)
        _merge(meanings, self.method.merge_above, sums, sizes)
        real = _if_several((sizes > 0) & (np.argsort(np.argsort(-sizes, kind="stable")) < most))
        return words[np.nonzero(real)[0]], sums[real] / sizes[real, None]

    def _neighbourhoods(self, words: Longs, offsets: Floats) -> Floats:
        """The direction of the nearest words to each word in a kind of context."""
        cosines = leaning(self.vectors[words], offsets) @ self.familiar.T
        nearest = [
            self.familiar[best_rows(line, _NEIGHBOURS, [word] if word < len(line) else [])].mean(axis=0)
            for word, line in zip(words.tolist(), cosines, strict=True)
        ]
        return unit(np.reshape(nearest, offsets.shape) - self.common_part)
