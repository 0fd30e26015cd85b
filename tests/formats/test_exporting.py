import errno
import gzip
import itertools
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import wordvane
from wordvane import WordvaneError

FILES = ["wordvane", "word2vec", "word2vec-binary", "glove", "parquet"]
AWKWARD = ["1", "2", "-1.5", "nan", "</s>", "<unk>", "\ufeffa", "BZh", "\xa0", "\x85", "\u2028", "\x1c", "я" * 60]
UNWRITABLE = ["new york", " ", "a\nb", "a\rb", "a\tb", "a\0", "", "\udc80"]


@st.composite
def any_vectors(draw):
    word = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=5)
    words = draw(st.lists(word, min_size=1, max_size=6, unique=True))
    values = st.floats(-(2.0**60), 2.0**60, width=32)
    return wordvane.Vectors(words, draw(arrays(np.float32, (len(words), draw(st.integers(1, 5))), elements=values)))


@pytest.fixture
def vectors():
    return wordvane.Vectors(["cat", "dog"], [[1, 0.1], [-2.5, 1e-7]], counts=[5, 3])


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize("to", FILES)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(vectors=any_vectors())
def test_comes_back_bit_for_bit_or_is_refused(tmp_path, to, vectors):
    (path := tmp_path / "vectors").unlink(missing_ok=True)
    spaced = any(set(word) & set(" \t\n\v\f\r\0") for word in vectors)
    marked = to == "glove" and vectors.words[0].startswith(("\ufeff", "BZh"))
    if to not in ("wordvane", "parquet") and (spaced or marked):
        with pytest.raises(WordvaneError, match="cannot hold the word"):
            wordvane.export(vectors, path, to)
        return
    wordvane.export(vectors, path, to)
    back = wordvane.load(path, mmap=False)
    assert (back.words, back.matrix.tobytes()) == (vectors.words, vectors.matrix.tobytes())


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.vec.gz", "v.bin.bz2", "v.txt.xz", "v.txt.zst", "v.parquet"])
def test_many_blocks_keep_their_order(tmp_path, monkeypatch, name):
    monkeypatch.setattr("wordvane.formats.writing._VALUES_A_BLOCK", 1000)
    monkeypatch.setattr("wordvane.formats.reading.BLOCK_BYTES", 5000)
    vectors = wordvane.Vectors([f"é{row}" for row in range(700)], np.random.default_rng(0).standard_normal((700, 17)))
    wordvane.export(vectors, tmp_path / name, threads=3)
    back = wordvane.load(tmp_path / name, threads=3)
    assert (back.words, back.matrix.tobytes()) == (vectors.words, vectors.matrix.tobytes())


def test_the_layout_of_text(vectors, tmp_path, monkeypatch):
    with np.printoptions(legacy="1.13"):  # which prints too few digits
        wordvane.export(wordvane.Vectors(["a"], [[1, 0.1, 1 / 3, 1e-7]]), tmp_path / "v.txt")
    assert (tmp_path / "v.txt").read_bytes() == b"1 4\na 1.0 0.1 0.33333334 1e-07\n"
    monkeypatch.setattr("wordvane.formats.text.KERNEL_VALUES", 0)
    wordvane.export(vectors, tmp_path / "v.txt.gz")
    assert gzip.decompress((tmp_path / "v.txt.gz").read_bytes()) == b"2 2\ncat 1.0 0.1\ndog -2.5 1.0e-07\n"


def test_integer_items_stay_integers_where_the_format_has_them(tmp_path):
    for name, words in [("v.parquet", [7, -1]), ("v.txt", ["7", "-1"])]:
        wordvane.export(wordvane.Vectors([7, -1], np.eye(2)), tmp_path / name)
        assert wordvane.load(tmp_path / name).words == words
        assert wordvane.load(tmp_path / name, words=[-1]).words == words[1:]


@pytest.mark.parametrize(
    ("to", "word"),
    [(to, word) for to in FILES[1:4] for word in UNWRITABLE] + [("parquet", "\udc80"), ("static", "\udc80")],
    ids=ascii,
)
def test_a_word_that_cannot_be_held_is_refused_before_writing(tmp_path, to, word):
    with pytest.raises(WordvaneError, match="cannot hold the word"):
        wordvane.export(wordvane.Vectors(["a", word], np.eye(2)), tmp_path / "out", to)
    assert not list(tmp_path.iterdir())


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("to", [*FILES, "projector", "static"])
def test_a_failed_write_leaves_the_earlier_one(vectors, tmp_path, monkeypatch, to):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    other = wordvane.Vectors(["x"], [[1.0]])
    wordvane.export(vectors, tmp_path / "out", to)
    before = contents(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        with pytest.raises(WordvaneError, match="No space left"):
            wordvane.export(other, tmp_path / "out", to)
    assert contents(tmp_path) == before
    wordvane.export(other, tmp_path / "out", to)
    assert contents(tmp_path).keys() == before.keys()
    assert contents(tmp_path) != before


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()], ids=repr)
@pytest.mark.parametrize(("call", "nth"), [("fsync", 2), ("fsync", 3), ("replace", 3), ("rename", 1), ("rename", 2)])
@pytest.mark.parametrize("to", ["projector", "static"])
def test_a_folder_that_fails_half_way_leaves_the_earlier_one(vectors, tmp_path, monkeypatch, to, call, nth, failure):
    def failing(*arguments):
        if next(calls) == nth:
            raise failure
        return real(*arguments)

    wordvane.export(vectors, tmp_path / "out", to)
    before, real, calls = contents(tmp_path), getattr(os, call), itertools.count(1)
    monkeypatch.setattr(os, call, failing)
    with pytest.raises((WordvaneError, KeyboardInterrupt), match=r"^$|^Cannot write .*out: No space left"):
        wordvane.export(wordvane.Vectors(["x"], [[1.0]]), tmp_path / "out", to)
    assert contents(tmp_path) == before


