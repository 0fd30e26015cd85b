"""A trained classifier: texts as tf-idf rows of words and bigrams, and a weight for each of those in each class.

Training also uses prefixes and word vectors. Both are linear in the words, so they are folded into the words' weights.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels import linear
from wordvane.kernels.linear import Rows
from wordvane.kernels.pieces import DOCUMENT_END, LINE_END, SPACE
from wordvane.options import checked, hints
from wordvane.tasks.calibration import Calibration
from wordvane.text.encoder import RECORD_END, Block, encode
from wordvane.text.tokenizer import Tokenizer, separators
from wordvane.vectors.file import Contents

PREFIX_LENGTHS = (3, 4, 5)
_SHORT_BATCH = 2000  # characters; fewer are split sooner than the encoder starts


def joined(texts: list[str]) -> bytes:
    """UTF-8, with RECORD_END after each text."""
    encoded = map(str.encode, texts, itertools.repeat("utf-8"), itertools.repeat("surrogatepass"))
    return RECORD_END.join([*encoded, b""])


def encode_texts(
    batches: Iterable[list[str]],
    tokenizer: Tokenizer,
    number: Callable[[list[str]], Iterable[int]],
    *,
    threaded: bool = False,
) -> Iterator[Ids]:
    """The ids of each batch, with its line and document ends. `number` maps words to ids, and "\\n" to LINE_END."""

    def word_ids(pieces: str) -> Ids:
        return np.fromiter(number(tokenizer.split_lines(pieces)), np.int32)

    # A line break is only a space, so that wrapped text has the same bigrams as unwrapped.
    blocks = (Block(joined(batch), SPACE) for batch in batches)
    return encode(blocks, word_ids, separators(tokenizer), threaded=threaded)


def bigram_table(keys: Longs, first: int) -> Longs:
    """A hash table from the bigrams' keys to their columns, which count from `first`."""
    slots = np.zeros((1 << (2 * len(keys)).bit_length(), 2), np.int64)
    linear.index_bigrams(np.array(keys), first, slots)
    return slots


def count_ngrams(ids: Ids, bigrams: Longs, features: int) -> Rows:
    """A row of counts for each text."""
    starts = np.zeros(np.count_nonzero(ids == DOCUMENT_END) + 1, np.int64)
    rows = Rows(starts, np.empty(2 * len(ids), np.int32), np.empty(2 * len(ids), np.float32))
    size = linear.count_ngrams(ids, bigrams, np.zeros(features, np.int64), rows)
    return Rows(starts, rows.columns[:size], rows.values[:size])


