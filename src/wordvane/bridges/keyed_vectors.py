"""Vectors as gensim's KeyedVectors."""

from typing import Any

import numpy as np

from wordvane.api.files import as_vectors
from wordvane.errors import import_extra
from wordvane.storage import PathLike
from wordvane.vectors.subwords import Subwords
from wordvane.vectors.vectors import Vectors


def to_gensim(vectors: Vectors | PathLike) -> Any:
    """Copy the words, vectors and counts into gensim's `KeyedVectors`. The tokenizer and phrases are not copied.

    Args:
        vectors: vectors, or their file.

    Returns:
        A `KeyedVectors`, or a `FastTextKeyedVectors` if the vectors have subwords. floret's are left out, since
        gensim cannot hash them.

    Examples:
        >>> import wordvane
        >>> wordvane.to_gensim(wordvane.Vectors(["cat", "dog"], [[4, 3], [3, 4]])).key_to_index
        {'cat': 0, 'dog': 1}
    """
    models, source = import_extra("gensim.models", "gensim"), as_vectors(vectors)
    subwords = source.subwords if source.subwords and not source.subwords.floret_hashes else None
    if subwords:
        keyed = models.fasttext.FastTextKeyedVectors(source.dim, subwords.shortest, subwords.longest, subwords.buckets)
    else:
        keyed = models.KeyedVectors(source.dim)
    keyed.index_to_key, keyed.key_to_index = list(source.words), dict(source.keys.rows)
    keyed.vectors, keyed.next_index = source.matrix.copy(), len(source)
    if source.counts is not None:
        keyed.allocate_vecattrs(["count"], [np.int64])
        keyed.expandos["count"][:] = source.counts
    if subwords:
        _add_ngrams(keyed, subwords)
    return keyed


def _add_ngrams(keyed: Any, subwords: Subwords) -> None:
    keyed.vectors_ngrams = np.zeros((subwords.buckets, keyed.vector_size), np.float32)
    rows = subwords.matrix if subwords.shared is None else subwords.matrix[subwords.shared]
    keyed.vectors_ngrams[slice(None) if subwords.used is None else subwords.used] = rows
    keyed.recalc_char_ngram_buckets()
    # gensim saves only each word's own row, and on loading averages it with the word's n-grams again.
    sums, _ = subwords.sums([word.encode("utf-8", "surrogatepass") for word in keyed.index_to_key])
    terms = np.array([len(buckets) + 1 for buckets in keyed.buckets_word], np.float32)
    keyed.vectors_vocab = keyed.vectors * terms[:, None] - sums
