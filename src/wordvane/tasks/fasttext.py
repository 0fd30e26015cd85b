"""Predict with fastText's own classifiers, plain (.bin) or quantised (.ftz), as fastText does."""

import struct
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self, cast

import numpy as np

from wordvane.arrays import Array, Bytes, Floats, Ids, Longs
from wordvane.errors import WordvaneError, file_errors
from wordvane.formats.fasttext import MAGIC, SUPERVISED, Cursor
from wordvane.formats.reading import LoadOptions, open_source
from wordvane.kernels import fasttext as kernels
from wordvane.run import RunOptions
from wordvane.storage import map_file
from wordvane.tasks.calibration import sigmoid, softmax
from wordvane.tasks.ngrams import joined
from wordvane.vectors.file import Contents
from wordvane.vectors.mapped import MappedFile

LABEL_PREFIX = "__label__"

_HIERARCHICAL, _SOFTMAX = 1, 3  # with the other losses, each label has a sigmoid of its own
_WORD_NGRAMS = struct.Struct("<28xi")
_MOST_NGRAM = 100  # words or characters; more would make one long text take minutes
_CENTROIDS = 256
_ROWS_A_BLOCK = 2048
# fastText reads that sigmoid from a table of 512 steps between -8 and 8.
_SIGMOID_LIMIT, _STEPS_A_UNIT = 8, 32
_SIGMOID_TABLE = np.r_[0, 1 / (1 + np.exp(8 - np.arange(512) / _STEPS_A_UNIT)), 1].astype(np.float32)
_HIGH_STEPS = np.diff(_SIGMOID_TABLE, prepend=0) > 5e-5  # by the place that a step leads up to
_NEAR_A_STEP = 0.003  # of a step: closer than this, the order of the additions may decide which one a score is on
_MOST_EXPLAINED_WORDS = 1000


class _Matrix(NamedTuple):
    """Rows of floats, or of the codes of a product quantiser."""

    values: Array
    dim: int
    centroids: Floats | None = None  # by part, code and place in the part
    norms: Floats | None = None

    @np.errstate(over="ignore", invalid="ignore")
    def take(self, rows: Longs) -> Floats:
        if self.centroids is None:
            # As bytes, since NumPy is slow to copy floats that the file does not align.
            return np.asarray(self.values.view(np.uint8).take(rows, axis=0).view(np.float32))
        out = np.empty((len(rows), self.dim), np.float32)
        kernels.decode_rows(self.values, self.centroids, rows, out)
        return out if self.norms is None else out * self.norms[rows, None]


def _read_centroids(cursor: Cursor, dim: int, what: str) -> Floats:
    own_dim, parts, width, last = cursor.numbers("<4i", what)
    if own_dim != dim or parts < 1 or not 1 <= last <= width or (parts - 1) * width + last != dim:
        raise cursor.fault(f"the quantiser of {what} does not fit the settings")
    values, width = cursor.take(4 * _CENTROIDS * dim, what).view("<f4"), min(width, dim)
    centroids, cut = np.zeros((parts, _CENTROIDS, width), np.float32), _CENTROIDS * (dim - last)
    centroids[:-1] = values[:cut].reshape(parts - 1, _CENTROIDS, width)
    centroids[-1, :, :last] = values[cut:].reshape(_CENTROIDS, last)
    return centroids


def _read_matrix(cursor: Cursor, rows: int, dim: int, what: str, *, quantised: bool) -> _Matrix:
    if not quantised:
        return _Matrix(cursor.matrix(rows, dim, what), dim)
    has_norms, *shape, size = cursor.numbers("<?2qi", what)
    if shape != [rows, dim] or size < 0:
        raise cursor.fault(f"{what} has the shape {tuple(shape)}, which does not fit the settings")
    codes, centroids = cursor.take(size, what), _read_centroids(cursor, dim, what)
    if size != rows * len(centroids):
        raise cursor.fault(f"{what} has too many or too few codes")
    norms = None
    if has_norms:
        norm_codes = cursor.take(rows, what)
        norms = _read_centroids(cursor, 1, what)[0, norm_codes, 0]
    return _Matrix(codes.reshape(rows, len(centroids)), dim, centroids, norms)


