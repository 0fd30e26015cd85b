"""The modules of `gensim.models`, under their own names."""

from wordvane.gensim.models import callbacks, doc2vec, fasttext, keyedvectors, phrases, word2vec
from wordvane.gensim.models.doc2vec import Doc2Vec
from wordvane.gensim.models.fasttext import FastText
from wordvane.gensim.models.keyedvectors import KeyedVectors
from wordvane.gensim.models.phrases import Phrases
from wordvane.gensim.models.word2vec import Word2Vec

__all__ = [
    "Doc2Vec",
    "FastText",
    "KeyedVectors",
    "Phrases",
    "Word2Vec",
    "callbacks",
    "doc2vec",
    "fasttext",
    "keyedvectors",
    "phrases",
    "word2vec",
]
