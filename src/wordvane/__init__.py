"""Turn text into word vectors, and answer questions with them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wordvane.api.comparing import compare
    from wordvane.api.cooccurrences import cooccurrences
    from wordvane.api.documents import word_documents
    from wordvane.api.files import export, load
    from wordvane.api.phrases import join_phrases
    from wordvane.api.scoring import evaluate
    from wordvane.api.training import train
    from wordvane.bridges.keyed_vectors import to_gensim
    from wordvane.bridges.matrix import embedding_matrix
    from wordvane.bridges.pytorch import to_torch
    from wordvane.bridges.transformer import TextVectorizer as TextVectorizer
    from wordvane.errors import DivergedError, UnknownWordError, WordvaneError
    from wordvane.explore.plots import plot_analogies, plot_comparison, plot_loss, plot_map
    from wordvane.methods.glove.options import GloVe
    from wordvane.methods.model import Model
    from wordvane.methods.neural.options import HLBL, NNLM, RNNLM
    from wordvane.methods.senses.options import Senses
    from wordvane.methods.svd import COALS, HAL, PPMI, SVD, Hellinger
    from wordvane.methods.topics import LDA, LSA, PLSA
    from wordvane.methods.word2vec.explanation import explain
    from wordvane.methods.word2vec.options import CBOW, SkipGram
    from wordvane.text.corpus import Corpus
    from wordvane.vectors.alignment import align
    from wordvane.vectors.coverage import Coverage
    from wordvane.vectors.vectors import Vectors
    from wordvane.wordnet.database import WordNet
    from wordvane.wordnet.retrofitting import retrofit

__version__ = "0.1.0"

# Each name is imported on first use, so that a look-up never waits for Numba.
_HOMES = {
    "CBOW": "methods.word2vec.options",
    "COALS": "methods.svd",
    "Corpus": "text.corpus",
    "Coverage": "vectors.coverage",
    "DivergedError": "errors",
    "GloVe": "methods.glove.options",
    "HAL": "methods.svd",
    "HLBL": "methods.neural.options",
    "Hellinger": "methods.svd",
    "LDA": "methods.topics",
    "LSA": "methods.topics",
    "Model": "methods.model",
    "NNLM": "methods.neural.options",
    "PLSA": "methods.topics",
    "PPMI": "methods.svd",
    "RNNLM": "methods.neural.options",
    "SVD": "methods.svd",
    "Senses": "methods.senses.options",
    "SkipGram": "methods.word2vec.options",
    "TextVectorizer": "bridges.transformer",
    "UnknownWordError": "errors",
    "Vectors": "vectors.vectors",
    "WordNet": "wordnet.database",
    "WordvaneError": "errors",
    "align": "vectors.alignment",
    "compare": "api.comparing",
    "cooccurrences": "api.cooccurrences",
    "embedding_matrix": "bridges.matrix",
    "evaluate": "api.scoring",
    "explain": "methods.word2vec.explanation",
    "export": "api.files",
    "join_phrases": "api.phrases",
    "load": "api.files",
    "plot_analogies": "explore.plots",
    "plot_comparison": "explore.plots",
    "plot_loss": "explore.plots",
    "plot_map": "explore.plots",
    "retrofit": "wordnet.retrofitting",
    "to_gensim": "bridges.keyed_vectors",
    "to_torch": "bridges.pytorch",
    "train": "api.training",
    "word_documents": "api.documents",
}

# TextVectorizer is left out, since `import *` must work without scikit-learn.
__all__ = [
    "CBOW",
    "COALS",
    "HAL",
    "HLBL",
    "LDA",
    "LSA",
    "NNLM",
    "PLSA",
    "PPMI",
    "RNNLM",
    "SVD",
    "Corpus",
    "Coverage",
    "DivergedError",
    "GloVe",
    "Hellinger",
    "Model",
    "Senses",
    "SkipGram",
    "UnknownWordError",
    "Vectors",
    "WordNet",
    "WordvaneError",
    "align",
    "compare",
    "cooccurrences",
    "embedding_matrix",
    "evaluate",
    "explain",
    "export",
    "join_phrases",
    "load",
    "plot_analogies",
    "plot_comparison",
    "plot_loss",
    "plot_map",
    "retrofit",
    "to_gensim",
    "to_torch",
    "train",
    "word_documents",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'wordvane' has no attribute {name!r}")
    return getattr(import_module(f"wordvane.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
