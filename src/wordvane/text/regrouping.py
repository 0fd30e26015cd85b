"""A corpus under another vocabulary, and as text again."""

from collections.abc import Iterator, Sequence

import numpy as np

from wordvane.arrays import sealed
from wordvane.errors import WordvaneError
from wordvane.kernels.stream import SPELLING_ROOM, spell_out
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.lexicon import plain_keys
from wordvane.text.stream import id_spool, parts, release, renumber_all
from wordvane.text.tokenizer import Key

_BYTES_A_BLOCK = 1 << 20


def with_vocabulary(corpus: Corpus, vocabulary: Sequence[Key], run: Run) -> Corpus:
    """The same text with exactly these words as its vocabulary, in this order, whether they occur or not."""
    present, size = corpus.words + corpus.rare_words, len(vocabulary)
    index = dict(zip(plain_keys([*vocabulary, present[0]]), range(size), strict=False))
    new_ids = np.array([index.setdefault(word, len(index)) for word in present], np.int32)
    counts = np.zeros(len(index), np.int64)
    counts[new_ids] = np.concatenate([corpus.counts, corpus.rare_counts])
    spool = id_spool(run)
    for part in parts(corpus.ids):
        spool.append(part)
    ids = spool.finish()
    if not renumber_all(ids, new_ids, size, run)[1]:
        raise WordvaneError("No line has two words that the model knows or that reach min_count (--min-count).")
    result = corpus.draft()
    result.words, result.rare_words, result.ids = list(vocabulary), list(index)[size:], sealed(ids)
    result.counts, result.rare_counts = sealed(counts[:size]), sealed(counts[size:])
    return result


def as_utf8(corpus: Corpus) -> Iterator[bytes]:
    """The corpus's tokens in blocks, with spaces between them and a line feed after each line."""
    spellings = [str(word).encode(errors="replace") for word in corpus.words + corpus.rare_words]
    starts = np.cumsum([0, *map(len, spellings)], dtype=np.int64)
    text = np.frombuffer(b"".join([*spellings, bytes(SPELLING_ROOM)]), np.uint8)
    out, at = np.empty(_BYTES_A_BLOCK + np.diff(starts).max() + SPELLING_ROOM + 1, np.uint8), 0
    while at < len(corpus.ids):
        start, (size, at) = at, spell_out(corpus.ids, at, text, starts, _BYTES_A_BLOCK, out)
        release(corpus.ids[start:at])
        yield out[:size].tobytes()
