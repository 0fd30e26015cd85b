"""Build the vocabulary of a sharded text by map and reduce.

Each word is counted on the worker that its hash selects. The client ranks the counts, and fetches the spelling only of
the words that are kept.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from zlib_ng.zlib_ng import crc32_combine

from wordvane.arrays import Ids, Longs
from wordvane.backends.cluster.pool import WorkerPool
from wordvane.backends.cluster.shards import FileText, ShardStore, WordCounts, shared_files
from wordvane.backends.cluster.worker import WorkerState
from wordvane.progress import Event
from wordvane.text.corpus import (
    Corpus,
    CorpusData,
    RemoteIds,
    check_trainable,
    read_corpus,
    report_vocabulary,
    vocabulary_size,
    with_min_count,
)
from wordvane.text.options import Reading
from wordvane.text.sources import Source
from wordvane.text.tokenizer import Key, Tokenizer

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
    """Each word's index in the vocabulary, or the vocabulary's size. 7 and "7" are one word."""
    places = dict(zip(map(str, vocabulary), range(len(vocabulary)), strict=True))
    return np.fromiter((places.get(word, len(places)) for word in map(str, words)), np.int32, len(words))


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


@dataclass(frozen=True)
class ShardedIds(RemoteIds):
    """The ids of a text that the workers have read. Its rare words stay there too, and `rare_words` counts them."""

    text: FileText
    length: int
    checksum: int
    rare_words: int

    def with_vocabulary(self, corpus: Corpus, vocabulary: Sequence[Key]) -> Corpus:
        return self.text.pool.with_recovery(partial(_reduce, self.text, corpus.reading, vocabulary))


def _reduce(text: FileText, reading: Reading, vocabulary: Sequence[Key] | None = None) -> Corpus:
    """Merge the workers' counts into a corpus. Without a vocabulary, choose one by count."""
    text.load()
    pool, workers = text.pool, len(text.pool)
    are_items = bool(text.summaries) and all(shard.are_items for shard in text.summaries)
    reading = with_min_count(reading, are_items=are_items)
    tokenizer = replace(text.summaries[0].tokenizer, items=are_items) if text.summaries else Tokenizer()

    merged = pool.all_to_all([partial(_split, workers)] * workers, [_merge] * workers)
    edges = np.cumsum([len(counts) for counts, _ in merged])[:-1]
    counts, firsts = map(np.concatenate, zip(*merged, strict=True))
    del merged
    order, ranks = np.lexsort((firsts, -counts)), np.empty(len(counts), np.int32)
    if vocabulary is None:
        size = vocabulary_size(counts, reading)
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
    kept = np.zeros(named, np.int64)
    kept[ranks[ranks < named]] = counts[ranks < named]
    examples = [word for word in words[size:] if word is not None]

    numbered = pool.all_to_all([_send_ranks] * workers, [partial(_rank_shards, size)] * workers)
    shards, checksum = sorted(shard for some in numbered for shard in some), 0
    for shard in shards:
        checksum = crc32_combine(checksum, shard.checksum, 4 * shard.ids)
    data = CorpusData(
        words=words[:size].tolist() if vocabulary is None else list(vocabulary),
        counts=kept[:size],
        rare_words=examples,
        rare_counts=kept[size : size + len(examples)],
        stream=ShardedIds(text, sum(shard.ids for shard in shards), checksum, int((ranks >= size).sum())),
        lines=sum(shard.lines for shard in shards),
        has_pairs=any(shard.paired for shard in shards),
        empty_records=np.zeros(0, np.int64),
        reading=reading,
        tokenizer=tokenizer,
    )
    return Corpus(data)


def read_on_workers(pool: WorkerPool, source: Source, reading: Reading, *, check: bool = True) -> Corpus:
    """Have the workers read the files. A source that only this process can reach is read here, and sent later."""
    files, source = (None, source) if reading.graph else shared_files(source)  # a walk needs the whole graph
    if files is None:
        pool.with_recovery(lambda: None)  # refuses an unusable cluster before the reading
        return read_corpus(source, reading, pool.run, check=check)
    text = FileText(pool, files, reading)
    pool.run.report(Event("Reading", 0, None, "words"))
    corpus = pool.with_recovery(partial(_reduce, text, reading))
    if check:
        check_trainable(corpus)
    assert isinstance(corpus.stream, ShardedIds)
    report_vocabulary(corpus, corpus.stream.rare_words, pool.run)
    return corpus
