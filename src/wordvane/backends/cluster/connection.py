"""Check that a method can run on a cluster, and connect to one."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from wordvane.backends.cluster.local import local_cluster
from wordvane.backends.placement import Placement
from wordvane.errors import WordvaneError, import_extra
from wordvane.methods.method import Method
from wordvane.methods.registry import METHODS
from wordvane.options import spelled
from wordvane.run import Run, RunOptions

if TYPE_CHECKING:
    from wordvane.backends.cluster.crew import Crew

_ADDRESS = re.compile(r"((tcp|tls|wss?)://)?([\w.-]+|\[[0-9a-fA-F:.]+\]):(?P<port>[0-9]{1,5})")
_ONLY_VALUES = {"objective": "negative", "subwords": False, "reproducible": False}


def _on_blocks(kind: type[Method]) -> bool:
    return "on_blocks" in vars(kind)  # a subclass is another method


def check_cluster(method: Method) -> None:
    """Refuse a method or an option that a cluster does not support."""
    if not _on_blocks(type(method)):
        able = ", ".join(name for name, kind in METHODS.items() if _on_blocks(kind))
        raise WordvaneError(f"{spelled('cluster')} does not apply to {method.name}. It is for: {able}.")
    for name, only in _ONLY_VALUES.items():
        if (given := getattr(method, name, only)) != only:
            shown = spelled(name) if given is True else f"{spelled(name)} {given}"
            raise WordvaneError(f"{shown} does not work with {spelled('cluster')}. Leave one of them out.")


@contextmanager
def connect(placement: Placement, options: RunOptions, run: Run) -> Iterator["Crew | None"]:
    """Yield the workers of the placement's cluster, or None if it has none. The user's own client stays open."""
    cluster, options = placement.cluster, replace(options, progress=False)
    if cluster is None:
        yield None
        return
    with ExitStack() as stack:
        if local := isinstance(cluster, str) and cluster == "local":
            threads = _shared_threads(placement.workers, options.threads, run.threads)
            client = stack.enter_context(local_cluster(threads, run.temp_dir))
            options = replace(options, memory=max(run.memory // len(threads), 1))
        else:
            client = stack.enter_context(_client_at(cluster)) if isinstance(cluster, str) else _given(cluster)
        from wordvane.backends.cluster.crew import Crew

        yield stack.enter_context(closing(Crew(client, options, run, wait_for_workers=not local)))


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