def test_a_small_export_waits_for_no_numba(tmp_path):
    code = "import sys, wordvane; wordvane.export(wordvane.Vectors(['a'], [[1]]), sys.argv[1]); print(*sys.modules)"
    assert b"numba" not in subprocess.check_output([sys.executable, "-c", code, tmp_path / "v.txt"]).split()


@pytest.mark.parametrize("to", ["projector", "static"])
def test_a_folder_of_other_files_is_never_replaced(vectors, tmp_path, to):
    vectors.save(tmp_path / "model.safetensors")
    before = contents(tmp_path)
    for target in (tmp_path, tmp_path / "model.safetensors"):
        with pytest.raises(WordvaneError, match="Name a new"):
            wordvane.export(vectors, target, to)
    assert contents(tmp_path) == before


def test_projector_labels_take_one_line_each(tmp_path):
    wordvane.export(wordvane.Vectors(UNWRITABLE, np.eye(8)), tmp_path / "logs", "projector")
    labels = (tmp_path / "logs/metadata.tsv").read_text().splitlines()
    assert labels == ["new york", "\\x20", "a\\nb", "a\\rb", "a\\tb", "a\\x00", '""', "\\udc80"]
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "logs/vectors.tsv", delimiter="\t"), np.eye(8))


def test_a_static_folder_adds_an_unknown_token_of_its_own(tmp_path):
    wordvane.export(wordvane.Vectors(["1", "[UNK]"], np.eye(2)), tmp_path / "static", "static")
    model = json.loads((tmp_path / "static/tokenizer.json").read_text("utf-8"))["model"]
    assert model["vocab"] == {"1": 0, "[UNK]": 1, model["unk_token"]: 2}


@pytest.mark.parametrize(
    ("name", "to", "cause"),
    [
        ("v.dat", None, "does not tell the format"),
        ("v.txt", "csv", "must be"),
        ("v.parquet.gz", None, "cannot be written as .gz"),
        ("v.zip", "glove", "cannot be written as .zip"),
        ("missing/v.txt", None, "Cannot write"),
        ("missing/logs", "projector", "Cannot write"),
    ],
)
def test_the_target_is_checked_before_the_source_is_read(tmp_path, name, to, cause):
    with pytest.raises(WordvaneError, match=cause):
        wordvane.export(tmp_path / "absent", tmp_path / name, to)


def test_convert_takes_the_options_of_load(cli, model_file, tmp_path):
    (tmp_path / "words").write_bytes(b"\xef\xbb\xbfg1w1 \r\n\r\ng2w2\r\nabsent")
    assert not cli("convert", model_file, tmp_path / "all.bin.gz").failed
    assert not cli("convert", tmp_path / "all.bin.gz", tmp_path / "few", "--to", "glove", "--limit", 3).failed
    assert not cli("convert", tmp_path / "all.bin.gz", tmp_path / "two.txt", "--words", tmp_path / "words").failed
    model, few = wordvane.load(model_file), wordvane.load(tmp_path / "few")
    np.testing.assert_array_equal(few.matrix, model.matrix[:3])
    assert sorted(wordvane.load(tmp_path / "two.txt")) == ["g1w1", "g2w2"]
    assert cli("similar", tmp_path / "all.bin.gz", "g1w1") == cli("similar", model_file, "g1w1")


def test_a_damaged_model_is_not_exported(tmp_path):
    wordvane.Vectors(range(1100), np.ones((1100, 1000))).save(path := tmp_path / "large")
    content = path.read_bytes()
    path.write_bytes(content[:2_000_000] + b"\1" + content[2_000_001:])
    with pytest.raises(WordvaneError, match="checksum"):
        wordvane.export(path, tmp_path / "v.bin")


def test_convert_does_not_overwrite_its_input(cli, vectors, tmp_path):
    wordvane.export(vectors, path := tmp_path / "v.txt")
    assert "also an input" in cli("convert", path, path, "--limit", 1).err
    assert len(wordvane.load(path)) == 2
