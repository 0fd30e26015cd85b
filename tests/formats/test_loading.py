import bz2
import gzip
import io
import lzma
import os
import pickle
import struct
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest

import wordvane
from wordvane import WordvaneError

TEXT = b"3 2\nthe 1 0\ncat 0.5 -2.5e-3\ndog 0 1\n"
ROWS = {"the": [1, 0], "cat": [0.5, -0.0025], "dog": [0, 1]}


def binary(rows=ROWS, end=b"\n", count=None):
    lines = [word.encode() + b" " + np.float32(values).tobytes() + end for word, values in rows.items()]
    return b"%d 2\n" % (count or len(rows)) + b"".join(lines)


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


@pytest.fixture
def load(tmp_path):
    def load_bytes(content, **options):
        path = tmp_path / f"vectors{len(list(tmp_path.iterdir()))}"
        path.write_bytes(content)
        return wordvane.load(path, **options)

    return load_bytes


def assert_rows(vectors, rows):
    assert vectors.words == list(rows)
    np.testing.assert_array_equal(vectors.matrix, np.float32(list(rows.values())))


@pytest.fixture
def peak_memory():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


SAVED_AS = {
    "clean": TEXT,
    "no last line feed": TEXT[:-1],
    "crlf": TEXT.replace(b"\n", b"\r\n"),
    "cr": TEXT.replace(b"\n", b"\r"),
    "bom": b"\xef\xbb\xbf" + TEXT,
    "trailing spaces": TEXT.replace(b"\n", b" \n"),
    "blank lines": b"\n" + TEXT.replace(b"\n", b"\n \n\n"),
    "tabs": TEXT.replace(b" ", b"\t"),
    "aligned": TEXT.replace(b" ", b"   "),
    "indented": TEXT.replace(b"\n", b"\n  "),
    "signs": TEXT.replace(b" 0.5", b" +.5").replace(b"e-3", b"E-03"),
    "glove": TEXT[4:],
    "glove from windows": b"\xef\xbb\xbf" + TEXT[4:].replace(b"\n", b"\r\n"),
    "binary from c": binary(),
    "binary from gensim": binary(end=b""),
}


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(load, form):
    assert_rows(load(SAVED_AS[form]), ROWS)


PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zip": lambda content: zipped({"README.txt": b"x", "__MACOSX/._v": b"x", "in/": b"", "in/v": content}),
    "gzip in zip": lambda content: zipped({"v.gz": gzip.compress(content)}),
}


@pytest.mark.parametrize("packing", PACKERS)
def test_every_format_loads_packed(load, packing, fasttext_bytes, model_file):
    for content in (TEXT, TEXT[4:], binary(), fasttext_bytes(), model_file.read_bytes()):
        plain, packed = load(content), load(PACKERS[packing](content))
        assert_rows(packed, dict(zip(plain.words, plain.matrix, strict=True)))


def test_a_zip_of_several_files_needs_a_member(load):
    content = zipped({"glove/2d.txt": TEXT[4:], "glove/1d.txt": b"a 1.5\n"})
    with pytest.raises(WordvaneError, match=r"--member.*2d\.txt.*1d\.txt"):
        load(content)
    with pytest.raises(WordvaneError, match=r"no single file named '3d\.txt'"):
        load(content, member="3d.txt")
    with pytest.raises(WordvaneError, match="not a zip"):
        load(TEXT, member="2d.txt")
    assert_rows(load(content, member="2d.txt"), ROWS)
    assert_rows(load(content, member="glove/1d.txt"), {"a": [1.5]})


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs /dev/stdin")
def test_a_pipe_loads_and_small_files_need_no_numba(tmp_path, fasttext_bytes):
    (tmp_path / "a").write_bytes(binary())
    (tmp_path / "b").write_bytes(fasttext_bytes())
    code = "import sys, wordvane; print(*(wordvane.load(p).matrix.shape for p in sys.argv[1:]), 'numba' in sys.modules)"
    command = [sys.executable, "-c", code, "/dev/stdin", tmp_path / "a", tmp_path / "b"]
    assert subprocess.check_output(command, input=TEXT) == b"(3, 2) (3, 2) (3, 3) False\n"


