"""A text whose shards are on the workers, or can be put there again."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from distributed import get_worker
from distributed.protocol.pickle import dumps

from wordvane.arrays import Ids, Longs
from wordvane.backends.cluster.crew import Crew, Job
from wordvane.backends.cluster.shards import Shard, cut, read_shard
from wordvane.backends.cluster.site import Site
from wordvane.backends.cluster.store import Store
from wordvane.errors import WordvaneError
from wordvane.machine import return_freed_memory
from wordvane.options import spelled
from wordvane.progress import Event
from wordvane.text.corpus import checksum_of
from wordvane.text.encoder import Block
from wordvane.text.numbering import BOTH_KINDS, HEAD_BYTES, Numbered, runs_words_together, starts_unspaced
from wordvane.text.options import Reading
from wordvane.text.sources import open_source
from wordvane.text.tokenizer import Key, Tokenizer, hidden_words, plain_keys

_MOST_IDS = 1 << 24  # in a shard that is sent
_IDS_A_LOOK = 1 << 16


class Spread(ABC):
    """The shards are cut once, so that the result does not depend on which workers are left to hold them."""

    def __init__(self, crew: Crew) -> None:
        self.crew, self._term = crew, 0

    def place(self) -> None:
        if self._term != self.crew.term:
            self._place()
            self._term = self.crew.term

    @abstractmethod
    def _place(self) -> None: ...


def _put(shard: int | None, ids: Ids, site: Site) -> None:
    if shard is not None:
        site.store.put(shard, ids)


class SentIds(Spread):
    """A corpus that the client has read."""

    def __init__(self, crew: Crew, ids: Ids) -> None:
        super().__init__(crew)
        self._ids = ids
        self._shards: list[Ids] = []

    def _place(self) -> None:
        ids, workers = self._ids, len(self.crew)
        if not self._shards:
            count, cuts = workers * -(-len(ids) // (workers * _MOST_IDS)), [0]
            for shard in range(1, count):
                at = max(len(ids) * shard // count, cuts[-1] - 1)
                while not len(ends := np.flatnonzero(ids[at : at + _IDS_A_LOOK] < 0)):
                    at += _IDS_A_LOOK
                cuts.append(at + int(ends[0]) + 1)
            self._shards = np.split(ids, cuts[1:])
        hands = self.crew.dealt([len(shard) for shard in self._shards])
        while any(hands):
            turn = [hand.pop() if hand else None for hand in hands]
            self.crew.each([partial(_put, at, ids[:0] if at is None else self._shards[at]) for at in turn], large=True)


class Found(NamedTuple):
    """What the client learns of a shard."""

    ids: int
    checksum: int
    example: list[Key]
    tokenizer: Tokenizer
    are_items: bool


def _read(number: int, shard: Shard, reading: Reading, site: Site, *_: object) -> Found:
    found = read_shard(shard, reading, site.run, get_worker().address)
    summary = Found(len(found.ids), checksum_of(found.ids), found.words[:1], found.tokenizer, found.are_items)
    site.store.add(number, found)
    del found
    return_freed_memory()
    return summary


def _empty(site: Site) -> None:
    site.store = Store(site.run)


def _unspaced(site: Site) -> tuple[list[Key], Longs]:
    """The words that may hide others, and then a blank one that stands for all the rest."""
    words, counts = site.store.tallies.words, site.store.tallies.counts
    chosen = [at for at, word in enumerate(words) if hidden_words(str(word))]
    return [*(words[at] for at in chosen), ""], np.append(counts[chosen], counts.sum() - counts[chosen].sum())


class ReadFiles(Spread):
    """Files that the workers read themselves.

    Attributes:
        found: of each shard that has words.
    """

    def __init__(self, crew: Crew, files: list[Path], reading: Reading) -> None:
        super().__init__(crew)
        self._files, self._reading = files, reading
        self._shards: list[Shard] = []
        self.found: list[Found] = []
        try:
            dumps(reading)
        except Exception as error:
            raise WordvaneError(
                f"Your {spelled('tokenizer')} cannot be sent to the workers ({error}). "
                "Define it at the top of a module that they can import."
            ) from error

    def _place(self) -> None:
        self._shards = self._shards or cut(self._files, self._reading, len(self.crew))
        found = self._read_all(self._reading)
        if len({shard.tokenizer.kind for shard in found}) > 1:
            raise WordvaneError(BOTH_KINDS)
        plain_keys(word for shard in found for word in shard.example)
        if len({shard.tokenizer for shard in found}) > 1:
            found = self._read_all(replace(self._reading, segment=False))
            if segment := self._needs_segmenting(found[0].tokenizer):
                found = self._read_all(replace(self._reading, segment=True))
            self._reading = replace(self._reading, segment=segment)
        if self.found and found != self.found:
            raise WordvaneError("The files of the corpus have changed since this run first read them.")
        self.found = found

    def _read_all(self, reading: Reading) -> list[Found]:
        crew, count = self.crew, len(self._shards)
        crew.each([_empty] * len(crew))
        jobs: dict[Hashable, Job] = {}
        for worker, hand in enumerate(self.crew.dealt([shard.size for shard in self._shards])):
            before: tuple[int, ...] = ()
            for number in sorted(hand):
                jobs[number], before = (
                    Job(worker, partial(_read, number, self._shards[number], reading), before),
                    (number,),
                )

        def report(done: int) -> None:
            if 0 < done < count:
                crew.run.report(Event("Reading", done, count, "shards"))

        return [shard for shard in crew.graph(jobs, range(count), report=report) if shard.ids]

    def _needs_segmenting(self, tokenizer: Tokenizer) -> bool:
        """The shards disagree, so judge the start and the sum of them as one machine would."""
        batches, _ = open_source(self._files, self._reading, self.crew.run.memory)
        head = b""
        while len(head) < HEAD_BYTES and (batch := next(batches, None)):
            head += batch.data if isinstance(batch, Block) else b""
        words, counts = zip(*self.crew.each([_unspaced] * len(self.crew)), strict=True)
        whole = Numbered(np.empty(0, np.int32), np.concatenate(counts), [w for some in words for w in some], tokenizer)
        return starts_unspaced(head, tokenizer) or runs_words_together(whole)
