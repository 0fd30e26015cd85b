"""How a run is carried out, as opposed to what it computes: threads, memory, progress and PyTorch's device."""

import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from wordvane import machine
from wordvane.errors import WordvaneError, import_extra
from wordvane.options import Options, option, spelled
from wordvane.progress import Event, Report, reporting
from wordvane.spilling import check_folder

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    threads: int | None = option(None, "Threads to use. Default: every core.", at_least=1, at_most=1024)
    seed: int = option(1, "Seed of all random choices.", at_least=0, below=2**63)
    memory: int | str | None = option(
        None, "Working memory to stay within, such as 300MB or 8GB. Default: half of what is free.", flag=str, above=0
    )
    temp_dir: Path | None = option(
        None, "Folder for data that outgrows the memory. Default: the system's, or /var/tmp if that is in memory."
    )
    progress: bool | Report = option(True, "Show progress on standard error.", flag=bool)

    @contextmanager
    def start(self) -> Iterator["Run"]:
        threads = self.threads or machine.cores()
        memory = _size(self.memory) if isinstance(self.memory, str) else self.memory or machine.free_memory() // 2
        if self.temp_dir:
            if not self.temp_dir.is_dir():
                raise WordvaneError(f"{spelled('temp_dir')} must be a folder that exists, not {self.temp_dir}.")
            check_folder(self.temp_dir)
        with reporting(self.progress) as report, _pool(threads) as pool:
            yield Run(threads, self.seed, memory, self.temp_dir, report, pool)


@contextmanager
def _pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(threads, "wordvane")
    try:
        yield pool
    except RuntimeError as error:
        if str(error) != "can't start new thread":
            raise
        raise WordvaneError(
            f"The system's limit on threads or memory does not allow {threads:,} threads. Lower {spelled('threads')}."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _size(text: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt])(i?)b?", text.strip().lower())
    if not found or not float(found[1]):
        raise WordvaneError(f"{spelled('memory')} must be a size with a unit, such as 300MB or 8GB, not {text!r}.")
    return int(float(found[1]) * (1024 if found[3] else 1000) ** ("kmgt".index(found[2]) + 1))


@dataclass(frozen=True)
class Run:
    """The resources of a run in progress."""

    threads: int
    seed: int
    memory: int  # bytes
    temp_dir: Path | None
    report: Report
    pool: ThreadPoolExecutor
    device: str = "cpu"

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Call `function` on the threads. No call is still running when this returns or raises."""
        futures: list[Future[Result]] = []
        try:
            futures.extend(self.pool.submit(function, item) for item in items)
            return [future.result() for future in futures]
        finally:
            wait([future for future in futures if not future.cancel()])

    def require_room(self, needed: int, what: str) -> None:
        """Refuse bytes that cannot go to disk and do not fit, since Linux would grant them and then kill the process.

        `memory` overrules the system's figure, for those who count on swap.
        """
        if needed > self.memory and (left := machine.memory_left()) is not None and needed > left:
            raise WordvaneError(
                f"{what} would take {needed / 1e6:,.0f} MB, but this machine or container has {left / 1e6:,.0f} MB "
                f"of memory left. Lower {spelled('dim')} or {spelled('max_words')}, or raise {spelled('min_count')}."
            )

    def remark(self, text: str) -> None:
        self.report(Event(text))


def check_device_name(name: str) -> None:
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", name):
        raise WordvaneError(f"{spelled('device')} must be cpu, cuda or a numbered GPU such as cuda:1, not {name!r}.")


def torch_device(name: str) -> Any:
    """The device, or an error that says why it cannot be used."""
    check_device_name(name)
    torch = import_extra("torch", "torch")
    device = torch.device(name)
    if device.type == "cpu":
        return device
    if (device.index or 0) >= (gpus := torch.cuda.device_count()):
        cause = f"PyTorch finds {gpus} NVIDIA GPUs" if torch.version.cuda else "this PyTorch is built without CUDA"
        raise WordvaneError(f"{spelled('device')} is {name}, but {cause}. Leave it out to train on the CPU.")
    try:
        torch.cuda.mem_get_info(device)  # the first call that needs the driver, and the GPU to be free
    except RuntimeError as error:
        raise WordvaneError(
            f"PyTorch cannot use {name}: {str(error).splitlines()[0]} (It needs a driver as new as its CUDA, and a "
            f"GPU with free memory.) Leave out {spelled('device')} to use the CPU."
        ) from error
    return device
