"""Count the words of each document."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.jit import kernel
from wordvane.kernels.pieces import DOCUMENT_END

_ONE, _SHIFT, _LOW_BITS = np.uint64(1), np.uint64(6), np.uint64(63)


def new_tally(vocabulary: int) -> tuple[Longs, Array, Array]:
    """A count for each word, a bit for each count that is not 0, and a bit for each 64 of those bits."""
    sizes = (vocabulary >> 6) + 1, (vocabulary >> 12) + 1
    return np.zeros(vocabulary, np.int64), np.zeros(sizes[0], np.uint64), np.zeros(sizes[1], np.uint64)


@kernel
def count_documents(ids: Ids, tally: tuple[Longs, Array, Array], words: Ids, counts: Floats, ends: Longs) -> int:
    """Write the distinct words of each finished document in rising order, their counts, and where it ends.

    The tally carries an unfinished document to the next call. Returns the number of finished documents.
    """
    seen, bits, groups = tally
    size = documents = 0
    for token in ids:
        word = np.uint64(token)
        if word < np.uint64(len(seen)):
            seen[word] += 1
            block = word >> _SHIFT
            bits[block] |= _ONE << (word & _LOW_BITS)
            groups[block >> _SHIFT] |= _ONE << (block & _LOW_BITS)
        elif token == DOCUMENT_END:
            for group in range(len(groups)):
                while groups[group]:
                    block = np.uint64(group << 6) + trailing_zeros(groups[group])
                    groups[group] &= groups[group] - _ONE
                    while bits[block]:
                        word = (block << _SHIFT) + trailing_zeros(bits[block])
                        bits[block] &= bits[block] - _ONE
                        words[size], counts[size], seen[word] = word, seen[word], 0
                        size += 1
            ends[documents] = size
            documents += 1
    return documents
