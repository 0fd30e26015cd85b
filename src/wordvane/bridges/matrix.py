"""An embedding matrix for someone else's vocabulary."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np

from wordvane.api.files import as_vectors
from wordvane.arrays import Floats
from wordvane.errors import WordvaneError
from wordvane.options import checked
from wordvane.storage import PathLike
from wordvane.text.tokenizer import Key
from wordvane.vectors.embedding import Coverage, Tally
from wordvane.vectors.vectors import Vectors

Missing = Literal["zeros", "mean", "random", "error"]

_MOST_EMPTY_ROWS = 1_000_000
_PADDING = frozenset(["<pad>", "[pad]", "<|pad|>", "<padding>", "__pad__", "_pad_", "@@padding@@", ""])


def embedding_matrix(
    vectors: Vectors | PathLike,
    words: Iterable[Key] | Mapping[Key, int],
    *,
    missing: Missing = "zeros",
    seed: int = 1,
    coverage: Coverage | None = None,
) -> Floats:
    """Make an embedding matrix for your own vocabulary: row i is the vector of word i.

    Args:
        vectors: vectors, or their file.
        words: the words in order, or a mapping from each word to its row. A row that no word has is zeros,
            and so is that of a padding token, such as "<pad>" or "[PAD]", that is not in the vocabulary.
        missing: the row of a word without a vector: zeros, the mean of all vectors, random numbers with the mean
            and spread of the words that have one, or an error.
        seed: the seed of the random rows.
        coverage: a `Coverage` to which the known and unknown words are added.

    Returns:
        A new float32 array.

    Examples:
        >>> import wordvane
        >>> vectors = wordvane.Vectors(["cat", "dog"], [[4, 3], [3, 4]])
        >>> wordvane.embedding_matrix(vectors, ["<pad>", "dog", "cat"]).tolist()
        [[0.0, 0.0], [3.0, 4.0], [4.0, 3.0]]
    """
    missing, seed = checked("missing", missing, Missing), checked("seed", seed, int, at_least=0)
    rows, source, found = _word_of_each_row(words), as_vectors(vectors), Coverage()
    padding: Counter[Key] = Counter()
    for words_of_row in rows:
        if words_of_row and _is_padding(words_of_row[0], source):
            padding[words_of_row.pop()] += 1
    found.words, found.unknown = padding.total(), padding
    matrix = Vectors.embed(source, rows, coverage=found)  # not a topic model's own embed
    lacking = [row for row in found.zero_rows if rows[row]]
    if lacking and missing == "error":
        source.index(rows[lacking[0]][0])
    elif lacking and missing == "mean":
        matrix[lacking] = mean_vector(source)
    elif lacking and missing == "random":
        known = np.delete(matrix, found.zero_rows, axis=0)
        sample = known if len(known) > 1 else source.matrix
        shape = len(lacking), source.dim
        matrix[lacking] = np.random.default_rng(seed).normal(sample.mean(axis=0), sample.std(axis=0), shape)
    tally = Tally(coverage)
    tally.merge(found)
    tally.finish()
    return matrix


def mean_vector(vectors: Vectors) -> Floats:
    return np.asarray(vectors.matrix.mean(axis=0, dtype=np.float64), np.float32)


def _is_padding(word: Key, vectors: Vectors) -> bool:
    return isinstance(word, str) and word.lower() in _PADDING and vectors.find(word) is None


def _word_of_each_row(words: Iterable[Key] | Mapping[Key, int]) -> list[list[Key]]:
    """For each row, a list that holds its word, or is empty if it has none."""
    if isinstance(words, str | bytes | os.PathLike | set | frozenset) or not isinstance(words, Iterable):
        raise WordvaneError(f"Pass the words as a list, or as a dict of their rows, not a {type(words).__name__}.")
    if not isinstance(words, Mapping):
        if len(getattr(words, "shape", ())) > 1:
            raise WordvaneError("Pass the words as a list or as one column, not as a table.")
        return [[word] for word in words]
    owners: dict[int, Key] = {}
    for word, row in words.items():
        if not isinstance(row, int | np.integer) or not 0 <= row < len(words) + _MOST_EMPTY_ROWS:
            raise WordvaneError(f"The dict must give each word's row, counted from 0, but {word!r} has {row!r:.40}.")
        if owners.setdefault(int(row), word) != word:
            raise WordvaneError(
                f"The dict must give each word its own row, but {owners[int(row)]!r} and {word!r} both have {row}. "
                "If these are counts, pass list(words)."
            )
    return [[owners[row]] if row in owners else [] for row in range(max(owners, default=-1) + 1)]
