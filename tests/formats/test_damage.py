"""Every reader meets truncated and altered files with a WordvaneError or a result that works."""

import contextlib
import gzip
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

import wordvane
from wordvane.formats import text
from wordvane.text.phrases import Phrases

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.parametrize("cases", [400, pytest.param(3000, marks=pytest.mark.slow)]),
]

TELLING = b'\0\n \r-.e0129\x7f\x80\xff"{[,'


def damage(content, rng):
    changed = bytearray(content)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at, byte = rng.randrange(len(changed)), rng.choice([rng.choice(TELLING), rng.randrange(256)])
        changed[at : at + rng.choice([1, 1, 1, 0])] = rng.choice([[byte], [byte], [byte], []])
    return content[: rng.randrange(len(content))] if rng.random() < 0.2 else bytes(changed)


def outcome(path):
    """The words and the matrix after some use, or the message."""
    try:
        vectors = wordvane.load(path, threads=1, mmap=False)
        assert vectors.matrix.shape == (len(vectors.words), vectors.dim)
        assert np.isfinite(vectors.matrix).all()
        assert len(set(vectors.words)) == len(vectors)
        assert all(np.isfinite(score) for _, score in vectors.most_similar(vectors.words[-1]))
        vectors.describe()
        assert np.isfinite(vectors.embed(["the cat", "unseen"])).all()
    except wordvane.WordvaneError as error:
        return str(error)
    return vectors.words, vectors.matrix.tobytes()


def damaged_copies(path, cases):
    content, rng = path.read_bytes(), random.Random(0)
    assert not isinstance(outcome(path), str)
    with path.open("r+b", buffering=0) as file:
        for _ in range(cases):
            file.seek(0)
            file.truncate(file.write(damage(content, rng)))
            yield path


def assert_survives(path, cases):
    refused = sum(isinstance(outcome(copy), str) for copy in damaged_copies(path, cases))
    assert 0 < refused < cases


@pytest.fixture
def vectors():
    matrix = np.random.default_rng(0).standard_normal((5, 3)) * [1, 1e-6, 1e3]
    return wordvane.Vectors(["the", "cat", "кот", "2010", "a"], matrix)


@pytest.mark.parametrize("to", ["word2vec", "glove"])
def test_text_gives_the_same_with_and_without_the_kernel(vectors, tmp_path, monkeypatch, to, cases):
    wordvane.export(vectors, tmp_path / "file", to)
    for path in damaged_copies(tmp_path / "file", cases):
        monkeypatch.setattr(text, "KERNEL_FROM", 0)
        compiled = outcome(path)
        monkeypatch.setattr(text, "KERNEL_FROM", 2**60)
        assert compiled == outcome(path), path.read_bytes()


def test_a_table(tmp_path, cases):
    (tmp_path / "file").write_text('"","V1","V2"\n"the",0.5,1e-3\n"a""b",-2.5,7\n"cat",1.5,2.5\n')
    assert_survives(tmp_path / "file", cases)


@pytest.mark.parametrize("to", ["word2vec-binary", "parquet"])
def test_binary_files(vectors, tmp_path, to, cases):
    wordvane.export(vectors, tmp_path / "file", to)
    assert_survives(tmp_path / "file", cases)


def test_zip_and_gzip(tmp_path, cases):
    with zipfile.ZipFile(tmp_path / "file", "w") as archive:
        content = gzip.compress(b"the 1.0 2.0\ncat 3.0 4.0\n", mtime=0)
        archive.writestr(zipfile.ZipInfo("v"), content, zipfile.ZIP_DEFLATED)
    assert_survives(tmp_path / "file", cases)


def test_fasttext(tmp_path, fasttext_bytes, cases):
    (tmp_path / "file").write_bytes(fasttext_bytes())
    assert_survives(tmp_path / "file", cases)


def test_our_model(tmp_path, cases):
    (tmp_path / "file").write_bytes(Path(__file__).with_name("version1.safetensors").read_bytes())
    assert_survives(tmp_path / "file", cases)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_our_model_when_too_large_to_check(tmp_path, monkeypatch, cases):
    """A changed value goes unnoticed then, but a changed structure must not."""
    monkeypatch.setattr("wordvane.training.file._CHECKED_BYTES", 0)
    (tmp_path / "file").write_bytes(Path(__file__).with_name("version1.safetensors").read_bytes())
    for path in damaged_copies(tmp_path / "file", cases):
        with contextlib.suppress(wordvane.WordvaneError):
            vectors = wordvane.load(path)
            assert vectors.matrix.shape == (len(vectors.words), 3)
            assert set(dict(vectors.most_similar(vectors.words[-1]))) <= set(vectors.words)
        vectors = None  # Windows cannot change a mapped file


def test_our_vectors_with_ngrams_and_phrases(tmp_path, fasttext_bytes, cases):
    (tmp_path / "fasttext").write_bytes(fasttext_bytes())
    vectors = wordvane.load(tmp_path / "fasttext")
    vectors.phrases = Phrases.of([{("the", "cat"): 12.5}])
    vectors.save(tmp_path / "file")
    assert_survives(tmp_path / "file", cases)
