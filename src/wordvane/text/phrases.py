"""Phrases: the options for finding them, and the pairs that a model joins in later text as it did in training."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from wordvane.arrays import Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.options import Options, option, spelled
from wordvane.text.tokenizer import Key

_THRESHOLDS = {"mikolov": 100.0, "npmi": 0.6}


@dataclass(frozen=True, kw_only=True)
class PhraseOptions(Options):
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


JOINER = "_"

_SIEVE_SIZE = 1_000_003  # a prime, so that both halves of a key count


def pair_sieve(keys: Longs) -> Mask:
    """What the kernel `join_pairs` looks at first, to rule out nearly all other pairs."""
    sieve = np.zeros(_SIEVE_SIZE, bool)
    sieve[keys % _SIEVE_SIZE] = True
    return sieve


class Phrases:
    """For each pass, its pairs and their scores. They are kept as JSON, and parsed on first use."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    @classmethod
    def of(cls, passes: Iterable[dict[tuple[Key, Key], float]]) -> "Phrases":
        return cls(json.dumps([[[*pair, score] for pair, score in found.items()] for found in passes]).encode())

    @cached_property
    def passes(self) -> list[dict[tuple[Key, Key], float]]:
        return [{(a, b): score for a, b, score in found} for found in json.loads(self.packed)]

    @property
    def scores(self) -> dict[str, float]:
        """Each phrase and its score, best first."""
        scores = {f"{a}{JOINER}{b}": score for found in self.passes for (a, b), score in found.items()}
        return dict(sorted(scores.items(), key=lambda item: -item[1]))

    def within(self, words: Iterable[Key]) -> "Phrases | None":
        """Those that a smaller vocabulary still has, if any. Joining another would lose both of its words."""
        known = set(words)
        kept = [{(a, b): s for (a, b), s in found.items() if f"{a}{JOINER}{b}" in known} for found in self.passes]
        return Phrases.of(kept) if any(kept) else None

    def join(self, tokens: Iterable[Key]) -> list[Key]:
        """Join pairs greedily from the left, pass by pass."""
        if isinstance(tokens, str | bytes):
            raise WordvaneError(
                f"join takes a list of tokens, not the text {tokens!r:.40}. "
                "Split it first, as in phrases.join(model.tokenizer.split(text))."
            )
        result = list(tokens)
        for pairs in self.passes:
            joined: list[Key] = []
            free = False
            for token in result:
                if free and (joined[-1], token) in pairs:
                    joined[-1], free = f"{joined[-1]}{JOINER}{token}", False
                else:
                    joined.append(token)
                    free = True
            result = joined
        return result
