"""The vocabulary of shards, by map and reduce.

Each word is added up on the worker that its hash names. The client ranks their counts, and learns the spelling only of
the words that are kept.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from wordvane.arrays import Ids, Longs, sealed
from wordvane.backends.cluster.crew import Crew
from wordvane.backends.cluster.shards import files_of
from wordvane.backends.cluster.site import Site
from wordvane.backends.cluster.store import Tallies
from wordvane.backends.cluster.texts import ReadFiles
from wordvane.errors import WordvaneError
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.options import Reading
from wordvane.text.regrouping import NO_KNOWN_PAIR, with_vocabulary
from wordvane.text.sources import Source
from wordvane.text.tokenizer import Key, Tokenizer, plain_keys

_RARE_EXAMPLES = 2  # for messages
_CRC_POLYNOMIAL = 0xEDB88320


@dataclass
class Merged:
    """A worker's part in the reduction."""

    sent: list[Longs]  # its own words that went to each worker
    words: list[Key]  # those that it adds up
    received: list[Ids]  # which of them came from each worker
    ranks: Ids


class _Numbered(NamedTuple):
    shard: int
    ids: int
    checksum: int
    lines: int
    paired: bool


def _split(workers: int, site: Site) -> list[tuple[list[Key], Longs, Longs]]:
    tallies = site.store.tallies
    words = tallies.words
    hashes = np.fromiter((zlib.crc32(str(word).encode(errors="replace")) for word in words), np.int64, len(words))
    owners = hashes % workers
    sent = [np.flatnonzero(owners == worker) for worker in range(workers)]
    site.merged = Merged(sent, [], [], np.empty(0, np.int32))
    return [(list(map(words.__getitem__, own.tolist())), tallies.counts[own], tallies.firsts[own]) for own in sent]


def _merge(site: Site, parts: Sequence[tuple[list[Key], Longs, Longs]]) -> tuple[Longs, Longs]:
    tallies = Tallies(site.run.memory)
    site.merged.received = [tallies.add(*part) for part in parts]
    site.merged.words = tallies.words
    return tallies.counts, tallies.firsts


def places_in(vocabulary: Sequence[Key], words: Sequence[Key]) -> Ids:
    """Each word's place in the vocabulary, or the size of that."""
    places = dict(zip(vocabulary, range(len(vocabulary)), strict=True))
    return np.fromiter((places.get(word, len(places)) for word in words), np.int32, len(words))


def _look_up(vocabulary: Sequence[Key], site: Site) -> Ids:
    return places_in(vocabulary, site.merged.words)


def _spell(ranks: Ids, below: int, site: Site) -> list[Key]:
    site.merged.ranks = ranks
    return list(map(site.merged.words.__getitem__, np.flatnonzero(ranks < below).tolist()))


def _answer(site: Site) -> list[Ids]:
    return [site.merged.ranks[numbers] for numbers in site.merged.received]


def _number(size: int, site: Site, answers: Sequence[Ids]) -> list[_Numbered]:
    ranks = np.empty(len(site.store.tallies.counts), np.int32)
    for own, answer in zip(site.merged.sent, answers, strict=True):
        ranks[own] = answer
    site.forget("merged")
    found = []
    for shard, pieces in site.store.shards(ranks):
        length = checksum = lines = 0
        paired, last = False, np.zeros(1, bool)
        for ids in pieces:
            length, checksum = length + len(ids), zlib.crc32(ids.data, checksum)
            lines += int(np.count_nonzero(ids < 0))
            if not paired:
                is_word = np.append(last, ids[ids < size] >= 0)
                paired, last = bool((is_word[1:] & is_word[:-1]).any()), is_word[-1:]
        found.append(_Numbered(shard, length, checksum, lines, paired))
    return found


def _times(a: int, b: int) -> int:
    """The product of two polynomials modulo that of CRC-32. The top bit is the lowest power."""
    product = 0
    for bit in reversed(range(32)):
        product ^= b * (a >> bit & 1)
        b = b >> 1 ^ _CRC_POLYNOMIAL * (b & 1)
    return product


