"""The options of LSA, PLSA and LDA, and their automatic values."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from wordvane.arrays import Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.options import option, spelled
from wordvane.text.documents import TermWeighting, document_frequencies, number_of_documents
from wordvane.text.stop_words import check_stop_words, known_stop_words
from wordvane.text.tokenizer import Key
from wordvane.training.model import Method

if TYPE_CHECKING:
    from wordvane.text.corpus import Corpus

FILTERS = f"{spelled('stop_words')}, {spelled('min_df')} and {spelled('max_df')}"

_UPDATES = 150  # of the topics, in a run of LDA
_MIN_EPOCHS, _MAX_EPOCHS = 5, 50  # more would overfit a small corpus
_PRIOR_SHARE = 0.06  # of an average document's length: the sum of topic_prior over the topics


@dataclass(frozen=True, kw_only=True)
class TopicOptions(Method):
    """The options that all topic models share. `dim` is the number of topics."""

    dim: int = option(100, "The number of topics.", at_least=1, at_most=10_000)
    term_weighting: TermWeighting = option(
        "log-entropy", "How a word's count in a document is weighted. 'count' lets function words weigh the most."
    )
    stop_words: Path | tuple[Key, ...] = option(
        (), "A file (or in Python a list) of words to drop from the vocabulary.", flag=Path
    )
    min_df: int = option(1, "Drop words that occur in fewer than this number of documents.", at_least=1)
    max_df: float = option(
        1.0, "Drop words that occur in more than this share of the documents, such as 0.5.", above=0, at_most=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_stop_words(self.stop_words)

    def resolve(self, corpus: "Corpus") -> Self:
        """Choose the automatic values. `stop_words` then lists the corpus's stop words and its words above `max_df`."""
        documents, stop_words = number_of_documents(corpus), set(known_stop_words(self.stop_words, corpus))
        if documents == 1:
            raise WordvaneError(
                f"The corpus is one document, and {self.name} learns by comparing documents. Split the text: "
                f"a document is a line or record, or a whole file if {spelled('unit')} is 'file'."
            )
        if self.max_df < 1:
            too_common = np.flatnonzero(document_frequencies(corpus) / documents > self.max_df)
            stop_words.update(corpus.words[row] for row in too_common.tolist())
        resolved = replace(self, stop_words=tuple(word for word in corpus.words if word in stop_words))
        counts = corpus.counts[resolved.vocabulary_mask(corpus)]
        self._check_size(documents, len(counts), len(corpus.words))
        return resolved._with_defaults(counts, documents, corpus.tokens)

    def vocabulary_mask(self, corpus: "Corpus") -> Mask:
        """A mask of the corpus's words that the model keeps. The options must be resolved."""
        assert isinstance(self.stop_words, tuple)
        stop_words = set(self.stop_words)
        kept = np.array([word not in stop_words for word in corpus.words])
        if self.min_df > 1:
            kept &= document_frequencies(corpus) >= self.min_df
        return kept

    def _check_size(self, documents: int, words: int, unfiltered: int) -> None:
        if words < max(self.dim, 2) <= unfiltered:
            raise WordvaneError(
                f"{FILTERS} leave {words:,} of the {unfiltered:,} words, which is too few for {self.dim:,} topics. "
                f"Keep more words, or lower {spelled('dim')}."
            )
        if self.dim > min(documents, words):
            raise WordvaneError(
                f"{documents:,} documents with a vocabulary of {words:,} words have at most {min(documents, words):,} "
                f"topics, not {self.dim:,}. Lower {spelled('dim')}, or use more "
                + ("documents." if documents < words else f"text or a lower {spelled('min_count')}.")
            )

    def _with_defaults(self, counts: Longs, documents: int, tokens: int) -> Self:
        """Choose a method's own automatic values. `counts` are those of the words that it keeps."""
        return self


@dataclass(frozen=True, kw_only=True)
class LSAOptions(TopicOptions):
    """The options of `wordvane.LSA`."""

    power: float = option(0.0, "Exponent of the singular values in the word vectors.", at_least=0, at_most=1)


@dataclass(frozen=True, kw_only=True)
class MixtureOptions(TopicOptions):
    """The options of a method in which a document is a mixture of topics, and a topic a distribution of words."""

    epochs: int | None = option(None, "Passes over the corpus. Default: more for a smaller corpus.", at_least=1)


@dataclass(frozen=True, kw_only=True)
class PLSAOptions(MixtureOptions):
    """The options of `wordvane.PLSA`."""

    def _with_defaults(self, counts: Longs, documents: int, tokens: int) -> Self:
        return replace(self, epochs=self.epochs or min(max(round(20 * (1e6 / tokens) ** 0.25), 10), 50))


@dataclass(frozen=True, kw_only=True)
class LDAOptions(MixtureOptions):
    """The options of `wordvane.LDA`."""

    topic_prior: float | None = option(
        None,
        "LDA's alpha: a count added to each topic of each document. Default: from the documents' length.",
        at_least=1e-6,
        at_most=1e6,
    )
    word_prior: float | None = option(
        None,
        "LDA's beta: a count added to each word of each topic. Default: less for more topics.",
        at_least=1e-6,
        at_most=1e6,
    )

    def _with_defaults(self, counts: Longs, documents: int, tokens: int) -> Self:
        epochs = min(max(-(-_UPDATES // self.batches(counts, documents)), _MIN_EPOCHS), _MAX_EPOCHS)
        topic_prior = _PRIOR_SHARE * int(counts.sum()) / documents / self.dim
        return replace(
            self,
            epochs=self.epochs or epochs,
            topic_prior=self.topic_prior or float(f"{min(max(topic_prior, 1e-4), 0.5):.2g}"),
            word_prior=self.word_prior or float(f"{min(2 / self.dim, 0.1):.2g}"),
        )

    def batches(self, counts: Longs, documents: int) -> int:
        """The updates in an epoch. A batch that misses most words or topics would tie them to its few documents."""
        return max(min(int(counts.sum()) // (6 * len(counts)), documents // max(10 * self.dim, 256)), 1)
