"""The .bin files of fastText, and of floret, which is fastText with another hashing of n-grams."""

import itertools
import re
import struct
import threading
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from wordvane.arrays import Bytes, Floats, Longs, sealed
from wordvane.errors import WordvaneError
from wordvane.formats.reading import MOST_DIMENSIONS, KeptWords, Source, WordDecoder
from wordvane.formats.task_files import OPEN_CLASSIFIER
from wordvane.storage import map_file
from wordvane.vectors.mapped import MappedFile
from wordvane.vectors.search import Space
from wordvane.vectors.subwords import MOST_FLORET_HASHES, Subwords
from wordvane.vectors.vectors import Vectors
from wordvane.vectors.vocabulary import Keys

MAGIC = struct.pack("<i", 793712314)
_SETTINGS = struct.Struct("<i20x5i12x3i8x")
_FLORET_SETTINGS = struct.Struct("<i20x7i12x3i8x")  # with a mode and a number of hashes after the n-gram lengths
_FLORET_MODE = 2
_ENTRY = re.compile(rb"[^\0]*+\0.{9}|.+", re.DOTALL)  # a word, its count and its type; or an unfinished one
SUPERVISED = 3
_LINE_END = b"</s>"  # only the oldest files give it n-grams
_WORDS_A_BLOCK = 4096
# The header in fastText's own layout. floret's differs from "lrUpdateRate" on.
_ARGUMENTS = (
    *("dim", "ws", "epoch", "minCount", "neg", "wordNgrams", "loss", "model", "bucket", "minn", "maxn"),
    *("lrUpdateRate", "t", "ntokens"),
)
_REMEMBERED_VALUES = 1 << 23
_COMPOSING = threading.Lock()  # or each thread that asks would make a matrix of its own


class _Settings(NamedTuple):
    dim: int
    loss: int
    model: int
    buckets: int
    shortest: int
    longest: int
    entries: int
    words: int
    labels: int
    hashes: int = 0  # rows for each n-gram in floret's own mode, and otherwise 0

    def plausible(self) -> bool:
        kinds = 1 <= self.loss <= 4 and 1 <= self.model <= 3
        sizes = 1 <= self.dim <= MOST_DIMENSIONS and self.entries == self.words + self.labels
        return kinds and sizes and min(self) >= 0


def recognise(source: Source) -> bool:
    """The oldest files have no magic number, and start with their settings."""
    head = source.head
    return head.startswith(MAGIC) or (
        len(head) >= _SETTINGS.size and _Settings(*_SETTINGS.unpack_from(head)).plausible()
    )


class Cursor:
    """Reads the parts of a file in order. `name` is what messages call the file."""

    def __init__(self, data: Bytes, name: str) -> None:
        self.data, self.name, self.at = data, name, 0

    def fault(self, cause: str) -> WordvaneError:
        return WordvaneError(f"{self.name} is a damaged fastText model: at byte {self.at:,}, {cause}. Fetch it again.")

    def take(self, size: int, what: str) -> Bytes:
        if self.at + size > len(self.data):
            raise self.fault(f"it is cut short inside {what}")
        self.at += size
        return self.data[self.at - size : self.at]

    def numbers(self, layout: str, what: str) -> tuple[int, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout), what).data)

    def settings(self) -> _Settings:
        """floret's files have fastText's magic number and version, so only their settings tell them apart."""
        start = self.at
        if (settings := _Settings(*self.numbers(_SETTINGS.format, "the settings"))).plausible():
            return settings
        self.at = start
        *sizes, mode, hashes, entries, words, labels = self.numbers(_FLORET_SETTINGS.format, "the settings")
        settings = _Settings._make([*sizes, entries, words, labels, hashes if mode == _FLORET_MODE else 0])
        if not settings.plausible() or not (
            mode == 1 or (1 <= settings.hashes <= MOST_FLORET_HASHES and settings.buckets)
        ):
            raise self.fault("its settings are impossible")
        return settings

    def entries(self, count: int) -> list[bytes]:
        found = [match[0] for match in itertools.islice(_ENTRY.finditer(self.data.data, self.at), count)]
        self.take(sum(map(len, found)), "the dictionary")
        if len(found) < count or self.at == len(self.data):
            raise self.fault("it is cut short inside the dictionary")
        return found

    def matrix(self, rows: int | None, dim: int, what: str) -> Floats:
        shape = self.numbers("<2q", what)
        if shape[0] < 0 or shape != (shape[0] if rows is None else rows, dim):
            raise self.fault(f"{what} has the shape {shape}, which does not fit the settings")
        return self.take(4 * shape[0] * dim, what).view("<f4").reshape(shape)


class Whole(NamedTuple):
    """A file's vectors, and what further training needs."""

    vectors: Vectors
    arguments: dict[str, float]  # by fastText's names
    own: Floats  # each word's own input row
    outputs: Floats


def read(source: Source) -> Vectors:
    return read_whole(source).vectors


