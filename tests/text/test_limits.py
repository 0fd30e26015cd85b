"""What reading has to hold whole is limited, and real text stays far inside the limits."""

import base64
import gzip
import itertools
import subprocess
import sys

import numpy as np
import openpyxl
import pytest

import wordvane
from wordvane import WordvaneError
from wordvane.text import encoder, files, limits
from wordvane.text.options import Reading
from wordvane.text.records import read_records
from wordvane.text.tables import workbook

# The name, how the content starts, what it then repeats, and the cause that the message gives.
ENDLESS = [
    ("a.txt", b"", b"a", "without a space"),
    ("a.txt", b"x y ", b"a-", "without a space"),
    ("a.csv", b"id,text\n1,", b"a ", "has not ended"),
    ("a.csv", b"id,text\n1,", b",", "has not ended"),
    ("a.csv", b'id,text\n1,one two\n2,"', b"a b\n", "never closed"),
    ("a.csv", b'id,text\n1,one two\n2,"', b",,,\n", "millions of cells"),
    ("a.jsonl", b'{"text": "', b"a ", "has not ended"),
    ("a.json", b'[{"text": "', b"a b ", "has not ended"),
    ("a.json", b"[[", b"[],", "millions of cells"),
    ("a.json", b"[", b"[", "nested more than"),
    ("a.html", b"", b"a b ", "has not ended"),
    ("a.html", b"", b"<p>", "millions of tags"),
    ("a.xml", b"<mediawiki><page>", b"<a>", "millions of tags"),
    ("a.conllu", b"", b"2\ta" + b"\t_" * 8 + b"\n", "millions of cells"),
    ("wiki_00", b'<doc id="1" url="u" title="t">\n', b"a\n", "millions of cells"),
]


def bomb(folder, name, start, repeated, member_bytes, members):
    path = folder / f"{name}.gz"
    path.write_bytes(gzip.compress(start) + gzip.compress(repeated * (member_bytes // len(repeated))) * members)
    return path


@pytest.fixture
def small_limits(monkeypatch):
    for module, name, value in [
        (files, "BLOCK_BYTES", 1000),
        (encoder, "LEAST_BYTES", 1000),
        (encoder, "MOST_BYTES", 1000),
        (limits, "MOST_TOKEN_BYTES", 5000),
        (limits, "MOST_RECORD_BYTES", 40_000),
        (limits, "MOST_CELLS", 5000),
    ]:
        monkeypatch.setattr(module, name, value)


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize(("name", "start", "repeated", "cause"), ENDLESS)
def test_an_endless_word_line_or_cell_is_refused(read, tmp_path, name, start, repeated, cause):
    with pytest.raises(WordvaneError, match=cause):
        read(bomb(tmp_path, name, start, repeated, 10_000, 20))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
@pytest.mark.parametrize(("name", "start", "repeated", "cause"), ENDLESS)
def test_the_command_refuses_20_gigabytes_of_it_in_little_memory(tmp_path, name, start, repeated, cause):
    path = bomb(tmp_path, name, start, repeated, 1 << 22, 5000)
    script = 'ulimit -v 2500000 && OPENBLAS_NUM_THREADS=1 exec "$0" -m wordvane train "$1" -o "$2" --threads 2'
    command = ["sh", "-c", script, sys.executable, path, tmp_path / "model"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode
    assert cause in done.stderr


@pytest.mark.usefixtures("small_limits")
def test_only_what_needs_whole_records_limits_them(read_lines, write):
    line, wrapped = write("a.txt", "a b " * 20_000), write("a.txt", "a b\n" * 20_000)
    assert read_lines(line) == read_lines(wrapped, unit="file") == [["a", "b"] * 20_000]
    for attempt in (
        lambda: read_lines(line, tokenizer=str.split),
        lambda: read_lines(wrapped, unit="paragraph"),
        lambda: list(read_records([line], Reading())),
        lambda: list(read_records([wrapped], Reading(unit="file"))),
    ):
        with pytest.raises(WordvaneError, match=r"starts 'a b.* has not ended"):
            attempt()


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize(("part", "words"), [("ab,cd;", ["ab", "cd"]), ("我们喜欢北京。", ["我们", "喜欢", "北京"])])
def test_punctuation_does_for_spaces(read_lines, write, part, words):
    assert read_lines(write("a.txt", part * 5000)) == read_lines([part * 5000]) == [words * 5000]
    with pytest.raises(WordvaneError, match="without a space"):
        read_lines([part * 5000], tokenizer="whitespace")


@pytest.mark.parametrize("tokenizer", ["words", "whitespace"])
def test_web_text_with_a_picture_and_a_long_address_trains(planted, tokenizer):
    picture = "data:image/png;base64," + base64.b64encode(np.random.default_rng(0).bytes(1_500_000)).decode()
    texts = [*map(" ".join, planted[:200]), f"see {picture} at https://example.org/?q={'a1' * 50_000}"]
    assert planted[0][0] in wordvane.train(texts, tokenizer=tokenizer, dim=4, epochs=1, progress=False)


def test_a_stray_cell_that_would_fill_the_memory_is_refused(read_lines, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "memory_left", lambda: 2_000_000_000)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "text", "a b"
    book.save(tmp_path / "a.xlsx")
    assert read_lines(tmp_path / "a.xlsx") == [["a", "b"]]
    book.active["XFD5750"] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(WordvaneError, match=r"column XFD and row 5,750.*stray"):
        read_lines(tmp_path / "a.xlsx")


def test_a_word_of_very_many_parts_is_cut(read_lines):
    assert read_lines(["a-" * 25_000]) == [["-".join("a" * parts) for parts in (10_000, 10_000, 5000)]]


def test_distinct_words_are_limited_in_number_and_in_size(read, monkeypatch):
    with pytest.raises(WordvaneError, match=r"distinct words.*--memory"):
        read((f"x {'a' * 100_000}{at}" for at in itertools.count()), memory="10MB")
    monkeypatch.setattr(limits, "MOST_WORDS", 1000)
    with pytest.raises(WordvaneError, match="more than 1,000 distinct words"):
        read(f"x w{at}" for at in itertools.count())
