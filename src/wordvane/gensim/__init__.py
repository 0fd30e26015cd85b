"""gensim 4's word-vector classes, on wordvane's trainers. gensim itself is not needed.

Change the import: `from wordvane.gensim import Word2Vec`. gensim's own paths work too, with `wordvane.` before them.
"""

from wordvane.gensim import models, utils
from wordvane.gensim.models.callbacks import CallbackAny2Vec
from wordvane.gensim.models.doc2vec import Doc2Vec, TaggedDocument, TaggedLineDocument
from wordvane.gensim.models.fasttext import FastText, FastTextKeyedVectors, load_facebook_model, load_facebook_vectors
from wordvane.gensim.models.keyedvectors import KeyedVectors
from wordvane.gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phraser, Phrases
from wordvane.gensim.models.word2vec import Word2Vec
from wordvane.gensim.sentences import LineSentence, PathLineSentences, Text8Corpus
from wordvane.gensim.utils import simple_preprocess

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "CallbackAny2Vec",
    "Doc2Vec",
    "FastText",
    "FastTextKeyedVectors",
    "FrozenPhrases",
    "KeyedVectors",
    "LineSentence",
    "PathLineSentences",
    "Phraser",
    "Phrases",
    "TaggedDocument",
    "TaggedLineDocument",
    "Text8Corpus",
    "Word2Vec",
    "load_facebook_model",
    "load_facebook_vectors",
    "models",
    "simple_preprocess",
    "utils",
]
