"""The input rows that a fastText classifier averages for a text, in fastText's own order."""

from typing import NamedTuple

import numpy as np

from wordvane.arrays import Bytes, Floats, Ids, Longs
from wordvane.kernels.hashing import following, home
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.simd import LINE, prefetch_to_read

TEXT_END = 0xFF  # UTF-8 never uses this byte
_FNV_START, _FNV_PRIME, _NGRAM_PRIME = 2166136261, 16777619, 116049371
_LINE_END = np.frombuffer(b"</s>", np.uint8)
_LABEL = np.frombuffer(b"__label__", np.uint8)
_PREFETCH_LEAD = 8


class Dictionary(NamedTuple):
    """Entry i is text[starts[i] : starts[i + 1]]. The words come first, and then the labels."""

    text: Bytes
    starts: Longs
    slots: Ids  # a hash table, whose rows are an entry's hash and its number plus 1
    words: int
    buckets: int
    kept: Ids  # in a pruned model, 1 + each bucket's row after the words, or 0; otherwise empty
    word_ngrams: int
    shortest: int  # character n-gram
    longest: int


@inline
def _mix(digest: int, byte: int) -> int:
    """One step of FNV-1a, with fastText's sign extension. Hashes are kept as signed 32-bit values."""
    return np.int64(np.int32((digest ^ np.int64(np.int8(byte))) * _FNV_PRIME))


@inline
def _hash(data: Bytes, start: int, stop: int) -> int:
    digest = _FNV_START
    for at in range(np.uint64(start), np.uint64(stop)):
        digest = _mix(digest, data[at])
    return digest


@inline
def _same(a: Bytes, a_start: int, b: Bytes, b_start: int, length: int) -> bool:
    at = 0
    while at < length and a[np.uint64(a_start + at)] == b[np.uint64(b_start + at)]:
        at += 1
    return at == length


@kernel
def index_entries(dictionary: Dictionary) -> None:
    slots = dictionary.slots
    for entry in range(len(dictionary.starts) - 1):
        digest = _hash(dictionary.text, dictionary.starts[entry], dictionary.starts[entry + 1])
        slot = home(digest, len(slots))
        while slots[slot, 1] != 0:
            slot = following(slot, len(slots))
        slots[slot, 0], slots[slot, 1] = digest, entry + 1


@inline
def _find(dictionary: Dictionary, data: Bytes, start: int, stop: int, digest: int) -> int:
    slots = dictionary.slots
    slot = home(digest, len(slots))
    while slots[slot, 1] != 0:
        if slots[slot, 0] == digest:
            entry = np.uint64(slots[slot, 1] - 1)
            first, end = dictionary.starts[entry], dictionary.starts[entry + np.uint64(1)]
            if end - first == stop - start and _same(data, start, dictionary.text, first, stop - start):
                return np.int64(entry)
        slot = following(slot, len(slots))
    return -1


@inline
def _append(out: Ids, size: int, row: int) -> int:
    if size < len(out):
        out[np.uint64(size)] = row
    return size + 1


@inline
def _append_bucket(dictionary: Dictionary, out: Ids, size: int, bucket: int) -> int:
    row = np.int64(dictionary.kept[bucket]) - 1 if len(dictionary.kept) else np.int64(bucket)
    return _append(out, size, dictionary.words + row) - (row < 0)


@inline
def _append_subwords(dictionary: Dictionary, data: Bytes, start: int, stop: int, out: Ids, size: int) -> int:
    """The character n-grams of <word>, whose brackets stand at start - 1 and at stop."""
    for first in range(start - 1, stop):
        if first >= start and data[np.uint64(first)] & 0xC0 == 0x80:
            continue
        digest, at, length = _FNV_START, first, 0
        while at <= stop and length < dictionary.longest:
            digest = _mix(digest, ord("<") if at < start else ord(">") if at == stop else data[np.uint64(at)])
            at += 1
            if at < stop and data[np.uint64(at)] & 0xC0 == 0x80:
                continue
            length += 1
            if length >= dictionary.shortest and (length > 1 or first >= start):
                size = _append_bucket(dictionary, out, size, np.uint32(digest) % np.uint32(dictionary.buckets))
    return size


@kernel
def list_subwords(dictionary: Dictionary, words: Longs, starts: Longs, out: Ids) -> int:
    """List each of these words' own row and those of its character n-grams. Otherwise as `list_rows`."""
    size = 0
    for place in range(len(words)):
        start, stop = dictionary.starts[words[place]], dictionary.starts[words[place] + 1]
        size = _append(out, size, words[place])
        if stop - start != len(_LINE_END) or not _same(dictionary.text, start, _LINE_END, 0, len(_LINE_END)):
            size = _append_subwords(dictionary, dictionary.text, start, stop, out, size)
        starts[place + 1] = size
    return size


@inline
def _is_space(byte: int) -> bool:
    return byte <= 32 and (byte == 32 or 9 <= byte <= 13 or byte == 0)


