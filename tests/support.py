"""Made-up corpora with known answers, and access to what only some machines have."""

import importlib
import os
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("WORDVANE_TEST_DATA", ROOT.parent / "shared" / "data"))


def require(present, what):
    """Skip without it, except in CI, where every test must run."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def require_module(name):
    require(importlib.util.find_spec(name.partition(".")[0]), name)
    return importlib.import_module(name)


@contextmanager
def disk_with_room_for(size):
    resource = pytest.importorskip("resource", reason="needs POSIX limits")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # Python would keep a .pyc that is cut short
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def planted_lines(groups=4, size=10, lines=1500, length=12, noise=0.15, seed=0):
    """Lines that each draw their words, such as g2w7, from one group, but for some noise."""
    rng = np.random.default_rng(seed)
    chosen = np.where(
        rng.random((lines, length)) < noise,
        rng.integers(groups, size=(lines, length)),
        rng.integers(groups, size=(lines, 1)),
    )
    members = rng.integers(size, size=(lines, length))
    return [[f"g{g}w{w}" for g, w in zip(*line, strict=True)] for line in zip(chosen, members, strict=True)]


def purity(vectors, topn=4):
    """The share of nearest neighbours that come from a planted word's own group."""
    group = {word: word.partition("w")[0] for word in vectors.words}
    return np.mean([group[near] == group[word] for word in group for near, _ in vectors.most_similar(word, topn=topn)])
