"""A numba type for ``LANE_COUNT`` floats, with elementwise arithmetic, which LLVM maps to any CPU's SIMD registers.

LLVM's loop vectoriser evaluates both sides of every branch, gives up on a loop that contains another, and compiles
a scalar copy of each loop for the remainder. Code written on a ``Vector`` is compiled once, may contain loops, and
can skip a branch that no lane takes (``has_any``).

Operators, ``abs``, ``min``, ``max`` and ``math.sqrt`` accept vectors, and broadcast scalars. Comparisons return a
boolean mask. Everything here exists in compiled code only.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from itertools import batched
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

# One register. With two for each vector, the density spills registers and takes a fifth longer.
LANE_COUNT = 8 if "+avx512f" in get_host_cpu_features().split(",") else 4

type Vector = Any
intrinsic: Any = extending.intrinsic  # Its annotations would make callers pass the typing context.


class _VectorType(types.Type):
    def __init__(self, dtype: Any, lane_count: int) -> None:
        self.dtype, self.lane_count = dtype, lane_count
        super().__init__(f"Vector({dtype} x {lane_count})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        element_type = manager[vector_type.dtype].get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element_type, vector_type.lane_count))


def emit_broadcast(context: Any, builder: Any, value: Any, value_type: Any, vector_type: Any) -> Any:
    """Return ``value`` if it is a vector, or else a ``vector_type`` with it in every lane."""
    if isinstance(value_type, _VectorType):
        return value
    undefined = context.get_value_type(vector_type)(ir.Undefined)
    scalar = context.cast(builder, value, value_type, vector_type.dtype)
    first = builder.insert_element(undefined, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(
        first, undefined, ir.VectorType(cgutils.int32_t, vector_type.lane_count)(None)
    )


def _build_lowering(emit_code: Callable[..., Any]) -> Callable[..., Any]:
    """Return a numba lowering that calls ``emit_code(builder, *arguments)``, with scalars broadcast in vector calls."""

    def lower_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        candidates = signature.return_type, *signature.args
        float_types = [t for t in candidates if isinstance(t, _VectorType) and t.dtype != types.boolean]
        if float_types:
            pairs = zip(arguments, signature.args, strict=True)
            arguments = [emit_broadcast(context, builder, *pair, float_types[0]) for pair in pairs]
        return emit_code(builder, *arguments)

    return lower_call


def _register_unary(function: Any, emit_code: Callable[..., Any], vector_type: Any) -> None:
    type_callable(function)(lambda _: lambda x: x if x == vector_type else None)
    lower_builtin(function, vector_type)(_build_lowering(emit_code))


def _register_binary(
    function: Any, emit_code: Callable[..., Any], operand_type: Any, result_type: Any
) -> None:
    def infer_type(x: Any, y: Any) -> Any:
        is_valid = all(operand == operand_type or isinstance(operand, types.Number) for operand in (x, y))
        return result_type if is_valid and operand_type in (x, y) else None

    type_callable(function)(lambda _: infer_type)
    for pattern in (operand_type, operand_type), (operand_type, types.Number), (types.Number, operand_type):
        lower_builtin(function, *pattern)(_build_lowering(emit_code))


def _emit_call(builder: Any, name: str, x: Any) -> Any:
    """Call the elementwise LLVM intrinsic ``name`` on the float vector ``x``."""
    function_type = ir.FunctionType(x.type, [x.type])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{LANE_COUNT}f64")
    return builder.call(function, [x])


def _emit_max(builder: Any, x: Any, y: Any) -> Any:
    """Return the larger argument, or as in Python the first if either is NaN."""
    return builder.select(builder.fcmp_ordered(">", y, x), y, x)


def _emit_min(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", y, x), y, x)


def _emit_comparison(symbol: str, builder: Any, x: Any, y: Any) -> Any:
    return builder.fcmp_ordered(symbol, x, y)


def define_vector_type(dtype: Any, lane_count: int) -> Any:
    """Return a numba type for ``lane_count`` floats of ``dtype``, with arithmetic, comparisons, min and max."""
    floats, mask = _VectorType(dtype, lane_count), _VectorType(types.boolean, lane_count)
    for name, instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
        for prefix in ("", "i"):
            _register_binary(
                getattr(operator, prefix + name), getattr(ir.IRBuilder, instruction), floats, floats
            )
    for name, symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
        _register_binary(getattr(operator, name), partial(_emit_comparison, symbol), floats, mask)
    _register_binary(min, _emit_min, floats, floats)
    _register_binary(max, _emit_max, floats, floats)
    return floats


_FLOATS, _MASK = define_vector_type(types.float64, LANE_COUNT), _VectorType(types.boolean, LANE_COUNT)
_register_binary(operator.and_, ir.IRBuilder.and_, _MASK, _MASK)
_register_binary(operator.or_, ir.IRBuilder.or_, _MASK, _MASK)
_register_unary(operator.invert, ir.IRBuilder.not_, _MASK)
_register_unary(operator.neg, ir.IRBuilder.fneg, _FLOATS)
_register_unary(abs, lambda builder, x: _emit_call(builder, "fabs", x), _FLOATS)
_register_unary(math.sqrt, lambda builder, x: _emit_call(builder, "sqrt", x), _FLOATS)


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """Return a vector with ``value`` in every lane."""
    return _FLOATS(value), _build_lowering(lambda _, vector: vector)


@intrinsic
def where(_: Any, condition: Any, x: Any, y: Any) -> Any:
    """Return ``x`` where ``condition`` holds and ``y`` elsewhere: a vector for a mask, or a float for a bool."""
    if not isinstance(condition, _VectorType):
        return types.float64(condition, types.float64, types.float64), _build_lowering(ir.IRBuilder.select)
    result_type = next((operand for operand in (x, y) if isinstance(operand, _VectorType)), _FLOATS)
    return result_type(condition, x, y), _build_lowering(ir.IRBuilder.select)


@intrinsic
def has_any(_: Any, mask: Any) -> Any:
    """Return whether any lane of ``mask`` is true."""

    def emit_code(builder: Any, value: Any) -> Any:
        bits = builder.bitcast(value, ir.IntType(LANE_COUNT))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), _build_lowering(emit_code)


def _emit_reduction(builder: Any, vector: Any, emit_code: Callable[..., Any]) -> Any:
    """Combine the lanes of ``vector`` pairwise with ``emit_code(builder, x, y)``."""
    lanes = [builder.extract_element(vector, cgutils.int32_t(lane)) for lane in range(LANE_COUNT)]
    while len(lanes) > 1:
        lanes = [emit_code(builder, *pair) for pair in batched(lanes, 2, strict=True)]
    return lanes[0]


@intrinsic
def sum_lanes(_: Any, vector: Any) -> Any:
    """Return the sum of the lanes of ``vector``."""
    return types.float64(vector), _build_lowering(partial(_emit_reduction, emit_code=ir.IRBuilder.fadd))


@intrinsic
def find_largest_lane(_: Any, vector: Any) -> Any:
    """Return the largest value in ``vector``."""
    return types.float64(vector), _build_lowering(partial(_emit_reduction, emit_code=_emit_max))


def _emit_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Return a vector pointer to the element ``arguments[1]`` of the array ``arguments[0]``."""
    if (signature.args[0].dtype, signature.args[0].layout) != (types.float64, "C"):
        raise TypeError(f"array must be a C-contiguous float64 array, not {signature.args[0]}")
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), context.get_value_type(_FLOATS).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return ``array[index : index + LANE_COUNT]`` of a contiguous float64 array, without a bounds check."""

    def lower_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_pointer(context, builder, signature, arguments), align=8)

    return _FLOATS(array, types.intp), lower_call


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write ``vector``, or a scalar in every lane, to the elements that ``load`` reads."""

    def lower_call(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = emit_broadcast(context, builder, arguments[2], vector, _FLOATS)
        builder.store(value, _emit_pointer(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, vector), lower_call


def _emit_bits(builder: Any, x: Any) -> tuple[Any, Callable[[int], Any]]:
    """Return the bits of a float or a vector ``x``, and a constructor of integer constants of the same type."""
    if isinstance(x.type, ir.VectorType):
        integer_type = ir.VectorType(ir.IntType(64), LANE_COUNT)
        return builder.bitcast(x, integer_type), lambda value: integer_type([value] * LANE_COUNT)
    return builder.bitcast(x, ir.IntType(64)), ir.IntType(64)


@intrinsic
def move_mantissa_to_exponent(_: Any, x: Any) -> Any:
    """Return the float or vector whose exponent field is the low bits of ``x``, and whose mantissa is zero."""

    def emit_code(builder: Any, value: Any) -> Any:
        bits, build_constant = _emit_bits(builder, value)
        return builder.bitcast(builder.shl(bits, build_constant(52)), value.type)

    return x(x), _build_lowering(emit_code)


@intrinsic
def move_exponent_to_mantissa(_: Any, x: Any) -> Any:
    """Return 2**52 plus the exponent field of ``x``, a positive float or vector."""

    def emit_code(builder: Any, value: Any) -> Any:
        bits, build_constant = _emit_bits(builder, value)
        field = builder.lshr(bits, build_constant(52))
        return builder.bitcast(builder.or_(field, build_constant((1023 + 52) << 52)), value.type)

    return x(x), _build_lowering(emit_code)
