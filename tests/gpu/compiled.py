"""The trainers' launches, compiled for an A100 and an H100 with no GPU present. test_gpu.py runs this file."""

import re
import subprocess
from types import SimpleNamespace
from unittest.mock import MagicMock, call

import numpy as np
import pytest
import torch
import triton
from triton.backends.compiler import GPUTarget

import wordvane
from benchmarks.gpu.agreement import CASES, ragged_corpus
from benchmarks.gpu.devices import Interpreted, all_programs, training_on
from wordvane.backends.gpu import device, glove, word2vec
from wordvane.run import RunOptions

SHARED_BYTES = {80: 163 * 1024, 90: 227 * 1024}  # the most for one program, on an A100 and an H100


def use_driver(capability):
    limits = {"max_num_regs": 65_536, "max_shared_mem": SHARED_BYTES[capability]}
    driver = SimpleNamespace(
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
        get_current_device=lambda: capability,  # Triton keeps each device's kernels apart
        get_current_stream=int,
        utils=SimpleNamespace(get_device_properties=lambda _: limits),
    )
    triton.runtime.driver.set_active(driver)


class Compiling(Interpreted):
    """Reads a kernel's registers from its binary, as the driver would."""

    occupancy = device.Gpu.occupancy

    def __init__(self, folder):
        super().__init__()
        self.compiled, self.programs, self.report, self._folder = set(), 0, "", folder

    def launch(self, kernel, programs, **arguments):
        compiled = kernel.warmup(**arguments, **device.LAUNCH_OPTIONS, grid=(programs,))
        if compiled not in self.compiled:
            (binary := self._folder / "kernel.cubin").write_bytes(compiled.asm["cubin"])
            command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", binary]
            self.report = subprocess.check_output(command, text=True)
        compiled.n_regs = int(re.search(r"REG:(\d+)", self.report)[1])
        self.compiled.add(compiled)
        self.programs = max(self.programs, programs)
        return compiled


@pytest.mark.parametrize("capability", SHARED_BYTES)
@pytest.mark.parametrize(("name", "trainer"), [("skipgram", word2vec), ("cbow", word2vec), ("glove", glove)])
def test_one_compilation_serves_all_options_and_the_grid_fits(name, trainer, capability, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    use_driver(capability)
    with training_on(compiling := Compiling(tmp_path)), all_programs():
        for method in CASES.values():
            if method.name == name:
                wordvane.train(ragged_corpus(500), method, device="cuda", epochs=2, progress=False)
    (kernel,) = compiling.compiled
    ptx = kernel.asm["ptx"]
    assert f".target sm_{capability}" in ptx
    assert name == "glove" or "mma.sync" in ptx
    assert re.search(r"ld\.global\.cg\.v4", ptx)
    if capability == 90:
        assert name == "glove" or "wgmma.mma_async" in ptx
        assert re.search(r"(atom|red)\.global\S*\.relaxed\S*\.v4\.f32", ptx)
        assert " STACK:0 " in compiling.report  # spilled registers would go there

    def fits(programs):
        registers = programs * 32 * kernel.metadata.num_warps * -(-kernel.n_regs // 8) * 8
        return registers <= 65_536 and programs * (kernel.metadata.shared + 1024) <= SHARED_BYTES[capability] + 1024

    programs, rest = divmod(compiling.programs, compiling.multiprocessors)
    assert (fits(programs), rest) == (True, 0)
    assert programs == trainer.MOST_PROGRAMS_PER_MULTIPROCESSOR or not fits(programs + 1)


@pytest.mark.parametrize(
    ("registers", "shared", "expected"),
    [(128, 0, 4), (129, 0, 3), (168, 0, 3), (169, 0, 2), (255, 0, 2), (32, 90_000, 1)],
)
def test_gloves_grid_follows_the_registers_and_the_shared_memory(registers, shared, expected):
    use_driver(80)
    compiled = SimpleNamespace(n_regs=registers, metadata=SimpleNamespace(num_warps=4, shared=shared))
    gpu = Compiling(None)
    gpu.launch = MagicMock(return_value=compiled)
    with training_on(gpu), all_programs():
        wordvane.train(ragged_corpus(500), "glove", device="cuda", epochs=1, progress=False)
    assert gpu.launch.call_args.args[1] == expected * gpu.multiprocessors


def test_a_missing_gpu_is_refused_before_reading():
    with pytest.raises(wordvane.WordvaneError, match=r"Leave it out to train on the (CPU|processor)"):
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
def test_a_gpu_that_cannot_be_used_is_refused_before_reading(major, torch_error, triton_error, cause, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(major=major, name="Tesla T4"))
    monkeypatch.setattr(torch.cuda, "mem_get_info", MagicMock(side_effect=torch_error))
    triton.runtime.driver.set_active(MagicMock(**{"get_current_target.side_effect": triton_error}))
    with pytest.raises(wordvane.WordvaneError, match=cause):
        wordvane.train("no such file", device="cuda")


def test_training_waits_for_its_copy_and_keeps_the_memory_until_it_is_done(monkeypatch):
    cuda, target = MagicMock(), torch.device("cuda")
    cuda.empty().numpy.return_value = joined = np.zeros(10, np.int32)
    monkeypatch.setattr(device, "torch", SimpleNamespace(cuda=cuda, empty=cuda.empty, int32=torch.int32))
    with RunOptions(threads=3, progress=False).start() as run:
        sent = device.Prefetcher(target, run).send(np.split(np.arange(10, dtype=np.int32), [0, 3, 4, 4]))
    calls = list(cuda.mock_calls)
    assert joined.tolist() == list(range(10))
    assert call.empty(10, dtype=torch.int32, pin_memory=True) in calls
    assert calls[-5:] == [
        call.stream().__enter__(),
        call.empty().to(target, non_blocking=True),
        call.stream().__exit__(None, None, None),
        call.current_stream().wait_stream(cuda.Stream()),
        call.empty().to().record_stream(cuda.current_stream()),
    ]
    assert sent is cuda.empty().to()
