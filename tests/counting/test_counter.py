import tempfile
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import planted_lines

import wordvane
from wordvane.run import RunOptions
from wordvane.text.cooccurrence import Counter


def read(lines, **options):
    return wordvane.Corpus(lines, **{"min_count": 1, "progress": False, **options})


def count(corpus, **options):
    return wordvane.cooccurrences(corpus, **{"progress": False, **options})


def by_hand(lines, words, window, side, weighting):
    index = {word: at for at, word in enumerate(words)}
    left = np.zeros((len(words), len(words)))
    for line in lines:
        ids = np.array([index[word] for word in line if word in index], int)
        for d in range(1, window + 1):
            np.add.at(left, (ids[d:], ids[:-d]), {"flat": 1, "harmonic": 1 / d, "ramp": window - d + 1}[weighting])
    return {"left": left, "right": left.T, "both": left + left.T}[side]


def assert_same_bits(a, b):
    for part in ("indptr", "indices", "data"):
        assert getattr(a, part).tobytes() == getattr(b, part).tobytes()


@pytest.fixture(scope="module")
def zipf():
    """Over 4,096 words, so that both levels of the tally's bits are in use."""
    ids = np.random.default_rng(0).zipf(1.2, (300, 100)) % 9000
    return [[f"w{word}" for word in line] for line in ids]


@given(
    lengths=st.lists(st.sampled_from([0, 1, 2, 3, 20, 700]), max_size=8),
    window=st.sampled_from([1, 2, 5, 40]),
    side=st.sampled_from(["left", "right", "both"]),
    weighting=st.sampled_from(["flat", "harmonic", "ramp"]),
    min_count=st.sampled_from([1, 4]),
    memory=st.sampled_from([1, 20_000, None]),
    threads=st.sampled_from([1, 3]),
)
def test_counts_equal_a_plain_count(lengths, window, side, weighting, min_count, memory, threads):
    rng = np.random.default_rng(lengths)
    lines = [[f"w{word}" for word in rng.zipf(1.3, length) % 200] for length in lengths] + [["a", "b"] * 4]
    corpus = read(lines, min_count=min_count)
    matrix = count(corpus, window=window, side=side, weighting=weighting, memory=memory, threads=threads)
    expected = by_hand(lines, corpus.words, window, side, weighting)
    np.testing.assert_allclose(matrix.toarray(), expected, rtol=1e-9 if weighting == "harmonic" else 0)
    np.testing.assert_array_equal(matrix.indices, np.nonzero(expected)[1])


def test_counts_equal_stanfords(data):
    folder = data / "formats"
    corpus = read(folder / "corpus.txt", tokenizer="whitespace")
    lines = (folder / "glove_c" / "vocab.txt").read_text(encoding="utf-8").split("\n")[:-1]
    ours = np.array([corpus.words.index(line.rpartition(" ")[0]) for line in lines])
    records = np.fromfile(folder / "glove_c" / "cooccurrence.bin", "<i4,<i4,<f8")
    matrix = count(corpus, window=2, weighting="harmonic")
    assert matrix.nnz == len(records) == 97
    values = matrix[ours[records["f0"] - 1], ours[records["f1"] - 1]]
    np.testing.assert_array_equal(values[1:], records["f2"][1:])
    # Stanford's merge reads its first record twice when its overflow file is empty, as here. That cell is
    # (the, the), from the one "the cat the": 1/2 in each direction.
    assert (values[0], records["f2"][0]) == (1, 2)
    assert matrix.sum() == 2 * ((corpus.tokens - corpus.lines) + (corpus.tokens - 2 * corpus.lines) / 2)


@pytest.mark.parametrize(("side", "cells"), [("left", [[0, 0], [1, 0]]), ("right", [[0, 1], [0, 0]])])
def test_left_means_that_the_context_stands_before_the_word(side, cells):
    corpus = read(["a b"])
    assert corpus.words == ["a", "b"]
    assert count(corpus, side=side).toarray().tolist() == cells


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_windows_stop_at_line_ends(tmp_path, newline):
    (tmp_path / "text.txt").write_bytes(b"a b" + newline + b"c d")
    rows, columns = count(tmp_path / "text.txt", min_count=1).nonzero()
    assert list(zip(rows, columns, strict=True)) == [(0, 1), (1, 0), (2, 3), (3, 2)]


