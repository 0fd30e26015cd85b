"""The pairs of words that were joined in training, so that later text can be joined in the same way."""

import json
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from wordvane.arrays import Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.text.tokenizer import Key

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
