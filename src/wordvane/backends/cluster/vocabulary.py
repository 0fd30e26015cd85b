"""Build the vocabulary of a sharded text by map and reduce.

Each word is counted on the worker that its hash selects. The client ranks the counts, and fetches the spelling only of
the words that are kept.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from zlib_ng.zlib_ng import crc32_combine

from wordvane.arrays import Ids, Longs, sealed
from wordvane.backends.cluster.crew import Crew
from wordvane.backends.cluster.shards import FileText, ShardStore, WordCounts, shared_files
from wordvane.backends.cluster.worker import WorkerState
from wordvane.errors import WordvaneError
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.options import Reading
from wordvane.text.regrouping import NO_KNOWN_PAIR, with_vocabulary
from wordvane.text.sources import Source
from wordvane.text.tokenizer import Key, Tokenizer, plain_keys

_RARE_EXAMPLES = 2  # for messages


@dataclass
class _Reduction:
    """A worker's state while the word counts are merged."""

    sent: list[Longs]  # for each worker, which of this one's words went there
    words: list[Key]  # those that are counted here
    received: list[Ids]  # for each worker, which of `words` came from there
    ranks: Ids  # of `words`, in the whole corpus


class _Counts(NamedTuple):
    words: list[Key]
    counts: Longs
    firsts: Longs


class _RankedShard(NamedTuple):
    """A shard's figures under the final ids."""

    shard: int
    ids: int
    checksum: int
    lines: int
    paired: bool  # whether a line has two words of the vocabulary


class _Outcome(NamedTuple):
    paired: bool
    rare_words: int


def _split(workers: int, state: WorkerState) -> list[_Counts]:
    word_counts = state.get(ShardStore).word_counts
    words = word_counts.words
    hashes = np.fromiter((zlib.crc32(str(word).encode(errors="replace")) for word in words), np.int64, len(words))
    owners = hashes % workers
    sent = [np.flatnonzero(owners == worker) for worker in range(workers)]
    state.put(_Reduction(sent, [], [], np.empty(0, np.int32)))
    return [
        _Counts(list(map(words.__getitem__, own.tolist())), word_counts.counts[own], word_counts.firsts[own])
        for own in sent
    ]


def _merge(state: WorkerState, parts: Sequence[_Counts]) -> tuple[Longs, Longs]:
    word_counts, reduction = WordCounts(state.run.memory), state.get(_Reduction)
    reduction.received = [word_counts.add(*part) for part in parts]
    reduction.words = word_counts.words
    return word_counts.counts, word_counts.firsts


def vocabulary_ids(vocabulary: Sequence[Key], words: Sequence[Key]) -> Ids:
    """Each word's index in the vocabulary. A word that is not in it gets the vocabulary's size."""
    places = dict(zip(vocabulary, range(len(vocabulary)), strict=True))
    return np.fromiter((places.get(word, len(places)) for word in words), np.int32, len(words))


def _look_up(vocabulary: Sequence[Key], state: WorkerState) -> Ids:
    return vocabulary_ids(vocabulary, state.get(_Reduction).words)


def _take_ranks(ranks: Ids, below: int, state: WorkerState) -> list[Key]:
    """Keep the ranks of the words that are counted here, and return the words whose rank is below a limit."""
    reduction = state.get(_Reduction)
    reduction.ranks = ranks
    return list(map(reduction.words.__getitem__, np.flatnonzero(ranks < below).tolist()))


def _send_ranks(state: WorkerState) -> list[Ids]:
    reduction = state.get(_Reduction)
    return [reduction.ranks[numbers] for numbers in reduction.received]


def _rank_shards(size: int, state: WorkerState, answers: Sequence[Ids]) -> list[_RankedShard]:
    ranks = np.empty(len(state.get(ShardStore).word_counts.counts), np.int32)
    for own, answer in zip(state.get(_Reduction).sent, answers, strict=True):
        ranks[own] = answer
    state.drop(_Reduction)
    found = []
    for shard, pieces in state.get(ShardStore).shards(ranks):
        length = checksum = lines = 0
        paired, last = False, np.zeros(1, bool)
        for ids in pieces:
            length, checksum = length + len(ids), zlib.crc32(ids.data, checksum)
            lines += int(np.count_nonzero(ids < 0))
            if not paired:
                is_word = np.append(last, ids[ids < size] >= 0)
                paired, last = bool((is_word[1:] & is_word[:-1]).any()), is_word[-1:]
        found.append(_RankedShard(shard, length, checksum, lines, paired))
    return found


