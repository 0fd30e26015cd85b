"""Compile for other CPUs. Numba's CPU is fixed at import, so each gets a process, which never runs what it compiles."""

import os
import pickle
import pkgutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from wordvane import machine
from wordvane.errors import WordvaneError
from wordvane.kernels import jit
from wordvane.kernels.target import Cpu


def compile_for(cpus: Sequence[Cpu], wanted: list[jit.Loaded]) -> None:
    if getattr(sys, "frozen", False):
        raise WordvaneError("A frozen program cannot compile for other CPUs. Compile for its own, without portable.")

    def compile_one(cpu: Cpu) -> None:
        variables = {"NUMBA_CPU_NAME": cpu.name, "NUMBA_CPU_FEATURES": cpu.features, "WORDVANE_LANES": ""}
        variables["PYTHONPATH"] = os.pathsep.join(sys.path)
        command = [sys.executable, "-P", "-m", __name__]
        result = subprocess.run(command, input=pickle.dumps(wanted), env=os.environ | variables, capture_output=True)
        if result.returncode:
            cause = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise WordvaneError(f"Compiling for {cpu.name} failed: {cause or 'its process was killed.'}")

    with ThreadPoolExecutor(machine.cores()) as pool:
        list(pool.map(compile_one, cpus))


def _main() -> None:
    wanted = pickle.load(sys.stdin.buffer)
    for name, signature in wanted:
        pkgutil.resolve_name(name).compile(signature)
    if not jit.are_cached(wanted):
        sys.exit("the kernels could not be written. Make room on the disk.")


if __name__ == "__main__":
    _main()
