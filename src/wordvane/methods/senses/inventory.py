"""Which senses there are, and how a context chooses among them."""

from dataclasses import dataclass

import numpy as np

from wordvane.arrays import Array, Floats, Longs
from wordvane.vectors.search import unit

# What a context is. Saved centres depend on these.
WINDOW = 5
DOCUMENT_REACH = 100  # words on each side; further off, a long document has changed its subject
DOCUMENT_WEIGHT = 1.0

FAMILIAR_WORDS = 20_000  # senses are told apart by their neighbours among these; rarer ones are too noisy

_TEMPERATURE = 0.1


@dataclass(frozen=True)
class Inventory:
    """The senses of the words that have several.

    Attributes:
        features: for each word, what it adds to a context: its first vector, centred and weighted by idf.
        owners: for each sense, the row of its word, in rising order.
        centres: for each sense, its mean context.
    """

    features: Floats
    owners: Longs
    centres: Floats

    def describe(self, before: Longs, after: Longs, word: int) -> Floats:
        """The context of a word between these rows, of which -1 is unknown. Zeros if none of them says anything."""

        def direction(reach: int) -> Floats:
            rows = np.concatenate([before[-reach:], after[:reach]])
            return unit(self.features[rows[(rows >= 0) & (rows < len(self.features)) & (rows != word)]].sum(axis=0))

        return unit(direction(WINDOW) + DOCUMENT_WEIGHT * direction(DOCUMENT_REACH))

    def probabilities(self, senses: Longs, context: Floats) -> Array:
        """They fall with the squared distance to the centre, as in a mixture of equal Gaussians."""
        fits = -np.square(self.centres[senses] - context, dtype=float).sum(axis=1) / (2 * _TEMPERATURE)
        odds = np.exp(fits - fits.max())
        return np.asarray(odds / odds.sum())
