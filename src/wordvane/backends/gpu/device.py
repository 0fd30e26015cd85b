# mypy: disable-error-code="untyped-decorator"
"""What all methods share on a GPU: the device, copies to it, the base trainer, and concurrent access to rows."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from subprocess import CalledProcessError
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl

from wordvane.arrays import Array, Floats, Ids
from wordvane.errors import WordvaneError
from wordvane.kernels.simd import round_up
from wordvane.options import spelled
from wordvane.run import Run, torch_device
from wordvane.training.trainer import Trainer

WORKING_BYTES = 1 << 30  # on the GPU, for the steps under way

# Programs that run at once learn nothing from each other, so a short run gets fewer of them.
_FEWEST_WAVES = 10_000

# One stage, because rows that are fetched ahead of their turn are all the more stale.
LAUNCH_OPTIONS = {"num_warps": 4, "num_stages": 1, "enable_fp_fusion": True}
_COPYING_THREADS = 8

# From compute capability 8.0 on, a multiprocessor's registers are split among four schedulers, and each thread gets
# them in eights. Every program also takes 1 KB of shared memory, which is left out of the limit that Triton reports.
_WARP_THREADS, _SCHEDULERS, _REGISTER_UNIT, _RESERVED_SHARED_BYTES = 32, 4, 8, 1024


class Gpu:
    """An NVIDIA GPU."""

    def __init__(self, device: torch.device, multiprocessors: int) -> None:
        self.device, self.multiprocessors = device, multiprocessors

    def free_bytes(self) -> int:
        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return int(torch.cuda.mem_get_info(self.device)[0] + cached)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Make this the current device, since Triton launches there wherever the tensors are."""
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


class Prefetcher:
    """Copies a step's data to the GPU while the step before it is trained."""

    def __init__(self, device: torch.device, run: Run) -> None:
        self._device, self._run, self._cuda = device, run, device.type == "cuda"
        if self._cuda:
            self._stream, self._trained = torch.cuda.Stream(device), torch.cuda.Event()

    def send(self, parts: list[Ids]) -> torch.Tensor:
        """Join the parts and copy them to the GPU, for use on the current stream."""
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


def open_gpu(name: str) -> Gpu:
    """The GPU with this device name. One that the kernels cannot use is refused."""
    if triton.knobs.runtime.interpret:
        raise WordvaneError("TRITON_INTERPRET is set, which would run the GPU's work slowly on the CPU. Unset it.")
    device = torch_device(name)
    found = torch.cuda.get_device_properties(device)
    if torch.version.hip or found.major < 8:
        raise WordvaneError(
            f"The GPU back end needs an NVIDIA GPU of compute capability 8.0 or later, not {found.name}. "
            f"Leave out {spelled('device')} to use the CPU."
        )
    try:
        triton.runtime.driver.active.get_current_target()
    except (RuntimeError, OSError, CalledProcessError, AssertionError) as error:  # it asserts that libcuda is there
        raise WordvaneError(
            f"Triton cannot start. It needs a C compiler, Python's headers and the driver's libcuda: {error}"
        ) from error
    return Gpu(device, found.multi_processor_count)


