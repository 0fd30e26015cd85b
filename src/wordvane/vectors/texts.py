"""What users pass as texts, checked and cut into batches with exactly one entry a record."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from wordvane.errors import WordvaneError
from wordvane.text.tokenizer import Key

Texts = Iterable[str | Iterable[Key] | None]
Text = str | list[Key]

_BATCH_SIZE = 1 << 20  # characters or tokens
_BATCH_TEXTS = 1 << 16


def records(texts: Any) -> Iterable[Any]:
    """The records of a collection. Iterating over a table would give its column names instead."""
    if type(texts) is list:
        return texts
    if isinstance(texts, str):
        raise WordvaneError("Pass a list of texts. For one text, pass [text].")
    shape: tuple[int, ...] = getattr(texts, "shape", None) or ()
    if len(shape) == 2 and shape[1] == 1 and hasattr(texts, "__array__"):
        return list(np.asarray(texts, object)[:, 0])
    if len(shape) == 2 and (hasattr(texts, "columns") or hasattr(texts, "column_names")):
        raise WordvaneError("This is a whole table. Pass the column that holds the texts: table[name].")
    if isinstance(texts, bytes | os.PathLike | Mapping | set | frozenset) or not isinstance(texts, Iterable):
        raise WordvaneError(f"Pass a list of texts or of token lists, not a {type(texts).__name__}.")
    return texts.to_pylist() if hasattr(texts, "to_pylist") else texts


def as_tokens(tokens: Any) -> list[Key] | None:
    """A list of the tokens, or None if this is no sequence of tokens."""
    if type(tokens) is list:
        return tokens.copy()
    if isinstance(tokens, str | bytes | Mapping) or not isinstance(tokens, Iterable):
        return None
    if hasattr(tokens, "compressed"):  # a masked array
        tokens = tokens.compressed()
    return tokens.tolist() if hasattr(tokens, "tolist") else list(tokens)


def _as_text(record: object, number: int) -> Text:
    if isinstance(record, str):
        return str(record)
    is_nan = isinstance(record, float | np.floating) and math.isnan(record)
    if record is None or is_nan or type(record).__name__ == "NAType":  # an empty cell
        return ""
    if (tokens := as_tokens(record)) is None:
        raise WordvaneError(f"Text {number:,} should be a string or a list of tokens, not {record!r:.40}.")
    return tokens


def clean_texts(texts: Texts) -> Iterator[Text]:
    """Each record as a string or a list. A missing value is an empty text."""
    # Lists from anything else are copied, since a generator may fill the same one again.
    ready = (str, list) if type(texts) is list else (str,)
    for number, record in enumerate(records(texts), 1):
        yield record if type(record) in ready else _as_text(record, number)


def text_batches(texts: Texts, most_size: int = _BATCH_SIZE, most_texts: int = _BATCH_TEXTS) -> Iterator[list[Text]]:
    """At least one batch, which is empty if there are no texts."""
    held: list[Text] = []
    size = 0
    for text in clean_texts(texts):
        if size >= most_size or len(held) == most_texts:
            yield held
            held, size = [], 0
        held.append(text)
        size += len(text)
    yield held
