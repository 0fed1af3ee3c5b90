"""A SIMD vector of float32 for numba kernels, and a matrix product built on it.

An LSTM's rows can be as short as five numbers. LLVM leaves such loops scalar, and BLAS spends longer on repacking
the weights in each call than on multiplying a minibatch by them. So the vectors are explicit here, and the rows of
all arrays are padded to whole vectors. Nothing in this module checks bounds.
"""

from functools import partial
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from ..ddm.simd import inline_subroutine, subroutine
from ..ddm.vectors import LANE_COUNT, Vector, define_vector_type, emit_broadcast, intrinsic

VECTOR_WIDTH = 2 * LANE_COUNT  # A register holds twice as many float32 as float64.
# Rows of a tile, by its width in vectors. Its accumulators and operands fit in AVX2's 16 registers.
_TILE_ROWS = {1: 6, 2: 6, 3: 4}
_TILE_VECTORS = max(_TILE_ROWS)
# A block of the left factor stays in the L2 cache, and a tile's columns of the right factor in the L1 cache.
_BLOCK_ROWS, _BLOCK_DEPTH = 120, 128

_vector = define_vector_type(types.float32, VECTOR_WIDTH)
_LLVM_VECTOR = ir.VectorType(ir.FloatType(), VECTOR_WIDTH)


def pad_width(column_count: int) -> int:
    """Round ``column_count`` up to whole vectors."""
    return -(-column_count // VECTOR_WIDTH) * VECTOR_WIDTH


def _emit_pointer(context: Any, builder: Any, matrix_type: Any, matrix: Any, row: Any, column: Any) -> Any:
    array = context.make_array(matrix_type)(context, builder, matrix)
    return cgutils.get_item_pointer(context, builder, matrix_type, array, [row, column])


def _emit_load(builder: Any, pointer: Any, vector_index: int = 0) -> Any:
    return builder.load(_emit_vector_pointer(builder, pointer, vector_index), align=4)


def _emit_vector_pointer(builder: Any, pointer: Any, vector_index: int = 0) -> Any:
    return cgutils.pointer_add(builder, pointer, 4 * VECTOR_WIDTH * vector_index, _LLVM_VECTOR.as_pointer())


@intrinsic
def disable_unrolling(_: Any) -> Any:
    """Stop LLVM from unrolling the calling function's loops, which slows loops of a few iterations by a quarter."""
    return types.void(), lambda _context, builder, *_: builder.function.attributes.add("optsize")


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return ``matrix[row, column : column + VECTOR_WIDTH]``."""

    def emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _emit_load(builder, _emit_pointer(context, builder, matrix, *arguments))

    return _vector(matrix, types.intp, types.intp), emit_code


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Set ``matrix[row, column : column + VECTOR_WIDTH]`` to the vector ``value``."""

    def emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        pointer = _emit_pointer(context, builder, matrix, *arguments[:3])
        builder.store(arguments[3], _emit_vector_pointer(builder, pointer), align=4)

    return types.void(matrix, types.intp, types.intp, _vector), emit_code


@inline_subroutine
def tanh(x: Vector) -> Vector:
    """Return tanh(x) within 5e-7, by a rational minimax fit on ±9, beyond which float32 rounds it to ±1."""
    x = max(min(x, 9), -9)
    s = x * x
    numerator = (((1.34198201e-8 * s + 2.06612613e-5) * s + 0.003498996) * s + 0.133839802) * s + 1
    denominator = (((7.80472864e-7 * s + 3.29103825e-4) * s + 0.0258902061) * s + 0.467173017) * s + 1
    return x * numerator / denominator


@intrinsic
def _multiply_panel(_: Any, out: Any, addend: Any, left: Any, right: Any, bounds: Any) -> Any:
    """Compute a panel of ``multiply_add``, tile by tile in registers, with unrolled code for each tile shape.

    ``bounds`` is (first row, stop row, depth start, depth stop, first column, vector count).
    """

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first_row, stop_row, start, stop, column, panel_vector_count = cgutils.unpack_tuple(
            builder, arguments[4]
        )
        constant = cgutils.intp_t
        emit_out, emit_addend, emit_left, emit_right = (
            partial(_emit_pointer, context, builder, *pair)
            for pair in zip(signature.args[:4], arguments[:4], strict=True)
        )
        addend_row_count = builder.extract_value(
            context.make_array(addend)(context, builder, arguments[1]).shape, 0
        )
        addend_step = builder.zext(builder.icmp_signed(">", addend_row_count, constant(1)), constant)

        def emit_tile(row: Any, row_count: int, vector_count: int) -> None:
            rows, totals = [builder.add(row, constant(i)) for i in range(row_count)], {}
            for i, j in product(range(row_count), range(vector_count)):
                initial = _emit_load(builder, emit_addend(builder.mul(rows[i], addend_step), column), j)
                totals[i, j] = cgutils.alloca_once_value(builder, initial)
            with cgutils.for_range(builder, stop, start) as loop:
                vectors = [
                    _emit_load(builder, emit_right(loop.index, column), j) for j in range(vector_count)
                ]
                for i in range(row_count):
                    factor = emit_broadcast(
                        context, builder, builder.load(emit_left(rows[i], loop.index)), left.dtype, _vector
                    )
                    for j, vector in enumerate(vectors):
                        term = builder.fmul(factor, vector, flags=["contract"])
                        builder.store(
                            builder.fadd(builder.load(totals[i, j]), term, flags=["contract"]), totals[i, j]
                        )
            for (i, j), total in totals.items():
                builder.store(
                    builder.load(total), _emit_vector_pointer(builder, emit_out(rows[i], column), j), align=4
                )

        for vector_count, tile_rows in _TILE_ROWS.items():
            with builder.if_then(builder.icmp_signed("==", panel_vector_count, constant(vector_count))):
                remainder = builder.urem(builder.sub(stop_row, first_row), constant(tile_rows))
                last_row = builder.sub(stop_row, remainder)
                with cgutils.for_range_slice(builder, first_row, last_row, constant(tile_rows)) as (row, _):
                    emit_tile(row, tile_rows, vector_count)
                for row_count in range(1, tile_rows):
                    with builder.if_then(builder.icmp_signed("==", remainder, constant(row_count))):
                        emit_tile(last_row, row_count, vector_count)

    return types.void(out, addend, left, right, bounds), emit_code


@subroutine
def multiply_add(out: NDArray, addend: NDArray, left: NDArray, right: NDArray, column_count: int) -> None:
    """Set ``out`` to ``addend + left @ right`` in the first ``column_count`` columns, a multiple of ``VECTOR_WIDTH``.

    ``left`` may have any strides and sets the row count and the depth; the others are C-contiguous. ``addend`` may be
    ``out``, or a single row. Each element is summed in the order of depth, so it does not depend on the tiling.
    """
    disable_unrolling()
    row_count, depth = left.shape
    for start in range(0, max(depth, 1), _BLOCK_DEPTH):
        stop = min(start + _BLOCK_DEPTH, depth)
        source = out if start else addend
        for first_row in range(0, row_count, _BLOCK_ROWS):
            stop_row = min(first_row + _BLOCK_ROWS, row_count)
            for column in range(0, column_count, _TILE_VECTORS * VECTOR_WIDTH):
                vector_count = min(_TILE_VECTORS, (column_count - column) // VECTOR_WIDTH)
                _multiply_panel(
                    out, source, left, right, (first_row, stop_row, start, stop, column, vector_count)
                )
