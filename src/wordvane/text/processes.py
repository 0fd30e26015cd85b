"""Run a Python function on all cores.

`multiprocessing` would run the user's script again in each process unless it has a `__main__` guard, and cannot be
used inside a Dask worker. These processes import only the function's module, and end when their input is closed.
"""

import itertools
import os
import pickle
import queue
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from wordvane.errors import WordvaneError

Result = TypeVar("Result")

CALLS_IN_THIS_PROCESS = 8  # so that a small job does not wait for processes to start


def map_in_processes(function: Callable[..., Result], calls: Iterable[tuple[Any, ...]], most: int) -> Iterator[Result]:
    """Like `itertools.starmap`, in order and in bounded memory. A process starts only when the others are busy."""
    calls = iter(calls)
    alone = most < 2 or not sys.executable or getattr(sys, "frozen", False)
    yield from itertools.starmap(function, calls if alone else itertools.islice(calls, CALLS_IN_THIS_PROCESS))
    started: list[subprocess.Popen[bytes]] = []
    idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()

    def call(arguments: tuple[Any, ...]) -> Any:
        try:
            try:
                process = idle.get_nowait()
            except queue.Empty:
                started.append(process := _start())
            assert process.stdin and process.stdout  # noqa: PT018
            pickle.dump((function, arguments), process.stdin)
            process.stdin.flush()
            result = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise WordvaneError(
                f"A process that reads the corpus has failed ({error}), perhaps for lack of memory. Use fewer threads."
            ) from error
        idle.put(process)
        if isinstance(result, WordvaneError):
            raise result
        return result

    threads = ThreadPoolExecutor(most, "wordvane")
    try:
        pending: deque[Future[Result]] = deque()
        for arguments in calls:
            pending.append(threads.submit(call, arguments))
            if len(pending) > 2 * most:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        threads.shutdown(cancel_futures=True)
        for process in started:
            process.kill()
            with suppress(OSError), process:  # closes its pipes, and waits for it
                pass


def _start() -> "subprocess.Popen[bytes]":
    # The process finds the same modules as this one, and none from the working folder besides.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, filter(None, sys.path)))}
    command = [sys.executable, "-P", "-m", __name__]
    # In a session of its own, it does not get the terminal's Ctrl-C.
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, start_new_session=True
    )


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                result = function(*arguments)
            except WordvaneError as error:
                result = error
            pickle.dump(result, sys.stdout.buffer)
            sys.stdout.buffer.flush()
    os._exit(0)  # nobody is left to read what is still buffered


if __name__ == "__main__":
    _serve()
