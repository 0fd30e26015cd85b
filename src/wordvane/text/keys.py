"""Check that words are all strings or all integers."""

import numbers
from collections.abc import Iterable

from wordvane.errors import WordvaneError
from wordvane.text.tokenizer import Key

TOO_LARGE = "Integer items must fit in 64 bits with a sign. Pass larger ones as strings."


def plain_keys(tokens: Iterable[object]) -> list[Key]:
    """The tokens as built-in strings or built-in integers, all of one kind."""
    keys = list(tokens)
    kinds = set(map(type, keys))
    if kinds <= {str}:
        return keys  # type: ignore[return-value]
    if all(issubclass(kind, str) for kind in kinds):
        return list(map(str, keys))
    if all(kind is not bool and issubclass(kind, numbers.Integral) for kind in kinds):
        integers: list[int] = list(map(int, keys))  # type: ignore[arg-type]
        if min(integers) < -(2**63) or max(integers) >= 2**63:
            raise WordvaneError(TOO_LARGE)
        return list(integers)
    raise mixed_kinds(keys)


def mixed_kinds(tokens: Iterable[object]) -> WordvaneError:
    examples = {type(token).__name__: token for token in reversed(list(tokens))}
    shown = ", ".join(f"{token!r:.40}" for _, token in sorted(examples.items()))
    return WordvaneError(f"Words must be all strings or all integers, but they include {shown}.")
