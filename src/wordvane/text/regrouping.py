"""A corpus under another vocabulary."""

from collections.abc import Sequence
from functools import singledispatch

import numpy as np

from wordvane.arrays import sealed
from wordvane.errors import WordvaneError
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.items import as_integers
from wordvane.text.stream import renumber_all, writable_copy
from wordvane.text.tokenizer import Key

NO_KNOWN_PAIR = "No line has two words that the model knows or that reach min_count (--min-count)."


class NoKnownPairError(WordvaneError):
    """A text has nothing to teach about a vocabulary."""


def joined_vocabulary(first: Sequence[Key], second: Sequence[Key], like: Key, most: int | None = None) -> list[Key]:
    """The first words, and then up to `most` of the second that are not among them.

    7 and "7" are one word. All take the type of `like` if they can, and are strings otherwise.
    """
    known = dict.fromkeys(map(str, first))
    texts: list[Key] = [*known, *[text for text in map(str, second) if text not in known][:most]]
    return as_integers(texts) if isinstance(like, int) else texts


@singledispatch
def with_vocabulary(corpus: Corpus, vocabulary: Sequence[Key], run: Run) -> Corpus:
    """The same text with exactly these words as its vocabulary, in this order, whether they occur or not.

    7 and "7" are one word. A kind of corpus whose ids are elsewhere registers its own way.
    """
    present, size = corpus.words + corpus.rare_words, len(vocabulary)
    index = dict(zip(map(str, vocabulary), range(size), strict=True))
    new_ids = np.array([index.setdefault(word, len(index)) for word in map(str, present)], np.int32)
    counts = np.zeros(len(index), np.int64)
    counts[new_ids] = np.concatenate([corpus.counts, corpus.rare_counts])
    ids = writable_copy(corpus.ids, run)
    if not renumber_all(ids, new_ids, size, run)[1]:
        raise NoKnownPairError(NO_KNOWN_PAIR)
    result = corpus.draft()
    result.words, result.ids = list(vocabulary), sealed(ids)
    result.rare_words = [present[at] for at in np.flatnonzero(new_ids >= size).tolist()]
    result.counts, result.rare_counts = sealed(counts[:size]), sealed(counts[size:])
    return result
