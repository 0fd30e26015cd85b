"""A cluster on this machine, which listens on its loopback address only.

Each worker is a child process that runs this module. Dask's own worker processes would import the user's script, and
so run it again.

Whoever connects to Dask can run code, and loopback is open to every user. So each connection needs a certificate that
is made for this cluster. Its key goes to the workers through a pipe, since other users can read a command line.
"""

import asyncio
import gc
import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any, TextIO

from wordvane.errors import WordvaneError, file_errors, import_extra

# Left to find its own address, Dask would point a socket at a public host.
_HOST = "127.0.0.1"
# Nothing here needs watching or balancing, and the cores are all in use.
_DASK_CONFIG = {
    "distributed.worker.profile.enabled": False,
    "distributed.worker.http.routes": [],
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.diagnostics.nvml": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
}
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@contextmanager
def _worker_process(threads: int, folder: str, log: IO[bytes]) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-P", "-m", __name__, str(threads), folder]
    # With this process's path it finds the same wordvane, and the module of the user's tokenizer.
    environment = (
        os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(str(Path(at).absolute()) for at in sys.path)}
    )
    # In a session of its own, it outlives a Ctrl-C or a hang-up for as long as the checkpoint takes.
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log, "bufsize": 0}
    with subprocess.Popen(command, env=environment, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def local_cluster(threads: Sequence[int], temp_dir: Path | None = None) -> Iterator[Any]:
    """Start a cluster with one worker for each thread count, and yield its client."""
    with ExitStack() as stack:
        with file_errors("write to", temp_dir or "the system's temporary folder"):
            scratch = tempfile.TemporaryDirectory(prefix="wordvane-", dir=temp_dir, ignore_cleanup_errors=True)
            folder, log = stack.enter_context(scratch), stack.enter_context(tempfile.TemporaryFile(dir=temp_dir))
        workers = stack.enter_context(ExitStack())
        processes = [workers.enter_context(_worker_process(count, folder, log)) for count in threads]
        dask, distributed = import_extra("dask", "cluster"), import_extra("distributed", "cluster")
        import_extra("cryptography", "cluster")
        security = distributed.Security.temporary()
        with dask.config.set(_DASK_CONFIG | {"temporary-directory": folder}):
            cluster = distributed.LocalCluster(
                n_workers=0,
                host=_HOST,
                security=security,
                dashboard_address=f"{_HOST}:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
        stack.enter_context(cluster)
        client = stack.enter_context(distributed.Client(cluster, set_as_default=False, direct_to_workers=True))
        stack.callback(workers.close)  # first, or the scheduler would wait for them
        invitation = json.dumps([cluster.scheduler_address, security.tls_worker_cert, security.tls_worker_key])
        for process in processes:
            assert process.stdin
            with suppress(OSError):
                process.stdin.write(f"{invitation}\n".encode())
        while len(cluster.scheduler.workers) < len(processes):
            if any(process.poll() is not None for process in processes):
                log.seek(0)
                last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise WordvaneError(f"A worker process could not start: {last or 'it was killed'}")
            time.sleep(0.01)
        yield client


def _end_with_parent(parent: TextIO, folder: Path) -> None:
    parent.read()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


async def _work(invitation: str, threads: int, folder: Path) -> None:
    import dask
    from distributed import Security, Worker

    dask.config.set(_DASK_CONFIG)
    places = {"host": _HOST, "dashboard_address": f"{_HOST}:0", "local_directory": str(folder)}
    address, certificate, key = json.loads(invitation)
    tls = Security(require_encryption=True, tls_ca_file=certificate, tls_worker_cert=certificate, tls_worker_key=key)
    async with Worker(address, nthreads=threads, memory_limit=0, dashboard=False, security=tls, **places) as worker:
        await worker.finished()


def _worker_main(threads: int, folder: Path) -> None:
    """Read the scheduler's address, certificate and key from standard input, and work until that input is closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # importing makes many objects and no garbage
    import_module("wordvane.backends.cluster.trainer")  # while the parent starts the scheduler
    gc.freeze()
    gc.enable()
    # On Windows, loading a library such as SciPy's waits for a thread that is blocked on standard input itself.
    parent = os.fdopen(os.dup(0))
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), 0)
    invitation = parent.readline().strip()
    watcher = threading.Thread(target=_end_with_parent, args=[parent, folder], daemon=True)
    watcher.start()
    if invitation:
        with suppress(asyncio.CancelledError):
            asyncio.run(_work(invitation, threads, folder))
    watcher.join()


if __name__ == "__main__":
    _worker_main(int(sys.argv[1]), Path(sys.argv[2]))
