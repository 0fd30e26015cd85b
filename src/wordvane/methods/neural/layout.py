"""How tokens are numbered, and how the adaptive softmax groups them. Both hold as a vocabulary grows."""

# The two marks come before the words. END also stands for all that lies before a line.
END, UNKNOWN, MARKS = 0, 1, 2
HEAD = 512

Shapes = dict[str, tuple[int, ...]]

_NARROWER_FROM = (4096, 16384)  # from each of these tokens on, output rows are half as wide
_NARROWEST = 32


def tails(tokens: int) -> dict[str, range]:
    """The groups of tokens after the head, each twice as large as the one before."""
    starts = [HEAD << doublings for doublings in range(((tokens - 1) // HEAD).bit_length())]
    return {f"tail{number}": range(start, min(2 * start, tokens)) for number, start in enumerate(starts)}


def softmax_shapes(tokens: int, features: int) -> Shapes:
    """The head has a row for each common token, and then one for each tail."""
    choices = min(tokens, HEAD) + len(tails(tokens))
    shapes: Shapes = {"head": (choices, features), "head_bias": (choices,)}
    for name, members in tails(tokens).items():
        width = max(features >> sum(members.start >= edge for edge in _NARROWER_FROM), min(features, _NARROWEST))
        shapes |= {name: (len(members), width), f"{name}_bias": (len(members),)}
        if width < features:
            shapes[f"{name}_projection"] = (width, features)
    return shapes
