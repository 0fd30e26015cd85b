"""Triton decides at its import whether it compiles or interprets, so each way is tested in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, require_module

import wordvane


@pytest.mark.parametrize(("file", "interpret"), [("interpreted.py", "1"), ("compiled.py", "0")])
def test_in_own_process(file, interpret):
    require_module("torch")
    require_module("triton")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", Path(__file__).with_name(file)]
    environment = os.environ | {"TRITON_INTERPRET": interpret, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"subwords": True}, "subwords"),
        ({"objective": "hierarchical"}, "hierarchical"),
        ({"method": "cbow", "objective": "softmax"}, "softmax"),
        ({"reproducible": True}, "reproducible"),
        ({"window": 101}, "above 100"),
        ({"method": "lda"}, "method lda"),
        ({"preset": "best"}, "subwords"),
    ],
)
def test_what_the_kernels_cannot_do_is_refused_before_reading(options, cause):
    with pytest.raises(wordvane.WordvaneError, match=f"GPU does not support.*{cause}"):
        wordvane.train("no such file", device="cuda", **options)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(wordvane.WordvaneError, match=r"\[gpu\]"):
        wordvane.train("no such file", device="cuda")
