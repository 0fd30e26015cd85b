"""A cluster on this machine, which listens on its loopback address only.

The workers are plain child processes. Dask's own would import the user's script again, and so run it again.
"""

import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from wordvane.errors import WordvaneError, file_errors, import_extra

# Left to find its own address, Dask would point a socket at a public host.
HOST = "127.0.0.1"
# Nothing here needs watching or balancing, and the cores are all in use.
QUIET = {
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
def _worker(threads: int, folder: str, log: IO[bytes]) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-P", "-m", "wordvane.backends.cluster.worker", str(threads), folder]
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
    """The client of a new cluster, with a worker for each number of threads."""
    with ExitStack() as stack:
        with file_errors("write to", temp_dir or "the system's temporary folder"):
            scratch = tempfile.TemporaryDirectory(prefix="wordvane-", dir=temp_dir, ignore_cleanup_errors=True)
            folder, log = stack.enter_context(scratch), stack.enter_context(tempfile.TemporaryFile(dir=temp_dir))
        workers = stack.enter_context(ExitStack())
        processes = [workers.enter_context(_worker(count, folder, log)) for count in threads]
        dask, distributed = import_extra("dask", "cluster"), import_extra("distributed", "cluster")
        with dask.config.set(QUIET | {"temporary-directory": folder}):
            cluster = distributed.LocalCluster(
                n_workers=0,
                host=HOST,
                dashboard_address=f"{HOST}:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
        stack.enter_context(cluster)
        client = stack.enter_context(distributed.Client(cluster, set_as_default=False, direct_to_workers=True))
        stack.callback(workers.close)  # first, or the scheduler would wait for them
        for process in processes:
            assert process.stdin
            with suppress(OSError):
                process.stdin.write(f"{cluster.scheduler_address}\n".encode())
        while len(cluster.scheduler.workers) < len(processes):
            if any(process.poll() is not None for process in processes):
                log.seek(0)
                last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise WordvaneError(f"A worker process could not start: {last or 'it was killed'}")
            time.sleep(0.01)
        yield client
