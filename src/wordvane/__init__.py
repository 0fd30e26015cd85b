"""Turn text into word vectors, and answer questions with them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wordvane.api.files import export, load
    from wordvane.api.scoring import evaluate
    from wordvane.api.training import train
    from wordvane.errors import DivergedError, UnknownWordError, WordvaneError
    from wordvane.methods.model import Model
    from wordvane.methods.word2vec.options import CBOW, SkipGram
    from wordvane.text.corpus import Corpus
    from wordvane.vectors.vectors import Vectors

__version__ = "0.1.0"

# Each name is imported on first use, so that a look-up never waits for Numba.
_HOMES = {
    "CBOW": "methods.word2vec.options",
    "Corpus": "text.corpus",
    "DivergedError": "errors",
    "Model": "methods.model",
    "SkipGram": "methods.word2vec.options",
    "UnknownWordError": "errors",
    "Vectors": "vectors.vectors",
    "WordvaneError": "errors",
    "evaluate": "api.scoring",
    "export": "api.files",
    "load": "api.files",
    "train": "api.training",
    "explain": "methods.word2vec.explanation",
    "join_phrases": "api.phrases",
    "GloVe": "methods.glove.options",
    "cooccurrences": "api.cooccurrences",
    "SVD": "methods.svd.options",
    "PPMI": "methods.svd.options",
    "HAL": "methods.svd.options",
    "COALS": "methods.svd.options",
    "Hellinger": "methods.svd.options",
    "LSA": "methods.topics.options",
    "PLSA": "methods.topics.options",
    "LDA": "methods.topics.options",
    "word_documents": "api.documents",
    "to_torch": "bridges.pytorch",
    "to_gensim": "bridges.keyed_vectors",
    "embedding_matrix": "bridges.matrix",
    "TextVectorizer": "bridges.transformer",
    "compare": "api.comparing",
    "align": "vectors.alignment",
    "WordNet": "wordnet.database",
    "retrofit": "wordnet.retrofitting",
    "plot_map": "explore.plots",
    "plot_analogies": "explore.plots",
    "plot_loss": "explore.plots",
    "plot_comparison": "explore.comparison_plot",
}

__all__ = [
    "CBOW",
    "Corpus",
    "DivergedError",
    "Model",
    "SkipGram",
    "UnknownWordError",
    "Vectors",
    "WordvaneError",
    "evaluate",
    "export",
    "load",
    "train",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'wordvane' has no attribute {name!r}")
    return getattr(import_module(f"wordvane.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
