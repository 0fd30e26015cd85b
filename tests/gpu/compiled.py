"""The trainers' launches, compiled for an H100 with no card present. test_gpu.py runs this file."""

import re
from types import SimpleNamespace
from unittest.mock import MagicMock, call

import numpy as np
import pytest
import torch
import triton
from triton.backends.compiler import GPUTarget

import wordvane
from benchmarks.gpu.agreement import CASES, ragged_corpus
from benchmarks.gpu.cards import Interpreted, training_on
from wordvane.backends.gpu import card, glove, word2vec
from wordvane.run import RunOptions

REGISTERS, SHARED_BYTES = 65_536, 227 * 1024  # of one of an H100's processors
H100 = SimpleNamespace(
    get_current_target=lambda: GPUTarget("cuda", 90, 32), get_current_device=int, get_current_stream=int
)


class Compiling(Interpreted):
    def __init__(self):
        super().__init__()
        self.compiled = set()

    def launch(self, kernel, programs, **arguments):
        self.compiled.add(kernel.warmup(**arguments, **card.LAUNCH_OPTIONS, grid=(programs,)))


@pytest.mark.parametrize(("name", "trainer"), [("skipgram", word2vec), ("cbow", word2vec), ("glove", glove)])
def test_one_compilation_serves_all_options_and_fits_the_card(name, trainer, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TRITON_DUMP_PTXAS_LOG", "1")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    triton.runtime.driver.set_active(H100)
    with training_on(compiling := Compiling()):
        for method in CASES.values():
            if method.name == name:
                wordvane.train(ragged_corpus(500), method, device="cuda", epochs=2, progress=False)
    (kernel,) = compiling.compiled
    ptx = kernel.asm["ptx"]
    assert ".target sm_90" in ptx
    assert name == "glove" or ("wgmma.mma_async" in ptx and "mma.sync" in ptx)
    assert re.search(r"ld\.global\.cg\.v4", ptx)
    assert re.search(r"(atom|red)\.global\S*\.relaxed\S*\.v4\.f32", ptx)

    report = capsys.readouterr().out
    assert " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" in report
    registers = -(-int(re.search(r"Used (\d+) registers", report)[1]) // 8) * 8
    assert trainer.PROGRAMS_A_PROCESSOR * 32 * kernel.metadata.num_warps * registers <= REGISTERS
    assert trainer.PROGRAMS_A_PROCESSOR * (kernel.metadata.shared + 1024) <= SHARED_BYTES


def test_a_missing_card_is_refused_before_reading():
    with pytest.raises(wordvane.WordvaneError, match="Leave it out to train on the processor"):
        wordvane.train("no such file", device="cuda:99")


@pytest.mark.parametrize(
    ("major", "torch_error", "triton_error", "cause"),
    [
        (7, None, None, "8.0 or later, not Tesla T4"),
        (9, RuntimeError("CUDA error: out of memory\nFor debugging..."), None, "cannot use cuda: CUDA error: out of"),
        (9, None, RuntimeError("Failed to find C compiler."), "Triton cannot start.*Failed to find"),
        (9, None, AssertionError("libcuda.so cannot found!"), "Triton cannot start.*libcuda.so"),
    ],
)
def test_a_card_that_cannot_be_used_is_refused_before_reading(major, torch_error, triton_error, cause, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(major=major, name="Tesla T4"))
    monkeypatch.setattr(torch.cuda, "mem_get_info", MagicMock(side_effect=torch_error))
    triton.runtime.driver.set_active(MagicMock(**{"get_current_target.side_effect": triton_error}))
    with pytest.raises(wordvane.WordvaneError, match=cause):
        wordvane.train("no such file", device="cuda")


def test_training_waits_for_its_copy_and_keeps_the_memory_until_it_is_done(monkeypatch):
    cuda, device = MagicMock(), torch.device("cuda")
    cuda.empty().numpy.return_value = joined = np.zeros(10, np.int32)
    monkeypatch.setattr(card, "torch", SimpleNamespace(cuda=cuda, empty=cuda.empty, int32=torch.int32))
    with RunOptions(threads=3, progress=False).start() as run:
        sent = card.Feed(device, run).send(np.split(np.arange(10, dtype=np.int32), [0, 3, 4, 4]))
    calls = list(cuda.mock_calls)
    assert joined.tolist() == list(range(10))
    assert call.empty(10, dtype=torch.int32, pin_memory=True) in calls
    assert calls[-5:] == [
        call.stream().__enter__(),
        call.empty().to(device, non_blocking=True),
        call.stream().__exit__(None, None, None),
        call.current_stream().wait_stream(cuda.Stream()),
        call.empty().to().record_stream(cuda.current_stream()),
    ]
    assert sent is cuda.empty().to()
