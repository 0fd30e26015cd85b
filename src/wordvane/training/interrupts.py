"""Stop on Ctrl-C, SIGTERM and SIGHUP only where no work is lost."""

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

# Containers and schedulers send the first, and a terminal that closes sends the second.
_TERMINATIONS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class Terminated(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, FrameType | None], None]) -> Iterator[dict[int, Any]]:
    """Gives the handlers that were replaced. Only the main thread receives signals."""
    main = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.getsignal(number) for number in numbers if main}
    try:
        for number in earlier:
            signal.signal(number, handler)
        yield earlier
    finally:
        for number, usual in earlier.items():
            signal.signal(number, usual)


def _terminate(number: int, _: FrameType | None) -> None:
    if not isinstance(sys.exception(), Terminated):  # these signals often come in pairs
        raise Terminated(number)


@contextmanager
def terminations_raised() -> Iterator[None]:
    """SIGTERM and SIGHUP unwind the block as Ctrl-C does, and only then end the process.

    A signal that is ignored, as under nohup, or that the program handles itself is left alone.
    """
    fatal = [number for number in _TERMINATIONS if signal.getsignal(number) is signal.SIG_DFL]
    try:
        with _handled(fatal, _terminate):
            yield
    except Terminated as stop:
        if stop.signal in fatal:
            signal.raise_signal(stop.signal)
        raise


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Delay the handlers of those signals to the end of the block. A second Ctrl-C is not delayed."""
    received: list[int] = []

    def note(number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT and number in received:
            handlers[number](number, frame)
        else:
            received.append(number)

    with _handled([n for n in (signal.SIGINT, *_TERMINATIONS) if callable(signal.getsignal(n))], note) as handlers:
        yield
    for number in received:
        handlers[number](number, None)
