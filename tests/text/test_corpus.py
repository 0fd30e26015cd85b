"""Counts, the vocabulary, memory, and the kernels against the plain tokenizer."""

import itertools
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordvane
from wordvane import Corpus, WordvaneError
from wordvane.kernels.stream import count_and_tidy
from wordvane.text import encoder, files, sources, stream
from wordvane.text.tokenizer import Tokenizer

LINES = [["a", "b", "c"], ["b", "c"], ["c", "d"]]
TEXTS = [" ".join(line) for line in LINES]


def corpus(source, **options):
    return Corpus(source, **{"progress": False, **options})


def test_attributes():
    found = corpus(["b a c\nc", "", "c b"], min_count=2)
    assert (found.words, found.counts.tolist()) == (["c", "b"], [3, 2])
    assert (found.rare_words, found.rare_counts.tolist()) == (["a"], [1])
    assert found.ids.tolist() == [1, 2, 0, -1, 0, -2, 0, 1, -2]
    assert (found.tokens, found.lines, found.reading.min_count) == (6, 3, 2)
    assert corpus(["a b"] * 5 + ["a c"] * 4).reading.min_count == 5


def refilled(lines):
    held = []
    for line in lines:
        held[:] = line
        yield held


@pytest.mark.parametrize(
    "make",
    [
        lambda: TEXTS,
        lambda: iter(TEXTS),
        lambda: np.array(TEXTS),
        lambda: iter(LINES),
        lambda: [(), None, *map(tuple, LINES)],
        lambda: ((word for word in line) for line in LINES),
        lambda: map(np.array, LINES),
        lambda: refilled(LINES),
    ],
)
def test_any_iterable(read_lines, make):
    lines = read_lines(make())
    assert lines == LINES
    assert {type(word) for line in lines for word in line} == {str}


def test_tokens_are_taken_as_they_are(read_lines):
    lines = [["New York", "\n", "", "Essen", "essen"]]
    assert read_lines(lines) == lines


@given(
    st.lists(
        st.lists(st.lists(st.sampled_from('a\0\1"\n\ud83d\ude00é'), max_size=3).map("".join), min_size=1), max_size=4
    )
)
def test_any_string_is_a_token(read_lines, drawn):
    lines = [["x", "y"], *drawn]
    assert read_lines(lines) == lines


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (7, "not int"),
        (b"a b", "not bytes"),
        ({"a": "b c"}, "not dict"),
        ([b"a b"], "list of tokens"),
        (["a b", ["c"]], "Item 2"),
        ([["a", "b"], "c d"], "Line 2"),
        ([["a", ["b"]]], "all strings or all integers"),
        ([["a", None]], "all strings or all integers"),
        (iter([]), "used up"),
        (["", "?!"], "no words"),
        ([["the cat sat"]] * 10, "two tokens"),
        (["a a a a a"], "one distinct word"),
        (["a b c"], "No word occurs 5 times"),
        ([f"{'ab'[at % 2]} w{at}" for at in range(20)], "two words of the vocabulary"),
    ],
)
def test_what_cannot_be_a_corpus(source, message):
    with pytest.raises(WordvaneError, match=message):
        corpus(source)


@pytest.mark.parametrize("threads", [1, 2])
def test_an_error_in_the_source_reaches_the_caller(threads):
    def failing():
        yield from ["a b " * 100_000] * 3
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        corpus(failing(), threads=threads)


def test_max_words_keeps_exactly_the_commonest():
    found = corpus([[f"w{count}"] * count + ["w10"] for count in range(1, 10)] + [["w10"]], min_count=1, max_words=3)
    assert dict(zip(found.words, found.counts.tolist(), strict=True)) == {"w10": 10, "w9": 9, "w8": 8}
    assert corpus(["d c b a"], min_count=1, max_words=2).words == ["d", "c"]


def test_counts_have_64_bits():
    counts = np.array([3_000_000_000], np.int64)
    count_and_tidy(np.zeros(2, np.int32), 0, counts, np.empty(3, np.int32), np.empty(2, np.int64))
    assert counts[0] == 3_000_000_002


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_a_long_line_keeps_every_token(write, threads):
    lines = [["a", "b"] * 150_000 + ["x", "y"] * 50, ["c", "d"], ["e" * 600_000, "f"]]
    path = write("a.txt", "\n".join(map(" ".join, lines)))
    from_file, from_lists = (corpus(source, min_count=1, threads=threads) for source in (path, lines))
    assert dict(zip(from_file.words, from_file.counts, strict=True)) == Counter(itertools.chain(*lines))
    assert (from_file.lines, from_file.fingerprint) == (3, from_lists.fingerprint)


