"""Words and their vectors."""

import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wordvane.arrays import Array, Floats, Longs, sealed
from wordvane.errors import UnknownWordError, WordvaneError
from wordvane.options import checked
from wordvane.storage import PathLike, write_tensors
from wordvane.text.phrases import JOINER, Phrases
from wordvane.text.tokenizer import Key, Splitter, Tokenizer
from wordvane.vectors import embedding, search
from wordvane.vectors.file import Contents, pack_vectors
from wordvane.vectors.keys import Keys
from wordvane.vectors.subwords import Subwords

Term = Key | Array | Sequence[float]  # a word or a vector
Ranking = list[tuple[Key, float]]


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
        norms = search.row_norms(rows) if norms is None else norms
        if not np.isfinite(norms).all():
            raise WordvaneError(f"The vector of {self.keys[int(np.isfinite(norms).argmin())]!r} is not finite.")
        self._matrix, self.norms, self._inverse_norms = sealed(rows), sealed(norms), search.inverse(norms)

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
        if vector.dtype.kind not in "fiu" or vector.shape != (self.dim,) or not np.isfinite(vector).all():
            raise WordvaneError(f"A query is a word or a vector of {self.dim} finite numbers, not {term!r:.60}.")
        return vector.astype(np.float32)

    def _cosines(self, direction: Floats) -> Floats:
        return self._matrix @ search.unit(direction) * self._inverse_norms

    def _ranking(self, scores: Floats, topn: int, asked: Iterable[object]) -> Ranking:
        barred = [row for term in asked if (row := self.find(term)) is not None]
        rows = search.best_rows(scores, checked("topn", topn, int, at_least=1), barred)
        return [(self.keys[row], float(scores[row])) for row in rows.tolist()]

    def most_similar(
        self, positive: Term | Iterable[Term] = (), negative: Term | Iterable[Term] = (), *, topn: int = 10
    ) -> Ranking:
        """The words nearest by cosine to the positive terms less the negative ones, without those words."""
        plus, minus = _terms(positive), _terms(negative)
        if not plus and not minus:
            raise WordvaneError("most_similar needs at least one word or vector.")
        target = np.sum([*map(self._direction, plus), *(-self._direction(term) for term in minus)], axis=0)
        return self._ranking(self._cosines(target).clip(-1, 1), topn, plus + minus)

    def similarity(self, a: Term, b: Term) -> float:
        """The cosine of two words or vectors; 0 if either is all zeros."""
        return float(np.clip(search.unit(self._direction(a)) @ search.unit(self._direction(b)), -1, 1))

    def analogy(self, a: Key, b: Key, c: Key, *, topn: int = 10, rule: search.Rule = "add") -> Ranking:
        """a is to b as c is to what? By 3CosAdd ("add"; the scores are cosines) or 3CosMul ("mul")."""
        if checked("rule", rule, search.Rule) == "add":
            return self.most_similar([b, c], [a], topn=topn)
        to_a, to_b, to_c = (self._cosines(self._direction(word)) for word in (a, b, c))
        return self._ranking(search.analogy_scores(to_a, to_b, to_c, rule), topn, (a, b, c))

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


def _terms(given: Any) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    terms = list(given)
    return [terms] if any(isinstance(term, float | np.floating) for term in terms) else terms
