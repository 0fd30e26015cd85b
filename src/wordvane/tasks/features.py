"""The features that a classifier learns from: tf-idf of words, bigrams and prefixes, and the texts' vectors."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy import sparse

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.kernels import linear
from wordvane.kernels.linear import Rows
from wordvane.kernels.pieces import LINE_END
from wordvane.methods.svd.solver import truncated_svd
from wordvane.options import spelled
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.tasks.ngrams import PREFIX_LENGTHS, bigram_table, count_ngrams, encode_texts
from wordvane.text.tokenizer import Tokenizer
from wordvane.vectors.vectors import Vectors

_DIM = 100
_TEXTS_A_DIMENSION = 4
_BIGRAM_SCALE = 0.7  # of their idf
_MOST_BIGRAMS = 2_000_000
_INTERCEPT = 0.5  # the value of the constant feature
# Given vectors extend the vocabulary by their commonest words. Each gets a weight for every class.
_MOST_ADDED_WORDS, _MOST_ADDED_WEIGHTS = 200_000, 10_000_000


@dataclass
class Features:
    """The labelled texts as a matrix, and what is needed to fold its weights into those of an `NgramModel`.

    Attributes:
        rows: the sparse columns, which are the words, the bigrams, the prefixes and a constant.
        dense: each text's vector: the sum of its words' `embedding` rows, weighted by tf-idf.
        idf: of the words, of an unknown word, and of the bigrams.
        word_prefixes: each word's value in each prefix column.
        nested: the same for an unknown word that starts with each of `prefixes`.
    """

    words: list[str]
    prefixes: list[str]
    bigrams: Longs
    idf: tuple[Floats, float, Floats]
    rows: Rows
    dense: Floats
    embedding: Floats
    word_prefixes: sparse.csr_array
    nested: sparse.csr_array

    @property
    def sizes(self) -> tuple[int, int, int, int]:
        """The number of sparse columns of each kind."""
        return len(self.words), len(self.bigrams), self.word_prefixes.shape[1], 1

    def model_idf(self) -> Floats:
        words, unknown, bigrams = self.idf
        return np.concatenate([words, np.full(len(self.prefixes) + 1, unknown, np.float32), bigrams])

    def fold(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weights of the model's features, and the intercepts, for weights of these columns."""
        words, bigrams, prefixes, constant, dense = np.split(weights, np.cumsum(self.sizes))
        words = words + self.word_prefixes @ prefixes
        if len(dense):
            words += self.embedding @ dense
        return np.vstack([words, self.nested @ prefixes, np.zeros_like(constant), bigrams]), constant[0] * _INTERCEPT


def make_features(
    labelled: Iterable[list[str]],
    unlabelled: Iterable[list[str]],
    tokenizer: Tokenizer,
    vectors: Vectors | Literal[False] | None,
    classes: int,
    run: Run,
) -> Features:
    """The texts come in batches. With `vectors` None, they are trained on all the texts, and with False left out."""
    numbers: dict[str, int] = defaultdict(itertools.count().__next__, {"\n": LINE_END})
    read = partial(encode_texts, tokenizer=tokenizer, number=lambda words: map(numbers.__getitem__, words))
    run.report(Event("Reading", 0, None, "texts"))
    ids = np.concatenate(list(read(labelled)))
    if not (labelled_words := len(numbers) - 1):
        raise WordvaneError(
            "The texts have no words. Check that they come from the right column. "
            f"For emoji or symbols, set {spelled('tokenizer')} to 'whitespace'."
        )
    no_bigrams = bigram_table(np.zeros(0, np.int64), 0)
    parts = [count_ngrams(part, no_bigrams, len(numbers)) for part in itertools.chain([ids], read(unlabelled))]
    counts = sparse.vstack([_matrix(part, len(numbers) - 1) for part in parts], "csr")
    del parts
    texts = counts.shape[0]
    run.report(Event("Reading", texts, texts, "texts"))

    # A word of a single unlabelled text has neither a weight nor a vector.
    frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    kept = (frequencies > 1) | (np.arange(len(frequencies)) < labelled_words)
    words = list(itertools.compress(itertools.islice(numbers, 1, None), kept.tolist()))
    frequencies = frequencies[kept]
    if vectors is None:
        embedding = _latent_vectors(counts[:, kept], frequencies, run)
    elif vectors is False:
        embedding = np.zeros((len(words), 0), np.float32)
    else:
        words, embedding = _given_vectors(vectors, words, labelled_words, tokenizer, classes)
        frequencies = np.pad(frequencies, (0, len(words) - len(frequencies)))
    del counts

    bigrams = _repeated_bigrams(ids)
    rows = count_ngrams(ids, bigram_table(bigrams, len(words)), len(words) + len(bigrams))
    bigram_frequencies = np.bincount(rows.columns, minlength=len(words) + len(bigrams))[len(words) :]
    word_idf, bigram_idf = _idf(frequencies, texts), _BIGRAM_SCALE * _idf(bigram_frequencies, len(rows.starts) - 1)
    linear.weigh_rows(rows, np.concatenate([word_idf, bigram_idf]))
    ngrams = _matrix(rows, len(words) + len(bigrams))
    of_words = ngrams[:, : len(words)]

    embedding = _centred(embedding, frequencies * word_idf)
    dense = of_words @ embedding
    if typical := np.sqrt(np.square(dense).sum(dtype=np.float64) / len(dense)):
        dense /= np.float32(typical)
        embedding /= np.float32(typical)
    prefixes, word_prefixes, nested = _prefixes(words, labelled_words)
    constant = sparse.csr_array(np.full((len(dense), 1), _INTERCEPT, np.float32))
    rows = as_rows(sparse.hstack([ngrams, of_words @ word_prefixes, constant], "csr"))
    idf = word_idf, float(_idf(np.zeros(1), texts)[0]), bigram_idf
    return Features(words, prefixes, bigrams, idf, rows, dense, embedding, word_prefixes, nested)


