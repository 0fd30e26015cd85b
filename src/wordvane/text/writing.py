"""A corpus as text again."""

from collections.abc import Iterator

import numpy as np

from wordvane.kernels.stream import SPELLING_ROOM, spell_out
from wordvane.text.corpus import Corpus
from wordvane.text.stream import release

_BYTES_A_BLOCK = 1 << 20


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