@pytest.mark.parametrize(("threads", "memory"), [(2, None), (7, "2MB"), (1, "200kB")])
def test_threads_and_spills_change_no_bit(zipf, threads, memory):
    corpus = read(zipf)
    assert len(corpus.words) > 4096
    expected = count(corpus, weighting="harmonic", threads=1)
    assert (expected != expected.T).nnz == 0
    assert_same_bits(count(corpus, weighting="harmonic", threads=threads, memory=memory), expected)


def test_a_hundred_spills_share_one_file_and_leave_nothing(tmp_path, monkeypatch):
    corpus, files, create = read(planted_lines(lines=2500)), [], tempfile.TemporaryFile
    assert len(corpus.ids) > 100 * 256
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **where: files.append(create(**where)) or files[-1])
    spilled = count(corpus, memory=1, temp_dir=tmp_path)
    assert len(files) == 4  # a trial of the folder, the parts, and the result's columns and values
    assert all(file.closed for file in files)
    assert not list(tmp_path.iterdir())
    assert_same_bits(spilled, count(corpus))
    assert len(files) == 4


def test_an_interruption_closes_the_spill(planted, monkeypatch):
    files, create = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **where: files.append(create(**where)) or files[-1])

    def interrupt(event):
        if event.stage == "Counting" and event.done > event.total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        count(read(planted), memory=1, progress=interrupt)
    assert [file.closed for file in files] == [True]


def test_a_temporary_folder_that_fails_is_named(planted, monkeypatch):
    def full(**_):
        raise OSError(28, "No space left on device")

    corpus = read(planted)
    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(wordvane.WordvaneError, match=r"--temp-dir.*No space"):
        count(corpus, memory=1)


def peak_bytes(corpus, **options):
    count(read(planted_lines(lines=50)), memory=1)  # compile first
    tracemalloc.start()
    try:
        count(corpus, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_follows_the_data():
    assert peak_bytes(read(["a b c d e f g h i j"]), memory="4GB") < 1e6


def test_memory_stays_within_the_budget(zipf):
    corpus = read(zipf * 8)
    assert peak_bytes(corpus, window=10, memory="2MB") < 2e6 < peak_bytes(corpus, window=10) / 4


def test_a_sum_beyond_32_bits_is_exact():
    repeats, window = 3000, 2000
    matrix = count(read([["a"] * repeats, ["b", "c"]]), window=window, weighting="ramp")
    assert matrix[0, 0] == sum(2 * (repeats - d) * (window - d + 1) for d in range(1, window + 1)) > 2**32


def test_a_window_beyond_the_lines_costs_no_more_than_they_do(planted):
    with RunOptions(progress=False).start() as run:
        vast, whole = (Counter(read(planted), run, window=w, side="both", weighting="flat") for w in (10_000, 11))
    np.testing.assert_array_equal(vast.pairs, whole.pairs)


def test_bands_cover_every_row_once(zipf):
    corpus = read(zipf)
    with RunOptions(memory="1MB", progress=False).start() as run:
        bands = Counter(corpus, run, window=5, side="both", weighting="flat").consecutive_bands()
    assert len(bands) > 10
    assert [row for band in bands for row in band] == list(range(len(corpus.words)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"window": 0}, "at least 1"),
        ({"side": "before"}, "'left' or 'right' or 'both'"),
        ({"weighting": "linear"}, "'flat' or 'harmonic' or 'ramp'"),
        ({"dim": 5}, "no option dim"),
        ({"min_count": 2}, "already read"),
    ],
)
def test_a_wrong_option_is_refused(options, cause):
    with pytest.raises(wordvane.WordvaneError, match=cause):
        count(read(["a b"]), **options)


def test_a_corpus_with_no_pairs_is_refused():
    with pytest.raises(wordvane.WordvaneError, match="none occur together"):
        count(["a x", "a y", "b z", "b w"], min_count=2)
