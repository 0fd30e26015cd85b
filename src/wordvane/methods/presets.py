"""Recipes found by measurement. Options that the user gives take precedence."""

from typing import Literal

from wordvane.methods.method import Method
from wordvane.methods.word2vec.options import CBOW

Preset = Literal["best"]

PRESETS: dict[str, Method] = {"best": CBOW(dim=300, subwords=True)}
