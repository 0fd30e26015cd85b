"""Open files: shared between threads, replaced, or written over."""

import os
import pickle
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from unittest import mock

import numpy as np
import pytest
from support import require_module

import wordvane
from wordvane import Vectors, WordvaneError
from wordvane.formats import fasttext
from wordvane.vectors import mapped

WORDS = [f"w{row}" for row in range(300)]
USES = [
    lambda vectors, word: vectors[word].tolist(),
    lambda vectors, word: vectors.similarity(word, vectors.keys[1]),
    lambda vectors, word: vectors.most_similar(word),
    lambda vectors, word: vectors.most_similar_each([word] * 5),
    lambda vectors, word: vectors.analogy(word, word, word, rule="mul"),
    lambda vectors, word: vectors.embed([f"{word} unseen"]).tolist(),
    lambda vectors, _: vectors.matrix.sum(),
]
COPIES = [lambda vectors, _: pickle.dumps(vectors), lambda vectors, _: deepcopy(vectors)]
posix_only = pytest.mark.skipif(os.name != "posix", reason="Windows cannot change a mapped file")


@pytest.fixture(params=["words", "items", "fasttext"])
def path(request, tmp_path, fasttext_bytes, monkeypatch):
    monkeypatch.setattr(mapped, "_SECONDS_BETWEEN_CHECKS", 0)
    if request.param == "fasttext":
        (tmp_path / "model").write_bytes(fasttext_bytes(WORDS, dim=20))
    else:
        keys = WORDS if request.param == "words" else range(900, 0, -3)
        Vectors(keys, np.random.default_rng(0).random((300, 20))).save(tmp_path / "model")
    return tmp_path / "model"


def answers(vectors, rows=(299,)):
    return [use(vectors, vectors.keys[row]) for row in rows for use in USES]


def test_threads_on_a_fresh_model_answer_as_one_does(path, request):
    request.addfinalizer(partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1e-6)
    alone, fresh, together = wordvane.load(path), wordvane.load(path), threading.Barrier(len(USES))

    def ask(use):
        together.wait()
        return [use(fresh, fresh.keys[row]) for row in range(20)]

    with (
        mock.patch.object(fasttext, "sealed", wraps=fasttext.sealed) as composed,
        ThreadPoolExecutor(len(USES)) as pool,
    ):
        found = list(pool.map(ask, USES))
    assert composed.call_count <= 1
    assert found == [[use(alone, alone.keys[row]) for row in range(20)] for use in USES]


@posix_only
def test_an_open_model_outlives_its_replacement_and_removal(path):
    expected, first, second = answers(wordvane.load(path)), wordvane.load(path), wordvane.load(path)
    Vectors(["other"], [[1.0]]).save(path)
    assert answers(first) == expected
    path.unlink()
    assert answers(second) == expected


@posix_only
@pytest.mark.parametrize("share", [0, 1])
def test_writing_over_an_open_model_is_an_error_not_a_crash_or_a_wrong_answer(path, tmp_path, share):
    os.utime(path, (0, 0))
    vectors, in_memory = wordvane.load(path), wordvane.load(path, mmap=False)
    copy, expected = pickle.loads(pickle.dumps(vectors)), answers(in_memory)
    path.write_bytes(bytes(share * path.stat().st_size))
    for use in [*USES, *COPIES, lambda vectors, _: vectors.save(tmp_path / "saved")]:
        with pytest.raises(WordvaneError, match="written over while it was open"):
            use(vectors, vectors.keys[299])
    assert answers(in_memory) == answers(copy) == expected


@posix_only
def test_new_times_a_new_mode_or_the_same_bytes_change_nothing(path):
    vectors = wordvane.load(path)
    expected = answers(wordvane.load(path, mmap=False))
    for change in (
        lambda: os.utime(path, (9, 9)),
        lambda: path.chmod(0o600),
        lambda: path.write_bytes(path.read_bytes()),
    ):
        change()
        assert answers(vectors) == expected


@posix_only
@pytest.mark.parametrize("renamed", [False, True])
def test_a_copy_with_one_other_row_and_the_same_size_and_time_is_noticed(tmp_path, monkeypatch, renamed):
    monkeypatch.setattr(mapped, "_SECONDS_BETWEEN_CHECKS", 0)
    matrix, path, other = np.ones((300, 2000), np.float32), tmp_path / "model", tmp_path / "other"
    Vectors(WORDS, matrix).save(path)
    matrix[100, 0] = -1
    Vectors(WORDS, matrix).save(other)
    for file in (path, other):
        os.utime(file, (9, 9))
    vectors = wordvane.load(path)
    time.sleep(0.02)  # file times are coarse
    shutil.copy2(other, path.rename(tmp_path / "moved") if renamed else path)
    with pytest.raises(WordvaneError, match="written over"):
        vectors["w100"]


@posix_only
def test_a_models_other_arrays_notice_too(model_file, tmp_path, monkeypatch):
    monkeypatch.setattr(mapped, "_SECONDS_BETWEEN_CHECKS", 0)
    model = wordvane.load(path := shutil.copy(model_file, tmp_path / "model"))
    path.write_bytes(b"")
    for name in ("context_vectors", "parameters", "state"):
        with pytest.raises(WordvaneError, match="written over"):
            getattr(model, name)


@posix_only
def test_joblibs_workers_get_the_loaded_rows_after_the_file_is_replaced(tmp_path):
    joblib = require_module("joblib")
    Vectors(["a", "b"], [[1, 2], [3, 4]]).save(path := tmp_path / "model")
    vectors = wordvane.load(path)
    Vectors(["a", "b"], [[5, 6], [7, 8]]).save(path)
    (row,) = joblib.Parallel(2, backend="multiprocessing")([joblib.delayed(Vectors.__getitem__)(vectors, "a")])
    assert row.tolist() == [1, 2]


@posix_only
def test_a_part_that_shares_ngram_rows_notices_too(tmp_path, fasttext_bytes):
    (path := tmp_path / "model").write_bytes(fasttext_bytes())
    wordvane.load(path, mmap=False).save(path)
    part = wordvane.load(path, limit=2)
    part.mapped._next_check = 0
    path.write_bytes(b"")
    with pytest.raises(WordvaneError, match="written over"):
        part["unseen"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system with holes")
def test_one_word_of_a_9_gb_model_takes_little_memory(tmp_path, fasttext_bytes):
    import resource

    words, dim, buckets = 3, 300, 7_500_000
    small = fasttext_bytes(dim=dim, buckets=0)
    values = 4 * words * dim
    head, tail = small[: -2 * values - 33], small[-values - 17 :]
    with (tmp_path / "model").open("wb") as file:
        file.write(head[:40] + np.int32(buckets).tobytes() + head[44:] + np.int64([words + buckets, dim]).tobytes())
        file.write(np.ones(words * dim, np.float32))
        file.seek(4 * buckets * dim, os.SEEK_CUR)
        file.write(tail)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert (tmp_path / "model").stat().st_size > 9e9
    assert wordvane.load(tmp_path / "model")["the"].all()
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 300_000  # kilobytes
    (tmp_path / "model").unlink()
