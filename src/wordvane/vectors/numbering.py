"""Texts as the rows of their words, split as they were in training."""

import itertools
import numbers
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from wordvane.arrays import Ids, Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.text.phrases import Phrases
from wordvane.text.tokenizer import Key, Splitter, Tokenizer
from wordvane.vectors.texts import Text, Texts, as_tokens, text_batches

if TYPE_CHECKING:
    from wordvane.vectors.vectors import Vectors

# Less text than this is split sooner in Python than the kernels are loaded.
KERNEL_CHARACTERS = 1 << 18

_PIECES, _CASED_WORDS = Tokenizer("whitespace"), Tokenizer("words", keep_case=True)
_LINE = re.compile(r"[^\r\n]+")
_INTEGER = re.compile(r"-?[0-9]{1,19}")


class Numbered(NamedTuple):
    """Text i is ids[starts[i] : starts[i + 1]]. An id is a row, or len(vectors) plus a place in `unknown`."""

    ids: Ids
    starts: Longs
    unknown: list[Key]

    def only(self, kept: Mask) -> "Numbered":
        dropped_before = (~kept).nonzero()[0].searchsorted(self.starts)
        return Numbered(self.ids[kept], self.starts - dropped_before, self.unknown)


class _Ids(dict[Any, int]):
    """Each token's id, worked out when it is first met."""

    def __init__(self, vectors: "Vectors", unknown: list[Key]) -> None:
        self.vectors, self.unknown = vectors, unknown

    def __missing__(self, token: object) -> int:
        row = self.vectors.keys.find(token) if type(token) is str else None
        if row is None:
            key = self._key(token)
            if (row := self.vectors.find(key)) is None:
                row = len(self.vectors) + len(self.unknown)
                self.unknown.append(key)
        self[token] = row
        return row

    def _key(self, token: object) -> Key:
        has_words = isinstance(self.vectors.keys[0], str)
        if isinstance(token, str):
            return str(token) if has_words or not _INTEGER.fullmatch(token) else int(token)
        if has_words or isinstance(token, bool) or not isinstance(token, numbers.Integral):
            kind = "strings" if has_words else "integers"
            raise WordvaneError(f"The words of these vectors are {kind}, but a text has the token {token!r:.40}.")
        return int(token)

    def number(self, tokens: Any) -> Ids:
        try:
            return np.fromiter(map(self.__getitem__, tokens), np.int32)
        except TypeError as error:
            raise WordvaneError(f"A token must be a string or an integer ({error}).") from error


class _Numbering:
    def __init__(self, vectors: "Vectors", splitter: Splitter | None) -> None:
        if splitter is not None and not callable(splitter):
            raise WordvaneError(f"tokenizer must be a function from a text to its tokens, not {splitter!r:.40}.")
        self.vectors, self.splitter = vectors, splitter or vectors.splitter
        self.unknown: list[Key] = []
        self.ids = _Ids(vectors, self.unknown)
        self.blocks: list[Any] = []

    def __call__(self, texts: list[Text]) -> Numbered:
        # Joining phrases needs the words themselves, and so does the user's own tokenizer.
        plain = not (self.splitter or self.vectors.phrases) and sum(map(len, texts)) >= KERNEL_CHARACTERS
        if plain and all(isinstance(text, str) or not text for text in texts):
            return self._encode([text if isinstance(text, str) else "" for text in texts])
        tokens = list(map(self._tokens, texts))
        starts = np.array([0, *itertools.accumulate(map(len, tokens))], np.int64)
        return Numbered(self.ids.number(itertools.chain.from_iterable(tokens)), starts, self.unknown)

    def _tokens(self, text: Text) -> list[Any]:
        phrases = self.vectors.phrases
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
        tokenizer = self.vectors.tokenizer
        if tokenizer.kind == "callable":
            raise WordvaneError(
                "This model was trained with your own tokenizer, which cannot be saved. "
                "Pass it again in Python, as in embed(texts, tokenizer=...)."
            )
        return self._guess(text) if tokenizer.kind == "tokens" else tokenizer.split_lines(text)

    def _guess(self, text: str) -> list[str]:
        """Split for vectors whose tokenizer is unknown. The exact piece wins, then its lower case, then its words."""
        words = []
        for piece in _PIECES.split_lines(text):
            if known := piece if piece == "\n" else self._spelling(piece):
                words.append(known)
            else:
                words += [self._spelling(word) or word for word in _CASED_WORDS.split_lines(piece)]
        return words

    def _spelling(self, word: str) -> str | None:
        if self._is_known(word):
            return word
        lower = word.lower()
        return lower if lower != word and self._is_known(lower) else None

    def _is_known(self, word: str) -> bool:
        if self.vectors.keys.find(word) is not None:
            return True
        if self.vectors.phrases:
            return word in _phrase_parts(self.vectors.phrases)
        return bool(_INTEGER.fullmatch(word)) and not isinstance(self.vectors.keys[0], str)

    @cached_property
    def _encoded(self) -> Iterator[Ids]:
        """The ids of each block that is put in `blocks`. One encoder serves all, and remembers the pieces."""
        from wordvane.kernels.pieces import LINE_END
        from wordvane.text.encoder import encode

        ids = _Ids(self.vectors, self.unknown)
        ids["\n"] = LINE_END
        return encode(iter(self.blocks.pop, None), lambda pieces: ids.number(self._split(pieces)))

    def _encode(self, texts: list[str]) -> Numbered:
        from wordvane.kernels.pieces import SPACE
        from wordvane.text.encoder import RECORD_END, Block

        data = RECORD_END.join([*(text.encode("utf-8", "surrogatepass") for text in texts), b""])
        self.blocks.append(Block(data, SPACE))
        ids = next(self._encoded)
        words = ids >= 0
        return Numbered(ids, np.append(0, np.flatnonzero(~words) + 1), self.unknown).only(words)


_PARTS: "WeakKeyDictionary[Phrases, frozenset[Key]]" = WeakKeyDictionary()


def _phrase_parts(phrases: Phrases) -> frozenset[Key]:
    """The words that phrases are made of. One that never occurs alone has no vector of its own."""
    if phrases not in _PARTS:
        _PARTS[phrases] = frozenset(word for pairs in phrases.passes for pair in pairs for word in pair)
    return _PARTS[phrases]


def number_texts(vectors: "Vectors", texts: Texts, tokenizer: Splitter | None = None) -> Iterator[Numbered]:
    """The ids of every token, unknown ones included, in at least one batch."""
    return map(_Numbering(vectors, tokenizer), text_batches(texts))
