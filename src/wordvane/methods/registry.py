"""Every method, by name."""

from wordvane.errors import WordvaneError
from wordvane.methods.glove.options import GloVe
from wordvane.methods.method import Method
from wordvane.methods.neural import HLBL, NNLM, RNNLM
from wordvane.methods.senses.options import Senses
from wordvane.methods.svd import COALS, HAL, PPMI, SVD, Hellinger
from wordvane.methods.topics import LDA, LSA, PLSA
from wordvane.methods.word2vec.options import CBOW, SkipGram

_KINDS: list[type[Method]] = [SkipGram, CBOW, GloVe, SVD, PPMI, HAL, COALS, Hellinger, LSA, PLSA, LDA, Senses]
_KINDS += [NNLM, HLBL, RNNLM]
METHODS = {kind.name: kind for kind in _KINDS}


def method_named(name: str) -> type[Method]:
    """The class of a method.

    Args:
        name: the method's name, such as "skipgram" or "lda".
    """
    if name not in METHODS:
        raise WordvaneError(f"There is no method {name!r}. The methods are: {', '.join(METHODS)}.")
    return METHODS[name]
