"""A worker process of a local cluster. It reads its scheduler's address from its input, and ends when that closes."""

import asyncio
import gc
import os
import shutil
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path


def _end_with_parent(folder: Path) -> None:
    sys.stdin.read()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


async def _work(address: str, threads: int, folder: Path) -> None:
    import dask
    from distributed import Worker

    from wordvane.backends.cluster.local import HOST, QUIET

    dask.config.set(QUIET)
    places = {"host": HOST, "dashboard_address": f"{HOST}:0", "local_directory": str(folder)}
    async with Worker(address, nthreads=threads, memory_limit=0, dashboard=False, **places) as worker:
        await worker.finished()


def main(threads: int, folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # importing makes many objects and no garbage
    import_module("wordvane.backends.cluster.trainer")  # while the parent starts the scheduler
    gc.freeze()
    gc.enable()
    address = sys.stdin.readline().strip()
    watcher = threading.Thread(target=_end_with_parent, args=[folder], daemon=True)
    watcher.start()
    if address:
        with suppress(asyncio.CancelledError):
            asyncio.run(_work(address, threads, folder))
    watcher.join()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
