"""Cut a stream of ids into batches of tokens. A token's context never reaches into the line before."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wordvane.arrays import Ids, Longs
from wordvane.methods.neural.options import END, MARKS, UNKNOWN, HLBLOptions, LanguageOptions, NNLMOptions, RNNLMOptions

_SCORING_BATCH = 2048
SCORED_STREAMS = 64
_IDS_PER_BLOCK = 1 << 22


class Batch(NamedTuple):
    """The inputs and targets of one step. A target of -1 is padding."""

    inputs: Longs  # targets by earlier words, or for streams, time by streams
    targets: Longs


@dataclass
class Text:
    """A corpus's ids, read as the language model's tokens."""

    ids: Ids  # as a corpus has them; the last is an end mark
    words: int  # ids from here on are unknown

    def __len__(self) -> int:
        return len(self.ids)

    def tokens(self, places: Longs) -> Longs:
        """The tokens at these positions, which wrap around so that an end mark comes before the first line."""
        ids = self.ids[places % len(self)].astype(np.int64)
        return np.where(ids < 0, END, np.where(ids < self.words, ids + MARKS, UNKNOWN))

    def line_stops(self) -> Longs:
        """The position after each line's end mark."""
        blocks = range(0, len(self), _IDS_PER_BLOCK)
        return np.concatenate([at + 1 + np.flatnonzero(self.ids[at : at + _IDS_PER_BLOCK] < 0) for at in blocks])


class Windows:
    """Batches for `NNLM` and `HLBL`: each token with the few before it, the nearest first."""

    def __init__(self, text: Text, history: int) -> None:
        self.text, self.history = text, history

    def at(self, places: Longs) -> Batch:
        tokens = self.text.tokens(places[:, None] - np.arange(self.history + 1))
        inputs = tokens[:, 1:]
        return Batch(np.where(np.logical_or.accumulate(inputs == END, axis=1), END, inputs), tokens[:, 0])

    def shuffle(self, rng: np.random.Generator) -> None:
        """Choose a stride that reaches every position once, which needs no list of them."""
        size = len(self.text)
        self.first, self.stride = int(rng.integers(size)), int(size * rng.uniform(0.3, 0.45))
        while math.gcd(self.stride, size) != 1:
            self.stride += 1

    def batch(self, step: int, size: int) -> Batch:
        return self.at((self.first + step * size * self.stride) % len(self.text) + np.arange(size) * self.stride)

    def in_order(self) -> Iterator[Batch]:
        for start in range(0, len(self.text), _SCORING_BATCH):
            yield self.at(np.arange(start, min(start + _SCORING_BATCH, len(self.text))))

    def last(self) -> Batch:
        return self.at(np.array([len(self.text) - 1]))


class Streams:
    """Batches for `RNNLM`: parallel streams of lines. Each column continues from the batch before."""

    def __init__(self, text: Text, unroll: int) -> None:
        self.text, self.unroll, self.stops = text, unroll, text.line_stops()

    def at(self, places: Longs) -> Batch:
        return Batch(self.text.tokens(places - 1), self.text.tokens(places).ravel())

    def shuffle(self, rng: np.random.Generator) -> None:
        order = rng.permutation(len(self.stops))
        self.shuffled_stops = np.diff(self.stops, prepend=0)[order].cumsum()
        self.shifts = self.stops[order] - self.shuffled_stops

    def batch(self, step: int, size: int) -> Batch:
        streams = max(size // self.unroll, 1)
        starts = np.arange(streams) * len(self.text) // streams + step * self.unroll
        places = (starts + np.arange(self.unroll)[:, None]) % len(self.text)
        return self.at(places + self.shifts[np.searchsorted(self.shuffled_stops, places, "right")])

    def in_order(self) -> Iterator[Batch]:
        """Every token once. The columns are whole lines, the longest first, and each is dropped when it ends."""
        even = np.arange(1, SCORED_STREAMS + 1) * len(self.text) // SCORED_STREAMS
        stops = np.unique(self.stops[np.searchsorted(self.stops, even)])
        left = np.diff(stops, prepend=0)
        order = np.argsort(-left)
        stops, left = stops[order], left[order]
        while len(left):
            times = np.arange(min(_SCORING_BATCH // len(left), left[0]))[:, None]
            inputs, targets = self.at(stops - left + times)
            yield Batch(inputs, np.where((times < left).ravel(), targets, -1))
            stops, left = stops[left > len(times)], left[left > len(times)] - len(times)

    def last(self) -> Batch:
        """For a text of one line."""
        return self.at(np.arange(len(self.text))[:, None])


def batches_for(method: LanguageOptions, text: Text) -> Windows | Streams:
    """The kind of batches that the method trains on."""
    if isinstance(method, RNNLMOptions):
        return Streams(text, method.unroll)
    assert isinstance(method, NNLMOptions | HLBLOptions)
    return Windows(text, method.history)
