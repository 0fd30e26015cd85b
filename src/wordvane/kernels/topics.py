"""Expectation and maximisation for documents that are mixtures of topics: PLSA and LDA.

`table` has a row for each word and a column for each topic, with P(word | topic) = table * scales.
Rows are padded to a multiple of LANES, and `scales` is 0 in the padding.
"""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.simd import LINE, Value, add, fma, load, maximum, mul, prefetch, splat, store, total
from wordvane.kernels.target import LANES

# EM shrinks unused weights for ever. Floors keep them, and their products, clear of the slow subnormal numbers.
MIN_SHARE = 1e-9
MIN_COUNT = 1e-9


class Batch(NamedTuple):
    """Documents, and what inference leaves for the update of the topics."""

    documents: Longs  # rows of the matrix
    places: Longs  # where each document's ratios start, and the last one's end
    mixtures: Floats  # P(topic | document): the first guess goes in, and the better one comes out
    factors: Floats  # mixtures * scales, before the last round
    ratios: Floats  # for each entry, its value / P(word | document)
    logs: Array  # for each document, the sum of value * log P(word | document), and of the values


class DocumentTerms(NamedTuple):
    """A CSR matrix of documents by words, with each document's words in rising order."""

    starts: Longs
    words: Ids
    values: Floats


@inline
def _four_words(
    table: Floats, terms: DocumentTerms, at: int, last: int, factors: Floats, sums: Floats
) -> tuple[Value, ...]:
    """Add the rows of four entries to `sums`, each times its ratio. Entries after `last` are ignored."""
    width = table.shape[1]
    at_b, at_c, at_d = np.uint64(min(at + 1, last)), np.uint64(min(at + 2, last)), np.uint64(min(at + 3, last))
    a, b = terms.words[np.uint64(at)] * width, terms.words[at_b] * width
    c, d = terms.words[at_c] * width, terms.words[at_d] * width
    dot_a = dot_b = dot_c = dot_d = splat(0)
    for topic in range(0, width, LANES):
        factor = load(factors, topic)
        dot_a, dot_b = fma(load(table, a + topic), factor, dot_a), fma(load(table, b + topic), factor, dot_b)
        dot_c, dot_d = fma(load(table, c + topic), factor, dot_c), fma(load(table, d + topic), factor, dot_d)
    ratio_a = terms.values[np.uint64(at)] / total(dot_a)
    ratio_b = terms.values[at_b] * np.float32(at + 1 <= last) / total(dot_b)
    ratio_c = terms.values[at_c] * np.float32(at + 2 <= last) / total(dot_c)
    ratio_d = terms.values[at_d] * np.float32(at + 3 <= last) / total(dot_d)
    for topic in range(0, width, LANES):
        held = fma(load(table, a + topic), splat(ratio_a), load(sums, topic))
        held = fma(load(table, b + topic), splat(ratio_b), held)
        held = fma(load(table, c + topic), splat(ratio_c), held)
        store(sums, topic, fma(load(table, d + topic), splat(ratio_d), held))
    return ratio_a, ratio_b, ratio_c, ratio_d


@kernel
def infer(
    table: Floats, scales: Floats, prior: Floats, terms: DocumentTerms, batch: Batch, first: int, stop: int, rounds: int
) -> None:
    """Improve the mixtures of the batch's documents from `first` to `stop`, by rounds of EM with fixed topics."""
    width = table.shape[1]
    for row in range(first, stop):
        start, end = terms.starts[batch.documents[row]], terms.starts[batch.documents[row] + 1]
        mixture, factors, shift = batch.mixtures[row], batch.factors[row], batch.places[row] - start
        for at in range(start, end):
            for topic in range(0, width, LINE):
                prefetch(table, terms.words[at] * width + topic)
        for turn in range(rounds):
            for topic in range(0, width, LANES):
                store(factors, topic, mul(maximum(load(mixture, topic), splat(MIN_SHARE)), load(scales, topic)))
                store(mixture, topic, splat(0))
            for at in range(start, end, 4):
                ratios = _four_words(table, terms, at, end - 1, factors, mixture)
                if turn == rounds - 1:
                    for offset in range(min(4, end - at)):
                        batch.ratios[shift + at + offset] = ratios[offset]
            mass = splat(0)
            for topic in range(0, width, LANES):
                store(mixture, topic, fma(load(mixture, topic), load(factors, topic), load(prior, topic)))
                mass = add(mass, load(mixture, topic))
            scale = splat(1 / max(total(mass), np.float32(MIN_COUNT)))
            for topic in range(0, width, LANES):
                store(mixture, topic, mul(load(mixture, topic), scale))
        logs = values = 0.0
        for at in range(start, end):
            logs += terms.values[at] * np.log(terms.values[at] / batch.ratios[shift + at])
            values += terms.values[at]
        batch.logs[row, 0], batch.logs[row, 1] = logs, values


@kernel
def gather(terms: DocumentTerms, batch: Batch, first: int, stop: int, sums: Floats) -> None:
    """Add to the rows of the words from `first` to `stop`, so that table * sums are their expected counts.

    A row gets its terms in the order of the documents, however the words are divided among threads.
    """
    width = sums.shape[1]
    for row in range(len(batch.documents)):
        start, end = terms.starts[batch.documents[row]], terms.starts[batch.documents[row] + 1]
        shift, high = batch.places[row] - start, end
        while start < high:
            middle = (start + high) >> 1
            start, high = (middle + 1, high) if terms.words[middle] < first else (start, middle)
        while start < end and terms.words[start] < stop:
            ratio, word = splat(batch.ratios[shift + start]), terms.words[start] * width
            coming = terms.words[min(start + 3, end - 1)] * width
            for topic in range(0, width, LANES):
                prefetch(sums, coming + topic)
                store(
                    sums, word + topic, fma(load(batch.factors, row * width + topic), ratio, load(sums, word + topic))
                )
            start += 1


@kernel
def update(table: Floats, sums: Floats, keep: float, gain: float, prior: float, totals: Array) -> None:
    """table = table * (keep + gain * sums) + prior. Clears `sums`, and adds the new columns' sums to `totals`."""
    width = table.shape[1]
    for row in range(len(table)):
        word = row * width
        for topic in range(0, width, LANES):
            growth = fma(load(sums, word + topic), splat(gain), splat(keep))
            value = maximum(fma(load(table, word + topic), growth, splat(prior)), splat(MIN_COUNT))
            store(table, word + topic, value)
            store(sums, word + topic, splat(0))
        for topic in range(width):
            totals[topic] += table[row, topic]
