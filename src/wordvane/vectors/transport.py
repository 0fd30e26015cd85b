"""Word mover's distance (Kusner et al. 2015), solved by POT."""

import numpy as np

from wordvane.arrays import Floats, Longs
from wordvane.errors import WordvaneError, import_extra

_MOST_PAIRS = 25_000_000  # the solver takes about 50 bytes for each
_MOST_STEPS = 2**31 - 1  # at its own limit the solver stops early, with a distance that is too large


def movers_distance(a: Floats, a_counts: Longs, b: Floats, b_counts: Longs) -> float:
    """The least mean Euclidean distance that moves the words of one text onto those of the other."""
    if len(a) * len(b) > _MOST_PAIRS:
        raise WordvaneError(
            f"The texts have {len(a):,} and {len(b):,} different words, and word mover's distance is limited to "
            f"{_MOST_PAIRS:,} pairs. Compare shorter texts, or use n_similarity."
        )
    solve = import_extra("ot", "wmd").emd2
    from scipy.spatial.distance import cdist

    shares = (counts / np.sum(counts) for counts in (a_counts, b_counts))
    return float(solve(*shares, cdist(a, b), numItermax=_MOST_STEPS))
