"""Split a corpus into shards, and load them on the workers as ids. Together they read exactly as the corpus does."""

import codecs
import itertools
import os
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import GeneratorType
from typing import Any, NamedTuple

import numpy as np
from distributed import get_worker
from distributed.protocol.pickle import dumps

from wordvane.arrays import Ids, Longs
from wordvane.backends.cluster.pool import Task, WorkerPool
from wordvane.backends.cluster.worker import WorkerState
from wordvane.errors import WordvaneError, file_errors
from wordvane.kernels.pieces import DOCUMENT_END, LINE_END
from wordvane.machine import return_freed_memory
from wordvane.options import spelled
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.spilling import SpillStore
from wordvane.text.corpus import checksum_of
from wordvane.text.encoder import Block
from wordvane.text.files import BLOCK_BYTES, STANDARD_INPUT, find_files, read_utf8, whole_lines
from wordvane.text.numbering import BOTH_KINDS, HEAD_BYTES, Numbered, read_ids, runs_words_together, starts_unspaced
from wordvane.text.options import Reading
from wordvane.text.records import open_plain_text
from wordvane.text.sources import Source, open_source
from wordvane.text.stream import MOST_BYTES_IN_MEMORY, parts
from wordvane.text.tokenizer import Key, Tokenizer, hidden_words, plain_keys

_MOST_BYTES = 1 << 30  # in a shard of files, where they allow it
_MOST_IDS = 1 << 24  # in a shard that the client sends
_LONGEST_LINE = 1 << 20  # that a shard's edge is moved past
_IDS_PER_SEARCH = 1 << 16  # for the end of a line
_BYTES_PER_WORD = 150
_NEVER = np.iinfo(np.int64).max


class Shard(NamedTuple):
    """Some whole files, or a range of whole lines in one file."""

    files: list[tuple[Path, int]]  # each with its size
    span: range | None = None  # in bytes

    @property
    def size(self) -> int:
        return len(self.span) if self.span else sum(size for _, size in self.files)


def shared_files(source: Any) -> tuple[list[Path] | None, Source]:
    """The source's files, or None unless the workers can open them all, and a source to use in place of this one.

    Looking into a generator uses up its first item, which the returned source still has.
    """
    if isinstance(source, GeneratorType | map | filter):  # as Path.glob gives
        head = list(itertools.islice(source, 1))
        rest = itertools.chain(head, source)
        source = list(rest) if head and isinstance(head[0], os.PathLike) else rest
    listed = isinstance(source, list | tuple | set) and isinstance(next(iter(source), None), os.PathLike)
    if not listed and not isinstance(source, str | os.PathLike):
        return None, source
    files = find_files(source if listed else [source])
    shared = all(file != STANDARD_INPUT and file.is_file() and file.absolute().parts[1] != "dev" for file in files)
    return [file.absolute() for file in files] if shared else None, source