def _read_pruning(cursor: Cursor, size: int, buckets: int) -> Ids:
    """1 + each bucket's row in a model that kept `size` of them, or nothing if it kept all."""
    if size < 0:
        return np.zeros(0, np.int32)
    pairs = cursor.take(8 * size, "the table of kept n-grams").view("<i4").reshape(size, 2)
    if ((pairs < 0) | (pairs >= (buckets, size))).any():
        raise cursor.fault("the table of kept n-grams names a row that is not there")
    kept = np.zeros(buckets, np.int32)  # so that the pages of a large and empty table are never touched
    kept[pairs[:, 0]] = pairs[:, 1] + 1
    return kept


def _huffman_children(counts: list[int]) -> Longs:
    """The two children of each inner node. Ties must fall as in fastText, since the file does not hold the tree."""
    leaves, children = len(counts), []
    leaf, inner, sizes = leaves - 1, leaves, counts.copy()
    for _ in range(leaves - 1):
        pair = []
        for _ in range(2):
            if leaf >= 0 and (inner == len(sizes) or sizes[leaf] < sizes[inner]):
                pair.append(leaf)
                leaf -= 1
            else:
                pair.append(inner)
                inner += 1
        children.append(pair)
        sizes.append(sizes[pair[0]] + sizes[pair[1]])
    return np.array(children, np.int64).reshape(-1, 2)


def _sigmoid_places(scores: Floats) -> Floats:
    """Places in the sigmoid's table, before they are rounded down."""
    places = scores * np.float32(_STEPS_A_UNIT) + np.float32(_SIGMOID_LIMIT * _STEPS_A_UNIT + 1)
    return np.asarray(places.clip(0.5, len(_SIGMOID_TABLE) - 0.5 - 1e-3))


def _listed(fill: Callable[[Longs, Ids], int], lists: int, room: int) -> tuple[Ids, Longs]:
    """The rows and starts that a kernel lists. It runs again if `room` was too little."""
    starts = np.zeros(lists + 1, np.int64)
    while (size := fill(starts, rows := np.empty(room, np.int32))) > room:
        room = size
    return rows[:size], starts


def _sums(matrix: Floats, rows: Ids, starts: Longs) -> Floats:
    out = np.zeros((len(starts) - 1, matrix.shape[1]), np.float32)
    kernels.sum_rows(matrix, rows, starts, out)
    return out


