"""Models that have topics, and that place new text among them."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.errors import WordvaneError
from wordvane.methods.model import Model
from wordvane.options import checked, spelled
from wordvane.text.documents import weigh
from wordvane.text.tokenizer import Splitter
from wordvane.vectors.coverage import Coverage
from wordvane.vectors.embedding import Weights, text_rows
from wordvane.vectors.file import Contents
from wordvane.vectors.search import best_rows
from wordvane.vectors.texts import Texts
from wordvane.vectors.vectors import Ranking

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from wordvane.methods.topics.options import DocumentMethod


class TopicModel(Model, ABC):
    """A model whose dimensions are topics, the largest first.

    Attributes:
        shares: how much of the weighted corpus each topic accounts for.
    """

    method: "DocumentMethod"

    def __init__(self, *arguments: Any, **parts: Any) -> None:
        super().__init__(*arguments, **parts)
        saved = Contents(self.parameters)
        self._basis = saved.tensor("basis", np.float32, len(self), self.dim)
        self._word_weights = saved.tensor("word_weights", np.float32, len(self))
        self.shares = saved.tensor("shares", np.float32, self.dim)

    def topics(self, *, topn: int = 10) -> list[Ranking]:
        """For each topic, the words that say most about it, each with its entry in `topic_words`."""
        topn = checked("topn", topn, int, at_least=1)
        return [
            [(self.keys[row], float(values[row])) for row in best_rows(self._relevance(topic), topn, ()).tolist()]
            for topic, values in enumerate(self.topic_words)
        ]

    def embed(
        self,
        texts: Texts,
        *,
        weights: Weights = "mean",
        tokenizer: Splitter | None = None,
        coverage: Coverage | None = None,
    ) -> Floats:
        """Exactly one row for each text: its place among the topics, or zeros if no word is known.

        A row never depends on the other texts. The arguments are those of `Vectors.embed`.
        """
        from scipy.sparse import csr_array

        if weights != "mean":
            raise WordvaneError(
                f"A model of {self.method.name} weights a text's words as it did in training. "
                f"Leave out {spelled('weights')}."
            )
        rows, starts = text_rows(self, texts, tokenizer, coverage)
        counts = csr_array((np.ones(len(rows)), rows, starts), shape=(len(starts) - 1, len(self)))
        counts.sum_duplicates()
        return self._fold_in(counts.astype(np.float32))

    @property
    @abstractmethod
    def topic_words(self) -> Floats:
        """A row for each topic and a column for each word."""

    @abstractmethod
    def _relevance(self, topic: int) -> Array:
        """How much each word says about a topic."""

    @abstractmethod
    def _fold_in(self, counts: "csr_array") -> Floats: ...


class LSAModel(TopicModel):
    """For words by documents = U S V.T, `topic_words` is U.T, and `embed` gives rows of V S."""

    @property
    def singular_values(self) -> Floats:
        return self.parameters["singular_values"]

    @property
    def topic_words(self) -> Floats:
        return self._basis.T

    def _relevance(self, topic: int) -> Array:
        """The size of each entry, discounted for words that are spread over the whole corpus."""
        return np.asarray(np.abs(self._basis[:, topic]) * self._word_weights**2)

    def _fold_in(self, counts: "csr_array") -> Floats:
        weighting = self.method.term_weighting
        weigh(counts, weighting, self._word_weights, unit_length=weighting != "count")
        return np.asarray(counts @ self._basis)


class MixtureModel(TopicModel):
    """`topic_words` is P(word | topic), and `embed` gives P(topic | text)."""

    @cached_property
    def _overall(self) -> Floats:
        return np.asarray(self._basis @ self.shares)

    @property
    def topic_words(self) -> Floats:
        # The basis is a distribution of weighted words. Bayes' rule with the true counts undoes the weighting.
        assert self.counts is not None
        joint = self._basis * (self.counts / self._overall).astype(np.float32)[:, None]
        joint /= joint.sum(axis=0, dtype=np.float64)
        return np.asarray(joint.T)

    def _relevance(self, topic: int) -> Array:
        """Each word's term in the topic's divergence from the corpus. It is near 0 for a word of every topic."""
        inside = np.ascontiguousarray(self._basis[:, topic])
        lift = np.log(inside / self._overall)
        return np.asarray(np.where(lift > 0, inside * lift, lift))

    def _fold_in(self, counts: "csr_array") -> Floats:
        from wordvane.methods.topics.inference import fold_in

        weigh(counts, self.method.term_weighting, self._word_weights)
        return fold_in(counts, self._basis, getattr(self.method, "topic_prior", 0.0))
