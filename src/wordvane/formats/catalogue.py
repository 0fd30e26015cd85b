"""The pretrained vectors that `fetch` knows by name.

Sizes, checksums and licences are those in list.json of github.com/piskvorky/gensim-data at commit bd93f51. The form of
the addresses is that of gensim 4.4's downloader.
"""

from functools import partial
from typing import NamedTuple

ADDRESS = "https://github.com/RaRe-Technologies/gensim-data/releases/download/"


class Pretrained(NamedTuple):
    """Published vectors that `fetch` can download.

    Attributes:
        name: what `fetch` takes.
        words: the size of the vocabulary.
        dim: the number of dimensions.
        size: the bytes to download.
        md5: the checksum of the download.
        corpus: what they were trained on, and how their words are written.
        licence: the terms of use.
        credit: who made them, and where to read more.
    """

    name: str
    words: int
    dim: int
    size: int
    md5: str
    corpus: str
    licence: str
    credit: str

    @property
    def address(self) -> str:
        """Where they are downloaded from."""
        return f"{ADDRESS}{self.name}/{self.name}.gz"


_glove = partial(Pretrained, licence="PDDL", credit="Stanford NLP, https://nlp.stanford.edu/projects/glove/")
_wiki = partial(_glove, corpus="Wikipedia 2014 and Gigaword 5, lower case")
_twitter = partial(_glove, corpus="2 billion tweets, lower case")
_news = partial(
    Pretrained,
    corpus="Google News, with phrases",
    licence="not stated",
    credit="Google, https://code.google.com/archive/p/word2vec/",
)
_russian = partial(
    Pretrained,
    corpus="Russian National Corpus, as lemmas with part-of-speech tags",
    licence="CC BY 4.0",
    credit="RusVectores, http://rusvectores.org/en/",
)
_fasttext = partial(
    Pretrained,
    corpus="Wikipedia 2017, UMBC WebBase and statmt.org news",
    licence="CC BY-SA 3.0",
    credit="fastText, https://fasttext.cc/docs/en/english-vectors.html",
)
_conceptnet = partial(
    Pretrained,
    corpus="ConceptNet, word2vec, GloVe and OpenSubtitles 2016",
    licence="see its LICENSE.txt",
    credit="ConceptNet, https://github.com/commonsense/conceptnet-numberbatch",
)
_ENTRIES = (
    _wiki("glove-wiki-gigaword-50", 400_000, 50, 69_182_535, "c289bc5d7f2f02c6dc9f2f9b67641813"),
    _wiki("glove-wiki-gigaword-100", 400_000, 100, 134_300_434, "40ec481866001177b8cd4cb0df92924f"),
    _wiki("glove-wiki-gigaword-200", 400_000, 200, 264_336_934, "59652db361b7a87ee73834a6c391dfc1"),
    _wiki("glove-wiki-gigaword-300", 400_000, 300, 394_362_229, "29e9329ac2241937d55b852e8284e89b"),
    _twitter("glove-twitter-25", 1_193_514, 25, 109_885_004, "50db0211d7e7a2dcd362c6b774762793"),
    _twitter("glove-twitter-50", 1_193_514, 50, 209_216_938, "c168f18641f8c8a00fe30984c4799b2b"),
    _twitter("glove-twitter-100", 1_193_514, 100, 405_932_991, "b04f7bed38756d64cf55b58ce7e97b15"),
    _twitter("glove-twitter-200", 1_193_514, 200, 795_373_100, "e52e8392d1860b95d5308a525817d8f9"),
    _news("word2vec-google-news-300", 3_000_000, 300, 1_743_563_840, "a5e5354d40acb95f9ec66d5977d140ef"),
    _russian("word2vec-ruscorpora-300", 184_973, 300, 208_427_381, "9bdebdc8ae6d17d20839dd9b5af10bc4"),
    _fasttext("fasttext-wiki-news-subwords-300", 999_999, 300, 1_005_007_116, "de2bb3a20c46ce65c9c131e1ad9a77af"),
    _conceptnet("conceptnet-numberbatch-17-06-300", 1_917_247, 300, 1_225_497_562, "fd642d457adcd0ea94da0cd21b150847"),
)
CATALOGUE = {entry.name: entry for entry in _ENTRIES}