class FastTextModel:
    """A text's scores are the output matrix times the mean of its words' and n-grams' input rows.

    Input rows are copied into a cache when they are first used. There they are decoded, a word's row includes its
    character n-grams, and with fewer labels than dimensions they are already multiplied by the output matrix.

    Attributes:
        classes: the labels in sorted order, without their prefix.
    """

    def __init__(self, data: Bytes, name: str, mapped: MappedFile | None = None) -> None:
        self._data, self._name, self._mapped, cursor = data, name, mapped, Cursor(data, name)
        if data[:4].tobytes() != MAGIC:
            raise WordvaneError(f"{name} is not a classifier. Give one that wordvane saved, or a fastText model.")
        version = cursor.numbers("<2i", "the header")[1]
        if version not in (11, 12):
            raise WordvaneError(f"{name} has fastText's format version {version}, and only 11 and 12 are known.")
        settings = cursor.settings()
        if settings.model != SUPERVISED or not settings.labels:
            raise WordvaneError(
                f"{name} holds fastText's word vectors, and is not a classifier. Train one on them with --vectors."
            )
        pruned = cursor.numbers("<q", "the settings")[0]
        entries = cursor.entries(settings.entries)
        kept = _read_pruning(cursor, pruned, settings.buckets)
        rows = settings.words + (settings.buckets if pruned < 0 else pruned)
        word_ngrams, longest = _WORD_NGRAMS.unpack_from(data.data)[0], settings.longest if version > 11 else 0
        if not settings.buckets:
            word_ngrams, longest = 1, 0
        if rows >= 2**31 - 1 or max(word_ngrams, longest) > _MOST_NGRAM:
            raise cursor.fault("its settings are impossible")
        quantised = bool(cursor.numbers("?", "the input matrix")[0])
        self._inputs = _read_matrix(cursor, rows, settings.dim, "the input matrix", quantised=quantised)
        quantised &= bool(cursor.numbers("?", "the output matrix")[0])
        outputs = _read_matrix(cursor, settings.labels, settings.dim, "the output matrix", quantised=quantised)

        spellings = [entry[:-10] for entry in entries]
        self._dictionary = kernels.Dictionary(
            np.frombuffer(b"".join(spellings), np.uint8),
            np.cumsum([0, *map(len, spellings)], dtype=np.int64),
            np.zeros((1 << (2 * len(entries)).bit_length(), 2), np.int32),
            *(settings.words, settings.buckets, kept, word_ngrams, settings.shortest, longest),
        )
        kernels.index_entries(self._dictionary)

        labels = [
            one.decode(errors="backslashreplace").removeprefix(LABEL_PREFIX) for one in spellings[settings.words :]
        ]
        order = np.array(sorted(range(len(labels)), key=labels.__getitem__))
        self.classes, self._places = [labels[at] for at in order], np.argsort(order)
        self._loss, self._children = settings.loss, None
        if settings.loss == _HIERARCHICAL:
            counts = [int.from_bytes(entry[-9:-1], "little", signed=True) for entry in entries[settings.words :]]
            self._children = np.append(self._places, len(labels) + np.arange(len(labels)))[_huffman_children(counts)]
            order = np.arange(len(labels))  # the output rows belong to the inner nodes
        self._outputs = np.ascontiguousarray(outputs.take(order).T)

        self._projects = settings.labels < settings.dim
        # The last column counts the input rows that a cached row stands for.
        self._cache = np.empty((rows + 1, min(settings.labels, settings.dim) + 1), np.float32)
        self._numbers, self._cached, self._lock = np.zeros(rows, np.int32), 0, threading.Lock()

    @classmethod
    def read(cls, path: Path) -> Self:
        with RunOptions(progress=False).start() as run, open_source(path, LoadOptions(), run) as source:
            if not source.head.startswith(MAGIC):
                return cls(np.frombuffer(source.head, np.uint8), source.name)  # which refuses it
            with file_errors("read", path), source.on_disk() as file:
                mapped = MappedFile(path) if source.size and path.is_file() else None
                return cls(map_file(cast("BinaryIO", file)), source.name, mapped)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.pack().tensors["fasttext"], self._name)

    def pack(self) -> Contents:
        self._check_file()
        return Contents({"fasttext": self._data})

    def _check_file(self) -> None:
        if self._mapped:
            self._mapped.check()

    def _text_rows(self, data: bytes, texts: int, *, whole_words: bool) -> tuple[Ids, Longs]:
        padded, hashes = (
            np.frombuffer(data + bytes(len(LABEL_PREFIX)), np.uint8),
            np.empty(len(data) // 2 + 1, np.int64),
        )
        fill = partial(kernels.list_rows, self._dictionary, padded, whole_words, hashes)
        return _listed(fill, texts, 4 * len(data))

    def _input_sums(self, rows: Ids, starts: Longs) -> Floats:
        """The sum of each list of input rows, added in fastText's order."""
        return _sums(self._inputs.take(rows.astype(np.int64)), np.arange(len(rows), dtype=np.int32), starts)

    def _fill(self, rows: Longs, out: Floats) -> None:
        values, out[:, -1] = self._inputs.take(rows), 1
        if self._dictionary.longest and (are_words := rows < self._dictionary.words).any():
            words = rows[are_words]
            parts, starts = _listed(
                partial(kernels.list_subwords, self._dictionary, words), len(words), 64 * len(words)
            )
            values[are_words], out[are_words, -1] = self._input_sums(parts, starts), np.diff(starts)
        out[:, :-1] = values @ self._outputs if self._projects else values

    def _cached_rows(self, rows: Ids) -> Ids:
        """Their places in the cache. `rows` is overwritten."""
        found = np.empty(len(rows), np.int64)
        with self._lock:
            new = found[: kernels.renumber_rows(rows, self._numbers, self._cached, found)]
            try:
                for start in range(0, len(new), _ROWS_A_BLOCK):
                    block = new[start : start + _ROWS_A_BLOCK]
                    self._fill(block, self._cache[1 + self._cached + start :][: len(block)])
            except BaseException:  # such as Ctrl-C, after which no row may count as cached
                self._numbers[new] = 0
                raise
            self._cached += len(new)
        return rows

    @np.errstate(over="ignore", invalid="ignore")  # the file's rows are unchecked, so the scores are checked
    def _probabilities(self, data: bytes, texts: list[str]) -> Floats:
        self._check_file()
        rows, starts = self._text_rows(data, len(texts), whole_words=True)
        sums = _sums(self._cache, self._cached_rows(rows), starts)
        means = sums[:, :-1] / np.maximum(sums[:, -1:], 1)
        scores = np.asarray(means if self._projects else means @ self._outputs, np.float32)
        if not np.isfinite(scores).all():
            raise WordvaneError(
                f"{self._name} is a damaged fastText model: its weights are not finite. Fetch it again."
            )
        if self._children is None:
            return softmax(scores) if self._loss == _SOFTMAX else self._stepped_sigmoid(scores, texts)
        out = np.empty_like(scores)
        kernels.leaf_probabilities(sigmoid(scores), self._children, np.empty(2 * out.shape[1] - 1, np.float32), out)
        return out

    def _stepped_sigmoid(self, scores: Floats, texts: list[str]) -> Floats:
        """A step is up to 0.008 high, so scores at the edge of one are worked out again in fastText's own order."""
        places = _sigmoid_places(scores)
        near = np.flatnonzero(np.abs(places - places.round()) < _NEAR_A_STEP)
        asked, labels = np.divmod(near[_HIGH_STEPS[places.ravel()[near].round().astype(np.intp)]], scores.shape[1])
        if len(asked):
            again, owners = np.unique(asked, return_inverse=True)
            rows, starts = self._text_rows(joined([texts[at] for at in again]), len(again), whole_words=False)
            means = self._input_sums(rows, starts) * (1 / np.maximum(np.diff(starts), 1)).astype(np.float32)[:, None]
            exact = (means[owners] * self._outputs.T[labels]).cumsum(axis=1)[:, -1]
            places[asked, labels] = np.floor((exact + _SIGMOID_LIMIT) * _STEPS_A_UNIT).clip(-1, 512) + 1
        return np.asarray(_SIGMOID_TABLE.take(places.astype(np.intp)))

    def jobs(self, batches: Iterable[list[str]], *, threaded: bool) -> Iterator[Callable[[], Floats]]:
        """For each batch, a function that gives its probabilities on any thread. `threaded` makes no difference."""
        return (partial(self._probabilities, joined(batch), batch) for batch in batches)

    def best(self, probabilities: Floats) -> Array:
        """Steps make ties common, and fastText then answers with the label that it lists last."""
        if self._loss in (_HIERARCHICAL, _SOFTMAX):
            return np.asarray(probabilities.argmax(axis=1))
        last_first = self._places[::-1]
        return np.asarray(last_first[probabilities.take(last_first, axis=1).argmax(axis=1)])

    def evidence(self, text: str, label: int) -> dict[str, float]:
        """How far the probability of a class falls without each word."""
        words = text.split()[:_MOST_EXPLAINED_WORDS]
        distinct = list(dict.fromkeys(words))
        texts = [" ".join(word for word in words if word != left_out) for left_out in ["", *distinct]]
        whole, *others = self._probabilities(joined(texts), texts)[:, label].tolist()
        return {word: whole - without for word, without in zip(distinct, others, strict=True)}