class GpuTrainer(Trainer):
    """A trainer whose weights stay on the GPU until they are read. One matrix holds the words, then the contexts."""

    kernel: Any
    programs: int
    _views: dict[str, Array]

    def __init__(self, gpu: Gpu, run: Run, size: int, stride: int) -> None:
        self.gpu, self.run, self.size = gpu, run, size
        needed, free = 8 * size * stride + WORKING_BYTES, gpu.free_bytes()
        if needed > free:
            raise WordvaneError(
                f"The vectors need {needed / 1e9:.1f} GB on the GPU, which has {free / 1e9:.1f} GB free. "
                f"Lower {spelled('dim')} or {spelled('max_words')}."
            )
        run.require_room(16 * size * stride, "The weights and the finished model")
        self.host: Floats = np.zeros((2 * size, stride), np.float32)
        self._host_is_current = True
        with gpu.in_use():
            self.rows = torch.empty(self.host.shape, dtype=torch.float32, device=gpu.device)
            self.prefetcher, self._generator = Prefetcher(gpu.device, run), torch.Generator(gpu.device)

    def choose_programs(self, tasks_per_epoch: float, most_per_multiprocessor: int) -> None:
        """Size the grid so that all of its programs run at once, as the limits on each row's rate assume."""
        with self.gpu.in_use():
            occupancy = self.gpu.occupancy(self.kernel, **self.idle_arguments(), losses=self._no_losses(1))
        fitting = min(occupancy, most_per_multiprocessor) * self.gpu.multiprocessors
        self.programs = max(int(min(fitting, tasks_per_epoch * self.epochs / _FEWEST_WAVES)), 1)

    @property
    def weights(self) -> dict[str, Array]:
        """The host's copy of the weights. The caller may write to it, so the next step starts from it."""
        if not self._host_is_current:
            torch.from_numpy(self.host).copy_(self.rows)
            self._host_is_current = True
        return self._views

    @weights.setter
    def weights(self, views: dict[str, Array]) -> None:
        self._views = views

    def reseed(self, *position: int) -> None:
        """Make the next random draws depend only on the run's seed and on this position in the run."""
        self._generator.manual_seed(int(np.random.default_rng([self.run.seed, 3, *position]).integers(1 << 62)))

    def random_integers(self, below: int, count: int) -> torch.Tensor:
        return torch.randint(below, (count,), generator=self._generator, device=self.gpu.device, dtype=torch.int32)

    def random_order(self, count: int) -> torch.Tensor:
        return torch.randperm(count, generator=self._generator, device=self.gpu.device, dtype=torch.int32)

    def advance(self, epoch: int, steps: range) -> Array:
        with self.gpu.in_use():
            if self._host_is_current:
                self.rows.copy_(torch.from_numpy(self.host))
                self._host_is_current = False
            # A tensor for each step, since a view's alignment could call for another compilation.
            losses = [self._no_losses(self.programs) for _ in steps]
            if not steps:
                return np.zeros((0, 2))
            for step, step_losses in zip(steps, losses, strict=True):
                self.train(epoch, step, step_losses)
            return np.asarray(torch.stack(losses).double().sum(1).cpu().numpy())

    def _no_losses(self, programs: int) -> torch.Tensor:
        return torch.zeros((programs, 2), dtype=torch.float32, device=self.gpu.device)

    @abstractmethod
    def idle_arguments(self) -> dict[str, Any]:
        """The kernel's arguments, except `losses`, for a launch that compiles it and trains nothing."""

    @abstractmethod
    def train(self, epoch: int, step: int, losses: torch.Tensor) -> None:
        """Queue a step, in which each program reports the sum of its losses and the number of their cases."""

    def release(self) -> dict[str, Array]:
        weights = super().release()
        del self.rows
        return weights


@triton.jit
def load_rows(
    weights: tl.tensor, rows: tl.tensor, wanted: tl.tensor, columns: tl.tensor, width: tl.tensor
) -> tl.tensor:
    """Read rows past the L1 cache, which does not see other programs' changes.

    `rows` are 64-bit offsets. They and `wanted` are broadcast against `columns`.
    """
    return tl.load(weights + rows[:, None] + columns, wanted[:, None] & (columns < width), 0.0, cache_modifier=".cg")


@triton.jit
def add_to_rows(
    weights: tl.tensor, rows: tl.tensor, wanted: tl.tensor, columns: tl.tensor, width: tl.tensor, changes: tl.tensor
) -> None:
    """Add to rows atomically, so that no other program's update is lost."""
    tl.atomic_add(weights + rows[:, None] + columns, changes, wanted[:, None] & (columns < width), sem="relaxed")
