"""Words and their vectors."""

import math
import numbers
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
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
from wordvane.vectors.keys import Keys, as_item
from wordvane.vectors.mapped import MappedFile
from wordvane.vectors.space import Space
from wordvane.vectors.subwords import Subwords

Term = Key | Array | Sequence[float]  # a word or a vector
Ranking = list[tuple[Key, float]]

_LARGEST = np.float32(1e16)  # above this, a vector's squared length may overflow
_INTEGERS = (int, np.integer, numbers.Integral)  # the first two are far quicker to test
_KEYS = (str, *_INTEGERS)


def _checked_topn(topn: int) -> int:
    return topn if type(topn) is int and topn > 0 else int(checked("topn", topn, int, at_least=1))


class Vectors:
    """A vector for each word. Words are all strings or all integers; an integer is never a row number.

    Attributes:
        tokenizer: how training split text, so that queries and `embed` do the same.
        subwords: n-gram rows, if any. With them, words outside the vocabulary have vectors too.
        phrases: the pairs that training joined, if any.
        mapped: the file that the rows are read from, if any.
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
        self.mapped: MappedFile | None = None
        self._size, self.counts = len(self.keys), counts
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
        """Plain vectors that take a matrix over, for these words or for those of `rows`, and split text alike."""
        made = Vectors(
            self.keys if rows is None else self.keys.at(rows.tolist()),
            sealed(matrix),
            counts=self.counts if rows is None or self.counts is None else self.counts[rows],
            tokenizer=self.tokenizer,
            splitter=self.splitter,
            phrases=self.phrases,
        )
        made.subwords, made.mapped = self.subwords, self.mapped if self.subwords else None
        return made

    @property
    def words(self) -> list[Key]:
        return self.keys.words

    @property
    def matrix(self) -> Floats:
        """A row for each word. It is read-only: to change the vectors, assign a new matrix."""
        return self._checked_space().matrix

    @matrix.setter
    def matrix(self, matrix: ArrayLike) -> None:
        self._adopt(matrix)

    @property
    def norms(self) -> Floats:
        return self._space.norms

    @property
    def counts(self) -> Longs | None:
        """How often each word occurred in training, if that is known. It is read-only, like `matrix`."""
        return self._counts

    @counts.setter
    def counts(self, given: ArrayLike | None) -> None:
        counts = None if given is None else sealed(np.array(given, np.int64))
        if counts is not None and counts.shape != (len(self),):
            raise WordvaneError(f"There are {len(self):,} words, but the counts have the shape {counts.shape}.")
        self._counts, self.total_count = counts, 0 if counts is None else int(counts.sum())

    @property
    def dim(self) -> int:
        return int(self._space.matrix.shape[1])

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Copying and unpickling make arrays writable again."""
        vars(self).update(state)
        self.counts = self._counts

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Key]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return self.find(word) is not None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} words in {self.dim} dimensions>"

    def find(self, word: Any) -> int | None:
        """The row of a word, as it is or as training would have spelt it, or None."""
        if not isinstance(word, str):
            return self.keys.find(word) if isinstance(word, _INTEGERS) else None  # type: ignore[arg-type]
        row = self.keys.find(word)
        if row is None and (spelling := self._spell(word)) != word:
            return self.keys.find(spelling)
        return row

    def as_key(self, typed: Key) -> Key:
        """An item from a file or a command line in these words' type: 7 for "7" among integers, and the reverse."""
        return str(typed) if self.keys.are_text else as_item(typed)

    def _spell(self, word: str) -> str:
        spelling = self.tokenizer.normalize(word)
        return JOINER.join(spelling.split()) if self.phrases else spelling

    def index(self, word: Key) -> int:
        """The row of a word, or an error with the nearest spellings."""
        row = self.find(word)
        if row is None:
            raise self._unknown(word)
        return row

    def _unknown(self, word: Key) -> UnknownWordError:
        return UnknownWordError(word, lambda: self.keys.nearest_spellings(word))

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
        """A copy of one word's vector, or a matrix with a row for each of several words."""
        if isinstance(words, _KEYS) or not isinstance(words, Iterable):
            return self._vector(words).copy()
        return np.array([self._vector(word) for word in words], np.float32).reshape(-1, self.dim)

    def _given(self, term: Any) -> Floats:
        vector = np.asarray(term)
        if vector.dtype.kind not in "fiu" or vector.shape != (self.dim,) or not abs(vector).max() < _LARGEST:
            raise WordvaneError(f"A query is a word or a vector of {self.dim} finite numbers, not {term!r:.60}.")
        return vector.astype(np.float32)

    def _direction(self, term: Any) -> Floats:
        """A word's vector at unit length, or a given vector as it is."""
        return search.unit(self._vector(term)) if isinstance(term, _KEYS) else self._given(term)

    def _terms(self, given: Any) -> list[Any]:
        """Several words or vectors as they are, and a single one in a list."""
        if isinstance(given, (str, bytes)) or not isinstance(given, Iterable):
            return [given]
        if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind == "f":
            return [given]
        if not (terms := list(given)):
            return terms
        # Whole numbers name items, unless the words are strings.
        number = numbers.Real if len(terms) == self.dim and self.keys.are_text else (float, np.floating)
        return [terms] if any(isinstance(term, number) for term in terms) else terms

    def _rows_among(self, words: Iterable[Key] | None) -> Longs | None:
        if words is None:
            return None
        if isinstance(words, str) or not isinstance(words, Iterable):
            raise WordvaneError(f"{spelled('among')} takes a list of words, not {words!r:.40}.")
        rows = set(self._rows_of(words))
        if not rows:
            raise WordvaneError(f"No word of {spelled('among')} is in the vocabulary.")
        return np.array(sorted(rows), np.int64)

    def _rows_of(self, terms: Iterable[object]) -> list[int]:
        return [row for term in terms if (row := self.find(term)) is not None]

    def _named(self, rows: Longs, scores: Floats) -> Ranking:
        """A short line of a table ends in the row -1, which is left out."""
        found = rows[rows >= 0] if len(rows) and rows.item(-1) < 0 else rows
        return list(zip(self.keys.at(found.tolist()), scores.tolist(), strict=False))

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
        directions = list(map(self._direction, plus))
        if minus:
            directions += [-self._direction(term) for term in minus]
        target, barred = reduce(np.add, directions), self._rows_of(plus + minus)
        return self._named(*self._checked_space().nearest(target, _checked_topn(topn), barred, rows))

    def most_similar_each(
        self, queries: Iterable[Term], *, topn: int = 10, among: Iterable[Key] | None = None
    ) -> list[Ranking]:
        """`most_similar` for each word or vector, in one pass that is many times faster than a loop."""
        return list(map(self._named, *self.neighbours(queries, topn=topn, among=among)))

    def neighbours(
        self, queries: Iterable[Term] | None = None, *, topn: int = 10, among: Iterable[Key] | None = None
    ) -> search.Neighbours:
        """`most_similar_each` as two arrays, of rows and of cosines. Without queries, a line for every word."""
        topn, rows = _checked_topn(topn), self._rows_among(among)
        if queries is None:
            directions, barred = self.matrix, np.arange(len(self))
        else:
            terms = self._terms(queries)
            directions = np.array([self._direction(term) for term in terms], np.float32).reshape(-1, self.dim)
            barred = np.array([-1 if (row := self.find(term)) is None else row for term in terms], np.int64)
        if rows is None and len(self) > 1 and topn >= len(self) and (barred >= 0).all():
            topn = len(self) - 1
        return self._checked_space().nearest_each(directions, topn, barred, rows)

    def similarity(self, a: Term, b: Term) -> float:
        """The cosine of two words or vectors; 0 if either is all zeros."""
        x = self._vector(a) if isinstance(a, _KEYS) else self._given(a)
        y = self._vector(b) if isinstance(b, _KEYS) else self._given(b)
        lengths = math.sqrt(float(x.dot(x)) * float(y.dot(y)))
        return max(-1.0, min(float(x.dot(y)) / lengths, 1.0)) if lengths else 0.0

    def analogy(
        self, a: Key, b: Key, c: Key, *, topn: int = 10, rule: search.Rule = "add", among: Iterable[Key] | None = None
    ) -> Ranking:
        """a is to b as c is to what? By 3CosAdd ("add"; the scores are cosines) or 3CosMul ("mul")."""
        if rule == "add":
            return self.most_similar([b, c], [a], topn=topn, among=among)
        rule, topn, rows = checked("rule", rule, search.Rule), _checked_topn(topn), self._rows_among(among)
        directions = [search.unit(self._direction(word)) for word in (a, b, c)]
        to_a, to_b, to_c = self._checked_space().cosines(directions, rows)
        scores = search.analogy_scores(to_a, to_b, to_c, rule)
        return self._named(*search.best(scores, topn, self._rows_of((a, b, c)), rows))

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
