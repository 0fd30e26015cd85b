"""A corpus under another vocabulary, and as text again."""

import copy
from collections.abc import Iterator, Sequence

import numpy as np

from wordvane.arrays import sealed
from wordvane.errors import WordvaneError
from wordvane.kernels.stream import renumber
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.lexicon import plain_keys
from wordvane.text.stream import id_spool
from wordvane.text.tokenizer import Key

_IDS_A_BLOCK = 1 << 18


def with_vocabulary(corpus: Corpus, vocabulary: Sequence[Key], run: Run) -> Corpus:
    """The same text with exactly these words as its vocabulary, in this order, whether they occur or not."""
    present, size = corpus.words + corpus.rare_words, len(vocabulary)
    index = dict(zip(plain_keys([*vocabulary, present[0]]), range(size), strict=False))
    new_ids = np.array([index.setdefault(word, len(index)) for word in present], np.int32)
    counts = np.zeros(len(index), np.int64)
    counts[new_ids] = np.concatenate([corpus.counts, corpus.rare_counts])
    spool = id_spool(run)
    spool.append(corpus.ids)
    ids = spool.finish()
    if not renumber(ids, new_ids, size, ids)[1]:
        raise WordvaneError("No line has two words that the model knows or that reach min_count (--min-count).")
    result = copy.copy(corpus)
    vars(result).pop("fingerprint", None)
    result.words, result.rare_words, result.ids = list(vocabulary), list(index)[size:], sealed(ids)
    result.counts, result.rare_counts = sealed(counts[:size]), sealed(counts[size:])
    return result


def as_text(corpus: Corpus) -> Iterator[str]:
    """The corpus's tokens in blocks, with spaces between them and a line feed after each line."""
    # The end marks, -2 and -1, index the last two places.
    spellings = np.array([*(f"{word} " for word in corpus.words + corpus.rare_words), "\n", "\n"], object)
    start = 0
    while start < len(corpus.ids):
        stop = min(start + _IDS_A_BLOCK, len(corpus.ids) - 1)
        stop += int(corpus.ids[stop] < 0)  # a mark stays with the word before it
        yield "".join(spellings[corpus.ids[start:stop]].tolist()).replace(" \n", "\n")
        start = stop
