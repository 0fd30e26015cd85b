"""Users' text as it can be shown in a terminal, a plot or a label."""


def visible(word: str) -> str:
    """A word with escapes for what cannot be seen, except the joiners that some scripts spell with."""
    if word.isprintable():
        return word
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in word)