def _matrix(rows: Rows, width: int) -> sparse.csr_array:
    # SciPy would otherwise copy the columns to the width of the starts.
    starts = rows.starts.astype(np.int32) if len(rows.values) < 2**31 else rows.starts
    return sparse.csr_array((rows.values, rows.columns, starts), shape=(len(starts) - 1, width))


def as_rows(matrix: sparse.csr_array) -> Rows:
    return Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data)


def _idf(frequencies: Array, texts: int) -> Floats:
    return np.asarray(1 + np.log((1 + texts) / (1 + frequencies)), np.float32)


def _repeated_bigrams(ids: Ids) -> Longs:
    keys = np.empty(len(ids), np.int64)
    linear.list_bigrams(ids, keys)
    keys, counts = np.unique(keys, return_counts=True)
    least = np.partition(counts, -_MOST_BIGRAMS)[-_MOST_BIGRAMS] if len(counts) > _MOST_BIGRAMS else 1
    return np.asarray(keys[(counts > least) & (keys > 0)])


def _prefixes(words: list[str], labelled_words: int) -> tuple[list[str], sparse.csr_array, sparse.csr_array]:
    """Words that start alike share these features, which do the work of a stemmer in any language."""
    of_words = [dict.fromkeys(f"{word} "[:length] for length in PREFIX_LENGTHS) for word in words]
    columns = dict(zip(dict.fromkeys(itertools.chain.from_iterable(of_words[:labelled_words])), itertools.count()))

    def matrix(lists: list[list[int]], shares: Array) -> sparse.csr_array:
        sizes = np.fromiter(map(len, lists), np.int64, len(lists))
        indices = np.fromiter(itertools.chain.from_iterable(lists), np.int32)
        values = np.repeat(shares**-0.5, sizes).astype(np.float32)
        return _matrix(Rows(np.append(0, sizes.cumsum()), indices, values), len(columns))

    # One that ends in the space is a whole word, and so starts no other.
    prefixes = [prefix for prefix in columns if prefix[-1] != " "]
    nested = [[columns[prefix[:length]] for length in PREFIX_LENGTHS if length <= len(prefix)] for prefix in prefixes]
    known = [[columns[prefix] for prefix in own if prefix in columns] for own in of_words]
    sizes = np.fromiter(map(len, of_words), float, len(words))
    return prefixes, matrix(known, sizes), matrix(nested, np.full(len(nested), float(len(PREFIX_LENGTHS))))


def _latent_vectors(counts: sparse.csr_array, frequencies: Longs, run: Run) -> Floats:
    """Latent semantic analysis. On held-out labels it did as well as skip-gram, in a fraction of the time."""
    shared = frequencies > 1
    matrix = counts[:, shared]
    dim = min(_DIM, min(matrix.shape) // _TEXTS_A_DIMENSION)
    embedding = np.zeros((len(frequencies), dim if dim > 1 else 0), np.float32)
    if embedding.size:
        matrix.sort_indices()
        linear.weigh_rows(as_rows(matrix), _idf(frequencies[shared], matrix.shape[0]))
        values, basis = truncated_svd(matrix, dim, run)[1:]
        embedding[shared] = basis * (values > 0)
    return embedding


def _given_vectors(
    vectors: Vectors, words: list[str], labelled_words: int, tokenizer: Tokenizer, classes: int
) -> tuple[list[str], Floats]:
    """The vocabulary, extended by the vectors' commonest words, and a row for each word."""
    if not vectors.keys.are_text:
        raise WordvaneError(f"The {spelled('vectors')} are of items, not of words. Give word vectors, or none.")
    spellings: dict[str, str] = {}  # the commonest form of each word, such as Paris for paris
    for word in map(str, vectors.keys.at(range(min(len(vectors), _MOST_ADDED_WORDS)))):
        spellings.setdefault(tokenizer.normalize(word), word)
    added = (word for word in spellings if tokenizer.split(word) == [word])
    words = list(dict.fromkeys([*words, *itertools.islice(added, _MOST_ADDED_WEIGHTS // classes)]))
    embedding = vectors.embed([[spellings.get(word, word)] for word in words])
    if not embedding[:labelled_words].any():
        raise WordvaneError(
            f"The {spelled('vectors')} have none of the texts' words, such as {words[0]!r:.40}. "
            "Give vectors of the same language, or none."
        )
    return words, embedding


def _centred(embedding: Floats, weights: Array) -> Floats:
    """Unit rows, less their weighted mean. A word without a vector stays at zero."""
    lengths = np.linalg.norm(embedding, axis=1)
    known = lengths > 1e-6 * lengths.max()
    centred = np.zeros_like(embedding)
    if known.any():
        units = embedding[known] / lengths[known, None]
        centred[known] = units - np.average(units, axis=0, weights=weights[known] + 1e-9)
    return centred
