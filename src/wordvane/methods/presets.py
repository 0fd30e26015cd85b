"""Recipes found by measurement. Options that the user gives take precedence."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from wordvane.methods.word2vec.options import CBOW, automatic_epochs

if TYPE_CHECKING:
    from wordvane.text.corpus import Corpus

Preset = Literal["best"]

_LEAST_EPOCHS = 12


def best(given: Mapping[str, Any]) -> CBOW:
    """The recipe, less the parts that the given options switch off."""
    recipe = CBOW(dim=160, window=8, learning_rate=0.07)
    if given.get("subwords", True):
        recipe = replace(recipe, subwords=True, shortest_ngram=4, longest_ngram=5)
    return replace(recipe, negative=15) if given.get("objective", "negative") == "negative" else recipe


def best_epochs(corpus: "Corpus") -> int:
    return max(automatic_epochs(corpus), _LEAST_EPOCHS)