@pytest.mark.usefixtures("either_parser")
def test_the_last_fields_are_the_vector(load):
    words = [". . .", "at name@domain.com", "1\xa01/2", "\x85", "a\u2028b", "2010", "nan", "", " ", "\x01"]
    rows = {word: [place, 0.5] for place, word in enumerate(words)}
    assert_rows(load("".join(f"{word} {a} {b}\n" for word, (a, b) in rows.items()).encode()), rows)


@pytest.mark.usefixtures("either_parser")
def test_of_duplicates_the_first_wins_and_later_rows_do_not_shift(load):
    with pytest.warns(UserWarning, match="repeat an earlier word, such as 'a'"):
        assert_rows(load(b"4 2\na 1 0\nb 0 1\na 1 1\nc 2 2"), {"a": [1, 0], "b": [0, 1], "c": [2, 2]})


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("end", [b"", b"\n", None], ids=["gensim", "c", "text"])
def test_duplicates_across_blocks_shift_nothing(load, end):
    words = [f"w{number}" for number in np.random.default_rng(0).integers(150, size=300)]
    lines = [
        f"{word} {row} 1\n".encode() if end is None else binary({word: [row, 1]}, end)[4:]
        for row, word in enumerate(words)
    ]
    with pytest.warns(UserWarning, match=rf"\({300 - len(set(words))} in all"):
        assert_rows(load(b"300 2\n" + b"".join(lines)), {word: [words.index(word), 1] for word in words})


def test_a_binary_word_may_be_empty_or_hold_a_line_feed(load):
    rows = {"a\nb": [1, 2], "": [3, 4], "c": [5, 6]}
    assert_rows(load(binary(rows)), rows)


def test_a_pickle_is_not_run(load, tmp_path):
    class Telltale:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for packed in (pickle.dumps(Telltale()), gzip.compress(pickle.dumps(Telltale()))):
        with pytest.raises(WordvaneError, match=r"pickle.*save_word2vec_format"):
            load(packed)
    assert not (tmp_path / "ran").exists()


def test_words_cut_inside_a_character_stay_distinct(load):
    stem = "я".encode() * 48
    content = b"3 1\n" + b"".join(stem + cut + b" \0\0\x80?\n" for cut in (b"\xd0", b"\xd1", b""))
    with pytest.warns(UserWarning, match="not whole utf-8.*2 in all"):
        assert load(content).words == ["я" * 48 + end for end in ("\\xd0", "\\xd1", "")]


def test_another_encoding_must_be_named(load):
    content = "naïve 1.0\ncafé 2.0\n".encode("cp1252")
    with pytest.raises(WordvaneError, match="--model-encoding"):
        load(content)
    assert load(content, encoding="cp1252").words == ["naïve", "café"]


def test_floats_that_look_like_separators(load):
    rows = {word: np.frombuffer(b"\n  \n \n\n=", np.float32) for word in ("a", "b", "c")}
    for end in (b"", b"\n"):
        assert_rows(load(binary(rows, end)), rows)


