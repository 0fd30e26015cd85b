"""Keep the rows of a file that a request wants."""

import warnings
from collections.abc import Sequence
from concurrent.futures import Future

import numpy as np

from wordvane import machine
from wordvane.arrays import Floats, Longs, sealed
from wordvane.errors import WordvaneError
from wordvane.formats.request import Request
from wordvane.formats.source import Source
from wordvane.run import Run
from wordvane.text.tokenizer import Key
from wordvane.vectors.keys import Keys
from wordvane.vectors.search import row_norms
from wordvane.vectors.vectors import Vectors

MOST_REPEATS = 1_000_000

_BYTES_A_WORD = 150  # a string, and its places in a list and a dict
_UNCHECKED_BYTES = 1 << 26


class Chosen:
    """The words that a request wants of a file. Of a repeated word, the first row counts."""

    def __init__(self, source: Source, request: Request) -> None:
        self._source, self._request = source, request
        self._rows: dict[Key, int] = {}
        self._repeats, self._first_repeat = 0, ""
        self.read = 0

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def complete(self) -> bool:
        wanted = self._request.wanted
        return self.read == self._request.limit or (wanted is not None and len(self) == len(wanted))

    @property
    def rows_left(self) -> int | None:
        return self._request.limit and self._request.limit - self.read

    def add(self, words: Sequence[Key]) -> Longs:
        """Take the file's next words, and give the places of those that are kept."""
        places, rows, start = self._request.choose(words), self._rows, len(self)
        self.read += len(words)
        if len(places) < len(words):
            words = [words[place] for place in places.tolist()]
        numbers = range(start, start + len(words))
        firsts = list(map(rows.setdefault, words, numbers))
        if len(rows) == numbers.stop:
            return places
        is_first = np.equal(firsts, numbers)
        rows.update(zip((words[place] for place in np.flatnonzero(is_first).tolist()), numbers, strict=False))
        self._first_repeat = self._first_repeat or repr(words[int(is_first.argmin())])[:60]
        self._repeats += numbers.stop - len(rows)
        if self._repeats > MOST_REPEATS:
            raise self._source.fault(f"has over {MOST_REPEATS:,} rows that repeat an earlier word, so it is damaged.")
        return places[is_first]

    def keys(self) -> Keys:
        """All the words that were kept. Repeats are reported."""
        self._request.check_found(self._source.name, len(self))
        if self._repeats:
            warnings.warn(
                f"{self._source.name} has rows that repeat an earlier word, such as {self._first_repeat} "
                f"({self._repeats:,} in all). The first vector of each word was kept.",
                stacklevel=2,
            )
        return Keys.of_rows(self._rows)


class Rows(Chosen):
    """The chosen words with their vectors. Memory follows the rows that exist, whatever a header says."""

    def __init__(self, source: Source, request: Request, run: Run, expected: int = 0) -> None:
        super().__init__(source, request)
        self._run, self._expected = run, 0 if request.words else min(expected, request.limit or expected)
        self._matrix, self._norms = np.empty((0, 0), np.float32), [np.empty(0, np.float32)]
        self._storing: Future[None] | None = None

    def extend(self, words: Sequence[Key], values: Floats) -> None:
        start, places = len(self), self.add(words)
        self._wait()
        if len(self) > len(self._matrix):
            self._grow(max(len(self) + len(self) // 8, self._expected), values.shape[1])
        kept = values[: len(words)] if len(places) == len(words) else values[places]
        if start and len(kept):  # writing to fresh memory takes as long as parsing, so another thread does it
            self._storing = self._run.pool.submit(self._store, start, kept)
        elif len(kept):
            self._store(start, kept)

    def _grow(self, size: int, dim: int) -> None:
        more = (size - len(self._matrix)) * (4 * dim + _BYTES_A_WORD)
        # Linux promises any amount, and kills the process that then uses it.
        if more > _UNCHECKED_BYTES and (left := machine.memory_left()) is not None and more > left:
            raise MemoryError
        if len(self._matrix):
            self._matrix.resize((size, dim), refcheck=False)
        else:
            self._matrix = np.empty((size, dim), np.float32)

    def _store(self, start: int, values: Floats) -> None:
        self._matrix[start : start + len(values)] = values
        self._norms.append(row_norms(values))

    def _wait(self) -> None:
        if self._storing:
            self._storing.result()

    def vectors(self) -> Vectors:
        self._wait()
        keys = self.keys()
        self._matrix.resize((len(keys), self._matrix.shape[1]), refcheck=False)
        try:
            return Vectors(keys, sealed(self._matrix), norms=np.concatenate(self._norms))
        except WordvaneError as error:
            raise self._source.fault(f"is damaged. {error}") from error
