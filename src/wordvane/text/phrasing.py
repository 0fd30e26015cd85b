"""The options for finding phrases."""

from dataclasses import dataclass
from typing import Literal

from wordvane.errors import WordvaneError
from wordvane.options import Options, option, spelled

_THRESHOLDS = {"mikolov": 100.0, "npmi": 0.6}


@dataclass(frozen=True, kw_only=True)
class Phrasing(Options):
    phrase_score: Literal["npmi", "mikolov"] = option("npmi", "Normalised PMI, or the score of Mikolov's word2phrase.")
    phrase_threshold: float | None = option(None, "Join pairs that score above this. Default: 0.6, or 100 for mikolov.")
    phrase_passes: int = option(2, "Each pass can double the length of a phrase.", at_least=1, at_most=10)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.phrase_score == "npmi" and not -1 <= self.threshold < 1:
            raise WordvaneError(
                f"NPMI lies between -1 and 1, so {spelled('phrase_threshold')} cannot be {self.threshold:g}."
            )

    @property
    def threshold(self) -> float:
        return _THRESHOLDS[self.phrase_score] if self.phrase_threshold is None else self.phrase_threshold