def read_whole(source: Source) -> Whole:
    path, options = source.path, source.options
    mapped = MappedFile(path) if options.mmap and source.size and path.is_file() else None
    with source.on_disk() as file:
        data = map_file(cast("BinaryIO", file)) if options.mmap else np.fromfile(file, np.uint8)
    cursor = Cursor(sealed(data), source.name)
    version = cursor.numbers("<2i", "the header")[1] if source.head.startswith(MAGIC) else None
    if version not in (None, 11, 12):
        raise source.fault(f"has fastText's format version {version}; 11 and 12 are known. Load its .vec file.")
    settings = cursor.settings()
    pruned = version and cursor.numbers("<q", "the settings")[0] >= 0
    entries = cursor.entries(settings.entries)[: settings.words][: options.limit]
    if pruned or (version and cursor.numbers("?", "the input matrix")[0]):
        raise source.fault(
            f"is a quantised fastText classifier (.ftz). To label texts, {OPEN_CLASSIFIER}. "
            "For its word vectors, load the .bin or .vec file that it was made from."
        )
    inputs = cursor.matrix(settings.words + settings.buckets, settings.dim, "the input matrix")
    cursor.take(1 if version else 0, "the output matrix")
    outputs = cursor.matrix(None, settings.dim, "the output matrix")

    decoder = WordDecoder(source.name, options.encoding)
    words = decoder.decode([entry[:-10] for entry in entries])
    decoder.finish()
    vocabulary = KeptWords(source)
    rows = vocabulary.add(words)
    entries = [entries[row] for row in rows.tolist()]
    spellings = [entry[:-10] for entry in entries]
    counts = np.frombuffer(b"".join([entry[-9:-1] for entry in entries]), "<i8")
    subwords = None
    if settings.hashes or (settings.buckets and settings.longest and (version, settings.model) != (11, SUPERVISED)):
        sizes = settings.shortest, settings.longest, settings.buckets
        subwords = Subwords(*sizes, inputs[settings.words :], encoding=options.encoding, floret_hashes=settings.hashes)
    plain = _LINE_END if version else None
    vectors = FastTextVectors(vocabulary.keys(), _Parts(spellings, rows, inputs, subwords, plain), counts)
    vectors.mapped = mapped
    start = 8 if version else 0
    arguments = dict(zip(_ARGUMENTS, struct.unpack_from("<12id12xq", data.data, start), strict=True))
    return Whole(vectors, arguments, inputs[: settings.words], outputs)


class _Parts(NamedTuple):
    spellings: list[bytes]  # as training hashed them
    rows: Longs
    inputs: Floats
    subwords: Subwords | None
    plain: bytes | None  # the word that has no n-grams

    def compose(self, start: int, stop: int) -> Floats:
        """The mean of each word's own row and its n-grams' rows."""
        own, spellings = self.inputs[self.rows[start:stop]], self.spellings[start:stop]
        if self.subwords is None:
            return own
        with np.errstate(over="ignore", invalid="ignore"):  # the caller checks the result
            sums, sizes = self.subwords.sums(spellings)
            if self.plain is not None and self.plain in spellings:
                place = spellings.index(self.plain)
                sums[place], sizes[place] = 0, 0
            # In floret's mode, only the file's first word has a row of its own.
            has_own = (self.rows[start:stop] == 0) | (not self.subwords.floret_hashes)
            np.add(own, sums, out=sums, where=has_own[:, None])
            return np.asarray(np.divide(sums, np.maximum(sizes + has_own, 1)[:, None], dtype=np.float32))


class FastTextVectors(Vectors):
    """A look-up reads only the rows that its word needs. The whole matrix is composed when something asks for it."""

    def __init__(self, keys: Keys, parts: _Parts, counts: Longs) -> None:
        self._parts: _Parts | None = parts
        self._remembered: dict[int, Floats] = {}
        super().__init__(keys, parts.inputs, counts=counts, subwords=parts.subwords)

    def _adopt(self, matrix: ArrayLike, norms: Floats | None = None) -> None:
        if not self._parts or matrix is not self._parts.inputs:
            super()._adopt(matrix, norms)
            self._parts, self._remembered = None, {}

    @cached_property
    def _space(self) -> Space:  # type: ignore[override]
        with _COMPOSING:
            if parts := self._parts:
                if self.mapped:
                    self.mapped.check()
                matrix = np.empty((len(self), self.dim), np.float32)
                for start in range(0, len(self), _WORDS_A_BLOCK):
                    matrix[start : start + _WORDS_A_BLOCK] = parts.compose(start, start + _WORDS_A_BLOCK)
                self._adopt(sealed(matrix))
        return self._space  # which _adopt has set

    @property
    def dim(self) -> int:
        return int(parts.inputs.shape[1]) if (parts := self._parts) else super().dim

    def _vector(self, word: Any) -> Floats:
        if not (parts := self._parts) or (row := self.find(word)) is None:
            return super()._vector(word)
        if (vector := self._remembered.get(row)) is None:
            if self.mapped:
                self.mapped.check()
            vector = parts.compose(row, row + 1)[0]
            if not np.isfinite(vector).all():
                raise WordvaneError(f"The vector of {word!r} is not finite.")
            if len(self._remembered) * (len(vector) + 64) < _REMEMBERED_VALUES:
                self._remembered[row] = vector
        return vector
