"""Fill the cache of kernels ahead of time, as when building a container image."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from wordvane.errors import WordvaneError
from wordvane.progress import Event, Report, reporting


@dataclass(frozen=True)
class Compiled:
    """What `precompile` left in the cache.

    Attributes:
        folder: where the machine code is kept.
        kernels: how many kernels are ready, counting each set of argument types.
        cpus: LLVM's names for this CPU, and for any families of CPUs that were compiled for.
    """

    folder: Path
    kernels: int
    cpus: list[str]


def precompile(*names: str, portable: bool = False, progress: bool | Report = True) -> Compiled:
    """Compile kernels now, so that later runs start at once. What is already compiled is kept.

    Args:
        names: methods, such as "cbow"; "best" for that preset; or "corpora", "formats", "queries", "recommend",
            "classify" and "search". Default: all but the methods that need PyTorch.
        portable: also compile for the common families of CPUs, for an image that will run on other machines.
        progress: whether to show progress, or a function to receive it.

    Raises:
        WordvaneError: if the machine code cannot be kept.

    Example:
        >>> import wordvane
        >>> wordvane.precompile("cbow", progress=False).kernels > 0
        True
    """
    from wordvane.compiling import families, jobs
    from wordvane.kernels import cache, jit
    from wordvane.kernels.target import FAMILIES

    chosen, folder = jobs.named(names), next(filter(cache.is_writable, cache.folders()), None)
    remedy = "Set NUMBA_CACHE_DIR to a writable folder with room, both now and when wordvane runs."
    if folder is None:
        raise WordvaneError(f"There is no writable folder for compiled kernels. {remedy}")
    cpus = FAMILIES if portable else ()
    with reporting(progress) as report, tempfile.TemporaryDirectory() as scratch:
        for name, job in chosen.items():
            report(Event(f"Compiling {name}..."))
            job(Path(scratch))
        if not (loaded := jit.loaded()):
            raise WordvaneError("Nothing was compiled, since Numba is switched off. Unset NUMBA_DISABLE_JIT.")
        if not jit.are_cached(loaded):
            raise WordvaneError(f"The compiled kernels could not be written to {folder}. {remedy}")
        if cpus:
            report(Event(f"Compiling the same for {' and '.join(cpu.name for cpu in cpus)}..."))
            families.compile_for(cpus, loaded)
    return Compiled(folder, len(loaded), [jit.this_cpu().name, *(cpu.name for cpu in cpus)])