def test_spilling_changes_nothing_and_leaves_nothing(planted_file, tmp_path):
    spilled = corpus(planted_file, memory=100_000, temp_dir=tmp_path)
    assert spilled.fingerprint == corpus(planted_file).fingerprint
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_spilled_stream_does_not_stay_in_memory(tmp_path):
    walks = np.random.default_rng(0).integers(1000, size=(4000, 1000), dtype=np.int16)
    options = {"memory": "8MB", "temp_dir": tmp_path, "progress": False}
    found = corpus(walks, **options)
    joined = wordvane.join_phrases(["a b c " * 1000] * 1000, phrase_passes=1, **options)
    assert found.fingerprint == corpus(walks).fingerprint
    wordvane.word_documents(found, progress=False)
    mapped = re.findall(rf"{re.escape(str(tmp_path))}.*?Rss: +(\d+)", Path("/proc/self/smaps").read_text(), re.DOTALL)
    assert len(mapped) == 2
    assert 1024 * sum(map(int, mapped)) < (found.ids.nbytes + joined.ids.nbytes) / 10


def test_only_a_corpus_that_spills_needs_a_temporary_folder(planted, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert corpus(planted).lines == len(planted)
    with pytest.raises(WordvaneError, match="--temp-dir"):
        corpus(planted, memory=100_000)


@pytest.mark.parametrize("line", ["w{0} x{0}".format, lambda at: [f"w{at}", "x"], lambda at: [at, -at]])
def test_endless_new_words_stop_at_the_memory_limit(line):
    with pytest.raises(WordvaneError, match=r"distinct words.*--memory"):
        corpus(map(line, itertools.count()), memory="1MB")


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("limit", ["MOST_PIECES", "MOST_PIECE_BYTES", None])
def test_the_table_of_pieces_grows_and_restarts(read_lines, monkeypatch, limit, threads):
    numbers = np.random.default_rng(0).integers(30_000, size=(600, 50)).tolist()
    # Long pieces that differ only in the middle have the same first and last bytes.
    lines = [[f"w{number}" if number % 2 else f"same_start{number}same_ending" for number in row] for row in numbers]
    monkeypatch.setattr(sources, "BLOCK_BYTES", 30_000)
    monkeypatch.setattr(encoder, "LEAST_BYTES", 1)
    if limit:
        monkeypatch.setattr(encoder, limit, 3000)
    assert read_lines(map(" ".join, lines), threads=threads) == lines


FRAGMENTS = [
    *"aAb1 \t\n\r\v\f.,'-_:=/^\u0338\u3002\u200bé\u0301\u2019\u00ad\u00a0\u2028Σßİ\x1c\x85𐐀",
    "हिन्दी",
    "\r\n",
    "abcdefg",
    "abcdefgh" * 2,
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join)


def plainly(text, tokenizer):
    return [words for line in text.replace("\r", "\n").split("\n") if (words := tokenizer.split(line))]


@given(
    st.lists(texts, max_size=4),
    st.sampled_from([Tokenizer("words"), Tokenizer("words", keep_case=True), Tokenizer("whitespace")]),
    st.integers(3, 50),
    st.sampled_from([1, 2, 5]),
    st.sampled_from([2, 1000]),
)
def test_the_kernels_agree_with_the_plain_tokenizer(read, write, drawn, tokenizer, block, threads, most_pieces):
    drawn = ["x y", *drawn]
    path = write("a.txt", "\n".join(drawn))
    options = {"tokenizer": tokenizer.kind, "keep_case": tokenizer.keep_case, "threads": threads}
    documents = [lines for text in drawn if (lines := plainly(text, tokenizer))]
    with pytest.MonkeyPatch.context() as patch:
        for module in (files, sources):
            patch.setattr(module, "BLOCK_BYTES", block)
        patch.setattr(encoder, "LEAST_BYTES", block)
        patch.setattr(encoder, "MOST_BYTES", block)
        patch.setattr(encoder, "MOST_PIECES", most_pieces)
        patch.setattr(stream, "PART_IDS", 64)
        assert read(drawn, **options) == documents
        if tokenizer.kind == "words":  # the user's function is not called for a line of no-break spaces
            assert read(drawn, tokenizer=tokenizer.split) == documents
        assert read(path, input_format="text", **options) == [[line] for lines in documents for line in lines]


@pytest.mark.parametrize("threads", [1, 3])
def test_renumbering_in_parts(planted, read_lines, monkeypatch, threads):
    monkeypatch.setattr(stream, "PART_IDS", 200)
    assert read_lines(planted, threads=threads) == planted
    assert corpus(planted, threads=threads).lines == len(planted)


@pytest.mark.parametrize("name", ["de_fontane_irrungen_wirrungen.txt", "ru_pushkin_kapitanskaya_dochka.txt"])
def test_exact_counts_of_real_books(data, name):
    found = corpus(data / "raw" / name, min_count=1)
    words = Tokenizer("words").split((data / "raw" / name).read_text("utf-8-sig"))
    assert list(zip(found.words, found.counts, strict=True)) == Counter(words).most_common()
