"""Progress events, and the default ways of showing them on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.progress import TaskID


@dataclass(frozen=True)
class Event:
    """How far a stage has come. An event without a unit is a remark, and `stage` is its text."""

    stage: str
    done: int = 0
    total: int | None = None
    unit: str = ""
    detail: str = ""


Report = Callable[[Event], None]


def tell(text: str) -> None:
    """Write a line to standard error. A closed or broken stream is ignored."""
    if sys.stderr:
        with suppress(OSError, ValueError):  # the second is for a closed stream
            sys.stderr.write(text + "\n")


def is_terminal(stream: Any) -> bool:
    """A program may have replaced a standard stream by None, or by an object that only writes, such as a logger."""
    with suppress(AttributeError, OSError, ValueError):
        return bool(stream.isatty())
    return False


def _amount(number: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:.1f}{suffix}"
    return f"{number:.0f}"


class _Lines:
    """A plain line when a stage ends, and a few more while a long one runs."""

    def __init__(self) -> None:
        self.first = Event("")
        self.started = self.shown = 0.0

    def __call__(self, event: Event) -> None:
        if not event.unit:
            self.remark(event.stage)
            return
        if event.stage != self.first.stage or event.done == 0:
            self.first, self.started, self.shown = event, time.monotonic(), 0.0
        self.show(event, time.monotonic() - self.started)

    def remark(self, text: str) -> None:
        tell(text)

    def show(self, event: Event, elapsed: float) -> None:
        if event.done == event.total or elapsed - self.shown > max(10, self.shown / 2):
            self.shown = elapsed
            self.remark(f"{event.stage}: {self.summary(event, elapsed)}")

    def summary(self, event: Event, elapsed: float) -> str:
        speed = (event.done - self.first.done) / max(elapsed, 1e-9)
        parts = [f"{_amount(event.done)} {event.unit}", f"{_amount(speed)} {event.unit}/s", event.detail]
        if event.done == event.total:
            parts.append(f"{elapsed:.1f} s")
        elif event.total and speed:
            minutes, seconds = divmod(round((event.total - event.done) / speed), 60)
            parts.append(f"{minutes}:{seconds:02} left")
        return ", ".join(filter(None, parts))

    def close(self) -> None:
        pass


class _Bars(_Lines):
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        super().__init__()
        columns = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[text]}", markup=False)
        self.bars = Progress(columns[0], BarColumn(14), columns[1], console=Console(stderr=True), redirect_stdout=False)
        self.tasks: dict[str, TaskID] = {}

    def __call__(self, event: Event) -> None:
        with suppress(OSError):  # the terminal has closed
            super().__call__(event)

    def remark(self, text: str) -> None:
        self.bars.console.print(text, markup=False, highlight=False, emoji=False)

    def show(self, event: Event, elapsed: float) -> None:
        if event.stage not in self.tasks:
            self.bars.start()
            self.tasks[event.stage] = self.bars.add_task(event.stage, total=None, text="")
        task = self.tasks[event.stage]
        self.bars.update(task, completed=event.done, total=event.total, text=self.summary(event, elapsed))

    def close(self) -> None:
        if self.tasks:
            with suppress(OSError):
                self.bars.stop()


@contextmanager
def reporting(progress: bool | Report) -> Iterator[Report]:
    """Where events go: to the default display (True), nowhere (False), or to the user's function."""
    if progress is not True:
        yield progress or (lambda _: None)
        return
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    display = _Bars() if in_notebook or is_terminal(sys.stderr) else _Lines()
    try:
        yield display
    finally:
        display.close()
