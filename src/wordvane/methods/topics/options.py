"""The options of LSA, PLSA and LDA, and their automatic values."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

from wordvane.errors import WordvaneError
from wordvane.methods.method import Method
from wordvane.methods.model import Model
from wordvane.methods.topics.model import LSAModel, MixtureModel
from wordvane.options import option, spelled
from wordvane.text.documents import TermWeighting

if TYPE_CHECKING:
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus

_UPDATES = 150  # of the topics, in a run of LDA
_LEAST_EPOCHS, _MOST_EPOCHS = 5, 50  # with more, a small corpus is learnt by heart and new text is predicted worse
_PRIOR_SHARE = 0.06  # of an average document's length: the sum of topic_prior over the topics


@dataclass(frozen=True, kw_only=True)
class DocumentMethod(Method):
    """A method that sees only which words each document has. `dim` is the number of topics."""

    term_weighting: TermWeighting = option(
        "log-entropy", "How a word's count in a document is weighted. 'count' lets function words weigh the most."
    )

    def resolve(self, corpus: "Corpus") -> Self:
        self._documents(corpus)
        return self

    def _documents(self, corpus: "Corpus") -> int:
        """The number of documents, if there are enough of them and of words."""
        from wordvane.text.documents import number_of_documents

        documents, words = number_of_documents(corpus), len(corpus.words)
        if documents == 1:
            raise WordvaneError(
                f"The corpus is one document, and {self.name} learns by comparing documents. Split the text: "
                f"a document is a line or record, or a whole file if {spelled('unit')} is 'file'."
            )
        if self.dim > min(documents, words):
            raise WordvaneError(
                f"{documents:,} documents with a vocabulary of {words:,} words have at most {min(documents, words):,} "
                f"topics, not {self.dim:,}. Lower {spelled('dim')}, or use more "
                + ("documents." if documents < words else f"text or a lower {spelled('min_count')}.")
            )
        return documents


@dataclass(frozen=True, kw_only=True)
class LSA(DocumentMethod):
    """Latent semantic analysis: the truncated SVD of the weighted word-document matrix."""

    name: ClassVar[str] = "lsa"

    power: float = option(0.0, "Exponent of the singular values in the word vectors.", at_least=0, at_most=1)

    def fit(self, corpus: "Corpus", run: "Run") -> Model:
        from wordvane.methods.topics.lsa import fit_lsa

        return fit_lsa(self, corpus, run)

    @classmethod
    def model_type(cls) -> type[Model]:
        return LSAModel


@dataclass(frozen=True, kw_only=True)
class MixtureMethod(DocumentMethod):
    """A method by which a document is a mixture of topics, and a topic is a distribution of words."""

    epochs: int | None = option(None, "Passes over the corpus. Default: more for a smaller corpus.", at_least=1)

    @classmethod
    def model_type(cls) -> type[Model]:
        return MixtureModel


@dataclass(frozen=True, kw_only=True)
class PLSA(MixtureMethod):
    """Probabilistic latent semantic analysis: the likeliest topics and mixtures, by EM."""

    name: ClassVar[str] = "plsa"

    def resolve(self, corpus: "Corpus") -> Self:
        self._documents(corpus)
        return replace(self, epochs=self.epochs or min(max(round(20 * (1e6 / corpus.tokens) ** 0.25), 10), 50))

    def fit(self, corpus: "Corpus", run: "Run") -> Model:
        from wordvane.methods.topics.mixtures import fit_plsa

        start = LDA(dim=self.dim, term_weighting=self.term_weighting).resolve(corpus)
        return fit_plsa(self, start, corpus, run)


@dataclass(frozen=True, kw_only=True)
class LDA(MixtureMethod):
    """Latent Dirichlet allocation, by stochastic collapsed variational inference."""

    name: ClassVar[str] = "lda"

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

    def resolve(self, corpus: "Corpus") -> Self:
        documents = self._documents(corpus)
        epochs = min(max(-(-_UPDATES // self.batches(corpus, documents)), _LEAST_EPOCHS), _MOST_EPOCHS)
        topic_prior = _PRIOR_SHARE * int(corpus.counts.sum()) / documents / self.dim
        return replace(
            self,
            epochs=self.epochs or epochs,
            topic_prior=self.topic_prior or float(f"{min(max(topic_prior, 1e-4), 0.5):.2g}"),
            word_prior=self.word_prior or float(f"{min(2 / self.dim, 0.1):.2g}"),
        )

    def batches(self, corpus: "Corpus", documents: int) -> int:
        """Updates in an epoch. A batch that misses most words or topics would tie them to its few documents."""
        return max(min(int(corpus.counts.sum()) // (6 * len(corpus.words)), documents // max(10 * self.dim, 256)), 1)

    def fit(self, corpus: "Corpus", run: "Run") -> Model:
        from wordvane.methods.topics.mixtures import fit_lda

        return fit_lda(self, corpus, run)