def joined_checksum(first: int, second: int, second_bytes: int) -> int:
    """The CRC-32 of two strings of bytes in a row, from that of each."""
    power = 1 << 23  # x to the 8th, which shifts by a byte
    for bit in range(second_bytes.bit_length()):
        first = _times(first, power) if second_bytes >> bit & 1 else first
        power = _times(power, power)
    return first ^ second


class ShardedCorpus(Corpus):
    """A corpus whose ids and rare words stay on the workers. All else is as if one machine had read it."""

    def __init__(self, text: ReadFiles, reading: Reading) -> None:
        self.text, self.reading, run = text, reading, text.crew.run
        run.report(Event("Reading", 0, None, "words"))
        paired, rare = text.crew.surviving(self._reduce)
        self._check(paired)
        self._report(rare, run)

    def _reduce(self, vocabulary: Sequence[Key] | None = None) -> tuple[bool, int]:
        """Returns whether any line has two words of the vocabulary, and the number of rare words."""
        text, crew = self.text, self.text.crew
        text.place()
        workers, are_items = len(crew), all(shard.are_items for shard in text.found)
        self._take(self.reading, are_items=are_items)
        self.tokenizer = text.found[0].tokenizer if text.found else Tokenizer()

        merged = crew.exchange([partial(_split, workers)] * workers, [_merge] * workers)
        edges = np.cumsum([len(counts) for counts, _ in merged])[:-1]
        counts, firsts = map(np.concatenate, zip(*merged, strict=True))
        del merged
        order, ranks = np.lexsort((firsts, -counts)), np.empty(len(counts), np.int32)
        if vocabulary is None:
            size = self._vocabulary_size(counts)
            ranks[order] = np.arange(len(order))
        else:
            size = len(vocabulary)
            ranks = np.concatenate(crew.each([partial(_look_up, vocabulary)] * workers, large=True))
            others = order[ranks[order] == size]
            ranks[others] = size + np.arange(len(others))

        named = size + _RARE_EXAMPLES
        spelt = crew.each([partial(_spell, own, named) for own in np.split(ranks, edges)], large=True)
        words: Any = np.full(named, None, object)
        words[ranks[ranks < named]] = np.array([word for some in spelt for word in some], object)
        kept = np.zeros(size, np.int64)
        kept[ranks[ranks < size]] = counts[ranks < size]
        self.words, self.counts = words[:size].tolist() if vocabulary is None else list(vocabulary), sealed(kept)
        self.rare_words = [word for word in words[size:] if word is not None]

        numbered = crew.exchange([_answer] * workers, [partial(_number, size)] * workers)
        shards, checksum = sorted(shard for some in numbered for shard in some), 0
        for shard in shards:
            checksum = joined_checksum(checksum, shard.checksum, 4 * shard.ids)
        ids, self.lines = sum(shard.ids for shard in shards), sum(shard.lines for shard in shards)
        self.tokens = ids - self.lines
        self.fingerprint = self._fingerprint(ids, checksum)
        return any(shard.paired for shard in shards), int((ranks >= size).sum())


@with_vocabulary.register
def _with_vocabulary(corpus: ShardedCorpus, vocabulary: Sequence[Key], _: Run) -> Corpus:
    plain_keys([*vocabulary, corpus.words[0]])
    result = corpus.draft()
    if not corpus.text.crew.surviving(partial(result._reduce, vocabulary))[0]:
        raise WordvaneError(NO_KNOWN_PAIR)
    return result


def read_corpus(crew: Crew, source: Source, reading: Reading, run: Run) -> Corpus:
    """Files are read by the workers. What only this process can reach is read here, to be sent later."""
    files, source = files_of(source)
    if files is None:
        crew.surviving(lambda: None)  # a cluster that will not do is refused before the reading
        return Corpus.read(source, reading, run)
    return ShardedCorpus(ReadFiles(crew, files, reading), reading)
