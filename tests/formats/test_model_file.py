import json
import mmap
import os
import pickle
import stat
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import wordvane
from wordvane import WordvaneError

VERSION_1 = Path(__file__).with_name("version1.safetensors")  # never to be written again
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(getattr(array, "obj", array), mmap.mmap)


def rewritten(path, tensors=(), **changes):
    """The version-1 file with other tensors or metadata."""
    with safe_open(VERSION_1, "numpy") as file:
        metadata = json.loads(file.metadata()["wordvane"]) | changes
    save_file(load_file(VERSION_1) | dict(tensors), path, {"wordvane": json.dumps(metadata)})
    return path


@pytest.mark.parametrize("mapped", [True, False])
def test_a_version_1_file_always_loads(mapped):
    model = wordvane.load(VERSION_1, mmap=mapped)
    assert model.words == ["the", "sat", "on", "cat", "mat", "dog", "rug", "кот", "и", "café"]
    assert model.counts.tolist() == [160, 80, 80, *[40] * 7]
    assert model["Cat"].tolist() == [1.0759201049804688, 1.2006734609603882, -0.8693375587463379]
    assert model.context_vectors[0].tolist() == [-1.956814169883728, 0.3501640856266022, -0.8137224912643433]
    assert model.most_similar("cat", topn=1) == [("dog", pytest.approx(0.99981946))]
    assert model.losses == pytest.approx([2.9260999, 2.4681004, 2.3633748])
    assert (model.settings["method"], model.settings["window"], model.position.epoch) == ("skipgram", 5, 3)
    assert is_mapped(model.matrix) == is_mapped(model.context_vectors) == mapped


@pytest.mark.parametrize(
    ("name", "cat", "unseen"),
    [
        ("version1-subwords", [0.054858066, -0.92241716, 0.11915103], [0.022135738, -1.0654128, -0.022065287]),
        ("version2", [0.8545847, 0.101488344, 0.15035853], [1.0243919, -0.12904353, 0.23081276]),
        ("version3", [1.6209185, 0.7770324, -1.0368993], [-0.831919, -2.8398755, 0.6865866]),
    ],
)
def test_kept_files_with_subwords_always_load_and_train_on(name, cat, unseen):
    model = wordvane.load(VERSION_1.with_stem(name))  # never to be written again either
    np.testing.assert_allclose([model["cat"], model["rats"]], [cat, unseen], rtol=1e-5)
    further = wordvane.train(["the cat sat"] * 9, update=model, epochs=1, learning_rate=1e-12, progress=False)
    np.testing.assert_allclose(further.matrix, model.matrix, atol=1e-5)


def test_a_kept_model_of_items_always_recommends():
    model = wordvane.load(VERSION_1.with_stem("version3-items"))  # never to be written again
    assert model.recommend(["saw"], topn=1) == [("nails", pytest.approx(0.30693, abs=1e-4))]


def test_a_newer_version_is_refused(tmp_path):
    with pytest.raises(WordvaneError, match=r"format version 4.*Upgrade"):
        wordvane.load(rewritten(tmp_path / "model", format_version=4))


def test_another_programs_safetensors_file_is_refused(tmp_path):
    save_file({"embeddings": np.eye(2)}, tmp_path / "model")
    wordvane.export(VERSION_1, tmp_path / "static", "static")
    for path in (tmp_path / "model", tmp_path / "static/model.safetensors"):
        with pytest.raises(WordvaneError, match="not a wordvane model"):
            wordvane.load(path)


@pytest.mark.parametrize(
    ("tensors", "changes"),
    [
        ({"vectors": np.ones((9, 3), np.float32)}, {}),
        ({"vectors": np.full((10, 3), np.nan, np.float32)}, {}),
        ({"context_vectors": np.ones((9, 3), np.float32)}, {}),
        ({"word_offsets": np.arange(11) * 99}, {}),
        ({"word_offsets": np.zeros(0, np.int64)}, {}),
        ({"counts": np.ones(10, np.float32)}, {}),
        ({}, {"tokenizer": {"kind": "other"}}),
        ({}, {"options": {"dim": -1}}),
    ],
)
def test_parts_that_do_not_fit_are_refused(tmp_path, tensors, changes):
    with pytest.raises(WordvaneError, match="damaged"):
        wordvane.load(rewritten(tmp_path / "model", tensors, **changes))


