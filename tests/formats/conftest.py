import struct

import numpy as np
import pytest

from wordvane.formats import reading, text


@pytest.fixture(params=["python", "kernel"])
def either_parser(request, monkeypatch):
    """Small text goes through Python alone, and large text through the kernel first. Both must agree."""
    monkeypatch.setattr(text, "KERNEL_FROM", 0 if request.param == "kernel" else 2**60)
    monkeypatch.setattr(text, "KERNEL_VALUES", 0 if request.param == "kernel" else 2**60)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 400)


@pytest.fixture
def fasttext_bytes():
    """Make a fastText model from its layout."""

    def make(words=("the", "</s>", "кот"), dim=3, buckets=11):
        rows = len(words) + buckets
        settings = struct.pack("<14id", 793712314, 12, dim, 5, 5, 1, 5, 1, 2, 2, buckets, 2, 4, 100, 1e-4)
        sizes = struct.pack("<3i2q", len(words), len(words), 0, 99, -1)
        entries = b"".join(word.encode() + struct.pack("<xqx", 9) for word in words)
        inputs = struct.pack("<x2q", rows, dim) + np.random.default_rng(0).random((rows, dim), np.float32).tobytes()
        return settings + sizes + entries + inputs + struct.pack("<x2q", len(words), dim) + bytes(4 * len(words) * dim)

    return make
