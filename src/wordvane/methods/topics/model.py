"""Trained topic models: their topics, the topics of new text, and their scores."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Longs
from wordvane.errors import WordvaneError
from wordvane.methods.held_out import HeldOut, read_held_out
from wordvane.methods.topics.options import LDAOptions, TopicOptions
from wordvane.options import checked, spelled
from wordvane.progress import Event, Report, reporting
from wordvane.text.documents import weigh
from wordvane.text.tokenizer import Key, Splitter
from wordvane.training.model import Model
from wordvane.vectors.embedding import Coverage, Weights, text_rows
from wordvane.vectors.file import Contents
from wordvane.vectors.search import best_rows
from wordvane.vectors.texts import Numbered, Texts, number_texts
from wordvane.vectors.vectors import Ranking

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from wordvane.text.corpus import Corpus


_PLSA_SMOOTHING = 0.1  # without a prior, a topic that the first half of a document lacks could not explain any word
_MIN_WORDS_TO_WARN = 100


class Coherence(NamedTuple):
    """NPMI coherence, from -1 to 1. Higher is better.

    Attributes:
        mean: the mean over the topics.
        topics: the score of each topic.
        absent: the topics' words that never occur in the text. Their pairs score 0.
    """

    mean: float
    topics: list[float]
    absent: list[Key]


class TopicSurprise(NamedTuple):
    """How well a topic model predicts a text.

    Attributes:
        perplexity: that of the predicted words. Lower is better.
        words: the words in the text, without the model's stop words.
        unknown: those of them that are out of vocabulary, and so were skipped.
        predicted: those that were predicted: every second known word of each document.
        documents: the documents that have a word.
    """

    perplexity: float
    words: int
    unknown: int
    predicted: int
    documents: int


def _warn_if_mostly_unknown(known: int, words: int) -> None:
    if words >= _MIN_WORDS_TO_WARN and 2 * known < words:
        message = "Fewer than half of the words are in the vocabulary. Check that the model suits these texts."
        warnings.warn(message, stacklevel=3)


class TopicModel(Model, ABC):
    """A trained model whose dimensions are topics, the largest first.

    Attributes:
        shares: the share of the weighted corpus that each topic accounts for.
    """

    method: TopicOptions

    def __init__(self, *arguments: Any, **parts: Any) -> None:
        super().__init__(*arguments, **parts)
        saved = Contents(self.parameters)
        self._basis = saved.tensor("basis", np.float32, len(self), self.dim)
        self._word_weights = saved.tensor("word_weights", np.float32, len(self))
        self.shares = saved.tensor("shares", np.float32, self.dim)

    def topics(self, *, topn: int = 10) -> list[Ranking]:
        """The most characteristic words of each topic, each with its entry in `topic_words`.

        Args:
            topn: the number of words for each topic.
        """
        top_rows = self._top_rows(checked("topn", topn, int, at_least=1)).tolist()
        return [
            [(self.keys[row], float(values[row])) for row in rows]
            for rows, values in zip(top_rows, self.topic_words, strict=True)
        ]

    def coherence(
        self,
        source: "HeldOut | Corpus",
        *,
        topn: int = 10,
        window: int = 10,
        tokenizer: Splitter | None = None,
        progress: bool | Report = False,
        **reading: Any,
    ) -> Coherence:
        """How often each topic's top words occur near each other: NPMI coherence, as gensim's `c_npmi`.

        Args:
            source: the reference text, often the training text: a path, folder or glob; an iterable of texts,
                of token lists or of Path objects; or a `Corpus`.
            topn: how many of each topic's words to score, as `topics` lists them.
            window: the size of the sliding window, in words.
            tokenizer: a function from a line to its tokens, in place of the model's own rules.
            progress: whether to show progress on standard error.
            **reading: for files, options such as `column`, `unit` and `encoding`.

        Examples:
            >>> import wordvane
            >>> texts = ["cat dog"] * 20 + ["bank loan"] * 10
            >>> model = wordvane.train(texts, "lda", dim=2, progress=False)
            >>> round(model.coherence(texts, topn=2).mean, 3)
            1.0
        """
        from wordvane.methods.topics.scoring import count_windows

        top_rows = self._top_rows(checked("topn", topn, int, at_least=2, at_most=100))
        window = checked("window", window, int, at_least=2, at_most=1000)
        counts = count_windows(self._batches(source, tokenizer, progress, reading), top_rows, len(self), window)
        if not counts.alone.any():
            raise WordvaneError(
                f"None of the topics' words, such as {self.keys[int(top_rows[0, 0])]!r}, occurs in the text. "
                "Use the training text, or text like it."
            )
        absent = self.keys.at(np.unique(top_rows[counts.alone == 0]).tolist())
        if absent:
            message = f"{len(absent):,} of the topics' words, such as {absent[0]!r}, never occur in the text."
            warnings.warn(f"{message} Their pairs score 0. Use more text, such as the training text.", stacklevel=2)
        scores = counts.npmi()
        return Coherence(float(scores.mean()), scores.tolist(), absent)

    def embed(
        self,
        texts: Texts,
        *,
        weights: Weights = "mean",
        tokenizer: Splitter | None = None,
        coverage: Coverage | None = None,
    ) -> Floats:
        """One row of topic weights for each text, or zeros if it has no known word.

        A row never depends on the other texts.

        Args:
            texts: strings or lists of tokens.
            weights: only "mean", since words are weighted as in training.
            tokenizer: a function from a line to its tokens, in place of the model's own rules.
            coverage: a `Coverage` to which the known and unknown words are added.
        """
        from scipy.sparse import csr_array

        if weights != "mean":
            raise WordvaneError(
                f"A model of {self.method.name} weights a text's words as it did in training. "
                f"Leave out {spelled('weights')}."
            )
        # Stop words are often half of a text, and must not set off the warning about unknown words.
        own = Coverage() if coverage is None and self._stop_words else None
        rows, starts = text_rows(self, texts, tokenizer, coverage if own is None else own)
        if own is not None:
            _warn_if_mostly_unknown(own.known, own.words - sum(own.unknown[word] for word in self._stop_words))
        counts = csr_array((np.ones(len(rows)), rows, starts), shape=(len(starts) - 1, len(self)))
        counts.sum_duplicates()
        return self._fold_in(counts.astype(np.float32))

    @cached_property
    def _stop_words(self) -> frozenset[Key]:
        return frozenset(self.method.stop_words if isinstance(self.method.stop_words, tuple) else ())

    def _top_rows(self, topn: int) -> Longs:
        return np.array([best_rows(self._relevance(topic), topn, ()) for topic in range(self.dim)], np.int64)

    def _batches(
        self, source: Any, tokenizer: Splitter | None, progress: bool | Report, reading: dict[str, Any]
    ) -> Iterator[Numbered]:
        """The documents to score, as word ids."""
        from wordvane.methods.topics.scoring import documents_of
        from wordvane.text.corpus import Corpus

        texts = documents_of(source) if isinstance(source, Corpus) else source
        records, words = read_held_out(texts, reading, ["tokenizer", "progress"]), 0
        with reporting(progress) as report:
            for batch in number_texts(self, records, tokenizer):
                report(Event("Scoring", words, None, "words"))
                words += len(batch.ids)
                yield batch
            if not words:
                raise WordvaneError("The text to score has no words.")
            report(Event("Scoring", words, words, "words"))

    @property
    @abstractmethod
    def topic_words(self) -> Floats:
        """A row for each topic and a column for each word."""

    @abstractmethod
    def _relevance(self, topic: int) -> Array:
        """How characteristic each word is of a topic."""

    @abstractmethod
    def _fold_in(self, counts: "csr_array") -> Floats: ...


class LSAModel(TopicModel):
    """A trained LSA model. For words by documents = U S V.T, `topic_words` is U.T and `embed` gives rows of V S."""

    @property
    def singular_values(self) -> Floats:
        """S, the singular value of each topic."""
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
    """A trained LDA or PLSA model. `topic_words` is P(word | topic), and `embed` gives P(topic | text)."""

    def perplexity(self, source: "HeldOut | Corpus", **options: Any) -> float:
        """The perplexity of held-out documents, by document completion. Lower is better.

        Each document's mixture is inferred from every second word, and predicts the others. Words outside the
        vocabulary are skipped, so only models with the same vocabulary can be compared.

        Args:
            source: text that the model was not trained on, as for `surprise`.
            **options: those of `surprise`.

        Examples:
            >>> import wordvane
            >>> model = wordvane.train(["cat dog"] * 20 + ["bank loan"] * 10, "lda", dim=2, progress=False)
            >>> round(model.perplexity(["dog cat cat dog", "loan bank"]))
            2
        """
        return self.surprise(source, **options).perplexity

    def surprise(
        self,
        source: "HeldOut | Corpus",
        *,
        tokenizer: Splitter | None = None,
        progress: bool | Report = False,
        **reading: Any,
    ) -> TopicSurprise:
        """The perplexity, with the counts of the words behind it.

        Args:
            source: a path, folder or glob; an iterable of texts, of token lists or of Path objects; or a `Corpus`.
            tokenizer: a function from a line to its tokens, in place of the model's own rules.
            progress: whether to show progress on standard error.
            **reading: for files, options such as `column`, `unit` and `encoding`.
        """
        from wordvane.methods.topics.scoring import complete_documents

        table, prior = self.topic_words.T, self._topic_prior or _PLSA_SMOOTHING
        log_probability, known, unknown, predicted, documents = 0.0, 0, 0, 0, 0
        for batch in self._batches(source, tokenizer, progress, reading):
            inside = batch.ids < len(self)
            part = complete_documents(batch.only(inside), table, prior)
            log_probability, predicted = log_probability + part.log_probability, predicted + part.predicted
            outside, counts = np.unique(batch.ids[~inside] - len(self), return_counts=True)
            unknown += int(counts[[batch.unknown[place] not in self._stop_words for place in outside.tolist()]].sum())
            known, documents = known + int(inside.sum()), documents + int(np.count_nonzero(np.diff(batch.starts)))
        if not predicted:
            raise WordvaneError(
                f"No document has two words of the vocabulary, such as {self.keys[0]!r}, so there is nothing to "
                "predict. Give whole documents that are like the training text."
            )
        _warn_if_mostly_unknown(known, known + unknown)
        return TopicSurprise(math.exp(-log_probability / predicted), known + unknown, unknown, predicted, documents)

    @property
    def _topic_prior(self) -> float:
        return (self.method.topic_prior or 0.0) if isinstance(self.method, LDAOptions) else 0.0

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
        return fold_in(counts, self._basis, self._topic_prior)
