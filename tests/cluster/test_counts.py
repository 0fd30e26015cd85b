import bz2
import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest

import wordvane
from wordvane import WordvaneError
from wordvane.backends.cluster import ClusterBackend, shards
from wordvane.run import RunOptions
from wordvane.text.options import Reading

RNG = np.random.default_rng(0)
LINES = [" ".join(f"Wé{word}" for word in RNG.zipf(1.3, RNG.integers(30)) % 900) for _ in range(900)]
CHINESE = "我们今天在学校里学习自然语言处理的方法。\n他们明天去北京参加一个重要的会议。\n"


def read_on(client, source, **reading):
    backend = ClusterBackend(client)
    with backend.start(RunOptions(progress=False)) as run:
        return backend.read(source, Reading(**reading), run)


def assert_read_alike(client, source, **reading):
    spread, whole = read_on(client, source, **reading), wordvane.Corpus(source, progress=False, **reading)
    assert not spread.is_local
    for name in ("words", "tokens", "lines", "tokenizer", "reading", "fingerprint"):
        assert getattr(spread, name) == getattr(whole, name), name
    np.testing.assert_array_equal(spread.counts, whole.counts)
    return spread


def assert_same_bits(a, b):
    assert a.nnz
    for part in ("indptr", "indices", "data"):
        assert getattr(a, part).tobytes() == getattr(b, part).tobytes()


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "text.txt"
    path.write_text("\n".join(LINES), encoding="utf-8")
    return path


def test_a_plain_file_is_cut_at_line_ends_and_a_compressed_one_is_not(text, monkeypatch):
    monkeypatch.setattr(shards, "_MOST_BYTES", 10_000)
    data, parts = text.read_bytes(), shards.split_files([text], Reading(), 3)
    assert len(parts) % 3 == 0
    assert max(part.size for part in parts) < 10_300
    assert b"".join(data[part.span.start : part.span.stop] for part in parts) == data
    assert all(data[part.span.start - 1] == ord("\n") for part in parts[1:])
    text.write_bytes(gzip.compress(data))
    assert [part.span for part in shards.split_files([text], Reading(), 3)] == [None]


@pytest.mark.parametrize(
    ("saved", "reading"),
    [
        ({}, {"min_count": 2}),
        ({"encoding": "utf-8-sig", "newline": "\r\n"}, {"tokenizer": "whitespace", "max_words": 50}),
        ({"newline": "\r"}, {"keep_case": True}),
        ({"encoding": "utf-16"}, {"encoding": "utf-16"}),
        ({}, {"unit": "paragraph"}),
        ({}, {"tokenizer": lambda line: line.split("é"), "input_format": "text"}),
    ],
)
def test_one_file_reads_as_on_one_machine(client, text, saved, reading):
    text.write_text("\n".join(LINES), **{"encoding": "utf-8"} | saved)
    assert_read_alike(client, text, **reading)


def test_a_mixed_folder_reads_as_on_one_machine(client, text, monkeypatch):
    folder = text.parent
    monkeypatch.setattr(shards, "_MOST_BYTES", 10_000)
    (folder / "a.txt.bz2").write_bytes(bz2.compress("\n".join(LINES[::-2]).encode()))
    (folder / "b.jsonl").write_text("".join(json.dumps({"text": f"{line}\nmore"}) + "\n" for line in LINES[:200]))
    (folder / "empty.txt").touch()
    for number in range(9):
        (folder / f"z{number}.txt").write_text(f"only here {number} " * 5)
    monkeypatch.chdir(folder)  # which is not the workers' folder
    whole = assert_read_alike(client, ".")
    assert read_on(client, (path for path in sorted(Path().iterdir()))).fingerprint == whole.fingerprint


def test_items_and_events_read_as_on_one_machine(client, tmp_path):
    for number in range(3):
        np.save(tmp_path / f"{number}.npy", RNG.integers(-5, 300, (40, 8)))
        rows = "".join(f"u{user},item{item}\n" for user, item in RNG.integers(40, size=(200, 2)))
        (tmp_path / f"{number}.csv").write_text("user,item\n" + rows)
    assert assert_read_alike(client, str(tmp_path / "*.npy"), pad=-1).reading.min_count == 1
    assert_read_alike(client, str(tmp_path / "*.csv"), group_by="user", column="item")


@pytest.mark.parametrize(("repeats", "segmented"), [(25, False), (120, True)])
def test_shards_that_disagree_about_segmenting_follow_the_whole(client, text, repeats, segmented):
    text.write_text("\n".join(LINES) + "\n" + CHINESE * repeats, encoding="utf-8")
    assert assert_read_alike(client, text).tokenizer.segment == segmented


@pytest.mark.parametrize(
    "content",
    [b"", b"one\ntwo\n" * 50, b"a b c d\ne f g h\n", b"a\nb\n" * 9 + b"a q\n", b"a a\n" * 30]
    + [b"fine text\n" * 500 + bad + b" more\n" for bad in (b"caf\xe9", b"\0")],
    ids=range(7),
)
def test_errors_are_those_of_one_machine(client, text, content):
    text.write_bytes(content)
    with pytest.raises(WordvaneError) as alone:
        wordvane.Corpus(text, progress=False)
    with pytest.raises(WordvaneError, match=f"^{re.escape(str(alone.value))}$"):
        read_on(client, text)


def test_a_file_that_a_worker_cannot_see_is_named(client, text, monkeypatch):
    cut = shards.split_files

    def cut_and_hide(*arguments):
        parts = cut(*arguments)
        text.unlink()
        return parts

    monkeypatch.setattr(shards, "split_files", cut_and_hide)
    with pytest.raises(WordvaneError, match=r"worker tls://127\.0\.0\.1:\d+ cannot see .*text\.txt.*No such file"):
        read_on(client, text)


@pytest.mark.parametrize(
    "options",
    [
        {"window": 10, "weighting": "harmonic"},
        {"window": 3, "weighting": "ramp", "side": "left", "min_count": 1, "memory": 600_000},
        {"window": 500, "weighting": "harmonic", "side": "right"},
    ],
)
def test_counts_have_the_bits_of_one_machines(client, text, options):
    # Only one shard has the long line, which sets the reach of a vast window and with it the unit of the sums.
    text.write_text("\n".join([*LINES, " ".join(LINES[:20])]), encoding="utf-8")
    alone = wordvane.cooccurrences(text, progress=False, **options)
    assert_same_bits(wordvane.cooccurrences(text, cluster=client, progress=False, **options), alone)


@pytest.mark.parametrize("lines", [LINES, [" ".join(LINES)]], ids=["lines", "one line"])
def test_text_in_memory_is_sent(client, lines):
    corpus = wordvane.Corpus(lines, progress=False)
    alone = wordvane.cooccurrences(corpus, progress=False)
    for source in (corpus, (line for line in lines)):
        assert_same_bits(wordvane.cooccurrences(source, cluster=client, progress=False), alone)
