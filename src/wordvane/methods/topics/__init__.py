"""Topic models, which learn from which words occur in which documents: LSA, PLSA and LDA."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from wordvane.methods.topics.model import LSAModel, MixtureModel
from wordvane.methods.topics.options import LDAOptions, LSAOptions, PLSAOptions
from wordvane.training.model import Model

if TYPE_CHECKING:
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus


@dataclass(frozen=True, kw_only=True)
class LSA(LSAOptions):
    """Latent semantic analysis (LSA or LSI): the truncated SVD of the weighted term-document matrix."""

    name: ClassVar[str] = "lsa"
    model_type: ClassVar[type[Model]] = LSAModel

    def fit(self, corpus: "Corpus", run: "Run") -> Model:
        from wordvane.methods.topics.trainer import fit_lsa, pruned

        return fit_lsa(self, pruned(self, corpus, run), run)


@dataclass(frozen=True, kw_only=True)
class PLSA(PLSAOptions):
    """Probabilistic latent semantic analysis: maximum-likelihood topics and mixtures, fitted by EM."""

    name: ClassVar[str] = "plsa"
    model_type: ClassVar[type[Model]] = MixtureModel

    def fit(self, corpus: "Corpus", run: "Run") -> Model:
        from wordvane.methods.topics.trainer import fit_plsa, pruned

        corpus = pruned(self, corpus, run)
        start = LDA(dim=self.dim, term_weighting=self.term_weighting).resolve(corpus)
        return fit_plsa(self, start, corpus, run)


@dataclass(frozen=True, kw_only=True)
class LDA(LDAOptions):
    """Latent Dirichlet allocation, fitted by stochastic collapsed variational inference (SCVB0).

    Examples:
        >>> import wordvane
        >>> texts = ["the cat and the dog"] * 20 + ["the bank and the loan"] * 10
        >>> model = wordvane.train(texts, wordvane.LDA(dim=2, max_df=0.9), progress=False)
        >>> sorted(sorted(word for word, _ in topic) for topic in model.topics(topn=2))
        [['bank', 'loan'], ['cat', 'dog']]
    """

    name: ClassVar[str] = "lda"
    model_type: ClassVar[type[Model]] = MixtureModel

    def fit(self, corpus: "Corpus", run: "Run") -> Model:
        from wordvane.methods.topics.trainer import fit_lda, pruned

        return fit_lda(self, pruned(self, corpus, run), run)