@kernel
def list_rows(dictionary: Dictionary, data: Bytes, whole_words: bool, hashes: Longs, starts: Longs, out: Ids) -> int:
    """List the rows of text i in out[starts[i] : starts[i + 1]], while `out` has room. Returns the full size.

    TEXT_END follows each text. With `whole_words`, a known word's row stands for its character n-grams too.
    `hashes` has room for one text's tokens, and one more.
    """
    end_hash = _hash(_LINE_END, 0, len(_LINE_END))
    end_entry = _find(dictionary, _LINE_END, 0, len(_LINE_END), end_hash)
    at = size = 0
    for text in range(len(starts) - 1):
        tokens = 0
        while data[np.uint64(at)] != TEXT_END:
            if _is_space(data[np.uint64(at)]):
                at += 1
                continue
            start, digest = at, _FNV_START
            while not _is_space(data[np.uint64(at)]) and data[np.uint64(at)] != TEXT_END:
                digest = _mix(digest, data[np.uint64(at)])
                at += 1
            if digest == end_hash and at - start == len(_LINE_END) and _same(data, start, _LINE_END, 0, at - start):
                while data[np.uint64(at)] != TEXT_END:  # fastText takes this token for the end of the line
                    at += 1
                break
            entry = _find(dictionary, data, start, at, digest)
            if entry >= dictionary.words or (entry < 0 and _same(data, start, _LABEL, 0, len(_LABEL))):
                continue
            if entry >= 0:
                size = _append(out, size, entry)
            if dictionary.longest and not (whole_words and entry >= 0):
                size = _append_subwords(dictionary, data, start, at, out, size)
            hashes[tokens] = digest
            tokens += 1
        at += 1
        if 0 <= end_entry < dictionary.words:
            size = _append(out, size, end_entry)
        hashes[tokens] = end_hash
        for first in range(tokens):
            combined = np.uint64(hashes[first])
            for last in range(first + 1, min(tokens + 1, first + dictionary.word_ngrams)):
                combined = combined * np.uint64(_NGRAM_PRIME) + np.uint64(hashes[last])
                size = _append_bucket(dictionary, out, size, combined % np.uint64(dictionary.buckets))
        starts[text + 1] = size
    return size


@kernel
def sum_rows(matrix: Floats, rows: Ids, starts: Longs, out: Floats) -> None:
    """Add matrix[rows[starts[i] : starts[i + 1]]] to out[i], one row after another."""
    width = matrix.shape[1]
    for text in range(len(out)):
        for at in range(starts[text], starts[text + 1]):
            coming = rows[np.uint64(min(at + _PREFETCH_LEAD, len(rows) - 1))] * width
            for column in range(0, width, LINE):
                prefetch_to_read(matrix, coming + column)
            row = np.uint64(rows[np.uint64(at)])
            for column in range(width):
                out[text, column] += matrix[row, column]


@kernel
def renumber_rows(rows: Ids, numbers: Ids, known: int, new: Longs) -> int:
    """Number the rows from 1 in order of first use, in place. Lists the rows that are new, and returns how many."""
    size = 0
    for at in range(len(rows)):
        prefetch_to_read(numbers, rows[np.uint64(min(at + 2 * _PREFETCH_LEAD, len(rows) - 1))])
        row = np.uint64(rows[at])
        if not numbers[row]:
            numbers[row], new[size] = known + size + 1, row
            size += 1
        rows[at] = numbers[row]
    return size


@kernel
def decode_rows(codes: Bytes, centroids: Floats, rows: Longs, out: Floats) -> None:
    """Product-quantised rows. centroids[part, code] holds the values of one part, of which the last may be shorter."""
    width = centroids.shape[2]
    for place in range(len(rows)):
        for part in range(codes.shape[1]):
            code = codes[np.uint64(rows[place]), part]
            for column in range(min(width, out.shape[1] - part * width)):
                out[place, np.uint64(part * width + column)] = centroids[part, code, column]


@kernel
def leaf_probabilities(rights: Floats, children: Longs, nodes: Floats, out: Floats) -> None:
    """Hierarchical softmax, from the chance of going right at each inner node. `nodes` is scratch space.

    Leaves are numbered first, and the root is last. fastText adds 1e-5 at each step, which a deep tree shows.
    """
    leaves, extra = out.shape[1], np.float32(1e-5)
    for text in range(len(out)):
        nodes[len(nodes) - 1] = 1
        for inner in range(leaves - 2, -1, -1):
            here, right = nodes[np.uint64(leaves + inner)], rights[text, np.uint64(inner)]
            nodes[np.uint64(children[np.uint64(inner), 0])] = here * (np.float32(1) - right + extra)
            nodes[np.uint64(children[np.uint64(inner), 1])] = here * (right + extra)
        for leaf in range(leaves):
            out[text, leaf] = nodes[leaf]