def split_files(files: list[Path], reading: Reading, workers: int) -> list[Shard]:
    """Split the files into shards of about equal size, aiming at a multiple of the number of workers."""
    sized = []
    for file in files:
        with file_errors("read", file):
            sized.append((file, file.stat().st_size))
    if reading.group_by:  # the events of one sequence may be in any file
        return [Shard(sized)]
    total = max(sum(size for _, size in sized), 1)
    length = -(-total // (workers * -(-total // (workers * _MOST_BYTES))))
    shards: list[Shard] = []
    start, last = 0, -1
    for file, size in sized:
        wanted = range(length - start % length, size, length) if size > length // 4 else range(0)
        if wanted and _is_plain(file, reading) and (cuts := _line_starts(file, wanted, size)):
            shards += [Shard([(file, size)], range(*ends)) for ends in itertools.pairwise([0, *cuts, size])]
            last = -1
        elif (number := (start + size // 2) // length) == last:
            shards[-1].files.append((file, size))
        else:
            shards.append(Shard([(file, size)]))
            last = number
        start += size
    return shards


def _is_plain(file: Path, reading: Reading) -> bool:
    """Whether the file's own bytes are UTF-8 text with a record on each line."""
    if reading.unit != "line" or reading.encoding != "utf-8" or file.suffix == ".npy":
        return False
    content = open_plain_text(file, reading)
    if content is None or not (head := next(content, b"")[:4096]):
        return False
    with file_errors("read", file), file.open("rb") as raw:
        return raw.read(len(head) + 3).removeprefix(codecs.BOM_UTF8).startswith(head)


def _line_starts(file: Path, near: range, size: int) -> list[int]:
    starts = set()
    with file_errors("read", file), file.open("rb") as raw:
        for place in near:
            raw.seek(place)
            if raw.readline(_LONGEST_LINE).endswith(b"\n"):
                starts.add(raw.tell())
    return sorted(starts - {size})


def _read_shard(shard: Shard, reading: Reading, run: Run, worker: str) -> Numbered:
    for file, size in shard.files:
        try:
            problem = f"a different file, of {seen:,} bytes" if (seen := file.stat().st_size) != size else ""
        except OSError as error:
            problem = error.strerror or str(error)
        if problem:
            raise WordvaneError(
                f"The worker {worker} cannot see {file} as this machine does ({problem}). Put the files where every "
                "worker finds them at the same path, or in Python pass a Corpus, which is read here and sent."
            )
    if shard.span is None:
        return read_ids([file for file, _ in shard.files], reading, run)
    found = read_ids(_texts(shard.files[0][0], shard.span), replace(reading, input_format=None), run)
    for ids in parts(found.ids):
        ids[ids == LINE_END] = DOCUMENT_END  # each line of a file is a document
    return found


def _texts(file: Path, span: range) -> Iterator[str]:
    with file_errors("read", file), file.open("rb") as raw:
        raw.seek(span.start)
        blocks = (raw.read(min(BLOCK_BYTES, span.stop - at)) for at in span[::BLOCK_BYTES])
        for number, block in enumerate(whole_lines(blocks)):
            try:
                text = block.decode("utf-8" if number or span.start else "utf-8-sig")
            except UnicodeDecodeError:
                text = "\0"
            if "\0" in text:
                deque(read_utf8(file), 0)  # which says what is wrong, and where
                raise WordvaneError(f"{file} changed while it was read.")
            yield text


def _renumbering(new_ids: Ids) -> Ids:
    """A look-up table that gives words their new ids, and leaves the end marks, which are negative, as they are."""
    return np.append(new_ids, np.array([DOCUMENT_END, LINE_END], np.int32))


class WordCounts:
    """Words with their counts and their first positions. A position is a shard, and then the word's rank in it."""

    def __init__(self, memory: int) -> None:
        self._memory = memory
        self._numbers: defaultdict[Key, int] = defaultdict(itertools.count().__next__)
        self.counts: Longs = np.zeros(0, np.int64)
        self.firsts: Longs = np.zeros(0, np.int64)

    @property
    def words(self) -> list[Key]:
        return list(self._numbers)

    def add(self, words: list[Key], counts: Longs, firsts: Longs) -> Ids:
        """Add the counts of some distinct words, and return their numbers in this table."""
        numbers = np.fromiter(map(self._numbers.__getitem__, words), np.int32, len(words))
        if len(self._numbers) * _BYTES_PER_WORD > self._memory:
            raise WordvaneError(
                f"A worker has {len(self._numbers):,} distinct words so far, which do not fit in its memory. "
                f"Raise {spelled('memory')}, add workers, or remove one-off tokens such as hashes from the text."
            )
        new = len(self._numbers) - len(self.counts)
        self.counts, self.firsts = np.pad(self.counts, (0, new)), np.append(self.firsts, np.full(new, _NEVER))
        self.counts[numbers] += counts
        self.firsts[numbers] = np.minimum(self.firsts[numbers], firsts)
        return numbers


class ShardStore:
    """A worker's shards as ids, mostly on disk.

    The ids number the words of `word_counts`, or are already final if the client sent them.
    """

    def __init__(self, run: Run) -> None:
        self._run, self._buffers = run, SpillStore(min(MOST_BYTES_IN_MEMORY, run.memory // 16), run.temp_dir)
        self._pieces: dict[int, list[int]] = {}
        self.word_counts = WordCounts(run.memory)

    def add(self, shard: int, found: Numbered) -> None:
        numbers = self.word_counts.add(found.words, found.counts, (shard << 32) + np.arange(len(found.words)))
        table = _renumbering(numbers)
        self._pieces[shard] = [self._buffers.put(table.take(piece).view(np.uint8)) for piece in parts(found.ids)]

    def put(self, shard: int, ids: Ids) -> None:
        self._pieces[shard] = [self._buffers.put(piece.copy().view(np.uint8)) for piece in parts(ids)]

    def shards(self, new_ids: Ids | None) -> Iterator[tuple[int, Iterator[Ids]]]:
        """Yield the number of each shard that is not empty, and its ids in pieces, renumbered by `new_ids`."""
        table = None if new_ids is None else _renumbering(new_ids)
        for shard, numbers in sorted(self._pieces.items()):
            pieces = (self._buffers.get(number).view(np.int32) for number in numbers)
            if numbers:
                yield shard, pieces if table is None else map(table.take, pieces)


def _new_store(state: WorkerState) -> None:
    state.put(ShardStore(state.run))


class ShardedText(ABC):
    """A text whose shards are on the workers.

    It is split only once, so that the result does not depend on which workers are left to hold the shards.
    """

    def __init__(self, pool: WorkerPool) -> None:
        self.pool, self._generation = pool, 0

    def load(self) -> None:
        """Load the shards on this generation's workers, unless they are there already."""
        if self._generation != self.pool.generation:
            self._load()
            self._generation = self.pool.generation

    @abstractmethod
    def _load(self) -> None: ...


def _put(shard: int | None, ids: Ids, state: WorkerState) -> None:
    if shard is not None:
        state.get(ShardStore).put(shard, ids)


class ClientText(ShardedText):
    """A corpus that the client has read, and sends to the workers."""

    def __init__(self, pool: WorkerPool, ids: Ids) -> None:
        super().__init__(pool)
        self._ids = ids
        self._shards: list[Ids] = []

    def _load(self) -> None:
        ids, workers = self._ids, len(self.pool)
        if not self._shards:
            count, cuts = workers * -(-len(ids) // (workers * _MOST_IDS)), [0]
            for shard in range(1, count):
                at = max(len(ids) * shard // count, cuts[-1] - 1)
                while not len(ends := np.flatnonzero(ids[at : at + _IDS_PER_SEARCH] < 0)):
                    at += _IDS_PER_SEARCH
                cuts.append(at + int(ends[0]) + 1)
            self._shards = np.split(ids, cuts[1:])
        self.pool.run_each([_new_store] * workers)
        assigned = self.pool.assign([len(shard) for shard in self._shards])
        while any(assigned):
            turn = [own.pop() if own else None for own in assigned]
            self.pool.run_each(
                [partial(_put, at, ids[:0] if at is None else self._shards[at]) for at in turn], large=True
            )


class ShardSummary(NamedTuple):
    """What the client is told about a shard that a worker has read."""

    ids: int
    checksum: int
    example: list[Key]
    tokenizer: Tokenizer
    are_items: bool


def _read(number: int, shard: Shard, reading: Reading, as_text: bool, state: WorkerState, *_: object) -> ShardSummary:
    found = _read_shard(shard, reading, state.run, get_worker().address)
    if as_text:
        found = found._replace(words=list(map(str, found.words)))
    summary = ShardSummary(len(found.ids), checksum_of(found.ids), found.words[:1], found.tokenizer, found.are_items)
    state.get(ShardStore).add(number, found)
    del found
    return_freed_memory()
    return summary


def _unspaced(state: WorkerState) -> tuple[list[Key], Longs]:
    """The words that may be several run together, and their counts. A last, empty word stands for all the rest."""
    word_counts = state.get(ShardStore).word_counts
    words, counts = word_counts.words, word_counts.counts
    chosen = [at for at, word in enumerate(words) if hidden_words(str(word))]
    return [*(words[at] for at in chosen), ""], np.append(counts[chosen], counts.sum() - counts[chosen].sum())


class FileText(ShardedText):
    """Files that the workers read themselves.

    Attributes:
        summaries: one for each shard that has words.
    """

    def __init__(self, pool: WorkerPool, files: list[Path], reading: Reading) -> None:
        super().__init__(pool)
        self._files, self._reading = files, reading
        self._shards: list[Shard] = []
        self._as_text = False  # whether integer ids are read as text
        self.summaries: list[ShardSummary] = []
        try:
            dumps(reading)
        except Exception as error:
            raise WordvaneError(
                f"Your {spelled('tokenizer')} cannot be sent to the workers ({error}). "
                "Define it at the top of a module that they can import."
            ) from error

    def _load(self) -> None:
        self._shards = self._shards or split_files(self._files, self._reading, len(self.pool))
        found = self._read_all(self._reading)
        if len({shard.tokenizer.kind for shard in found}) > 1:
            raise WordvaneError(BOTH_KINDS)
        if self._reading.items and len({type(word) for shard in found for word in shard.example}) > 1:
            self._as_text = True  # the ids of some shards happen to be all digits
            found = self._read_all(self._reading)
        plain_keys(word for shard in found for word in shard.example)
        if len({shard.tokenizer for shard in found}) > 1:
            found = self._read_all(replace(self._reading, segment=False))
            if segment := self._needs_segmenting(found[0].tokenizer):
                found = self._read_all(replace(self._reading, segment=True))
            self._reading = replace(self._reading, segment=segment)
        if self.summaries and found != self.summaries:
            raise WordvaneError("The files of the corpus have changed since this run first read them.")
        self.summaries = found

    def _read_all(self, reading: Reading) -> list[ShardSummary]:
        pool, count = self.pool, len(self._shards)
        pool.run_each([_new_store] * len(pool))
        tasks: dict[Hashable, Task] = {}
        for worker, own in enumerate(self.pool.assign([shard.size for shard in self._shards])):
            before: tuple[int, ...] = ()
            for number in sorted(own):
                tasks[number] = Task(
                    worker, partial(_read, number, self._shards[number], reading, self._as_text), before
                )
                before = (number,)

        def report(done: int) -> None:
            if 0 < done < count:
                pool.run.report(Event("Reading", done, count, "shards"))

        return [shard for shard in pool.run_graph(tasks, range(count), report=report) if shard.ids]

    def _needs_segmenting(self, tokenizer: Tokenizer) -> bool:
        """Decide for shards that disagree as one machine would: from the start of the text, and from all its words."""
        batches, _ = open_source(self._files, self._reading, self.pool.run.memory)
        head = b""
        while len(head) < HEAD_BYTES and (batch := next(batches, None)):
            head += batch.data if isinstance(batch, Block) else b""
        words, counts = zip(*self.pool.run_each([_unspaced] * len(self.pool)), strict=True)
        whole = Numbered(np.empty(0, np.int32), np.concatenate(counts), [w for some in words for w in some], tokenizer)
        return starts_unspaced(head, tokenizer) or runs_words_together(whole)