REFUSED = [
    (b"", "is empty"),
    (b"0 300\n", "no vectors"),
    (b"3 0\na\n", "0 dimensions"),
    (b"3 2\na 1 0\nb 0 1\n", "ends after 2 rows, but its header promises 3"),
    (b"1000000000000 2\na 1 0\n", "promises 1,000,000,000,000"),
    (b"2 1000000000000\na 1 0\n", "1,000,000,000,000 dimensions"),
    (b"1000000 1000000\na 1 0\n", "line 2: 'a' has 2 values, not 1,000,000"),
    (gzip.compress(b"1000000000000 2\na 1 0\n", mtime=0), "promises 1,000,000,000,000"),
    (binary(count=10**12), "promises 1,000,000,000,000"),
    (b"1 2\na 1 0\nb 0 1\n", "'b' is one too many"),
    (binary(count=2), "'dog' is one too many"),
    (binary()[:-4], r"byte 29 \(row 3\)"),
    (TEXT.replace(b"0.5 ", b""), "line 3: 'cat' has 1 values, not 2"),
    (TEXT.replace(b"0.5", b"0.5 7"), "line 3: 'cat' has more than 2 values"),
    (TEXT.replace(b"0.5", b"0,5"), "line 3: 'cat' has the value '0,5'"),
    (TEXT.replace(b"0.5", b"nan"), "line 3: 'cat' has the value 'nan'"),
    (TEXT.replace(b"0.5", b"1e39"), "line 3: 'cat' has the value '1e39'"),
    (TEXT.replace(b"0.5", b"1_0"), "line 3: 'cat' has the value '1_0'"),
    (binary({"a": [1, 2], "b": [np.nan, 0]}), "'b' is not finite"),
    (b"a 1.0 x 2.0\nb 1.0 3.0 2.0\n", "first row: 'x' is not a number"),
    (b"a 1.0 2.0\nb 1.0", "line 2: 'b' has 1 values, not 2, and the file ends there"),
    (b"a 0.123456 0.123456 0.123456\nb 0.123456 0.123456 0.12", "the last value is short"),
    (b"a 1.0\nb" + b"0" * 3_000_000, "line far too long"),
    (gzip.compress(TEXT, mtime=0)[:-9], "cut short"),
    (zipped({"v": TEXT})[:-30], "cut short"),
    (TEXT.decode().encode("utf-16"), "UTF-16"),
    (b"<!DOCTYPE html>\n<html>", "not a file of word vectors: it starts with '<!DOCTYPE"),
    (pickle.dumps({"a": [1.0]}), "pickle"),
    (pickle.dumps({"a": [1.0]}, 0), "pickle"),
]


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=range(len(REFUSED)))
def test_refused_with_the_place_and_the_cause(load, content, cause):
    with pytest.raises(WordvaneError, match=cause):
        load(content)


@pytest.mark.parametrize("content", [b"1000000000 300\na" + b" 1" * 300, binary(count=10**9)], ids=["text", "binary"])
def test_a_lying_header_allocates_little(load, content, peak_memory):
    with pytest.raises(WordvaneError, match="header"):
        load(content)
    assert peak_memory() < 20e6


def test_a_folder_or_a_missing_file_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "missing"):
        with pytest.raises(WordvaneError, match="Cannot read"):
            wordvane.load(path)


@pytest.mark.parametrize(
    "options", [{"limit": 0}, {"limit": 1.5}, {"words": [None]}, {"encoding": "utf-16"}, {"encoding": "nonsense"}]
)
def test_senseless_options_are_refused(load, options):
    with pytest.raises(WordvaneError, match="must be"):
        load(TEXT, **options)


@pytest.mark.usefixtures("small_blocks", "either_parser")
def test_a_fault_in_a_later_block_has_its_line(load):
    lines = [b"w%d 1.0 2.0\n\n" % row for row in range(500)]
    lines[400] = b"short 1.0\n"
    with pytest.raises(WordvaneError, match="line 801: 'short'"):
        load(b"".join(lines), threads=3)
    assert len(load(b"".join(lines), limit=400)) == 400


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("to", ["word2vec", "word2vec-binary", "glove", "parquet", "wordvane"])
def test_a_part_is_read_by_limit_or_words(tmp_path, to):
    whole = wordvane.Vectors([f"w{row}" for row in range(5000)], np.random.default_rng(0).random((5000, 3)))
    wordvane.export(whole, path := tmp_path / "vectors", to)
    for options, rows in [
        ({"limit": 70}, range(70)),
        ({"limit": 9999}, range(5000)),
        ({"words": iter(["w4999", "absent", "w7", "w7"])}, [7, 4999]),
        ({"words": {"w4999", "w7"}, "limit": 100}, [7]),
    ]:
        assert_rows(wordvane.load(path, **options), {f"w{row}": whole.matrix[row] for row in rows})
    with pytest.raises(WordvaneError, match="none of the given words"):
        wordvane.load(path, words=["absent"])


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("options", [{"limit": 2}, {"words": ["w1", "w0"]}])
def test_the_rest_of_the_file_is_not_read(load, options):
    rows = {f"w{row}": [row, 1] for row in range(999)}
    assert load(binary(rows)[:-5], **options).words == ["w0", "w1"]


