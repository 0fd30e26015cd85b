"""A block is one vector from each of ROWS matrix rows, held in registers.

These instructions are unrolled while compiling, so the same kernels fit any register file.
"""

from collections.abc import Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils

from wordvane.kernels.simd import (
    ARRAY,
    VECTOR,
    VECTOR_IR,
    Value,
    absolute,
    emit,
    fma,
    instruction,
    load,
    shuffle,
    splat,
    store,
    total,
)
from wordvane.kernels.target import LANES

ROWS = LANES // 2  # two blocks of dot products fill one vector, and half of the registers

_BLOCK = types.UniTuple(VECTOR, ROWS)
_OFFSETS = types.UniTuple(types.int64, ROWS)
_I64 = ir.IntType(64)


def _parts(builder: Value, block: Value) -> Sequence[Value]:
    return cgutils.unpack_tuple(builder, block, ROWS)


def _elements(builder: Value, array: Value, offset: Value, step: int = 1) -> list[Value]:
    first = builder.gep(array, [offset])
    return [builder.load(builder.gep(first, [_I64(j * step)])) for j in range(ROWS)]


def _factors(builder: Value, values: list[Value]) -> Value:
    return cgutils.pack_array(builder, [emit(splat, builder, value) for value in values])


@instruction(_OFFSETS, ARRAY)
def row_offsets(builder: Value, offsets: Value) -> Value:
    """The first ROWS values of an int64 array, in registers."""
    return cgutils.pack_array(builder, _elements(builder, offsets, _I64(0)))


@instruction(_BLOCK)
def zero_block(builder: Value) -> Value:
    return cgutils.pack_array(builder, [VECTOR_IR(None)] * ROWS)


@instruction(_BLOCK, ARRAY, _OFFSETS, types.int64)
def load_block(builder: Value, matrix: Value, rows: Value, column: Value) -> Value:
    vectors = [emit(load, builder, builder.gep(matrix, [row]), column) for row in _parts(builder, rows)]
    return cgutils.pack_array(builder, vectors)


@instruction(types.void, ARRAY, _OFFSETS, types.int64, _BLOCK)
def store_block(builder: Value, matrix: Value, rows: Value, column: Value, block: Value) -> None:
    for row, vector in zip(_parts(builder, rows), _parts(builder, block), strict=True):
        emit(store, builder, builder.gep(matrix, [row]), column, vector)


@instruction(types.void, ARRAY, _OFFSETS, types.int64, _BLOCK)
def add_block(builder: Value, matrix: Value, rows: Value, column: Value, block: Value) -> None:
    """Add row by row, so that a row named twice gets both changes."""
    for row, vector in zip(_parts(builder, rows), _parts(builder, block), strict=True):
        start = builder.gep(matrix, [row])
        emit(store, builder, start, column, builder.fadd(emit(load, builder, start, column), vector))


@instruction(_BLOCK, _BLOCK, VECTOR, _BLOCK)
def multiply_block(builder: Value, block: Value, vector: Value, sums: Value) -> Value:
    """sums[j] + block[j] * vector."""
    pairs = zip(_parts(builder, block), _parts(builder, sums), strict=True)
    return cgutils.pack_array(builder, [emit(fma, builder, part, vector, sum_) for part, sum_ in pairs])


@instruction(_BLOCK, _BLOCK, _BLOCK, _BLOCK)
def multiply_blocks(builder: Value, a: Value, b: Value, sums: Value) -> Value:
    """sums[j] + a[j] * b[j]."""
    triples = zip(_parts(builder, a), _parts(builder, b), _parts(builder, sums), strict=True)
    return cgutils.pack_array(builder, [emit(fma, builder, *triple) for triple in triples])


@instruction(_BLOCK, ARRAY, types.int64)
def factors(builder: Value, array: Value, offset: Value) -> Value:
    """A block whose vector j is array[offset + j] in every lane."""
    return _factors(builder, _elements(builder, array, offset))


@instruction(_BLOCK, ARRAY)
def diagonal_factors(builder: Value, pairs: Value) -> Value:
    """A block whose vector j is pairs[j * ROWS + j] in every lane."""
    return _factors(builder, _elements(builder, pairs, _I64(0), ROWS + 1))


@instruction(VECTOR, _BLOCK, _BLOCK, VECTOR)
def mix_block(builder: Value, a: Value, b: Value, start: Value) -> Value:
    """start + the sum over j of a[j] * b[j]."""
    for left, right in zip(_parts(builder, a), _parts(builder, b), strict=True):
        start = emit(fma, builder, left, right, start)
    return start


@instruction(VECTOR, _BLOCK, _BLOCK)
def block_totals(builder: Value, a: Value, b: Value) -> Value:
    """The sum of the lanes of each vector of a, then of b."""
    vectors = [*_parts(builder, a), *_parts(builder, b)]
    # The first two rounds stay inside groups of four lanes, where shuffles are cheapest.
    within = [group + lane for group in range(0, LANES, 4) for lane in (0, 2, LANES, LANES + 2)]
    across = [group + lane for group in range(0, 2 * LANES, 8) for lane in range(4)]
    while len(vectors) > 1:
        picks, gap = (within, 1) if len(vectors) > LANES // 4 else (across, 4)
        vectors = [
            builder.fadd(shuffle(builder, x, y, picks), shuffle(builder, x, y, [p + gap for p in picks]))
            for x, y in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return vectors[0]


def _short(builder: Value, array: Value, offset: Value) -> Value:
    return builder.bitcast(builder.gep(array, [offset]), ir.VectorType(ir.FloatType(), ROWS).as_pointer())


@instruction(VECTOR, ARRAY, types.int64)
def load_weights(builder: Value, array: Value, offset: Value) -> Value:
    """ROWS floats, one for each row of a block, in both halves of a vector."""
    half = builder.load(_short(builder, array, offset), align=4)
    return shuffle(builder, half, half, [*range(ROWS)] * 2)


@instruction(types.void, ARRAY, types.int64, VECTOR)
def store_weights(builder: Value, array: Value, offset: Value, weights: Value) -> None:
    builder.store(shuffle(builder, weights, weights, range(ROWS)), _short(builder, array, offset), align=4)


@instruction(types.float32, VECTOR)
def magnitude(builder: Value, weights: Value) -> Value:
    """The sum of the absolute values of ROWS weights."""
    positive = emit(absolute, builder, weights)
    return emit(total, builder, shuffle(builder, positive, positive, range(ROWS)))
