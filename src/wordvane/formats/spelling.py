"""Words to bytes and back."""

import re
import warnings
from contextlib import suppress

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.vectors.vectors import Vectors

SURROGATES = r"\ud800-\udfff"


def shown(raw: bytes) -> str:
    """The start of a file's bytes, for a message."""
    return repr(raw[:40].decode(errors="backslashreplace"))


class WordDecoder:
    """Decodes a file's words. The C trainers cut long words at any byte, so a few may be broken."""

    def __init__(self, name: str, encoding: str) -> None:
        self._name, self._encoding = name, encoding
        self._broken: list[str] = []
        self._foreign = self._beyond_ascii = 0

    def decode(self, raw: list[bytes]) -> list[str]:
        joined = b"\n".join(raw)
        if not joined.isascii():
            self._beyond_ascii += len(raw) - sum(map(bytes.isascii, raw))
        with suppress(UnicodeDecodeError):
            if len(words := joined.decode(self._encoding).split("\n")) == len(raw):
                return words
        return list(map(self._escape, raw))

    def _escape(self, word: bytes) -> str:
        try:
            return word.decode(self._encoding)
        except UnicodeDecodeError as error:
            self._foreign += error.reason != "unexpected end of data"
            self._broken.append(word.decode(self._encoding, "backslashreplace"))
            return self._broken[-1]

    def finish(self) -> None:
        """Report broken words, or refuse a file in which they are the rule."""
        if not self._broken:
            return
        count, example = len(self._broken), repr(self._broken[0][:120])
        fact = f"{self._name} has words that are not whole {self._encoding}, such as {example} ({count:,} in all)."
        if self._foreign > self._beyond_ascii - count:
            raise WordvaneError(f"{fact} Name its encoding, such as cp1252, with {spelled('encoding')}.")
        warnings.warn(f"{fact} Their stray bytes were kept as \\xNN.", stacklevel=2)


def writable_words(vectors: Vectors, unwritable: str, kind: str, *, empty: bool = False) -> list[str]:
    """The words as text, unless one has a character of the class `unwritable`, or is empty where none may be."""
    words, find = list(map(str, vectors.words)), re.compile(f"[{unwritable}]").search
    if find("".join(words)) or not (empty or all(words)):
        raise unwritable_error([word for word in words if find(word) or not (empty or word)], kind)
    return words


def unwritable_error(refused: list[str], kind: str) -> WordvaneError:
    others = f" and {len(refused) - 1:,} more" if len(refused) > 1 else ""
    return WordvaneError(
        f"{kind} cannot hold the word {refused[0]!r:.60}{others}, so nothing was written. "
        "Rename such words, leave them out with load(path, words=...), or keep to wordvane's own format."
    )
