"""Work on a stream of blocks with several threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future

from wordvane.run import Item, Result, Run

_MOST_AHEAD = 32


def in_order(run: Run, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but the threads work a few items ahead while the caller reads or writes."""
    if run.threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(run.pool.submit(function, item))
        if len(pending) > min(2 * run.threads, _MOST_AHEAD):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
