"""Words and their vectors."""

import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wordvane.arrays import Array, Floats, Longs, sealed
from wordvane.errors import UnknownWordError, WordvaneError
from wordvane.options import checked, spelled
from wordvane.storage import PathLike, write_tensors
from wordvane.text.phrases import JOINER, Phrases
from wordvane.text.tokenizer import Key, Splitter, Tokenizer
from wordvane.vectors import embedding, search
from wordvane.vectors.file import Contents, pack_vectors
from wordvane.vectors.keys import Keys
from wordvane.vectors.subwords import Subwords

Term = Key | Array | Sequence[float]  # a word or a vector
Ranking = list[tuple[Key, float]]

_LARGEST = np.float32(1e16)  # above this, a vector's squared length may overflow


def _is_key(value: object) -> bool:
    return isinstance(value, str | numbers.Integral)


class Vectors:
    """A vector for each word. Words are all strings or all integers; an integer is never a row number.

    Attributes:
        counts: how often each word occurred in training, if that is known.
        tokenizer: how training split text, so that queries and `embed` do the same.
        subwords: n-gram rows, if any. With them, words outside the vocabulary have vectors too.
        phrases: the pairs that training joined, if any.
    """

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
        self.subwords, self.phrases = subwords, phrases
        self.keys = words if isinstance(words, Keys) else Keys(words)
        self.tokenizer, self.splitter = tokenizer or Tokenizer(), splitter
        self.counts: Longs | None = None if counts is None else np.asarray(counts, np.int64)
        if self.counts is not None and self.counts.shape != (len(self),):
            raise WordvaneError(f"There are {len(self):,} words, but the counts have the shape {self.counts.shape}.")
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
        norms = search.row_norms(rows) if norms is None else norms
        if not np.isfinite(norms).all():
            raise WordvaneError(f"The vector of {self.keys[int(np.isfinite(norms).argmin())]!r} is not finite.")
        self._matrix, self.norms, self._inverse_norms = sealed(rows), sealed(norms), search.inverse(norms)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Copying and unpickling make arrays writable again."""
        vars(self).update(state)
        self._matrix, self.norms = sealed(self._matrix), sealed(self.norms)

    @property
    def words(self) -> list[Key]:
        return self.keys.words

    @property
    def matrix(self) -> Floats:
        """A row for each word. It is read-only: to change the vectors, assign a new matrix."""
        return self._matrix

    @matrix.setter
    def matrix(self, matrix: ArrayLike) -> None:
        self._adopt(matrix)

    @property
    def dim(self) -> int:
        return int(self._matrix.shape[1])

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Key]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return self.find(word) is not None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} words in {self.dim} dimensions>"

    def find(self, word: Any) -> int | None:
        """The row of a word, as it is or as training would have spelt it, or None."""
        row = self.keys.find(word) if _is_key(word) else None
        if row is None and isinstance(word, str) and (spelling := self._spell(word)) != word:
            return self.keys.find(spelling)
        return row

    def as_key(self, typed: Key) -> Key:
        """An item from a file or a command line in these words' type: 7 for "7" among integers, and the reverse."""
        if isinstance(self.keys[0], str):
            return str(typed)
        return int(typed) if isinstance(typed, str) and typed.removeprefix("-").isdecimal() else typed

    def _spell(self, word: str) -> str:
        spelling = self.tokenizer.normalize(word)
        return JOINER.join(spelling.split()) if self.phrases else spelling

    def index(self, word: Key) -> int:
        """The row of a word, or an error with the nearest spellings."""
        row = self.find(word)
        if row is None:
            raise UnknownWordError(word, lambda: self.keys.nearest_spellings(word))
        return row

    def _vector(self, word: Key) -> Floats:
        row = self.find(word)
        if row is None and self.subwords and isinstance(word, str):
            composed: Floats = self.subwords.vectors([self._spell(word)])[0]
            if composed.any():
                return composed
        return np.asarray(self._matrix[self.index(word) if row is None else row])

    def __getitem__(self, words: Key | Iterable[Key]) -> Floats:
        """A copy of one word's vector, or a matrix with a row for each of several words."""
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self._vector(words).copy()
        return np.array([self._vector(word) for word in words], np.float32).reshape(-1, self.dim)

    def _direction(self, term: Any) -> Floats:
        """A word's vector at unit length, or a given vector as it is."""
        if _is_key(term):
            return search.unit(self._vector(term))
        vector = np.asarray(term)
        if vector.dtype.kind not in "fiu" or vector.shape != (self.dim,) or not (abs(vector) < _LARGEST).all():
            raise WordvaneError(f"A query is a word or a vector of {self.dim} finite numbers, not {term!r:.60}.")
        return vector.astype(np.float32)

    def _terms(self, given: Any) -> list[Any]:
        """Several words or vectors as they are, and a single one in a list."""
        if isinstance(given, str | bytes) or not isinstance(given, Iterable):
            return [given]
        terms = list(given)
        # Whole numbers name items, unless the words are strings.
        number = numbers.Real if len(terms) == self.dim and isinstance(self.keys[0], str) else float | np.floating
        return [terms] if any(isinstance(term, number) for term in terms) else terms

    def _rows_among(self, words: Iterable[Key] | None) -> Longs | None:
        if words is None:
            return None
        if isinstance(words, str) or not isinstance(words, Iterable):
            raise WordvaneError(f"{spelled('among')} takes a list of words, not {words!r:.40}.")
        rows = {row for word in words if (row := self.find(word)) is not None}
        if not rows:
            raise WordvaneError(f"No word of {spelled('among')} is in the vocabulary.")
        return np.array(sorted(rows), np.int64)

    def _cosines(self, direction: Floats, among: Longs | None) -> Floats:
        few = among is not None and len(among) < len(self) // 8  # only then is it cheaper to copy their rows
        rows = among if few else slice(None)
        cosines = search.dot_products(self._matrix[rows], search.unit(direction))
        cosines *= self._inverse_norms[rows]
        return cosines if among is None or few else cosines[among]

    def _ranking(self, scores: Floats, topn: int, asked: Iterable[object], among: Longs | None) -> Ranking:
        barred = [row for term in asked if (row := self.find(term)) is not None]
        if among is not None:
            barred = np.flatnonzero(np.isin(among, barred)).tolist()
        places = search.best_rows(scores, checked("topn", topn, int, at_least=1), barred)
        return self._named(places if among is None else among[places], scores[places])

    def _named(self, rows: Longs, scores: Floats) -> Ranking:
        return [(self.keys[row], score) for row, score in zip(rows.tolist(), scores.tolist(), strict=True) if row >= 0]

    def most_similar(
        self,
        positive: Term | Iterable[Term] = (),
        negative: Term | Iterable[Term] = (),
        *,
        topn: int = 10,
        among: Iterable[Key] | None = None,
    ) -> Ranking:
        """The words nearest by cosine to the positive terms less the negative ones, without those words.

        With `among`, only words of the vocabulary that are in that list can answer.
        """
        plus, minus, rows = self._terms(positive), self._terms(negative), self._rows_among(among)
        if not plus and not minus:
            raise WordvaneError("most_similar needs at least one word or vector.")
        target = np.sum([*map(self._direction, plus), *(-self._direction(term) for term in minus)], axis=0)
        ranking = self._ranking(self._cosines(target, rows), topn, plus + minus, rows)
        return [(word, max(-1.0, min(cosine, 1.0))) for word, cosine in ranking]

    def most_similar_each(
        self, queries: Iterable[Term], *, topn: int = 10, among: Iterable[Key] | None = None
    ) -> list[Ranking]:
        """`most_similar` for each word or vector, in one pass that is many times faster than a loop."""
        return [self._named(*line) for line in zip(*self.neighbours(queries, topn=topn, among=among), strict=True)]

    def neighbours(
        self, queries: Iterable[Term] | None = None, *, topn: int = 10, among: Iterable[Key] | None = None
    ) -> search.Neighbours:
        """`most_similar_each` as two arrays, of rows and of cosines. Without queries, a line for every word."""
        topn, rows = checked("topn", topn, int, at_least=1), self._rows_among(among)
        if queries is None:
            directions, barred = self._matrix, np.arange(len(self))
        else:
            terms = self._terms(queries)
            directions = np.array([self._direction(term) for term in terms], np.float32).reshape(-1, self.dim)
            barred = np.array([-1 if (row := self.find(term)) is None else row for term in terms], np.int64)
        if rows is None and len(self) > 1 and (barred >= 0).all():
            topn = min(topn, len(self) - 1)
        return search.nearest(self._matrix, self._inverse_norms, directions, barred, topn, rows)

    def similarity(self, a: Term, b: Term) -> float:
        """The cosine of two words or vectors; 0 if either is all zeros."""
        return float(np.clip(search.unit(self._direction(a)) @ search.unit(self._direction(b)), -1, 1))

    def analogy(
        self, a: Key, b: Key, c: Key, *, topn: int = 10, rule: search.Rule = "add", among: Iterable[Key] | None = None
    ) -> Ranking:
        """a is to b as c is to what? By 3CosAdd ("add"; the scores are cosines) or 3CosMul ("mul")."""
        if checked("rule", rule, search.Rule) == "add":
            return self.most_similar([b, c], [a], topn=topn, among=among)
        rows = self._rows_among(among)
        to_a, to_b, to_c = (self._cosines(self._direction(word), rows) for word in (a, b, c))
        return self._ranking(search.analogy_scores(to_a, to_b, to_c, rule), topn, (a, b, c), rows)

    def odd_one_out(self, words: Iterable[Key]) -> Key:
        """The word that is least like the others: the one with the lowest mean cosine to them."""
        distinct = [] if isinstance(words, str) else list(dict.fromkeys(words))
        if len(distinct) < 3:
            raise WordvaneError("The odd one out needs a list of at least three different words.")
        directions = search.unit(self[distinct])
        return distinct[int((directions * (directions.sum(axis=0) - directions)).sum(axis=1).argmin())]

    embed = embedding.embed

    def describe(self) -> dict[str, Any]:
        """Plain facts about these vectors, as `wordvane info` shows them."""
        return {"words": len(self), "dim": self.dim, "tokenizer": self.tokenizer.kind}

    def contents(self) -> Contents:
        return pack_vectors(self)

    def save(self, path: PathLike) -> None:
        """Write one wordvane file. An earlier file at `path` stays whole until the new one is."""
        contents = self.contents()
        write_tensors(path, contents.tensors, contents.metadata)
