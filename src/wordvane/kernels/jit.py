"""The decorators that compile kernels. Every use of Numba's private interfaces is here.

They spare much of the time of compiling, and replace Numba's cache, which has an index that processes race for, trusts
whatever a file holds, watches only the file that defines a function, and ignores a folder that it cannot write to.
"""

import gc
import pickle
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import CodeType, SimpleNamespace
from typing import Any, ClassVar, TypeVar, cast

from numba import njit
from numba.core import event, ir, types
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import AnnotateTypes, IRLegalization, NativeLowering, NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import models, register_jitable, register_model

from wordvane.kernels import cache
from wordvane.kernels.target import Cpu, runnable

Loaded = tuple[str, tuple[Any, ...]]  # a kernel as "module:name", and the types of its arguments

_KERNELS: dict[str, Any] = {}


def this_cpu() -> Cpu:
    _, name, features = cpu_target.target_context.codegen().magic_tuple()
    return Cpu(name, features)


def loaded() -> list[Loaded]:
    """The kernels that this process has called."""
    return [(name, sig) for name, compiled in _KERNELS.items() for sig in getattr(compiled, "signatures", ())]


def are_cached(kernels: list[Loaded]) -> bool:
    return all(_KERNELS[name]._cache.read(sig) for name, sig in kernels)


class _Cache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def read(self, sig: Any) -> bytes | None:
        return next(filter(None, (cache.read(self.function, (sig, cpu)) for cpu in runnable(this_cpu()))), None)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if code := self.read(sig):
            found = CompileResult._rebuild(target_context, *pickle.loads(code))
            if found.signature.args == tuple(sig):  # two types can have one name
                return found
        _skip_blas_check()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if not data.library.has_dynamic_globals:  # addresses in this process
            cache.write(self.function, (sig, this_cpu()), dumps(data._reduce()))


def _skip_blas_check() -> None:
    """Before it first compiles, Numba imports much of SciPy to learn whether it is installed. We depend on it."""
    if "numba.np.arraymath" not in sys.modules:
        linalg: Any = import_module("numba.np.linalg")
        check, linalg.ensure_blas = linalg.ensure_blas, lambda: None
        try:
            import_module("numba.np.arraymath")
        finally:
            linalg.ensure_blas = check


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """Numba optimises and assembles every function on its own, though only the kernel that inlines it ever runs.

    Here a function that Python cannot call stays as LLVM's IR, and the kernel is optimised with all of it inside.
    """

    _called_from_python = False

    @property
    def codegen(self) -> Any:
        return self._codegen if self._called_from_python else SimpleNamespace(set_env=lambda *_: None)

    def add_ir_module(self, ir_module: Any) -> None:
        if ir_module.name == "wrapper":  # it only unpacks Python's arguments, but is often longer than the kernel
            self._called_from_python = True
            for function in ir_module.functions:
                if not function.is_declaration:
                    function.attributes.add("noinline")
                    function.attributes.add("optnone")
        super().add_ir_module(ir_module)

    def _optimize_functions(self, ll_module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        if self._called_from_python:
            passes, builder = self._codegen._module_pass_manager()
            passes.run(self._final_module, builder)

    def _finalize_final_module(self) -> None:
        if self._called_from_python:
            super()._finalize_final_module()
        self._finalized = True


class _WholeTuple(models.TupleModel):  # type: ignore[misc]
    """Numba would take a tuple of arrays apart for every call, into hundreds of arguments, and then rebuild it."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


@register_model(types.NamedTuple)  # type: ignore[untyped-decorator]
def _tuple_model(manager: Any, kind: Any) -> Any:
    ours = kind.instance_class.__module__.startswith("wordvane.")
    return (_WholeTuple if ours else models.TupleModel)(manager, kind)


class _Lower(Lower):  # type: ignore[misc]
    """An argument that never changes needs no place in memory, from which LLVM would have to take it out again."""

    def init(self) -> None:
        super().init()
        times = Counter(s.target.name for block in self.blocks.values() for s in block.find_insts(ir.Assign))
        first = {statement.target.name for statement in self.blocks[self.firstblk].find_insts(ir.Assign)}
        self._singly_assigned_vars |= {name for name in first if times[name] == 1}


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):  # type: ignore[misc]
    _name = "wordvane_lowering"
    lowering_class = _Lower


class _Compiler(Compiler):  # type: ignore[misc]
    _pipelines: ClassVar[dict[bool, Any]] = {}

    def define_pipelines(self) -> Any:
        # Numba compiles a callee again for each set of its caller's flags, so all callers show it the same.
        shown = ConfigStack().top()
        shown.forceinline, shown.no_cpython_wrapper, shown.release_gil = True, True, False
        closures = any(isinstance(value, CodeType) for value in self.state.func_id.code.co_consts)
        if closures not in self._pipelines:
            # Kernels have no array expressions, and no references to release, which legalising would mark.
            needless = {NopythonRewrites, IRLegalization, AnnotateTypes, None if closures else InlineClosureLikes}
            (pipeline,) = self._pipelines[closures] = super().define_pipelines()
            steps = [(step, text) for step, text in pipeline.passes if step not in needless]
            pipeline.passes = [(_Lowering if step is NativeLowering else step, text) for step, text in steps]
        return self._pipelines[closures]

    def compile_extra(self, func: Any) -> Any:
        """Numba's lock is held, so `_Library` serves only this function and those that it calls, such as `min`."""
        codegen, collecting = self.state.targetctx.codegen(), gc.isenabled()
        usual, codegen._library_class = codegen._library_class, _Library
        gc.disable()  # compiling makes a great many objects, and keeps most of them
        try:
            return super().compile_extra(func)
        finally:
            codegen._library_class = usual
            if collecting:
                gc.enable()


Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    # Sums may be reordered and fused, but NaN and infinity keep their meaning, so divergence shows.
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
    # No reference counts, which threads would fight over in inner loops. Kernels cannot allocate or
    # return arrays. Numba has no public switch for this, so pyproject.toml bounds its version.
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "pipeline_class": _Compiler,
}


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code for later runs."""
    compiled = njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = _Cache(function)
    if function.__module__.startswith("wordvane."):
        _KERNELS[f"{function.__module__}:{function.__name__}"] = compiled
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
