"""A corpus under another vocabulary."""

from collections.abc import Sequence
from functools import singledispatch

import numpy as np

from wordvane.arrays import sealed
from wordvane.errors import WordvaneError
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.keys import plain_keys
from wordvane.text.stream import renumber_all, writable_copy
from wordvane.text.tokenizer import Key

NO_KNOWN_PAIR = "No line has two words that the model knows or that reach min_count (--min-count)."


@singledispatch
def with_vocabulary(corpus: Corpus, vocabulary: Sequence[Key], run: Run) -> Corpus:
    """The same text with exactly these words as its vocabulary, in this order, whether they occur or not.

    A kind of corpus whose ids are elsewhere registers its own way.
    """
    present, size = corpus.words + corpus.rare_words, len(vocabulary)
    index = dict(zip(plain_keys([*vocabulary, present[0]]), range(size), strict=False))
    new_ids = np.array([index.setdefault(word, len(index)) for word in present], np.int32)
    counts = np.zeros(len(index), np.int64)
    counts[new_ids] = np.concatenate([corpus.counts, corpus.rare_counts])
    ids = writable_copy(corpus.ids, run)
    if not renumber_all(ids, new_ids, size, run)[1]:
        raise WordvaneError(NO_KNOWN_PAIR)
    result = corpus.draft()
    result.words, result.rare_words, result.ids = list(vocabulary), list(index)[size:], sealed(ids)
    result.counts, result.rare_counts = sealed(counts[:size]), sealed(counts[size:])
    return result
