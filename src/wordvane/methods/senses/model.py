"""A model that knows the senses of its words, and tells which one a sentence means."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wordvane.arrays import Array, Floats, Longs
from wordvane.errors import WordvaneError
from wordvane.options import checked, spelled
from wordvane.text.tokenizer import Key, Splitter
from wordvane.training.model import Model
from wordvane.vectors.embedding import split_text
from wordvane.vectors.file import Contents
from wordvane.vectors.search import best_rows, inverse, unit
from wordvane.vectors.vectors import Ranking

Sentence = str | Iterable[Key]

# The definition of a context. Saved centres depend on these.
WINDOW = 5
DOCUMENT_REACH = 100  # words on each side; further off, a long document has changed its subject
DOCUMENT_WEIGHT = 1.0

COMMON_WORDS = 20_000  # senses are told apart by their neighbours among these; rarer ones are too noisy

_TEMPERATURE = 0.1


@dataclass(frozen=True)
class Inventory:
    """The senses of the words that have several.

    Attributes:
        features: for each word, what it adds to a context: its first vector, centred and weighted by idf.
        owners: for each sense, the row of its word, in rising order.
        centres: for each sense, its mean context.
    """

    features: Floats
    owners: Longs
    centres: Floats

    def describe(self, before: Longs, after: Longs, word: int) -> Floats:
        """The context of a word between these rows, of which -1 is unknown. Zeros if none has any weight."""

        def direction(reach: int) -> Floats:
            rows = np.concatenate([before[-reach:], after[:reach]])
            return unit(self.features[rows[(rows >= 0) & (rows < len(self.features)) & (rows != word)]].sum(axis=0))

        return unit(direction(WINDOW) + DOCUMENT_WEIGHT * direction(DOCUMENT_REACH))

    def probabilities(self, senses: Longs, context: Floats) -> Array:
        """Each sense's probability, which falls with the squared distance to its centre as in a Gaussian mixture."""
        fits = -np.square(self.centres[senses] - context, dtype=float).sum(axis=1) / (2 * _TEMPERATURE)
        odds = np.exp(fits - fits.max())
        return np.asarray(odds / odds.sum())


@dataclass(frozen=True)
class Sense:
    number: int  # from 0, commonest first
    count: int
    share: float  # of the word's occurrences
    neighbours: Ranking
    vector: Floats = field(repr=False, compare=False)


