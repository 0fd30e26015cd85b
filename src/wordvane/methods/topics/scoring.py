"""Score topics on text: NPMI coherence, and perplexity by document completion."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.methods.topics.inference import fold_in
from wordvane.text.corpus import Corpus
from wordvane.text.stream import parts
from wordvane.text.tokenizer import Key
from wordvane.vectors.texts import Numbered

_EPSILON = 1e-12  # gensim's, which decides the score of two words that never meet
_FLOATS_PER_CHUNK = 1 << 20


def documents_of(corpus: Corpus) -> Iterator[list[Key]]:
    """The tokens of each document, with the rare ones."""
    words, unfinished = np.array([*corpus.words, *corpus.rare_words], object), list[Key]()
    for part in parts(corpus.ids):
        ends = np.flatnonzero(part == DOCUMENT_END)
        tokens, edges = words[part[part >= 0]].tolist(), [0, *(part >= 0).cumsum()[ends].tolist()]
        for start, stop in itertools.pairwise(edges):
            yield unfinished + tokens[start:stop]
            unfinished = []
        unfinished += tokens[edges[-1] :]


def _windows(batch: Numbered, column_of: Ids, columns: int, window: int) -> csr_array:
    """A row for each sliding window, with 1 for each listed word in it. A short document is one window.

    gensim forgets a word when one occurrence leaves the window, even if another is still inside, until the next
    one enters. Its scores are the ones that people compare with, so this counts in the same way.
    """
    lengths = np.diff(batch.starts)
    windows = np.where(lengths > 0, np.maximum(lengths - window + 1, 1), 0)
    found = column_of.take(batch.ids, mode="clip")
    places = np.flatnonzero(found >= 0)
    keys = np.sort(found[places].astype(np.int64) * len(found) + places)
    words, places = np.divmod(keys, max(len(found), 1))
    documents = np.searchsorted(batch.starts, places, "right") - 1
    starts = batch.starts[documents]
    # An occurrence counts from the window that it enters until the first occurrence in that window leaves.
    first = np.maximum(places - window + 1, starts)
    last = np.minimum(places[np.searchsorted(keys, keys - places + first)], starts + windows[documents] - 1)
    spans, first_rows = last - first + 1, (windows.cumsum() - windows)[documents] + first - starts
    rows = np.arange(spans.sum()) + np.repeat(first_rows - (spans.cumsum() - spans), spans)
    present = csr_array((np.ones(len(rows), np.int64), (rows, np.repeat(words, spans))), (windows.sum(), columns))
    present.data[:] = 1
    return present


class WindowCounts(NamedTuple):
    """The number of windows that hold each pair of each topic's words. The diagonals count single words."""

    together: Longs  # topics x words x words
    windows: int

    @property
    def alone(self) -> Longs:
        return np.diagonal(self.together, axis1=1, axis2=2)

    def npmi(self) -> Array:
        """Each topic's mean over its pairs. A pair with a word that never occurs scores 0."""
        first, second = np.triu_indices(self.together.shape[1], 1)
        joint, alone = self.together[:, first, second] / self.windows + _EPSILON, self.alone / self.windows
        chance = alone[:, first] * alone[:, second]
        return np.asarray((np.log(joint / np.where(chance > 0, chance, joint)) / -np.log(joint)).mean(axis=1))


def count_windows(batches: Iterable[Numbered], top_rows: Longs, vocabulary: int, window: int) -> WindowCounts:
    """Count the windows in which the words of each topic occur. `top_rows` has a row of word ids for each topic."""
    listed, columns = np.unique(top_rows.ravel(), return_inverse=True)
    column_of = np.full(vocabulary + 1, -1, np.int32)  # the last entry stands for all unknown words
    column_of[listed] = np.arange(len(listed))
    columns = columns.reshape(top_rows.shape)
    first, second = np.broadcast_arrays(columns[:, :, None], columns[:, None, :])
    total, windows = csr_array((len(listed),) * 2, dtype=np.int64), 0
    for batch in batches:
        present = _windows(batch, column_of, len(listed), window)
        total, windows = total + present.T @ present, windows + present.shape[0]
    total.sum_duplicates()  # sorted indices make the look-up a binary search
    return WindowCounts(np.asarray(total[first.ravel(), second.ravel()]).reshape(first.shape), windows)


class Completion(NamedTuple):
    """The summed log-probability of the predicted words, and their number."""

    log_probability: float
    predicted: int


def complete_documents(known: Numbered, word_given_topic: Floats, topic_prior: float) -> Completion:
    """Infer each document's mixture from its first, third, fifth... word, and predict the others."""
    lengths = np.diff(known.starts)
    documents = np.repeat(np.arange(len(lengths)), lengths)
    hidden = (np.arange(len(documents)) - known.starts[documents]) % 2 == 1
    if not hidden.any():
        return Completion(0.0, 0)
    shape, seen = (len(lengths), len(word_given_topic)), (documents[~hidden], known.ids[~hidden])
    mixtures = fold_in(csr_array((np.ones(len(seen[0]), np.float32), seen), shape), word_given_topic, topic_prior)
    documents, words, total = documents[hidden], known.ids[hidden], 0.0
    chunk = _FLOATS_PER_CHUNK // word_given_topic.shape[1]
    for start in range(0, len(words), chunk):
        rows = mixtures[documents[start : start + chunk]], word_given_topic[words[start : start + chunk]]
        total += float(np.log(np.einsum("wt,wt->w", *rows, dtype=np.float64)).sum())
    return Completion(total, len(words))
