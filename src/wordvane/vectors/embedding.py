"""One vector for each text."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from wordvane.arrays import Floats
from wordvane.errors import WordvaneError
from wordvane.text.tokenizer import Key, Splitter, Tokenizer

if TYPE_CHECKING:
    from wordvane.vectors.vectors import Vectors

Texts = Iterable[str | Iterable[Key]]

_CASED_WORDS = Tokenizer("words", keep_case=True)


def _guess_words(vectors: "Vectors", text: str) -> Iterator[str]:
    """Split for vectors whose tokenizer is unknown. The exact word wins, then its lower case."""
    for piece in Tokenizer("whitespace").split(text):
        for word in [piece] if piece in vectors or piece.lower() in vectors else _CASED_WORDS.split(piece):
            yield word if word in vectors else word.lower()


def split_text(vectors: "Vectors", text: str | Iterable[Key], tokenizer: Splitter | None) -> list[Key]:
    """The tokens of a text, made as they were in training."""
    tokens = _tokens(vectors, text, tokenizer)
    return vectors.phrases.join(tokens) if vectors.phrases else tokens


def _tokens(vectors: "Vectors", text: str | Iterable[Key], tokenizer: Splitter | None) -> list[Key]:
    if not isinstance(text, Iterable) or isinstance(text, bytes):
        raise WordvaneError(f"A text is a string or a list of tokens, not {text!r:.40}.")
    if not isinstance(text, str):
        return list(text)
    if tokenizer := tokenizer or vectors.splitter:
        return list(tokenizer(text))
    if vectors.tokenizer.kind == "callable":
        raise WordvaneError("This model was trained with your own tokenizer. Pass it: embed(texts, tokenizer=...).")
    return list(_guess_words(vectors, text) if vectors.tokenizer.kind == "tokens" else vectors.tokenizer.split(text))


def embed(vectors: "Vectors", texts: Texts, *, tokenizer: Splitter | None = None) -> Floats:
    """Exactly one row for each text or token list: the mean of its known words, or zeros."""
    if isinstance(texts, str):
        raise WordvaneError("embed takes a list of texts. For one text, pass [text].")
    means = []
    for text in texts:
        known = [word for word in split_text(vectors, text, tokenizer) if word in vectors]
        means.append(vectors[known].sum(axis=0) / max(len(known), 1))
    return np.array(means, np.float32).reshape(-1, vectors.dim)
