"""The options that choose a back end: the CPU, a GPU or a cluster."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from wordvane.errors import WordvaneError
from wordvane.options import Options, option, spelled
from wordvane.run import check_device_name

if TYPE_CHECKING:
    from wordvane.backends.base import Backend


@dataclass(frozen=True, kw_only=True)
class BackendOptions(Options):
    device: str = option("cpu", "cuda trains on an NVIDIA GPU, and cuda:1 on the second one.")
    cluster: object = option(
        None, "Train on a Dask cluster: its scheduler's address, or 'local' for workers on this machine.", flag=str
    )
    workers: int | None = option(
        None, "Worker processes of a local cluster, which share the threads. Default: 2.", at_least=1, at_most=256
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_device_name(self.device)
        if self.device != "cpu" and self.cluster is not None:
            raise WordvaneError(f"Give {spelled('device')} or {spelled('cluster')}, not both.")
        if self.workers and not (isinstance(self.cluster, str) and self.cluster == "local"):
            raise WordvaneError(
                f"{spelled('workers')} applies only with --cluster local. "
                f"For the cores, which gensim calls workers, use {spelled('threads')}."
            )

    def backend(self) -> "Backend":
        from wordvane.backends.base import CpuBackend
        from wordvane.backends.gpu import GpuBackend

        if self.cluster is not None:
            from wordvane.backends.cluster import ClusterBackend  # slow to import, for its asyncio

            return ClusterBackend(self.cluster, self.workers)
        return CpuBackend() if self.device == "cpu" else GpuBackend(self.device)