@dataclass
class NgramModel:
    """The features are the words, the prefixes that stand in for unknown words, any other word, and the bigrams.

    Attributes:
        bigrams: keys of the form (first word + 1) << 32 | (second word + 1), where 0 is the text's start or end.
        weights: a row for each feature, and a column for each class. Two exclusive classes share one: the second's.
        exclusive: whether each text has exactly one label.
    """

    tokenizer: Tokenizer
    words: list[str]
    prefixes: list[str]
    bigrams: Longs
    idf: Floats
    weights: Rows
    intercepts: Floats
    calibration: Calibration
    exclusive: bool

    @property
    def _unknown(self) -> int:
        return len(self.words) + len(self.prefixes)

    @cached_property
    def _tables(self) -> tuple[dict[str, int], dict[str, int], Longs]:
        words = dict(zip(self.words, itertools.count())) | {"\n": LINE_END}
        prefixes = dict(zip(self.prefixes, itertools.count(len(self.words))))
        return words, prefixes, bigram_table(self.bigrams, self._unknown + 1)

    def _number(self, words: list[str]) -> list[int]:
        (known, prefixes, _), unknown = self._tables, self._unknown
        short, middle, long = PREFIX_LENGTHS
        find = prefixes.get  # no prefix has the id 0
        return [
            find(word[:long]) or find(word[:middle]) or find(word[:short], unknown) if found is None else found
            for word, found in zip(words, map(known.get, words), strict=True)
        ]

    def _ids(self, texts: list[str]) -> Ids:
        numbered = ([*self._number(self.tokenizer.split(text)), DOCUMENT_END] for text in texts)
        return np.fromiter(itertools.chain.from_iterable(numbered), np.int32)

    def _rows(self, ids: Ids) -> Rows:
        rows = count_ngrams(ids, self._tables[2], len(self.idf))
        linear.weigh_rows(rows, self.idf)
        return rows

    def _probabilities(self, ids: Ids) -> Floats:
        rows = self._rows(ids)
        scores = self.intercepts[None].repeat(len(rows.starts) - 1, 0)
        linear.add_scores(rows, self.weights, scores)
        return self.calibration.probabilities(scores, self.exclusive)

    def jobs(self, batches: Iterable[list[str]], *, threaded: bool) -> Iterator[Callable[[], Floats]]:
        """For each batch, a function that gives its probabilities on any thread. `threaded` is as for `encode`."""
        if isinstance(batches, list) and len(batches) == 1 and sum(map(len, batches[0])) < _SHORT_BATCH:
            return iter([partial(self._probabilities, self._ids(batches[0]))])
        encoded = encode_texts(batches, self.tokenizer, self._number, threaded=threaded)
        return (partial(self._probabilities, ids) for ids in encoded)

    def best(self, probabilities: Floats) -> Array:
        return np.asarray(probabilities.argmax(axis=1))

    def evidence(self, text: str, label: int) -> dict[str, float]:
        """What each word and bigram of the text adds to the score of a class."""
        shared = self.exclusive and len(self.intercepts) == 1
        column, sign = (0, 2 * label - 1) if shared else (label, 1)
        words = self.tokenizer.split(text)
        ids = self._number(words)
        rows, spellings = self._rows(np.array([*ids, DOCUMENT_END], np.int32)), dict(zip(ids, words, strict=True))
        found: dict[str, float] = {}
        for feature, value in zip(rows.columns.tolist(), rows.values.tolist(), strict=True):
            span = slice(*self.weights.starts[feature : feature + 2])
            weight = float(self.weights.values[span][self.weights.columns[span] == column].sum())
            if feature > self._unknown:
                halves = divmod(int(self.bigrams[feature - self._unknown - 1]), 1 << 32)
                name = " ".join(self.words[half - 1] for half in halves if half)
            else:
                name = spellings[feature]
            found[name] = found.get(name, 0) + sign * weight * value
        return found

    def pack(self) -> Contents:
        knots, slopes, offset = self.calibration
        tensors = {"words": _packed(self.words), "prefixes": _packed(self.prefixes), "bigrams": self.bigrams}
        tensors |= {"idf": self.idf, "intercepts": self.intercepts, "knots": knots, "slopes": slopes}
        tensors |= {f"weight_{name}": array for name, array in self.weights._asdict().items()}
        return Contents(tensors, {"tokenizer": asdict(self.tokenizer), "exclusive": self.exclusive, "offset": offset})

    @classmethod
    def unpack(cls, contents: Contents, classes: int) -> Self:
        """Raises ValueError for anything that would lead a kernel out of bounds."""

        def tensor(name: str, dtype: type, size: int | None = None) -> Array:
            return np.array(contents.tensor(name, dtype, size))  # writable, like a new model's, to share its kernels

        words, prefixes = (_unpacked(tensor(name, np.uint8)) for name in ("words", "prefixes"))
        bigrams, exclusive = tensor("bigrams", np.int64), checked("exclusive", contents.metadata["exclusive"], bool)
        features, width = len(words) + len(prefixes) + 1 + len(bigrams), 1 if exclusive and classes == 2 else classes
        starts = tensor("weight_starts", np.int64, features + 1)
        size = int(starts[-1])
        weights = Rows(starts, tensor("weight_columns", np.int32, size), tensor("weight_values", np.float32, size))
        idf, intercepts = tensor("idf", np.float32, features), tensor("intercepts", np.float32, width)
        knots, offset = tensor("knots", np.float32), checked("offset", contents.metadata["offset"], float)
        calibration = Calibration(knots, tensor("slopes", np.float32, len(knots) + 1), offset)
        if starts[0] or starts.min() < 0 or (np.diff(starts) < 0).any():
            raise ValueError("the weights' rows are out of order")
        if ((weights.columns < 0) | (weights.columns >= width)).any():
            raise ValueError("a weight belongs to no class")
        if ((bigrams <= 0) | (bigrams >> 32 > len(words)) | (bigrams & 0xFFFFFFFF > len(words))).any():
            raise ValueError("a bigram has a word that is not there")
        floats = idf, intercepts, weights.values, knots, calibration.slopes
        if not all(np.isfinite(values).all() for values in floats) or (idf <= 0).any():
            raise ValueError("a weight is impossible")
        fields = dict(contents.metadata["tokenizer"])
        tokenizer = Tokenizer(**{name: checked(name, value, hints(Tokenizer)[name]) for name, value in fields.items()})
        return cls(tokenizer, words, prefixes, bigrams, idf, weights, intercepts, calibration, exclusive)


def _packed(words: list[str]) -> Array:
    return np.frombuffer("".join(f"{word}\n" for word in words).encode("utf-8", "surrogatepass"), np.uint8)


def _unpacked(data: Array) -> list[str]:
    return data.tobytes().decode("utf-8", "surrogatepass").split("\n")[:-1]
