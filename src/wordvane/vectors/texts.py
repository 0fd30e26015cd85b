"""Users' texts, checked, split as training split them, and turned into rows of the vocabulary."""

import itertools
import math
import numbers
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from wordvane.arrays import Ids, Longs, Mask, sealed
from wordvane.errors import WordvaneError
from wordvane.text.phrases import JOINER, Phrases, pair_sieve
from wordvane.text.tokenizer import Key, Splitter, Tokenizer, hidden_words
from wordvane.vectors.vocabulary import Vocabulary, as_item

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


# Less text than this repeats too few pieces to gain from the encoder, and is not worth loading Numba for.
KERNEL_CHARACTERS = 1 << 18
_FEW_TOKENS = 64
_LANGUAGE_SAMPLE = 100  # words

_PIECES = Tokenizer("whitespace")
_LINE = re.compile(r"[^\r\n]+")


@cache
def _cased_words(segment: bool, version: int) -> Tokenizer:
    return Tokenizer("words", keep_case=True, segment=segment, version=version)


class Numbered(NamedTuple):
    """Text i is ids[starts[i] : starts[i + 1]]. An id is a row, or len(vocabulary) plus a place in `unknown`."""

    ids: Ids
    starts: Longs
    unknown: list[Key]

    def only(self, kept: Mask) -> "Numbered":
        dropped_before = (~kept).nonzero()[0].searchsorted(self.starts)
        return Numbered(self.ids[kept], self.starts - dropped_before, self.unknown)