@pytest.mark.parametrize("words", [["a", "", "new york", "a\nb", "\0", "\udc80"], [7, -1, 0, 2**62, 1, 2]])
def test_plain_vectors_come_back(tmp_path, words):
    matrix = np.arange(24, dtype=np.float32).reshape(4, 6).T  # not contiguous
    wordvane.Vectors(words, matrix).save(tmp_path / "vectors")
    back = wordvane.load(tmp_path / "vectors")
    assert (type(back), back.counts) == (wordvane.Vectors, None)
    for _ in range(4):  # the first look-ups scan the bytes, and later ones use an index
        np.testing.assert_array_equal(back[words], matrix)
        assert "absent" not in back
        assert 3 not in back
    assert back.words == words


@pytest.mark.parametrize("items", [np.zeros(10, np.int64), np.arange(10.0), np.arange(10).reshape(10, 1)])
def test_items_that_are_not_distinct_integers_are_refused(tmp_path, items):
    with pytest.raises(WordvaneError, match="damaged"):
        wordvane.load(rewritten(tmp_path / "model", {"items": items}))


def test_a_model_can_be_saved_without_its_state(tmp_path):
    model = wordvane.load(VERSION_1)
    model.save(tmp_path / "small", state=False)
    small = wordvane.load(tmp_path / "small")
    model.save(tmp_path / "whole")
    assert (tmp_path / "small").stat().st_size < (tmp_path / "whole").stat().st_size
    assert (small.context_vectors, small.position, small.state) == (None, None, {})
    assert (small.settings, small.most_similar("cat")) == (model.settings, model.most_similar("cat"))


def test_the_one_file_is_all_there_is(tmp_path):
    wordvane.load(VERSION_1).save(tmp_path / "model")
    (path,) = tmp_path.iterdir()
    assert wordvane.load(path.rename(tmp_path / "moved.txt.gz")).context_vectors.shape == (10, 3)


@pytest.mark.parametrize("mapped", [pytest.param(True, marks=posix_only), False])
def test_load_train_and_save_to_the_same_path(tmp_path, planted, mapped):
    wordvane.load(VERSION_1).save(path := tmp_path / "model")
    old = wordvane.load(path, mmap=mapped)
    old.save(path)
    new = wordvane.train(planted, old.method, threads=1, progress=False)
    new.save(path)
    np.testing.assert_array_equal(wordvane.load(path).matrix, new.matrix)
    np.testing.assert_array_equal(old.matrix, wordvane.load(VERSION_1).matrix)


def test_an_interrupted_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    def half_written(file, _tensor):
        file.write(b"half")
        raise KeyboardInterrupt

    (path := tmp_path / "model").write_bytes(b"earlier")
    monkeypatch.setattr("wordvane.storage._write_rows", half_written)
    with pytest.raises(KeyboardInterrupt):
        wordvane.load(VERSION_1).save(path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {path: b"earlier"}


@posix_only
def test_the_mode_follows_the_umask_or_the_earlier_file(tmp_path):
    model, path, umask = wordvane.load(VERSION_1), tmp_path / "model", os.umask(0o027)
    try:
        model.save(path)
    finally:
        os.umask(umask)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o664)
    model.save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o664


def test_one_word_is_read_without_the_matrix(tmp_path):
    wordvane.Vectors([f"w{row}" for row in range(10_000)], np.ones((10_000, 500), np.float32)).save(tmp_path / "big")
    tracemalloc.start()
    try:
        assert wordvane.load(tmp_path / "big")["w9999"].sum() == 500
        assert tracemalloc.get_traced_memory()[1] < 1e6  # the matrix takes 20 MB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["v.txt", "v.vec", "v.BIN", "v.parquet", "v.txt.gz", "v.safetensors.zst", "v.npy"])
def test_save_refuses_the_name_of_another_format(tmp_path, name):
    for vectors in (wordvane.Vectors(["a"], [[1]]), wordvane.load(VERSION_1)):
        with pytest.raises(WordvaneError, match=r"wordvane\.export"):
            vectors.save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def update(model):
    return wordvane.train(["the cat sat"] * 9, update=model, epochs=1, threads=1, progress=False)


