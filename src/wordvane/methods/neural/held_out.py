"""Text that a model is asked about, as a stream of ids like its corpus's."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from wordvane.errors import WordvaneError
from wordvane.methods.held_out import HeldOut, read_held_out
from wordvane.methods.neural.batches import Text
from wordvane.text.tokenizer import Key, Splitter
from wordvane.vectors.texts import Numbered, as_tokens, clean_texts, number_texts
from wordvane.vectors.vectors import Vectors

_LINE_BREAK = re.compile(r"\r\n?|\n")


def _ended(vectors: Vectors, batch: Numbered, stops: Any) -> Text:
    return Text(np.insert(batch.ids, stops, -1), len(vectors))


def held_out(vectors: Vectors, source: HeldOut, tokenizer: Splitter | None, options: dict[str, Any]) -> Iterator[Text]:
    """Parts of whole lines. As in training, a line without a word is no line."""
    texts = clean_texts(read_held_out(source, options, ["tokenizer", "threads", "device", "progress"]))
    lines = (line for text in texts for line in (_LINE_BREAK.split(text) if isinstance(text, str) else [text]))
    for batch in number_texts(vectors, lines, tokenizer):
        if len(batch.ids):
            yield _ended(vectors, batch, np.unique(batch.starts)[1:])


def unfinished_line(vectors: Vectors, text: str | Iterable[Key], tokenizer: Splitter | None) -> tuple[Text, list[Key]]:
    """The text's last line, with an end mark where the next word would be, and its unknown words."""
    line = _LINE_BREAK.split(text)[-1] if isinstance(text, str) else as_tokens(text)
    if line is None:
        raise WordvaneError(f"The words so far are a string or a list of tokens, not {text!r:.40}.")
    batch = next(number_texts(vectors, [line], tokenizer))
    unknown = [batch.unknown[place] for place in np.unique(batch.ids[batch.ids >= len(vectors)] - len(vectors))]
    return _ended(vectors, batch, len(batch.ids)), unknown
