"""Float32 vectors and other machine instructions for kernels. LLVM lowers them for any CPU.

Offsets count elements from the start of a contiguous array. Nothing here checks bounds or
read-only flags.
"""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from wordvane.arrays import Floats
from wordvane.kernels.target import LANES

LINE = 16  # floats in a cache line
ARRAY = object()  # a parameter that takes any array, and reaches the instruction as a pointer

Value = Any  # an LLVM value while compiling; a vector or a block to the kernel that holds it
Instruction = Callable[..., Any]

_I32 = ir.IntType(32)
VECTOR_IR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS_IR = ir.VectorType(_I32, LANES)


class Vector(types.Type):  # type: ignore[misc]
    """The Numba type of LANES floats in registers."""


VECTOR = Vector(name=f"f32x{LANES}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: object, kind: object) -> None:
        super().__init__(manager, kind, VECTOR_IR)


def instruction(result: object, *parameters: object) -> Callable[[Instruction], Instruction]:
    """Make `emit(builder, *values)` callable from kernels, and from other instructions as `.emit`."""

    def define(emit: Instruction) -> Instruction:
        def generate(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
            values = [
                context.make_array(kind)(context, builder, value).data if wanted is ARRAY else value
                for wanted, kind, value in zip(parameters, signature.args, arguments, strict=True)
            ]
            return emit(builder, *values)

        @wraps(emit)
        def resolve(_: object, *given: object) -> tuple[object, Instruction]:
            kinds = [kind if wanted is ARRAY else wanted for wanted, kind in zip(parameters, given, strict=True)]
            return result(*kinds), generate

        defined = intrinsic(resolve)
        defined.emit = emit
        return defined

    return define


def emit(defined: Instruction, builder: Value, *values: Value) -> Value:
    """Use one instruction in the definition of another."""
    return defined.emit(builder, *values)  # type: ignore[attr-defined]


def shuffle(builder: Value, a: Value, b: Value, picks: Iterable[int]) -> Value:
    lanes = list(picks)
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_I32, len(lanes)), lanes))


def _call(builder: Value, name: str, result: Value, *values: Value, **flags: object) -> Value:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, **flags)


def _pointer(builder: Value, array: Value, offset: Value, kind: Value) -> Value:
    return builder.bitcast(builder.gep(array, [offset]), kind.as_pointer())


@instruction(VECTOR, ARRAY, types.int64)
def load(builder: Value, array: Value, offset: Value) -> Value:
    return builder.load(_pointer(builder, array, offset, VECTOR_IR), align=4)


@instruction(types.void, ARRAY, types.int64, VECTOR)
def store(builder: Value, array: Value, offset: Value, value: Value) -> None:
    builder.store(value, _pointer(builder, array, offset, VECTOR_IR), align=4)


@instruction(VECTOR, ARRAY, types.int64)
def load_integers(builder: Value, array: Value, offset: Value) -> Value:
    """LANES values of an int32 array, as floats."""
    return builder.sitofp(builder.load(_pointer(builder, array, offset, _INTEGERS_IR), align=4), VECTOR_IR)


@instruction(types.void, ARRAY, types.int64, VECTOR)
def store_integers(builder: Value, array: Value, offset: Value, value: Value) -> None:
    builder.store(builder.fptosi(value, _INTEGERS_IR), _pointer(builder, array, offset, _INTEGERS_IR), align=4)


@instruction(VECTOR)
def lane_numbers(_: Value) -> Value:
    """0, 1, 2 and so on."""
    return VECTOR_IR([float(lane) for lane in range(LANES)])


@instruction(VECTOR, types.float32)
def splat(builder: Value, value: Value) -> Value:
    first = builder.insert_element(VECTOR_IR(ir.Undefined), value, _I32(0))
    return shuffle(builder, first, first, [0] * LANES)


@instruction(VECTOR, VECTOR, VECTOR, VECTOR)
def fma(builder: Value, a: Value, b: Value, c: Value) -> Value:
    """a * b + c."""
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", VECTOR_IR, a, b, c)


_binary = instruction(VECTOR, VECTOR, VECTOR)
add = _binary(lambda builder, a, b: builder.fadd(a, b))
sub = _binary(lambda builder, a, b: builder.fsub(a, b))
mul = _binary(lambda builder, a, b: builder.fmul(a, b))
div = _binary(lambda builder, a, b: builder.fdiv(a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@instruction(VECTOR, VECTOR)
def absolute(builder: Value, a: Value) -> Value:
    return _call(builder, f"llvm.fabs.v{LANES}f32", VECTOR_IR, a)


@instruction(types.float32, VECTOR)
def total(builder: Value, a: Value) -> Value:
    """The sum of a vector's lanes."""
    name = f"llvm.vector.reduce.fadd.v{a.type.count}f32"
    return _call(builder, name, ir.FloatType(), ir.FloatType()(0), a, fastmath=("reassoc", "nsz"))


def _prefetch(builder: Value, array: Value, offset: Value, *, to_write: bool) -> None:
    address = _pointer(builder, array, offset, ir.IntType(8))
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(int(to_write)), _I32(3), _I32(1))


@instruction(types.void, ARRAY, types.int64)
def prefetch(builder: Value, array: Value, offset: Value) -> None:
    """Ask for a cache line that is about to be written. Any offset is safe."""
    _prefetch(builder, array, offset, to_write=True)


@instruction(types.void, ARRAY, types.int64)
def prefetch_to_read(builder: Value, array: Value, offset: Value) -> None:
    """As `prefetch`, but other cores keep their copies."""
    _prefetch(builder, array, offset, to_write=False)


@instruction(types.uint64, ARRAY, types.int64)
def load_eight(builder: Value, data: Value, offset: Value) -> Value:
    """Eight bytes from any offset, the first in the lowest bits."""
    return builder.load(_pointer(builder, data, offset, ir.IntType(64)), align=1)


@instruction(types.int64, types.boolean, types.int64, types.int64)
def select(builder: Value, condition: Value, yes: Value, no: Value) -> Value:
    """`yes if condition else no`, with no branch to mispredict."""
    chosen = builder.select(condition, yes, no)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


@instruction(types.int64, ARRAY)
def fetch_and_increment(builder: Value, counter: Value) -> Value:
    """Add 1 to an int64 that threads share, and return its earlier value."""
    return builder.atomic_rmw("add", counter, ir.IntType(64)(1), "monotonic")


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def aligned_zeros(size: int) -> Floats:
    """Float32 zeros that start on a cache line."""
    raw = np.zeros(size + LINE, np.float32)
    skip = -raw.ctypes.data % (4 * LINE) // 4
    return raw[skip : skip + size]