class _Ids(dict[Any, int]):
    """The ids of tokens that are not in the vocabulary's index as they stand, worked out when first met."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.has_words = vocabulary, vocabulary.keys.are_text
        self.find = vocabulary.find if vocabulary.tokenizer.kind == "words" else vocabulary.keys.find
        self.unknown: list[Key] = []

    def __missing__(self, token: object) -> int:
        key = token if type(token) is str and self.has_words else self._key(token)
        if (row := self.find(key)) is None:
            row = len(self.vocabulary) + len(self.unknown)
            self.unknown.append(key)
        self[token] = row
        return row

    def _key(self, token: object) -> Key:
        if isinstance(token, str):
            return str(token) if self.has_words else as_item(str(token))
        if self.has_words or isinstance(token, bool) or not isinstance(token, numbers.Integral):
            kind = "strings" if self.has_words else "integers"
            raise WordvaneError(f"The words of these vectors are {kind}, but a text has the token {token!r:.40}.")
        return int(token)

    def number(self, tokens: list[Any]) -> Ids:
        try:
            if len(tokens) <= _FEW_TOKENS:  # which need no index of a file's words
                find = self.vocabulary.keys.find
                return np.array([self[token] if (row := find(token)) is None else row for token in tokens], np.int32)
            ids = np.fromiter(map(self.vocabulary.keys.rows.get, tokens, itertools.repeat(-1)), np.int32, len(tokens))
            absent = np.flatnonzero(ids < 0)
            ids[absent] = np.fromiter(map(self.__getitem__, map(tokens.__getitem__, absent.tolist())), np.int32)
            return ids
        except TypeError as error:
            raise WordvaneError(f"A token must be a string or an integer ({error}).") from error


class _Numbering:
    def __init__(self, vocabulary: Vocabulary, splitter: Splitter | None) -> None:
        if splitter is not None and not callable(splitter):
            raise WordvaneError(f"tokenizer must be a function from a text to its tokens, not {splitter!r:.40}.")
        self.vocabulary, self.splitter = vocabulary, splitter or vocabulary.splitter
        self.ids = _Ids(vocabulary)
        self.blocks: list[Any] = []

    def __call__(self, texts: list[Text]) -> Numbered:
        bulk = not self.splitter and sum(map(len, texts)) >= KERNEL_CHARACTERS
        if bulk and all(isinstance(text, str) or not text for text in texts):
            return self._encode([text if isinstance(text, str) else "" for text in texts])
        tokens: list[Any] = []
        starts = [0]
        for text in texts:
            tokens += self._tokens(text)
            starts.append(len(tokens))
        return Numbered(self.ids.number(tokens), np.array(starts, np.int64), self.ids.unknown)

    def _tokens(self, text: Text) -> list[Any]:
        phrases = self.vocabulary.phrases
        if not isinstance(text, str):
            return phrases.join(text) if phrases else text
        if not phrases and not self.splitter:
            return self._split(text.replace("\n", " ")) if text else []
        # As in training, neither a phrase nor the user's tokenizer reaches across a line break.
        lines = map(self._split, _LINE.findall(text))
        return list(itertools.chain.from_iterable(map(phrases.join, lines) if phrases else lines))

    def _split(self, text: str) -> list[Any]:
        """The words of a text, with "\\n" for each line feed."""
        if self.splitter:
            if (tokens := as_tokens(result := self.splitter(text))) is None:
                raise WordvaneError(f"The tokenizer must return a list of tokens, not {result!r:.40}.")
            return tokens
        tokenizer = self.vocabulary.tokenizer
        if tokenizer.kind == "callable":
            raise WordvaneError(
                "This model was trained with your own tokenizer, which cannot be saved. "
                "Pass it again in Python, as in embed(texts, tokenizer=...)."
            )
        if tokenizer.items and tokenizer.kind == "tokens":  # ids are never lower-cased or cut
            pieces = _PIECES.split_lines(text)
            return pieces if self.ids.has_words else list(map(as_item, pieces))
        return self._guess(text) if tokenizer.kind == "tokens" else tokenizer.split_lines(text)

    def _guess(self, text: str) -> list[Key]:
        """Split for vectors whose tokenizer is unknown. The exact piece wins, then its lower case, then its words."""
        words: list[Key] = []
        find = self.vocabulary.keys.find
        for piece in _PIECES.split_lines(text):
            if not (self.ids.has_words or self.vocabulary.phrases) and isinstance(item := as_item(piece), int):
                words.append(item)
            elif known := piece if piece == "\n" or find(piece) is not None else self._spelling(piece):
                words.append(known)
            else:
                tokenizer = _cased_words(not piece.isascii() and self._is_unspaced, self.vocabulary.tokenizer.version)
                words += [self._spelling(word) or word for word in tokenizer.split_lines(piece)]
        return words

    @cached_property
    def _is_unspaced(self) -> bool:
        """Whether these are vectors of Chinese, Japanese, Thai or the like: their first words run together."""
        first = (str(self.vocabulary.keys[row]) for row in range(min(len(self.vocabulary), _LANGUAGE_SAMPLE)))
        return hidden_words("".join(first)) > 0

    def _spelling(self, word: str) -> str | None:
        if self._is_known(word):
            return word
        lower = word.lower()
        return lower if lower != word and self._is_known(lower) else None

    def _is_known(self, word: str) -> bool:
        if self.vocabulary.keys.find(word) is not None:
            return True
        if self.vocabulary.phrases:
            return word in _phrase_parts(self.vocabulary.phrases)
        return not self.ids.has_words and isinstance(as_item(word), int)

    @cached_property
    def _encoded(self) -> Iterator[Ids]:
        """The ids of each block that is put in `blocks`. One encoder serves all, and remembers the pieces."""
        from wordvane.kernels.pieces import LINE_END
        from wordvane.text.encoder import encode

        def word_ids(pieces: str) -> Ids:
            ids = self.ids.number(self._split(pieces))
            ids[ids == self.ids["\n"]] = LINE_END
            return ids

        return encode(iter(self.blocks.pop, None), word_ids)

    def _encode(self, texts: list[str]) -> Numbered:
        from wordvane.kernels.pieces import DOCUMENT_END, LINE_END
        from wordvane.kernels.stream import join_pairs
        from wordvane.text.encoder import RECORD_END, Block

        data = RECORD_END.join([*(text.encode("utf-8", "surrogatepass") for text in texts), b""])
        self.blocks.append(Block(data, LINE_END))
        ids = next(self._encoded)
        for tables in self._passes:
            out = np.empty_like(ids)
            ids = out[: join_pairs(sealed(ids), 0, len(ids), *tables, out)[0]]
        return Numbered(ids, np.append(0, np.flatnonzero(ids == DOCUMENT_END) + 1), self.ids.unknown).only(ids >= 0)

    @cached_property
    def _passes(self) -> list[tuple[Mask, Longs, Ids]]:
        """The tables of `join_pairs` for each pass of phrases."""
        passes = []
        for pairs in filter(None, self.vocabulary.phrases.passes if self.vocabulary.phrases else ()):
            firsts, seconds = (self.ids.number(list(words)) for words in zip(*pairs, strict=True))
            keys, order = np.unique(firsts.astype(np.int64) << 32 | seconds, return_index=True)
            passes.append((pair_sieve(keys), keys, self.ids.number([f"{a}{JOINER}{b}" for a, b in pairs])[order]))
        return passes


_PARTS: "WeakKeyDictionary[Phrases, frozenset[Key]]" = WeakKeyDictionary()


def _phrase_parts(phrases: Phrases) -> frozenset[Key]:
    """The words that phrases are made of. One that never occurs alone has no vector of its own."""
    if phrases not in _PARTS:
        _PARTS[phrases] = frozenset(word for pairs in phrases.passes for pair in pairs for word in pair)
    return _PARTS[phrases]


def number_texts(vocabulary: Vocabulary, texts: Texts, tokenizer: Splitter | None = None) -> Iterator[Numbered]:
    """The ids of every token, unknown ones included, in at least one batch."""
    if vocabulary.mapped:  # every model comes here before it reads its own mapped weights for a text
        vocabulary.mapped.check()
    return map(_Numbering(vocabulary, tokenizer), text_batches(texts))
