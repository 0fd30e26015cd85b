"""The modules of `gensim.models`, under their own names."""

from wordvane.gensim.models import callbacks, fasttext, keyedvectors, phrases, word2vec
from wordvane.gensim.models.fasttext import FastText
from wordvane.gensim.models.keyedvectors import KeyedVectors
from wordvane.gensim.models.phrases import Phrases
from wordvane.gensim.models.word2vec import Word2Vec

__all__ = [
    "FastText",
    "KeyedVectors",
    "Phrases",
    "Word2Vec",
    "callbacks",
    "fasttext",
    "keyedvectors",
    "phrases",
    "word2vec",
]
