"""gensim's `KeyedVectors`: plain, writable attributes, searched with wordvane's arithmetic."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from wordvane.arrays import Array, Floats
from wordvane.errors import WordvaneError
from wordvane.formats.gensim import Parts
from wordvane.gensim import vector_files
from wordvane.gensim.errors import BadValueError, EmptyListError, NoAttributeError, NoKeyError
from wordvane.gensim.files import File, maybe_writing, writable
from wordvane.gensim.saving import KINDS, SaveLoad
from wordvane.text.tokenizer import Tokenizer
from wordvane.vectors import search
from wordvane.vectors.file import Contents, pack_vectors
from wordvane.vectors.subwords import Subwords
from wordvane.vectors.transport import movers_distance
from wordvane.vectors.vectors import Vectors
from wordvane.vectors.vocabulary import Vocabulary

REAL = np.float32

_INTEGERS = (int, np.integer)
_KEYS = (str, int, np.integer, float, bytes)
_COSMUL_EPSILON = 1e-6
_ROUNDING = 1e-4


def _listed(terms: Any) -> list[Any]:
    """One term, or any collection of terms, as a list."""
    if isinstance(terms, _KEYS) or (isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind in "fiu"):
        return [terms]
    return [] if terms is None else list(terms)


def _cosine(x: Array, y: Array) -> np.float32:
    lengths = math.sqrt(float(x.dot(x)) * float(y.dot(y)))
    return REAL(float(x.dot(y)) / lengths if lengths else 0)


def _removed(name: str, instead: str) -> property:
    def refuse(*_: object) -> None:
        raise NoAttributeError(f"{name} is from gensim 3. In gensim 4, and here, use {instead}.")

    return property(refuse, refuse)


def random_rows(count: int, size: int, seed: Any) -> Floats:
    from wordvane.methods.word2vec.sampling import randomize

    rows = np.empty((count, size), REAL)
    randomize(rows, seed)
    return rows


def grown(array: Array, length: int) -> Array:
    """The array with zeros after it, up to this length."""
    if len(array) >= length:
        return array[:length] if len(array) > length else array
    return np.concatenate([array, np.zeros((length - len(array), *array.shape[1:]), array.dtype)])


class KeyedVectors(SaveLoad):
    """A vector for each key. An integer is a row number, unless the keys are themselves integers.

    Args:
        vector_size: the number of dimensions.
        count: the rows to allocate now, which `add_vector` then fills.
        dtype: the type of the values.
        mapfile_path: gensim 4 does not use it either.

    Attributes:
        vectors: the writable matrix. After changing it in place, call `fill_norms(force=True)`.
        index_to_key: the key of each row.
        key_to_index: the row of each key.
        expandos: an array for each attribute of the keys, such as "count".

    Examples:
        >>> kv = KeyedVectors(2)
        >>> kv.add_vectors(["cat", "dog", "car"], [[4, 3], [3, 4], [-4, 3]])
        >>> kv.most_similar("cat", topn=1)[0][0], kv[1].tolist()
        ('dog', [3.0, 4.0])
    """

    _unsaved = ("norms", "_scaled")
    norms: Array | None = None
    _scaled: tuple[Any, Any, Any] = (None, None, None)  # a matrix, its norms and their inverses

    vocab = _removed("vocab", "key_to_index, index_to_key and get_vecattr(key, 'count')")
    index2word = index2entity = _removed("index2word", "index_to_key")
    vectors_norm = _removed("vectors_norm", "get_normed_vectors()")

    def __init__(
        self, vector_size: int, count: int = 0, dtype: DTypeLike = REAL, mapfile_path: str | None = None
    ) -> None:
        self.vector_size, self.mapfile_path, self.next_index = vector_size, mapfile_path, 0
        self.index_to_key: list[Any] = [None] * count
        self.key_to_index: dict[Any, int] = {}
        self.vectors: Array = np.zeros((count, vector_size), dtype)
        self.vectors_lockf: Array = np.ones(1, REAL)
        self.expandos: dict[str, Array] = {}
        self.norms = None

    def __str__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def _set_keys(self, keys: Iterable[Any], counts: ArrayLike | None = None) -> None:
        self.index_to_key = list(keys)
        self.key_to_index = dict(zip(self.index_to_key, range(len(self)), strict=True))
        self.next_index, self.norms = len(self), None
        self.expandos = {} if counts is None else {"count": np.array(counts, np.int64)}

    # Look-ups

    def __len__(self) -> int:
        return len(self.index_to_key)

    def _is_row(self, key: Any) -> bool:
        # Among integer keys, an unknown one would silently get the vector of another.
        for first in self.key_to_index:
            if type(first) is not str and isinstance(first, _INTEGERS):
                return False
            break
        return 0 <= key < len(self.index_to_key)  # type: ignore[no-any-return]

    def __contains__(self, key: Any) -> bool:
        return key in self.key_to_index or (isinstance(key, _INTEGERS) and self._is_row(key))

    def has_index_for(self, key: Any) -> bool:
        """Whether the key has a row of its own."""
        return key in self.key_to_index or (isinstance(key, _INTEGERS) and self._is_row(key))

    def get_index(self, key: Any, default: int | None = None) -> int:
        """The key's row, or else `default`, or else a KeyError."""
        row = self.key_to_index.get(key)
        if row is not None:
            return row
        if type(key) is not str and isinstance(key, _INTEGERS) and self._is_row(key):
            return key  # type: ignore[return-value]
        if default is None:
            raise NoKeyError(f"{key!r} is not in the vocabulary.")
        return default

    def get_vector(self, key: Any, norm: bool = False) -> Array:
        """A read-only view of the key's vector or, with `norm`, a copy at length 1."""
        row = self.key_to_index.get(key)
        if row is None:
            row = key if type(key) is int and self._is_row(key) else self.get_index(key)
        vector: Array = self.vectors[row]
        if norm:
            square = vector.dot(vector)
            return vector.dot(square**-0.5) if square else vector.copy()
        vector.setflags(False)  # type: ignore[call-arg]  # a keyword is slower
        return vector

    word_vec = get_vector

    def __getitem__(self, key_or_keys: Any) -> Array:
        """A key's vector, or a matrix with a row for each key of a list."""
        if isinstance(key_or_keys, _KEYS):
            return self.get_vector(key_or_keys)
        return np.array(list(map(self.get_vector, key_or_keys)), self.vectors.dtype).reshape(-1, self.vector_size)

    def get_vecattr(self, key: Any, attr: str) -> Any:
        """An attribute of a key, such as its "count"."""
        row = self.key_to_index.get(key)
        return self.expandos[attr][self.get_index(key) if row is None else row]

    def set_vecattr(self, key: Any, attr: str, val: Any) -> None:
        """Give a key an attribute. The other keys have 0 until they get one too."""
        row, values = self.get_index(key), self.expandos.get(attr)
        if values is None or len(values) != len(self.index_to_key):
            self.allocate_vecattrs([attr], [type(val)])
            values = self.expandos[attr]
        if type(val) is not int and not np.can_cast(type(val), values.dtype, "same_kind"):
            wider = np.result_type(values, val) if isinstance(val, float | np.number) else object
            values = self.expandos[attr] = values.astype(wider)
        values[row] = val

    def allocate_vecattrs(self, attrs: Iterable[str] | None = None, types: Iterable[Any] | None = None) -> None:
        """Give every attribute, and the new ones `attrs` of these `types`, a place for each key."""
        for attr, kind in zip(attrs or (), types or (), strict=True):
            self.expandos.setdefault(attr, np.zeros(0, object if np.dtype(kind).kind in "SU" else kind))
        self.expandos.update({attr: grown(values, len(self)) for attr, values in self.expandos.items()})

    def get_mean_vector(
        self,
        keys: Sequence[Any] | Array,
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Array:
        """The weighted mean of keys' vectors, or of vectors. It is zeros if no key is known."""
        if not len(keys):
            raise BadValueError("A mean or a query needs at least one key or vector.")
        shares = [1.0] * len(keys) if weights is None else np.asarray(weights, float).tolist()
        if len(shares) != len(keys):
            raise BadValueError(f"There are {len(keys)} keys but {len(shares)} weights. Pass one for each key.")
        vectors, kept = [], []
        for key, share in zip(keys, shares, strict=True):
            given = isinstance(key, np.ndarray)
            if given or not ignore_missing or key in self:
                vectors.append(key if given else self.get_vector(key, pre_normalize))
                kept.append(share)
        if not (total := sum(map(abs, kept))):
            return np.zeros(self.vector_size, self.vectors.dtype)
        mean: Array = np.dot(np.array(kept, self.vectors.dtype), np.array(vectors, self.vectors.dtype))
        return search.unit(mean) if post_normalize else mean / total

    def vectors_for_all(
        self, keys: Iterable[Any], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> "KeyedVectors":
        """New vectors for those of the keys that have one, each once."""
        made = KeyedVectors(self.vector_size)
        kept = [key for key in dict.fromkeys(keys) if key in (self if allow_inference else self.key_to_index)]
        made._set_keys(kept, np.arange(len(kept), 0, -1))
        made.vectors = self[kept]
        rows = np.array([self.get_index(key, -1) for key in kept], np.int64)
        for attr, values in self.expandos.items() if copy_vecattrs else ():
            made.allocate_vecattrs([attr], [values.dtype])
            made.expandos[attr][rows >= 0] = values[rows[rows >= 0]]
        return made

    # Changes

    def _writable_vectors(self) -> Array:
        """The matrix, to change in place. One that is mapped from a file is copied first."""
        if not self.vectors.flags.writeable:
            self.vectors = np.array(self.vectors)
        self.norms = None
        return self.vectors

    def add_vectors(
        self, keys: Any, weights: ArrayLike, extras: Mapping[str, ArrayLike] | None = None, replace: bool = False
    ) -> None:
        """Append keys with their vectors and attributes. A key that is there already changes only with `replace`."""
        keys = [keys] if isinstance(keys, _KEYS) else list(keys)
        rows = np.array(weights, self.vectors.dtype, ndmin=2, copy=None)
        columns = {attr: np.asarray(values) for attr, values in (extras or {}).items()}
        if keys and (rows.shape != (len(keys), self.vector_size) or any(len(c) != len(keys) for c in columns.values())):
            raise BadValueError(
                f"{len(keys):,} keys need as many vectors of {self.vector_size} values, and as many values of each "
                f"extra. The vectors have the shape {rows.shape}."
            )
        sources, size = {}, len(self)  # for each row to write, its place among the given ones
        for place, key in enumerate(keys):
            row = self.key_to_index.get(key)
            if row is None and isinstance(key, _INTEGERS) and 0 <= key < size and self.index_to_key[key] == key:
                row = int(key)  # a document's integer tag
            if row is None:
                sources[self.key_to_index.setdefault(key, len(self))] = place
                self.index_to_key.append(key)
            elif replace:
                sources[row] = place
        if not sources:
            return
        if len(self) > size or columns:
            self.vectors = grown(self.vectors, len(self))
            self.allocate_vecattrs(columns, [values.dtype for values in columns.values()])
        targets, places = list(sources), list(sources.values())
        self._writable_vectors()[targets] = rows[places]
        for attr, values in columns.items():
            self.expandos[attr][targets] = values[places]

    def add_vector(self, key: Any, vector: ArrayLike) -> int:
        """Set one key's vector, in the next free row if `count` allocated any, and return its row."""
        row = self.key_to_index.get(key)
        if row is None:
            row = self.next_index
            if row >= len(self.index_to_key) or self.index_to_key[row] is not None:
                self.add_vectors([key], vector)
                self.next_index = len(self)
                return self.get_index(key)
        (self.vectors if self.vectors.flags.writeable else self._writable_vectors())[row] = vector
        self.index_to_key[row], self.key_to_index[key], self.norms = key, row, None
        self.next_index += row == self.next_index
        return row

    def __setitem__(self, keys: Any, weights: ArrayLike) -> None:
        """Add or replace the vector of a key, or those of a list of keys."""
        self.add_vectors(keys if isinstance(keys, list) else [keys], weights, replace=True)

    def resize_vectors(self, seed: Any = 0) -> None:
        """Give a small random vector to each key of `index_to_key` that has no row yet."""
        self.vectors, self.norms = self._with_random_rows(self.vectors, seed), None
        self.allocate_vecattrs()

    def _with_random_rows(self, matrix: Array, seed: Any) -> Array:
        if len(matrix) >= len(self):
            return grown(matrix, len(self))
        fresh = random_rows(len(self) - len(matrix), self.vector_size, None if seed is None else [seed, len(matrix)])
        return np.concatenate([matrix, fresh]) if len(matrix) else fresh

    def sort_by_descending_frequency(self) -> None:
        """Put the commonest keys first. Of equally common ones the later comes first, as in gensim."""
        if len(self):
            self.allocate_vecattrs()
            self._reorder(np.argsort(self.expandos["count"], kind="stable")[::-1])

    def _reorder(self, order: Array) -> None:
        expandos = {attr: values[order] for attr, values in self.expandos.items()}
        self._set_keys(map(self.index_to_key.__getitem__, order.tolist()))
        self.expandos = expandos
        for name in ("vectors", "vectors_vocab", "vectors_lockf"):
            if len(rows := getattr(self, name, ())) == len(order):
                setattr(self, name, np.asarray(rows)[order])

    def fill_norms(self, force: bool = False) -> None:
        """Compute `norms`, unless they are those of this matrix already. `force` is for changes made in place."""
        matrix, norms, _ = self._scaled
        if force or matrix is not self.vectors or norms is not self.norms:
            self.norms = search.row_norms(np.asarray(self.vectors, REAL))
            self._scaled = self.vectors, self.norms, search.inverse(self.norms)

    def get_normed_vectors(self) -> Array:
        """A copy of the matrix with every row at length 1, or still zero."""
        self.fill_norms()
        return np.asarray(self.vectors * self._scaled[2][:, None])

    def unit_normalize_all(self) -> None:
        """Scale every row of the matrix to length 1, in place."""
        self.fill_norms(force=True)
        self._writable_vectors()[:] *= self._scaled[2][:, None]

    def init_sims(self, replace: bool = False) -> None:
        """`fill_norms` or, with `replace`, `unit_normalize_all`."""
        self.unit_normalize_all() if replace else self.fill_norms()

    # Queries

    def _cosines(self, directions: list[Array], start: int, stop: int | None) -> list[Floats]:
        self.fill_norms()
        scales = self._scaled[2][start:stop]
        return [products * scales for products in search.dot_products(self.vectors[start:stop], directions)]

    def _ranked(self, scores: Floats, topn: int, asked: list[Any], start: int) -> list[tuple[Any, float]] | None:
        """The best keys but those asked about. None if their norms show that the matrix was changed in place."""
        if not len(scores):
            return []
        own = [self.get_index(key, -1) - start for key in asked if not isinstance(key, np.ndarray)]
        places = search.best_rows(scores, int(topn), [place for place in own if 0 <= place < len(scores)])
        rows = places + start if start else places
        found = np.asarray(self.vectors.take(rows, 0), REAL)
        stale, lengths = self._scaled[1], np.sqrt(np.vecdot(found, found))
        if (abs(lengths - stale.take(rows)) > _ROUNDING * lengths).any():
            self.fill_norms(force=True)
            if not np.array_equal(stale, self._scaled[1], equal_nan=True):
                return None
        return list(zip(map(self.index_to_key.__getitem__, rows.tolist()), scores[places].tolist(), strict=True))

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Any:
        """The `(key, cosine)` pairs nearest to the positive terms minus the negative ones.

        Args:
            positive: a key, a vector, or a list of keys, vectors and `(key, weight)` pairs.
            negative: the same. A pair's weight takes the place of -1, so it should be negative.
            topn: the most pairs to return. None gives an array of the cosines with all rows instead.
            clip_start: the first row to search, and `clip_end` the row to stop before.
            restrict_vocab: search only this many rows, from the first.
            indexer: an approximate index to ask instead, through its `most_similar(vector, topn)`.
        """
        if topn is not None and topn < 1:
            return []
        terms = [
            term if isinstance(term, tuple | list) else (term, sign)
            for side, sign in ((positive, 1), (negative, -1))
            for term in _listed(side)
        ]
        keys = [term[0] for term in terms]
        if len(terms) == 1 and terms[0][1] == 1:
            direction = search.unit(keys[0] if isinstance(keys[0], np.ndarray) else self.get_vector(keys[0], True))
        else:
            direction = self.get_mean_vector(keys, [term[1] for term in terms], True, True, False)
        if indexer is not None and topn is not None:
            return indexer.most_similar(direction, topn)
        start, stop = (0, restrict_vocab) if restrict_vocab else (clip_start, clip_end or None)
        while True:
            (scores,) = self._cosines([direction], start, stop)
            if (answer := scores if topn is None else self._ranked(scores, topn, keys, start)) is not None:
                return answer

    def most_similar_cosmul(
        self, positive: Any = None, negative: Any = None, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """As `most_similar`, by Levy and Goldberg's 3CosMul, which multiplies and divides the similarities."""
        if topn is not None and topn < 1:
            return []
        added = len(keys := _listed(positive))
        if not added:
            raise BadValueError("most_similar_cosmul needs at least one positive key or vector.")
        keys += _listed(negative)
        directions = [key if isinstance(key, np.ndarray) else self.get_vector(key, True) for key in keys]
        while True:
            shifted = [(line + 1) * 0.5 for line in self._cosines(directions, 0, restrict_vocab or None)]
            scores: Any = math.prod(shifted[1:added], start=shifted[0])
            scores /= math.prod(shifted[added:]) + _COSMUL_EPSILON
            if (answer := scores if topn is None else self._ranked(scores, topn, keys, 0)) is not None:
                return answer

    def similar_by_key(self, key: Any, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        """`most_similar` for one key."""
        return self.most_similar([key], None, topn, restrict_vocab=restrict_vocab)

    def similar_by_word(self, word: Any, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        """`most_similar` for one key."""
        return self.most_similar([word], None, topn, restrict_vocab=restrict_vocab)

    def similar_by_vector(self, vector: ArrayLike, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        """`most_similar` for one vector."""
        term = vector if isinstance(vector, _KEYS) else np.asarray(vector)
        return self.most_similar([term], None, topn, restrict_vocab=restrict_vocab)

    def similarity(self, w1: Any, w2: Any) -> np.float32:
        """The cosine of two keys' vectors."""
        return _cosine(self.get_vector(w1), self.get_vector(w2))

    def distance(self, w1: Any, w2: Any) -> np.float32:
        """1 minus `similarity`."""
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: Sequence[Any], ws2: Sequence[Any]) -> np.float32:
        """The cosine of the mean vectors of two lists of keys. Unknown keys are left out."""
        if not len(ws1) or not len(ws2):
            raise EmptyListError("n_similarity needs at least one key in each list.")
        return _cosine(self.get_mean_vector(ws1, None, False), self.get_mean_vector(ws2, None, False))

    @staticmethod
    def cosine_similarities(vector_1: ArrayLike, vectors_all: ArrayLike) -> Array:
        """The cosine of a vector with each row of a matrix. It is 0 for a zero vector."""
        vector, matrix = np.asarray(vector_1), np.asarray(vectors_all)
        lengths = np.sqrt(np.vecdot(matrix, matrix) * vector.dot(vector))
        lengths[lengths == 0] = 1
        return np.asarray(matrix.dot(vector) / lengths)

    def distances(self, word_or_vector: Any, other_words: Iterable[Any] = ()) -> Array:
        """1 minus the cosine with each of the other keys, or with every row."""
        vector = self.get_vector(word_or_vector) if isinstance(word_or_vector, _KEYS) else word_or_vector
        rows = list(map(self.get_index, other_words))
        return 1 - self.cosine_similarities(vector, self.vectors.take(rows, 0) if rows else self.vectors)

    def _closer_rows(self, key1: Any, key2: Any) -> Array:
        distances = self.distances(key1)
        closer = distances < distances[self.get_index(key2)]
        closer[self.get_index(key1)] = False
        return np.flatnonzero(closer)

    def closer_than(self, key1: Any, key2: Any) -> list[Any]:
        """The keys that are nearer to `key1` than `key2` is, in the order of their rows."""
        return list(map(self.index_to_key.__getitem__, self._closer_rows(key1, key2).tolist()))

    def words_closer_than(self, word1: Any, word2: Any) -> list[Any]:
        """The older name of `closer_than`."""
        return self.closer_than(word1, word2)

    def rank(self, key1: Any, key2: Any) -> int:
        """The place of `key2` among the neighbours of `key1`, from 1."""
        return len(self._closer_rows(key1, key2)) + 1

    def most_similar_to_given(self, key1: Any, keys_list: Sequence[Any]) -> Any:
        """The key of the list that is nearest to `key1`."""
        vector = self.get_vector(key1)
        return max(keys_list, key=lambda key: _cosine(vector, self.get_vector(key)))

    def relative_cosine_similarity(self, wa: Any, wb: Any, topn: int = 10) -> float:
        """The cosine of two keys, divided by the sum of those of the first key's `topn` neighbours."""
        if not (nearest := self.most_similar([wa], None, topn)):
            raise BadValueError(f"{wa!r} has no neighbours to compare with.")
        return float(self.similarity(wa, wb)) / float(sum(cosine for _, cosine in nearest))

    def rank_by_centrality(self, words: Iterable[Any], use_norm: bool = True) -> list[tuple[Any, Any]]:
        """`(similarity to the mean, word)` for the known words, the most central first."""
        if not (known := [word for word in words if word in self]):
            raise BadValueError("None of the words is in the vocabulary.")
        rows = np.array([self.get_vector(word, use_norm) for word in known], REAL)
        return sorted(zip(rows.dot(search.unit(rows.sum(axis=0))), known, strict=True), reverse=True)

    def doesnt_match(self, words: Iterable[Any]) -> Any:
        """The known word that is furthest from the mean of all."""
        return self.rank_by_centrality(words)[-1][1]

    def wmdistance(self, document1: Iterable[Any], document2: Iterable[Any], norm: bool = True) -> float:
        """Word mover's distance of two token lists, or inf if either has no known word. It needs the `wmd` extra."""
        sides: list[Any] = []
        for document in (document1, document2):
            if not (counts := Counter(filter(self.__contains__, document))):
                return math.inf
            sides += [np.array([self.get_vector(key, norm) for key in counts]), np.array(list(counts.values()))]
        return movers_distance(*sides)

    def evaluate_word_analogies(
        self,
        analogies: File,
        restrict_vocab: int = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        """The accuracy on a file such as questions-words.txt, and each section's right and wrong questions."""
        from wordvane.gensim import scores

        if similarity_function not in scores.RULES:
            raise BadValueError(f"similarity_function must be {' or '.join(map(repr, scores.RULES))}.")
        first = slice(restrict_vocab)
        words = scores.candidates(self.index_to_key[first], self.vectors[first], any_case=case_insensitive)
        rule = scores.RULES[similarity_function]
        return scores.score_analogies(words, analogies, rule, upper=case_insensitive, count_unknown=dummy4unknown)

    def evaluate_word_pairs(
        self,
        pairs: File,
        delimiter: str = "\t",
        encoding: str = "utf8",
        restrict_vocab: int = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """Pearson's and Spearman's correlations with a file of rated pairs, and the percentage of unknown pairs."""
        from wordvane.gensim import scores

        first = slice(restrict_vocab)
        words = scores.candidates(self.index_to_key[first], self.vectors[first], any_case=case_insensitive)
        return scores.score_pairs(words, pairs, delimiter, encoding, count_unknown=dummy4unknown)

    # Files

    def _subwords(self) -> Subwords | None:
        return None

    def _contents(self) -> Contents:
        # Keys of mixed types, or no keys at all, make a file that only `load` here opens.
        with suppress(WordvaneError):
            words = Vocabulary(self.index_to_key, counts=self.expandos.get("count"), tokenizer=Tokenizer("tokens"))
            if len(words) == len(self.vectors) > 0:
                matrix = np.asarray(self.vectors, REAL)
                return pack_vectors(words, matrix, search.row_norms(matrix), self._subwords())
        return Contents()

    @classmethod
    def _of(cls, vectors: Vectors) -> "KeyedVectors":
        """The same words and vectors. Nothing else may use `vectors` afterwards."""
        made = KeyedVectors(vectors.dim)
        made._set_keys(vectors.words, vectors.counts)
        made.vectors = writable(vectors.matrix)
        return made

    @classmethod
    def _from_parts(cls, parts: Parts) -> SaveLoad:
        kind: Any = KINDS["FastTextKeyedVectors"] if parts.words.subwords else KeyedVectors
        made: KeyedVectors = kind._of(parts.words)
        made._restore_integers(parts.keys)
        return made

    def _restore_integers(self, saved: list[Any] | None) -> None:
        """Undo `Vectors`' spelling of integer keys as strings, which it does when there are keys of both kinds."""
        if saved and len(saved) == len(self) and any(type(key) is int for key in saved):
            expandos = self.expandos
            self._set_keys(old if type(old) is int else key for old, key in zip(saved, self.index_to_key, strict=True))
            self.expandos = expandos

    @classmethod
    def _accepts(cls, loaded: SaveLoad) -> bool:
        """gensim's `KeyedVectors.load` opens a whole model too, and programs rely on that."""
        return isinstance(getattr(loaded, "wv", loaded), KeyedVectors)

    @classmethod
    def load_word2vec_format(
        cls,
        fname: File,
        fvocab: File | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = REAL,
        no_header: bool = False,
    ) -> Self:
        """Read a word2vec or GloVe file, which may be compressed. Its contents settle `binary` and `no_header`.

        The counts are those of the file `fvocab`, or else they fall by one from row to row.
        """
        counts = None if fvocab is None else vector_files.read_counts(fvocab, encoding, unicode_errors)
        words, matrix = vector_files.read_vectors(fname, encoding, unicode_errors, limit)
        made = cls(matrix.shape[1], dtype=datatype)
        made._set_keys(words)
        made.vectors = matrix.astype(datatype, copy=False)
        if len(made.key_to_index) < len(words):  # words that differed only in their broken bytes
            made = cls(matrix.shape[1], dtype=datatype)
            made.add_vectors(words, matrix)
        if counts is not None and (lacking := len(made.key_to_index.keys() - counts.keys())):
            warnings.warn(f"{fvocab} has no count for {lacking:,} of the {len(made):,} words.", stacklevel=2)
        ranks = range(len(made), 0, -1)
        found = ranks if counts is None else list(map(counts.get, made.index_to_key, ranks))
        made.expandos["count"] = np.array(found, np.int64)
        return made

    def save_word2vec_format(
        self,
        fname: File,
        fvocab: File | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write word2vec's text or binary form, commonest key first, and the counts to `fvocab` if that is given."""
        self.allocate_vecattrs()
        counts, matrix, words = (
            self.expandos.get(sort_attr),
            self.vectors,
            [f"{prefix}{key}" for key in self.index_to_key],
        )
        if fvocab is not None and counts is None:
            raise BadValueError(f"fvocab needs the attribute {sort_attr!r}, which these keys do not have.")
        if counts is not None and len(self.key_to_index) == len(self) and (counts[1:] > counts[:-1]).any():
            order = np.argsort(-counts, kind="stable")
            counts, matrix, words = counts[order], matrix[order], [words[row] for row in order.tolist()]
        total = (total_vec or len(self)) if write_header else None
        with maybe_writing(fvocab, append=append) as file:  # so that both files are replaced, or neither
            if file is not None and counts is not None:
                file.writelines(f"{word} {count}\n".encode() for word, count in zip(words, counts, strict=True))
                file.flush()
            vector_files.write_vectors(fname, words, matrix, binary=binary, total=total, append=append)

    def intersect_word2vec_format(
        self,
        fname: File,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Take the vectors that a file has for these keys. With `lockf` 0 training leaves them alone, with 1 not."""
        words, matrix = vector_files.read_vectors(fname, encoding, unicode_errors, None)
        if matrix.shape[1] != self.vector_size:
            raise BadValueError(f"{fname} has {matrix.shape[1]} dimensions, and these vectors have {self.vector_size}.")
        rows = np.array([self.key_to_index.get(word, -1) for word in words])
        self._writable_vectors()[rows[rows >= 0]] = matrix[rows >= 0]
        self.vectors_lockf = self._locks()
        self.vectors_lockf[rows[rows >= 0]] = lockf

    def _locks(self) -> Floats:
        """`vectors_lockf` for each row. A single value stands for all, and keys added later are not locked."""
        given, locks = np.asarray(self.vectors_lockf, REAL), np.ones(len(self), REAL)
        locks[: len(self) if len(given) == 1 else len(given)] = given[: len(self)]
        return locks


Word2VecKeyedVectors = Doc2VecKeyedVectors = KeyedVectors