def test_a_part_of_a_fasttext_model_keeps_its_ngrams(load, fasttext_bytes):
    whole = load(fasttext_bytes())
    for part, words in [
        (load(fasttext_bytes(), limit=2), ["the", "</s>"]),
        (load(fasttext_bytes(), words="кот"), ["кот"]),
    ]:
        assert part.words == words
        np.testing.assert_array_equal(part[[*words, "unseen"]], whole[[*words, "unseen"]])


def test_a_fasttext_model_is_mapped_and_composed_when_needed(tmp_path, fasttext_bytes, request):
    (tmp_path / "model").write_bytes(fasttext_bytes([f"w{row}" for row in range(5000)], dim=1000, buckets=100))
    peak_memory = request.getfixturevalue("peak_memory")
    vectors = wordvane.load(tmp_path / "model")
    last, _ = vectors[["w4999", "unseen"]]
    assert vectors.describe()["dim"] == 1000
    assert peak_memory() < 8e6  # the words' matrix takes 20 MB
    np.testing.assert_array_equal(vectors.matrix[-1], last)


def test_fasttext_vectors_can_be_pickled_and_changed(load, fasttext_bytes):
    vectors = load(fasttext_bytes(), mmap=False)
    assert pickle.loads(pickle.dumps(vectors)).most_similar("cat") == load(fasttext_bytes()).most_similar("cat")
    vectors.matrix = np.eye(3)
    assert vectors["кот"].tolist() == [0, 0, 1]


def test_faults_of_a_fasttext_model(load, fasttext_bytes):
    whole = fasttext_bytes()
    for content, cause in [
        (whole[:-1], "byte .* cut short inside the output matrix"),
        (whole[:100], "cut short inside the dictionary"),
        (whole[:4] + struct.pack("<i", 13) + whole[8:], "version 13"),
        (whole[:40] + struct.pack("<i", 2**31 - 1) + whole[44:], r"shape \(14, 3\)"),
        (whole[:84] + bytes(8) + whole[92:], "quantised"),
    ]:
        with pytest.raises(WordvaneError, match=cause):
            load(content)


@pytest.mark.parametrize("name", ["vectors.bin", "vectors.bin.gz"])
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_loading_and_searching_hold_the_matrix_once(tmp_path, name):
    """By the system's count, since tracemalloc can count an array twice while it grows in place."""
    wordvane.export(wordvane.Vectors(range(10_000), np.ones((10_000, 1000), np.float32)), tmp_path / name)
    code = """if True:
        import re, sys, wordvane
        def peak():
            return 1024 * int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
        load, before = wordvane.load, peak()
        assert len(load(sys.argv[1]).most_similar("7")) == 10
        print(peak() - before)"""
    grown = subprocess.run([sys.executable, "-c", code, tmp_path / name], capture_output=True, check=True).stdout
    assert 40e6 < int(grown) < 1.4 * 40e6


def test_a_name_may_start_with_a_tilde_that_is_no_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wordvane.export(wordvane.Vectors(list(ROWS), list(ROWS.values())), "~no-one.vec")
    assert wordvane.load("~no-one.vec").words == list(ROWS)
    with pytest.raises(WordvaneError, match="~no-one"):
        wordvane.WordNet("~no-one")
