"""An NVIDIA card: its memory, copies to it, and launches."""

from collections.abc import Iterator
from contextlib import contextmanager
from subprocess import CalledProcessError
from typing import Any

import numpy as np
import torch
import triton

from wordvane.arrays import Ids
from wordvane.devices import torch_device
from wordvane.errors import WordvaneError
from wordvane.kernels.simd import round_up
from wordvane.options import spelled
from wordvane.run import Run

# One stage, because rows that are fetched ahead of their turn are all the more stale.
LAUNCH_OPTIONS = {"num_warps": 4, "num_stages": 1, "enable_fp_fusion": True}
_COPYING_THREADS = 8

# From compute capability 8.0 on, a multiprocessor's registers are split among four schedulers, and each thread gets
# them in eights. Every program also takes 1 KB of shared memory, which is left out of the limit that Triton reports.
_WARP_THREADS, _SCHEDULERS, _REGISTER_UNIT, _RESERVED_SHARED_BYTES = 32, 4, 8, 1024


class Card:
    def __init__(self, device: torch.device, processors: int) -> None:
        self.device, self.processors = device, processors

    def free_bytes(self) -> int:
        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return int(torch.cuda.mem_get_info(self.device)[0] + cached)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Triton launches on the current card, wherever the tensors are."""
        try:
            with torch.cuda.device_of(torch.empty(0, device=self.device)):
                yield
        except torch.OutOfMemoryError as error:
            raise WordvaneError(
                f"The GPU ran out of memory. Stop other programs that use it, or lower {spelled('dim')} or "
                f"{spelled('max_words')}."
            ) from error

    def launch(self, kernel: Any, programs: int, **arguments: Any) -> Any:
        """Queue a kernel, and return its compiled form."""
        return kernel[(programs,)](**arguments, **LAUNCH_OPTIONS)

    def occupancy(self, kernel: Any, **arguments: Any) -> int:
        """How many of a kernel's programs one multiprocessor can run at once.

        Triton learns a kernel's registers only when it loads it, so this launches one program with the arguments.
        """
        compiled, driver = self.launch(kernel, 1, **arguments), triton.runtime.driver.active
        limits = driver.utils.get_device_properties(driver.get_current_device())
        warp_registers = _WARP_THREADS * round_up(compiled.n_regs, _REGISTER_UNIT)
        warps = limits["max_num_regs"] // _SCHEDULERS // warp_registers * _SCHEDULERS
        shared, needed = (
            size + _RESERVED_SHARED_BYTES for size in (limits["max_shared_mem"], compiled.metadata.shared)
        )
        return int(min(warps // compiled.metadata.num_warps, shared // needed))


class Feed:
    """Copies a step's data to the card while the step before it is trained."""

    def __init__(self, device: torch.device, run: Run) -> None:
        self._device, self._run, self._cuda = device, run, device.type == "cuda"
        if self._cuda:
            self._stream, self._trained = torch.cuda.Stream(device), torch.cuda.Event()

    def send(self, parts: list[Ids]) -> torch.Tensor:
        """The parts joined, for use on the current stream."""
        edges = np.cumsum([0, *map(len, parts)])
        # PyTorch recycles a pinned buffer only once the copy from it is over.
        staged = torch.empty(int(edges[-1]), dtype=torch.int32, pin_memory=self._cuda)
        joined, share = staged.numpy(), -(-len(parts) // min(self._run.threads, _COPYING_THREADS))

        def join(first: int) -> None:
            last = min(first + share, len(parts))
            np.concatenate(parts[first:last], out=joined[edges[first] : edges[last]])

        self._run.map(join, range(0, len(parts), share))
        if not self._cuda:
            return staged
        training = torch.cuda.current_stream(self._device)
        self._trained.synchronize()  # keeps the host, and so its buffers, at most two steps ahead
        self._trained.record(training)
        with torch.cuda.stream(self._stream):
            sent = staged.to(self._device, non_blocking=True)
        training.wait_stream(self._stream)
        sent.record_stream(training)
        return sent


def open_card(name: str) -> Card:
    if triton.knobs.runtime.interpret:
        raise WordvaneError(
            "TRITON_INTERPRET is set, which would run the GPU's work slowly on the processor. Unset it."
        )
    device = torch_device(name)
    found = torch.cuda.get_device_properties(device)
    if torch.version.hip or found.major < 8:
        raise WordvaneError(
            f"The GPU back end needs an NVIDIA card of compute capability 8.0 or later, not {found.name}. "
            f"Leave out {spelled('device')} to use the processor."
        )
    try:
        triton.runtime.driver.active.get_current_target()
    except (RuntimeError, OSError, CalledProcessError, AssertionError) as error:  # it asserts that libcuda is there
        raise WordvaneError(
            f"Triton cannot start. It needs a C compiler, Python's headers and the driver's libcuda: {error}"
        ) from error
    return Card(device, found.multi_processor_count)