class SenseModel(Model):
    """A model with a vector for each sense. A word's own vector is the mean of its senses, weighted by their counts."""

    inventory: Inventory | None = None  # None until training has found the senses

    def __init__(self, *arguments: Any, **parts: Any) -> None:
        super().__init__(*arguments, **parts)
        if not self.parameters:
            return
        saved = Contents(self.parameters)
        owners = saved.tensor("owners", np.int64, None)
        features = saved.tensor("features", np.float32, len(self), self.dim)
        self.inventory = Inventory(features, owners, saved.tensor("centres", np.float32, len(owners), self.dim))
        saved.tensor("vectors", np.float32, len(owners), self.dim)
        if self.position:
            Contents(self.state).tensor("sense_contexts", np.float32, len(owners), self.dim)
        counts = saved.tensor("counts", np.int64, len(owners))
        if (np.diff(owners, prepend=0, append=len(self) - 1) < 0).any():
            raise ValueError("the senses do not match the words")
        if (counts < 0).any() or not np.bincount(owners, counts)[owners].all():
            raise ValueError("the counts of the senses are impossible")

    def _senses(self, word: Key) -> Longs:
        """The rows of a word's senses in the parameters, commonest first. Empty for a word with one sense."""
        row = self.index(word)
        if self.mapped:
            self.mapped.check()
        if not self.inventory:
            return np.empty(0, np.int64)
        first, stop = np.searchsorted(self.inventory.owners, [row, row + 1])
        return np.asarray(first + np.argsort(-self.parameters["counts"][first:stop], kind="stable"))

    def sense_vectors(self, word: Key) -> Floats:
        """A row for each sense of a word."""
        senses = self._senses(word)
        return self.parameters["vectors"][senses] if len(senses) else self[[word]]

    def senses(self, word: Key, *, topn: int = 10) -> list[Sense]:
        """A word's senses, commonest first, each with the nearest of the common words."""
        assert self.counts is not None
        topn, row, senses = checked("topn", topn, int, at_least=1), self.index(word), self._senses(word)
        counts = self.parameters["counts"][senses] if len(senses) else self.counts[[row]].clip(1)
        vectors, common = self.sense_vectors(word), slice(max(COMMON_WORDS, 2 * row, topn + 1))
        cosines = (unit(vectors) @ self.matrix[common].T * inverse(self.norms[common])).clip(-1, 1)
        rankings = [
            [(self.keys[near], float(line[near])) for near in best_rows(line, topn, [row]).tolist()] for line in cosines
        ]
        return list(
            map(Sense, range(len(counts)), counts.tolist(), (counts / counts.sum()).tolist(), rankings, vectors)
        )

    def _rows(self, tokens: list[Key]) -> Longs:
        return np.array([-1 if (row := self.keys.find(token)) is None else row for token in tokens], np.int64)

    def _probabilities(self, word: Key, before: list[Key], after: list[Key]) -> Array:
        senses = self._senses(word)
        if not self.inventory or not len(senses):
            return np.ones(1)
        context = self.inventory.describe(self._rows(before), self._rows(after), self.index(word))
        counts = self.parameters["counts"][senses]
        return self.inventory.probabilities(senses, context) if context.any() else counts / counts.sum()

    def sense_probabilities_between(
        self, before: Sentence, word: Key, after: Sentence, *, tokenizer: Splitter | None = None
    ) -> Array:
        """`sense_probabilities` for a word that stands between two texts."""
        return self._probabilities(word, split_text(self, before, tokenizer), split_text(self, after, tokenizer))

    def sense_probabilities(
        self, word: Key, sentence: Sentence, *, occurrence: int = 0, tokenizer: Splitter | None = None
    ) -> Array:
        """The probability of each sense of a word in a text or a list of tokens.

        If no other word there is known, these are the senses' shares.

        Args:
            occurrence: which one is meant if the word is there several times, from 0.
            tokenizer: a function from a line to its tokens, in place of the model's own rules.
        """
        key, tokens = self.keys[self.index(word)], split_text(self, sentence, tokenizer)
        places = [place for place, token in enumerate(tokens) if token == key]
        if not places:
            raise WordvaneError(f"The sentence must have the word {key!r} in it, but its words are {tokens!r:.120}.")
        if checked("occurrence", occurrence, int, at_least=0) >= len(places):
            raise WordvaneError(
                f"{spelled('occurrence')} counts from 0, and must be below {len(places)}: "
                f"that is how often the sentence has {key!r}."
            )
        return self._probabilities(key, tokens[: places[occurrence]], tokens[places[occurrence] + 1 :])

    def sense(self, word: Key, sentence: Sentence, *, occurrence: int = 0, tokenizer: Splitter | None = None) -> int:
        """The number of the likeliest sense, by `sense_probabilities`."""
        return int(self.sense_probabilities(word, sentence, occurrence=occurrence, tokenizer=tokenizer).argmax())

    def sense_vector(
        self, word: Key, sentence: Sentence, *, occurrence: int = 0, tokenizer: Splitter | None = None
    ) -> Floats:
        """The vector of the likeliest sense."""
        return np.asarray(
            self.sense_vectors(word)[self.sense(word, sentence, occurrence=occurrence, tokenizer=tokenizer)]
        )

    def describe(self) -> dict[str, Any]:
        owners = self.inventory.owners if self.inventory else np.empty(0)
        return super().describe() | {"ambiguous_words": len(np.unique(owners)), "their_senses": len(owners)}
