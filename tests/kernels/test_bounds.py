"""Kernels check no bounds, so each family runs here between inaccessible pages, in a process that may crash."""

import os
import signal
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import wordvane
from wordvane.text.corpus import as_utf8

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs mprotect")

DIMS = 1, 7, 16, 17, 41


def lines(words, lengths):
    """Text whose words differ in frequency and in length."""
    rng = np.random.default_rng(words)
    chances = 1 / np.arange(1, words + 1)
    drawn = (rng.choice(words, length, p=chances / chances.sum()) for length in lengths)
    return [" ".join(f"w{word}" + "é" * (word % 13) for word in line) for line in drawn]


TEXT = lines(300, [1, 2, 700, 1, 3, *range(1, 40), 530])
DOCUMENTS = lines(400, [1, 2, 3, 4, 5, 6, 7, 30] * 40)


def trained(text, method, **options):
    return wordvane.train(text, method, **{"threads": 1, "min_count": 1, "progress": False, **options}).matrix


def word2vec():
    shapes = [{"dim": dim} for dim in DIMS]
    shapes += [{"window": 1}, {"window": "all"}, {"window": 300, "fixed_window": True, "sample": 0}]
    for method, objective, subwords in product(["skipgram", "cbow"], ["negative", "hierarchical"], [False, True]):
        train = partial(trained, method=method, objective=objective, subwords=subwords, dim=9, epochs=1)
        yield from (train(TEXT, **shape) for shape in shapes)
        yield train(["a b"], sample=0)
        yield train([" ".join(f"w{n}" for n in range(1100))], sample=0, window=20)  # no word comes twice
        train(["a b a c"] * 2000, sample=0, epochs=4, threads=2)  # copies of hot rows; the result is left to chance
    for shape in [*shapes[:-2], shapes[-1], {"objective": "hierarchical"}]:
        yield trained(TEXT, "cbow", **{"position_weights": True, "dim": 9, "epochs": 1} | shape)
    yield trained(TEXT * 20, "cbow", subwords=True, dim=9, epochs=1)  # common words keep their composed copies
    for method in ("skipgram", "cbow"):
        yield from (trained(TEXT, method, dim=7, epochs=1, negative=negative) for negative in (1, 2, 1000))
        yield trained(TEXT, method, dim=7, epochs=1, objective="softmax")


def doc2vec():
    shapes = [{"dim": dim} for dim in DIMS] + [{"negative": 1}, {"negative": 1000}, {"sample": 0}]
    for text, shape in product([["", *TEXT, ""], ["a b"], ["a b", *"abc" * 400]], shapes):
        usual = {"dim": 9, "epochs": 1, "train_words": False, "min_count": 1, "threads": 1, "progress": False}
        model = wordvane.train(text, "doc2vec", **usual | shape)
        yield from (model.documents.matrix, model.embed([*text[:9], "unknown"], epochs=10))


def distributed_memory():
    shapes = [{"dim": dim} for dim in DIMS] + [{"negative": 1000}, {"window": 1}, {"window": 300, "sample": 0}]
    for text, shape in product([["", *TEXT, ""], ["a b"], ["a b", *"abc" * 400]], shapes):
        usual = {"dim": 9, "epochs": 1, "distributed_memory": True, "min_count": 1, "threads": 1, "progress": False}
        model = wordvane.train(text, "doc2vec", **usual | shape)
        yield from (model.documents.matrix, model.embed([*text[:9], "unknown"], epochs=10))


def graphs():
    plain = [("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")]
    for edges, directed, p in product(
        [plain, [(*edge, 0.5 + at) for at, edge in enumerate(plain)]], [False, True], [1, 4]
    ):
        walks = {"graph": True, "directed": directed, "weighted": len(edges[0]) == 3, "p": p, "q": 1 / p}
        yield wordvane.Corpus(edges, **walks, threads=1, progress=False).ids


def blocks():
    for dim in DIMS:
        yield trained(TEXT, "glove", dim=dim, epochs=1)
        yield trained(TEXT, "skipgram", dim=dim, epochs=1, reproducible=True)


def sparse():
    yield from (trained(DOCUMENTS, method, dim=dim) for method in ("ppmi", "hal", "lsa") for dim in (1, 17))


def topics():
    for method, dim in product(["lda", "plsa"], DIMS):
        model = wordvane.train(DOCUMENTS, method, dim=dim, epochs=2, min_count=2, threads=1, progress=False)
        yield from (model.matrix, model.embed([*DOCUMENTS[:9], "unknown"]))


def means():
    words = sorted(set(" ".join(TEXT).split()))
    for dim in DIMS:
        vectors = wordvane.Vectors(words, np.random.default_rng(dim).normal(size=(len(words), dim)))
        yield vectors.embed([*DOCUMENTS * 20, "", "unknown", words[-1]])


def reading():
    for length in (1, 7, 8, 9, 15, 16, 17, 24, 5000):
        word = "x" * length
        corpus = wordvane.Corpus([f"{word} y{word}", f"{word}y {word}"], min_count=1, progress=False)
        yield from (corpus.ids, list(b"".join(as_utf8(corpus))))
    yield wordvane.Corpus([" ".join(map(str, range(20_000)))], min_count=1, progress=False).ids  # the table grows


FAMILIES = {
    word2vec: {"train_slices", "sync_all", "fill_token_buffer"},
    doc2vec: {"train_documents", "infer_documents"},
    distributed_memory: {"train_memory", "infer_memory"},
    graphs: {"walk", "accumulate"},
    blocks: {"train_block", "train_bundles"},
    sparse: {"multiply", "add_gram_product"},
    topics: {"infer", "gather", "update"},
    means: {"weighted_means"},
    reading: {"number_pieces", "rehash", "spell_out"},
}


def check(name):
    from fence import fence

    family = globals()[name]
    expected = list(family())
    for side in ("before", "after"):
        with fence(side) as called:
            for found, wanted in zip(family(), expected, strict=True):
                np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-4)
        assert called >= FAMILIES[family], called


def overrun():
    from fence import fence

    from wordvane.kernels.topics import update

    table = np.ones((2, 17), np.float32)  # not padded to whole vectors
    with fence("after"):
        update(table, table.copy(), 1.0, 1.0, 0.0, np.zeros(17))


def in_a_process(call):
    command = [sys.executable, "-X", "faulthandler", "-c", f"import test_bounds; test_bounds.{call}"]
    return subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)


@pytest.mark.parametrize("family", [family.__name__ for family in FAMILIES])
def test_kernels_stay_inside_their_arrays(family):
    result = in_a_process(f"check({family!r})")
    assert result.returncode == 0, result.stderr[-3000:]


def test_the_fence_catches_an_overrun():
    assert in_a_process("overrun()").returncode in (-signal.SIGSEGV, -signal.SIGBUS)
