"""Too little room for the weights, for compiled code and for an exported folder."""

import errno
import os
import subprocess
import sys

import numpy as np
import pytest

import wordvane
from wordvane import WordvaneError, storage

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux states its limits")


@pytest.mark.parametrize(
    ("method", "options"),
    [("skipgram", {}), ("glove", {}), ("cbow", {"objective": "softmax"}), ("cbow", {"subwords": True, "dim": 1000})],
)
def test_weights_that_cannot_fit_are_refused_before_they_are_made(linux, method, options):
    words = [f"{number:x}" for number in np.random.default_rng(0).integers(1 << 62, size=2000)]
    linux({"proc/self/cgroup": "0::/", "cgroup/memory.max": 50_000_000})
    corpus = wordvane.Corpus([words], min_count=1, progress=False)
    with pytest.raises(WordvaneError, match=r"would take \d+ MB.*50 MB of memory left\. Lower dim"):
        wordvane.train(corpus, method, **{"dim": 10_000, **options}, progress=False)


def test_the_cache_of_kernels_cannot_end_a_run(tmp_path):
    (tmp_path / "small.py").write_text("""
import resource, sys
from wordvane.kernels.jit import kernel

@kernel
def double(number):
    return 2 * number

if "full" in sys.argv:
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
print(double(2), double(0.25), sum(double.stats.cache_hits.values()))
""")

    def run(*arguments, **variables):
        command, cache = [sys.executable, "-B", tmp_path / "small.py", *arguments], {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output(command, text=True, env=os.environ | cache | variables).split()

    assert run("full") == run() == ["4", "0.5", "0"]
    first, second = sorted(tmp_path.glob("*/*.nbc"))
    second.write_bytes(first.read_bytes())
    first.write_bytes(first.read_bytes()[:100])
    assert run() == ["4", "0.5", "0"]
    assert run() == ["4", "0.5", "2"]
    first.write_bytes(b"")
    second.write_bytes(second.read_bytes()[:1024] + bytes(512) + second.read_bytes()[1536:])  # within its machine code
    assert run() == ["4", "0.5", "0"]
    assert run(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == ["4", "0.5", "0"]  # as if it shared this home folder
    assert len(list(tmp_path.glob("*/*.nbc"))) == 4
    assert run() == ["4", "0.5", "2"]


def test_the_next_export_removes_the_folder_that_a_kill_left(folder):
    left = storage.temporary_beside(folder / "exported")
    left.mkdir()
    (left / "model.safetensors").touch()
    os.utime(left, (0, 0))
    wordvane.export("model", "exported", "static")
    assert not list(folder.glob(".*"))


@pytest.mark.usefixtures("folder")
def test_a_folder_that_cannot_be_made_is_found_before_the_source_is_read(cli, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        outcome = cli("convert", "absent", "exported", "--to", "static")
    assert "Cannot write exported: Read-only file system" in outcome.err