@pytest.mark.parametrize("name", ["vectors", "context_vectors", "state.word", "ngram_vectors", "word_bytes", "counts"])
def test_one_changed_bit_of_a_tensor_is_noticed(tmp_path, monkeypatch, name):
    monkeypatch.setattr("wordvane.training.file._CHECKED_BYTES", 0)
    wordvane.load(VERSION_1.with_stem("version2")).save(path := tmp_path / "model")
    data = bytearray(path.read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    data[start + json.loads(data[8:start])[name]["data_offsets"][0]] ^= 1
    path.write_bytes(data)
    assert wordvane.load(path).most_similar("cat")  # a query does not wait for all of a large file to be read
    for use in (update, pickle.dumps, wordvane.Vectors.verify, lambda model: model.save(tmp_path / "copy")):
        with pytest.raises(WordvaneError, match=f"damaged.*{name} does not match its checksum"):
            use(wordvane.load(path))
    with pytest.raises(WordvaneError, match="checksum"):
        update(path)


def test_a_damaged_checkpoint_is_not_resumed(tmp_path, planted):
    options = {"dim": 4, "epochs": 3, "threads": 1, "progress": False, "checkpoint": tmp_path / "checkpoint"}
    wordvane.train(planted, callback=lambda _: True, **options)
    data = bytearray(options["checkpoint"].read_bytes())
    data[data.index(load_file(options["checkpoint"])["context_vectors"].tobytes())] ^= 1
    options["checkpoint"].write_bytes(data)
    with pytest.raises(WordvaneError, match="checksum"):
        wordvane.train(planted, resume=True, **options)


@pytest.mark.parametrize("has_checksums", [False, True])
@pytest.mark.parametrize("name", [b"min_count", b"context_vectors", b"add_context", b"loss_sum", b"origin", b"losses"])
def test_a_damaged_name_in_the_header_is_a_clear_error(tmp_path, name, has_checksums):
    wordvane.load(VERSION_1).save(path := tmp_path / "model")
    path.write_bytes((path if has_checksums else VERSION_1).read_bytes().replace(name, name[:-1] + b"x"))
    with pytest.raises(WordvaneError, match="damaged"):
        update(path)


def test_ngram_rows_without_their_settings_are_refused(tmp_path):
    with pytest.raises(WordvaneError, match="'subwords' is missing"):
        wordvane.load(rewritten(tmp_path / "model", {"ngram_vectors": np.ones((4, 3), np.float32)}))


def test_a_changed_number_in_the_header_is_noticed(tmp_path):
    wordvane.load(VERSION_1).save(path := tmp_path / "model")
    path.write_bytes(path.read_bytes().replace(rb"\"epoch\": 3", rb"\"epoch\": 1"))
    with pytest.raises(WordvaneError, match="header does not match its checksum"):
        wordvane.load(path)


def test_nan_in_the_state_of_a_file_without_checksums_is_noticed(tmp_path):
    with pytest.raises(WordvaneError, match="context_vectors holds NaN"):
        update(rewritten(tmp_path / "model", {"context_vectors": np.full((10, 3), np.nan, np.float32)}))


def test_a_look_up_imports_nothing_heavy():
    code = "import sys, wordvane; wordvane.load(sys.argv[1]).most_similar('cat'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, VERSION_1], text=True).split()
    assert not {"numba", "scipy", "torch", "pyarrow"} & set(modules)


def test_a_large_file_is_written_whole_with_its_checksums(tmp_path, monkeypatch):
    monkeypatch.setattr("wordvane.storage._MOST_CACHED_BYTES", 0)
    words = ["wé𝄞"[: number % 4] + str(number) for number in range(9000)]
    vectors = wordvane.Vectors(words, np.random.default_rng(0).random((9000, 1000), np.float32))
    vectors.save(tmp_path / "model")
    loaded = wordvane.load(tmp_path / "model", mmap=False)  # which compares them
    assert loaded.words == words
    np.testing.assert_array_equal(load_file(tmp_path / "model")["vectors"], vectors.matrix)
