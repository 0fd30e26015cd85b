"""Text that a model is asked about, as a stream of ids like its corpus's."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from wordvane.errors import WordvaneError
from wordvane.methods.neural.batches import Text
from wordvane.options import refuse_rest, spelled
from wordvane.storage import PathLike
from wordvane.text.reading import Reading
from wordvane.text.tokenizer import Key, Splitter
from wordvane.vectors.numbering import Numbered, number_texts
from wordvane.vectors.texts import Texts, as_tokens, clean_texts, records
from wordvane.vectors.vectors import Vectors

HeldOut = PathLike | Iterable[os.PathLike[str]] | Texts

FINDING_RECORDS = ("column", "unit", "header", "input_format", "encoding")  # the model decides the rest

_LINE_BREAK = re.compile(r"\r\n?|\n")


def _records(source: Any, options: dict[str, Any]) -> Iterable[Any]:
    from wordvane.text.files import find_files
    from wordvane.text.list_records import texts_or_lists

    others = {name: value for name, value in options.items() if name not in FINDING_RECORDS}
    refuse_rest(others, "Scoring text", ["tokenizer", "threads", "device", "progress", *FINDING_RECORDS])
    rest = iter([source] if isinstance(source, str | os.PathLike) else records(source))
    first = next(rest, None)
    given: Iterator[Any] = itertools.chain([first], rest)
    if isinstance(source, str) or isinstance(first, os.PathLike):
        reading = Reading(**options)
        return (record for file in find_files(given) for record in texts_or_lists(file, reading))
    if isinstance(first, str) and os.path.isfile(first) and (os.sep in first or "." in first):  # noqa: PTH113
        raise WordvaneError(f"The strings in a list are texts, but {first!r} names a file. Pass Path objects.")
    for name in options:
        raise WordvaneError(f"{spelled(name)} applies only to files. Leave it out.")
    return given


def _ended(vectors: Vectors, batch: Numbered, stops: Any) -> Text:
    return Text(np.insert(batch.ids, stops, -1), len(vectors))


def held_out(vectors: Vectors, source: HeldOut, tokenizer: Splitter | None, options: dict[str, Any]) -> Iterator[Text]:
    """Parts of whole lines. As in training, a line without a word is no line."""
    texts = clean_texts(_records(source, options))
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
