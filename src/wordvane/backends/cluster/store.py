"""A worker's shards, as ids."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from wordvane.arrays import Ids, Longs
from wordvane.errors import WordvaneError
from wordvane.kernels.pieces import DOCUMENT_END, LINE_END
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.spilling import Shelf
from wordvane.text.numbering import Numbered
from wordvane.text.stream import MOST_BYTES_IN_MEMORY, parts
from wordvane.text.tokenizer import Key

_NEVER = np.iinfo(np.int64).max
_BYTES_A_WORD = 150


def _table(new_ids: Ids) -> Ids:
    """Indexed by a stream, it gives the words their new ids and leaves the end marks."""
    return np.append(new_ids, np.array([DOCUMENT_END, LINE_END], np.int32))


class Tallies:
    """Words with their counts, and with where each first appears: its shard, and then its rank there."""

    def __init__(self, memory: int) -> None:
        self._memory = memory
        self._numbers: defaultdict[Key, int] = defaultdict(itertools.count().__next__)
        self.counts: Longs = np.zeros(0, np.int64)
        self.firsts: Longs = np.zeros(0, np.int64)

    @property
    def words(self) -> list[Key]:
        return list(self._numbers)

    def add(self, words: list[Key], counts: Longs, firsts: Longs) -> Ids:
        """Returns the numbers that these distinct words have here."""
        numbers = np.fromiter(map(self._numbers.__getitem__, words), np.int32, len(words))
        if len(self._numbers) * _BYTES_A_WORD > self._memory:
            raise WordvaneError(
                f"A worker has {len(self._numbers):,} distinct words so far, which do not fit in its memory. "
                f"Raise {spelled('memory')}, add workers, or remove one-off tokens such as hashes from the text."
            )
        new = len(self._numbers) - len(self.counts)
        self.counts, self.firsts = np.pad(self.counts, (0, new)), np.append(self.firsts, np.full(new, _NEVER))
        self.counts[numbers] += counts
        self.firsts[numbers] = np.minimum(self.firsts[numbers], firsts)
        return numbers


class Store:
    """Ids number the words of `tallies`, or are final if they came from the client. Most of them are on disk."""

    def __init__(self, run: Run) -> None:
        self._run, self._shelf = run, Shelf(min(MOST_BYTES_IN_MEMORY, run.memory // 16), run.temp_dir)
        self._pieces: dict[int, list[int]] = {}
        self.tallies = Tallies(run.memory)

    def add(self, shard: int, found: Numbered) -> None:
        numbers = self.tallies.add(found.words, found.counts, (shard << 32) + np.arange(len(found.words)))
        table = _table(numbers)
        self._pieces[shard] = [self._shelf.put(table.take(piece).view(np.uint8)) for piece in parts(found.ids)]

    def put(self, shard: int, ids: Ids) -> None:
        self._pieces[shard] = [self._shelf.put(piece.copy().view(np.uint8)) for piece in parts(ids)]

    def shards(self, new_ids: Ids | None) -> Iterator[tuple[int, Iterator[Ids]]]:
        """Each shard that is not empty, and its ids in pieces."""
        table = None if new_ids is None else _table(new_ids)
        for shard, numbers in sorted(self._pieces.items()):
            pieces = (self._shelf.get(number).view(np.int32) for number in numbers)
            if numbers:
                yield shard, pieces if table is None else map(table.take, pieces)
