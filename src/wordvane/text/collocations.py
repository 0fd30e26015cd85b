"""Find phrases in a corpus's id stream, and join them."""

import itertools
from collections.abc import Iterable

import numpy as np

from wordvane.arrays import Array, Ids, Longs, sealed
from wordvane.errors import WordvaneError
from wordvane.kernels.stream import collect_pairs, join_pairs
from wordvane.progress import Event
from wordvane.run import Run
from wordvane.text.corpus import Corpus, check_trainable, ranked_corpus
from wordvane.text.numbering import Numbered
from wordvane.text.phrases import JOINER, PhraseOptions, Phrases, pair_sieve
from wordvane.text.stream import StreamWriter, parts, release
from wordvane.text.tokenizer import Key

ScoredPairs = dict[tuple[Key, Key], float]

_IDS_A_BLOCK = 1 << 20
_PAIRS_A_PART = 1 << 22


class _Stream:
    """A corpus between passes. New words are appended, so ids stay valid and are ranked only at the end."""

    def __init__(self, corpus: Corpus, run: Run) -> None:
        if not isinstance(corpus.words[0], str):
            raise WordvaneError("Phrases join words with an underscore, so they cannot apply to integer items.")
        if corpus.phrases:
            raise WordvaneError("This corpus has its phrases joined already.")
        self.corpus, self.run, self.words = corpus, run, corpus.words + corpus.rare_words
        self.index = dict(zip(self.words, range(len(self.words)), strict=True))
        self.ids: Ids = corpus.ids
        self.counts: Longs = np.concatenate([corpus.counts, corpus.rare_counts])

    def find(self, phrasing: PhraseOptions) -> ScoredPairs:
        """Count the pairs by sorting them, in parts by their first word, so that memory stays bounded."""
        least, total = self.corpus.reading.min_count or 1, float(self.counts.sum())
        size, before = int(np.flatnonzero(self.counts >= least).max(initial=0)) + 1, np.append(0, self.counts).cumsum()
        # Each part scans the whole stream, so a long one gets larger parts, as far as the memory allows.
        part = min(
            max(_PAIRS_A_PART, len(self.ids) // (8 * self.run.threads)), self.run.memory // 16 // self.run.threads + 1
        )
        edges = np.unique([*np.searchsorted(before[:size], np.arange(0, before[size], part)), size]).tolist()

        def score(span: tuple[int, int]) -> tuple[Longs, Array]:
            keys, found = np.empty(before[span[1]] - before[span[0]] + 1, np.int64), 0
            for ids in parts(self.ids, overlap=1):
                found += collect_pairs(ids, *span, size, keys[found:])
            keys = keys[:found]
            keys.sort()
            # A run of n equal keys has n - least + 1 places that equal the key least - 1 further on.
            tail = keys[least - 1 :]
            keys, surplus = np.unique(tail[tail == keys[: len(tail)]], return_counts=True)
            pairs = surplus + (least - 1)
            expected = self.counts[keys >> 32] / total * self.counts[keys & 0xFFFFFFFF]
            if phrasing.phrase_score == "npmi":
                scores = np.log(pairs / expected) / np.log(total / pairs)
            else:
                scores = (pairs - least) / expected
            return keys[scores > phrasing.threshold], scores[scores > phrasing.threshold]

        return {
            (self.words[key >> 32], self.words[key & 0xFFFFFFFF]): value
            for keys, scores in self.run.map(score, itertools.pairwise(edges))
            for key, value in zip(keys.tolist(), scores.tolist(), strict=True)
        }

    def join(self, pairs: Iterable[tuple[Key, Key]]) -> None:
        index = self.index
        by_key = {index[a] << 32 | index[b]: f"{a}{JOINER}{b}" for a, b in pairs if a in index and b in index}
        keys = np.array(sorted(by_key), np.int64)
        joined = np.array([index.setdefault(by_key[key], len(index)) for key in keys.tolist()], np.int32)
        self.words = list(index)
        sieve = pair_sieve(keys)
        writer, out, at = StreamWriter(self.run), np.empty(_IDS_A_BLOCK, np.int32), 0
        while at < len(self.ids):
            start, stop = at, min(at + _IDS_A_BLOCK, len(self.ids))
            size, at = join_pairs(self.ids, start, stop, sieve, keys, joined, out)
            release(self.ids[start:stop])
            writer.append(out[:size], len(index))
        self.writable, self.counts = writer.finish()
        self.ids = sealed(self.writable)

    def finish(self, phrases: Phrases) -> Corpus:
        old = self.corpus
        text = Numbered(self.writable, self.counts, self.words, old.tokenizer, empty_records=old.empty_records)
        return ranked_corpus(text, old.reading, self.run, phrases)


def find_phrases(corpus: Corpus, phrasing: PhraseOptions, run: Run) -> Corpus:
    """The corpus with its phrases joined, and listed in `phrases`. A pair must occur `min_count` times."""
    stream, passes, total = _Stream(corpus, run), list[ScoredPairs](), phrasing.phrase_passes * corpus.tokens
    run.report(Event("Phrases", 0, total, "words"))
    for done in range(1, phrasing.phrase_passes + 1):
        passes.append(stream.find(phrasing))
        stream.join(passes[-1])
        run.report(Event("Phrases", done * corpus.tokens, total, "words", f"{sum(map(len, passes)):,} found"))
    joined = stream.finish(Phrases.of(passes))
    check_trainable(joined)
    return joined


def apply_phrases(corpus: Corpus, phrases: Phrases, run: Run) -> Corpus:
    """The corpus with another corpus's phrases joined."""
    stream = _Stream(corpus, run)
    for pairs in phrases.passes:
        stream.join(pairs)
    return stream.finish(phrases)
