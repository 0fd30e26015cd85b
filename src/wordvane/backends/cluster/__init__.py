"""Read, count and train on the workers of a Dask cluster."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from wordvane.arrays import Mask
from wordvane.backends.base import Backend
from wordvane.backends.cluster.local import local_cluster
from wordvane.errors import WordvaneError, import_extra
from wordvane.methods.registry import names_of
from wordvane.options import spelled
from wordvane.run import Run, RunOptions
from wordvane.text.corpus import Corpus, compiling_run
from wordvane.text.options import Reading
from wordvane.text.sources import Source
from wordvane.training.iterative import BlockMethod, IterativeMethod
from wordvane.training.model import Method
from wordvane.training.trainer import Trainer

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from wordvane.backends.cluster.pool import WorkerPool
    from wordvane.text.cooccurrence import Side, Weighting

_ADDRESS = re.compile(r"((tcp|tls|wss?)://)?([\w.-]+|\[[0-9a-fA-F:.]+\]):(?P<port>[0-9]{1,5})")


class ClusterBackend(Backend):
    """Dask is imported only by `start`.

    Args:
        cluster: "local", a scheduler's address, or a Dask `Client`, which stays open.
        workers: how many a local cluster has.
    """

    pool: "WorkerPool"

    def __init__(self, cluster: object, workers: int | None = None) -> None:
        self.cluster, self.workers = cluster, workers

    def check(self, method: Method, *, joins_phrases: bool) -> None:
        if not isinstance(method, BlockMethod):
            raise WordvaneError(
                f"{spelled('cluster')} does not apply to {method.name}. It is for: {names_of(BlockMethod)}."
            )
        if unsupported := method.unsupported_on_cluster():
            raise WordvaneError(f"{unsupported} does not work with {spelled('cluster')}. Leave one of them out.")
        if joins_phrases:
            raise WordvaneError(
                f"The workers of a {spelled('cluster')} cannot join {spelled('phrases')}. Join them first with "
                "`wordvane phrases`, or in Python pass a Corpus, which this machine holds."
            )

    @contextmanager
    def start(self, options: RunOptions) -> Iterator[Run]:
        cluster, of_workers = self.cluster, replace(options, progress=False)
        with compiling_run(options) as run, ExitStack() as stack:
            if local := isinstance(cluster, str) and cluster == "local":
                threads = _shared_threads(self.workers, options.threads, run.threads)
                client = stack.enter_context(local_cluster(threads, run.temp_dir))
                of_workers = replace(of_workers, memory=max(run.memory // len(threads), 1))
            else:
                client = stack.enter_context(_client_at(cluster)) if isinstance(cluster, str) else _given(cluster)
            from wordvane.backends.cluster.pool import WorkerPool

            self.pool = stack.enter_context(closing(WorkerPool(client, of_workers, run, wait_for_workers=not local)))
            yield run

    def read(self, source: Source, reading: Reading, run: Run, *, check: bool = True) -> Corpus:
        from wordvane.backends.cluster.vocabulary import read_on_workers

        return read_on_workers(self.pool, source, reading, check=check)

    def resolve(self, method: Method, corpus: Corpus) -> Method:
        assert isinstance(method, BlockMethod)
        return method.resolve_on_blocks(corpus)

    def trainer(self, method: IterativeMethod, corpus: Corpus, run: Run, frozen: Mask | None) -> Trainer:
        from wordvane.backends.cluster.trainer import ClusterTrainer

        return ClusterTrainer(self.pool, method, corpus, frozen)

    def cooccurrences(self, corpus: Corpus, run: Run, window: int, side: "Side", weighting: "Weighting") -> "csr_array":
        from wordvane.backends.cluster.counting import cluster_matrix

        return cluster_matrix(self.pool, corpus, window=window, side=side, weighting=weighting)


def _shared_threads(workers: int | None, asked: int | None, threads: int) -> list[int]:
    workers = workers or min(threads, 2)
    if asked and asked < workers:
        raise WordvaneError(f"{spelled('threads')} is the total, so it must be at least {spelled('workers')}.")
    return [max((threads + worker) // workers, 1) for worker in range(workers)]


def _refused(cluster: object) -> WordvaneError:
    return WordvaneError(
        f"{spelled('cluster')} must be 'local', a scheduler's address such as tcp://10.0.0.1:8786, "
        f"or a Dask Client, not {cluster!r:.60}."
    )


def _client_at(address: str) -> Any:
    if not (found := _ADDRESS.fullmatch(address)) or not 0 < int(found["port"]) < 1 << 16:
        raise _refused(address)
    distributed = import_extra("distributed", "cluster")
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, TypeError, RuntimeError) as error:  # the last two are Dask's for missing TLS settings
        raise WordvaneError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Check the address, and that `dask scheduler` runs."
        ) from error


def _given(client: Any) -> Any:
    kind: Any = getattr(sys.modules.get("distributed"), "Client", ())  # whoever made one has imported it
    if not issubclass(type(client), kind):
        raise _refused(client)
    if client.asynchronous or client.status != "running":
        state = "asynchronous" if client.asynchronous else client.status
        raise WordvaneError(f"{spelled('cluster')} needs an open, ordinary Dask Client, and this one is {state}.")
    return client
