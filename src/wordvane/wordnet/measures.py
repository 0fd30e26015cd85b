"""Similarity by position in the hierarchy. The conventions, and so the values, are NLTK's."""

import math
from typing import Literal

from wordvane.wordnet.synset import Synset

Measure = Literal["path", "wu-palmer", "leacock-chodorow"]

# The height of each hierarchy in WordNet 3.0. Verbs have many roots, so theirs counts an imagined one above them all.
_HEIGHTS = {"noun": 19, "verb": 13}


def _steps_to_imagined_root(synset: Synset) -> int:
    return max(synset.ancestors.values()) + 1


def _distance(a: Synset, b: Synset) -> int:
    """The fewest edges between two synsets through a shared ancestor."""
    routes = [steps + b.ancestors[shared] for shared, steps in a.ancestors.items() if shared in b.ancestors]
    return min([*routes, _steps_to_imagined_root(a) + _steps_to_imagined_root(b)])


def _wu_palmer(a: Synset, b: Synset) -> float:
    shared = a.ancestors.keys() & b.ancestors.keys()
    lowest = min(shared, key=lambda synset: (-len(synset.chains[0]), synset is not a, synset.name), default=None)
    if lowest is None or (a.pos == "verb" and not lowest.hypernyms and lowest is not a):
        depth, steps = 1, _steps_to_imagined_root(a) + _steps_to_imagined_root(b)
    else:
        depth, steps = len(lowest.chains[-1]), _distance(a, lowest) + _distance(b, lowest)
    return 2 * depth / (steps + 2 * depth)


def synset_similarity(a: Synset, b: Synset, measure: Measure) -> float | None:
    """None unless both are nouns or both are verbs: no hierarchy joins any others."""
    if a.pos != b.pos or a.pos not in _HEIGHTS:
        return None
    if measure == "wu-palmer":
        return _wu_palmer(a, b)
    nodes = _distance(a, b) + 1
    return 1 / nodes if measure == "path" else -math.log(nodes / (2 * _HEIGHTS[a.pos]))
