"""The decorators that turn Python functions into machine code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from numba.extending import register_jitable

from wordvane.kernels.cache import Cache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    # Sums may be reordered and fused, but NaN and infinity keep their meaning, so divergence shows.
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
    # No reference counts, which threads would fight over in inner loops. Kernels cannot allocate or
    # return arrays. Numba has no public switch for this, so pyproject.toml bounds its version.
    "_nrt": False,
}


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code for later runs."""
    compiled = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = Cache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Make a function a part of the kernels that call it."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    def __init__(self, announce: Callable[[], None]) -> None:
        self.pending = [announce]

    def on_start(self, _: object) -> None:
        if self.pending:
            self.pending.pop()()

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def on_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if a kernel is missing from the cache."""
    with event.install_listener("numba:compile", _FirstCompilation(announce)):
        yield
