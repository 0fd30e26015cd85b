"""Word vectors, and the queries that they answer."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from wordvane.arrays import Floats, Longs, sealed
from wordvane.errors import UnknownWordError, WordvaneError
from wordvane.options import checked, spelled
from wordvane.storage import PathLike
from wordvane.text.phrases import Phrases
from wordvane.text.tokenizer import Key, Splitter, Tokenizer
from wordvane.vectors import search
from wordvane.vectors.batches import NeighbourTable, joined, search_in_batches, wanted_recall
from wordvane.vectors.embedding import Coverage, Tally, Weights, mean_vectors
from wordvane.vectors.file import Contents, check_model_name, pack_vectors
from wordvane.vectors.gensim_names import GensimHints
from wordvane.vectors.query import (
    Exclusions,
    Query,
    Term,
    as_list,
    as_vector,
    excluded_rows,
    exclusions_each,
    weighted_terms,
)
from wordvane.vectors.search import Space
from wordvane.vectors.subwords import Subwords
from wordvane.vectors.texts import Texts
from wordvane.vectors.transport import movers_distance
from wordvane.vectors.vocabulary import KEY_TYPES, Keys, Vocabulary

Ranking = list[tuple[Key, float]]

_ONE_WORD = (*KEY_TYPES, bytes)  # iterating over bytes would give integer items
_ROUNDING = 1e-12  # the most that rounding leaves of terms that cancel, as a share of a term's squared length


def _checked_topn(topn: int) -> int:
    return topn if type(topn) is int and topn > 0 else int(checked("topn", topn, int, at_least=1))


def _cosine(x: Floats, y: Floats) -> float:
    lengths = math.sqrt(float(x.dot(x)) * float(y.dot(y)))
    return max(-1.0, min(float(x.dot(y)) / lengths, 1.0)) if lengths else 0.0


class Vectors(Vocabulary, GensimHints):
    """A vector for each word. `wordvane.load` returns this class, and every trained `Model` is a subclass of it.

    Words are all strings or all integers. An integer is an item's id, never a row number.

    Args:
        words: the word of each row, or a dict from each word to its row.
        matrix: a row of finite numbers for each word. It is copied, unless it is a read-only float32 array.
        counts: how often each word occurred.
        tokenizer: the `tokenizer` of other vectors, to split text as they do.
        splitter: a function from a line to its tokens, which `embed` then uses.
        subwords: the `subwords` of other vectors.
        phrases: the `phrases` of other vectors.
        norms: the length of each row, if that is already known.

    Attributes:
        tokenizer: how training split text, so that queries and `embed` do the same.
        subwords: the rows of character n-grams, or None. They give vectors to out-of-vocabulary words.
        phrases: the pairs of words that training joined, or None.

    Examples:
        >>> import wordvane
        >>> vectors = wordvane.Vectors(["cat", "dog", "car"], [[4, 3], [3, 4], [-4, 3]])
        >>> len(vectors), vectors.dim, "cat" in vectors
        (3, 2, True)
        >>> vectors["cat"].tolist()
        [4.0, 3.0]
    """

    _verify_file: Callable[[], None] | None = None  # set by loading, if it has not read all of the file

    def __init__(
        self,
        words: Iterable[Key] | Keys,
        matrix: ArrayLike,
        *,
        counts: ArrayLike | None = None,
        tokenizer: Tokenizer | None = None,
        splitter: Splitter | None = None,
        subwords: Subwords | None = None,
        phrases: Phrases | None = None,
        norms: Floats | None = None,
    ) -> None:
        super().__init__(words, counts=counts, tokenizer=tokenizer, splitter=splitter, phrases=phrases)
        self.subwords = subwords
        self._adopt(matrix, norms)

    def _adopt(self, matrix: ArrayLike, norms: Floats | None = None) -> None:
        # A matrix that someone else can write to is copied, or the norms could go stale.
        shared = isinstance(matrix, np.ndarray) and not matrix.flags.writeable
        try:
            rows = np.array(matrix, np.float32, order="C", copy=None if shared else True)
        except (TypeError, ValueError) as error:
            raise WordvaneError(f"The matrix must be a table of numbers ({error}).") from error
        if rows.ndim != 2 or len(rows) != len(self) or not rows.size:
            raise WordvaneError(f"The matrix needs a row for each of {len(self):,} words; its shape is {rows.shape}.")
        if self.subwords and self.subwords.matrix.shape[1] != rows.shape[1]:
            raise WordvaneError(f"The matrix needs {self.subwords.matrix.shape[1]} columns, as the n-gram rows have.")
        norms = search.row_norms(rows) if norms is None else norms.copy()
        if not np.isfinite(norms).all():
            raise WordvaneError(f"The vector of {self.keys[int(np.isfinite(norms).argmin())]!r} is not finite.")
        self._space = Space(rows, norms)

    def _checked_space(self) -> Space:
        if self.mapped:
            self.mapped.check()
        return self._space

    def with_matrix(self, matrix: Floats, rows: Longs | None = None) -> "Vectors":
        """Make new vectors that have these words, counts, tokenizer, phrases and n-grams, and another matrix.

        Args:
            matrix: the new rows. A float32 array is not copied, so it must not be changed afterwards.
            rows: the rows of the words to keep, in their new order. Default: all of them.

        Returns:
            Plain `Vectors`, without a model's settings or training state.
        """
        words = self.keys if rows is None else self.keys.at(rows.tolist())
        return self._derived(words, matrix, self.counts if rows is None or self.counts is None else self.counts[rows])

    def _derived(
        self, words: list[Key] | Keys, matrix: Floats, counts: Longs | None, norms: Floats | None = None
    ) -> "Vectors":
        made = Vectors(
            words,
            sealed(matrix),
            counts=counts,
            norms=norms,
            tokenizer=self.tokenizer,
            splitter=self.splitter,
            phrases=self.phrases,
        )
        made.subwords, made.mapped = self.subwords, self.mapped if self.subwords else None
        return made

    def with_vectors(self, words: Iterable[Key], matrix: ArrayLike, *, replace: bool = False) -> "Vectors":
        """Make new vectors that have these words and some more. These vectors stay as they are.

        Args:
            words: the words to add, as they are written. They follow the present ones, with a count of 0.
            matrix: a row for each of `words`.
            replace: with True, a word that is already here keeps its row and gets the new vector.

        Returns:
            Plain `Vectors`, without a model's settings or training state.

        Raises:
            WordvaneError: if a word is already here, and `replace` is False.

        Examples:
            >>> import wordvane
            >>> wordvane.Vectors(["cat"], [[4, 3]]).with_vectors(["dog"], [[3, 4]]).similarity("cat", "dog")
            0.96
        """
        self.verify()
        keys = Keys(words)
        if not len(keys) and not np.size(matrix):
            return self.with_matrix(self.matrix)
        added = Vectors(keys, matrix)
        if added.dim != self.dim:
            raise WordvaneError(f"The new vectors have {added.dim} dimensions, but these have {self.dim}.")
        new = [word for word in added.words if self.keys.find(word) is None]
        if len(new) < len(added) and not checked("replace", replace, bool):
            known = next(word for word in added.words if self.keys.find(word) is not None)
            raise WordvaneError(f"{known!r:.60} already has a vector. Leave it out, or pass replace=True.")
        keys, padding = Keys([*self.words, *new]), (0, len(new))
        rows, norms = np.pad(self.matrix, (padding, (0, 0))), np.pad(self.norms, padding)
        places = [keys.rows[word] for word in added.words]
        rows[places], norms[places] = added.matrix, added.norms
        return self._derived(keys, rows, None if self.counts is None else np.pad(self.counts, padding), norms)

    @property
    def matrix(self) -> Floats:
        """A float32 row for each word. It is read-only: to change the vectors, assign a new matrix."""
        return self._checked_space().matrix

    @matrix.setter
    def matrix(self, matrix: ArrayLike) -> None:
        self._adopt(matrix)

    @property
    def norms(self) -> Floats:
        """The length of each row of `matrix`."""
        return self._space.norms

    @property
    def dim(self) -> int:
        """The number of dimensions of each vector."""
        return int(self._space.matrix.shape[1])

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        self.verify()  # a copy has no file to be checked against
        return super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} words in {self.dim} dimensions>"

    def _vector(self, word: Any) -> Floats:
        if self.mapped:
            self.mapped.check()
        if (row := self.find(word)) is not None:
            return self._space.matrix[row]  # type: ignore[no-any-return]
        if self.subwords and isinstance(word, str):
            composed = self.subwords.vector(self._spell(word))
            if np.count_nonzero(composed):
                return composed
        raise self._unknown(word)

    def __getitem__(self, words: Key | Iterable[Key]) -> Floats:
        """Look up one word or several. With subwords, an out-of-vocabulary word gets a vector from its n-grams.

        Args:
            words: a word, or a list of words.

        Returns:
            A copy of the word's vector, or a matrix with a row for each word of the list.

        Raises:
            UnknownWordError: if a word has no vector.
        """
        if isinstance(words, _ONE_WORD) or not isinstance(words, Iterable):
            return self._vector(words).copy()
        return np.array(list(map(self._vector, words)), np.float32).reshape(-1, self.dim)

    def _direction(self, term: Any) -> Floats:
        """A word's vector at unit length, or a given vector as it is."""
        return search.unit(self._vector(term)) if isinstance(term, KEY_TYPES) else as_vector(term, self.keys, self.dim)

    def _sum(self, terms: list[tuple[Any, float]]) -> Floats:
        """The weighted sum of the terms' directions. It is exactly zero if they cancel."""
        if len(terms) == 1 and terms[0][1] == 1:
            return self._direction(terms[0][0])
        if not terms:
            return np.zeros(self.dim, np.float32)
        # Only the ratios of the weights matter, and large ones could overflow.
        largest = max([abs(weight) for _, weight in terms]) or 1
        first, *others = [
            self._direction(term) if weight == largest else self._direction(term) * (weight / largest)
            for term, weight in terms
        ]
        total = sum(others, first)
        return total if total.dot(total) > _ROUNDING * first.dot(first) else np.zeros_like(total)

    def _rows_among(self, words: Iterable[Key] | None) -> Longs | None:
        if words is None:
            return None
        if isinstance(words, (str, bytes)) or not isinstance(words, Iterable):
            raise WordvaneError(f"{spelled('among')} takes a list of words, not {words!r:.40}.")
        rows = set(self._rows_of(words))
        if not rows:
            raise WordvaneError(f"No word of {spelled('among')} is in the vocabulary.")
        return np.array(sorted(rows), np.int64)

    def _rows_of(self, terms: Iterable[object]) -> list[int]:
        return [row for row in map(self.find, terms) if row is not None]

    def _named(self, rows: Longs, scores: Floats) -> Ranking:
        """The words of the rows, with their scores. The row -1, which pads a short line, is left out."""
        found = rows[rows >= 0] if len(rows) and rows.item(-1) < 0 else rows
        return list(zip(self.keys.at(found.tolist()), scores.tolist(), strict=False))

    def most_similar(
        self,
        positive: Query = (),
        negative: Query = (),
        *,
        topn: int = 10,
        among: Iterable[Key] | None = None,
        exclude: Iterable[Key] | None = None,
    ) -> Ranking:
        """Find the nearest neighbours, by cosine, of the positive terms minus the negative ones.

        Words are scaled to length 1 before they are added, and are left out of the answer. Vectors are added as
        they are. The search is exact, and equal scores are ordered by row.

        Args:
            positive: a word or a vector, a list of them, a list of `(word, weight)` pairs, or a dict of weights.
            negative: the terms to subtract, in any of those forms.
            topn: the most neighbours to return.
            among: if given, only these words can answer. Those that are not in the vocabulary are skipped.
            exclude: words that cannot answer. The next nearest take their places.

        Returns:
            `(word, cosine)` pairs, the nearest first. A word whose vector is all zeros has no neighbours.

        Raises:
            UnknownWordError: if a word has no vector.
            WordvaneError: if a given vector is all zeros, or the terms cancel.

        Examples:
            >>> import wordvane
            >>> vectors = wordvane.Vectors(["cat", "dog", "car", "bus"], [[4, 3], [3, 4], [-4, 3], [-1, 0]])
            >>> [(word, round(cosine, 2)) for word, cosine in vectors.most_similar("cat", topn=2)]
            [('dog', 0.96), ('car', -0.28)]
            >>> vectors.most_similar({"cat": 1, "car": 5}, topn=1)[0][0]
            'bus'
        """
        keys, dim = self.keys, self.dim
        terms = weighted_terms(positive, keys, dim) + weighted_terms(negative, keys, dim, negative=True)
        if not terms:
            raise WordvaneError("most_similar needs at least one word or vector.")
        return self._nearest_to_sum(terms, topn, among, exclude)

    def _nearest_to_sum(
        self, terms: list[tuple[Any, float]], topn: int, among: Iterable[Key] | None, exclude: Iterable[Key] | None
    ) -> Ranking:
        topn, rows, excluded = _checked_topn(topn), self._rows_among(among), excluded_rows(self, exclude)
        target, asked = self._sum(terms), [term for term, _ in terms]
        if target.dot(target):
            return self._named(*self._checked_space().nearest(target, topn, self._rows_of(asked) + excluded, rows))
        if all(isinstance(term, KEY_TYPES) and not self._direction(term).any() for term in asked):
            return []
        raise WordvaneError(
            "The query is a zero vector, which has no neighbours. Check that its terms do not cancel, "
            "and that a text from embed has a known word."
        )

    def warm_up(self) -> None:
        """Prepare now for many single queries, as a server would when it starts.

        Queries on a large matrix speed up by themselves after the first tens or hundreds, through an int8 copy that
        is made in the background. This makes that copy at once. It changes no answer.
        """
        self._checked_space().warm_up()

    def most_similar_each(
        self,
        queries: Iterable[Query],
        *,
        topn: int = 10,
        among: Iterable[Key] | None = None,
        exclude: Exclusions | None = None,
    ) -> list[Ranking]:
        """Answer many queries in one pass over the matrix, which is many times faster than a loop.

        Args:
            queries: a list in which each query is a `positive` of `most_similar`, or a matrix with a query in each row.
            topn: the most neighbours for each query.
            among: if given, only these words can answer.
            exclude: a list of words that cannot answer any query, or one such list for each query.

        Returns:
            A list of `(word, cosine)` pairs for each query. It is empty for a query that is empty or all zeros.

        Examples:
            >>> import wordvane
            >>> vectors = wordvane.Vectors(["cat", "dog", "car", "bus"], [[4, 3], [3, 4], [-4, 3], [-1, 0]])
            >>> [ranking[0][0] for ranking in vectors.most_similar_each(["cat", "bus", ["cat", "dog"]])]
            ['dog', 'car', 'car']
        """
        return list(map(self._named, *self.neighbours(queries, topn=topn, among=among, exclude=exclude)))

    def neighbours(
        self,
        queries: Iterable[Query] | None = None,
        *,
        topn: int = 10,
        among: Iterable[Key] | None = None,
        exclude: Exclusions | None = None,
        exact: bool = True,
        recall: float | None = None,
    ) -> NeighbourTable:
        """Answer many queries as `most_similar_each` does, but in two arrays, and approximately if you wish.

        Args:
            queries: as in `most_similar_each`. Default: every word of the vocabulary.
            topn: the most neighbours for each query.
            among: if given, only these words can answer.
            exclude: a list of words that cannot answer any query, or one such list for each query.
            exact: with False, a large search goes through an index, which misses a few neighbours. The scores are
                still exact cosines. This needs the `ann` extra.
            recall: with `exact=False`, the share of the true neighbours to find. Default: 0.95.

        Returns:
            The pair `rows, scores`, each with a line for every query, the nearest first. A line with too few
            neighbours is padded with the row -1 and the score `-inf`. The pair's attribute `recall` is the share of
            the true neighbours that were found for a sample of the queries, and 1 if the search was exact.

        Examples:
            >>> import wordvane
            >>> vectors = wordvane.Vectors(["cat", "dog", "car", "bus"], [[4, 3], [3, 4], [-4, 3], [-1, 0]])
            >>> rows, scores = vectors.neighbours(topn=1)
            >>> rows.tolist()
            [[1], [0], [3], [2]]
        """
        return joined(
            self.neighbour_batches(queries, topn=topn, among=among, exclude=exclude, exact=exact, recall=recall)
        )

    def neighbour_batches(
        self,
        queries: Iterable[Query] | None = None,
        *,
        topn: int = 10,
        among: Iterable[Key] | None = None,
        exclude: Exclusions | None = None,
        exact: bool = True,
        recall: float | None = None,
    ) -> Iterator[NeighbourTable]:
        """Yield the result of `neighbours` a few thousand queries at a time, so that it need not fit in memory.

        Args:
            queries: as in `neighbours`.
            topn: the most neighbours for each query.
            among: if given, only these words can answer.
            exclude: a list of words that cannot answer any query, or one such list for each query.
            exact: with False, a large search goes through an index.
            recall: with `exact=False`, the share of the true neighbours to find.

        Returns:
            An iterator of `rows, scores` pairs, in the order of the queries.

        Examples:
            >>> import wordvane
            >>> vectors = wordvane.Vectors(["cat", "dog", "car"], [[4, 3], [3, 4], [-4, 3]])
            >>> [rows.tolist() for rows, scores in vectors.neighbour_batches(topn=1)]
            [[[1], [0], [1]]]
        """
        wanted, asked = wanted_recall(exact, recall), self._queries(queries, topn, among, exclude)
        return self._watched(search_in_batches(self._checked_space(), asked, wanted))

    def _watched(self, batches: Iterator[NeighbourTable]) -> Iterator[NeighbourTable]:
        """A mapped file may be overwritten between two batches."""
        for batch in batches:
            yield batch
            self._checked_space()

    def _queries(
        self, queries: Iterable[Query] | None, topn: int, among: Iterable[Key] | None, exclude: Exclusions | None
    ) -> search.Queries:
        topn, rows, keys, dim = _checked_topn(topn), self._rows_among(among), self.keys, self.dim
        if isinstance(queries, Mapping):
            raise WordvaneError("Pass the queries as a list: [weights] for one dict of weights, or list(d.values()).")
        if queries is None:
            targets, excluded = self.matrix, np.arange(len(self)).repeat(2).reshape(-1, 2)
        else:
            parsed = [weighted_terms(query, keys, dim) for query in as_list(queries, keys, dim)]
            targets = np.array(list(map(self._sum, parsed)), np.float32).reshape(-1, dim)
            asked = [(line, self.find(term)) for line, terms in enumerate(parsed) for term, _ in terms]
            excluded = np.array([pair for pair in asked if pair[1] is not None], np.int64).reshape(-1, 2)
        shared, own = exclusions_each(self, exclude, len(targets))
        if shared:
            rows = np.setdiff1d(np.arange(len(self)) if rows is None else rows, shared)
        if len(own):
            excluded = np.vstack([excluded, own])
            excluded = excluded[excluded[:, 0].argsort(kind="stable")]
        if rows is None and 1 < len(self) <= topn and len(np.unique(excluded[:, 0])) == len(targets):
            topn = len(self) - 1
        return search.Queries(targets, topn, excluded, rows)

    def similarity(self, a: Term, b: Term) -> float:
        """Compute the cosine similarity of two words or vectors. For two texts, pass their rows from `embed`.

        Args:
            a: a word or a vector.
            b: another.

        Returns:
            A number from -1 to 1. It is 0 if either vector is all zeros.

        Examples:
            >>> import wordvane
            >>> wordvane.Vectors(["cat", "dog"], [[4, 3], [3, 4]]).similarity("cat", "dog")
            0.96
        """
        if self.subwords:  # the n-grams of a whole text would give a number that means nothing
            for term in (a, b):
                if isinstance(term, str) and len(term.split()) > 1 and term not in self:
                    raise self._unknown(term)
        x = self._vector(a) if isinstance(a, KEY_TYPES) else as_vector(a, self.keys, self.dim)
        y = self._vector(b) if isinstance(b, KEY_TYPES) else as_vector(b, self.keys, self.dim)
        return _cosine(x, y)

    def _bag(self, words: Iterable[Key]) -> tuple[Floats, Longs]:
        """The vectors of the different words of a list, and their counts. Words that have no vector are skipped."""
        if isinstance(words, _ONE_WORD) or not isinstance(words, Iterable):
            raise WordvaneError(f"Pass a list of words, not {words!r:.40}. Split a text first, as with text.split().")
        try:
            tally = Counter(iter(words))
        except TypeError:
            raise WordvaneError("Pass a list of words, not a list of lists or of vectors.") from None
        rows, counts = [], []
        for word, count in tally.items():
            try:
                rows.append(self._vector(word))
            except UnknownWordError:
                continue
            counts.append(count)
        return np.array(rows, np.float32).reshape(-1, self.dim), np.array(counts, np.int64)

    def n_similarity(self, a: Iterable[Key], b: Iterable[Key]) -> float:
        """Compute the cosine similarity of the mean vectors of two lists of words.

        Args:
            a: a list of words. Those that have no vector are skipped.
            b: another.

        Returns:
            A number from -1 to 1. It is 0 if no word of a list has a vector.

        Examples:
            >>> import wordvane
            >>> vectors = wordvane.Vectors(["cat", "dog", "pet"], [[4, 3], [3, 4], [1, 1]])
            >>> round(vectors.n_similarity(["cat", "dog"], ["pet", "zebra"]), 2)
            1.0
        """
        return _cosine(*(counts @ rows for rows, counts in (self._bag(a), self._bag(b))))

    def word_movers_distance(self, a: Iterable[Key], b: Iterable[Key], *, normalize: bool = True) -> float:
        """Compute how far the words of one text must move, on average, to become those of another.

        This needs the `wmd` extra.

        Args:
            a: a list of words. Those that have no vector are skipped.
            b: another.
            normalize: whether the vectors are scaled to length 1 first.

        Returns:
            The distance, which is 0 for the same words in any order. It is `inf` if no word of a list has a vector.

        Examples:
            >>> import wordvane
            >>> vectors = wordvane.Vectors(["cat", "dog"], [[0, 3], [4, 0]])
            >>> vectors.word_movers_distance(["cat", "dog"], ["dog"], normalize=False)
            2.5
        """
        (x, x_counts), (y, y_counts) = self._bag(a), self._bag(b)
        if not len(x) or not len(y):
            return math.inf
        if checked("normalize", normalize, bool):
            x, y = search.unit(x), search.unit(y)
        return movers_distance(x, x_counts, y, y_counts)

    def rank(self, word: Key, other: Key) -> int:
        """Find the place of `other` among the neighbours of `word`.

        Args:
            word: the word whose neighbours are counted.
            other: a word of the vocabulary.

        Returns:
            1 for the nearest neighbour: one more than the number of words that are nearer than `other`.

        Examples:
            >>> import wordvane
            >>> wordvane.Vectors(["cat", "dog", "car"], [[4, 3], [3, 4], [-4, 3]]).rank("cat", "car")
            2
        """
        row, (cosines,) = self.index(other), self._checked_space().cosines([search.unit(self._vector(word))], None)
        if (own := self.find(word)) == row:
            return 1
        nearer = cosines > cosines[row]
        return 1 + int(np.count_nonzero(nearer)) - (own is not None and bool(nearer[own]))

    def analogy(
        self,
        a: Key,
        b: Key,
        c: Key,
        *,
        topn: int = 10,
        rule: search.Rule = "add",
        among: Iterable[Key] | None = None,
        exclude: Iterable[Key] | None = None,
    ) -> Ranking:
        """Answer the question "a is to b as c is to what?". None of the three words is an answer.

        Args:
            a: the first word of the known pair, such as "man".
            b: the second word of the known pair, such as "king".
            c: the word whose partner is sought, such as "woman".
            topn: the most answers to return.
            rule: "add" for 3CosAdd, whose scores are cosines to b - a + c, or "mul" for 3CosMul.
            among: if given, only these words can answer.
            exclude: words that cannot answer.

        Returns:
            `(word, score)` pairs, the best first.

        Examples:
            >>> import wordvane
            >>> words = ["man", "woman", "king", "queen", "boy"]
            >>> vectors = wordvane.Vectors(words, [[1, 0, 0], [0, 1, 0], [1, 0, 1], [0, 1, 1], [2, 1, 0]])
            >>> vectors.analogy("man", "king", "woman", topn=1)[0][0]
            'queen'
        """
        if rule == "add":
            return self._nearest_to_sum([(b, 1.0), (c, 1.0), (a, -1.0)], topn, among, exclude)
        rule, topn, rows = checked("rule", rule, search.Rule), _checked_topn(topn), self._rows_among(among)
        directions = [search.unit(self._direction(word)) for word in (a, b, c)]
        if not any(map(np.count_nonzero, directions)):
            return []
        to_a, to_b, to_c = self._checked_space().cosines(directions, rows)
        scores = search.analogy_scores(to_a, to_b, to_c, rule)
        return self._named(*search.best(scores, topn, self._rows_of((a, b, c)) + excluded_rows(self, exclude), rows))

    def odd_one_out(self, words: Iterable[Key]) -> Key:
        """Find the word that is least like the others: the one with the lowest mean cosine to them.

        Args:
            words: at least three different words, each of which must have a vector.

        Returns:
            One of `words`.

        Examples:
            >>> import wordvane
            >>> wordvane.Vectors(["cat", "dog", "car"], [[4, 3], [3, 4], [-4, 3]]).odd_one_out(["cat", "car", "dog"])
            'car'
        """
        try:
            distinct = [] if isinstance(words, (str, bytes)) else list(dict.fromkeys(words))
        except TypeError:  # a single item, or a list of vectors
            distinct = []
        if len(distinct) < 3:
            raise WordvaneError("The odd one out needs a list of at least three different words.")
        directions = search.unit(self[distinct])
        return distinct[int((directions * (directions.sum(axis=0) - directions)).sum(axis=1).argmin())]

    def embed(
        self,
        texts: Texts,
        *,
        weights: Weights = "mean",
        tokenizer: Splitter | None = None,
        coverage: Coverage | None = None,
    ) -> Floats:
        """Make one vector for each text: the mean of its words' vectors. A row never depends on the other texts.

        Args:
            texts: strings, which are split as they were in training, or lists of tokens. None and NaN are empty texts.
            weights: "sif" multiplies each vector by a / (a + the word's frequency), so that common words count less.
            tokenizer: a function from a line to its tokens, in place of the model's own rules.
            coverage: a `Coverage` to which the known and unknown words are added.

        Returns:
            A float32 array with exactly one row for each text. The row is zeros if no word of the text has a vector.

        Examples:
            >>> import wordvane
            >>> vectors = wordvane.Vectors(["cat", "dog"], [[4, 3], [3, 4]])
            >>> vectors.embed(["Cat and dog.", ["dog"], "zebra"]).tolist()
            [[3.5, 3.5], [3.0, 4.0], [0.0, 0.0]]
        """
        tally = Tally(coverage)
        rows = mean_vectors(self, self.matrix, self.subwords, texts, weights, tokenizer, tally)
        tally.finish()
        return rows

    def describe(self) -> dict[str, Any]:
        """List the facts that `wordvane info` shows.

        Returns:
            A dict of plain values: `words`, `dim` and `tokenizer`; where they apply, `keep_case` and the number of
            `phrases`; and for a model also its settings and losses.
        """
        facts: dict[str, Any] = {"words": len(self), "dim": self.dim, "tokenizer": self.tokenizer.kind}
        if self.tokenizer.kind == "words":  # the others never change case
            facts["keep_case"] = self.tokenizer.keep_case
        if self.phrases:
            facts["phrases"] = len(self.phrases.scores)
        return facts

    def verify(self) -> None:
        """Compare the file that these vectors were loaded from with its checksums, unless that is already done.

        `load` does not read all of a large mapped file. Saving, pickling and further training call this first.

        Raises:
            WordvaneError: if the file is damaged, or was overwritten after it was loaded.
        """
        if self.mapped:
            self.mapped.check()
        if verify_file := self._verify_file:
            verify_file()
            self._verify_file = None

    def contents(self) -> Contents:
        """Collect what `save` writes.

        Returns:
            The tensors and the metadata of the model file.
        """
        self.verify()
        return pack_vectors(self, self.matrix, self.norms, self.subwords)

    def save(self, path: PathLike) -> None:
        """Write one wordvane file, which `wordvane.load` opens. An earlier file stays whole until the new one is.

        Args:
            path: the file, usually named `*.safetensors`. A suffix of another format, such as `.txt` or `.bin`,
                is refused: `wordvane.export` writes those.

        Examples:
            >>> import tempfile, wordvane
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     wordvane.Vectors(["cat", "dog"], [[4, 3], [3, 4]]).save(f"{folder}/pets.safetensors")
            ...     wordvane.load(f"{folder}/pets.safetensors", mmap=False).words
            ['cat', 'dog']
        """
        check_model_name(path)
        self.contents().write(path)
