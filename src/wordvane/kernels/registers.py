"""A block is one vector from each of ROWS matrix rows, held in registers.

These instructions are unrolled while compiling, so the same kernels fit any register file.
"""

from collections.abc import Sequence
from itertools import accumulate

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
QUAD = 4  # lanes within which shuffles are cheapest

_BLOCK = types.UniTuple(VECTOR, ROWS)
_OFFSETS = types.UniTuple(types.int64, ROWS)
_I64 = ir.IntType(64)
_QUAD_ROUNDS = (LANES // QUAD).bit_length() - 1
_WITHIN = [quad + lane for quad in range(0, LANES, QUAD) for lane in (0, 2, LANES, LANES + 2)]
_ACROSS = [quad + lane for quad in range(0, 2 * LANES, 2 * QUAD) for lane in range(QUAD)]


def _parts(builder: Value, block: Value) -> Sequence[Value]:
    return cgutils.unpack_tuple(builder, block, ROWS)


def _elements(builder: Value, array: Value, offset: Value, step: int = 1) -> list[Value]:
    first = builder.gep(array, [offset])
    return [builder.load(builder.gep(first, [_I64(j * step)])) for j in range(ROWS)]


def _factors(builder: Value, values: list[Value]) -> Value:
    return cgutils.pack_array(builder, [emit(splat, builder, value) for value in values])


@instruction(_OFFSETS, ARRAY)
def row_offsets(builder: Value, offsets: Value) -> Value:
    """The first ROWS values of an integer array, in registers."""
    return cgutils.pack_array(builder, [builder.sext(value, _I64) for value in _elements(builder, offsets, _I64(0))])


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


@instruction(_BLOCK, ARRAY, types.int64)
def load_packed(builder: Value, array: Value, offset: Value) -> Value:
    """A block from ROWS consecutive vectors."""
    start = builder.gep(array, [offset])
    return cgutils.pack_array(builder, [emit(load, builder, start, _I64(j * LANES)) for j in range(ROWS)])


def _store_vectors(builder: Value, array: Value, offset: Value, vectors: Sequence[Value]) -> None:
    for j, vector in enumerate(vectors):
        emit(store, builder, builder.gep(array, [offset]), _I64(j * LANES), vector)


@instruction(types.void, ARRAY, types.int64, _BLOCK)
def store_packed(builder: Value, array: Value, offset: Value, block: Value) -> None:
    _store_vectors(builder, array, offset, _parts(builder, block))


@instruction(_BLOCK, ARRAY, _OFFSETS, types.int64, ARRAY, _BLOCK)
def exchange_block(builder: Value, matrix: Value, rows: Value, column: Value, steps: Value, block: Value) -> Value:
    """Add steps[j] * block[j] to each row in turn. Returns steps[j] * what the row held."""
    changes = []
    for j, (row, vector) in enumerate(zip(_parts(builder, rows), _parts(builder, block), strict=True)):
        start, step = builder.gep(matrix, [row]), emit(splat, builder, builder.load(builder.gep(steps, [_I64(j)])))
        held = emit(load, builder, start, column)
        emit(store, builder, start, column, emit(fma, builder, step, vector, held))
        changes.append(builder.fmul(step, held))
    return cgutils.pack_array(builder, changes)


@instruction(_BLOCK, _BLOCK)
def running_sums(builder: Value, block: Value) -> Value:
    return cgutils.pack_array(builder, list(accumulate(_parts(builder, block), builder.fadd)))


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


def _add_neighbours(builder: Value, a: Value, b: Value, picks: list[int], gap: int) -> Value:
    return builder.fadd(shuffle(builder, a, b, picks), shuffle(builder, a, b, [pick + gap for pick in picks]))


@instruction(VECTOR, _BLOCK, _BLOCK)
def block_totals(builder: Value, a: Value, b: Value) -> Value:
    """The sum of the lanes of each vector of a, then of b."""
    vectors = [*_parts(builder, a), *_parts(builder, b)]
    while len(vectors) > 1:
        picks, gap = (_WITHIN, 1) if len(vectors) > LANES // QUAD else (_ACROSS, QUAD)
        vectors = [
            _add_neighbours(builder, *pair, picks, gap) for pair in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return vectors[0]


@instruction(types.void, ARRAY, types.int64, _BLOCK)
def store_quads(builder: Value, array: Value, offset: Value, block: Value) -> None:
    """Store the first QUAD floats of every vector of a block, then the next QUAD of each, and so on."""
    vectors = _parts(builder, block)
    for _ in range(_QUAD_ROUNDS):
        pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
        vectors = [shuffle(builder, *pair, [pick + skip for pick in _ACROSS]) for skip in (0, QUAD) for pair in pairs]
    _store_vectors(builder, array, offset, vectors)


@instruction(_BLOCK, ARRAY, types.int64)
def load_quads(builder: Value, array: Value, offset: Value) -> Value:
    """The block that `store_quads` stored."""
    vectors = _parts(builder, emit(load_packed, builder, array, offset))
    merged = [quad + side + lane for quad in range(0, LANES, QUAD) for side in (0, LANES) for lane in range(QUAD)]
    for _ in range(_QUAD_ROUNDS):
        pairs = list(zip(vectors[: ROWS // 2], vectors[ROWS // 2 :], strict=True))
        vectors = [shuffle(builder, *pair, picks) for pair in pairs for picks in (merged[:LANES], merged[LANES:])]
    return cgutils.pack_array(builder, vectors)


@instruction(VECTOR, ARRAY, types.int64)
def load_quad(builder: Value, array: Value, offset: Value) -> Value:
    """QUAD floats, repeated to fill a vector."""
    pointer = builder.bitcast(builder.gep(array, [offset]), ir.VectorType(ir.FloatType(), QUAD).as_pointer())
    quad = builder.load(pointer, align=4)
    return shuffle(builder, quad, quad, [*range(QUAD)] * (LANES // QUAD))


@instruction(VECTOR, VECTOR, VECTOR, VECTOR, VECTOR)
def quad_totals(builder: Value, a: Value, b: Value, c: Value, d: Value) -> Value:
    """The sum of each QUAD lanes of a, then of b, c and d."""
    mixed = _add_neighbours(
        builder, _add_neighbours(builder, a, b, _WITHIN, 1), _add_neighbours(builder, c, d, _WITHIN, 1), _WITHIN, 1
    )
    return shuffle(builder, mixed, mixed, [quad + part for part in range(QUAD) for quad in range(0, LANES, QUAD)])


@instruction(_BLOCK, _BLOCK, _BLOCK)
def subtract_blocks(builder: Value, a: Value, b: Value) -> Value:
    pairs = zip(_parts(builder, a), _parts(builder, b), strict=True)
    return cgutils.pack_array(builder, [builder.fsub(*pair) for pair in pairs])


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


@instruction(VECTOR, VECTOR)
def swap_halves(builder: Value, vector: Value) -> Value:
    return shuffle(builder, vector, vector, [*range(ROWS, LANES), *range(ROWS)])


@instruction(types.float32, VECTOR)
def magnitude(builder: Value, weights: Value) -> Value:
    """The sum of the absolute values of ROWS weights."""
    positive = emit(absolute, builder, weights)
    return emit(total, builder, shuffle(builder, positive, positive, range(ROWS)))
