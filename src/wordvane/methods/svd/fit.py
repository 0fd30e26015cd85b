"""From a corpus to the model of any method of the SVD family."""

import numpy as np

from wordvane.arrays import Floats
from wordvane.errors import WordvaneError
from wordvane.methods.model import Model
from wordvane.methods.svd.matrix import context_width, weighted_matrix
from wordvane.methods.svd.options import Factorised
from wordvane.methods.svd.solver import reserve, unsigned_svd, with_fixed_signs
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus

_NOISE = 1e-5  # of a row's length: a projection that is shorter has no direction worth the name
_FILTERS = f"{spelled('contexts')}, {spelled('ignore_commonest')} and {spelled('stop_words')}"


def fit(method: Factorised, corpus: Corpus, run: Run) -> Model:
    size, dim, contexts = len(corpus.words), method.dim, method.context_mask(corpus)
    _check_sizes(dim, size, int(contexts.sum()), len(method.sides))
    width = context_width(contexts)
    columns = width * len(method.sides)
    # The matrix can do with the disk, so it leaves half to the corpus and to what malloc keeps from counting.
    spare = max(run.memory // 2 - reserve(0, size, columns, size * columns, dim, run), 0)
    with weighted_matrix(method, corpus, spare, run) as matrix:
        if not matrix.cells:
            raise WordvaneError(
                f"No pair of words has a weight above 0 in {method.name}, so there is nothing to factorise. "
                f"Use more text, or options that drop fewer pairs: {_FILTERS}, or ppmi's {spelled('shift')}."
            )
        squares = matrix.margins().row_squares
        words, values, sides = with_fixed_signs(*unsigned_svd(matrix, dim, run))

    empty = np.einsum("wd,wd,d->w", words, words, values**2) <= _NOISE**2 * squares
    words[empty] = 0
    if empty.any():
        run.remark(
            f"{empty.sum():,} of {size:,} words, such as {corpus.words[empty.argmax()]!r}, have vectors of zeros: "
            "they share no context with the words that the dimensions describe."
        )
    if not values[-1]:
        run.remark(f"The weighted counts have only {np.count_nonzero(values):,} dimensions; the rest are zeros.")
    scales: Floats = values**method.power
    words *= scales
    sides *= scales
    if sides.shape != words.shape or len(method.sides) > 1:
        blocks, sides = sides.reshape(-1, width, dim), np.zeros(words.shape, np.float32)
        blocks.sum(0, out=sides[:width])
    return Model.trained(method, corpus, run, words, context_vectors=sides, parameters={"singular_values": values})


def _check_sizes(dim: int, words: int, contexts: int, sides: int) -> None:
    if dim > words:
        raise WordvaneError(
            f"A vocabulary of {words:,} words allows at most {words:,} dimensions, not {dim:,}. "
            f"Lower {spelled('dim')} or {spelled('min_count')}, or use more text."
        )
    if not contexts:
        raise WordvaneError(f"None of the {words:,} words is left as a context by {_FILTERS}. Keep more of them.")
    if dim > contexts * sides:
        raise WordvaneError(
            f"{_FILTERS} leave {contexts:,} of the words as contexts, which allows at most {contexts * sides:,} "
            f"dimensions, not {dim:,}. Keep more contexts, or lower {spelled('dim')}."
        )
