"""The public names. Each is imported on first use, so that a look-up never waits for Numba."""

from .api.comparing import compare as compare
from .api.corpora import cooccurrences as cooccurrences
from .api.corpora import join_phrases as join_phrases
from .api.corpora import word_documents as word_documents
from .api.evaluating import evaluate as evaluate
from .api.files import export as export
from .api.files import load as load
from .api.training import train as train
from .bridges.keyed_vectors import to_gensim as to_gensim
from .bridges.matrix import embedding_matrix as embedding_matrix
from .bridges.pytorch import to_torch as to_torch
from .bridges.transformer import TextVectorizer as TextVectorizer
from .errors import DivergedError as DivergedError
from .errors import UnknownWordError as UnknownWordError
from .errors import WordvaneError as WordvaneError
from .explore.plots import plot_analogies as plot_analogies
from .explore.plots import plot_comparison as plot_comparison
from .explore.plots import plot_loss as plot_loss
from .explore.plots import plot_map as plot_map
from .methods.glove import GloVe as GloVe
from .methods.neural import HLBL as HLBL
from .methods.neural import NNLM as NNLM
from .methods.neural import RNNLM as RNNLM
from .methods.senses import Senses as Senses
from .methods.svd import COALS as COALS
from .methods.svd import HAL as HAL
from .methods.svd import PPMI as PPMI
from .methods.svd import SVD as SVD
from .methods.svd import Hellinger as Hellinger
from .methods.topics import LDA as LDA
from .methods.topics import LSA as LSA
from .methods.topics import PLSA as PLSA
from .methods.word2vec import CBOW as CBOW
from .methods.word2vec import SkipGram as SkipGram
from .methods.word2vec.explanation import explain as explain
from .tasks.search import Index as Index
from .text.corpus import Corpus as Corpus
from .training.model import Model as Model
from .vectors.alignment import align as align
from .vectors.embedding import Coverage as Coverage
from .vectors.vectors import Vectors as Vectors
from .wordnet.database import WordNet as WordNet
from .wordnet.retrofitting import retrofit as retrofit

__version__: str