class ShardedCorpus(Corpus):
    """A corpus whose ids and rare words stay on the workers. Its other attributes are those of a `Corpus`."""

    def __init__(self, text: FileText, reading: Reading) -> None:
        self.text, self.reading, run = text, reading, text.pool.run
        run.report(Event("Reading", 0, None, "words"))
        outcome = text.pool.with_recovery(self._reduce)
        self._check(outcome.paired)
        self._report(outcome.rare_words, run)

    def _reduce(self, vocabulary: Sequence[Key] | None = None) -> _Outcome:
        """Merge the workers' counts and set this corpus's attributes. Without a vocabulary, choose one by count."""
        text, pool = self.text, self.text.pool
        text.load()
        workers, are_items = len(pool), all(shard.are_items for shard in text.summaries)
        self._take(self.reading, are_items=are_items)
        self.tokenizer = text.summaries[0].tokenizer if text.summaries else Tokenizer()

        merged = pool.all_to_all([partial(_split, workers)] * workers, [_merge] * workers)
        edges = np.cumsum([len(counts) for counts, _ in merged])[:-1]
        counts, firsts = map(np.concatenate, zip(*merged, strict=True))
        del merged
        order, ranks = np.lexsort((firsts, -counts)), np.empty(len(counts), np.int32)
        if vocabulary is None:
            size = self._vocabulary_size(counts)
            ranks[order] = np.arange(len(order))
        else:
            size = len(vocabulary)
            ranks = np.concatenate(pool.run_each([partial(_look_up, vocabulary)] * workers, large=True))
            others = order[ranks[order] == size]
            ranks[others] = size + np.arange(len(others))

        named = size + _RARE_EXAMPLES
        spelt = pool.run_each([partial(_take_ranks, own, named) for own in np.split(ranks, edges)], large=True)
        words: Any = np.full(named, None, object)
        words[ranks[ranks < named]] = np.array([word for some in spelt for word in some], object)
        kept = np.zeros(size, np.int64)
        kept[ranks[ranks < size]] = counts[ranks < size]
        self.words, self.counts = words[:size].tolist() if vocabulary is None else list(vocabulary), sealed(kept)
        self.rare_words = [word for word in words[size:] if word is not None]

        numbered = pool.all_to_all([_send_ranks] * workers, [partial(_rank_shards, size)] * workers)
        shards, checksum = sorted(shard for some in numbered for shard in some), 0
        for shard in shards:
            checksum = crc32_combine(checksum, shard.checksum, 4 * shard.ids)
        ids, self.lines = sum(shard.ids for shard in shards), sum(shard.lines for shard in shards)
        self.tokens = ids - self.lines
        self.fingerprint = self._fingerprint(ids, checksum)
        return _Outcome(any(shard.paired for shard in shards), int((ranks >= size).sum()))


@with_vocabulary.register
def _with_vocabulary(corpus: ShardedCorpus, vocabulary: Sequence[Key], _: Run) -> Corpus:
    plain_keys([*vocabulary, corpus.words[0]])
    result = corpus.draft()
    if not corpus.text.pool.with_recovery(partial(result._reduce, vocabulary)).paired:
        raise WordvaneError(NO_KNOWN_PAIR)
    return result


def read_corpus(pool: Crew, source: Source, reading: Reading, run: Run) -> Corpus:
    """Have the workers read the files. A source that only this process can reach is read here, and sent later."""
    files, source = shared_files(source)
    if files is None:
        pool.with_recovery(lambda: None)  # refuses an unusable cluster before the reading
        return Corpus.read(source, reading, run)
    return ShardedCorpus(FileText(pool, files, reading), reading)
